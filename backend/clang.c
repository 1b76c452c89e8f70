/* Clang, as a child process, making a shared object for the CPU target. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/compiler.h"
#include "backend/library.h"

/* Device code puns types freely, and no pair of operations may fuse behind the reference's back. */
#define FLAGS                                                                                      \
    "-x", "c++", "-std=c++17", "-O1", "-fPIC", "-shared", "-nostdinc", "-nostdlib++",              \
        "-fno-exceptions", "-fno-rtti", "-fno-strict-aliasing", "-ffp-contract=off",               \
        "-fno-math-errno", "-fvisibility=hidden", "-Werror=return-type", "-Wno-pass-failed",       \
        "-Wno-unknown-pragmas", "-Wl,-z,defs", "-I."

enum { MAX_BINARY_BYTES = 1 << 28 };

static pthread_once_t asked = PTHREAD_ONCE_INIT;
static kg_outcome outcome;
static char identity[KG_IDENTITY_BYTES];

static const char *program_name(void) {
    const char *chosen = getenv("KGEN_CLANG");
    return chosen ? chosen : "clang++";
}

/* Runs in `folder`, so that no path of this machine reaches a binary or a message. */
static kgen_status run(const char *const *words, const char *folder, char log[KG_MESSAGE_BYTES]) {
    int output = memfd_create("kgen-log", MFD_CLOEXEC);
    if (output < 0)
        return kg_fail(KGEN_ERROR_SYSTEM, "cannot make a log for Clang: %m");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawn_file_actions_addchdir_np(&actions, folder);
    pid_t child;
    int error = posix_spawnp(&child, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);

    int ending = 0;
    while (!error && waitpid(child, &ending, 0) < 0 && errno == EINTR) {
    }
    ssize_t length = pread(output, log, KG_MESSAGE_BYTES - 1, 0);
    log[length > 0 ? length : 0] = '\0';
    close(output);
    if (error)
        return kg_fail(KGEN_ERROR_UNAVAILABLE,
                       "the CPU target needs Clang (install it, or set KGEN_CLANG): %s: %s",
                       words[0], strerror(error));
    return ending == 0 ? KGEN_OK : kg_fail(KGEN_ERROR_COMPILE, "%s", log);
}

static void ask_version(void) {
    char log[KG_MESSAGE_BYTES], version[128];
    struct utsname host = {0};
    kg_outcome_keep(&outcome,
                    run((const char *const[]){program_name(), "-dumpversion", NULL}, "/", log));
    if (outcome.status != KGEN_OK)
        return;
    uname(&host);
    log[strcspn(log, "\n")] = '\0';
    snprintf(version, sizeof version, "Clang %.32s %s", log, host.machine);
    kg_compiler_identity(version, (const char *const[]){FLAGS, NULL}, identity);
}

static kgen_status identify(const char **out) {
    pthread_once(&asked, ask_version);
    *out = identity;
    return kg_outcome_repeat(&outcome);
}

static kgen_status build(kg_arena *arena, const char *folder, const kg_unit *unit,
                         kg_bytes *binary) {
    for (int i = 0; i < unit->file_count; i++)
        KG_TRY(kg_file_write(folder, unit->files[i].name, unit->files[i].text));
    char log[KG_MESSAGE_BYTES];
    const char *path;
    KG_TRY(run((const char *const[]){program_name(), FLAGS, unit->files[0].name, "-lm", "-o",
                                     "kgen_variant.so", NULL},
               folder, log));
    KG_KEEP(path, kg_arena_format(arena, "%s/kgen_variant.so", folder));
    return kg_file_read(arena, path, MAX_BINARY_BYTES, binary);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *where) {
    (void)about, (void)kind, (void)where;
    return remove(path);
}

static kgen_status compile(kg_arena *arena, const kg_unit *unit, const kg_target *target,
                           kg_bytes *binary) {
    char folder[PATH_MAX];
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/kgen-XXXXXX", parent && *parent ? parent : P_tmpdir);
    if (!mkdtemp(folder))
        return kg_fail(KGEN_ERROR_SYSTEM, "cannot make the folder %s: %m", folder);
    kgen_status status = build(arena, folder, unit, binary);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    if (status == KGEN_ERROR_COMPILE)
        kg_set_message("%s does not compile for %s:\n%s", unit->entry, target->arch,
                       kgen_error_message());
    return status;
}

const kg_compiler kg_clang_host = {identify, compile, ".so"};
