/* A kernel's count of the shapes that it had no winner for, kept in the file $KGEN_SHAPE_LOG.
 *
 * 1. A shape's rows add up to its count. One is appended whenever the count reaches a power of two
 *    and one at the close, so a process that dies leaves more than half of each count.
 * 2. A row is one append, so any number of writers can share the file with no lock.
 * 3. A failure to write loses that row and nothing else. */
#pragma once

#include "backend/device.h"
#include "gen/settings.h"

#define KG_SHAPE_LOG_HEADER "template,arch,device,arguments,count\n"

enum { KG_SHAPE_LOG_MAX_SHAPES = 1 << 18, KG_SHAPE_LOG_MAX_BYTES = 1 << 27 };

typedef struct kg_logged_shape kg_logged_shape;

/* Zeroed, it is off. */
typedef struct {
    const char *path;
    char *row_start; /* the cells that all its rows share */
    void *tree;
    kg_logged_shape *latest;
    int count;
    kg_arena arena;
} kg_shape_log;

kgen_status kg_shape_log_open(kg_shape_log *log, const kg_template *t, const kg_device *device);
void kg_shape_log_close(kg_shape_log *log);

/* The problem's counter, which lasts until the close; NULL if the log is off or full. For one
 * thread at a time. */
kg_logged_shape *kg_shape_log_find(kg_shape_log *log, const kg_template *t,
                                   const kg_settings *problem);

/* For any thread. It allocates nothing. */
void kg_shape_log_count(const kg_shape_log *log, kg_logged_shape *shape);
