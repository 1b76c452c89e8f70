#include "gen/ordinary.h"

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

/* Where the brackets end, in the first declaration like `extern __shared__ T name[][8]`. */
static const char *end_of_dynamic_array(const char *line, const char *end) {
    for (const char *stop; line < end; line = stop + 1) {
        stop = memchr(line, ';', (size_t)(end - line));
        stop = stop ? stop : end;
        const char *shared = kg_find_word(line, stop, "__shared__");
        if (!shared || !kg_find_word(line, stop, "extern"))
            continue;
        const char *last = memrchr(shared, ']', (size_t)(stop - shared));
        if (last)
            return last + 1;
    }
    return NULL;
}

static void copy_marking_alignas(const char *text, const char *end, FILE *out) {
    for (const char *at = text; (at = kg_find_word(at, end, "__shared__"));) {
        at = kg_skip_blanks(at + strlen("__shared__"));
        if (at >= end)
            break;
        if (kg_find_word(at, end, "alignas") == at) {
            fprintf(out, "%.*sKGEN_ALIGNAS", (int)(at - text), text);
            text = at += strlen("alignas");
        }
    }
    fwrite(text, 1, (size_t)(end - text), out);
}

void kg_mark_shared(const char *line, const char *end, FILE *out) {
    for (const char *mark; (mark = end_of_dynamic_array(line, end)); line = mark) {
        copy_marking_alignas(line, mark, out);
        fputs(" KGEN_DYNAMIC_SHARED", out);
    }
    copy_marking_alignas(line, end, out);
}

bool kg_needs_cuda_runtime(kg_bytes text) {
    const char *end = text.data + text.size;
    return kg_find_word(text.data, end, "__global__") ||
           kg_find_word(text.data, end, "KGEN_DYNAMIC_SHARED") ||
           kg_find_word(text.data, end, "KGEN_ALIGNAS");
}

static const char *back_over_blanks(const char *start, const char *at) {
    while (at > start && isspace((unsigned char)at[-1]))
        at--;
    return at;
}

/* In `template <...>`, a parameter's name follows its type, and a default's follows a sign. */
bool kg_declares_template_parameter(kg_bytes text, const char *name) {
    const char *end = text.data + text.size;
    for (const char *at = text.data; (at = kg_find_word(at, end, "template"));) {
        const char *list = at = kg_skip_blanks(at + strlen("template"));
        if (*list != '<')
            continue;
        at += strcspn(at, "{;(");
        const char *close = memrchr(list, '>', (size_t)(at - list));
        for (const char *word = list; close && (word = kg_find_word(word, close, name));
             word += strlen(name))
            if (kg_is_name_char(back_over_blanks(list, word)[-1]))
                return true;
    }
    return false;
}

bool kg_defines_macro(kg_bytes text, const char *name) {
    const char *end = text.data + text.size;
    for (const char *at = text.data; (at = kg_find_word(at, end, "define"));) {
        at = kg_skip_blanks(at + strlen("define"));
        if (strncmp(at, name, strlen(name)) == 0 && !kg_is_name_char(at[strlen(name)]))
            return true;
    }
    return false;
}
