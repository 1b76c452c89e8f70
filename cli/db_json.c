/* Trials as JSON: kgen's own, and the autotuning community's T4 results, version 1.0.0. */
#include <string.h>

#include "cli/db_formats.h"
#include "db/db.h"

static const char *const invalidities[KG_OUTCOME_COUNT] = {
    [KG_OUTCOME_OK] = "correct",        [KG_OUTCOME_COMPILE] = "compile",
    [KG_OUTCOME_UNFIT] = "constraints", [KG_OUTCOME_WRONG] = "correctness",
    [KG_OUTCOME_CRASH] = "runtime",     [KG_OUTCOME_TIMEOUT] = "timeout"};

const char *cli_text_member(const json_t *object, const char *name) {
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

void cli_write_json_lines(FILE *out, const void *trials) {
    for (size_t i = 0; i < json_array_size(trials); i++) {
        json_dumpf(json_array_get(trials, i), out, CLI_EXPORT_DIGITS);
        fputc('\n', out);
    }
}

void cli_write_json(FILE *out, const void *trials) {
    json_dumpf(trials, out, CLI_EXPORT_DIGITS | JSON_INDENT(1));
    fputc('\n', out);
}

static json_t *in_milliseconds(const char *name, const json_t *microseconds) {
    return json_pack("{s:s, s:f, s:s}", "name", name, "value",
                     json_number_value(microseconds) / 1e3, "unit", "ms");
}

/* Readers look for a `time` in every result, and take a word there for a failure. */
static json_t *t4_measurements(const json_t *trial, bool passed) {
    if (!passed)
        return json_pack("[{s:s, s:s, s:s}]", "name", "time", "value",
                         cli_text_member(trial, "outcome"), "unit", "");
    return json_pack("[o, o, {s:s, s:O, s:s}]",
                     in_milliseconds("time", json_object_get(trial, "time_us")),
                     in_milliseconds("time_spread", json_object_get(trial, "spread_us")), "name",
                     "samples", "value", json_object_get(trial, "samples"), "unit", "");
}

/* `runtimes` is for each run's time, which the database does not keep. */
static json_t *t4_result(const json_t *trial) {
    int outcome = KG_OUTCOME_COUNT - 1;
    while (outcome > 0 && strcmp(kg_outcome_names[outcome], cli_text_member(trial, "outcome")) != 0)
        outcome--;
    bool passed = outcome == KG_OUTCOME_OK;
    return json_pack("{s:s, s:O, s:{s:[]}, s:s, s:i, s:o, s:[s]}", "timestamp",
                     cli_text_member(trial, "created"), "configuration",
                     json_object_get(trial, "variant"), "times", "runtimes", "invalidity",
                     invalidities[outcome], "correctness", passed, "measurements",
                     t4_measurements(trial, passed), "objectives", "time");
}

void cli_write_t4(FILE *out, const void *trials) {
    static const char *const shared[] = {"template", "template_hash",   "args",  "arch",
                                         "device",   "multiprocessors", "inputs"};
    json_t *metadata = json_pack("{s:s}", "timeunit", "milliseconds"), *results = json_array();
    for (int i = 0; i < KG_COUNT(shared); i++)
        json_object_set(metadata, shared[i], json_object_get(json_array_get(trials, 0), shared[i]));
    for (size_t i = 0; i < json_array_size(trials); i++)
        json_array_append_new(results, t4_result(json_array_get(trials, i)));
    json_t *file = json_pack("{s:s, s:o, s:o}", "schema_version", "1.0.0", "metadata", metadata,
                             "results", results);
    cli_write_json(out, file);
    json_decref(file);
}
