// Barriers in shared memory, and the roles that a block's waves take. Here an address in shared
// memory is a u32, as the instructions take it.
#pragma once

namespace kgen::hopper {

// Four waves that multiply together. The first thread's number is a multiple of this.
constexpr int group_threads = 128;

// The same in every lane, and the compiler knows it.
__device__ inline u32 group_index() {
    return wave_read(threadIdx.x / group_threads, 0);
}

__device__ inline void group_sync(u32 group) {
    asm volatile("bar.sync %0, %1;" ::"r"(group + 1), "n"(group_threads) : "memory");
}

// Each wait of a group ends with one signal from another, and a second signal must not come first.
__device__ inline void wait_for_group(u32 own_group) {
    asm volatile("bar.sync %0, %1;" ::"r"(own_group + 8), "n"(2 * group_threads) : "memory");
}

__device__ inline void signal_to_group(u32 group) {
    asm volatile("bar.arrive %0, %1;" ::"r"(group + 8), "n"(2 * group_threads) : "memory");
}

// A block of one producing group and `consumers` others moves the former's registers to the latter,
// but for those that it `keeps`. The stage needs `occupancy: 1`, and each role must be one branch
// of an if.
template <int consumers, int keeps = consumers == 2 ? 40 : 32>
__device__ inline void give_registers() {
    if constexpr (consumers > 1)
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(keeps));
}

template <int consumers, int keeps = consumers == 2 ? 40 : 32>
__device__ inline void take_registers() {
    constexpr int all = 512 / (consumers + 1) / 8 * 8 * (consumers + 1);
    if constexpr (consumers > 1)
        asm volatile(
            "setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"((all - keeps) / consumers / 8 * 8));
}

__device__ inline u32 shared_address(const void *pointer) {
    return u32(__cvta_generic_to_shared(pointer));
}

// The stage's `shared` bytes, aligned as swizzled tiles must be.
__device__ inline u32 shared_start() {
    extern __shared__ __align__(1024) u8 kgen_aligned_shared[];
    return shared_address(kgen_aligned_shared);
}

// A phase ends once all its arrivals, and all the bytes that they announced, have come. Its own
// bytes must hold nothing else, even after its last use.
struct Barrier {
    static constexpr int bytes = 8;
    u32 address;

    __device__ void start(u32 arrivals) const {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals)
                     : "memory");
    }

    __device__ void arrive() const {
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory");
    }

    // Later, once what this thread has fetched into pockets is there.
    __device__ void arrive_after_fetches() const {
        asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(address)
                     : "memory");
    }

    // At the same barrier in a block of the cluster.
    __device__ void arrive_at(u32 rank) const {
        asm volatile("{ .reg .b32 there; mapa.shared::cluster.u32 there, %0, %1;\n"
                     "  mbarrier.arrive.shared::cluster.b64 _, [there]; }" ::"r"(address),
                     "r"(rank)
                     : "memory");
    }

    __device__ void arrive_and_expect(u32 copied_bytes) const {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address),
                     "r"(copied_bytes)
                     : "memory");
    }

    // For the end of a phase, by its number's lowest bit. The one before the first has ended.
    __device__ void wait(u32 parity) const {
        asm volatile("{ .reg .pred ended;\n"
                     "  again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;\n"
                     "  @!ended bra again; }" ::"r"(address),
                     "r"(parity)
                     : "memory");
    }
};

// Every thread of the cluster calls this, between the start of its barriers and their first use.
template <int cluster>
__device__ inline void publish_barriers() {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    __syncthreads();
    if constexpr (cluster > 1)
        asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

} // namespace kgen::hopper
