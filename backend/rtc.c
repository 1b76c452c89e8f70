#include "backend/rtc.h"

#include "backend/diagnostics.h"

enum { OUT_OF_MEMORY = 1 }; /* in both */

static kgen_status report(const kg_rtc *rtc, kg_arena *arena, void *program, int result,
                          const kg_unit *unit, const kg_target *target) {
    char *log;
    size_t size = 0;
    if (result == OUT_OF_MEMORY)
        return kg_fail(KGEN_ERROR_SYSTEM, "the compiler ran out of memory on %s", unit->name);
    if (program)
        rtc->log_size(program, &size);
    KG_NEW(arena, log, size + 1);
    if (size > 0)
        rtc->log(program, log);
    return kg_report_log(unit, target, *log ? log : rtc->error_string(result));
}

static int collect(const kg_rtc *rtc, kg_arena *arena, void *program, kg_bytes *binary) {
    size_t size = 0;
    int result = rtc->code_size(program, &size);
    if (result != 0)
        return result;
    char *bytes = kg_arena_array(arena, size, 1);
    *binary = (kg_bytes){bytes, size};
    return bytes ? rtc->code(program, bytes) : OUT_OF_MEMORY;
}

kgen_status kg_rtc_compile(const kg_rtc *rtc, kg_arena *arena, const kg_unit *unit,
                           const kg_target *target, const char *const *flags, int flag_count,
                           kg_bytes *binary) {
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
        return report(rtc, arena, NULL, result, unit, target);
    result = rtc->compile(program, flag_count, flags);
    if (result == 0)
        result = collect(rtc, arena, program, binary);
    kgen_status status = result == 0 ? KGEN_OK : report(rtc, arena, program, result, unit, target);
    rtc->destroy(&program);
    return status;
}
