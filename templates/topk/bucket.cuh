// Radix search for the n-th best of a block's items. Histograms narrow a range of ranks, first by
// key and then, among equal keys, by column, until few enough items are left in it.
#pragma once

#include "shared.cuh"

struct Bucket {
    u64 first, last; // ranks
    bool splits_a_key;
};

// Bins of 2^shift values each, from `first` on.
struct Window {
    u32 first;
    int shift;

    // The finest window that reaches `first + span`.
    __device__ static Window covering(u32 first, u32 span) {
        return {first, max(0, 32 - __clz(span) - RADIX_BITS)};
    }

    // A value below `first` wraps around to past every real one, so at worst it makes the last
    // bucket look fuller than it is.
    __device__ u32 bin_of(u32 value) const { return min((value - first) >> shift, bin_count); }
};

using OwnBins = Vector<u32, (bin_count / BLOCK < 4 ? bin_count / BLOCK : 4)>;
constexpr int own_bin_count = bin_count / BLOCK;
constexpr int own_bin_loads = own_bin_count * sizeof(u32) / sizeof(OwnBins);

__device__ inline OwnBins *own_bins(Shared &shared) {
    return reinterpret_cast<OwnBins *>(shared.bins) + threadIdx.x * own_bin_loads;
}

__device__ inline void clear_bins(Shared &shared) {
#pragma unroll
    for (int i = 0; i < own_bin_loads; i++)
        own_bins(shared)[i] = {};
}

// Finds the bin of the need-th item, once every thread has counted its items.
__device__ inline Found scan_bins(Shared &shared, u32 need) {
    u32 wave = threadIdx.x / wave_size, mine = 0;
    OwnBins loaded[own_bin_loads];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < own_bin_loads; i++)
        loaded[i] = own_bins(shared)[i];
    auto count = [&](int i) { return loaded[i / 4].items[i % 4]; };
#pragma unroll
    for (int i = 0; i < own_bin_count; i++)
        mine += count(i);
    u32 total = wave_sum(mine);
    if (lane() == 0)
        shared.wave_total[wave] = total;
    __syncthreads();

    // Only the wave that has the item looks closer.
    u32 before = wave_sum(lane() < wave ? shared.wave_total[lane()] : 0);
    if (before < need && need <= before + total) {
        before += wave_inclusive_sum(mine) - mine;
        Found found = {threadIdx.x * own_bin_count, before, count(0)};
#pragma unroll
        for (int i = 1; i < own_bin_count; i++)
            if (found.items_before + found.items_inside < need)
                found = {found.bin + 1, found.items_before + found.items_inside, count(i)};
        if (before < need && need <= before + mine)
            shared.found = found;
    } else if (threadIdx.x == BLOCK - 1 && before < need) {
        shared.found = {bin_count, before + total, 0};
    }
    __syncthreads();
    return shared.found;
}

// Real scores crowd into the few octaves below the best one. A window on just those usually
// settles the search in one pass; if it falls short, the next one covers the rest.
template <typename Items>
__device__ inline Window guess_window(Shared &shared, const Items &items) {
    constexpr u32 eight_octaves = (8u << 23 >> empty_bits) - 1;
    u32 best = no_key, typical = no_key;
    bool is_first = true;
    items.for_each([&](Item item) {
        best = min(best, item.key);
        typical = is_first ? item.key : typical;
        is_first = false;
    });
    best = wave_min(best);
    typical = wave_max(typical == no_key ? 0 : typical);
    if (lane() == 0) {
        shared.wave_best[threadIdx.x / wave_size] = best;
        shared.wave_typical[threadIdx.x / wave_size] = typical;
    }
    __syncthreads();
    best = wave_min(shared.wave_best[lane() % wave_count]);
    typical = wave_max(shared.wave_typical[lane() % wave_count]);
    return Window::covering(best, min(max(typical, best) - best, eight_octaves));
}

// Narrows `window` until its first bin holds the need-th item and at most `few` items, or is a
// single value. Gives that bin's count. `count(window)` fills the histogram.
template <typename Count>
__device__ inline u32 narrow(Shared &shared, Window &window, u32 &need, u32 few, Count count) {
    for (;;) {
        count(window);
        Found found = scan_bins(shared, need);
        need -= found.items_before;
        window.first += found.bin << window.shift;
        if (found.bin == bin_count)
            window.shift = 32 - empty_bits - RADIX_BITS;
        else if (found.items_inside <= few || window.shift == 0)
            return found.items_inside;
        else
            window.shift = max(0, window.shift - RADIX_BITS);
        clear_bins(shared);
        __syncthreads();
    }
}

// Gives a bucket of at most `few` items that has the need-th best. There must be that many.
template <typename Items>
__device__ inline Bucket find_bucket(Shared &shared, const Items &items, u32 length, u32 need,
                                     u32 few) {
    clear_bins(shared);
    Window keys = guess_window(shared, items);
    u32 inside = narrow(shared, keys, need, few, [&](Window window) {
        items.for_each(
            [&](Item item) { histogram_add(shared.bins, window.bin_of(item.key), bin_count); });
    });
    if (inside <= few) {
        u32 span = min((1u << keys.shift) - 1, minus_infinity_key - keys.first);
        return {rank_of(keys.first, 0), rank_of(keys.first + span, ~0u), false};
    }

    clear_bins(shared);
    __syncthreads();
    Window orders = Window::covering(min(order_of(0), order_of(length - 1)), length - 1);
    narrow(shared, orders, need, few, [&](Window window) {
        items.for_each([&](Item item) {
            u32 bin = window.bin_of(order_of(opaque(item.column)));
            histogram_add(shared.bins, item.key == keys.first ? bin : bin_count, bin_count);
        });
    });
    u64 first = rank_of(keys.first, orders.first);
    return {first, first + (1u << orders.shift) - 1, true};
}
