#include "base/files.h"

#include <errno.h>
#include <ftw.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

kgen_status kg_file_read(kg_arena *arena, const char *path, size_t limit, kg_bytes *bytes) {
    struct stat about;
    if (stat(path, &about) != 0)
        return kg_invalid("cannot read %s: %m", path);
    if (!S_ISREG(about.st_mode))
        return kg_invalid("%s is not a regular file", path);
    size_t size = (size_t)about.st_size;
    if (size > limit)
        return kg_invalid("%s has %zu bytes; the limit is %zu", path, size, limit);

    char *data;
    KG_NEW(arena, data, size + 1);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return kg_invalid("cannot read %s: %m", path);
    size_t got = fread(data, 1, size, file);
    fclose(file);
    *bytes = (kg_bytes){data, size};
    return got == size ? KGEN_OK : kg_fail(KGEN_ERROR_SYSTEM, "cannot read all of %s", path);
}

kgen_status kg_make_parent_folders(const char *path) {
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s", path) >= (int)sizeof folder)
        return kg_invalid("a path is longer than %d bytes", PATH_MAX - 1);
    for (char *slash = folder; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(folder, 0777) != 0 && errno != EEXIST)
            return kg_fail(KGEN_ERROR_SYSTEM, "cannot make the folder %s: %m", folder);
        *slash = '/';
    }
    return KGEN_OK;
}

kgen_status kg_make_scratch_folder(char folder[PATH_MAX]) {
    const char *parent = getenv("TMPDIR");
    snprintf(folder, PATH_MAX, "%s/kgen-XXXXXX", parent && *parent ? parent : P_tmpdir);
    return mkdtemp(folder) ? KGEN_OK
                           : kg_fail(KGEN_ERROR_SYSTEM, "cannot make the folder %s: %m", folder);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *where) {
    (void)about, (void)kind, (void)where;
    return remove(path);
}

void kg_remove_folder(const char *folder) {
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

kgen_status kg_file_write(const char *folder, const char *name, kg_bytes bytes) {
    char path[PATH_MAX + 1]; /* one over, so that the next call sees a path that was cut short */
    snprintf(path, sizeof path, "%s/%s", folder, name);
    KG_TRY(kg_make_parent_folders(path));
    FILE *file = fopen(path, "wbe");
    bool written = file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size;
    if (file && fclose(file) != 0)
        written = false;
    return written ? KGEN_OK : kg_fail(KGEN_ERROR_SYSTEM, "cannot write %s: %m", path);
}
