/* One worker process, from the tuner's side. A zeroed one is not running. */
#pragma once

#include <sys/types.h>

#include "tuner/protocol.h"

typedef struct {
    pid_t id;
    int socket;
} kg_process;

/* Starts it and sends the setup. Its reply is still to be received. */
kgen_status kg_process_start(kg_process *process, const kg_worker_setup *setup);

/* If the worker is gone, the next receive says so. */
void kg_process_send(const kg_process *process, const kg_request *request);

typedef enum { KG_REPLIED, KG_DIED, KG_TIMED_OUT } kg_ending;

/* Unless it replied, the worker is stopped, and the reply is a failure that says what happened. */
kg_ending kg_process_receive(kg_process *process, double seconds, kg_reply *reply);

/* Lets it end by itself for up to `seconds`, then kills it and any compiler it started. */
void kg_process_stop(kg_process *process, double seconds);
