/* A maximum hides most faults. So this counts what qk_max_logit's schedule visits, and shows that
 * the template's data catches faults that are put in on purpose. */
#include <string.h>

#include "base/random.h"
#include "tests/support/command.h"
#include "tests/support/manifests.h"

enum { BATCH, SEQ_Q, SEQ_KV, HEADS, KV_HEADS, PIECES, DIMS };

/* The larger tiles are those of the Hopper path, which only a GPU can run. */
static const char counter[] =
    "name: counter\n"
    "source: count.cu\n"
    "options:\n"
    "  mask: [none, causal, causal_bottom_right]\n"
    "  pack: [1, 4]\n"
    "  tile_m: [16, 192, 256]\n"
    "  tile_n: [32, 96, 128]\n"
    "dims: {batch: {}, seq_q: {}, seq_kv: {}, heads: {}, kv_heads: {}, pieces: {}}\n"
    "tensors:\n"
    "  visits: {dtype: u8, shape: [batch, heads, seq_q, seq_kv], role: inout}\n"
    "  tiles: {dtype: i32, shape: pieces, role: inout}\n"
    "stages:\n"
    "  - {entry: count, grid: 1, block: 1,\n"
    "     args: [visits, tiles, batch, seq_q, seq_kv, heads, kv_heads, pieces]}\n";

static const char counter_source[] =
    "#include \"schedule.cuh\"\n"
    "KGEN_KERNEL count(u8 *visits, int *tiles, u32 batch, u32 seq_q, u32 seq_kv, u32 heads,\n"
    "                  u32 kv_heads, u32 pieces) {\n"
    "    Problem p = {batch, seq_q, seq_kv, heads, kv_heads};\n"
    "    for (u32 piece = 0; piece < pieces; piece++)\n"
    "        for_each_run(p, pieces, piece, pieces, [&](const Run &run) {\n"
    "            for (u32 key = run.first_key; key < run.end_key; key += TILE_N) {\n"
    "                bool is_needed = false;\n"
    "                for (u32 row = 0; row < TILE_M; row++) {\n"
    "                    u64 head = run.first_head + row % PACK;\n"
    "                    u64 at = ((run.batch * heads + head) * seq_q + run.query(row)) * seq_kv;\n"
    "                    for (u32 j = key; j < min(key + TILE_N, run.keys_seen(p, row)); j++)\n"
    "                        visits[at + j] += head / p.group() == run.kv_head, is_needed = true;\n"
    "                }\n"
    "                if (!is_needed) __trap();\n"
    "                tiles[piece]++;\n"
    "            }\n"
    "        });\n"
    "}\n";

static const char *copy_of_template(const char *name) {
    const char *folder = scratch_path(name);
    exits_with(0, shell("cp -r templates/qk_max_logit %s", folder));
    return folder;
}

static void assert_each_visible_pair_once(const uint8_t *visits, const int64_t *d, int mask) {
    int64_t reach = mask == 0 ? d[SEQ_KV] : mask == 1 ? 0 : d[SEQ_KV] - d[SEQ_Q];
    for (int64_t row = 0; row < d[BATCH] * d[HEADS] * d[SEQ_Q]; row++)
        for (int64_t j = 0; j < d[SEQ_KV]; j++, visits++)
            if (*visits != (j <= row % d[SEQ_Q] + reach))
                fail_msg(
                    "%ld x %ld x %ld, heads %ld / %ld, %ld pieces: row %ld met key %ld %d times",
                    d[BATCH], d[SEQ_Q], d[SEQ_KV], d[HEADS], d[KV_HEADS], d[PIECES], row, j,
                    *visits);
}

/* Gives the most tiles of any piece, over the mean. */
static double count_visits(kgen_kernel *kernel, const int64_t *d, int mask) {
    kg_arena arena = {0};
    kgen_plan *plan;
    uint8_t *visits =
        kg_arena_array(&arena, (size_t)(d[BATCH] * d[HEADS] * d[SEQ_Q]), (size_t)d[SEQ_KV]);
    int *tiles = kg_arena_array(&arena, (size_t)d[PIECES], sizeof *tiles), most = 0, all = 0;
    assert_ok(kgen_plan_open(kernel, d, DIMS, &plan));
    assert_ok(kgen_launch(plan, &(kgen_call){(void *[]){visits, tiles}, .tensor_count = 2}));
    kgen_plan_close(plan);
    assert_each_visible_pair_once(visits, d, mask);
    for (int piece = 0; piece < d[PIECES]; piece++) {
        most = tiles[piece] > most ? tiles[piece] : most;
        all += tiles[piece];
    }
    kg_arena_free(&arena);
    return (double)most * (double)d[PIECES] / all;
}

static int64_t draw_size(int most_bits, uint64_t *seed) {
    int size = 1 << kg_random_below(seed, most_bits + 1);
    return kg_random_below(seed, 3) ? 1 + kg_random_below(seed, size) : size;
}

static void the_pieces_are_even_and_hold_each_visible_pair_once(void **state) {
    (void)state;
    static const char *const options[] = {"mask=none pack=4 tile_m=16 tile_n=32",
                                          "mask=causal pack=1 tile_m=256 tile_n=128",
                                          "mask=causal_bottom_right pack=4 tile_m=192 tile_n=96"};
    const char *folder = copy_of_template("counter");
    add_template_file(folder, "kernel.yaml", counter);
    add_template_file(folder, "count.cu", counter_source);
    uint64_t seed = 1;
    kgen_store *store;
    assert_ok(kgen_store_open(&store));
    for (int mask = 0; mask < KG_COUNT(options); mask++) {
        kgen_kernel *kernel;
        assert_ok(kgen_kernel_open(store, folder, options[mask], "cpu", &kernel));
        for (int round = 0; round < 400; round++) {
            int64_t d[DIMS] = {[BATCH] = draw_size(2, &seed)};
            d[SEQ_Q] = draw_size(10, &seed);
            d[SEQ_KV] = draw_size(10, &seed);
            d[KV_HEADS] = draw_size(1, &seed);
            d[HEADS] = d[KV_HEADS] * draw_size(3, &seed);
            d[PIECES] = draw_size(9, &seed);
            count_visits(kernel, d, mask);
        }
        assert_true(count_visits(kernel, (int64_t[]){1, 4096, 4096, 4, 1, 11}, mask) < 1.1);
        kgen_kernel_close(kernel);
    }
    kgen_store_close(store);
}

static void the_data_catches_faults_of_mask_schedule_and_maximum(void **state) {
    (void)state;
    static const char *const faults[][2] = {
        {"maxima.cuh", "s/column(i) < visible/column(i) <= visible/"},
        {"maxima.cuh", "s/column(i) < visible/column(i) + 1 < visible/"},
        {"maxima.cuh", "s/max_or_nan/fmaxf/"},
        {"problem.cuh", "s/query(row) < problem.seq_q/query(row) + 1 < problem.seq_q/"},
        {"schedule.cuh", "s/place + TILE_N - 1, 0ll/place + TILE_N - 1, i64(TILE_N)/"},
        {"start.cu", "s/canonical//"},
    };
    for (int i = 0; i < KG_COUNT(faults); i++) {
        const char *folder = copy_of_template(text_of("fault%d", i));
        exits_with(0, shell("sed -i '%s' %s/%s", faults[i][1], folder, faults[i][0]));
        ran checked =
            shell("kgen check %s batch=2 seq_q=70 seq_kv=75 heads=16 kv_heads=4 head_dim=8 "
                  "mask=causal_bottom_right accumulate=1 --arch cpu --trials 1",
                  folder);
        if (checked.status != 1 || !strstr(checked.err, "differs from the reference"))
            fail_msg("%s went unnoticed: %s", faults[i][1], checked.err);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_pieces_are_even_and_hold_each_visible_pair_once),
        cmocka_unit_test(the_data_catches_faults_of_mask_schedule_and_maximum),
    };
    return run_test_group(tests);
}
