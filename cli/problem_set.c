#include "cli/problem_set.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* A problem in a tenth of the room of its settings. */
typedef struct cli_member {
    const int64_t *arguments; /* points into `values`, but for a member that is only looked for */
    int argument_count, position;
    uint64_t times;
    uint64_t given; /* a bit for each argument */
    struct cli_member *earlier;
    int64_t values[]; /* the arguments, then the bytes of the scalars */
} member;

_Static_assert(KG_MAX_OPTIONS + KG_MAX_DIMS <= 64, "each argument has a bit");

static int by_arguments(const void *left, const void *right) {
    const member *a = left, *b = right;
    return memcmp(a->arguments, b->arguments, (size_t)a->argument_count * sizeof(int64_t));
}

static int by_frequency(const void *left, const void *right) {
    const member *a = *(const void *const *)left, *b = *(const void *const *)right;
    return a->times != b->times ? (a->times < b->times ? 1 : -1) : a->position - b->position;
}

kgen_status cli_problem_set_add(cli_problem_set *set, const kg_settings *problem, uint64_t times) {
    const kg_template *t = set->t;
    int first = t->options.first, count = t->dims.end - first;
    member *const *found =
        tfind(&(member){problem->slots + first, .argument_count = count}, &set->tree, by_arguments);
    if (found) {
        if (__builtin_add_overflow((*found)->times, times, &(*found)->times))
            (*found)->times = UINT64_MAX;
        return KGEN_OK;
    }
    if (set->count == CLI_SET_MAX_PROBLEMS)
        return kg_invalid("there are more than %d different shapes", CLI_SET_MAX_PROBLEMS);
    member *m;
    size_t argument_bytes = (size_t)count * sizeof(int64_t);
    size_t scalar_bytes = (size_t)t->scalar_count * sizeof(double);
    KG_KEEP(m, kg_arena_array(&set->arena, 1, sizeof *m + argument_bytes + scalar_bytes));
    *m = (member){m->values, count, set->count++, times, .earlier = set->latest};
    memcpy(m->values, problem->slots + first, argument_bytes);
    memcpy(m->values + count, problem->scalars, scalar_bytes);
    for (int i = 0; i < count; i++)
        m->given |= (uint64_t)problem->given[first + i] << i;
    set->latest = m;
    return tsearch(m, &set->tree, by_arguments) ? KGEN_OK : kg_no_memory();
}

static kgen_status unpack(const kg_template *t, const kg_target *target, const member *m,
                          kg_settings *problem) {
    kg_settings_init(t, target, problem);
    for (int i = 0; i < m->argument_count; i++) {
        problem->slots[t->options.first + i] = m->values[i];
        problem->given[t->options.first + i] = m->given >> i & 1;
    }
    memcpy(problem->scalars, m->values + m->argument_count,
           (size_t)t->scalar_count * sizeof(double));
    return kg_problem_complete(t, problem);
}

kgen_status cli_problem_set_list(cli_problem_set *set, const kg_target *target,
                                 kg_settings *problems, int count) {
    const void **sorted;
    KG_NEW(&set->arena, sorted, set->count);
    for (const member *m = set->latest; m; m = m->earlier)
        sorted[m->position] = m;
    qsort(sorted, (size_t)set->count, sizeof *sorted, by_frequency);
    for (int i = 0; i < count; i++)
        KG_TRY(unpack(set->t, target, sorted[i], &problems[i]));
    return KGEN_OK;
}

void cli_problem_set_free(cli_problem_set *set) {
    tdestroy(set->tree, kg_arena_leave);
    kg_arena_free(&set->arena);
}
