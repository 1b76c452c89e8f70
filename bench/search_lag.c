/* The search on fully measured spaces, when each report comes late as it does in live tuning.
 *
 *     build/bench/search_lag SEEDS PENDING SPACE.csv ...
 *
 * PENDING points are claimed and unreported at each pick; 0 is what --replay does. It prints the
 * median and the mean over the seeds of optimum / best found, and the processor time of a pick. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli/replay_space.h"

enum { TRIALS = 100, MOST_SEEDS = 1000, CHECKPOINTS = 2 };
static const int checkpoints[CHECKPOINTS] = {50, TRIALS};

static int compare_numbers(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* Sets best[i] to the least time of the first i + 1 trials. */
static kgen_status run(kg_arena *arena, const cli_replay_space *space, int seed, int pending,
                       double best[TRIALS]) {
    kg_search_request request = {.seed = (uint64_t)seed, .most_trials = TRIALS, .is_timed = true};
    kg_search *search;
    kg_point points[TRIALS];
    KG_TRY(kg_search_open_domain(arena, &space->domain, &request, &search));
    for (int i = 0; i < TRIALS; i++) {
        if (!kg_search_next(search, &points[i]))
            return kg_invalid("the space has under %d rows", TRIALS);
        best[i] = fmin(i ? best[i - 1] : INFINITY, cli_replay_time(space, &points[i]));
        if (i >= pending)
            kg_search_report(search, &points[i - pending],
                             cli_replay_time(space, &points[i - pending]));
    }
    return KGEN_OK;
}

static kgen_status judge(kg_arena *arena, const char *path, int seeds, int pending) {
    static double scores[CHECKPOINTS][MOST_SEEDS];
    cli_replay_space *space;
    KG_TRY(cli_replay_space_read(arena, path, &space));
    double optimum = INFINITY, best[TRIALS];
    for (int i = 0; i < space->domain.listed.count; i++)
        optimum = fmin(optimum, space->times_us[i]);
    clock_t start = clock();
    for (int seed = 0; seed < seeds; seed++) {
        kg_arena scratch = {0};
        kgen_status status = run(&scratch, space, seed + 1, pending, best);
        kg_arena_free(&scratch);
        KG_TRY(status);
        for (int c = 0; c < CHECKPOINTS; c++)
            scores[c][seed] = optimum / best[checkpoints[c] - 1];
    }
    printf("%-28s", basename(path));
    for (int c = 0; c < CHECKPOINTS; c++) {
        double sum = 0;
        for (int seed = 0; seed < seeds; seed++)
            sum += scores[c][seed];
        qsort(scores[c], (size_t)seeds, sizeof(double), compare_numbers);
        printf("  at %d: median %.3f mean %.3f", checkpoints[c], scores[c][seeds / 2], sum / seeds);
    }
    printf("  %.2f ms a pick\n", 1e3 * (double)(clock() - start) / CLOCKS_PER_SEC / seeds / TRIALS);
    return KGEN_OK;
}

int main(int argc, char **argv) {
    long seeds = argc > 3 ? strtol(argv[1], NULL, 10) : 0;
    long pending = argc > 3 ? strtol(argv[2], NULL, 10) : 0;
    if (seeds < 1 || seeds > MOST_SEEDS || pending < 0 || pending > TRIALS) {
        fprintf(stderr, "Usage: search_lag SEEDS PENDING SPACE.csv ...\n");
        return 2;
    }
    kg_arena arena = {0};
    kgen_status status = KGEN_OK;
    for (int i = 3; i < argc && status == KGEN_OK; i++)
        status = judge(&arena, argv[i], (int)seeds, (int)pending);
    kg_arena_free(&arena);
    if (status != KGEN_OK)
        fprintf(stderr, "%s\n", kgen_error_message());
    return status != KGEN_OK;
}
