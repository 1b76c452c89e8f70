#include <strings.h>

#include "cli/output.h"
#include "cli/planning.h"
#include "cli/problems.h"
#include "tuner/timer.h"
#include "tuner/tools.h"
#include "tuner/tune.h"
#include "tuner/turn.h"
#include "tuner/verifier.h"

enum { SAMPLES = 15 };

static kgen_status find_dataset(const kg_template *t, const char *name, int *dataset) {
    *dataset = KG_TIMED_SETS;
    for (int i = 0; name && i < t->dataset_count; i++)
        if (strcasecmp(t->datasets[i].name, name) == 0)
            *dataset = i;
    if (!name || *dataset != KG_TIMED_SETS)
        return KGEN_OK;
    char names[512];
    kg_values_describe(t, &t->variables[t->data_slot], names, sizeof names);
    return kg_invalid("%s has no data '%s'; it has: %s", t->name, name, names);
}

static kgen_status verify_and_time(kg_fixture *fixture, const kgen_plan *plan, int dataset,
                                   kg_time *time) {
    kg_verifier *verifier;
    KG_TRY(kg_verifier_open(fixture, &verifier));
    kgen_status status = kg_verify(verifier, plan);
    kg_verifier_close(verifier);
    if (status != KGEN_OK)
        return kg_blame(status, "%s", plan->description);
    kg_timer *timer;
    KG_TRY(kg_timer_open(fixture, &timer));
    status = kg_timer_measure(timer, plan, dataset, SAMPLES, time);
    kg_timer_close(timer);
    return status;
}

static kgen_status show(const cli_line *line, const kg_session *s, const kg_choice *choice,
                        const kgen_plan *plan, kg_time time, cli_table *table) {
    double share = cli_roofline_share(s->t, &choice->variant, s->device, time.median_us);
    kg_record_keys keys;
    if (!line->json)
        return cli_table_add(table, "%s\t%s\t%s\t%.2f\t%.2f\t%s\t%s", s->t->name,
                             cli_problem_text(s->t, &choice->variant, &keys.dims),
                             s->device->target.arch, time.median_us, time.spread_us,
                             cli_figure_of(100 * share, 0, "%").text, plan->description);
    kg_attempt attempt = {.variant = choice->variant, .time = time};
    const char *data = line->input ? "input" : line->data;
    kg_describe_attempt(s->t, s->device, &attempt, &keys);
    return cli_print_record(&keys.record,
                            json_pack("{s:s, s:b, s:s?, s:o}", "chosen",
                                      kg_chosen_names[choice->how], "stale", choice->is_stale,
                                      "data", data, "roofline", cli_json_positive(share)));
}

static kgen_status bench_problem(const cli_line *line, kg_session *s, const kg_settings *problem,
                                 int dataset, cli_table *table) {
    kg_choice choice;
    kgen_plan *plan;
    kg_fixture fixture;
    kg_time time;
    int turn = KG_NO_TURN;
    KG_TRY(cli_plan(line, s, problem, &choice, &plan));
    kg_tools_compile(s, problem, line->jobs);
    kgen_status status = kg_fixture_open(s, problem, line->seed, &fixture);
    if (status == KGEN_OK)
        status = kg_turn_take(s->device, &turn);
    if (status == KGEN_OK)
        status = verify_and_time(&fixture, plan, dataset, &time);
    kg_turn_end(turn);
    if (status == KGEN_OK)
        status = show(line, s, &choice, plan, time, table);
    kg_fixture_close(&fixture);
    kgen_plan_close(plan);
    return status;
}

static kgen_status bench_all(const cli_line *line, kg_session *s) {
    const kg_target *target = &s->device->target;
    cli_table table = {.arena = line->arena};
    cli_problems problems;
    int dataset;
    s->input_path = line->input;
    s->expected_path = line->expected;
    KG_TRY(find_dataset(s->t, line->data, &dataset));
    KG_TRY(cli_expand_problems(line, s->t, target, cli_default_shapes(s->t, target), &problems));
    kgen_status status =
        cli_table_add(&table, "template\tshape\tarch\ttime_us\tspread_us\troofline\tvariant");
    for (int i = 0; i < problems.count && status == KGEN_OK; i++)
        status = bench_problem(line, s, &problems.items[i], dataset, &table);
    cli_table_print(&table);
    return status;
}

static kgen_status bench(const cli_line *line) {
    if (line->data && line->input)
        return kg_invalid("--data and --input both say what to time; give one");
    return cli_with_session(line, bench_all);
}

const cli_command cli_bench = {
    "bench",
    "TEMPLATE [key=v1,v2 ...] [FLAGS]",
    "Time the database's choice, with a cold L2",
    "It takes the variant that a host app would get, verifies it, and gives the median and the\n"
    "interquartile range of 15 graph replays. It stores no time.\n\n"
    "  kgen bench topk rows=64 cols=131072 k=2048\n"
    "  kgen bench topk rows=64 cols=131072 k=2048 --data two_values --variant path=stream\n"
    "  kgen bench topk k=2048 --input scores.safetensors",
    FLAG_ARCH | FLAG_DB | FLAG_JSON | FLAG_VARIANT | FLAG_DATA | FLAG_SEED | FLAG_INPUT |
        FLAG_EXPECTED | FLAG_WORKLOAD,
    .least_names = 1,
    .most_names = 1,
    .takes_pairs = true,
    .run = bench};
