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
        if (KGEN_ONCE && rows > 32)
            hopper::load_box_once(hopper::shared_address(units), landed, map, row,
                                  unit * (unit_bytes / 4));
        else
            hopper::load_box(hopper::shared_address(units), landed, map, row,
                             unit * (unit_bytes / 4));
    }

    template <typename T>
    __device__ __forceinline__ T read(int row, int unit, int i) const {
        return (reinterpret_cast<const T *>(units[matrix::line()][unit]) +
                i)[row * int(sizeof *units / sizeof(T))];
    }
};

// Operands::Stage says how many `bytes` land in it, and Operands::fill takes the barrier that
// counts them in the place of the crew.
template <typename Operands, typename Crew, int stages>
struct BoxCopies {
    struct Stage : Operands::template Stage<Crew> {
        u64 barrier;
        __device__ hopper::Barrier landed() const { return {hopper::shared_address(&barrier)}; }
    };

    static __device__ bool is_leader() { return threadIdx.x % Crew::threads == 0; }

    static __device__ void open(Stage (&ring)[stages], const Crew &crew) {
        if (is_leader()) {
            for (Stage &stage : ring)
                stage.landed().start(1);
            hopper::yield_to_copies();
        }
        crew.meet();
    }

    static __device__ __forceinline__ void fill(Stage &stage, const Crew &crew,
                                                const Operands &operands, u32 unit) {
        if (is_leader() && unit < crew.end_unit) {
            stage.landed().arrive_and_expect(Stage::bytes);
            operands.fill(stage, stage.landed(), unit);
        }
    }

    static __device__ void wait(Stage &stage, const Crew &, u32 lap) {
        stage.landed().wait(lap % 2);
    }

    static __device__ void release(const Crew &crew) {
        hopper::yield_to_copies();
        crew.meet();
    }
};

} // namespace kgen::skinny
