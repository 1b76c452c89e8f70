/* Failures: a code for the caller, and a message kept for the thread. */
#pragma once

#include "kgen/kgen.h"

#define KG_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

enum { KG_MESSAGE_BYTES = 4096 };

/* The arguments may include kgen_error_message(). */
KG_PRINTF(1) void kg_set_message(const char *format, ...);

/* Puts "PREFIX: " before the present message. */
KG_PRINTF(1) void kg_prefix_message(const char *format, ...);

/* Macros, so that the compiler and the analyser see which status comes back. */
#define kg_fail(status, ...) (kg_set_message(__VA_ARGS__), (status))
#define kg_invalid(...) kg_fail(KGEN_ERROR_INVALID, __VA_ARGS__)
#define kg_no_memory() kg_fail(KGEN_ERROR_SYSTEM, "out of memory")
#define kg_blame(status, ...) (kg_prefix_message(__VA_ARGS__), (status))

#define KG_TRY(call)                                                                               \
    do {                                                                                           \
        kgen_status tried_ = (call);                                                               \
        if (tried_ != KGEN_OK)                                                                     \
            return tried_;                                                                         \
    } while (0)

#define KG_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
