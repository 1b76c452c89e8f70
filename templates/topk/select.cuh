// The exact selection that every path ends with: write out the k best of a block's items.
#pragma once

#include "bucket.cuh"
#include "items.cuh"

// Lists the items before the bucket as chosen, and those inside it as close.
template <typename Items, typename Place, typename PlaceOf>
__device__ inline void sort_out(Shared &shared, const Items &items, Place first, Place last,
                                PlaceOf place_of) {
    auto is_close = [&](Item item) { return place_of(item) - first <= last - first; };
    u32 count = 0;
    bool any_close = false;
    items.for_each([&](Item item) {
        count += place_of(item) < first;
        any_close |= is_close(item);
    });
    Item *chosen = shared.list() + reserve(&shared.chosen_count, count);
    items.for_each([&](Item item) {
        if (place_of(item) < first)
            *chosen++ = item;
    });
    if (any_close)
        items.for_each([&](Item item) {
            if (is_close(item))
                shared.close[atomic_add_alone(&shared.close_count, 1)] = item;
        });
}

// The items must include the row's k best.
template <typename Items>
__device__ inline void select(Shared &shared, const Items &items, const Row &row,
                              const Output &out) {
    if (threadIdx.x == 0)
        shared.chosen_count = shared.close_count = 0;
    Bucket bucket = find_bucket(shared, items, row.length, out.k, wave_size);
    if (bucket.splits_a_key)
        sort_out(shared, items, bucket.first, bucket.last, [](Item item) { return rank_of(item); });
    else
        sort_out(shared, items, u32(bucket.first >> 32), u32(bucket.last >> 32),
                 [](Item item) { return item.key; });
    __syncthreads();

    u32 sure = out.k - bucket.need, close_count = shared.close_count;
    if (threadIdx.x < close_count) {
        Item mine = shared.close[threadIdx.x];
        u32 better = 0;
#pragma unroll 4
        for (u32 other = 0; other < close_count; other++)
            better += rank_of(shared.close[other]) < rank_of(mine);
        if (better < bucket.need)
            out.write(row, sure + better, mine);
    }
#pragma unroll 2
    for (u32 position = threadIdx.x; position < sure; position += BLOCK)
        out.write(row, position, shared.list()[position]);
}
