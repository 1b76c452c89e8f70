// A block's shared memory.
#pragma once

#include "keys.cuh"

constexpr u32 bin_count = 1 << RADIX_BITS;
constexpr u32 wave_count = BLOCK / wave_size;
constexpr u32 last_bucket_items = 32; // few enough to rank each against each

// The bin that holds the item being looked for. `bin` is bin_count if that item is past them all.
struct alignas(16) Found {
    u32 bin, items_before, items_inside;
};

struct Shared {
    alignas(16) u32 bins[bin_count + 4]; // the one past the end takes what is out of range
    Found found;
    u32 wave_best[32], wave_typical[32], wave_total[32];
    u32 candidate_count, chosen_count, doubt_count, vacancy_count;
    u32 vacancies[last_bucket_items];
    Item doubts[2 * last_bucket_items];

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

// Appends those of a thread's items that pass `test` to the list, which `counter` fills. All lanes
// of the wave must call it. Items past `room` are counted but not kept, so an overflow shows.
template <bool has_spare_registers, typename Items, typename Test>
__device__ inline void append_passing(Shared &shared, u32 *counter, u32 room, const Items &items,
                                      Test test) {
    u32 passed = 0, bit = 1;
    items.for_each([&](auto item) {
        if (test(item))
            passed |= bit;
        bit <<= 1;
    });
    passed = opaque(passed); // or the compiler keeps 32 predicates alive
    u32 count = __popc(passed), start = reserve(counter, count);
    if (start + count > room)
        return;
    SharedWriter<has_spare_registers> writer(shared.list() + start);
    bit = 1;
    items.for_each([&](auto item) {
        writer.put_if(passed & bit, item.column, item.key);
        bit <<= 1;
    });
}

__device__ inline void append_one(Shared &shared, u32 *counter, u32 room, Item item) {
    u32 at = atomic_add_alone(counter, 1);
    if (at < room)
        shared.list()[at] = item;
}
