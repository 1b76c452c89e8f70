#include "tuner/estimate_stages.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/model.h"

struct kg_family_bests {
    kg_member member;
    double times[KG_MAX_STAGES]; /* of each group's setting; INFINITY while it has none */
};

typedef struct {
    double time;
    int setting;
    bool is_start;
} ranked;

static int compare_ranked(const void *a, const void *b) {
    const ranked *x = a, *y = b;
    if (x->time != y->time)
        return x->time < y->time ? -1 : 1;
    return x->is_start != y->is_start ? y->is_start - x->is_start : x->setting - y->setting;
}

static kgen_status order_on_paper(void *context, const kg_family *family, int g, int *order) {
    const kg_stage_estimates *e = context;
    const kg_group *group = &family->groups[g];
    kg_member member = kg_family_start(family);
    ranked *ranking;
    KG_NEW(e->arena, ranking, group->count);
    for (int i = 0; i < group->count; i++) {
        member.settings[g] = i;
        kg_point point = kg_family_point(family, &member);
        kg_settings variant;
        ranking[i] = (ranked){.setting = i, .is_start = i == group->start};
        KG_TRY(kg_point_variant(e->t, e->target, e->problem, &point, &variant));
        KG_TRY(kg_footprint_on_paper(e->t, e->target, &variant, e->scratch));
        KG_TRY(kg_model_time(&kg_fitted_model, e->t, e->target, &variant, e->scratch,
                             &ranking[i].time));
    }
    qsort(ranking, (size_t)group->count, sizeof *ranking, compare_ranked);
    for (int i = 0; i < group->count; i++)
        order[i] = ranking[i].setting;
    return KGEN_OK;
}

kgen_status kg_stage_estimates_open(kg_arena *arena, kg_stage_estimates *e, uint64_t seed,
                                    kg_space *space) {
    e->arena = arena;
    KG_TRY(kg_families_find(arena, e->t, e->target, e->problem, seed, &e->families));
    if (e->families.count == 0)
        return kg_space_build(arena, e->t, e->target, e->problem, seed, space);
    KG_NEW(arena, e->scratch, 1);
    KG_NEW(arena, e->bests, e->families.count);
    for (int i = 0; i < e->families.count; i++)
        for (int g = 0; g < e->families.items[i].group_count; g++)
            e->bests[i].times[g] = INFINITY;
    return kg_families_cover(arena, &e->families, order_on_paper, e, space);
}

static kgen_status time_of_stages(const kg_stage_estimates *e, const kg_settings *variant,
                                  const kg_footprint *f, uint32_t stages, double *time) {
    *time = 0;
    for (int i = 0; i < f->schedule.count; i++) {
        if (!(stages >> (f->schedule.stages[i] - e->t->stages.items) & 1))
            continue;
        double of_stage;
        KG_TRY(kg_model_stage_time(&kg_fitted_model, e->t, e->target, variant, f, i, &of_stage));
        *time += f->resources[i].spill_bytes > 0 ? INFINITY : of_stage;
    }
    return KGEN_OK;
}

kgen_status kg_stage_estimates_note(kg_stage_estimates *e, const kg_settings *variant,
                                    const kg_footprint *footprint) {
    kg_point point = kg_point_of(e->t, variant);
    kg_member member;
    int index = kg_families_locate(&e->families, &point, &member);
    for (int g = 0; index >= 0 && g < e->families.items[index].group_count; g++) {
        kg_family_bests *bests = &e->bests[index];
        double time;
        KG_TRY(time_of_stages(e, variant, footprint, e->families.items[index].groups[g].stages,
                              &time));
        if (time < bests->times[g]) {
            bests->times[g] = time;
            bests->member.settings[g] = member.settings[g];
        }
    }
    return KGEN_OK;
}

bool kg_stage_estimates_join(const kg_stage_estimates *e, kg_point *point) {
    double least = INFINITY;
    for (int i = 0; i < e->families.count; i++) {
        double time = 0;
        for (int g = 0; g < e->families.items[i].group_count; g++)
            time += e->bests[i].times[g];
        if (time < least) {
            least = time;
            *point = kg_family_point(&e->families.items[i], &e->bests[i].member);
        }
    }
    return isfinite(least);
}
