#include "runtime/shape_log.h"

#include <fcntl.h>
#include <inttypes.h>
#include <search.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

struct kg_logged_shape {
    char *arguments;
    _Atomic uint64_t count;
    kg_logged_shape *earlier;
};

kgen_status kg_shape_log_open(kg_shape_log *log, const kg_template *t, const kg_device *device) {
    const char *path = secure_getenv("KGEN_SHAPE_LOG");
    if (!path || !*path)
        return KGEN_OK;
    char *folder = *path == '/' ? NULL : getcwd(NULL, 0); /* the program may change it later */
    log->path =
        kg_arena_format(&log->arena, "%s%s%s", folder ? folder : "", folder ? "/" : "", path);
    free(folder);

    /* With no quoted cell, a row that is cut short cannot swallow the next. */
    char model[sizeof device->model];
    memcpy(model, device->model, sizeof model);
    for (char *at = model; (at = strpbrk(at, ",\"\r\n"));)
        *at = ' ';
    log->row_start = kg_arena_format(&log->arena, "%s,%s,%s,", t->name, device->target.arch, model);
    return log->path && log->row_start ? KGEN_OK : kg_no_memory();
}

/* A write past the process's limit on files would end it with SIGXFSZ, as a pipe's might with
 * SIGPIPE. So only a regular file with room will do. */
static bool has_room(const struct stat *about, size_t bytes) {
    struct rlimit limit;
    size_t size = (size_t)about->st_size + bytes;
    return S_ISREG(about->st_mode) && size <= KG_SHAPE_LOG_MAX_BYTES &&
           getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

static bool append_row(int file, struct iovec *parts, int count) {
    static const char header[] = KG_SHAPE_LOG_HEADER;
    struct stat about;
    size_t bytes = sizeof header;
    for (int i = 0; i < count; i++)
        bytes += parts[i].iov_len;
    if (fstat(file, &about) != 0 || !has_room(&about, bytes))
        return false;
    /* Writers that race here put the same bytes in the same place. */
    if (about.st_size == 0 && pwrite(file, header, sizeof header - 1, 0) != sizeof header - 1)
        return false;
    char last = '\n';
    if (about.st_size > 0 && pread(file, &last, 1, about.st_size - 1) < 0)
        return false;
    int skipped = last == '\n'; /* the first part only ends a row that was cut short */
    return fcntl(file, F_SETFL, O_APPEND) == 0 &&
           writev(file, parts + skipped, count - skipped) > 0;
}

/* The file is opened for each row, so it can be moved away at any time. */
static void write_row(const kg_shape_log *log, const kg_logged_shape *shape, uint64_t count) {
    char end[32];
    struct iovec parts[] = {{"\n", 1},
                            {log->row_start, strlen(log->row_start)},
                            {shape->arguments, strlen(shape->arguments)},
                            {end, (size_t)snprintf(end, sizeof end, ",%" PRIu64 "\n", count)}};
    int file = open(log->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
    if (file < 0)
        return;
    (void)append_row(file, parts, KG_COUNT(parts));
    close(file);
}

void kg_shape_log_count(const kg_shape_log *log, kg_logged_shape *shape) {
    uint64_t count = atomic_fetch_add_explicit(&shape->count, 1, memory_order_relaxed) + 1;
    if ((count & (count - 1)) == 0)
        write_row(log, shape, count - count / 2);
}

static int by_arguments(const void *a, const void *b) {
    return strcmp(((const kg_logged_shape *)a)->arguments, ((const kg_logged_shape *)b)->arguments);
}

kg_logged_shape *kg_shape_log_find(kg_shape_log *log, const kg_template *t,
                                   const kg_settings *problem) {
    if (!log->path)
        return NULL;
    kg_settings_text text;
    kg_settings_format(t, problem, kg_argument_slots(t), KG_STYLE_PLAIN, &text);
    kg_logged_shape *const *found =
        tfind(&(kg_logged_shape){.arguments = text.text}, &log->tree, by_arguments);
    if (found || log->count == KG_SHAPE_LOG_MAX_SHAPES)
        return found ? *found : NULL;
    kg_logged_shape *shape = kg_arena_array(&log->arena, 1, sizeof *shape);
    if (!shape || !(shape->arguments = kg_arena_text(&log->arena, text.text, strlen(text.text))) ||
        !tsearch(shape, &log->tree, by_arguments))
        return NULL;
    shape->earlier = log->latest;
    log->latest = shape;
    log->count++;
    return shape;
}

void kg_shape_log_close(kg_shape_log *log) {
    for (const kg_logged_shape *shape = log->latest; shape; shape = shape->earlier) {
        uint64_t count = shape->count, written = UINT64_C(1) << (63 - __builtin_clzll(count | 1));
        if (count > written)
            write_row(log, shape, count - written);
    }
    tdestroy(log->tree, kg_arena_leave);
    kg_arena_free(&log->arena);
}
