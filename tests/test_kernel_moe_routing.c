/* What moe's routing stages leave in the workspace, which every grouped path relies on. */
#include <math.h>
#include <string.h>

#include "tests/support/gemm_case.h"
#include "tests/support/moe_host.h"
#include "tuner/buffer.h"

enum { ROUTING_STAGES = 3 };

typedef struct {
    uint32_t expert, first, rows, number;
} row_tile;

typedef struct {
    const uint16_t *pair_experts;
    const float *pair_weights;
    const uint32_t *pair_rows, *row_tokens, *tile_count;
    const row_tile *tiles, *tiles_end;
} groups;

static int workspace_index(const kg_template *t, const char *name) {
    int index = 0;
    while (strcmp(t->workspace[index].name, name) != 0)
        index++;
    return index;
}

static void upload(moe_case *c, int tensor, kg_buffer *copy) {
    kg_device *device = c->session.device;
    if (!c->tensors[tensor])
        return;
    assert_ok(kg_buffer_place(device, copy, c->layouts[tensor].bytes, 0));
    assert_ok(device->ops->copy(device, copy->data, c->tensors[tensor], copy->bytes));
}

static const char *run_stages(moe_case *c, const kg_stages *stages, const kg_settings *variant) {
    kg_session *s = &c->session;
    kg_pipeline pipeline;
    kg_buffer logits = {0}, weights = {0}, workspace = {0};
    assert_ok(kg_pipeline_build(&test_arena, &s->variants, s->t, stages, variant->slots, NULL,
                                &pipeline));
    upload(c, MOE_LOGITS, &logits);
    upload(c, MOE_ROUTER_WEIGHTS, &weights);
    void *pointers[KG_POINTER_COUNT] = {[MOE_LOGITS] = logits.data, weights.data};
    assert_ok(kg_buffer_place(s->device, &workspace, pipeline.workspace_bytes, 0));
    assert_ok(kg_buffer_poison(s->device, &workspace, 1));
    assert_ok(kg_pipeline_launch(&pipeline, pointers, NULL, workspace.data, s->device->stream));
    assert_ok(kg_buffer_check(s->device, &workspace, "the workspace"));
    char *result = kg_arena_array(&test_arena, workspace.bytes, 1);
    assert_ok(s->device->ops->copy(s->device, result, workspace.data, workspace.bytes));
    kg_buffer_release(s->device, &logits);
    kg_buffer_release(s->device, &weights);
    kg_buffer_release(s->device, &workspace);
    return result;
}

static groups run_routing(moe_case *c, const char *params) {
    const kg_template *t = c->session.t;
    const kg_target *target = &c->session.device->target;
    kg_stages stages = {t->stages.items, ROUTING_STAGES};
    kg_settings variant;
    kg_schedule schedule;
    kg_layout tiles;
    assert_ok(kg_variant_parse(t, target, &c->problem, params, &variant));
    assert_ok(kg_schedule_stages(t, &stages, target, variant.slots, &schedule));
    const char *workspace = run_stages(c, &stages, &variant);
#define BUFFER(name)                                                                               \
    .name = (const void *)(workspace + schedule.workspace_offsets[workspace_index(t, #name)])
    groups g = {BUFFER(pair_experts), BUFFER(pair_weights), BUFFER(pair_rows),
                BUFFER(row_tokens),   BUFFER(tile_count),   BUFFER(tiles)};
    assert_ok(kg_tensor_layout(&t->workspace[workspace_index(t, "tiles")], variant.slots, &tiles));
    g.tiles_end = g.tiles + tiles.shape[0];
    return g;
}

/* Gives the tile after the expert's last. */
static const row_tile *assert_tiles_split_evenly(const row_tile *tile, uint32_t expert,
                                                 uint32_t first, uint32_t rows, uint32_t tile_m) {
    uint32_t count = (rows + tile_m - 1) / tile_m, end = first + rows;
    for (uint32_t i = 0; i < count; first += tile->rows, i++, tile++) {
        assert_true(tile->expert == expert && tile->first == first && tile->number == i);
        assert_in_range(tile->rows, 1, tile_m);
        assert_true(fabs(tile->rows - (double)rows / count) < 32);
        assert_true(tile->rows % 16 == 0 || i + 1 == count);
    }
    assert_int_equal(first, end);
    return tile;
}

static void assert_groups_are_right(moe_case *c, bool is_apart, uint32_t tile_m) {
    groups g = run_routing(c, text_of("path=tiled route_apart=%d tile_m=%u", is_apart, tile_m));
    const moe_choice *choices = moe_route_on_host(c);
    const row_tile *tile = g.tiles;
    int64_t pairs = c->tokens * c->top_k;
    for (int64_t pair = 0; pair < pairs; pair++) {
        assert_int_equal(g.pair_experts[pair], choices[pair].expert);
        assert_true(fabs(g.pair_weights[pair] - choices[pair].weight) <=
                    1e-5 * fabs(choices[pair].weight));
    }
    for (uint32_t expert = 0, row = 0; expert < c->experts; expert++) {
        uint32_t first = row;
        for (int64_t pair = 0; pair < pairs; pair++) {
            if (g.pair_experts[pair] != expert)
                continue;
            assert_int_equal(g.pair_rows[pair], row);
            assert_int_equal(g.row_tokens[row++], pair / c->top_k);
        }
        tile = assert_tiles_split_evenly(tile, expert, first, row - first, tile_m);
    }
    assert_int_equal(*g.tile_count, tile - g.tiles);
    assert_true(tile <= g.tiles_end);
    for (; tile < g.tiles_end; tile++)
        assert_memory_equal(tile, &(row_tile){0}, sizeof *tile);
}

/* Zeros of both signs, then too few finite logits, then huge ones, then weights that cancel. */
static void make_first_tokens_hard(const moe_case *c) {
    float_tensor logits = moe_floats(c, MOE_LOGITS), weights = moe_floats(c, MOE_ROUTER_WEIGHTS);
    double huge = logits.format == &format_f16 ? 6e4 : 3e38;
    for (int64_t e = 0; e < c->experts; e++) {
        tensor_set(logits, e, e % 2 ? 0.0 : -0.0);
        tensor_set(logits, c->experts + e, e + 1 == c->experts ? -huge : -INFINITY);
        tensor_set(logits, 2 * c->experts + e, e % 3 == 1 ? huge : -huge);
        if (weights.data)
            tensor_set(weights, e, e % 2 ? 0.25 : -0.25);
    }
}

static void assert_all_shapes_are_right(const char *gpu) {
    static const struct {
        const char *device, *arguments;
        int optional;
        bool is_apart, is_crowded;
    } cases[] = {
        {"cpu", "tokens=3 experts=1", 0, false, false},
        {"cpu", "tokens=77 experts=3 top_k=2 normalize=1", WITH_ROUTER_WEIGHTS, false, true},
        {"cpu", "tokens=1001 experts=32 top_k=3", 0, true, true},
        {"cpu", "tokens=333 experts=512 top_k=10 dtype=f16 normalize=1", 0, true, false},
        {"cpu", "tokens=5 experts=100 top_k=70 dtype=f32", WITH_ROUTER_WEIGHTS, true, false},
        {"cpu64", "tokens=40 experts=2500 top_k=7", 0, true, false},
        {"cpu64", "tokens=5 experts=1100 top_k=130 normalize=1 dtype=f32", 0, false, false}};
    for (int i = 0; i < KG_COUNT(cases); i++) {
        moe_case c;
        moe_open(&c, gpu ? gpu : cases[i].device,
                 text_of("hidden=16 inter=16 %s", cases[i].arguments), cases[i].optional);
        for (int64_t token = 0; cases[i].is_crowded && token < c.tokens; token++)
            tensor_set(moe_floats(&c, MOE_LOGITS), token * c.experts + 1, 5);
        make_first_tokens_hard(&c);
        assert_groups_are_right(&c, cases[i].is_apart, i % 2 ? 32 : 128);
        moe_close(&c);
    }
}

static void pairs_are_sorted_by_expert_and_split_into_tiles(void **state) {
    (void)state;
    assert_all_shapes_are_right(NULL);
}

static void pairs_are_sorted_on_a_gpu(void **state) {
    (void)state;
    assert_all_shapes_are_right(require_gpu());
}

static void logits_of_any_bits_give_each_token_different_experts(void **state) {
    (void)state;
    moe_case c;
    uint64_t seed = 1;
    moe_open(&c, "cpu", "hidden=16 inter=16 tokens=99 experts=31 top_k=31", 0);
    float_tensor logits = moe_floats(&c, MOE_LOGITS);
    memcpy(logits.data,
           tensor_of_random_bits(&test_arena, logits.format, logits.count, 0, &seed).data,
           c.layouts[MOE_LOGITS].bytes);
    memset(logits.data, 0xff, 2 * (size_t)c.experts); /* all NaN */
    groups g = run_routing(&c, "path=tiled route_apart=1");
    for (int64_t pair = 0; pair < c.tokens * c.top_k; pair++)
        assert_int_equal(g.pair_rows[pair], g.pair_experts[pair] * c.tokens + pair / c.top_k);
    moe_close(&c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pairs_are_sorted_by_expert_and_split_into_tiles),
        cmocka_unit_test(pairs_are_sorted_on_a_gpu),
        cmocka_unit_test(logits_of_any_bits_give_each_token_different_experts),
    };
    return run_test_group(tests);
}
