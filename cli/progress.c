#include "cli/progress.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

#define LOG_INTERVAL_SECONDS 5.0

enum { SHOWN_FAILURES = 5 /* for each problem that is tuned; the database has them all */ };

void cli_progress_clear(void) {
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

static void show_failure(const cli_problem_progress *p, const kg_attempt *attempt, bool is_reused) {
    kg_settings_text params;
    cli_progress_clear();
    fprintf(stderr, "%s %s: %s (%s) %s\n    %s\n", p->t->name, p->problem_text,
            is_reused ? "skipped, as rejected earlier" : "rejected",
            kg_outcome_names[attempt->outcome],
            kg_settings_format(p->t, &attempt->variant, p->t->params, KG_STYLE_PLAIN, &params),
            attempt->message);
}

void cli_progress_show(cli_progress *all, cli_problem_progress *p, const kg_attempt *attempt,
                       bool is_reused, int done, int planned) {
    if (attempt->outcome != KG_OUTCOME_OK) {
        if (++p->failures <= SHOWN_FAILURES || all->shows_every_failure)
            show_failure(p, attempt, is_reused);
    } else if (p->best_us == 0 || attempt->time.median_us < p->best_us) {
        p->best_us = attempt->time.median_us;
    }

    double now = kg_now();
    bool is_terminal = isatty(STDERR_FILENO);
    if (is_reused || (!is_terminal && done > 1 && now - all->last_logged < LOG_INTERVAL_SECONDS))
        return;
    all->last_logged = now;
    double share_done = (all->problems_done + fmin(1, (double)done / planned)) / all->problem_count;
    double left = fmax(0, fmin(all->deadline - now, (now - all->start) * (1 / share_done - 1)));
    char of[16] = " tried", best[48] = "";
    if (planned < INT32_MAX)
        snprintf(of, sizeof of, " of %d", planned > done ? planned : done);
    if (p->best_us > 0)
        snprintf(best, sizeof best, ", best %s%.2f us", all->is_estimate ? "estimate " : "",
                 p->best_us);
    cli_progress_clear();
    fprintf(stderr, "[%d/%d] %s %.*s: %d%s%s, %.0f s left%s", p->number, all->problem_count,
            p->t->name, is_terminal ? 28 : 200, p->problem_text, done, of, best, left,
            is_terminal ? "" : "\n");
}
