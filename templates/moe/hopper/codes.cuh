// Quantised weights have a ring of their own, from which each thread decodes its two rows. A stage
// of it is a *round*: 128 codes of each row, and then their scales and zero points.
#pragma once

#include "fields.cuh"
#include "inputs.cuh"
#include "tokens.cuh"

namespace moe::sm90 {

template <typename Shape>
class CodeFeed {
  public:
    static constexpr int slabs = 2;
    static constexpr bool splits_bands = false;

    // The tile's line whose sums are in this row.
    static __device__ constexpr u32 line_of(u32 row) {
        constexpr u32 n = Shape::lines_in_column;
        return Shape::feeds_product ? column_at(row / n) * n + row % n : row;
    }

  private:
    static constexpr int tile_n = Shape::tile_n, row_count = 2;
    static constexpr int round_elements = slabs * slab_elements;
    static constexpr int row_bytes = round_elements * code_bits / 8;
    static constexpr int blocks = block_size ? (round_elements - 1) / block_size + 1 : 1;
    static constexpr int lane_blocks = blocks > 1 ? slabs : 1; // of those in a round

    using Scales = Fields<tile_n, blocks, Shape::pairs_scales ? 2 : 1>;
    using ZeroPoints = Fields<tile_n, blocks, 1>;
    static constexpr int code_bytes = tile_n * row_bytes, scales_end = code_bytes + Scales::bytes;
    static constexpr int round_bytes =
        (scales_end + (is_integer ? ZeroPoints::bytes : 0) + 1023) / 1024 * 1024;

    using Stage = StageLayout<0, TILE_M, Shape::tile_k / slab_elements>;
    using Stages = Ring<Shape::stages, Stage::bytes, Shape::cluster>;
    using Rounds = Ring<Shape::rounds, round_bytes>;
    using Run = Vector<u32, run_elements / codes_in_word>;

    struct Round {
        Run runs[row_count][slabs];
        Scale scales[row_count][lane_blocks];
        u32 zero_points[row_count][lane_blocks];
    };

    Stages ring;
    Rounds rounds;
    Weights weights;
    u32 column;
    u32 code_place, scale_places[row_count], zero_point_place; // this thread's first, in a stage
    u32 zero_point_bits[row_count];                            // where in its word a first one is

    __device__ u32 round_count() const { return (weights.k - 1) / round_elements + 1; }

    // A row beyond the last repeats it, and its sums are dropped.
    __device__ u32 weight_row(u32 line) const {
        line = min(line, weights.n - 1);
        return Shape::halves == 2 ? line / 2 + line % 2 * (weights.n / 2) : line;
    }

    // Of a row of sums, in the swizzled box. It too only mixes bits, so a row's parts can be apart.
    static __device__ constexpr u32 code_offset(u32 row, u32 byte) {
        u32 line = line_of(row);
        u32 at = (Shape::halves == 2 ? line / 2 + line % 2 * tile_n / 2 : line) * row_bytes + byte;
        return at ^ at / 128 % (row_bytes / 16) * 16;
    }

    __device__ __forceinline__ void fetch_fields(u32 stage, const Weights &expert, u32 first_line,
                                                 u32 round) const {
        u32 first_block = Weights::block_of(round * round_elements);
        // Or the compiler would keep every row's address, in registers that are not there.
        u32 line = opaque(first_line + line_of(Scales::own_row()));
        u32 block = first_block + Scales::own_block();
        Scales::fetch(stage + code_bytes, block < expert.blocks(), [&](u32 down) {
            return expert.scale_address(weight_row(line + line_of(down)), block);
        });
        if (!is_integer || !weights.zero_points)
            return;
        line = opaque(first_line + line_of(ZeroPoints::own_row()));
        block = first_block + ZeroPoints::own_block();
        ZeroPoints::fetch(stage + scales_end, block < expert.blocks(), [&](u32 down) {
            return expert.zero_points +
                   expert.zero_point_offset(weight_row(line + line_of(down)), block);
        });
    }

    // An expert's scales and zero points start at a word.
    __device__ __forceinline__ void open(const Job &job, u32 band) {
        u32 row = band * band_rows + Sums<TILE_M>::row(0), run = lane() % 4;
        u32 block = Weights::block_of(run * run_elements);
        column = 0;
        code_place = opaque(code_offset(row, run * sizeof(Run)));
        zero_point_place = opaque(scales_end + ZeroPoints::offset(row, block));
#pragma unroll
        for (int i = 0; i < row_count; i++) {
            u32 stored = weight_row(job.line + line_of(row + 8 * i));
            u32 half = is_fp8 ? 0 : (stored * weights.blocks() + block) % 2;
            scale_places[i] = opaque(code_bytes + Scales::offset(row + 8 * i, block) + 2 * half);
            zero_point_bits[i] = opaque(8 * u32(weights.zero_point_offset(stored, block)) +
                                        weights.zero_point_shift(stored, block));
        }
    }

  public:
    static constexpr int data_bytes = Stages::data_bytes + Rounds::data_bytes;

    __device__ CodeFeed(u32 data, u32 barriers, const Weights &weights)
        : ring(data, barriers), rounds(data + Stages::data_bytes, barriers + Stages::barrier_bytes),
          weights(weights) {}

    __device__ void start(u32 consumers) const {
        ring.start(consumers);
        rounds.start(consumers, 1 + fetchers);
    }

    // By three waves, numbered from 0.
    __device__ __forceinline__ void copy(u32 wave, Jobs<Shape> &jobs, const TensorMap &input_boxes,
                                         const TensorMap &weight_boxes, const Tokens &) {
        if (wave == 2)
            return copy_inputs<Stage, Shape::cluster>(ring, jobs, input_boxes,
                                                      slabs / Stage::slabs * round_count());
        prefetch_map(weight_boxes);
        for (Job job; jobs.take(job); wave_sync()) {
            Weights expert = weights.of_expert(job.expert);
#pragma unroll 1
            for (u32 round = 0; round < round_count(); round++)
                rounds.claim([&](u32 stage, Barrier landed) {
                    if (threadIdx.x % fetchers == 0) {
                        landed.arrive_and_expect(code_bytes);
                        load_weights(stage, landed, weight_boxes, job.expert,
                                     job.line / Shape::halves, round * row_bytes);
                    }
                    fetch_fields(stage, expert, job.line, round);
                    landed.arrive_after_fetches();
                });
        }
        wait_for_copies();
    }

    // Decoding leaves no time or registers to empty the outbox meanwhile.
    template <typename Outbox>
    __device__ __forceinline__ void sum(Sums<TILE_M> (&sums)[1], const Job &job, u32 band,
                                        Outbox &outbox) {
        outbox.send_all();
        open(job, band);
        sum_decoded_stages<Element, Stage::slabs>(sums, ring, *this, round_count(),
                                                  FirstColumns{job.rows});
        rounds.release();
    }

    __device__ __forceinline__ Round next() {
        Round round;
        // The last round is decoded by now, so no load from it can meet the next copy into it.
        if (column > 0)
            rounds.release();
        u32 stage = rounds.take(), first_block = Weights::block_of(column);
        // A lane's blocks are half a round apart.
        auto for_each_block = [](auto read) {
#pragma unroll
            for (int i = 0; i < row_count * lane_blocks; i++)
                read(i / lane_blocks, i % lane_blocks, i % lane_blocks * blocks / slabs);
        };
#pragma unroll
        for (int i = 0; i < row_count * slabs; i++) {
            u32 step = code_offset(i / slabs * 8, i % slabs * row_bytes / slabs);
            round.runs[i / slabs][i % slabs] =
                read_shared<Run>(stage + (code_place ^ step % 128) + step / 128 * 128);
        }
        for_each_block([&](int row, int own, int block) {
            u32 other_half = is_fp8 ? 0 : (blocks == 1 ? first_block : block) % 2 * 2;
            round.scales[row][own] = read_shared<Scale>(stage + (scale_places[row] ^ other_half) +
                                                        Scales::offset(0, block));
            round.zero_points[row][own] = 1 << (code_bits - 1);
        });
        if (is_integer && weights.zero_points)
            for_each_block([&](int row, int own, int block) {
                u32 word =
                    read_shared<u32>(stage + zero_point_place + ZeroPoints::offset(8 * row, block));
                u32 bit = zero_point_bits[row] + code_bits * (first_block + block);
                round.zero_points[row][own] = (word >> bit % 32) % (1 << code_bits);
            });
        column += round_elements;
        return round;
    }

    static __device__ __forceinline__ void decode(const Round &round, int, int slab,
                                                  Fragment (&fragments)[slab_steps]) {
#pragma unroll
        for (int row = 0; row < row_count; row++) {
            Dequantizer dequantize(round.scales[row][slab % lane_blocks],
                                   round.zero_points[row][slab % lane_blocks]);
#pragma unroll
            for (int word = 0; word < sizeof(Run) / 4; word++) {
                WordPairs pairs = dequantize(round.runs[row][slab].items[word]);
#pragma unroll
                for (int i = 0, pair = word * pairs_in_word; i < pairs_in_word; i++, pair++)
                    fragments[pair / 2].words[pair % 2 * 2 + row] = pairs.items[i];
            }
        }
    }
};

} // namespace moe::sm90
