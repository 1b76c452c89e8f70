/* The search on a space of two stages, made of two fully measured ones.
 *
 *     build/bench/search_stages SEEDS PENDING FIRST.csv SECOND.csv
 *
 * A variant is a row of each, and its time is the sum of theirs, each over its file's optimum. It
 * is searched as one vast space, and then stage by stage. PENDING points are claimed and unreported
 * at each pick. It prints the mean over the seeds of optimum / best found. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "cli/replay_space.h"

enum { STAGES = 2, TRIALS = 200, CHECKPOINTS = 3 };
static const int checkpoints[CHECKPOINTS] = {50, 100, TRIALS};

typedef struct {
    kg_domain domain;
    kg_family family;
    const double *times[STAGES];
    double optima[STAGES];
} sum_of_spaces;

static kgen_status add_stage(kg_arena *arena, const char *path, sum_of_spaces *s) {
    cli_replay_space *space;
    KG_TRY(cli_replay_space_read(arena, path, &space));
    const kg_domain *own = &space->domain;
    int first = s->domain.axis_count, g = s->family.group_count++;
    if (first + own->axis_count > KG_MAX_PARAMS)
        return kg_invalid("the spaces have over %d params", KG_MAX_PARAMS);
    kg_group *group = &s->family.groups[g];
    group->count = own->listed.count;
    KG_NEW(arena, group->settings, group->count);
    for (int p = 0; p < own->axis_count; p++) {
        s->domain.axes[s->domain.axis_count++] = own->axes[p];
        group->params |= 1U << (first + p);
        for (int i = 0; i < group->count; i++)
            group->settings[i].choice[first + p] = own->listed.points[i].choice[p];
    }
    s->times[g] = space->times_us;
    s->optima[g] = INFINITY;
    for (int i = 0; i < group->count; i++)
        s->optima[g] = fmin(s->optima[g], space->times_us[i]);
    return KGEN_OK;
}

static bool locate(const sum_of_spaces *s, const kg_point *point, kg_member *member) {
    kg_family family = s->family;
    return kg_families_locate(&(kg_families){&family, .count = 1}, point, member) == 0;
}

static bool is_legal(const void *context, kg_point *point) {
    kg_member member;
    return locate(context, point, &member);
}

static double time_of(const sum_of_spaces *s, const kg_point *point) {
    kg_member member;
    double time = 0;
    locate(s, point, &member);
    for (int g = 0; g < STAGES; g++)
        time += s->times[g][member.settings[g]] / s->optima[g] / STAGES;
    return time;
}

/* Both ways start from the same random variant, as their default. */
static kgen_status make_domain(kg_arena *arena, sum_of_spaces *s, bool is_staged, uint64_t random) {
    kg_domain *d = &s->domain;
    kg_group *groups = s->family.groups;
    for (int g = 0; g < STAGES; g++)
        groups[g].start = kg_random_below(&random, groups[g].count);
    kg_member member = kg_family_start(&s->family);
    d->starts[d->start_count++] = kg_family_point(&s->family, &member);
    d->families = (kg_families){&s->family, .count = is_staged};
    d->mend = is_legal;
    d->context = s;
    KG_NEW(arena, d->listed.points, KG_SPACE_MAX_POINTS);
    for (; d->listed.count < kg_family_longest(&s->family) && d->listed.count < KG_SPACE_MAX_POINTS;
         d->listed.count++) {
        for (int g = 0; g < STAGES; g++)
            member.settings[g] = groups[g].count == kg_family_longest(&s->family)
                                     ? (member.settings[g] + 1) % groups[g].count
                                     : kg_random_below(&random, groups[g].count);
        d->listed.points[d->listed.count] = kg_family_point(&s->family, &member);
    }
    return KGEN_OK;
}

static kgen_status run(kg_arena *arena, sum_of_spaces s, bool is_staged, int seed, int pending,
                       double scores[CHECKPOINTS]) {
    kg_search_request request = {.seed = (uint64_t)seed, .most_trials = TRIALS, .is_timed = true};
    kg_search *search;
    kg_point points[TRIALS];
    double best = INFINITY;
    KG_TRY(make_domain(arena, &s, is_staged, request.seed));
    KG_TRY(kg_search_open_domain(arena, &s.domain, &request, &search));
    for (int i = 0, c = 0; i < TRIALS; i++) {
        if (!kg_search_next(search, &points[i]))
            return kg_invalid("the spaces have under %d rows", TRIALS);
        best = fmin(best, time_of(&s, &points[i]));
        if (i + 1 == checkpoints[c])
            scores[c++] += 1 / best;
        if (i >= pending)
            kg_search_report(search, &points[i - pending], time_of(&s, &points[i - pending]));
    }
    return KGEN_OK;
}

static kgen_status judge(kg_arena *arena, char *const *paths, int seeds, int pending) {
    sum_of_spaces s = {0};
    for (int g = 0; g < STAGES; g++)
        KG_TRY(add_stage(arena, paths[g], &s));
    for (int is_staged = 0; is_staged < 2; is_staged++) {
        double scores[CHECKPOINTS] = {0};
        for (int seed = 1; seed <= seeds; seed++) {
            kg_arena scratch = {0};
            kgen_status status = run(&scratch, s, is_staged, seed, pending, scores);
            kg_arena_free(&scratch);
            KG_TRY(status);
        }
        printf("%-16s", is_staged ? "stage by stage" : "as one");
        for (int c = 0; c < CHECKPOINTS; c++)
            printf("  at %d: %.3f", checkpoints[c], scores[c] / seeds);
        putchar('\n');
    }
    return KGEN_OK;
}

int main(int argc, char **argv) {
    long seeds = argc == 3 + STAGES ? strtol(argv[1], NULL, 10) : 0;
    long pending = argc == 3 + STAGES ? strtol(argv[2], NULL, 10) : 0;
    if (seeds < 1 || seeds > INT16_MAX || pending < 0 || pending > TRIALS) {
        fprintf(stderr, "Usage: search_stages SEEDS PENDING FIRST.csv SECOND.csv\n");
        return 2;
    }
    kg_arena arena = {0};
    kgen_status status = judge(&arena, argv + 3, (int)seeds, (int)pending);
    kg_arena_free(&arena);
    if (status != KGEN_OK)
        fprintf(stderr, "%s\n", kgen_error_message());
    return status != KGEN_OK;
}
