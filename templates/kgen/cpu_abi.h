/* What the CPU target's scheduler and a kernel compiled for it share. It is both C and C++. */
#pragma once

enum { KGEN_CPU_MAX_LANES = 64, KGEN_CPU_MAX_CLUSTER = 8 };

enum { KGEN_CPU_MAX_SHARED = 228 << 10, KGEN_CPU_SHARED_GUARD = 4096 };

typedef struct {
    unsigned x, y, z;
} kgen_cpu_xyz;

/* The last two end the launch. */
typedef enum {
    KGEN_CPU_WAVE,
    KGEN_CPU_LANES,  /* those of the wave in the block's `lanes` */
    KGEN_CPU_ACTIVE, /* whichever of those come to the same place */
    KGEN_CPU_BLOCK,
    KGEN_CPU_REST_OF_BLOCK, /* the threads that have not returned */
    KGEN_CPU_CLUSTER,
    KGEN_CPU_TRAP,
    KGEN_CPU_MISSING_LANE
} kgen_cpu_scope;

/* What each lane brought to a wave operation. Lanes that have returned are not in `present`. */
typedef struct {
    unsigned long long present;
    unsigned long long values[KGEN_CPU_MAX_LANES];
} kgen_cpu_wave;

/* One running block. `thread` changes as the scheduler moves from thread to thread. */
typedef struct kgen_cpu_block {
    kgen_cpu_xyz thread, block, block_size, grid_size;
    unsigned cluster_rank;
    unsigned long long lanes; /* a thread sets this just before it meets a part of its wave */
    void *shared[KGEN_CPU_MAX_CLUSTER]; /* the dynamic shared memory of each block of the cluster */

    /* Waits for all threads of the scope. The result holds until the thread's next meeting. */
    const kgen_cpu_wave *(*meet)(struct kgen_cpu_block *self, kgen_cpu_scope scope,
                                 unsigned long long value, const char *file, int line);
} kgen_cpu_block;

/* A compiled kernel exports this, to run one thread. */
typedef void kgen_cpu_entry(kgen_cpu_block *block, void **args);

/* It may also export this, to give the calling thread's place for dynamic shared memory. */
typedef void *kgen_cpu_own_shared(void);
