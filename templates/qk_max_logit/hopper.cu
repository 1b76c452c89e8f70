// One thread streams tiles into shared memory, and groups of four waves multiply them. Each group
// keeps BANDS bands of queries while the keys pass.
#include "kgen/hopper.cuh"
#include "maxima.cuh"
#include "schedule.cuh"

using namespace kgen::hopper;

constexpr int group_rows = BANDS * band_rows, consumers = TILE_M / group_rows;
constexpr int slab_width = slab_row_bytes / sizeof(DTYPE_T);
constexpr int steps = DEPTH * sizeof(DTYPE_T) / step_bytes;
constexpr int slabs = (steps + slab_steps - 1) / slab_steps;
constexpr int query_slab_bytes = TILE_M * slab_row_bytes;

using QueryRing = Ring<QUERY_STAGES, slabs * query_slab_bytes>;
using KeyRing = Ring<STAGES, TILE_N * slab_row_bytes>;
using Logits = Sums<TILE_N>;

__device__ inline void load_slab(u32 to, Barrier landed, const TensorMap &map, u32 batch,
                                 u32 position, u32 head, int slab) {
    bool swaps = LAYOUT == LAYOUT_SBHD;
    load_box(to, landed, map, swaps ? position : batch, swaps ? batch : position, head,
             slab * slab_width);
}

__device__ inline void produce(const Run &run, const TensorMap &q, const TensorMap &k,
                               QueryRing &queries, KeyRing &keys) {
    queries.fill([&](u32 to, Barrier landed) {
#pragma unroll 1
        for (int slab = 0; slab < slabs; slab++)
            load_slab(to + slab * query_slab_bytes, landed, q, run.batch, run.first_query,
                      run.first_head, slab);
    });
#pragma unroll 1
    for (u32 key = run.first_key; key < run.end_key; key += TILE_N)
#pragma unroll 1
        for (int slab = 0; slab < slabs; slab++)
            keys.fill([&](u32 to, Barrier landed) {
                load_slab(to, landed, k, run.batch, key, run.kv_head, slab);
            });
}

// A group's bands of queries, in registers or where they landed.
class Queries {
    u32 address;
    Fragment held[BANDS][HOLDS_QUERIES ? steps : 1];

    static constexpr __device__ int offset(int band, int step) {
        return step / slab_steps * query_slab_bytes + band * band_bytes;
    }

  public:
    __device__ __forceinline__ explicit Queries(u32 address) : address(address) {
#pragma unroll
        for (int band = 0; band < BANDS * HOLDS_QUERIES; band++) {
#pragma unroll
            for (int step = 0; step < steps; step++)
                held[band][step] = load_fragment(address + offset(band, step), step % slab_steps);
            settle(held[band]);
        }
    }

    __device__ __forceinline__ void times(Logits &logits, int band, int slab, Operand keys) const {
#pragma unroll
        for (int i = 0; i < min(slab_steps, steps - slab * slab_steps); i++) {
            int step = slab * slab_steps + i, within = i * step_bytes;
            if constexpr (HOLDS_QUERIES)
                multiply<DTYPE_T>(logits, held[band][HOLDS_QUERIES * step], keys + within,
                                  step > 0);
            else
                multiply<DTYPE_T>(logits, Operand(address) + (offset(band, step) + within),
                                  keys + within, step > 0);
        }
    }
};

// With TURNS, the groups start their products in order. Otherwise they may fall into step, and
// leave the matrix units idle while all take their maxima.
__device__ inline void wait_for_turn(u32 group) {
    if constexpr (TURNS)
        wait_for_group(group);
}

__device__ inline void pass_turn(u32 group) {
    if constexpr (TURNS)
        signal_to_group(group + 1 == consumers ? 0 : group + 1);
}

// Each slab of keys is freed as soon as it can be, so a tile may be longer than the ring.
template <typename Take>
__device__ __forceinline__ void multiply_one_band(const Queries &queries, KeyRing &keys, u32 group,
                                                  Take take) {
    Logits logits;
    wait_for_turn(group);
#pragma unroll
    for (int slab = 0; slab < slabs; slab++) {
        Operand stage(keys.take());
        begin_products();
        queries.times(logits, 0, slab, stage);
        end_products();
        if (slab == slabs - 1)
            pass_turn(group);
        if (slab > 0) {
            wait_for_products<1>();
            keys.release();
        }
    }
    wait_for_products<0>();
    keys.release();
    take(logits, 0);
}

// The first band's maxima are taken while the second is multiplied.
template <typename Take>
__device__ __forceinline__ void multiply_two_bands(const Queries &queries, KeyRing &keys, u32 group,
                                                   Take take) {
    Logits logits[2];
    u32 stages[slabs];
#pragma unroll
    for (u32 &stage : stages)
        stage = keys.take();
    wait_for_turn(group);
#pragma unroll
    for (int band = 0; band < 2; band++) {
        begin_products();
#pragma unroll
        for (int slab = 0; slab < slabs; slab++)
            queries.times(logits[band], band, slab, Operand(stages[slab]));
        end_products();
    }
    pass_turn(group);
    wait_for_products<1>();
    take(logits[0], 0);
    wait_for_products<0>();
#pragma unroll
    for (int slab = 0; slab < slabs; slab++)
        keys.release();
    take(logits[1], 1);
}

// A thread has two rows of each band.
__device__ inline u32 row_of(u32 group, int i) {
    return group * group_rows + i / 2 * band_rows + Logits::row(2 * i);
}

__device__ __forceinline__ void consume(const Problem &problem, const Run &run, u32 group,
                                        QueryRing &query_ring, KeyRing &keys, float *largest) {
    int visible[2 * BANDS];
#pragma unroll
    for (int i = 0; i < 2 * BANDS; i++)
        visible[i] = run.keys_left(problem, row_of(group, i), Logits::column(0));
    auto take = [&](Logits &logits, int band) {
        logits.settle();
        take_sums<2, Logits::count / 2>(
            largest + 2 * band, visible + 2 * band,
            [&](int row, int i) { return logits.items[i / 2 * 4 + row * 2 + i % 2]; },
            [](int i) { return i / 2 * 8 + i % 2; });
    };

    Queries queries(query_ring.take() + group * group_rows * slab_row_bytes);
    if (HOLDS_QUERIES) {
        yield_to_copies();
        wave_sync();
        query_ring.release();
    }
    u32 key = run.first_key, end_key = run.end_key_for(problem, (group + 1) * group_rows - 1);
#pragma unroll 1
    for (; key < end_key; key += TILE_N)
        if constexpr (BANDS == 1)
            multiply_one_band(queries, keys, group, take);
        else
            multiply_two_bands(queries, keys, group, take);
    if (!HOLDS_QUERIES)
        query_ring.release();

#pragma unroll 1
    for (; key < run.end_key; key += TILE_N) { // only later groups see these
        wait_for_turn(group), pass_turn(group);
#pragma unroll 1
        for (int slab = 0; slab < slabs; slab++)
            keys.take(), keys.release();
    }
}

KGEN_KERNEL qk_max_logit_hopper(const __grid_constant__ TensorMap q_tiles,
                                const __grid_constant__ TensorMap k_tiles, float *max_logit,
                                u32 batch, u32 seq_q, u32 seq_kv, u32 heads, u32 kv_heads,
                                u32 pieces, float scale) {
    __shared__ float gathered[consumers][PACK];
    const Problem problem = {batch, seq_q, seq_kv, heads, kv_heads};
    u32 barriers = shared_start() + QueryRing::data_bytes + KeyRing::data_bytes;
    QueryRing queries(shared_start(), barriers);
    KeyRing keys(shared_start() + QueryRing::data_bytes, barriers + QueryRing::barrier_bytes);
    if (threadIdx.x == 0) {
        prefetch_map(q_tiles), prefetch_map(k_tiles);
        queries.start(consumers), keys.start(consumers);
    }
    publish_barriers<1>();
    wait_for_previous_kernel();
    let_next_kernel_start();

    // Four groups have none to gain.
    constexpr int trading = consumers < 4 ? consumers : 1;
    u32 group = group_index();
    if (group == consumers) {
        give_registers<trading>();
        if (threadIdx.x % group_threads == 0)
            for_each_run(problem, pieces, blockIdx.x, gridDim.x,
                         [&](const Run &run) { produce(run, q_tiles, k_tiles, queries, keys); });
    } else {
        take_registers<trading>();
        Maxima<2 * BANDS> maxima(gathered[group], threadIdx.x % group_threads, max_logit, scale);
        auto row = [&](int i) { return row_of(group, i); };
        auto meet = [&] { group_sync(group); };
        if (group == consumers - 1)
            pass_turn(group);
        for_each_run(problem, pieces, blockIdx.x, gridDim.x, [&](const Run &run) {
            maxima.start(run, row, meet);
            consume(problem, run, group, queries, keys, maxima.rows);
        });
        maxima.flush(row, meet);
        if (group == 0)
            wait_for_turn(group);
    }
}
