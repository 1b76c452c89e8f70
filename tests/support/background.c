#include "tests/support/background.h"

#include <dirent.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

pid_t start_kgen(const char *log, const char *arguments) {
    char *line = text_of("exec \"$KGEN_BUILD/kgen\" %s >%s 2>&1", arguments, scratch_path(log));
    posix_spawnattr_t attributes;
    pid_t id;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    assert_int_equal(
        posix_spawn(&id, "/bin/sh", NULL, &attributes, (char *[]){"sh", "-c", line, NULL}, environ),
        0);
    posix_spawnattr_destroy(&attributes);
    return id;
}

int await_end(pid_t id) {
    int ending;
    assert_int_equal(waitpid(id, &ending, 0), id);
    return ending;
}

static bool is_zombie(pid_t id) {
    char path[32], state = 'Z';
    snprintf(path, sizeof path, "/proc/%d/stat", id);
    FILE *file = fopen(path, "re");
    if (!file)
        return true;
    bool is_read = fscanf(file, "%*[^)]) %c", &state) == 1;
    fclose(file);
    return !is_read || state == 'Z';
}

int list_session(pid_t session, pid_t *ids, int most) {
    int count = 0;
    DIR *processes = opendir("/proc");
    assert_non_null(processes);
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0 && getsid(id) == session && !is_zombie(id) && count++ < most)
            ids[count - 1] = id;
    }
    closedir(processes);
    return count;
}

void nap(int milliseconds) {
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
}
