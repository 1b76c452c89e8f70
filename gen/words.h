/* Finding names in source text, without parsing it. */
#pragma once

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

static inline bool kg_is_name_char(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

/* The first place from `text` up to `end` where `word` is a whole name, or NULL. */
static inline const char *kg_find_word(const char *text, const char *end, const char *word) {
    size_t length = strlen(word);
    for (const char *at = text; (at = memmem(at, (size_t)(end - at), word, length)); at += length)
        if ((at == text || !kg_is_name_char(at[-1])) && !kg_is_name_char(at[length]))
            return at;
    return NULL;
}
