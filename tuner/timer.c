#include "tuner/timer.h"

#include <math.h>
#include <stdlib.h>

enum {
    CACHE_MULTIPLE = 3, /* this many caches' worth of other data is sure to evict everything */
    LEAST_COPIES = 8,   /* so that starting the graph is a small part of a replay */
    MOST_COPIES = 128
};

struct kg_timer {
    kg_fixture *fixture;
    kg_session *session;
    int copies;
    int filled_with; /* a data set, or -1 */
    bool is_in_place;
    kg_buffer tensors[KG_MAX_TENSORS], workspace, sweep;
    const kgen_plan *plan;
};

static size_t stride_of(const kg_layout *layout) {
    return layout->bytes + -layout->bytes % KG_WORKSPACE_ALIGNMENT;
}

static int count_copies(const kg_device *device, size_t bytes) {
    if (device->target.cache_bytes == 0)
        return 1;
    size_t copies = CACHE_MULTIPLE * (size_t)device->target.cache_bytes / bytes + 1;
    size_t affordable = device->memory_bytes / 4 / bytes;
    copies = copies < LEAST_COPIES ? LEAST_COPIES : copies > MOST_COPIES ? MOST_COPIES : copies;
    return (int)(copies < affordable ? copies : affordable > 0 ? affordable : 1);
}

static kgen_status allocate(kg_timer *timer) {
    const kg_template *t = timer->session->t;
    const kg_layout *layouts = timer->fixture->layouts;
    kg_device *device = timer->session->device;
    size_t bytes = 1, sweep_bytes = CACHE_MULTIPLE * (size_t)device->target.cache_bytes;
    for (int i = 0; i < t->tensor_count; i++) {
        bytes += stride_of(&layouts[i]);
        timer->is_in_place |= layouts[i].role == KG_ROLE_INOUT;
    }
    timer->copies = count_copies(device, bytes);
    for (int i = 0; i < t->tensor_count; i++)
        KG_TRY(kg_buffer_place(device, &timer->tensors[i],
                               stride_of(&layouts[i]) * (size_t)timer->copies, 0));
    KG_TRY(kg_buffer_place(device, &timer->sweep, sweep_bytes + sizeof(uint64_t), 0));
    return kg_buffer_poison(device, &timer->sweep, 0);
}

kgen_status kg_timer_open(kg_fixture *fixture, kg_timer **out) {
    kg_timer *timer;
    KG_KEEP(timer, malloc(sizeof *timer));
    *timer = (kg_timer){.fixture = fixture, .session = fixture->session, .filled_with = -1};
    kgen_status status = allocate(timer);
    if (status == KGEN_OK)
        *out = timer;
    else
        kg_timer_close(timer);
    return status;
}

void kg_timer_close(kg_timer *timer) {
    if (!timer)
        return;
    kg_device *device = timer->session->device;
    for (int i = 0; i < KG_MAX_TENSORS; i++)
        kg_buffer_release(device, &timer->tensors[i]);
    kg_buffer_release(device, &timer->workspace);
    kg_buffer_release(device, &timer->sweep);
    free(timer);
}

static void point_at_copy(const kg_timer *timer, int dataset, int copy, void **pointers) {
    for (int i = 0; i < timer->session->t->tensor_count; i++) {
        size_t offset = (size_t)copy * stride_of(&timer->fixture->layouts[i]);
        bool is_passed = kg_fixture_has(timer->fixture, dataset, i);
        pointers[i] = is_passed ? timer->tensors[i].data + offset : NULL;
    }
}

static kgen_status fill_copies(kg_timer *timer, int dataset) {
    if (timer->filled_with == dataset && !timer->is_in_place)
        return KGEN_OK;
    timer->filled_with = -1;
    for (int copy = 0; copy < timer->copies; copy++) {
        void *pointers[KG_MAX_TENSORS];
        point_at_copy(timer, dataset, copy, pointers);
        KG_TRY(kg_fixture_generate(timer->fixture, dataset, copy, pointers));
    }
    timer->filled_with = dataset;
    return KGEN_OK;
}

static kgen_status launch_on_each_copy(void *context, void *stream) {
    const kg_timer *timer = context;
    for (int copy = 0; copy < timer->copies; copy++) {
        void *pointers[KG_MAX_TENSORS];
        point_at_copy(timer, timer->filled_with, copy, pointers);
        KG_TRY(kg_launch_with(timer->plan, pointers, timer->fixture->settings.scalars,
                              timer->workspace.data, stream));
    }
    return KGEN_OK;
}

/* The sweep reads, so it leaves no dirty lines for the replay to write back. It also keeps the
 * device busy while the host queues the graph. */
static kgen_status take_sample(kg_timer *timer, kg_graph *graph, int dataset, double *sample) {
    kg_device *device = timer->session->device;
    size_t swept = timer->sweep.bytes - sizeof(uint64_t);
    KG_TRY(fill_copies(timer, dataset));
    if (swept > 0)
        KG_TRY(
            kg_probe_digest(timer->session, timer->sweep.data, swept, timer->sweep.data + swept));
    KG_TRY(device->ops->replay(device, graph, sample));
    *sample /= timer->copies;
    return KGEN_OK;
}

static kgen_status measure_set(kg_timer *timer, int dataset, int count, kg_time *time) {
    kg_device *device = timer->session->device;
    double samples[KG_MAX_SAMPLES], warm_up = 0;
    kg_graph *graph;
    KG_TRY(fill_copies(timer, dataset));
    KG_TRY(device->ops->capture(device, launch_on_each_copy, timer, &graph));
    kgen_status status = take_sample(timer, graph, dataset, &warm_up);
    for (int i = 0; i < count && status == KGEN_OK; i++)
        status = take_sample(timer, graph, dataset, &samples[i]);
    device->ops->discard(device, graph);
    KG_TRY(status);
    *time = kg_summarise(samples, count);
    time->least_us = fmin(time->least_us, warm_up);
    return KGEN_OK;
}

kgen_status kg_timer_measure(kg_timer *timer, const kgen_plan *plan, int dataset, int samples,
                             kg_time *time) {
    if (samples < 1 || samples > KG_MAX_SAMPLES)
        return kg_invalid("a measurement takes 1 to %d samples", KG_MAX_SAMPLES);
    KG_TRY(kg_buffer_place(timer->session->device, &timer->workspace, plan->workspace_bytes, 0));
    timer->plan = plan;
    *time = (kg_time){.samples = samples};
    for (int set = 0, done = 0; set < kg_fixture_set_count(timer->fixture); set++) {
        if (dataset == KG_TIMED_SETS ? !kg_fixture_is_timed(timer->fixture, set) : set != dataset)
            continue;
        kg_time one;
        KG_TRY(measure_set(timer, set, samples, &one));
        done++;
        time->median_us += (one.median_us - time->median_us) / done;
        time->least_us += (one.least_us - time->least_us) / done;
        time->spread_us += (one.spread_us - time->spread_us) / done;
    }
    return KGEN_OK;
}

static int compare_doubles(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

kg_time kg_summarise(double *samples, int count) {
    qsort(samples, (size_t)count, sizeof *samples, compare_doubles);
    return (kg_time){(samples[(count - 1) / 2] + samples[count / 2]) / 2,
                     samples[count - 1 - count / 4] - samples[count / 4], count, samples[0]};
}
