/* A kernel's __shared__ variables are thread-local, so each block of a cluster after the first has
 * a system thread of its own. They take turns, which keeps a run repeatable. */
#include "backend/cpu_grid.h"

#include <fenv.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#include "backend/library.h"
#include "base/random.h"

enum { SHARED_ALIGNMENT = 1024, SHARED_GUARD_BYTES = KGEN_CPU_SHARED_GUARD, SHARED_POISON = 0xcd };

typedef struct {
    kg_cpu_block *block;
    unsigned char *shared;
    void *allocation;
    bool finished;
    bool has_thread, quit;
    pthread_t thread;
    sem_t go, done;
    kg_outcome outcome;
} member;

typedef struct {
    member members[KGEN_CPU_MAX_CLUSTER];
    int size;
    size_t shared_bytes;
    uint64_t seed;
} cluster;

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) {
    }
}

static void *serve_turns(void *argument) {
    member *m = argument;
    for (wait_for(&m->go); !m->quit; wait_for(&m->go)) {
        kg_outcome_keep(&m->outcome, kg_cpu_block_run(m->block, &m->finished));
        sem_post(&m->done);
    }
    return NULL;
}

static kgen_status take_turn(const cluster *c, member *m) {
    if (m->has_thread) {
        sem_post(&m->go);
        wait_for(&m->done);
        KG_TRY(kg_outcome_repeat(&m->outcome));
    } else {
        KG_TRY(kg_cpu_block_run(m->block, &m->finished));
    }
    const unsigned char *guard = m->shared + c->shared_bytes;
    if (*guard != SHARED_POISON || memcmp(guard, guard + 1, SHARED_GUARD_BYTES - 1) != 0)
        return kg_fail(KGEN_ERROR_DEVICE, "wrote past its %zu bytes of dynamic shared memory",
                       c->shared_bytes);
    /* Whoever reads it next, a neighbour or the next block, finds nothing useful. */
    if (m->finished)
        memset(m->shared, SHARED_POISON, c->shared_bytes);
    return KGEN_OK;
}

static kgen_status run_cluster(cluster *c, kgen_cpu_xyz first) {
    int order[KGEN_CPU_MAX_CLUSTER] = {0}, finished = 0;
    while (finished == 0) {
        kg_random_order(&c->seed, order, c->size);
        for (int i = 0; i < c->size; i++) {
            member *m = &c->members[order[i]];
            kgen_cpu_xyz index = {first.x + (unsigned)order[i], first.y, first.z};
            kg_cpu_block_view(m->block)->block = index;
            kgen_status status = take_turn(c, m);
            if (status != KGEN_OK)
                return kg_blame(status, "block (%u, %u, %u)", index.x, index.y, index.z);
            finished += m->finished;
        }
    }
    if (finished == c->size)
        return KGEN_OK;
    return kg_fail(KGEN_ERROR_DEVICE, "not all blocks reach a cluster barrier: %d of %d returned",
                   finished, c->size);
}

static kgen_status assemble(cluster *c, kg_cpu_launch launch) {
    for (int rank = 0; rank < c->size; rank++) {
        member *m = &c->members[rank];
        size_t bytes = c->shared_bytes + SHARED_GUARD_BYTES;
        bool is_kernels = launch.own_shared && rank == 0; /* which runs on this thread */
        if (!is_kernels && posix_memalign(&m->allocation, SHARED_ALIGNMENT, bytes) != 0)
            return kg_no_memory();
        m->shared = is_kernels ? launch.own_shared() : m->allocation;
        memset(m->shared, SHARED_POISON, bytes);
        launch.seed = c->seed ? kg_random(&c->seed) : 0;
        KG_TRY(kg_cpu_block_create(&launch, &m->block));
        if (rank == 0)
            continue;
        sem_init(&m->go, 0, 0);
        sem_init(&m->done, 0, 0);
        m->has_thread = pthread_create(&m->thread, NULL, serve_turns, m) == 0;
        if (!m->has_thread)
            return kg_fail(KGEN_ERROR_SYSTEM, "cannot start a thread for a cluster's block");
    }
    for (int rank = 0; rank < c->size; rank++) {
        kgen_cpu_block *view = kg_cpu_block_view(c->members[rank].block);
        view->cluster_rank = (unsigned)rank;
        for (int other = 0; other < c->size; other++)
            view->shared[other] = c->members[other].shared;
    }
    return KGEN_OK;
}

static void dismiss(cluster *c) {
    for (member *m = c->members; m < c->members + c->size; m++) {
        if (m->has_thread) {
            m->quit = true;
            sem_post(&m->go);
            pthread_join(m->thread, NULL);
            sem_destroy(&m->go);
            sem_destroy(&m->done);
        }
        kg_cpu_block_free(m->block);
        free(m->allocation);
    }
}

/* A seed picks the first cluster, and whether to go up or down from there. */
static kgen_status run_clusters(cluster *c, const kg_geometry *g) {
    uint64_t across = g->grid[0] / g->cluster, count = across * g->grid[1] * g->grid[2];
    uint64_t at = c->seed ? kg_random(&c->seed) % count : 0;
    uint64_t step = c->seed && kg_random(&c->seed) % 2 ? count - 1 : 1;
    for (uint64_t done = 0; done < count; done++, at = (at + step) % count)
        KG_TRY(run_cluster(c, (kgen_cpu_xyz){(unsigned)(at % across) * g->cluster,
                                             (unsigned)(at / across % g->grid[1]),
                                             (unsigned)(at / across / g->grid[1])}));
    return KGEN_OK;
}

kgen_status kg_cpu_run_grid(const kg_cpu_launch *launch) {
    cluster c = {.size = (int)launch->geometry->cluster,
                 .shared_bytes = launch->geometry->shared_bytes,
                 .seed = launch->seed};
    /* The host app may flush subnormals or round another way. A GPU would not follow it. */
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    kgen_status status = assemble(&c, *launch);
    if (status == KGEN_OK)
        status = run_clusters(&c, launch->geometry);
    dismiss(&c);
    fesetenv(&callers);
    return status;
}
