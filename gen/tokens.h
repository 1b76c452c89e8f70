/* Reads C++ source token by token, past its blanks and comments. */
#pragma once

#include <stdbool.h>

/* A name, a number, a literal, or any other one character. At the end of the text it is empty. */
typedef struct {
    const char *start, *end;
    const char *directive; /* the # of the directive that it is in, or NULL */
} kg_token;

kg_token kg_first_token(const char *text);
kg_token kg_next_token(kg_token token);

bool kg_token_is(kg_token token, const char *text);

/* Whether the token is the # of a directive whose name starts so: "if" also finds #ifdef. */
bool kg_starts_directive(kg_token token, const char *start);
