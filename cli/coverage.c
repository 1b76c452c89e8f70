#include "cli/coverage.h"

#include <stdio.h>

#include "backend/targets.h"
#include "cli/output.h"
#include "tuner/shrink.h"

enum { SMALL_BYTES = 256 << 10, MOST_CPU_BYTES = 16 << 20 };

static bool is_reached_by_problems(const cli_subject *s, const kg_target *target,
                                   const kg_stage *stage, kg_settings *variant) {
    for (int i = 0; i < s->problems.count; i++)
        if (kg_space_reach(s->t, target, &s->problems.items[i], stage, variant))
            return true;
    return false;
}

static bool is_reached_by_shapes(const kg_template *t, const kg_shapes *shapes,
                                 const kg_target *target, const kg_stage *stage,
                                 kg_settings *variant) {
    kg_settings problem;
    for (int i = 0; i < shapes->count; i++)
        if (kg_problem_parse(t, target, shapes->items[i], &problem) == KGEN_OK &&
            kg_space_reach(t, target, &problem, stage, variant))
            return true;
    return false;
}

static bool find_variant(const cli_line *line, const cli_subject *s, const kg_target *target,
                         const kg_stage *stage, kg_settings *variant) {
    kg_settings large;
    size_t bytes;
    if (is_reached_by_problems(s, target, stage, variant))
        return true;
    return !cli_chooses_problems(line) &&
           is_reached_by_shapes(s->t, &s->t->tune_shapes, target, stage, &large) &&
           kg_shrink(s->t, target, &large, SMALL_BYTES, variant, &bytes) == KGEN_OK &&
           (target->vendor != KG_VENDOR_CPU || bytes <= MOST_CPU_BYTES);
}

static kgen_status reach_stages_of(const cli_line *line, const kg_target *target, cli_subject *s,
                                   cli_tasks *tasks) {
    const kg_stages *stages = &s->t->stages;
    for (int i = 0; i < stages->count; i++) {
        kg_settings *variant;
        KG_NEW(line->arena, variant, 1);
        if (s->stages_run >> i & 1 || !find_variant(line, s, target, &stages->items[i], variant))
            continue;
        KG_TRY(cli_tasks_add(line->arena, tasks,
                             (cli_task){s, variant, .for_stage = stages->items[i].entry}));
        s->stages_run |= kg_active_stages(stages, variant->slots);
    }
    return KGEN_OK;
}

kgen_status cli_reach_other_stages(const cli_line *line, const kg_target *target,
                                   cli_tasks *tasks) {
    for (int i = 0; i < tasks->subject_count; i++)
        KG_TRY(reach_stages_of(line, target, &tasks->subjects[i], tasks));
    return KGEN_OK;
}

static bool can_run_on(const kg_template *t, const kg_target *target, const kg_stage *stage) {
    kg_settings variant;
    return is_reached_by_shapes(t, &t->check_shapes, target, stage, &variant) ||
           is_reached_by_shapes(t, &t->tune_shapes, target, stage, &variant);
}

/* Lists in `elsewhere` the architectures that can run it, if this one cannot. */
static const char *reason_for(const cli_line *line, const cli_subject *s, const kg_target *target,
                              const kg_stage *stage, json_t *elsewhere) {
    kg_settings variant;
    if (find_variant(line, s, target, stage, &variant))
        return "--trials left it out";
    const char *list = "";
    bool runs_here = can_run_on(s->t, target, stage);
    for (const kg_target *other = kg_targets; *other->arch && !runs_here && list; other++)
        if (can_run_on(s->t, other, stage)) {
            json_array_append_new(elsewhere, json_string(other->arch));
            list = kg_arena_format(line->arena, "%s%s%s", list, *list ? ", " : "", other->arch);
        }
    if (!list)
        return NULL;
    if (*list)
        return kg_arena_format(line->arena, "it cannot run on %s; check it on %s", target->arch,
                               list);
    return line->variant ? "no variant with these params and shapes has it"
                         : "no variant of these shapes has it";
}

static kgen_status show_skipped(const cli_line *line, const cli_subject *s, const kg_target *target,
                                const kg_stage *stage, cli_table *table) {
    json_t *elsewhere = json_array();
    const char *reason = reason_for(line, s, target, stage, elsewhere);
    if (line->json)
        return cli_print_json(json_pack("{s:s, s:s, s:s, s:s, s:s, s:o, s:i, s:i}", "template",
                                        s->t->name, "arch", target->arch, "skipped_stage",
                                        stage->entry, "place", stage->place, "reason", reason,
                                        "runs_on", elsewhere, "passed", 0, "failed", 0));
    json_decref(elsewhere);
    return reason ? cli_table_add(table, "%s\t%s\t%s\t%s", s->t->name, stage->entry, stage->place,
                                  reason)
                  : kg_no_memory();
}

kgen_status cli_show_skipped_stages(const cli_line *line, const kg_target *target,
                                    const cli_tasks *tasks) {
    cli_table table = {.arena = line->arena};
    KG_TRY(cli_table_add(&table, "template\tskipped stage\tplace\twhy"));
    for (const cli_subject *s = tasks->subjects; s < tasks->subjects + tasks->subject_count; s++)
        for (int i = 0; i < s->t->stages.count; i++)
            if (!(s->stages_run >> i & 1))
                KG_TRY(show_skipped(line, s, target, &s->t->stages.items[i], &table));
    if (table.first != table.last)
        putchar('\n');
    cli_table_print(&table);
    return KGEN_OK;
}
