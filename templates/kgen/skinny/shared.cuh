// The main loop in which rows are copied into rings of stages in shared memory.
#pragma once

#include "kgen/memory.cuh"
#include "kgen/skinny/tile.cuh"
#if __CUDA_ARCH__ == 900
#include "kgen/hopper/barrier.cuh"
#endif

namespace kgen::skinny {

// The waves that fill a ring together: one, the block's, or on sm_90 four of a single team. More
// waves read longer runs of each row, which suits the memory, but wait for each other.
template <typename Tile, int waves>
struct Crew {
    static constexpr int threads = waves * wave_size, count = KGEN_THREADS / threads;
    static constexpr int turns = waves == 1 ? 1 : waves / Tile::teams, units = turns * Tile::depth;
    static constexpr int rows = waves == 1 ? Tile::wave_rows : Tile::rows, tokens = Tile::tokens;

    u32 index, first_row, first_unit, end_unit;

    __device__ explicit Crew(const Tile &tile)
        : index(count == 1 ? 0 : tile.wave / waves), first_row(waves == 1 ? tile.first_row : 0),
          first_unit(tile.first_unit + (count == 1 ? 0 : tile.turn / turns * units)),
          end_unit(tile.end_unit) {}

    __device__ __forceinline__ void meet() const {
        if constexpr (waves == 1)
            wave_sync();
#if __CUDA_ARCH__ == 900
        else if constexpr (count > 1)
            hopper::group_sync(index);
#endif
        else
            __syncthreads();
    }
};

// A step of `rows` rows, in which a unit is `unit_pieces` Chunks or u32s.
template <typename Crew, int rows, typename Piece, int unit_pieces>
class Shelf {
    static constexpr int row_pieces = Crew::units * unit_pieces, count = rows * row_pieces;
    static_assert(Crew::threads % row_pieces == 0, "a thread keeps its place in a row");

    // The padding puts the units of a row in different banks.
    alignas(Chunk) Piece pieces[Crew::units][(rows + (Crew::units > 1)) * unit_pieces];

  public:
    // Row r starts offset(r) bytes from `base`. It has zeros after its `length` pieces, and so have
    // the rows from `row_count` on: many copies from one address would queue up in the L2.
    template <typename Offset>
    __device__ __forceinline__ void fill(const Crew &crew, u32 unit, const u8 *base, u32 length,
                                         u32 row_count, Offset offset) {
        u32 thread = threadIdx.x % Crew::threads, along = thread % row_pieces;
        u32 piece = unit * unit_pieces + along;
        u32 end_row = piece < min(length, crew.end_unit * unit_pieces) ? row_count : 0;
        const u8 *column = base + u64(piece) * sizeof(Piece);
#pragma unroll
        for (int i = 0; i < count; i += Crew::threads) {
            u32 row = i / row_pieces + thread / row_pieces;
            if (i + Crew::threads <= count || row < rows)
                copy_piece_of_row(
                    &pieces[along / unit_pieces][row * unit_pieces + along % unit_pieces],
                    reinterpret_cast<const Piece *>(column + offset(row)), row < end_row);
        }
    }

    // The ith T of a unit, in the lane's line of those that start at `row`.
    template <typename T>
    __device__ __forceinline__ T read(int row, int unit, int i) const {
        return (reinterpret_cast<const T *>(&pieces[unit][matrix::line() * unit_pieces]) +
                i)[row * unit_pieces * int(sizeof(Piece) / sizeof(T))];
    }
};

// For stages of Shelves, which each thread of the crew has a part in filling.
template <typename Crew, int stages>
struct ThreadCopies {
    static __device__ void open(const Crew &) {}

    template <typename Stage, typename Operands>
    static __device__ __forceinline__ void fill(const Crew &crew, u32 /*slot*/, Stage &stage,
                                                const Operands &operands, u32 unit) {
        if (unit < crew.end_unit)
            operands.fill(stage, crew, unit);
        end_batch_of_copies();
    }

    static __device__ __forceinline__ void wait(const Crew &crew, u32 /*slot*/, u32 /*lap*/) {
        wait_for_batches_of_copies<stages - 1>();
        crew.meet();
    }

    static __device__ void release(const Crew &crew) { crew.meet(); }
};

// A ring for each crew. A stage is filled again after its products, among which its reads can hide.
template <typename Tile, typename Operands, int stages, int crew_waves,
          template <typename, int> typename Copier = ThreadCopies>
class Rings {
    using OwnCrew = Crew<Tile, crew_waves>;
    using Copies = Copier<OwnCrew, stages>;
    using Ring = typename Operands::template Stage<OwnCrew>[stages];

    OwnCrew crew;
    Ring &ring;

  public:
    static constexpr int bytes = OwnCrew::count * sizeof(Ring);

    // This may come before wait_for_previous_kernel().
    __device__ explicit Rings(const Tile &tile)
        : crew(tile), ring(dynamic_shared<Ring[OwnCrew::count]>()[crew.index]) {
        Copies::open(crew);
    }

    // The next kernel may start a round before the last copies do, which is about what it takes.
    __device__ __forceinline__ void sum(Tile &tile, const Operands &operands) {
        constexpr u32 lap_units = stages * Tile::round_units;
#pragma unroll 1
        for (u32 slot = 0; slot < stages; slot++)
            Copies::fill(crew, slot, ring[slot], operands,
                         crew.first_unit + slot * Tile::round_units);

        int row = tile.first_row - crew.first_row, own = tile.turn % crew.turns * Tile::depth;
#pragma unroll 1
        for (u32 unit = crew.first_unit, slot = 0, lap = 0; unit < tile.end_unit;
             unit += Tile::round_units) {
            auto &stage = ring[slot];
            if (unit + lap_units + Tile::round_units >= tile.end_unit)
                let_next_kernel_start();
            Copies::wait(crew, slot, lap);
            typename Tile::template Step<Operands> step;
            step.take([&](int r, int i) { return operands.read_weights(stage, row + r, own + i); },
                      [&](int r, int i) { return operands.read_tokens(stage, r, own + i); });
            tile.multiply(operands, step);
            if (unit + lap_units < tile.end_unit)
                Copies::release(crew);
            Copies::fill(crew, slot, stage, operands, unit + lap_units);
            if (++slot == stages)
                slot = 0, lap++;
        }
        let_next_kernel_start();
        __syncthreads(); // the sums take the rings' place
    }
};

} // namespace kgen::skinny
