#include "gen/tokens.h"

#include <stdio.h>

#include "gen/words.h"

enum { MAX_RAW_DELIMITER = 16 };

static const char *past(const char *at, const char *closing) {
    const char *found = strstr(at, closing);
    return found ? found + strlen(closing) : strchr(at, '\0');
}

/* Where `stop` or the line's end is, other than behind a backslash. */
static const char *find_unescaped(const char *at, char stop) {
    for (; *at && *at != stop && *at != '\n'; at++)
        at += *at == '\\' && at[1];
    return at;
}

static const char *end_of_raw_string(const char *quote) {
    char closing[MAX_RAW_DELIMITER + sizeof ")\""];
    const char *open = memchr(quote, '(', strnlen(quote, MAX_RAW_DELIMITER + 2));
    if (!open)
        return quote;
    snprintf(closing, sizeof closing, ")%.*s\"", (int)(open - quote - 1), quote + 1);
    return past(open, closing);
}

static const char *end_of_token(const char *at) {
    const char *end = at + (*at != '\0');
    if (*at == '"' || *at == '\'') {
        end = find_unescaped(end, *at);
        return end + (*end == *at);
    }
    if (!kg_is_name_char(*at))
        return end;
    while (kg_is_name_char(*end) || (*end == '\'' && isdigit((unsigned char)*at)))
        end++;
    return *end == '"' && end[-1] == 'R' && end - at <= 3 ? end_of_raw_string(end) : end;
}

kg_token kg_next_token(kg_token token) {
    const char *at = token.end, *directive = token.directive;
    while (true) {
        if (*at == '\\' && at[1] == '\n')
            at += 2;
        else if (*at == '/' && at[1] == '/')
            at = find_unescaped(at, '\n');
        else if (*at == '/' && at[1] == '*')
            at = past(at + 2, "*/");
        else if (isspace((unsigned char)*at))
            directive = *at++ == '\n' ? NULL : directive;
        else
            break;
    }
    if (!directive && *at == '#')
        directive = at;
    return (kg_token){at, end_of_token(at), *at ? directive : NULL};
}

kg_token kg_first_token(const char *text) {
    return kg_next_token((kg_token){.end = text});
}

bool kg_token_is(kg_token token, const char *text) {
    size_t length = (size_t)(token.end - token.start);
    return *token.start == *text && strncmp(token.start, text, length) == 0 && !text[length];
}

bool kg_starts_directive(kg_token token, const char *start) {
    if (token.start != token.directive)
        return false;
    kg_token name = kg_next_token(token);
    return name.directive == token.directive && strncmp(name.start, start, strlen(start)) == 0;
}
