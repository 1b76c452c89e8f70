#include "cli/campaign.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/targets.h"
#include "base/clock.h"

#define LOG_INTERVAL_SECONDS 5.0

enum { SHOWN_FAILURES = 5 /* for each problem that is tuned; the database has them all */ };

typedef struct {
    const char *name;
    kg_template *t;
    cli_problems problems;
    kg_stored_winner *winners; /* to check */
    int winner_count;
} subject;

typedef struct {
    const cli_line *line;
    const cli_campaign *campaign;
    subject *subjects;
    int subject_count;
    const kg_device *device;
    kg_crew_config config;
    kg_campaign tuner;
    cli_table table;
    int problem_count, problems_done, failed, skipped;
    double start, deadline, last_logged;

    cli_result current;
    double best_us;
    int failures_seen;
} state;

static void clear_progress(void) {
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

static void show_failure(state *s, const kg_attempt *attempt) {
    const kg_template *t = s->current.t;
    kg_settings_text params;
    if (s->campaign->is_tuning && ++s->failures_seen > SHOWN_FAILURES)
        return;
    clear_progress();
    fprintf(stderr, "%s %s: rejected (%s) %s\n    %s\n", t->name, s->current.problem_text,
            kg_outcome_names[attempt->outcome],
            kg_settings_format(t, &attempt->variant, t->params, KG_STYLE_PLAIN, &params),
            attempt->message);
}

/* One line that is rewritten on a terminal, and a line every few seconds in a log. */
static void on_trial(void *context, const kg_attempt *attempt, int done, int planned) {
    state *s = context;
    if (attempt->outcome != KG_OUTCOME_OK)
        show_failure(s, attempt);
    else if (s->best_us == 0 || attempt->time.median_us < s->best_us)
        s->best_us = attempt->time.median_us;

    double now = kg_now();
    bool is_terminal = isatty(STDERR_FILENO);
    if (!is_terminal && done > 1 && now - s->last_logged < LOG_INTERVAL_SECONDS)
        return;
    s->last_logged = now;
    double share_done = (s->problems_done + (double)done / planned) / s->problem_count;
    double left = fmax(0, fmin(s->deadline - now, (now - s->start) * (1 / share_done - 1)));
    char best[48] = "";
    if (s->best_us > 0)
        snprintf(best, sizeof best, ", best %s%.2f us", s->device->is_absent ? "estimate " : "",
                 s->best_us);
    clear_progress();
    fprintf(stderr, "[%d/%d] %s %.*s: %d of %d%s, %.0f s left%s", s->problems_done + 1,
            s->problem_count, s->current.t->name, is_terminal ? 28 : 200, s->current.problem_text,
            done, planned, best, left, is_terminal ? "" : "\n");
}

static kgen_status run_problem(state *s, const kg_template *t, const kg_settings *problem) {
    kg_settings_text text;
    s->current = (cli_result){
        s->line, t, s->device, problem, cli_problem_text(t, problem, &text), .table = &s->table};
    s->current.is_stored_winner = s->tuner.binaries_by != NULL;
    s->best_us = 0;
    s->failures_seen = 0;
    double now = kg_now();
    s->tuner.deadline = now + (s->deadline - now) / (s->problem_count - s->problems_done);

    kg_tally *tally = &s->current.tally;
    kgen_status status = s->device->is_absent     ? kg_estimate(&s->tuner, problem, tally)
                         : s->campaign->is_tuning ? kg_tune(&s->tuner, problem, tally)
                                                  : kg_check(&s->tuner, problem, tally);
    clear_progress();
    if (status != KGEN_OK)
        return kg_blame(status, "%s %s", t->name, text.text);
    s->problems_done++;
    s->failed += s->campaign->is_tuning ? !tally->has_winner : tally->failures > 0;
    return s->campaign->show(&s->current);
}

static kgen_status open_stand_in(state *s) {
    kg_device cpu = {.target = *kg_stand_in_for(&s->device->target)};
    kg_crew_config config = s->config;
    config.device_name = cpu.target.arch;
    config.device = &cpu;
    config.will_time = false;
    return kg_crew_open(&config, &s->tuner.stand_in);
}

static kgen_status run_problems(state *s, const subject *subject) {
    const cli_problems *problems = &subject->problems;
    double now = kg_now(), share = (double)problems->count / (s->problem_count - s->problems_done);
    double deadline = now + (s->deadline - now) * share;
    for (int i = 0; i < problems->count; i++) {
        if (s->campaign->may_skip && i > 0 && kg_now() > deadline) {
            s->skipped++;
            s->problems_done++;
        } else {
            KG_TRY(run_problem(s, subject->t, &problems->items[i]));
        }
    }
    for (int i = 0; i < subject->winner_count; i++) {
        s->tuner.binaries_by = subject->winners[i].compiler;
        KG_TRY(run_problem(s, subject->t, &subject->winners[i].problem));
    }
    s->tuner.binaries_by = NULL;
    return KGEN_OK;
}

static kgen_status run_subject(state *s, const subject *subject) {
    s->config.template_name = subject->name;
    s->config.t = subject->t;
    s->tuner.stand_in = NULL;
    KG_TRY(kg_crew_open(&s->config, &s->tuner.crew));
    kgen_status status = s->device->is_absent ? open_stand_in(s) : KGEN_OK;
    if (status == KGEN_OK)
        status = run_problems(s, subject);
    kg_crew_close(s->tuner.stand_in);
    kg_crew_close(s->tuner.crew);
    return status;
}

/* All are read first, so that a mistake in the last does not show after an hour's work. */
static kgen_status load_subjects(state *s) {
    const cli_line *line = s->line;
    const char *const *names =
        line->name_count ? (const char *const *)line->names : kg_builtin_names;
    int count = line->name_count;
    while (line->name_count == 0 && names[count])
        count++;
    KG_NEW(line->arena, s->subjects, count);
    while (s->subject_count < count) {
        subject *next = &s->subjects[s->subject_count];
        next->name = names[s->subject_count++];
        KG_TRY(kg_template_load(next->name, &next->t));
        const kg_template *t = next->t;
        bool wants_small = !s->campaign->is_tuning && t->check_shapes.count > 0;
        KG_TRY(cli_expand_problems(line, t, &s->device->target,
                                   wants_small ? &t->check_shapes
                                               : cli_default_shapes(t, &s->device->target),
                                   &next->problems));
        s->problem_count += next->problems.count;
    }
    return KGEN_OK;
}

static kgen_status add_stored_winners(state *s) {
    for (subject *each = s->subjects; each < s->subjects + s->subject_count; each++) {
        KG_TRY(kg_shrink_winners(s->line->arena, s->tuner.db, each->t, s->device, &each->winners,
                                 &each->winner_count));
        /* Scalars are no part of a record, so they come from the first shape. */
        const kg_settings *first = &each->problems.items[0];
        for (int i = 0; i < each->winner_count; i++)
            memcpy(each->winners[i].problem.scalars, first->scalars, sizeof first->scalars);
        s->problem_count += each->winner_count;
    }
    return KGEN_OK;
}

static kgen_status run_all(state *s) {
    const cli_line *line = s->line;
    const char *compiler, *verifier, *database;
    KG_TRY(load_subjects(s));
    KG_TRY(kg_compiler_for(&s->device->target)->identify(&compiler));
    if (s->device->is_absent)
        KG_TRY(kg_clang_host.identify(&verifier));
    KG_TRY(cli_database_path(line, &database));
    KG_TRY(kg_db_open(database, KG_DB_WRITE, &s->tuner.db));
    if (!s->campaign->is_tuning && line->pair_count == 0 && !line->variant)
        KG_TRY(add_stored_winners(s));
    KG_TRY(kgen_store_open(&s->tuner.store));
    KG_TRY(kgen_store_add(s->tuner.store, database, KGEN_DATABASE_LOCAL));
    s->config = (kg_crew_config){.device_name = line->arch,
                                 .device = s->device,
                                 .database = database,
                                 .input = line->input,
                                 .expected = line->expected,
                                 .jobs = line->jobs,
                                 .timeout = line->timeout,
                                 .seed = line->seed,
                                 .will_time = s->campaign->is_tuning};

    fprintf(stderr, "%s (%s), %s, %s\n", s->device->model, s->device->target.arch, compiler,
            database);
    if (s->campaign->is_tuning && s->device->target.vendor == KG_VENDOR_CPU)
        fputs("The CPU target proves variants right. Its times say nothing about a GPU.\n", stderr);
    if (s->device->is_absent)
        fputs("Nothing will be timed: variants are compiled, and ranked by a model.\n", stderr);
    KG_TRY(cli_table_add(&s->table, "%s", s->campaign->heading));
    for (int i = 0; i < s->subject_count; i++)
        KG_TRY(run_subject(s, &s->subjects[i]));
    return KGEN_OK;
}

kgen_status cli_run_campaign(const cli_line *line, const cli_campaign *campaign, int *failed) {
    state s = {line, campaign, .device = &campaign->device, .table = {.arena = line->arena},
               .start = kg_now()};
    s.deadline = s.start + campaign->budget;
    s.tuner = (kg_campaign){&s.config, .max_trials = campaign->trials, .on_trial = on_trial,
                            .context = &s};
    kgen_status status = run_all(&s);
    cli_table_print(&s.table);
    fflush(stdout);
    if (s.skipped > 0)
        fprintf(stderr,
                "There was no time for %d shapes; the nearest winners will serve them. --thorough "
                "does them all.\n",
                s.skipped);
    for (int i = 0; i < s.subject_count; i++)
        kg_template_free(s.subjects[i].t);
    kgen_store_close(s.tuner.store);
    kg_db_close(s.tuner.db);
    *failed = s.failed;
    return status;
}
