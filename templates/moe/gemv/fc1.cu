// The first product and the activation for one pair, whose expert each block works out for itself.
#include "router.cuh"
#include "skinny/first.cuh"

using namespace moe;

using First = few::First<FEW_HIDDEN, FEW_INTER, FC1_TILE_N>;

// A sector at a time.
__device__ inline void prefetch_row(const Element *row, u32 length) {
    constexpr u32 run = 32 / sizeof(Element);
#pragma unroll 1
    for (u32 i = threadIdx.x * run; i < length; i += KGEN_THREADS * run)
        prefetch(row + i);
}

KGEN_KERNEL moe_gemv_fc1(const Element *x, const Element *router_logits, const void *fc1_weight,
                         const Scale *fc1_scale, const u8 *fc1_zero_point, const Element *fc1_bias,
                         Element *h, u32 experts, u32 top_k, float alpha, float beta, float limit) {
    u32 first_line = blockIdx.x * FC1_TILE_N, slot = blockIdx.y, token = blockIdx.z;
    const Element *row = x + u64(token) * First::k;
    if (blockIdx.x < 4 && slot == 0) {
        prefetch_row(router_logits + u64(token) * experts, experts);
        prefetch_row(row, First::k);
    }
    Weights all = {static_cast<const u8 *>(fc1_weight), fc1_scale, fc1_zero_point, First::n,
                   First::k};
    First first = {all, fc1_bias, {alpha, beta, limit}, h};
    few::Product<1, FC1_TILE_N, FC1_STAGES, FC1_STAGED, First::k> product(all);

    wait_for_previous_kernel();
    u32 expert = Router{router_logits, nullptr, experts, top_k}.expert_in(token, slot);
    first.start(product, expert, first_line);
    product.take_tokens(1, [&](u32) { return row; });
    let_next_kernel_start();
    product.multiply();
    product.finish(1, [&](u32, u32 line, const Packed<float, 4> &sums) {
        first.put(expert, token * top_k + slot, first_line + line, sums);
    });
}
