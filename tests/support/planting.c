#include "tests/support/planting.h"

#include "runtime/choice.h"

static kgen_status add_record(kg_db *db, const kg_template *t, const kg_device *device,
                              const planted *what) {
    kg_settings problem, variant;
    kg_record_keys *keys;
    KG_NEW(&test_arena, keys, 1);
    KG_TRY(kg_problem_parse(t, &device->target, what->arguments, &problem));
    KG_TRY(kg_variant_parse(t, &device->target, &problem, what->params, &variant));
    kg_record_keys_of(t, device, &variant, keys);
    kg_record *record = &keys->record;
    record->compiler = "planted";
    record->evidence = what->is_estimate ? "estimated" : "measured";
    record->verified = what->is_wrong ? "none" : "cpu";
    if (what->is_stale)
        record->template_hash = "an earlier version";
    if (what->is_other_model)
        record->model = "another model";
    if (what->is_wrong) {
        record->outcome = KG_OUTCOME_WRONG;
        return kg_db_add_trial(db, record);
    }
    record->time = (kg_time){.median_us = 1, .samples = 1};
    record->default_time_us = what->gain;
    return kg_db_add_winner(db, record);
}

kgen_status plant(const char *database, planted what) {
    kg_template *t;
    kg_device *device;
    kg_db *db;
    assert_ok(kg_template_load(what.template_name, &t));
    assert_ok(kg_device_open(what.device, &device));
    assert_ok(kg_db_open(database, KG_DB_WRITE, &db));
    kgen_status status = add_record(db, t, device, &what);
    kg_db_close(db);
    kg_device_close(device);
    kg_template_free(t);
    return status;
}
