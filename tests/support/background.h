/* A command that runs beside the test, in a session of its own, so that its processes can be found.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "tests/support/command.h"

/* Runs `kgen ARGUMENTS`, with both its outputs in the scratch file `log`. */
pid_t start_kgen(const char *log, const char *arguments);

/* Its status, as waitpid gives it. */
int await_end(pid_t id);

/* The processes of its session that have not ended. It writes up to `most`, and counts all. */
int list_session(pid_t session, pid_t *ids, int most);

void nap(int milliseconds);

/* Fails the test unless the condition comes to hold within a minute. */
#define await(condition)                                                                           \
    for (int naps_ = 0; !(condition); nap(5))                                                      \
    assert_true(naps_++ < 12000)
