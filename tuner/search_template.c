/* A problem's variants as a domain to search, with the cost model's guess of each one's time. */
#include "base/random.h"
#include "tuner/model.h"
#include "tuner/search_domain.h"

typedef struct {
    kg_search_request request;
    kg_domain domain;
    kg_footprint *footprint;
} variants;

static bool mend(const void *context, kg_point *point) {
    const variants *v = context;
    const kg_search_request *r = &v->request;
    return kg_space_mend(r->t, r->target, r->problem, &v->domain.listed, point);
}

static kg_traits describe(const void *context, const kg_point *point) {
    const variants *v = context;
    const kg_search_request *r = &v->request;
    kg_traits traits = {0};
    kg_settings variant;
    if (kg_point_variant(r->t, r->target, r->problem, point, &variant) != KGEN_OK)
        return traits;
    for (int p = 0; p < v->domain.axis_count; p++)
        traits.inactive |= (uint32_t)variant.inactive[r->t->params.first + p] << p;
    double time;
    if (r->is_timed && r->target->vendor != KG_VENDOR_CPU &&
        kg_footprint_on_paper(r->t, r->target, &variant, v->footprint) == KGEN_OK &&
        kg_model_time(&kg_fitted_model, r->t, r->target, &variant, v->footprint, &time) == KGEN_OK)
        traits.guess = time < 1e30 ? (float)time : 0;
    return traits;
}

static kgen_status read_axis(kg_arena *arena, const kg_variable *param, kg_axis *axis) {
    axis->count = param->value_count;
    if (param->is_word)
        return KGEN_OK;
    double *values;
    KG_NEW(arena, values, axis->count);
    for (int i = 0; i < axis->count; i++)
        values[i] = (double)param->values[i];
    axis->values = values;
    return KGEN_OK;
}

static kgen_status shuffle(void *random, const kg_family *family, int group, int *order) {
    kg_random_order(random, order, family->groups[group].count);
    return KGEN_OK;
}

/* With no times to tell the stages apart, each point may as well change them all. */
static kgen_status list_points(kg_arena *arena, const kg_search_request *r, kg_domain *domain) {
    kg_families families;
    uint64_t random = r->seed;
    KG_TRY(kg_families_find(arena, r->t, r->target, r->problem, r->seed, &families));
    if (families.count == 0)
        return kg_space_build(arena, r->t, r->target, r->problem, r->seed, &domain->listed);
    if (!r->is_timed)
        return kg_families_cover(arena, &families, shuffle, &random, &domain->listed);
    domain->families = families;
    domain->listed.is_preferred = families.is_preferred;
    return KGEN_OK;
}

kgen_status kg_search_open(kg_arena *arena, const kg_search_request *r, kg_search **out) {
    variants *v;
    KG_NEW(arena, v, 1);
    KG_NEW(arena, v->footprint, 1);
    v->request = *r;
    kg_domain *domain = &v->domain;
    *domain = (kg_domain){.axis_count = r->t->params.end - r->t->params.first,
                          .mend = mend,
                          .describe = describe,
                          .context = v};
    for (int p = 0; p < domain->axis_count; p++)
        KG_TRY(read_axis(arena, &r->t->variables[r->t->params.first + p], &domain->axes[p]));
    KG_TRY(list_points(arena, r, domain));
    domain->start_count =
        kg_space_starts(r->t, r->target, r->problem, &domain->listed, domain->starts);
    return kg_search_open_domain(arena, domain, r, out);
}
