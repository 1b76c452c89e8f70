#include "cli/campaign.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

#define LOG_INTERVAL_SECONDS 5.0

enum { SHOWN_FAILURES = 5 /* for each problem that is tuned; the database has them all */ };

typedef struct {
    const char *name;
    kg_template *t;
    cli_problems problems;
} subject;

typedef struct {
    const cli_line *line;
    const cli_campaign *campaign;
    subject *subjects;
    int subject_count;
    kg_device device; /* only the facts: the workers open it for themselves */
    kg_crew_config config;
    kg_campaign tuner;
    cli_table table;
    int problem_count, problems_done, failed;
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
        snprintf(best, sizeof best, ", best %.2f us", s->best_us);
    clear_progress();
    fprintf(stderr, "[%d/%d] %s %.*s: %d of %d%s, %.0f s left%s", s->problems_done + 1,
            s->problem_count, s->current.t->name, is_terminal ? 28 : 200, s->current.problem_text,
            done, planned, best, left, is_terminal ? "" : "\n");
}

static kgen_status run_problem(state *s, const kg_template *t, const kg_settings *problem) {
    kg_settings_text text;
    s->current = (cli_result){
        s->line, t, &s->device, problem, cli_problem_text(t, problem, &text), .table = &s->table};
    s->best_us = 0;
    s->failures_seen = 0;
    double now = kg_now();
    s->tuner.deadline = now + (s->deadline - now) / (s->problem_count - s->problems_done);

    kg_tally *tally = &s->current.tally;
    kgen_status status = (s->campaign->is_tuning ? kg_tune : kg_check)(&s->tuner, problem, tally);
    clear_progress();
    if (status != KGEN_OK)
        return kg_blame(status, "%s %s", t->name, text.text);
    s->problems_done++;
    s->failed += s->campaign->is_tuning ? !tally->has_winner : tally->failures > 0;
    return s->campaign->show(&s->current);
}

static kgen_status run_subject(state *s, const subject *subject) {
    s->config.template_name = subject->name;
    s->config.t = subject->t;
    KG_TRY(kg_crew_open(&s->config, &s->tuner.crew));
    kgen_status status = KGEN_OK;
    for (int i = 0; i < subject->problems.count && status == KGEN_OK; i++)
        status = run_problem(s, subject->t, &subject->problems.items[i]);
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
        KG_TRY(cli_expand_problems(line, t, &s->device.target,
                                   wants_small ? &t->check_shapes
                                               : cli_default_shapes(t, &s->device.target),
                                   &next->problems));
        s->problem_count += next->problems.count;
    }
    return KGEN_OK;
}

static kgen_status run_all(state *s) {
    const cli_line *line = s->line;
    const char *compiler, *database;
    kg_device *device;
    KG_TRY(kg_device_open(line->arch, &device));
    s->device = *device;
    kg_device_close(device);
    KG_TRY(load_subjects(s));
    KG_TRY(kg_compiler_for(&s->device.target)->identify(&compiler));
    KG_TRY(cli_database_path(line, &database));
    KG_TRY(kg_db_open(database, KG_DB_WRITE, &s->tuner.db));
    KG_TRY(kgen_store_open(&s->tuner.store));
    KG_TRY(kgen_store_add(s->tuner.store, database, KGEN_DATABASE_LOCAL));
    s->config = (kg_crew_config){.device_name = line->arch,
                                 .device = &s->device,
                                 .database = database,
                                 .jobs = line->jobs,
                                 .timeout = line->timeout,
                                 .seed = line->seed,
                                 .will_time = s->campaign->is_tuning};

    fprintf(stderr, "%s (%s), %s, %s\n", s->device.model, s->device.target.arch, compiler,
            database);
    if (s->campaign->is_tuning && s->device.target.vendor == KG_VENDOR_CPU)
        fputs("The CPU target proves variants right. Its times say nothing about a GPU.\n", stderr);
    KG_TRY(cli_table_add(&s->table, "%s", s->campaign->heading));
    for (int i = 0; i < s->subject_count; i++)
        KG_TRY(run_subject(s, &s->subjects[i]));
    return KGEN_OK;
}

kgen_status cli_run_campaign(const cli_line *line, const cli_campaign *campaign, int *failed) {
    state s = {line, campaign, .table = {.arena = line->arena}, .start = kg_now()};
    s.deadline = s.start + campaign->budget;
    s.tuner = (kg_campaign){&s.config, .max_trials = campaign->trials, on_trial, &s};
    kgen_status status = run_all(&s);
    cli_table_print(&s.table);
    for (int i = 0; i < s.subject_count; i++)
        kg_template_free(s.subjects[i].t);
    kgen_store_close(s.tuner.store);
    kg_db_close(s.tuner.db);
    *failed = s.failed;
    return status;
}
