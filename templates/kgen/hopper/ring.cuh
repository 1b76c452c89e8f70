// A ring of stages in shared memory, which one thread fills and the consuming waves empty.
#pragma once

#include "kgen/hopper/copy.cuh"

namespace kgen::hopper {

// Each thread has its own copy, and all go round in the same order. With a `cluster`, a stage is
// free once every block is done with it, so a copy may land in them all.
template <int stages, int stage_bytes, int cluster = 1>
class Ring {
    u32 data, barriers;
    u32 index = 0, parity = 0, oldest = 0;

    __device__ Barrier filled(u32 stage) const { return {barriers + stage * Barrier::bytes}; }
    __device__ Barrier emptied(u32 stage) const { return filled(stages + stage); }

    __device__ u32 advance() {
        u32 stage = data + index * stage_bytes;
        if (++index == stages)
            index = 0, parity ^= 1;
        return stage;
    }

  public:
    static constexpr int data_bytes = stages * stage_bytes;
    static constexpr int barrier_bytes = 2 * stages * Barrier::bytes;

    __device__ Ring(u32 data, u32 barriers) : data(data), barriers(barriers) {}

    // By one thread, before publish_barriers.
    __device__ void start(u32 consuming_groups, u32 arrivals_to_fill = 1) const {
#pragma unroll
        for (int stage = 0; stage < stages; stage++) {
            filled(stage).start(arrivals_to_fill);
            emptied(stage).start(consuming_groups * (group_threads / wave_size) * cluster);
        }
    }

    // Calls write(address, barrier) once the next stage is free. It must arrive at the barrier.
    template <typename Write>
    __device__ void claim(Write write) {
        emptied(index).wait(parity ^ 1);
        Barrier landed = filled(index);
        write(advance(), landed);
    }

    // The same for a load that only starts copies, of which `bytes` land in this block.
    template <typename Load>
    __device__ void fill(Load load, u32 bytes = stage_bytes) {
        claim([&](u32 stage, Barrier landed) {
            landed.arrive_and_expect(bytes);
            load(stage, landed);
        });
    }

    // The filling thread's last call: a block must not end while others still signal to it.
    __device__ void drain() {
        for (int i = 0; cluster > 1 && i < stages; i++, advance())
            emptied(index).wait(parity ^ 1);
    }

    // The address of the next stage, once it is full.
    __device__ u32 take() {
        filled(index).wait(parity);
        return advance();
    }

    // The oldest stage that this wave has taken. Every lane calls it.
    __device__ void release() {
        if (cluster == 1 && lane() == 0)
            emptied(oldest).arrive();
        if (cluster > 1 && lane() < cluster)
            emptied(oldest).arrive_at(lane());
        if (++oldest == stages)
            oldest = 0;
    }

    // The same with no cluster, for a ring whose start() counted every lane as a wave.
    __device__ void release_by_lane() {
        emptied(oldest).arrive();
        if (++oldest == stages)
            oldest = 0;
    }
};

} // namespace kgen::hopper
