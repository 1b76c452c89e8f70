#include <stdio.h>

#include "backend/compiler.h"
#include "backend/targets.h"
#include "cli/output.h"
#include "cli/problems.h"
#include "gen/geometry.h"
#include "gen/unit.h"
#include "tuner/signature.h"

/* An architecture's name needs no device. */
static kgen_status find_target(const char *name, kg_target *target) {
    const kg_target *known;
    if (name && kg_target_find(name, &known) == KGEN_OK) {
        *target = *known;
        return KGEN_OK;
    }
    kg_device *device;
    KG_TRY(kg_device_open(name, &device));
    *target = device->target;
    kg_device_close(device);
    return KGEN_OK;
}

static kgen_status save_stage(const cli_line *line, const kg_unit *unit, const kg_target *target) {
    const kg_compiler *compiler = kg_compiler_for(target);
    const char *folder, *name;
    kg_bytes binary;
    KG_KEEP(folder, kg_arena_format(line->arena, "%s/%s", line->output, unit->entry));
    KG_KEEP(name, kg_arena_format(line->arena, "%s%s", unit->entry, compiler->file_suffix));
    for (int i = 0; i < unit->file_count; i++)
        KG_TRY(kg_file_write(folder, unit->files[i].name, unit->files[i].text));
    KG_TRY(compiler->compile(line->arena, unit, target, &binary));
    KG_TRY(kg_file_write(folder, name, binary));
    fprintf(stderr, "wrote %s/%s, %zu bytes, and its sources\n", folder, name, binary.size);
    return KGEN_OK;
}

static json_t *sizes_json(const int64_t *sizes, int rank) {
    json_t *list = json_array();
    for (int i = 0; i < rank; i++)
        json_array_append_new(list, json_integer(sizes[i]));
    return list;
}

/* By name; an empty one is null. */
static json_t *maps_json(const kg_template *t, const kg_schedule *schedule, int index) {
    const kg_stage *stage = schedule->stages[index];
    json_t *maps = json_object();
    for (const kg_arg *arg = stage->args; arg < stage->args + stage->arg_count; arg++) {
        if (arg->kind != KG_ARG_MAP)
            continue;
        const kg_map_source *source = &t->maps[arg->index];
        const kg_tensor_map *map = &schedule->maps[arg->index];
        json_object_set_new(maps, source->view.name,
                            map->rank == 0
                                ? json_null()
                                : json_pack("{s:s, s:s, s:o, s:o, s:i, s:i}", "of",
                                            kg_mapped_buffer(t, source)->name, "dtype", map->dtype,
                                            "shape", sizes_json(map->shape, map->rank), "box",
                                            sizes_json(map->box, map->rank), "swizzle",
                                            map->swizzle, "l2_fetch", map->l2_fetch));
    }
    return maps;
}

static kgen_status print_stage(const cli_line *line, const kg_unit *unit, const kg_geometry *g,
                               json_t *maps) {
    if (line->json)
        return cli_print_json(
            json_pack("{s:s, s:[iii], s:[iii], s:i, s:i, s:o, s:s, s:s}", "entry", unit->entry,
                      "grid", g->grid[0], g->grid[1], g->grid[2], "block", g->block[0], g->block[1],
                      g->block[2], "shared", g->shared_bytes, "cluster", g->cluster, "tensor_maps",
                      maps, "hash", unit->hash.hex, "source", unit->files[0].text.data));
    printf("// Launch: grid %u x %u x %u, block %u x %u x %u, %u shared bytes, cluster %u\n",
           g->grid[0], g->grid[1], g->grid[2], g->block[0], g->block[1], g->block[2],
           g->shared_bytes, g->cluster);
    const char *name;
    json_t *map;
    json_object_foreach(maps, name, map) {
        printf("// Tensor map %s: ", name);
        json_dumpf(map, stdout, JSON_ENCODE_ANY);
        putchar('\n');
    }
    json_decref(maps);
    puts(unit->files[0].text.data);
    return KGEN_OK;
}

static kgen_status generate(const cli_line *line, const kg_template *t) {
    kg_target target;
    kg_settings variant;
    kg_schedule schedule;
    KG_TRY(find_target(line->arch, &target));
    KG_TRY(cli_one_problem(line, t, &target, &variant));
    KG_TRY(kg_variant_complete(t, &target, &variant));
    KG_TRY(kg_signature_check(t, &target, &variant));
    KG_TRY(kg_schedule_stages(t, &t->stages, &target, variant.slots, &schedule));
    for (int i = 0; i < schedule.count; i++) {
        kg_unit unit;
        KG_TRY(kg_unit_generate(line->arena, t, schedule.stages[i], &schedule.geometries[i],
                                &target, variant.slots, &unit));
        KG_TRY(print_stage(line, &unit, &schedule.geometries[i], maps_json(t, &schedule, i)));
        if (line->output)
            KG_TRY(save_stage(line, &unit, &target));
    }
    return KGEN_OK;
}

static kgen_status gen(const cli_line *line) {
    kg_template *t;
    KG_TRY(kg_template_load(line->names[0], &t));
    kgen_status status = generate(line, t);
    kg_template_free(t);
    return status;
}

const cli_command cli_gen = {
    "gen",
    "TEMPLATE key=value ... [FLAGS]",
    "Show a variant's generated source, or compile it",
    "It prints each stage's launch and stub, for the default variant or for --variant. With -o it\n"
    "also compiles, and writes each stage's sources and binary into that folder. No GPU is "
    "needed.\n\n"
    "  kgen gen topk rows=1 cols=131072 k=2048 --arch sm_100 --variant block=1024 -o out",
    FLAG_OUTPUT | FLAG_ARCH | FLAG_JSON | FLAG_VARIANT,
    .least_names = 1,
    .most_names = 1,
    .takes_pairs = true,
    .run = gen};
