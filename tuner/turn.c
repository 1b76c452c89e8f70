#include "tuner/turn.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Linux may refuse O_CREAT on another user's file in /tmp, so that comes second. */
static kgen_status open_for_all_users(const char *path, int *file) {
    const int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    if ((*file = open(path, flags)) < 0 && (*file = open(path, flags | O_CREAT, 0444)) >= 0)
        fchmod(*file, 0444);
    if (*file < 0)
        return kg_fail(KGEN_ERROR_UNAVAILABLE,
                       "cannot open the GPU's lock %s: %m (KGEN_LOCK_DIR names another folder)",
                       path);
    return KGEN_OK;
}

static kgen_status lock(const char *folder, const kg_device *device, const char *kind, int *file) {
    char path[PATH_MAX];
    kg_hash id = {0};
    kg_hash_add(&id, device->uuid, sizeof device->uuid);
    snprintf(path, sizeof path, "%s/kgen-%s.%s", folder, id.hex, kind);
    KG_TRY(open_for_all_users(path, file));
    if (flock(*file, LOCK_EX | LOCK_NB) == 0)
        return KGEN_OK;
    static bool has_told;
    if (!has_told)
        fputs("The device is in use by another kgen, so they take turns.\n", stderr);
    has_told = true;
    while (flock(*file, LOCK_EX) != 0)
        if (errno != EINTR) {
            kg_set_message("cannot lock %s: %m", path);
            close(*file);
            *file = KG_NO_TURN;
            return KGEN_ERROR_UNAVAILABLE;
        }
    return KGEN_OK;
}

/* Whoever is next holds a second lock meanwhile, or a busy process could take every turn. */
kgen_status kg_turn_take(const kg_device *device, int *turn) {
    const char *folder = getenv("KGEN_LOCK_DIR");
    bool is_named = folder && *folder;
    int next;
    *turn = KG_NO_TURN;
    if (!is_named && device->target.vendor == KG_VENDOR_CPU)
        return KGEN_OK;
    folder = is_named ? folder : P_tmpdir;
    KG_TRY(lock(folder, device, "next", &next));
    kgen_status status = lock(folder, device, "turn", turn);
    close(next);
    return status;
}

void kg_turn_end(int turn) {
    if (turn != KG_NO_TURN)
        close(turn);
}
