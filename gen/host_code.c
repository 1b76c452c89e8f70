#include "gen/host_code.h"

#include <string.h>

#include "base/status.h"
#include "gen/tokens.h"

enum { MAX_CONDITIONS = 64 };

/* What has been read of a declaration. */
typedef struct {
    const char *main; /* that name, if it has it */
    int depth;        /* of round brackets */
    bool is_device, has_parameters, has_arrow;
    kg_token last;
} head;

static bool is_hosts(kg_token token) {
    static const char *const starts[] = {"<<<",       "cudaStream", "cudaError",      "cudaMalloc",
                                         "cudaMem",   "cudaDevice", "cudaLaunch",     "cudaEvent",
                                         "cudaFunc",  "cudaGet",    "cudaFree",       "cudaSuccess",
                                         "hipStream", "hipError",   "hipLaunchKernel"};
    for (int i = 0; i < KG_COUNT(starts); i++)
        if (strncmp(token.start, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

static void read_head(head *h, kg_token token) {
    h->depth += kg_token_is(token, "(") - (h->depth > 0 && kg_token_is(token, ")"));
    h->is_device |= kg_token_is(token, "__global__") || kg_token_is(token, "__device__") ||
                    kg_token_is(token, "KGEN_KERNEL");
    if (h->depth == 0 && kg_token_is(token, "main") && kg_token_is(h->last, "int"))
        h->main = token.start;
    h->has_arrow |= h->has_parameters && strncmp(token.start, "->", 2) == 0;
    h->has_parameters |= h->depth == 0 && kg_token_is(token, ")");
    h->last = token;
}

static bool is_function(const head *h) {
    return h->has_arrow || kg_token_is(h->last, ")") || kg_token_is(h->last, "const") ||
           kg_token_is(h->last, "noexcept") || kg_token_is(h->last, "override");
}

/* Moves from a body's opening brace to its closing one. Fails, at the token that shows it, if the
 * text ends first or if which brace that is depends on an #if. */
static bool read_body(kg_token *token, bool *is_host) {
    int depths[MAX_CONDITIONS], conditions = 0;
    for (int depth = 0; *token->start; *token = kg_next_token(*token)) {
        bool is_end = kg_starts_directive(*token, "endif");
        if (kg_starts_directive(*token, "if")) {
            if (conditions == MAX_CONDITIONS)
                return false;
            depths[conditions++] = depth;
        } else if (is_end || kg_starts_directive(*token, "el")) {
            if (conditions == 0 || depths[conditions - 1] != depth)
                return false;
            conditions -= is_end;
        } else if (!token->directive) {
            *is_host |= is_hosts(*token);
            depth += kg_token_is(*token, "{") - kg_token_is(*token, "}");
            if (depth == 0)
                return conditions == 0;
        }
    }
    return false;
}

/* Writes what is between the braces. Comments stay too, since one may end a directive's line. */
static void write_trap(kg_token open, kg_token close, FILE *out) {
    fputs(" KGEN_HOST_BODY ", out);
    for (kg_token last = open, token; last.start != close.start; last = token) {
        token = kg_next_token(last);
        fwrite(last.end, 1, (size_t)(token.start - last.end), out);
        for (const char *at = token.start; at < token.end && at < close.start; at++)
            fputc(token.directive || *at == '\n' ? *at : ' ', out);
    }
}

void kg_trap_host_code(const char *text, FILE *out) {
    const kg_token none = kg_first_token("");
    head h = {.last = none};
    for (kg_token token = kg_first_token(text); *token.start; token = kg_next_token(token)) {
        if (token.directive)
            continue;
        if (h.depth > 0 || !strchr("{};", *token.start)) {
            read_head(&h, token);
            continue;
        }
        kg_token open = token;
        bool is_host = h.main != NULL;
        if (kg_token_is(open, "{") && is_function(&h) && read_body(&token, &is_host) && is_host &&
            !h.is_device) {
            if (h.main) { /* NVRTC takes no function of that name */
                fprintf(out, "%.*skgen_", (int)(h.main - text), text);
                text = h.main;
            }
            fwrite(text, 1, (size_t)(open.end - text), out);
            write_trap(open, token, out);
            text = token.start;
        }
        h = (head){.last = none};
    }
    fputs(text, out);
}
