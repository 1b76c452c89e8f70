#include <math.h>

#include "backend/targets.h"
#include "base/clock.h"
#include "cli/campaign.h"

enum { DEFAULT_TRIALS = 8 };

static kgen_status show(const cli_result *r) {
    int failed = r->tally.failures, passed = r->tally.trials - failed;
    if (!r->line->json)
        return cli_table_add(r->table, "%s\t%s%s%s%s\t%d\t%d", r->t->name, r->problem_text,
                             r->is_stored_winner ? " (a stored winner)"
                             : r->for_stage      ? " (for "
                                                 : "",
                             r->for_stage ? r->for_stage : "", r->for_stage ? ")" : "", passed,
                             failed);
    json_t *args = cli_settings_json(r->t, r->problem, kg_argument_slots(r->t));
    return cli_print_json(json_pack("{s:s, s:o, s:s, s:i, s:i, s:b, s:s*}", "template", r->t->name,
                                    "args", args, "arch", r->device->target.arch, "passed", passed,
                                    "failed", failed, "stored_winner", r->is_stored_winner,
                                    "for_stage", r->for_stage));
}

static kgen_status check(const cli_line *line) {
    cli_campaign campaign = {kg_now(), .budget = INFINITY,
                             .trials = line->trials ? line->trials : DEFAULT_TRIALS,
                             .heading = "template\tshape\tpassed\tfailed", .show = show};
    int failed;
    KG_TRY(cli_find_devices(line, &campaign.devices));
    if (campaign.devices.facts.is_absent)
        return kg_blame(KGEN_ERROR_UNAVAILABLE,
                        "checking needs the card; without it, try --arch %s",
                        kg_stand_in_for(&campaign.devices.facts.target)->arch);
    KG_TRY(cli_run_campaign(line, &campaign, &failed));
    return failed ? kg_fail(KGEN_ERROR_WRONG, "variants failed for %d of the shapes", failed)
                  : KGEN_OK;
}

const cli_command cli_check = {
    "check",
    "[TEMPLATE ...] [key=v1,v2 ...] [FLAGS]",
    "Verify variants on this device, with no timing",
    "For each of the template's small shapes, or those given, it verifies 8 variants on all the\n"
    "template's data: the default, the database's choice, and others that differ the most.\n"
    "Unless sizes are given, it also verifies each stored winner's own binary, on a small shape.\n"
    "It adds a variant for each stage that those leave out, unless --trials is given, and lists\n"
    "any stage that it still skips, such as one that this device cannot run.\n"
    "It stores no time. It records a wrong variant, so that it is never dispatched, and exits\n"
    "with 1 if any fails.\n\n"
    "  kgen check\n"
    "  kgen check --arch gfx950\n"
    "  kgen check topk --variant path=cluster --arch cpu64 --seed 7",
    FLAG_ARCH | FLAG_DB | FLAG_JSON | FLAG_VARIANT | FLAG_TRIALS | FLAG_SEED | FLAG_JOBS |
        FLAG_TIMEOUT | FLAG_INPUT | FLAG_EXPECTED | FLAG_WORKLOAD,
    .most_names = INT32_MAX,
    .takes_pairs = true,
    .run = check};
