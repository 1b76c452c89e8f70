// A block's shared memory.
#pragma once

#include "keys.cuh"

constexpr u32 bin_count = 1 << RADIX_BITS;
constexpr u32 wave_count = BLOCK / wave_size;

// The bin that holds the item being looked for. `bin` is bin_count if that item is past them all.
struct alignas(16) Found {
    u32 bin, items_before, items_inside;
};

struct Shared {
    alignas(16) u32 bins[bin_count + 4]; // the one past the end takes what is out of range
    Found found;
    u32 wave_best[32], wave_typical[32], wave_total[32];
    u32 candidate_count, chosen_count, close_count;
    Item close[wave_size]; // the items of the last bucket, of which only some are chosen

    // First the candidates, with float bits for keys. Once those are in registers, the chosen.
    __device__ Item *list() { return reinterpret_cast<Item *>(this + 1); }
};

static_assert(sizeof(Shared) <= FIXED_SHARED_BYTES, "the manifest must ask for enough");
static_assert(bin_count % BLOCK == 0 && BLOCK % wave_size == 0, "threads share the bins evenly");

// Reserves `count` places for each lane of the wave with one atomic, and gives this lane's first.
__device__ inline u32 reserve(u32 *counter, u32 count) {
    u32 end = wave_inclusive_sum(count), start = 0;
    if (lane() == wave_size - 1)
        start = atomic_add_alone(counter, end);
    return wave_read(start, wave_size - 1) + end - count;
}
