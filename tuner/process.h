/* One worker process, from the tuner's side. A zeroed one is not running. */
#pragma once

#include <sys/types.h>

#include "tuner/protocol.h"

/* For compiling, and for starting up and running a slow reference. */
#define KG_PATIENCE_SECONDS 600.0

#define KG_FAREWELL_SECONDS 1.0

typedef struct {
    pid_t id;
    int socket;
} kg_process;

/* Starts the worker first if it is not running. If it has died, the next receive says so. */
kgen_status kg_process_send(kg_process *process, const kg_worker_setup *setup,
                            const kg_request *request);

typedef enum {
    KG_REPLIED,
    KG_DIED,
    KG_KILLED, /* by an operator, a scheduler or the lack of memory */
    KG_TIMED_OUT
} kg_ending;

/* Waits for the reply. If the worker ended in its place, the reply is a failure that says how. */
kg_ending kg_process_receive(kg_process *process, kg_reply *reply);

/* Stops a worker that has not replied in that many seconds, and makes up its reply. */
kg_ending kg_process_give_up(kg_process *process, double seconds, kg_reply *reply);

/* The seconds that such a reply's message names; INFINITY if it names none. */
double kg_seconds_allowed(const char *message);

/* Two ways to begin its end, so that several workers can end at once. A kill reaches its compiler.
 */
void kg_process_kill(const kg_process *process);
void kg_process_dismiss(const kg_process *process);

/* Gives it `seconds` to end by itself, then kills it. Nothing of it is left. */
void kg_process_stop(kg_process *process, double seconds);
