/* NVRTC, straight to a cubin, so that the driver has nothing left to compile. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/compiler.h"
#include "backend/library.h"

typedef struct nvrtc_program *program;

static struct {
    int (*version)(int *major, int *minor);
    const char *(*error_string)(int);
    int (*create)(program *, const char *text, const char *name, int header_count,
                  const char *const *texts, const char *const *names);
    int (*destroy)(program *);
    int (*compile)(program, int flag_count, const char *const *flags);
    int (*log_size)(program, size_t *);
    int (*log)(program, char *);
    int (*cubin_size)(program, size_t *);
    int (*cubin)(program, char *);
} nvrtc;

#define FLAGS "--std=c++17", "--device-as-default-execution-space"

static pthread_once_t opened = PTHREAD_ONCE_INIT;
static kg_outcome outcome;
static char identity[KG_IDENTITY_BYTES];

static void open_nvrtc(void) {
    const char *const chosen[] = {getenv("KGEN_NVRTC"), NULL};
    const char *const usual[] = {"libnvrtc.so.13", "libnvrtc.so.12",
                                 "/usr/local/cuda/lib64/libnvrtc.so", NULL};
    const kg_symbol symbols[] = {
        {"nvrtcVersion", &nvrtc.version},        {"nvrtcGetErrorString", &nvrtc.error_string},
        {"nvrtcCreateProgram", &nvrtc.create},   {"nvrtcDestroyProgram", &nvrtc.destroy},
        {"nvrtcCompileProgram", &nvrtc.compile}, {"nvrtcGetProgramLogSize", &nvrtc.log_size},
        {"nvrtcGetProgramLog", &nvrtc.log},      {"nvrtcGetCUBINSize", &nvrtc.cubin_size},
        {"nvrtcGetCUBIN", &nvrtc.cubin},         {0}};
    kg_outcome_keep(&outcome, kg_library_open("NVRTC (set KGEN_NVRTC to its libnvrtc.so)",
                                              chosen[0] ? chosen : usual, symbols));
    if (outcome.status != KGEN_OK)
        return;
    int major = 0, minor = 0;
    char version[32];
    nvrtc.version(&major, &minor);
    snprintf(version, sizeof version, "NVRTC %d.%d", major, minor);
    kg_compiler_identity(version, (const char *const[]){FLAGS, NULL}, identity);
}

static kgen_status identify(const char **out) {
    pthread_once(&opened, open_nvrtc);
    *out = identity;
    return kg_outcome_repeat(&outcome);
}

static kgen_status build(kg_arena *arena, program p, const kg_unit *unit, const kg_target *target,
                         kg_bytes *binary) {
    char architecture[48], *bytes;
    snprintf(architecture, sizeof architecture, "--gpu-architecture=%s", target->arch);
    const char *const flags[] = {architecture, FLAGS};
    int result = nvrtc.compile(p, KG_COUNT(flags), flags);
    size_t size = 0;
    if (result == 0 && (result = nvrtc.cubin_size(p, &size)) == 0) {
        KG_NEW(arena, bytes, size);
        *binary = (kg_bytes){bytes, size};
        if ((result = nvrtc.cubin(p, bytes)) == 0)
            return KGEN_OK;
    }
    nvrtc.log_size(p, &size);
    KG_NEW(arena, bytes, size + 1);
    nvrtc.log(p, bytes);
    return kg_fail(KGEN_ERROR_COMPILE, "%s does not compile for %s:\n%s", unit->entry, target->arch,
                   *bytes ? bytes : nvrtc.error_string(result));
}

static kgen_status compile(kg_arena *arena, const kg_unit *unit, const kg_target *target,
                           kg_bytes *binary) {
    const char *unused, **texts, **names;
    KG_TRY(identify(&unused));
    KG_NEW(arena, texts, unit->file_count);
    KG_NEW(arena, names, unit->file_count);
    for (int i = 0; i < unit->file_count; i++) {
        texts[i] = unit->files[i].text.data;
        names[i] = unit->files[i].name;
    }
    program p;
    int result = nvrtc.create(&p, texts[0], names[0], unit->file_count - 1, texts + 1, names + 1);
    if (result != 0)
        return kg_fail(KGEN_ERROR_COMPILE, "NVRTC: %s", nvrtc.error_string(result));
    kgen_status status = build(arena, p, unit, target, binary);
    nvrtc.destroy(&p);
    return status;
}

const kg_compiler kg_nvrtc = {identify, compile, ".cubin"};
