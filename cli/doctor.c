#include <stdio.h>
#include <unistd.h>

#include "backend/compiler.h"
#include "backend/targets.h"
#include "cli/cli.h"
#include "cli/output.h"
#include "tuner/libclang.h"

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

static void add_gpu(report *r, const kg_platform *platform, int ordinal) {
    char name[32], facts[256] = "";
    kg_device *device = NULL;
    snprintf(name, sizeof name, "%s:%d", platform->name, ordinal);
    if (platform->open(ordinal, &device) == KGEN_OK) {
        const kg_target *target = &device->target;
        snprintf(facts, sizeof facts, "%s, %s, %d multiprocessors, %zu MiB, %d GB/s", device->model,
                 target->arch, target->multiprocessors, device->memory_bytes >> 20,
                 target->gigabytes_per_second);
    }
    kg_device_close(device);
    add(r, name, *facts, facts);
}

static void add_platform(report *r, const char *part, const kg_platform *platform) {
    int count;
    if (platform->count(&count) != KGEN_OK)
        add(r, part, false, NULL);
    else
        for (int ordinal = 0; ordinal < count; ordinal++)
            add_gpu(r, platform, ordinal);
}

static void add_compiler(report *r, const char *part, const kg_compiler *compiler) {
    const char *identity;
    bool is_ok = compiler->identify(&identity) == KGEN_OK;
    add(r, part, is_ok, identity);
}

/* Which of hipRTC and Clang serves depends on the architecture. */
static void add_amd_compilers(report *r) {
    add_compiler(r, "hipRTC", &kg_hiprtc);
    for (const kg_target *target = kg_targets; *target->arch; target++) {
        char part[KG_ARCH_BYTES + 16];
        snprintf(part, sizeof part, "%s compiler", target->arch);
        if (target->vendor == KG_VENDOR_AMD)
            add_compiler(r, part, kg_compiler_for(target));
    }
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
    add(&r, "kgen", true, kgen_version());
    add_platform(&r, "NVIDIA GPU", &kg_platforms[KG_VENDOR_NVIDIA]);
    add_platform(&r, "AMD GPU", &kg_platforms[KG_VENDOR_AMD]);
    add_compiler(&r, "NVIDIA compiler", &kg_nvrtc);
    add_amd_compilers(&r);
    add_compiler(&r, "CPU compiler", &kg_clang_host);
    add(&r, "signature check", kg_libclang_open() != NULL, "libclang");
    bool has_database = add_database(&r);
    KG_TRY(r.status);
    cli_table_print(&r.table);
    if (!has_database)
        return kg_fail(KGEN_ERROR_DATABASE, "the database cannot be used");
    kg_device usual;
    const char *identity;
    KG_TRY(kg_device_describe(NULL, false, &usual));
    kgen_status status = kg_compiler_for(&usual.target)->identify(&identity);
    return status == KGEN_OK ? KGEN_OK : kg_blame(status, "cannot tune for %s", usual.target.arch);
}

const cli_command cli_doctor = {
    "doctor",
    "[FLAGS]",
    "Show which devices, compilers and database kgen finds",
    "It exits with 1 if `kgen tune` would lack a compiler or a database. KGEN_NVRTC names\n"
    "another libnvrtc.so, KGEN_HIPRTC another libhiprtc.so, and KGEN_CLANG another clang++.",
    FLAG_DB | FLAG_JSON,
    .run = doctor};
