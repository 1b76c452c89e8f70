#include <math.h>

#include "cli/campaign.h"

#define DEFAULT_BUDGET_SECONDS 60

static kgen_status show(const cli_result *r) {
    const kg_tally *tally = &r->tally;
    if (!tally->has_winner)
        return r->line->json
                   ? KGEN_OK
                   : cli_table_add(r->table, "%s\t%s\t-\t-\t-\t%d\t%d\tnone passed", r->t->name,
                                   r->problem_text, tally->trials, tally->failures);
    double time = tally->winner.time.median_us, gain = tally->default_time_us / time;
    double share = cli_roofline_share(r->t, r->problem, r->device, time);
    kg_record_keys keys;
    if (!r->line->json)
        return cli_table_add(r->table, "%s\t%s\t%.2f\t%s\t%s\t%d\t%d\t%s", r->t->name,
                             r->problem_text, time, cli_figure_of(gain, 2, "x").text,
                             cli_figure_of(100 * share, 0, "%").text, tally->trials,
                             tally->failures,
                             kg_settings_format(r->t, &tally->winner.variant, r->t->params,
                                                KG_STYLE_PLAIN, &keys.params));
    kg_describe_attempt(r->t, r->device, &tally->winner, &keys);
    return cli_print_record(&keys.record,
                            json_pack("{s:o, s:o, s:o, s:i, s:i}", "default_time_us",
                                      cli_json_positive(tally->default_time_us), "gain",
                                      cli_json_positive(gain), "roofline", cli_json_positive(share),
                                      "trials", tally->trials, "rejected", tally->failures));
}

static kgen_status tune(const cli_line *line) {
    cli_campaign campaign = {
        .is_tuning = true,
        .budget = line->budget > 0 ? line->budget
                  : line->trials   ? INFINITY
                                   : DEFAULT_BUDGET_SECONDS,
        .trials = line->trials ? line->trials : INT32_MAX,
        .heading = "template\tshape\ttime_us\tgain\troofline\ttrials\trejected\twinner",
        .show = show};
    int failed;
    KG_TRY(cli_run_campaign(line, &campaign, &failed));
    return failed ? kg_fail(KGEN_ERROR_WRONG, "no variant passed for %d of the shapes", failed)
                  : KGEN_OK;
}

const cli_command cli_tune = {
    "tune",
    "[TEMPLATE [key=v1,v2 ...]] [FLAGS]",
    "Find the fastest right variant for each shape, and store it",
    "TEMPLATE is a built-in's name or a folder; with none, every built-in is tuned. Lists of\n"
    "values give every combination. Missing sizes come from the template's default shapes.\n"
    "Gain is over the default variant. Roofline is the share of the memory's peak bandwidth.\n\n"
    "  kgen tune topk\n"
    "  kgen tune topk rows=1,16,64 cols=131072 k=2048 --budget 2m --db topk.db",
    FLAG_ARCH | FLAG_DB | FLAG_JSON | FLAG_VARIANT | FLAG_BUDGET | FLAG_TRIALS | FLAG_SEED |
        FLAG_JOBS | FLAG_TIMEOUT,
    .most_names = 1,
    .takes_pairs = true,
    .run = tune};
