// Each thread writes one result for each of these. The reference uses no warp function.
enum {
    kRead,
    kUp,
    kDown,
    kXor,
    kWide,
    kBallot,
    kVotes,
    kEvenLanes,
    kOneWarp,
    kActive,
    kMatch,
    kSum,
    kPartSum,
    kShared,
    kCount,
    kAfterReturn,
    kResults
};

constexpr unsigned kEven = 0x55555555, kLow = 0xfff;

__global__ void warps(const unsigned *x, unsigned *y) {
    __shared__ unsigned passed[1024];
    const int thread = threadIdx.y * blockDim.x + threadIdx.x, lane = thread % warpSize;
    const int here = min(32, int(blockDim.x * blockDim.y) - (thread - lane));
    const unsigned own = x[thread], all = here == 32 ? ~0u : (1u << here) - 1;
    y += thread * kResults;
    for (int i = 0; i < kResults; i++)
        y[i] = 0;

    y[kRead] = __shfl_sync(all, own, own % 64, 8);
    y[kUp] = __shfl_up_sync(all, own, 3);
    y[kDown] = __float_as_uint(__shfl_down_sync(all, __uint_as_float(own / 4), 5, 16));
    y[kXor] = __shfl_xor_sync(all, own, 9, 8);
    y[kWide] = __shfl_sync(all, (unsigned long long)own << 24, 5) >> 28;
    y[kBallot] = __ballot_sync(all, own & 2);
    y[kVotes] = 2 * __any_sync(all, own % 32 == 0) + __all_sync(all, own % 32 != 1);
    if (lane % 2 == 0)
        y[kEvenLanes] = __shfl_xor_sync(all & kEven, own, 2) + __ballot_sync(all & kEven, own & 1);
    if (thread / 32 == 1)
        y[kOneWarp] = __shfl_sync(all, own, 0);
    __syncwarp(all);
    if (own % 3 == 0) {
        unsigned active = __activemask();
        y[kActive] = (active >> lane & 1) + (__ballot_sync(active, 1) == active) +
                     (__shfl_sync(active, own, __ffs(active) - 1) % 3 == 0);
    }
    y[kMatch] = __match_any_sync(all, own % 5);
    y[kSum] = __reduce_add_sync(all, own);
    if (lane < 12)
        y[kPartSum] = __reduce_max_sync(kLow, int(own));
    passed[thread] = own;
    __syncwarp(all);
    y[kShared] = passed[thread ^ 7];
    y[kCount] = __syncthreads_count(own & 1) * 4 + !!__syncthreads_or(own % 64 == 0) * 2 +
                !!__syncthreads_and(own % 64 != 1);
    if (lane >= 8)
        return;
    y[kAfterReturn] = __ballot_sync(0xffffffff, own & 4);
}

__global__ void warps_slowly(const unsigned *x, unsigned *y, int threads) {
    const int thread = blockIdx.x, lane = thread % 32, here = min(32, threads - (thread - lane));
    const unsigned *warp = x + thread - lane, own = x[thread];
    y += thread * kResults;
    for (int i = 0; i < kResults; i++)
        y[i] = 0;
    y[kRead] = warp[lane / 8 * 8 + own % 8];
    y[kUp] = warp[lane >= 3 ? lane - 3 : lane];
    y[kDown] = warp[lane % 16 < 11 ? lane + 5 : lane] / 4;
    y[kXor] = warp[lane & 8 ? lane ^ 9 : lane];
    y[kWide] = warp[5] >> 4;
    y[kEvenLanes] = lane % 2 ? 0 : warp[lane ^ 2];
    y[kOneWarp] = thread / 32 == 1 ? warp[0] : 0;
    y[kActive] = own % 3 == 0 ? 3 : 0;
    y[kPartSum] = lane < 12 ? own : 0;
    y[kShared] = warp[lane ^ 7];
    bool any = false, every = true;
    for (int i = 0; i < here; i++) {
        y[kBallot] |= (warp[i] >> 1 & 1) << i;
        any |= warp[i] % 32 == 0;
        every &= warp[i] % 32 != 1;
        y[kEvenLanes] += lane % 2 || i % 2 ? 0 : (warp[i] & 1) << i;
        y[kMatch] |= unsigned(warp[i] % 5 == own % 5) << i;
        y[kSum] += warp[i];
        y[kPartSum] = lane < 12 && i < 12 ? max(int(y[kPartSum]), int(warp[i])) : y[kPartSum];
        y[kAfterReturn] |= lane < 8 && i < 8 ? (warp[i] >> 2 & 1) << i : 0;
    }
    y[kVotes] = 2 * any + every;
    any = false, every = true;
    for (int i = 0; i < threads; i++) {
        y[kCount] += 4 * (x[i] & 1);
        any |= x[i] % 64 == 0;
        every &= x[i] % 64 != 1;
    }
    y[kCount] += 2 * any + every;
}
