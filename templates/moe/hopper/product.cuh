// Either product on sm_90. The last four waves hand out jobs and copy their operands, while each
// other four multiply a band of the weights. The copies run on into the next job meanwhile.
#pragma once

#include "output.cuh"
#if WEIGHT_TYPE == WEIGHT_TYPE_FLOAT
#include "floats.cuh"
#else
#include "codes.cuh"
#endif

namespace moe::sm90 {

// Shape has these constants, beside the product's params and the sizes of its rings:
//
//     halves, lines_in_column    2 for the chunked layout; 2 for SwiGLU; else 1
//     feeds_product              its output is another product's input, and so in order.cuh's order
//     gathers                    its rows come from `tokens`, and not from `input_boxes`
//     pairs_scales               16-bit scales of neighbouring blocks share a word in every row
template <typename Shape>
struct Product {
    static constexpr int consumers = KGEN_THREADS / group_threads - 1;
    static_assert(Shape::tile_n == consumers * band_rows, "each group multiplies one band");
    static constexpr bool moves_registers = KGEN_OCCUPANCY == 1;
    static constexpr int kept_registers = Shape::gathers  ? 32 + (TILE_M + 63) / 64 * 8
                                          : consumers > 2 ? 32
                                                          : 40;
#if WEIGHT_TYPE == WEIGHT_TYPE_FLOAT
    using Feed = FloatFeed<Shape>;
#else
    using Feed = CodeFeed<Shape>;
#endif

    const TensorMap &input_boxes, &weight_boxes;
    Weights weights;
    const RowTile *tiles;
    const u32 *tile_count;
    u32 *drawn;
    Element *output;
    Tokens tokens;

    // bias(expert, line) is added to that line's sums. `finish` is the Outbox's.
    template <typename Bias, typename Finish>
    __device__ __forceinline__ void run(Bias bias, Finish finish) const {
        using Outbox = sm90::Outbox<Shape::outbox_rows, Shape::lines_in_column, Finish>;
        u32 outboxes = shared_start() + Feed::data_bytes, group = group_index();
        u32 queue = outboxes + consumers * Outbox::bytes;
        Jobs<Shape> jobs(queue);
        Feed feed(shared_start(), queue + jobs.bytes, weights);
        if (threadIdx.x == 0) {
            jobs.start();
            feed.start(consumers);
        }
        publish_barriers<Shape::cluster>();

        if (group == consumers) {
            give_registers<moves_registers ? consumers : 1, kept_registers>();
            u32 wave = wave_read(threadIdx.x % group_threads / wave_size, 0);
            if (wave == 3)
                jobs.hand_out(tiles, tile_count, drawn, weights.n);
            else
                feed.copy(wave, jobs, input_boxes, weight_boxes, tokens);
        } else {
            take_registers<moves_registers ? consumers : 1, kept_registers>();
            wait_for_previous_kernel();
            let_next_kernel_start();
            Outbox outbox(outboxes, group, output, weights.n / Shape::lines_in_column, finish);
            consume(jobs, feed, outbox, group, bias);
        }
    }

    template <typename Outbox, typename Bias>
    __device__ __forceinline__ void consume(Jobs<Shape> &jobs, Feed &feed, Outbox &outbox, u32 band,
                                            Bias bias) const {
        Sums<TILE_M> sums[1];
        for (Job job; jobs.take(job);) {
            auto bias_of = [&](u32 row) {
                u32 line = job.line + Feed::line_of(band * band_rows + row);
                return bias(job.expert, min(line, weights.n - 1));
            };
            float biases[2] = {bias_of(sums->row(0)), bias_of(sums->row(2))};
            feed.sum(sums, job, band, outbox);
            outbox.put(*sums, biases, job, job.line + band * band_rows);
        }
        outbox.send_all();
    }
};

} // namespace moe::sm90
