/* What the generator hands to a backend, and what it knows of one. Plain data, so that neither
 * depends on the other. */
#pragma once

#include <stdbool.h>

#include "base/files.h"
#include "base/hash.h"

typedef enum { KG_VENDOR_NVIDIA, KG_VENDOR_AMD, KG_VENDOR_CPU } kg_vendor;

enum { KG_ARCH_BYTES = 16 };

/* An architecture's facts. Those of an open device are its own. */
typedef struct {
    char arch[KG_ARCH_BYTES];
    kg_vendor vendor;
    int sm;  /* compute capability times ten; 0 for other vendors */
    int gfx; /* the number in an AMD name, read as hexadecimal; 0 for other vendors */
    int wave;
    int multiprocessors;
    int threads_per_multiprocessor;
    int shared_per_block;
    int shared_per_multiprocessor;
    int shared_reserved; /* what the driver adds to each block's shared memory */
    int shared_step;     /* a block's shared memory is rounded up to this */
    int registers;       /* 32-bit ones in a multiprocessor, counting each lane's */
    int max_resident;    /* blocks in a multiprocessor */
    int max_cluster;
    int lanes;        /* 32-bit operations that a multiprocessor can start in a cycle */
    int matrix_flops; /* and dense bf16 ones in its matrix units */
    int megahertz;
    int gigabytes_per_second; /* the memory's peak; 0 if unknown */
    int cache_bytes;          /* of the last level */
} kg_target;

static inline bool kg_has_tensor_maps(const kg_target *target) {
    return target->sm >= 90;
}

enum { KG_MAX_BLOCK_THREADS = 1024 };

typedef struct {
    const char *name;
    kg_bytes text;
} kg_file;

/* Everything that one compilation reads. files[0] is the generated one that includes the rest. */
typedef struct {
    const kg_file *files;
    int file_count;
    const char *entry; /* the binary's symbol */
    kg_hash hash;      /* of the files and the architecture */
    /* For messages only: the manifest's entry, where it says so, and the files' folder. */
    const char *name, *stage_place, *folder;
} kg_unit;

typedef struct {
    unsigned grid[3];
    unsigned block[3];
    unsigned shared_bytes;
    unsigned cluster;   /* blocks along x; 1 means no cluster */
    unsigned occupancy; /* resident blocks to compile for; 0 leaves it to the compiler */
    bool overlap;       /* may start while the stream's previous kernel ends */
} kg_geometry;

static inline unsigned kg_block_threads(const kg_geometry *g) {
    return g->block[0] * g->block[1] * g->block[2];
}

static inline double kg_grid_blocks(const kg_geometry *g) {
    return (double)g->grid[0] * g->grid[1] * g->grid[2];
}

enum {
    KG_MAX_MAP_RANK = 5,
    KG_MAP_ALIGNMENT = 16, /* of the buffer, its rows, and the box's rows */
    KG_LEAST_SWIZZLE = 32,
    KG_LEAST_L2_FETCH = 64
};

/* A contiguous buffer and the box that one copy moves, in elements, outermost first. */
typedef struct {
    int rank; /* 0 for an empty map, which a kernel gets as zeros */
    const char *dtype;
    int element_bytes;
    int64_t shape[KG_MAX_MAP_RANK], box[KG_MAX_MAP_RANK];
    int swizzle, l2_fetch; /* in bytes, or 0 */
} kg_tensor_map;
