#include "backend/rtc.h"

static kgen_status collect(const kg_rtc *rtc, kg_arena *arena, void *program, int result,
                           kg_bytes *binary) {
    char *bytes;
    size_t size = 0;
    if (result == 0)
        result = rtc->code_size(program, &size);
    if (result == 0) {
        KG_NEW(arena, bytes, size);
        *binary = (kg_bytes){bytes, size};
        result = rtc->code(program, bytes);
    }
    if (result == 0)
        return KGEN_OK;
    rtc->log_size(program, &size);
    KG_NEW(arena, bytes, size + 1);
    rtc->log(program, bytes);
    return kg_fail(KGEN_ERROR_COMPILE, "%s", *bytes ? bytes : rtc->error_string(result));
}

kgen_status kg_rtc_compile(const kg_rtc *rtc, kg_arena *arena, const kg_unit *unit,
                           const char *const *flags, int flag_count, kg_bytes *binary) {
    const char **texts, **names;
    KG_NEW(arena, texts, unit->file_count);
    KG_NEW(arena, names, unit->file_count);
    for (int i = 0; i < unit->file_count; i++) {
        texts[i] = unit->files[i].text.data;
        names[i] = unit->files[i].name;
    }
    void *program;
    int result =
        rtc->create(&program, texts[0], names[0], unit->file_count - 1, texts + 1, names + 1);
    if (result != 0)
        return kg_fail(KGEN_ERROR_COMPILE, "%s", rtc->error_string(result));
    kgen_status status =
        collect(rtc, arena, program, rtc->compile(program, flag_count, flags), binary);
    rtc->destroy(&program);
    return status;
}
