#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/output.h"
#include "gen/sources.h"

#define STARTER_FOLDER "kgen/starter/"
#define PLACEHOLDER "starter"

/* The starter's entries are NAME_kernel and NAME_reference, so NAME may be a C++ keyword. */
enum { LONGEST_NAME = KG_MAX_NAME - (sizeof "_reference" - 1) };

static kgen_status name_after(kg_arena *arena, const char *folder, char **name) {
    const char *slash = strrchr(folder, '/'), *last = slash ? slash + 1 : folder;
    KG_KEEP(*name, kg_arena_format(arena, "%s", last));
    bool is_valid = isalpha((unsigned char)*last) && strlen(last) <= LONGEST_NAME;
    for (char *c = *name; *c; c++) {
        if (*c == '-')
            *c = '_';
        is_valid &= isalnum((unsigned char)*c) || *c == '_';
    }
    if (!is_valid)
        return kg_invalid("'%.80s' cannot name a template: start with a letter, then up to %d "
                          "letters, digits, _ or -",
                          last, LONGEST_NAME - 1);
    if (kg_is_builtin(*name))
        return kg_invalid("'%s' is a built-in, and a database tells templates apart by name; try "
                          "my_%s",
                          last, last);
    return KGEN_OK;
}

/* Its name in the new folder, or NULL if the file is no part of the starter. */
static const char *starter_name(const kg_embedded_file *file) {
    size_t length = strlen(STARTER_FOLDER);
    return strncmp(file->name, STARTER_FOLDER, length) == 0 ? file->name + length : NULL;
}

static kgen_status write_files(kg_arena *arena, const char *folder, const char *name) {
    for (const kg_embedded_file *file = kg_embedded_files; file->name; file++) {
        if (!starter_name(file))
            continue;
        const char *text = "", *rest = file->begin;
        for (const char *at; (at = strstr(rest, PLACEHOLDER)); rest = at + strlen(PLACEHOLDER))
            KG_KEEP(text, kg_arena_format(arena, "%s%.*s%s", text, (int)(at - rest), rest, name));
        KG_KEEP(text, kg_arena_format(arena, "%s%s", text, rest));
        KG_TRY(kg_file_write(folder, starter_name(file), (kg_bytes){text, strlen(text)}));
    }
    return KGEN_OK;
}

/* So that the same command can be tried again. */
static void remove_files(kg_arena *arena, const char *folder) {
    for (const kg_embedded_file *file = kg_embedded_files; file->name; file++) {
        const char *name = starter_name(file);
        const char *path = name ? kg_arena_format(arena, "%s/%s", folder, name) : NULL;
        if (path)
            unlink(path);
    }
    rmdir(folder);
}

static void print_next_steps(const char *folder) {
    static const char *const steps[][2] = {{"check", ""}, {"tune", ""}, {"tune", " --arch gfx950"}};
    printf("Wrote %s, with a manifest, a kernel and its reference. It works as it is:\n\n", folder);
    for (int i = 0; i < KG_COUNT(steps); i++) {
        printf("  kgen %s", steps[i][0]);
        cli_print_shell_word(stdout, folder);
        puts(steps[i][1]);
    }
    puts("\nThen put your own kernel in kernel.cu, and describe it in " KG_MANIFEST_NAME ".");
}

static kgen_status new_template(const cli_line *line) {
    const char *given = line->names[0];
    char *folder, *name;
    int length = (int)strlen(given);
    while (length > 1 && given[length - 1] == '/')
        length--;
    /* With ./ before it, no later command can take it for a flag or a built-in. */
    KG_KEEP(folder,
            kg_arena_format(line->arena, "%s%.*s", strspn(given, "./") ? "" : "./", length, given));
    KG_TRY(name_after(line->arena, folder, &name));
    KG_TRY(kg_make_parent_folders(folder));
    if (mkdir(folder, 0777) != 0)
        return errno == EEXIST ? kg_invalid("%s is there already, and is left as it is", folder)
                               : kg_fail(KGEN_ERROR_SYSTEM, "cannot make %s: %m", folder);
    kgen_status status = write_files(line->arena, folder, name);
    if (status == KGEN_OK)
        print_next_steps(folder);
    else
        remove_files(line->arena, folder);
    return status;
}

const cli_command cli_new = {
    "new",
    "NAME",
    "Write a small working template, to put your own kernel in",
    "NAME is a folder that is not there yet. Its last part names the template.\n\n"
    "  kgen new saxpy\n"
    "  kgen new kernels/rms_norm",
    .least_names = 1,
    .most_names = 1,
    .run = new_template};
