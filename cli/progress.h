/* Progress on standard error: one line that is rewritten on a terminal, and a line every few
 * seconds in a log. For one thread at a time. */
#pragma once

#include "tuner/attempt.h"

typedef struct {
    double start, deadline, last_logged;
    int problem_count, problems_done;
    bool is_estimate, shows_every_failure;
} cli_progress;

/* One problem's part. Set the first three, and zero the rest. */
typedef struct {
    const kg_template *t;
    const char *problem_text;
    int number; /* from 1 */
    double best_us;
    int failures;
} cli_problem_progress;

void cli_progress_show(cli_progress *all, cli_problem_progress *problem, const kg_attempt *attempt,
                       bool is_reused, int done, int planned);

/* Makes way for other output. */
void cli_progress_clear(void);
