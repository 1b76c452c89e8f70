#include <stdio.h>
#include <unistd.h>

#include "backend/compiler.h"
#include "cli/cli.h"
#include "cli/output.h"

typedef struct {
    const cli_line *line;
    cli_table table;
    kgen_status status; /* of the printing */
} report;

/* Without `found`, the latest error says what is wrong. */
static bool add(report *r, const char *part, bool is_ok, const char *found) {
    const char *detail = is_ok ? found : kgen_error_message();
    if (r->status != KGEN_OK)
        return is_ok;
    r->status = r->line->json
                    ? cli_print_json(
                          json_pack("{s:s, s:b, s:s}", "part", part, "ok", is_ok, "detail", detail))
                    : cli_table_add(&r->table, "%s\t%s\t%s", part, is_ok ? "ok" : "no", detail);
    return is_ok;
}

static bool add_gpu(report *r, int ordinal) {
    char name[32], facts[256] = "";
    kg_device *device = NULL;
    snprintf(name, sizeof name, "cuda:%d", ordinal);
    if (kg_cuda_open(ordinal, &device) == KGEN_OK)
        snprintf(facts, sizeof facts, "%s, %s, %d multiprocessors, %zu MiB, %.0f GB/s",
                 device->model, device->target.arch, device->target.multiprocessors,
                 device->memory_bytes >> 20, device->bytes_per_second / 1e9);
    kg_device_close(device);
    return add(r, name, *facts, facts);
}

static bool add_compiler(report *r, const char *part, const kg_compiler *compiler) {
    const char *identity;
    bool is_ok = compiler->identify(&identity) == KGEN_OK;
    return add(r, part, is_ok, identity);
}

static bool add_database(report *r) {
    const char *path;
    if (cli_database_path(r->line, &path) != KGEN_OK)
        return add(r, "database", false, NULL);
    char detail[KG_MESSAGE_BYTES];
    kg_db *db = NULL;
    bool exists = access(path, F_OK) == 0;
    bool is_ok = !exists || kg_db_open(path, KG_DB_READ, &db) == KGEN_OK;
    kg_db_close(db);
    snprintf(detail, sizeof detail, "%s%s", path, exists ? "" : " (not made yet)");
    return add(r, "database", is_ok, detail);
}

static kgen_status doctor(const cli_line *line) {
    report r = {line, {.arena = line->arena}, KGEN_OK};
    int gpus = 0;
    bool has_gpu = false;
    add(&r, "kgen", true, kgen_version());
    if (kg_cuda_count(&gpus) != KGEN_OK)
        add(&r, "NVIDIA GPU", false, NULL);
    for (int ordinal = 0; ordinal < gpus; ordinal++)
        has_gpu |= add_gpu(&r, ordinal);
    bool has_nvrtc = add_compiler(&r, "NVIDIA compiler", &kg_nvrtc);
    bool has_clang = add_compiler(&r, "CPU compiler", &kg_clang_host);
    bool has_database = add_database(&r);
    KG_TRY(r.status);
    cli_table_print(&r.table);
    if (!has_database)
        return kg_fail(KGEN_ERROR_DATABASE, "the database cannot be used");
    if (has_gpu ? !has_nvrtc : !has_clang)
        return kg_fail(KGEN_ERROR_UNAVAILABLE, "tuning here needs %s", has_gpu ? "NVRTC" : "Clang");
    return KGEN_OK;
}

const cli_command cli_doctor = {
    "doctor",
    "[FLAGS]",
    "Show which devices, compilers and database kgen finds",
    "It exits with 1 if `kgen tune` would lack a compiler or a database. KGEN_NVRTC names\n"
    "another libnvrtc.so, and KGEN_CLANG another clang++.",
    FLAG_DB | FLAG_JSON,
    .run = doctor};
