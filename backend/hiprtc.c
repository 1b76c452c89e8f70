/* hipRTC. What it can compile depends on the comgr library beneath it, and before ROCm 7 it ends
 * the process when given an architecture that comgr does not know. So comgr is asked first. */
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/rtc.h"
#include "backend/targets.h"

/* Without its own header, which takes longer to parse than most kernels, and whose warps have 64
 * lanes. So it sees the same words as Clang does, but has ROCm's maths library. */
#define FLAGS "--hiprtc-no-builtin-header", "-nogpuinc", "-D__HIPCC_RTC__", KG_AMD_FLAGS

enum { MAX_COMGRS = 8 };

typedef struct {
    int (*isa_count)(size_t *count);
    int (*isa_name)(size_t index, const char **name);
} comgr;

static pthread_once_t opened = PTHREAD_ONCE_INIT;
static kg_outcome outcome;
static kg_rtc hiprtc;
static char identity[KG_IDENTITY_BYTES];

/* A process may hold several, as when a framework brings its own. Any could be hipRTC's. */
static comgr comgrs[MAX_COMGRS];
static int comgr_count;

static int note_comgr(struct dl_phdr_info *library, size_t size, void *paths) {
    (void)size;
    if (strstr(basename(library->dlpi_name), "libamd_comgr") && comgr_count < MAX_COMGRS)
        ((const char **)paths)[comgr_count++] = library->dlpi_name;
    return 0;
}

static kgen_status find_comgrs(void) {
    const char *paths[MAX_COMGRS];
    void *program; /* hipRTC loads comgr along with its first program */
    int result = hiprtc.create(&program, "\n", "blank.cu", 0, NULL, NULL);
    if (result == 0 && hiprtc.destroy(&program) == 0)
        dl_iterate_phdr(note_comgr, paths);
    if (comgr_count == 0)
        return kg_fail(KGEN_ERROR_UNAVAILABLE, "hipRTC did not load its libamd_comgr");
    for (int i = 0; i < comgr_count; i++)
        KG_TRY(
            kg_library_open("comgr", (const char *const[]){paths[i], NULL},
                            (const kg_symbol[]){{"amd_comgr_get_isa_count", &comgrs[i].isa_count},
                                                {"amd_comgr_get_isa_name", &comgrs[i].isa_name},
                                                {0}}));
    return KGEN_OK;
}

static bool lists(const comgr *c, const char *arch) {
    size_t count = 0;
    char wanted[64];
    const char *name;
    snprintf(wanted, sizeof wanted, "amdgcn-amd-amdhsa--%s", arch);
    c->isa_count(&count);
    for (size_t i = 0; i < count; i++)
        if (c->isa_name(i, &name) == 0 && strcmp(name, wanted) == 0)
            return true;
    return false;
}

static bool all_list(const char *arch) {
    bool all = true;
    for (int i = 0; i < comgr_count; i++)
        all &= lists(&comgrs[i], arch);
    return all;
}

static kgen_status build(kg_arena *arena, const kg_unit *unit, const kg_target *target,
                         kg_bytes *binary) {
    const char *arch = target->arch;
    char architecture[48];
    if (!all_list(arch))
        return kg_fail(KGEN_ERROR_UNAVAILABLE, "this hipRTC is too old for %s", arch);
    snprintf(architecture, sizeof architecture, "--offload-arch=%s", arch);
    const char *const flags[] = {architecture, FLAGS};
    return kg_rtc_compile(&hiprtc, arena, unit, target, flags, KG_COUNT(flags), binary);
}

/* hiprtcVersion gives 9.0 in every release, so the compiler is made to say what it is. */
static kgen_status ask_version(void) {
    static const char text[] =
        "#define TEXT(x) #x\n"
        "#define DOTTED(a, b, c) TEXT(a) \".\" TEXT(b) \".\" TEXT(c)\n"
        "static_assert(false, \"hip\" \"RTC \" DOTTED(HIP_VERSION_MAJOR, HIP_VERSION_MINOR,"
        " HIP_VERSION_PATCH) \" on Clang \" __clang_version__ \"<\" \"end>\");\n";
    kg_file file = {"version.cu", {text, sizeof text - 1}};
    kg_arena arena = {0};
    kg_bytes unused;
    const kg_target *oldest = kg_targets;
    while (oldest->vendor != KG_VENDOR_AMD)
        oldest++;
    (void)build(&arena, &(kg_unit){.files = &file, .file_count = 1, .name = file.name}, oldest,
                &unused);
    kg_arena_free(&arena);

    const char *start = strstr(kgen_error_message(), "hipRTC ");
    const char *end = start ? strstr(start, "<end>") : NULL;
    if (!end)
        return kg_blame(KGEN_ERROR_UNAVAILABLE, "hipRTC does not work");
    char whole[512], brief[96];
    snprintf(whole, sizeof whole, "%.*s", (int)(end - start), start);
    int length = (int)strcspn(whole, "(");
    snprintf(brief, sizeof brief, "%.*s", length - (whole[length - 1] == ' '), whole);
    kg_compiler_identity(brief, (const char *const[]){whole, FLAGS, NULL}, identity);
    return KGEN_OK;
}

static kgen_status open_library(void) {
    const char *const chosen[] = {getenv("KGEN_HIPRTC"), NULL};
    const char *const usual[] = {"libhiprtc.so.7", "libhiprtc.so.6", "/opt/rocm/lib/libhiprtc.so",
                                 NULL};
    KG_TRY(kg_library_open("hipRTC", chosen[0] ? chosen : usual,
                           (const kg_symbol[]){KG_RTC_SYMBOLS(hiprtc, "hiprtc", "Code"), {0}}));
    KG_TRY(find_comgrs());
    return ask_version();
}

static void open_hiprtc(void) {
    kg_outcome_keep(&outcome, open_library());
}

static kgen_status identify(const char **out) {
    pthread_once(&opened, open_hiprtc);
    *out = identity;
    return kg_outcome_repeat(&outcome);
}

bool kg_hiprtc_knows(const kg_target *target) {
    const char *unused;
    return identify(&unused) == KGEN_OK && all_list(target->arch);
}

static kgen_status compile(kg_arena *arena, const kg_unit *unit, const kg_target *target,
                           kg_bytes *binary) {
    const char *unused;
    KG_TRY(identify(&unused));
    return build(arena, unit, target, binary);
}

const kg_compiler kg_hiprtc = {identify, compile, ".hsaco"};
