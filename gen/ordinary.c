#include "gen/ordinary.h"

#include "gen/tokens.h"
#include "gen/words.h"

const char *kg_stand_in_header(const char *name, size_t length) {
    static const struct {
        const char *header, *names;
    } stand_ins[] = {
        {KG_CUDA_RUNTIME,
         " cuda.h cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h device_functions.h"
         " vector_types.h vector_functions.h math_constants.h hip/hip_runtime.h assert.h cassert"
         " float.h cfloat limits.h climits math.h stddef.h stdint.h inttypes.h stdbool.h stdio.h"
         " stdlib.h string.h "},
        {KG_CUDA_FOLDER "half.cuh", " cuda_fp16.h cuda_bf16.h hip/hip_fp16.h hip/hip_bf16.h "},
        {KG_CUDA_FOLDER "std.cuh",
         " algorithm cmath cstddef cstdint cstdio cstdlib cstring limits type_traits"
         " cuda/std/cmath cuda/std/cstdint cuda/std/limits cuda/std/type_traits "},
    };
    char spaced[64];
    if (length > sizeof spaced - 3 || memchr(name, ' ', length))
        return NULL;
    snprintf(spaced, sizeof spaced, " %.*s ", (int)length, name);
    for (int i = 0; i < KG_COUNT(stand_ins); i++)
        if (strstr(stand_ins[i].names, spaced))
            return stand_ins[i].header;
    return NULL;
}

/* The last bracket of a declarator like `name[][8]`, given its first. */
static kg_token last_bracket(kg_token token) {
    for (int depth = 0; *token.start; token = kg_next_token(token)) {
        depth += kg_token_is(token, "[") - kg_token_is(token, "]");
        if (depth == 0 && !kg_token_is(kg_next_token(token), "["))
            break;
    }
    return token;
}

void kg_mark_declarations(const char *text, FILE *out) {
    bool is_extern = false, is_shared = false, is_grid_constant = false;
    kg_token token = kg_first_token(text);
    for (kg_token last = token; *token.start; last = token, token = kg_next_token(token)) {
        if (strchr("{};", *token.start) || token.directive != last.directive)
            is_extern = is_shared = false;
        is_extern |= kg_token_is(token, "extern");
        is_shared |= kg_token_is(token, "__shared__");
        is_grid_constant &= !strchr(",(){};", *token.start);
        is_grid_constant |= kg_token_is(token, "__grid_constant__");
        if (is_grid_constant && kg_token_is(token, "CUtensorMap")) {
            if (kg_token_is(kg_next_token(token), "const"))
                token = kg_next_token(token);
            fprintf(out, "%.*s &", (int)(token.end - text), text);
            text = token.end;
        } else if (kg_token_is(last, "__shared__") && kg_token_is(token, "alignas")) {
            fprintf(out, "%.*sKGEN_ALIGNAS", (int)(token.start - text), text);
            text = token.end;
        } else if (is_extern && is_shared && kg_token_is(token, "[") &&
                   kg_token_is(kg_next_token(token), "]")) {
            token = last_bracket(token);
            fprintf(out, "%.*s KGEN_DYNAMIC_SHARED", (int)(token.end - text), text);
            text = token.end;
        }
    }
    fputs(text, out);
}

bool kg_needs_cuda_runtime(const char *text) {
    for (kg_token token = kg_first_token(text); *token.start; token = kg_next_token(token))
        if (kg_token_is(token, "__global__") || kg_token_is(token, "KGEN_DYNAMIC_SHARED") ||
            kg_token_is(token, "KGEN_ALIGNAS") || kg_token_is(token, "KGEN_HOST_BODY"))
            return true;
    return false;
}
