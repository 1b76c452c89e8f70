// The path for every target. A run's queries stay in shared memory, and gemm's main loop takes all
// its tiles of keys as the steps of one product, so that the copies never pause between tiles.
#include "kgen/product/loop.cuh"
#include "kgen/product/order.cuh"
#include "maxima.cuh"
#include "schedule.cuh"
#include "tiled_sources.cuh"

using namespace kgen::product;

using Logits = TileSums<TILE_M, TILE_N, WAVES_DOWN>;
using QuerySlab = Slab<DTYPE_T, TILE_M, slab_chunks>;
using KeySlab = Slab<DTYPE_T, TILE_N, slab_chunks>;

struct Shared {
    QuerySlab queries[slabs];
    union {
        KeySlab keys[STAGES];
        float gathered[PACK];
    };
};

__device__ __forceinline__ void load_queries(QuerySlab *to, const QuerySource &source) {
    Decoder<QuerySlab, QuerySource> loader(to, source);
    Copies<1, 0> none;
    loader.begin(0);
#pragma unroll 1
    for (u32 slab = 0; slab < slabs; slab++)
        put_step(loader, slab, slab, none);
}

__device__ __forceinline__ auto key_loader(KeySlab *to, const Sequence &k, const Run &run) {
    if constexpr (KEYS_ARE_NEAR)
        return plain_loader(to, NearKeys(k, run));
    else
        return Decoder<KeySlab, FarKeys>(to, {{}, k, run.first_key, run.end_key});
}

template <typename Keys>
__device__ __forceinline__ void multiply(const Problem &problem, const Run &run, Shared &shared,
                                         Keys keys, float *largest) {
    int visible[Logits::rows];
#pragma unroll
    for (int i = 0; i < Logits::rows; i++)
        visible[i] = run.keys_left(problem, Logits::row(i), Logits::column(0));

    Logits logits;
    Resident<QuerySlab, slabs> queries = {shared.queries};
    u32 tiles = (run.end_key - run.first_key + TILE_N - 1) / TILE_N;
    sum_products<STAGES>(logits, queries, keys, 0, tiles * slabs, [&](u32 step) {
        if (step % slabs != slabs - 1)
            return;
        take_sums<Logits::rows, Logits::runs<matrix::run> * matrix::run>(
            largest, visible,
            [&](int row, int i) { return logits.run(row, i / matrix::run)[i % matrix::run]; },
            [](int i) { return i / matrix::run * matrix::lines + i % matrix::run; });
        logits = {};
    });
}

KGEN_KERNEL qk_max_logit_tiled(const DTYPE_T *q, const DTYPE_T *k, float *max_logit, u32 batch,
                               u32 seq_q, u32 seq_kv, u32 heads, u32 kv_heads, u32 head_dim,
                               u32 pieces, float scale) {
    const Problem problem = {batch, seq_q, seq_kv, heads, kv_heads};
    Shared &shared = dynamic_shared<Shared>();
    Maxima<Logits::rows> maxima(shared.gathered, threadIdx.x, max_logit, scale);
    auto row = [](int i) { return Logits::row(i); };
    auto meet = [] { __syncthreads(); };
    u32 first = tile_of_block<1, DIES>(blockIdx.x, 1, gridDim.x).column;
    wait_for_previous_kernel();
    let_next_kernel_start();

    for_each_run(problem, pieces, first, gridDim.x, [&](const Run &run) {
        Sequence queries(q, batch, seq_q, heads, head_dim, run.batch, run.first_head);
        Sequence keys(k, batch, seq_kv, kv_heads, head_dim, run.batch, run.kv_head);
        maxima.start(run, row, meet);
        load_queries(shared.queries, {{}, queries, run, seq_q});
        multiply(problem, run, shared, key_loader(shared.keys, keys, run), maxima.rows);
    });
    maxima.flush(row, meet);
}
