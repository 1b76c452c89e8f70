#include "gen/host_code.h"

#include "base/status.h"
#include "gen/words.h"

enum { MAX_HOST_NAMES = 64, NAME_BYTES = 64 };

typedef struct {
    char names[MAX_HOST_NAMES][NAME_BYTES];
    int count;
} host_names;

/* What is known of the declaration that is being read. */
typedef struct {
    char *start;
    const char *previous; /* the last token but for blanks and comments */
    const char *called;   /* the token before the last outer round bracket */
    int depth;            /* of braces and round brackets */
    bool is_host, is_device, is_scope, is_function;
} declaration;

static const char *end_of_directive(const char *at) {
    for (; *at && *at != '\n'; at++)
        at += *at == '\\' && at[1];
    return at;
}

/* A token is a name, a comment, a literal, a directive, or any other one character. */
static size_t token_length(const char *at) {
    const char *end = at + 1;
    if (*at == '#' || (*at == '/' && at[1] == '/')) {
        end = end_of_directive(at);
    } else if (*at == '/' && at[1] == '*') {
        end = strstr(at + 2, "*/");
        end = end ? end + 2 : strchr(at, '\0');
    } else if (*at == '"' || *at == '\'') {
        for (; *end && *end != *at && *end != '\n'; end++)
            end += *end == '\\' && end[1];
        end += *end == *at;
    } else if (kg_is_name_char(*at)) {
        while (kg_is_name_char(*end) || (*end == '\'' && isdigit((unsigned char)*at)))
            end++;
    }
    return (size_t)(end - at);
}

static bool is_word(const char *at, size_t length, const char *word) {
    return length == strlen(word) && strncmp(at, word, length) == 0;
}

static bool is_hosts(const host_names *hosts, const char *at, size_t length) {
    static const char *const starts[] = {"cudaStream",     "cudaError",  "cudaMalloc", "cudaMem",
                                         "cudaDevice",     "cudaLaunch", "cudaEvent",  "cudaFunc",
                                         "cudaGet",        "cudaFree",   "hipStream",  "hipError",
                                         "hipLaunchKernel"};
    for (int i = 0; i < KG_COUNT(starts); i++)
        if (strncmp(at, starts[i], strlen(starts[i])) == 0)
            return true;
    for (int i = 0; i < hosts->count; i++)
        if (is_word(at, length, hosts->names[i]))
            return true;
    return false;
}

static void read_word(declaration *d, const host_names *hosts, const char *at, size_t length) {
    d->is_host |= is_hosts(hosts, at, length) || (d->depth == 0 && is_word(at, length, "main"));
    d->is_device |= is_word(at, length, "__global__") || is_word(at, length, "__device__") ||
                    is_word(at, length, "KGEN_KERNEL");
    d->is_scope |= is_word(at, length, "namespace") || is_word(at, length, "extern");
}

static void finish(declaration *d, host_names *hosts, const char *end) {
    if (d->is_host && !d->is_device) {
        size_t length = d->is_function ? token_length(d->called) : NAME_BYTES;
        if (length < NAME_BYTES && hosts->count < MAX_HOST_NAMES)
            memcpy(hosts->names[hosts->count++], d->called, length);
        for (char *at = d->start, *stop; at < end; at = stop) {
            stop = at + token_length(at);
            for (bool is_directive = *at == '#'; at < stop && !is_directive; at++)
                *at = *at == '\n' ? '\n' : ' ';
        }
    }
    *d = (declaration){0};
}

static void open_bracket(declaration *d, char bracket) {
    if (d->depth++ > 0 || !d->previous)
        return;
    if (bracket == '(')
        d->called = d->previous;
    else if (d->is_scope && !d->called)
        *d = (declaration){0}; /* what is in a namespace or extern "C" is at the top too */
    else
        d->is_function = d->called && *d->previous == ')';
}

void kg_blank_host_code(char *text) {
    host_names hosts = {0};
    declaration d = {0};
    for (char *at = text, *next; *at; at = next) {
        next = at + token_length(at);
        d.start = d.start ? d.start : at;
        d.is_host |= strncmp(at, "<<<", 3) == 0;
        d.is_scope &= *at != '=';
        if (kg_is_name_char(*at))
            read_word(&d, &hosts, at, (size_t)(next - at));
        else if (*at == '(' || *at == '{')
            open_bracket(&d, *at);
        else if (*at == ')' || *at == '}')
            d.depth -= d.depth > 0;
        if (!isspace((unsigned char)*at) && *at != '/' && *at != '#')
            d.previous = at;
        if (d.depth == 0 && (*at == '}' || *at == ';'))
            finish(&d, &hosts, next);
    }
}
