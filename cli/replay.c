#include "cli/replay.h"

#include <math.h>
#include <string.h>

#include "cli/output.h"
#include "cli/replay_space.h"

enum { USUAL_TRIALS = 100 };

typedef struct {
    kg_point best;
    double time_us;
    int trials, failures, found_at;
} outcome;

static kgen_status refuse_the_rest(const cli_line *line) {
    if (line->name_count > 0)
        return kg_invalid("--replay takes no template, but '%s' was given", line->names[0]);
    const struct {
        const char *name;
        bool is_given;
    } flags[] = {{"arch", line->arch != NULL},       {"db", line->db != NULL},
                 {"devices", line->devices != NULL}, {"shard", line->shard > 0},
                 {"budget", line->budget > 0},       {"estimate", line->estimate},
                 {"thorough", line->thorough},       {"fresh", line->fresh},
                 {"timeout", line->timeout > 0}};
    for (int i = 0; i < KG_COUNT(flags); i++)
        if (flags[i].is_given)
            return kg_invalid("--replay runs and stores nothing, so it takes no --%s",
                              flags[i].name);
    return KGEN_OK;
}

static kgen_status search_space(const cli_line *line, const cli_replay_space *space, outcome *out) {
    kg_search_request request = {.seed = line->seed,
                                 .most_trials = line->trials ? line->trials : USUAL_TRIALS,
                                 .is_timed = true};
    kg_search *search;
    kg_point point;
    KG_TRY(kg_search_open_domain(line->arena, &space->domain, &request, &search));
    *out = (outcome){.time_us = INFINITY};
    while (out->trials < request.most_trials && kg_search_next(search, &point)) {
        double time_us = cli_replay_time(space, &point);
        kg_search_report(search, &point, time_us);
        out->trials++;
        out->failures += isinf(time_us) != 0;
        if (time_us < out->time_us) {
            out->best = point;
            out->time_us = time_us;
            out->found_at = out->trials;
        }
    }
    return isinf(out->time_us) ? kg_fail(KGEN_ERROR_WRONG, "all %d trials failed", out->trials)
                               : KGEN_OK;
}

static json_t *value_json(const cli_replay_param *param, int choice) {
    double number = param->numbers[choice];
    if (isnan(number))
        return json_string(param->texts[choice]);
    return number == trunc(number) && fabs(number) < 0x1p63 ? json_integer((json_int_t)number)
                                                            : json_real(number);
}

static kgen_status print_json(const char *name, const cli_replay_space *space, const outcome *o) {
    json_t *variant = json_object();
    for (int p = 0; p < space->domain.axis_count; p++) {
        const cli_replay_param *param = &space->params[p];
        if (json_object_set_new(variant, param->name, value_json(param, o->best.choice[p])) != 0) {
            json_decref(variant);
            return kg_invalid("the param '%s' is not written in UTF-8", param->name);
        }
    }
    return cli_print_json(json_pack("{s:s, s:{}, s:s, s:o, s:s, s:s, s:f, s:i, s:i, s:i, s:i}",
                                    "template", name, "args", "arch", "replay", "variant", variant,
                                    "evidence", "measured", "verified", "none", "time_us",
                                    o->time_us, "trials", o->trials, "rejected", o->failures,
                                    "found_at", o->found_at, "rows", space->domain.listed.count));
}

static kgen_status print_table(kg_arena *arena, const char *name, const cli_replay_space *space,
                               const outcome *o) {
    cli_table table = {.arena = arena};
    const char *winner = "";
    for (int p = 0; p < space->domain.axis_count; p++)
        KG_KEEP(winner,
                kg_arena_format(arena, "%s%s%s=%s", winner, p ? " " : "", space->params[p].name,
                                space->params[p].texts[o->best.choice[p]]));
    KG_TRY(cli_table_add(&table, "space\trows\ttime_us\ttrials\trejected\tfound_at\twinner"));
    KG_TRY(cli_table_add(&table, "%s\t%d\t%g\t%d\t%d\t%d\t%s", name, space->domain.listed.count,
                         o->time_us, o->trials, o->failures, o->found_at, winner));
    cli_table_print(&table);
    return KGEN_OK;
}

kgen_status cli_replay(const cli_line *line) {
    cli_replay_space *space;
    outcome found;
    KG_TRY(refuse_the_rest(line));
    KG_TRY(cli_replay_space_read(line->arena, line->replay, &space));
    KG_TRY(search_space(line, space, &found));
    const char *name = basename(line->replay), *dot = strrchr(name, '.');
    KG_KEEP(name, kg_arena_text(line->arena, name, dot ? (size_t)(dot - name) : strlen(name)));
    return line->json ? print_json(name, space, &found)
                      : print_table(line->arena, name, space, &found);
}
