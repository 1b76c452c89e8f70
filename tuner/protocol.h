/* What the tuner and its worker processes say to each other.
 *
 * A worker is the kgen executable again, so whole structs travel, one to a packet. The tuner sends
 * a setup, then requests, one at a time. A setup that fails answers the first request.
 *
 * 1. A compiling worker never opens the device. It leaves its binaries in the database.
 * 2. A running worker is told a problem before it is asked to try that problem's variants.
 * 3. A running worker replies twice: when it has its turn on the device, and when it is done. So
 *    the wait for another tuner never counts as a hang.
 * 4. Once a variant has failed while running, nothing in that process can be trusted: the tuner
 *    kills it and starts another.
 * 5. A worker and its compiler end when the tuner does, however that happens. */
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
    char scratch[PATH_MAX];                   /* a folder that the tuner will remove */
    char device[32];                          /* "" for a compiling worker */
    kg_hash template_hash;
    kg_target target;
    uint64_t seed;
    int jobs;
    bool will_time;
} kg_worker_setup;

typedef struct {
    enum { KG_REQUEST_COMPILE, KG_REQUEST_PROBLEM, KG_REQUEST_TRY } kind;
    kg_settings settings;
    int stage; /* to compile, among those that the variant runs */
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
