// The exact selection that every path ends with: write out the k best of a block's items.
#pragma once

#include "bucket.cuh"
#include "items.cuh"

constexpr u32 unlimited = 0xffffffff;

// Lists the items that pass `test` as chosen.
template <typename Items, typename Test>
__device__ inline void choose(Shared &shared, const Items &items, Test test) {
    append_passing<true>(shared, &shared.chosen_count, unlimited, items, test);
}

template <typename Test>
__device__ inline void choose(Shared &shared, const RowInMemory &items, Test test) {
    items.for_each([&](Item item) {
        if (test(item))
            append_one(shared, &shared.chosen_count, unlimited, item);
    });
}

// The list has the k best and a few more, all of those from the last bucket. Most items keep their
// position. Those of the bucket, and those past position k, compete for the positions left vacant.
__device__ inline void write_chosen(Shared &shared, u64 bucket_first, const Row &row,
                                    const Output &out) {
    u32 count = shared.chosen_count;
    u64 first_in_doubt = count > out.k ? bucket_first : ~0ull;
#pragma unroll 2
    for (u32 position = threadIdx.x; position < count; position += BLOCK) {
        Item item = shared.list()[position];
        if (position < out.k && rank_of(item) < first_in_doubt) {
            out.write(row, position, item);
        } else {
            shared.doubts[atomic_add_alone(&shared.doubt_count, 1)] = item;
            if (position < out.k)
                shared.vacancies[atomic_add_alone(&shared.vacancy_count, 1)] = position;
        }
    }
    __syncthreads();

    u32 doubt_count = shared.doubt_count, better = 0;
    if (threadIdx.x >= doubt_count)
        return;
    Item mine = shared.doubts[threadIdx.x];
#pragma unroll 4
    for (u32 other = 0; other < doubt_count; other++)
        better += rank_of(shared.doubts[other]) < rank_of(mine);
    if (better < shared.vacancy_count)
        out.write(row, shared.vacancies[better], mine);
}

// The items must include the row's k best.
template <typename Items>
__device__ inline void select(Shared &shared, const Items &items, const Row &row,
                              const Output &out) {
    if (threadIdx.x == 0)
        shared.chosen_count = shared.doubt_count = shared.vacancy_count = 0;
    Bucket bucket = find_bucket(shared, items, row.length, out.k, last_bucket_items);
    if (bucket.splits_a_key)
        choose(shared, items, [&](Item item) { return rank_of(item) <= bucket.last; });
    else
        choose(shared, items, [&](Item item) { return item.key <= u32(bucket.last >> 32); });
    __syncthreads();
    write_chosen(shared, bucket.first, row, out);
}
