// One kernel for all cases, so that it is compiled once for each wave size.
#include "cases.h"

using namespace kgen;

using Words = u32[1024];

__device__ u32 place_in_grid() {
    u32 block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    return threadIdx.x +
           blockDim.x * (threadIdx.y + blockDim.y * (threadIdx.z + blockDim.z * block));
}

__device__ void wave_operations(u32 *out) {
    u32 value = out[0];
    u64 votes = wave_ballot(value & 1);
    out[LANE] = lane();
    out[READ] = u32(wave_read(u64(value) << 32, lane() ^ 1) >> 32);
    out[VOTES_LOW] = u32(votes);
    out[VOTES_HIGH] = u32(votes >> 32);
    out[SUM] = wave_sum(value);
    out[LEAST] = wave_min(value);
    out[MOST] = wave_max(value);
    out[PREFIX] = wave_inclusive_sum(value);
}

__device__ void atomics(u32 *data, u32 i) {
    data[16 + atomicAdd(&data[0], 1)] += 1;
    atomicSub(&data[1], 2);
    atomicMax(&data[2], i);
    atomicMin(reinterpret_cast<int *>(&data[3]), -int(i));
    atomicOr(&data[4], 1u << i % 8);
    atomicXor(&data[5], i == 9 ? 6 : 0);
    atomicAdd(&data[7], atomicCAS(&data[6], 0, i + 1) == 0);
    atomicAdd(&data[9], atomicExch(&data[8], 1));
}

__device__ void reduce(u32 *data, u32 i) {
    __shared__ Words sums;
    sums[threadIdx.x] = i;
    for (u32 half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        data[blockIdx.x] = sums[0];
}

__device__ void cluster_sync() {
    cluster_arrive();
    cluster_wait();
}

// In clusters of four.
__device__ void pass_round_cluster(u32 *data, u32 i) {
    __shared__ u32 own;
    own = blockIdx.x;
    dynamic_shared<Words>()[threadIdx.x] = i;
    cluster_sync();
    data[2 * i] = cluster_shared<Words>((blockIdx.x + 1) % 4)[threadIdx.x];
    data[2 * i + 1] = own;
    cluster_sync();
}

// Right only if thread `first` happens to run before thread `second`.
__device__ void race(u32 *data, u32 i, u32 first, u32 second) {
    if (i == first)
        data[1] = 1;
    if (i == second)
        data[0] = data[1];
}

__device__ void misbehave(u32 *data, u32 i, int which) {
    if (which == CASE_RETURN_BEFORE_BARRIER && i != 70)
        __syncthreads();
    if (which == CASE_TWO_BARRIERS && threadIdx.x < 64)
        __syncthreads();
    if (which == CASE_TWO_BARRIERS && threadIdx.x >= 64)
        __syncthreads();
    if (which == CASE_DIVERGED_WAVE && i != 3)
        wave_sync();
    if (which == CASE_DIVERGED_WAVE)
        __syncthreads();
    if (which == CASE_RETURN_BEFORE_CLUSTER_BARRIER && blockIdx.x != 1)
        cluster_sync();
    if (which == CASE_SHARED_OVERRUN)
        dynamic_shared<Words>()[threadIdx.x + 1] = 0;
    if (which == CASE_MISALIGNED_LOAD)
        load_once(reinterpret_cast<Vector<u32, 4> *>(data + 1));
    if (which == CASE_TRAP && blockIdx.x == 1 && threadIdx.x == 5)
        __trap();
}

KGEN_KERNEL cases(u32 *data, int which) {
    u32 i = place_in_grid();
    switch (which) {
    case CASE_INDICES:
        data[i] += 1 + lane();
        return;
    case CASE_WAVE:
        return wave_operations(data + i * WAVE_RESULTS);
    case CASE_ATOMICS:
        return atomics(data, i);
    case CASE_REDUCE:
        return reduce(data, i);
    case CASE_CLUSTER:
        return pass_round_cluster(data, i);
    case CASE_WIDEN:
        data[2 * i] = bit_cast<u32>(to_float(f16{u16(i)}));
        data[2 * i + 1] = bit_cast<u32>(to_float(bf16{u16(i)}));
        return;
    case CASE_NARROW:
        data[2 * i] = from_float<f16>(bit_cast<float>(data[2 * i])).bits;
        data[2 * i + 1] = from_float<bf16>(bit_cast<float>(data[2 * i + 1])).bits;
        return;
    case CASE_RACE_OF_WAVES:
        return race(data, i, 0, wave_size);
    case CASE_RACE_OF_LANES:
        return race(data, i, 0, 1);
    case CASE_RACE_OF_BLOCKS:
        return race(data, i, 0, blockDim.x);
    default:
        return misbehave(data, i, which);
    }
}
