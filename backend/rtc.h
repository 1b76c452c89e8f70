/* NVRTC and hipRTC have one interface under two sets of names. */
#pragma once

#include "backend/compiler.h"
#include "backend/library.h"

typedef struct {
    const char *(*error_string)(int);
    int (*create)(void **program, const char *text, const char *name, int header_count,
                  const char *const *texts, const char *const *names);
    int (*destroy)(void **program);
    int (*compile)(void *program, int flag_count, const char *const *flags);
    int (*log_size)(void *program, size_t *);
    int (*log)(void *program, char *);
    int (*code_size)(void *program, size_t *);
    int (*code)(void *program, char *);
} kg_rtc;

/* Items for a list of kg_symbol. `code_name` is what the vendor calls a binary. */
#define KG_RTC_SYMBOLS(rtc, prefix, code_name)                                                     \
    {prefix "GetErrorString", &(rtc).error_string}, {prefix "CreateProgram", &(rtc).create},       \
        {prefix "DestroyProgram", &(rtc).destroy}, {prefix "CompileProgram", &(rtc).compile},      \
        {prefix "GetProgramLogSize", &(rtc).log_size}, {prefix "GetProgramLog", &(rtc).log},       \
        {prefix "Get" code_name "Size", &(rtc).code_size}, {                                       \
        prefix "Get" code_name, &(rtc).code                                                        \
    }

/* Running out of memory is KGEN_ERROR_SYSTEM, since it says nothing of the source. */
kgen_status kg_rtc_compile(const kg_rtc *rtc, kg_arena *arena, const kg_unit *unit,
                           const kg_target *target, const char *const *flags, int flag_count,
                           kg_bytes *binary);
