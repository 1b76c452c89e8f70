/* Clang, as a child process, making a shared object for the CPU target or a code object for AMD. */
#include <errno.h>
#include <fcntl.h>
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
#include "backend/diagnostics.h"
#include "backend/library.h"

/* Device code puns types freely, and no pair of operations may fuse behind the reference's back. */
#define HOST_FLAGS                                                                                 \
    "-x", "c++", "-std=c++17", "-O1", "-fPIC", "-shared", "-nostdinc", "-nostdlib++",              \
        "-fno-exceptions", "-fno-rtti", "-fno-strict-aliasing", "-ffp-contract=off",               \
        "-fno-math-errno", "-fvisibility=hidden", "-Werror=return-type", "-Wno-pass-failed",       \
        "-Wno-unknown-pragmas", "-Wl,-z,defs", "-I."

/* With no ROCm headers or libraries: kgen/amd_cuda.cuh stands in for them. */
#define AMD_FLAGS                                                                                  \
    "-x", "hip", "--cuda-device-only", "--no-gpu-bundle-output", "-nogpuinc", "-nogpulib",         \
        "-nostdinc", "-cuid=kgen", "-c", "-I.", KG_AMD_FLAGS

#define OUTPUT_NAME "kgen_variant.out"

enum { MAX_BINARY_BYTES = 1 << 28, LOG_BYTES = 1 << 20, FIRST_WITH_GFX950 = 20 };

static pthread_once_t asked = PTHREAD_ONCE_INIT, tried_for_amd = PTHREAD_ONCE_INIT;
static kg_outcome outcome, amd_outcome;
static const char *program;
static char host_identity[KG_IDENTITY_BYTES], amd_identity[KG_IDENTITY_BYTES];

/* Runs in `folder`, so that no path of this machine reaches a binary or a message. */
static kgen_status run(const char *const *words, const char *folder, char *log, size_t log_bytes) {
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
    ssize_t length = pread(output, log, log_bytes - 1, 0);
    log[length > 0 ? length : 0] = '\0';
    close(output);
    if (error == ENOMEM || error == EAGAIN)
        return kg_fail(KGEN_ERROR_SYSTEM, "cannot start %s: %s", words[0], strerror(error));
    if (error)
        return kg_fail(KGEN_ERROR_UNAVAILABLE,
                       "Clang is needed (install it, or set KGEN_CLANG): %s: %s", words[0],
                       strerror(error));
    if (WIFSIGNALED(ending))
        return kg_fail(KGEN_ERROR_SYSTEM, "%s was ended by a signal: %s", words[0],
                       strsignal(WTERMSIG(ending)));
    return ending == 0 ? KGEN_OK : kg_fail(KGEN_ERROR_COMPILE, "%s", log);
}

/* A distribution's plain clang++ is often too old for AMD, and stands beside a newer one. */
static kgen_status find_program(char log[KG_MESSAGE_BYTES]) {
    const char *const chosen[] = {getenv("KGEN_CLANG"), NULL};
    const char *const usual[] = {"clang++-22", "clang++-21", "clang++-20", "clang++", NULL};
    kgen_status status = KGEN_ERROR_UNAVAILABLE;
    for (const char *const *name = chosen[0] ? chosen : usual; *name && status != KGEN_OK; name++) {
        program = *name;
        status = run((const char *const[]){program, "--version", NULL}, "/", log, KG_MESSAGE_BYTES);
    }
    return status;
}

static void ask_version(void) {
    char log[KG_MESSAGE_BYTES], version[128];
    struct utsname host = {0};
    kg_outcome_keep(&outcome, find_program(log));
    if (outcome.status != KGEN_OK)
        return;
    uname(&host);
    log[strcspn(log, "\n")] = '\0';
    /* The whole line tells apart two vendors' builds of one version. */
    const char *number = log + strcspn(log, "0123456789");
    int length = (int)strspn(number, "0123456789.");
    snprintf(version, sizeof version, "Clang %.*s", length, number);
    kg_compiler_identity(version, (const char *const[]){log, AMD_FLAGS, NULL}, amd_identity);
    snprintf(version, sizeof version, "Clang %.*s %s", length, number, host.machine);
    kg_compiler_identity(version, (const char *const[]){log, HOST_FLAGS, NULL}, host_identity);
}

static kgen_status identify_for_host(const char **out) {
    pthread_once(&asked, ask_version);
    *out = host_identity;
    return kg_outcome_repeat(&outcome);
}

/* Linking is a program of its own, and a separate package. */
static void try_for_amd(void) {
    char log[KG_MESSAGE_BYTES];
    const char *const words[] = {program, AMD_FLAGS, "--offload-arch=gfx950", "/dev/null", "-o",
                                 "-",     NULL};
    kgen_status status = run(words, "/", log, KG_MESSAGE_BYTES);
    if (status != KGEN_OK)
        status = kg_fail(KGEN_ERROR_UNAVAILABLE,
                         "%s cannot build for gfx950 (KGEN_CLANG names another): %.*s", program,
                         (int)strcspn(log, "\n"), log);
    kg_outcome_keep(&amd_outcome, status);
}

static kgen_status identify_for_amd(const char **out) {
    kgen_status status = identify_for_host(out);
    *out = amd_identity;
    if (status == KGEN_OK) {
        pthread_once(&tried_for_amd, try_for_amd);
        status = kg_outcome_repeat(&amd_outcome);
    }
    if (status != KGEN_OK)
        return kg_blame(status,
                        "AMD needs a hipRTC that knows the GPU, or Clang and LLD %d or later",
                        FIRST_WITH_GFX950);
    return KGEN_OK;
}

static kgen_status build(kg_arena *arena, const char *folder, const kg_unit *unit,
                         const kg_target *target, kg_bytes *binary) {
    for (int i = 0; i < unit->file_count; i++)
        KG_TRY(kg_file_write(folder, unit->files[i].name, unit->files[i].text));
    char *log, architecture[48];
    KG_NEW(arena, log, LOG_BYTES);
    snprintf(architecture, sizeof architecture, "--offload-arch=%s", target->arch);
    const char *stub = unit->files[0].name, *path;
    const char *const host[] = {program, HOST_FLAGS, stub, "-lm", "-o", OUTPUT_NAME, NULL};
    const char *const amd[] = {program, AMD_FLAGS, architecture, stub, "-o", OUTPUT_NAME, NULL};
    kgen_status status = run(target->vendor == KG_VENDOR_AMD ? amd : host, folder, log, LOG_BYTES);
    KG_TRY(status == KGEN_ERROR_COMPILE ? kg_report_log(unit, target, log) : status);
    KG_KEEP(path, kg_arena_format(arena, "%s/" OUTPUT_NAME, folder));
    return kg_file_read(arena, path, MAX_BINARY_BYTES, binary);
}

static kgen_status compile(kg_arena *arena, const kg_unit *unit, const kg_target *target,
                           kg_bytes *binary) {
    const char *unused;
    KG_TRY(target->vendor == KG_VENDOR_AMD ? identify_for_amd(&unused)
                                           : identify_for_host(&unused));
    char folder[PATH_MAX];
    KG_TRY(kg_make_scratch_folder(folder));
    kgen_status status = build(arena, folder, unit, target, binary);
    kg_remove_folder(folder);
    return status;
}

const kg_compiler kg_clang_host = {identify_for_host, compile, ".so"};
const kg_compiler kg_clang_amd = {identify_for_amd, compile, ".hsaco"};
