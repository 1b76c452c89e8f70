#include "tuner/replace.h"

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool write_and_close(FILE *file, kg_writer *writer, const void *context) {
    if (!file)
        return false;
    writer(file, context);
    bool failed = ferror(file);
    return fclose(file) == 0 && !failed;
}

static kgen_status cannot_write(const char *path) {
    return kg_fail(KGEN_ERROR_SYSTEM, "cannot write %s: %m", path);
}

kgen_status kg_replace_file(const char *path, kg_writer *writer, const void *context) {
    char resolved[PATH_MAX], draft[PATH_MAX + 32];
    struct stat earlier;
    bool exists = stat(path, &earlier) == 0;
    if (exists && !(S_ISREG(earlier.st_mode) && realpath(path, resolved)))
        return write_and_close(fopen(path, "wbe"), writer, context) ? KGEN_OK : cannot_write(path);
    if (exists && access(path, W_OK) != 0) /* a rename would not ask */
        return cannot_write(path);

    const char *target = exists ? resolved : path;
    snprintf(draft, sizeof draft, "%s.%d.part", target, (int)getpid());
    FILE *file = fopen(draft, "wbxe");
    if (!file)
        return cannot_write(path);
    if (exists)
        fchmod(fileno(file), earlier.st_mode & ACCESSPERMS);
    if (write_and_close(file, writer, context) && rename(draft, target) == 0)
        return KGEN_OK;
    kgen_status status = cannot_write(path);
    remove(draft);
    return status;
}
