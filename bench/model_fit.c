/* Fits the cost model's constants to the measured trials in a database, and prints them in the
 * order of tuner/model.h.
 *
 *     kgen tune topk --trials 80 --db fit.db
 *     model_fit fit.db sm_90 [NUMBER ...]
 *
 * Numbers, from 0, choose the constants to fit; the others stay as they are.
 *
 * The model is for ranking. So fast variants weigh most, and an error that all variants of a
 * problem share counts for little. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/targets.h"
#include "db/db.h"
#include "tuner/model.h"

#define SHARED_ERROR_FORGIVEN 0.7
#define SMALL_ERROR 0.05 /* beyond it, errors count by their size and not its square */

enum { MAX_TRIALS = 20000 };

typedef struct {
    kg_template *t;
    kg_settings variant;
    kg_footprint footprint;
    double time, weight, error;
    bool starts_a_problem;
} trial;

static kg_db *db;
static const kg_target *target;
static trial *trials;
static int trial_count;
static bool is_held[KG_MODEL_CONSTANTS];

static void check(kgen_status status) {
    if (status != KGEN_OK) {
        fprintf(stderr, "model_fit: %s\n", kgen_error_message());
        exit(1);
    }
}

static int number_at(const json_t *object, const char *key) {
    return (int)json_integer_value(json_object_get(object, key));
}

static void restore_resources(const char *text, kg_footprint *f) {
    json_t *stages = json_loads(text, 0, NULL);
    for (int i = 0; i < f->schedule.count; i++) {
        const json_t *stage = json_array_get(stages, (size_t)i);
        f->resources[i].resident_blocks = number_at(stage, "resident_blocks");
        for (int kind = 0; kind < KG_MIX_COUNT; kind++)
            f->resources[i].mix[kind] =
                number_at(json_object_get(stage, "instructions"), kg_instruction_kind_names[kind]);
    }
    f->is_compiled = true;
    json_decref(stages);
}

/* They come fastest first. */
static kgen_status add_trial(void *context, const kg_record *record) {
    trial *first = context, *next = &trials[trial_count];
    kg_settings problem;
    if (record->outcome != KG_OUTCOME_OK || record->time.samples == 0 ||
        trial_count + 1 == MAX_TRIALS)
        return KGEN_OK;
    next->t = first->t;
    KG_TRY(kg_problem_parse(next->t, target, record->arguments_text, &problem));
    KG_TRY(kg_variant_parse(next->t, target, &problem, record->params_text, &next->variant));
    KG_TRY(kg_footprint_on_paper(next->t, target, &next->variant, &next->footprint));
    restore_resources(record->resources, &next->footprint);
    next->time = record->time.median_us;
    next->weight = pow(first->time / next->time, 2);
    next->starts_a_problem = next == first;
    trial_count++;
    return KGEN_OK;
}

static kgen_status add_problem(void *context, const kg_record *winner) {
    (void)context;
    if (strcmp(winner->arch, target->arch) != 0)
        return KGEN_OK;
    KG_TRY(kg_template_load(winner->template_name, &trials[trial_count].t));
    return kg_db_each_trial(db, winner, add_trial, &trials[trial_count]);
}

static double loss_of(const kg_model *model) {
    double loss = 0;
    for (trial *first = trials, *end = first; first < trials + trial_count; first = end) {
        double shared = 0, weights = 0, estimate;
        do {
            check(kg_model_time(model, end->t, target, &end->variant, &end->footprint, &estimate));
            end->error = log(estimate / end->time);
            shared += end->weight * end->error;
            weights += end->weight;
        } while (++end < trials + trial_count && !end->starts_a_problem);
        for (const trial *t = first; t < end; t++)
            loss += hypot(SMALL_ERROR,
                          t->weight * (t->error - SHARED_ERROR_FORGIVEN * shared / weights)) -
                    SMALL_ERROR;
    }
    return loss / trial_count;
}

/* One constant at a time, by ever smaller factors. */
static double descend(kg_model *model) {
    double least = loss_of(model);
    for (int level = 0; level < 6; level++) {
        double step = 1 + 0.32 / (1 << level), before;
        do {
            before = least;
            for (int move = 0; move < 2 * KG_MODEL_CONSTANTS; move++) {
                kg_model tried = *model;
                tried.of[move / 2] *= is_held[move / 2] ? 1 : move % 2 ? step : 1 / step;
                double loss = loss_of(&tried);
                if (loss < least * 0.9999) {
                    least = loss;
                    *model = tried;
                }
            }
        } while (least < before);
    }
    return least;
}

int main(int argc, char **argv) {
    check(argc >= 3 ? KGEN_OK : kg_invalid("usage: model_fit DATABASE ARCH [NUMBER ...]"));
    memset(is_held, argc > 3, sizeof is_held);
    for (int i = 3; i < argc; i++) {
        char *end;
        unsigned long number = strtoul(argv[i], &end, 10);
        check(number < KG_MODEL_CONSTANTS && end > argv[i] && !*end
                  ? KGEN_OK
                  : kg_invalid("there is no constant '%s'", argv[i]));
        is_held[number] = false;
    }
    trials = calloc(MAX_TRIALS, sizeof *trials);
    check(trials ? kg_target_find(argv[2], &target) : kg_no_memory());
    check(kg_db_open(argv[1], KG_DB_READ, &db));
    check(kg_db_each_winner(db, NULL, add_problem, NULL));
    check(trial_count ? KGEN_OK : kg_invalid("there are no measured trials for %s", argv[2]));

    kg_model model = kg_fitted_model;
    printf("%d trials; loss %.5f with the present constants", trial_count, loss_of(&model));
    printf(", %.5f with these:\n", descend(&model));
    for (int i = 0; i < KG_MODEL_CONSTANTS; i++)
        printf("%.3g\n", model.of[i]);
    kg_db_close(db);
    return 0;
}
