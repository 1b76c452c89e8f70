/* What the tuner and its worker processes say to each other.
 *
 * A worker is the kgen executable again, so whole structs travel, one to a packet. The tuner sends
 * a setup, then requests, and gets one reply to each, the setup too.
 *
 * 1. A compiling worker never opens the device. It leaves its binaries in the database.
 * 2. A running worker is told a problem before it is asked to try that problem's variants.
 * 3. Once a variant has failed while running, nothing in that process can be trusted: the tuner
 *    kills it and starts another.
 * 4. A worker ends when the tuner does, however that happens. */
#pragma once

#include <limits.h>

#include "backend/compiler.h"
#include "db/db.h"
#include "gen/settings.h"

#define KG_WORKER_COMMAND "internal-worker"

enum { KG_WORKER_SOCKET = 3 };

typedef struct {
    char template_name[PATH_MAX], database[PATH_MAX];
    char input[PATH_MAX], expected[PATH_MAX]; /* or "" */
    char device[32];                          /* "" for a compiling worker */
    kg_hash template_hash;
    kg_target target;
    uint64_t seed;
    bool will_time;
} kg_worker_setup;

typedef struct {
    enum { KG_REQUEST_COMPILE, KG_REQUEST_PROBLEM, KG_REQUEST_TRY } kind;
    kg_settings settings;
    bool verify;
    int samples; /* 0 to take no time */
    char binaries_by[KG_IDENTITY_BYTES];
} kg_request;

typedef struct {
    kgen_status status;
    kg_time time;
    char message[KG_MESSAGE_BYTES];
} kg_reply;

/* A worker's whole life. Gives its exit status. */
int kg_worker_main(void);
