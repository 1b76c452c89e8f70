#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[KG_MESSAGE_BYTES];

const char *kgen_error_message(void) {
    return message;
}

void kg_set_message(const char *format, ...) {
    char text[KG_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}

void kg_prefix_message(const char *format, ...) {
    char prefix[KG_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    kg_set_message("%s: %s", prefix, message);
}
