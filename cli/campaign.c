#include "cli/campaign.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>

#include "base/clock.h"
#include "cli/coverage.h"
#include "cli/progress.h"
#include "cli/tasks.h"
#include "tuner/fixture.h"
#include "tuner/interrupt.h"

/* A shorter search ends before its first variants have compiled for a GPU. */
#define LEAST_SEARCH_SECONDS 5.0

typedef struct {
    const cli_line *line;
    const cli_campaign *campaign;
    const kg_device *device;
    const char *database;
    cli_tasks tasks;
    int lane_count;

    pthread_mutex_t lock; /* for the rest, the line's arena and the output */
    cli_table table;
    cli_progress progress;
    int tasks_taken, failed, skipped, unsearched;
    kgen_status status; /* the first failure, with its message */
    char message[KG_MESSAGE_BYTES];
} state;

/* A thread that takes tasks one after another, for one device. */
typedef struct {
    state *s;
    pthread_t thread;
    kg_crew_config config;
    kg_campaign tuner;
    cli_subject *subject; /* the crew's */
    double subject_deadline;
    cli_problem_progress progress;
} lane;

static void on_trial(void *context, const kg_attempt *attempt, bool is_reused, int done,
                     int planned) {
    lane *l = context;
    pthread_mutex_lock(&l->s->lock);
    l->subject->stages_run |= kg_active_stages(&l->subject->t->stages, attempt->variant.slots);
    cli_progress_show(&l->s->progress, &l->progress, attempt, is_reused, done, planned);
    pthread_mutex_unlock(&l->s->lock);
}

/* An even share of the time that is left. */
static double deadline_for(const state *s, int task) {
    int rounds_left = (s->tasks.count - task + s->lane_count - 1) / s->lane_count;
    double now = kg_now();
    return now + (s->progress.deadline - now) / rounds_left;
}

static void close_crews(lane *l) {
    kg_stand_in_close(l->tuner.stand_in);
    kg_crew_close(l->tuner.crew);
    l->tuner.stand_in = NULL;
    l->tuner.crew = NULL;
}

static kgen_status take_subject(lane *l, int first) {
    const state *s = l->s;
    int end = first;
    l->subject = s->tasks.items[first].subject;
    while (end < s->tasks.count && s->tasks.items[end].subject == l->subject)
        end++;
    double now = kg_now(), share = (double)(end - first) / (s->tasks.count - first);
    l->subject_deadline = now + (s->progress.deadline - now) * share;

    close_crews(l);
    l->config.template_name = l->subject->name;
    l->config.t = l->subject->t;
    KG_TRY(kg_crew_open(&l->config, &l->tuner.crew));
    if (!s->device->is_absent)
        return KGEN_OK;
    if (l->config.input && !kg_needs_expected(l->config.t))
        fputs("An estimate is verified by the manifest's reference, not on the given files.\n",
              stderr);
    return kg_stand_in_open(&l->config, &l->tuner.stand_in);
}

static kgen_status show(state *s, const cli_result *result) {
    const kg_tally *tally = &result->tally;
    pthread_mutex_lock(&s->lock);
    cli_progress_clear();
    s->progress.problems_done++;
    s->failed += s->campaign->is_tuning ? !tally->has_winner : tally->failures > 0;
    s->unsearched += tally->had_no_time;
    kgen_status status = s->campaign->show(result);
    pthread_mutex_unlock(&s->lock);
    return status;
}

static kgen_status run_task(lane *l, int number) {
    state *s = l->s;
    cli_task *task = &s->tasks.items[number];
    task->has_winner = false;
    if (task->subject != l->subject) {
        KG_TRY(take_subject(l, number));
    } else if (s->campaign->may_skip && kg_now() > l->subject_deadline) {
        s->skipped++; /* only estimates skip, and they have one lane */
        s->progress.problems_done++;
        return KGEN_OK;
    }
    const kg_template *t = task->subject->t;
    kg_settings_text text;
    cli_problem_text(t, task->problem, &text);
    cli_result result = {s->line,
                         t,
                         s->device,
                         task->problem,
                         text.text,
                         .table = &s->table,
                         .is_stored_winner = task->binaries_by != NULL,
                         .for_stage = task->for_stage};
    l->progress = (cli_problem_progress){t, text.text, .number = number + 1};
    l->tuner.binaries_by = task->binaries_by;
    l->tuner.deadline = deadline_for(s, number);
    if (s->device->target.vendor != KG_VENDOR_CPU && !s->device->is_absent)
        l->tuner.deadline =
            fmax(l->tuner.deadline, fmin(kg_now() + LEAST_SEARCH_SECONDS, l->subject_deadline));
    kgen_status status =
        (s->device->is_absent     ? kg_estimate
         : s->campaign->is_tuning ? kg_tune
                                  : kg_check)(&l->tuner, task->problem, &result.tally);
    if (status != KGEN_OK)
        return kg_blame(status, "%s %s", t->name, text.text);
    task->has_winner = result.tally.has_winner;
    if (task->has_winner)
        task->winner = kg_point_of(t, &result.tally.winner.variant);
    return show(s, &result);
}

static kgen_status run_tasks(lane *l) {
    state *s = l->s;
    KG_TRY(kg_db_open(s->database, KG_DB_WRITE, &l->tuner.db));
    KG_TRY(kgen_store_open(&l->tuner.store));
    KG_TRY(kgen_store_add(l->tuner.store, s->database, KGEN_DATABASE_LOCAL));
    for (;;) {
        pthread_mutex_lock(&s->lock);
        int number = s->tasks_taken++;
        pthread_mutex_unlock(&s->lock);
        if (number >= s->tasks.count)
            return KGEN_OK;
        KG_TRY(run_task(l, number));
    }
}

static void stop_on_failure(state *s, kgen_status status) {
    pthread_mutex_lock(&s->lock);
    if (status != KGEN_OK && s->status == KGEN_OK) {
        s->status = status;
        snprintf(s->message, sizeof s->message, "%s", kgen_error_message());
        kg_interrupt_threads();
    }
    pthread_mutex_unlock(&s->lock);
}

static void *run_lane(void *context) {
    lane *l = context;
    stop_on_failure(l->s, run_tasks(l));
    close_crews(l);
    kgen_store_close(l->tuner.store);
    kg_db_close(l->tuner.db);
    return NULL;
}

static void prepare_lane(state *s, int number, lane *l) {
    const cli_line *line = s->line;
    *l = (lane){s, .config = {.device_name = s->campaign->devices.names[number],
                              .device = s->device,
                              .database = s->database,
                              .input = line->input,
                              .expected = line->expected,
                              .jobs = (line->jobs + s->lane_count - 1) / s->lane_count,
                              .timeout = line->timeout,
                              .seed = line->seed,
                              .will_time = s->campaign->is_tuning}};
    l->tuner = (kg_campaign){&l->config, .max_trials = s->campaign->trials, .is_fresh = line->fresh,
                             .on_trial = on_trial, .context = l};
}

static kgen_status run_lanes(state *s) {
    int devices = s->campaign->devices.count, started = 0;
    s->lane_count = devices < s->tasks.count ? devices : s->tasks.count;
    lane *lanes;
    KG_NEW(s->line->arena, lanes, s->lane_count);
    for (; started < s->lane_count; started++) {
        prepare_lane(s, started, &lanes[started]);
        if (pthread_create(&lanes[started].thread, NULL, run_lane, &lanes[started]) != 0) {
            stop_on_failure(s, kg_fail(KGEN_ERROR_SYSTEM, "cannot start a thread"));
            break;
        }
    }
    for (int i = 0; i < started; i++)
        pthread_join(lanes[i].thread, NULL);
    cli_progress_clear();
    return kg_fail(s->status, "%s", s->message);
}

static kgen_status list_tasks(state *s) {
    kg_db *db;
    KG_TRY(kg_db_open(s->database, KG_DB_WRITE, &db));
    kgen_status status = (s->campaign->is_tuning ? cli_tasks_for_tuning : cli_tasks_for_checking)(
        s->line, db, s->device, &s->tasks);
    kg_db_close(db);
    return status;
}

static void introduce(const state *s, const char *compiler) {
    const kg_device *device = s->device;
    if (s->campaign->devices.count > 1)
        fprintf(stderr, "%d x ", s->campaign->devices.count);
    fprintf(stderr, "%s (%s), %s, %s\n", device->model, device->target.arch, compiler, s->database);
    if (s->campaign->is_tuning && device->target.vendor == KG_VENDOR_CPU)
        fputs("The CPU target proves variants right. Its times say nothing about a GPU.\n", stderr);
    if (device->is_absent)
        fputs("Nothing will be timed: variants are compiled, and ranked by a model.\n", stderr);
    if (s->tasks.count == 0)
        fputs("There are fewer shapes than shards, and this shard has none.\n", stderr);
}

static kgen_status run_all(state *s) {
    const char *compiler, *verifier;
    KG_TRY(cli_tasks_read(s->line, &s->device->target, s->campaign->is_tuning, &s->tasks));
    KG_TRY(kg_compiler_for(&s->device->target)->identify(&compiler));
    if (s->device->is_absent)
        KG_TRY(kg_clang_host.identify(&verifier));
    KG_TRY(cli_database_path(s->line, &s->database));
    KG_TRY(list_tasks(s));
    introduce(s, compiler);
    KG_TRY(cli_table_add(&s->table, "%s", s->campaign->heading));
    kg_interrupts_defer();
    while (s->tasks.count > 0) {
        s->tasks_taken = s->progress.problems_done = 0;
        s->progress.problem_count = s->tasks.count;
        KG_TRY(run_lanes(s));
        KG_TRY(cli_tasks_keep_unseated(s->database, s->device, &s->tasks));
        if (!s->campaign->is_tuning && !s->line->trials)
            KG_TRY(cli_reach_other_stages(s->line, &s->device->target, &s->tasks));
    }
    return KGEN_OK;
}

kgen_status cli_run_campaign(const cli_line *line, const cli_campaign *campaign, int *failed) {
    const kg_device *device = &campaign->devices.facts;
    state s = {line, campaign, device, .lock = PTHREAD_MUTEX_INITIALIZER,
               .table = {.arena = line->arena}};
    s.progress = (cli_progress){campaign->start, campaign->start + campaign->budget,
                                .is_estimate = device->is_absent,
                                .shows_every_failure = !campaign->is_tuning};
    kgen_status status = run_all(&s);
    cli_table_print(&s.table);
    if (status == KGEN_OK && !campaign->is_tuning)
        status = cli_show_skipped_stages(line, &device->target, &s.tasks);
    fflush(stdout);
    if (s.skipped > 0)
        fprintf(stderr,
                "There was no time for %d shapes; the nearest winners will serve them. --thorough "
                "does them all.\n",
                s.skipped);
    if (s.unsearched > 0)
        fprintf(stderr,
                "There was no time to search %d of the shapes beyond the default and the nearest "
                "winner. Give a larger --budget.\n",
                s.unsearched);
    if (kg_interrupt_signal() && campaign->is_tuning)
        fputs("Stopped. The finished trials are kept, and the same command carries on.\n", stderr);
    cli_tasks_free(&s.tasks);
    kg_interrupts_deliver();
    *failed = s.failed;
    return status;
}
