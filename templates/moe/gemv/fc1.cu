// The first product and the activation for one pair, whose expert each block works out for itself.
#include "router.cuh"
#include "skinny/first.cuh"

using namespace moe;

constexpr u32 hidden = FEW_HIDDEN, inter = FEW_INTER;

KGEN_KERNEL moe_gemv_fc1(const Element *x, const Element *router_logits, const void *fc1_weight,
                         const Scale *fc1_scale, const u8 *fc1_zero_point, const Element *fc1_bias,
                         Element *h, u32 experts, u32 top_k, float alpha, float beta, float limit) {
    u32 slot = blockIdx.y, token = blockIdx.z;
    const Element *row = x + u64(token) * hidden;
    if (blockIdx.x < 4 && slot == 0) {
        constexpr u32 run = 32 / sizeof(Element);
        for (u32 i = threadIdx.x * run; i < experts; i += KGEN_THREADS * run)
            prefetch(router_logits + u64(token) * experts + i);
        for (u32 i = threadIdx.x * run; i < hidden; i += KGEN_THREADS * run)
            prefetch(row + i);
    }
    wait_for_previous_kernel();
    u32 expert = Router{router_logits, nullptr, experts, top_k}.expert_in(token, slot);
    few::first_product<1>(
        {static_cast<const u8 *>(fc1_weight), fc1_scale, fc1_zero_point, inter * lines_in_column,
         hidden},
        fc1_bias, expert, {alpha, beta, limit}, 1, [&](u32) { return row; },
        h + u64(token * top_k + slot) * inter);
}
