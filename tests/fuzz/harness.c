#include "tests/fuzz/harness.h"

#include <limits.h>
#include <sanitizer/common_interface_defs.h>
#include <stdio.h>
#include <stdlib.h>

static char folder[PATH_MAX];

void fuzz_fail(const char *condition, const char *file, int line) {
    char text[2 * KG_MESSAGE_BYTES];
    snprintf(text, sizeof text, "%s:%d: %s is false; the last message was: %s", file, line,
             condition, kgen_error_message());
    __sanitizer_report_error_summary(text); /* standard error is closed */
    abort();
}

bool accepted(kgen_status status) {
    require(status == KGEN_OK || (status == KGEN_ERROR_INVALID && *kgen_error_message()));
    kg_set_message("%s", "");
    return status == KGEN_OK;
}

const char *fuzz_folder(void) {
    if (!*folder) {
        const char *parent = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/kgen-fuzz-XXXXXX", parent ? parent : "/tmp");
        require(mkdtemp(folder));
    }
    return folder;
}

const char *fuzz_file(kg_arena *arena, const char *name, const void *data, size_t size) {
    const char *path = kg_arena_format(arena, "%s/%s", fuzz_folder(), name);
    remove(path); /* truncating it would make some file systems write it out */
    require(kg_file_write(fuzz_folder(), name, (kg_bytes){data, size}) == KGEN_OK);
    return path;
}
