// The second product and the combination. A block makes a few columns of one token's y.
//
// Its tile has those columns' rows of weights from several experts, slot by slot, and its tokens
// are the same slots' rows of h. Only the sums where the two slots agree are used.
#include "router.cuh"
#include "skinny/product.cuh"

using namespace moe;

constexpr u32 hidden = FEW_HIDDEN, inter = FEW_INTER;

constexpr u32 columns = GEMV_COLUMNS, tile_slots = FC2_TILE_N / columns;
constexpr u32 wave_slots = matrix::a_lines > columns ? matrix::a_lines / columns : 1;

using Product = few::Product<wave_slots, FC2_TILE_N, FC2_STAGES, FC2_STAGED, inter>;

KGEN_KERNEL moe_gemv_fc2(const Element *h, const Element *router_logits,
                         const Element *router_weights, const void *fc2_weight,
                         const Scale *fc2_scale, const u8 *fc2_zero_point, const Element *fc2_bias,
                         Element *y, u32 experts, u32 top_k) {
    __shared__ u32 chosen[GEMV_SLOTS];
    __shared__ float shares[GEMV_SLOTS], results[FC2_TILE_N];
    u32 token = blockIdx.y, first_column = blockIdx.x * columns;
    auto column_at = [&](u32 row) { return min(first_column + row % columns, hidden - 1); };

    // fc1 lets this start only after its own wait, so all but h is ready.
    Router router = {router_logits, router_weights, experts, top_k};
    Ranking ranking = router.ranking(token);
    auto weigh = [&] {
        if (threadIdx.x >= KGEN_THREADS - wave_size)
            router.route(token, [&](u32 slot, u32 expert, float weight) {
                chosen[slot] = expert;
                shares[slot] = weight;
                if (fc2_bias)
                    prefetch(fc2_bias + u64(expert) * hidden + first_column);
            });
    };

    Weights all = {static_cast<const u8 *>(fc2_weight), fc2_scale, fc2_zero_point, hidden, inter};
    Product product(all);
    Ranking::Rank last = 0;
    float total = 0;
#pragma unroll 1
    for (u32 first = 0; first < (GEMV_SLOTS > tile_slots ? top_k : 1); first += tile_slots) {
        u32 slots = min(top_k - first, tile_slots), expert = 0;
#pragma unroll 1
        for (u32 slot = 0; slot < slots; slot++) {
            last = ranking.after(last);
            expert = slot == u32(lane()) ? Ranking::expert_of(last) : expert;
        }
        product.start(slots * columns, [&](u32 row) {
            return few::Line<inter>(all, wave_read(expert, row / columns), column_at(row));
        });
        if (first == 0)
            weigh();
        wait_for_previous_kernel();
        product.take_tokens(
            slots, [&](u32 slot) { return h + u64(token * top_k + first + slot) * inter; },
            product.first_row() / columns);
        let_next_kernel_start();
        product.multiply();

        product.finish(wave_slots, [&](u32 own, u32 row, const Packed<float, 4> &sums) {
            u32 slot = row / columns;
            if (own != slot % wave_slots || slot >= slots)
                return;
            Vector<u32, sizeof(Element)> bias = {};
            if (fc2_bias && first_column + row % columns < hidden)
                bias = *reinterpret_cast<const decltype(bias) *>(
                    fc2_bias + u64(chosen[first + slot]) * hidden + column_at(row));
#pragma unroll
            for (int i = 0; i < 4; i++)
                results[row + i] = sums[i] + bit_cast<Packed<Element, 4>>(bias)[i];
        });
        __syncthreads();
        // An expert with no weight adds nothing, even if its result overflowed.
#pragma unroll
        for (u32 slot = 0; slot < tile_slots; slot++)
            if (threadIdx.x < columns && slot < slots && shares[first + slot] != 0)
                total = fmaf(shares[first + slot], results[slot * columns + threadIdx.x], total);
    }
    if (threadIdx.x < columns && first_column + threadIdx.x < hidden)
        y[u64(token) * hidden + first_column + threadIdx.x] = from_float<Element>(total);
}
