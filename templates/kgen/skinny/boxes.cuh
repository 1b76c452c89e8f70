// On sm_90, stages that the copy engine fills, at the word of one thread in each crew.
#pragma once

#include "kgen/hopper/copy.cuh"
#include "kgen/skinny/shared.cuh"

namespace kgen::skinny {

// A step of `rows` rows, as an unswizzled box of u32 lands. It is read as a Shelf is.
template <typename Crew, int rows, int unit_bytes>
struct alignas(128) Box {
    static constexpr int bytes = rows * Crew::units * unit_bytes;
    u8 units[rows][Crew::units][unit_bytes];

    __device__ __forceinline__ void fill(hopper::Barrier landed, const TensorMap &map, u32 row,
                                         u32 unit) {
        hopper::load_box(hopper::shared_address(units), landed, map, row, unit * (unit_bytes / 4));
    }

    template <typename T>
    __device__ __forceinline__ T read(int row, int unit, int i) const {
        return (reinterpret_cast<const T *>(units[matrix::line()][unit]) +
                i)[row * int(sizeof *units / sizeof(T))];
    }
};

// Operands::Stage says how many `bytes` land in it, and Operands::fill takes the barrier that
// counts them in the place of the crew.
template <typename Crew, int stages>
struct BoxCopies {
    // Not in the rings, which the sums overwrite: the GPU may write a barrier's state back long
    // after its last use.
    static __device__ hopper::Barrier landed(const Crew &crew, u32 slot) {
        __shared__ u64 barriers[Crew::count][stages];
        return {hopper::shared_address(&barriers[crew.index][slot])};
    }

    static __device__ bool is_leader() { return threadIdx.x % Crew::threads == 0; }

    static __device__ void open(const Crew &crew) {
        if (is_leader()) {
            for (u32 slot = 0; slot < stages; slot++)
                landed(crew, slot).start(1);
            hopper::yield_to_copies();
        }
        crew.meet();
    }

    template <typename Stage, typename Operands>
    static __device__ __forceinline__ void fill(const Crew &crew, u32 slot, Stage &stage,
                                                const Operands &operands, u32 unit) {
        if (is_leader() && unit < crew.end_unit) {
            landed(crew, slot).arrive_and_expect(Stage::bytes);
            operands.fill(stage, landed(crew, slot), unit);
        }
    }

    static __device__ void wait(const Crew &crew, u32 slot, u32 lap) {
        landed(crew, slot).wait(lap % 2);
    }

    static __device__ void release(const Crew &crew) {
        hopper::yield_to_copies();
        crew.meet();
    }
};

} // namespace kgen::skinny
