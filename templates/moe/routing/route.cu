// A wave routes a token.
#include "router.cuh"

using namespace moe;

KGEN_KERNEL moe_route(const DTYPE_T *router_logits, const DTYPE_T *router_weights,
                      u16 *pair_experts, float *pair_weights, u32 tokens, u32 experts, u32 top_k) {
    wait_for_previous_kernel();
    let_next_kernel_start();
    u32 token = blockIdx.x * (KGEN_THREADS / wave_size) + threadIdx.x / wave_size;
    if (token >= tokens)
        return;
    Router router = {router_logits, router_weights, experts, top_k};
    router.route(token, [&](u32 slot, u32 expert, float weight) {
        pair_experts[token * top_k + slot] = u16(expert);
        pair_weights[token * top_k + slot] = weight;
    });
}
