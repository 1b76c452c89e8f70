#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "cli/db_formats.h"
#include "cli/db_selection.h"
#include "db/tools/merge.h"

enum { NAME_BYTES = 200, LISTED_SPACES = 8 };

typedef struct {
    const char *name, *suffix;
    kg_writer *write;
    bool is_space; /* a file holds one problem on one device */
} format;

/* A suffix comes before any that it ends with. */
static const format formats[] = {
    {"t4", ".t4.json", cli_write_t4, true},   {"t4", "_T4.json", cli_write_t4, true},
    {"t4", ".t4", cli_write_t4, true},        {"replay", ".replay.csv", cli_write_replay, true},
    {"json", ".json", cli_write_json, false}, {"jsonl", ".jsonl", cli_write_json_lines, false},
    {"csv", "", cli_write_csv, false}};

static bool ends_with(const char *text, const char *suffix) {
    return strlen(text) >= strlen(suffix) &&
           strcasecmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

static kgen_status choose_format(const cli_line *line, const format **chosen) {
    const char *name = line->json ? "jsonl" : line->format;
    if (line->json && line->format && strncasecmp(line->format, "json", 4) != 0)
        return kg_invalid("--json and --format %s ask for different formats", line->format);
    for (*chosen = formats; *chosen < formats + KG_COUNT(formats); ++*chosen)
        if (name ? strcasecmp(name, (*chosen)->name) == 0
                 : ends_with(line->output ? line->output : "", (*chosen)->suffix))
            return KGEN_OK;
    return kg_invalid("--format: '%s' is not csv, json, jsonl, t4 or replay", name);
}

/* Like "topk rows=8 dtype=f32 on NVIDIA H100 (sm_90, 132 multiprocessors)". The caller frees it. */
static char *describe_space(const json_t *trial) {
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    const char *name;
    json_t *value;
    fputs(cli_text_member(trial, "template"), out);
    json_object_foreach(json_object_get(trial, "args"), name, value) {
        if (json_is_string(value))
            fprintf(out, " %s=%s", name, json_string_value(value));
        else
            fprintf(out, " %s=%" JSON_INTEGER_FORMAT, name, json_integer_value(value));
    }
    fprintf(out, " on %s (%s, %" JSON_INTEGER_FORMAT " multiprocessors)",
            cli_text_member(trial, "device"), cli_text_member(trial, "arch"),
            json_integer_value(json_object_get(trial, "multiprocessors")));
    fclose(out);
    return text;
}

/* `spaces` gets an array of trials under each description. */
static kgen_status split_into_spaces(const json_t *trials, json_t *spaces) {
    for (size_t i = 0; i < json_array_size(trials); i++) {
        json_t *trial = json_array_get(trials, i);
        char *description = describe_space(trial);
        if (!json_object_get(spaces, description))
            json_object_set_new(spaces, description, json_array());
        int failed = json_array_append(json_object_get(spaces, description), trial);
        free(description);
        if (failed)
            return kg_no_memory();
    }
    return KGEN_OK;
}

static kgen_status write_one(const char *path, const format *f, const json_t *trials) {
    if (path)
        return kg_replace_file(path, f->write, trials);
    f->write(stdout, trials);
    return KGEN_OK;
}

/* The hash keeps apart the descriptions that differ only in what a file's name leaves out. */
static kgen_status write_in_folder(const cli_line *line, const format *f, const char *description,
                                   const json_t *trials) {
    char name[NAME_BYTES], *path;
    kg_hash hash = {0};
    kg_hash_add_text(&hash, description);
    int length = 0;
    for (const char *at = description; *at && *at != '(' && length < NAME_BYTES; at++)
        name[length++] = (char)(isalnum((unsigned char)*at) || *at == '=' ? *at : '_');
    KG_KEEP(path, kg_arena_format(line->arena, "%s%s%.*s%.8s%s", line->output,
                                  ends_with(line->output, "/") ? "" : "/", length, name, hash.hex,
                                  f->suffix));
    KG_TRY(kg_make_parent_folders(path));
    KG_TRY(write_one(path, f, trials));
    puts(path);
    return KGEN_OK;
}

static kgen_status refuse_several(const format *f, json_t *spaces) {
    kg_set_message("a %s file holds one problem on one device, and there are %zu. Choose one with "
                   "TEMPLATE key=value and --arch, or get a file for each with -o FOLDER/",
                   f->name, json_object_size(spaces));
    void *at = json_object_iter(spaces);
    for (int i = 0; at && i <= LISTED_SPACES; i++, at = json_object_iter_next(spaces, at))
        kg_set_message("%s\n  %s", kgen_error_message(),
                       i < LISTED_SPACES ? json_object_iter_key(at) : "...");
    return KGEN_ERROR_INVALID;
}

static bool is_folder(const char *path) {
    struct stat about;
    return path && (ends_with(path, "/") || (stat(path, &about) == 0 && S_ISDIR(about.st_mode)));
}

static kgen_status export_trials(const cli_line *line, json_t *trials, json_t *spaces) {
    const format *f;
    const char *database, *description;
    KG_TRY(choose_format(line, &f));
    KG_TRY(cli_database_path(line, &database));
    if (line->output && kg_is_same_file(line->output, database))
        return kg_invalid("%s is the database itself", line->output);
    if (is_folder(line->output) && !f->is_space)
        return kg_invalid("%s is a folder, and %s goes in one file", line->output, f->name);
    KG_TRY(cli_select_trials(line, database, f->is_space, trials));
    if (f->is_space)
        KG_TRY(split_into_spaces(trials, spaces));
    if (!is_folder(line->output))
        return json_object_size(spaces) > 1 ? refuse_several(f, spaces)
                                            : write_one(line->output, f, trials);
    json_t *space;
    json_object_foreach(spaces, description, space) {
        KG_TRY(write_in_folder(line, f, description, space));
    }
    return KGEN_OK;
}

static kgen_status db_export(const cli_line *line) {
    json_t *trials = json_array(), *spaces = json_object();
    kgen_status status = export_trials(line, trials, spaces);
    json_decref(trials);
    json_decref(spaces);
    return status;
}

const cli_command cli_db_export = {
    "db export",
    "[TEMPLATE [key=v1,v2 ...]] [FLAGS]",
    "Write a database's trials as CSV, JSON or T4",
    "A key is an argument or a param. T4 is the autotuning community's format for results, and\n"
    "replay is a CSV for `kgen tune --replay`. Each of those holds the measurements of one "
    "problem\n"
    "on one device; -o FOLDER/ writes a file for each.\n\n"
    "  kgen db export --winners -o winners.csv\n"
    "  kgen db export topk rows=64 cols=131072 --format t4 -o spaces/",
    FLAG_OUTPUT | FLAG_ARCH | FLAG_DB | FLAG_FORMAT | FLAG_WINNERS | FLAG_JSON,
    .most_names = 1,
    .takes_pairs = true,
    .run = db_export};
