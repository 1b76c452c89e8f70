using namespace kgen;

constexpr u32 threads = KGEN_THREADS, spare_bin = 16;

__device__ void bit_counts_are_signed() {
    static_assert(is_same<decltype(__popc(1u) + __popcll(1ull) + __ffs(1) + __clz(1)), int>);
}

struct Shared {
    Vector<u32, 2> pairs[threads];
    u32 bins[threads], count;
};

__device__ u32 bin_of(u32 value) {
    return min(value % 23, spare_bin);
}

__device__ u32 fold(u64 votes) {
    return u32(votes) * 3 + u32(votes >> 32);
}

__device__ u32 count_in_bins(Shared &shared, u32 mine) {
    shared.bins[threadIdx.x] = 0;
    __syncthreads();
    histogram_add(shared.bins, bin_of(mine), spare_bin);
    __syncthreads();
    return threadIdx.x < spare_bin ? shared.bins[threadIdx.x] : 0;
}

// The odd values arrive in any order, so the result is their sum.
__device__ u32 append_odd_values(Shared &shared, u32 mine) {
    if (threadIdx.x == 0)
        shared.count = 0;
    __syncthreads();
    SharedWriter<true> writer(shared.pairs + atomic_add_alone(&shared.count, mine & 1));
    writer.put_if(mine & 1, mine, threadIdx.x);
    __syncthreads();
    u32 sum = 0;
    for (u32 i = 0; i < shared.count; i++)
        sum += shared.pairs[i].items[0] ^ shared.pairs[i].items[1];
    return sum;
}

KGEN_KERNEL together(const u32 *x, u32 *y) {
    u32 at = blockIdx.x * threads + threadIdx.x, mine = x[at];
    Shared &shared = dynamic_shared<Shared>();
    y[at] = WORD == WORD_SUM           ? wave_sum(mine)
            : WORD == WORD_LEAST       ? wave_min(mine)
            : WORD == WORD_MOST        ? wave_max(mine)
            : WORD == WORD_RUNNING_SUM ? wave_inclusive_sum(mine)
            : WORD == WORD_READ_FIXED  ? wave_read(mine, wave_size - 3)
            : WORD == WORD_READ_ANY    ? wave_read(mine, int((mine + lane()) % wave_size))
            : WORD == WORD_BALLOT      ? fold(wave_ballot(mine & 1))
            : WORD == WORD_HISTOGRAM   ? count_in_bins(shared, mine)
                                       : append_odd_values(shared, mine);
}

KGEN_KERNEL alone(const u32 *x, u32 *y) {
    const u32 *block = x + size_t(blockIdx.x) * threads;
    u32 my_lane = threadIdx.x % wave_size, sum = 0, least = ~0u, most = 0, running_sum = 0;
    const u32 *wave = block + threadIdx.x - my_lane;
    u64 votes = 0;
    for (u32 i = 0; i < wave_size; i++) {
        sum += wave[i];
        least = min(least, wave[i]);
        most = max(most, wave[i]);
        running_sum += i <= my_lane ? wave[i] : 0;
        votes |= u64(wave[i] & 1) << i;
    }
    u32 in_my_bin = 0, odd_sum = 0;
    for (u32 i = 0; i < threads; i++) {
        in_my_bin += bin_of(block[i]) == threadIdx.x && threadIdx.x < spare_bin;
        odd_sum += block[i] & 1 ? block[i] ^ i : 0;
    }
    y[blockIdx.x * threads + threadIdx.x] = WORD == WORD_SUM           ? sum
                                            : WORD == WORD_LEAST       ? least
                                            : WORD == WORD_MOST        ? most
                                            : WORD == WORD_RUNNING_SUM ? running_sum
                                            : WORD == WORD_READ_FIXED  ? wave[wave_size - 3]
                                            : WORD == WORD_READ_ANY
                                                ? wave[(wave[my_lane] + my_lane) % wave_size]
                                            : WORD == WORD_BALLOT    ? fold(votes)
                                            : WORD == WORD_HISTOGRAM ? in_my_bin
                                                                     : odd_sum;
}
