/* `kgen db export`. */
#include <csv.h>
#include <string.h>

#include "base/random.h"
#include "tests/support/command.h"
#include "tests/support/merging.h"

static ran export(const char *database, const char *words) {
    return shell("cd %s && kgen db export --db %s %s", scratch_path(""), database, words);
}

static const char *exported(const char *database, const char *words) {
    return exits_with(0, export(database, words)).out;
}

static json_t *parsed(const char *text) {
    json_t *value = json_loads(text, 0, NULL);
    assert_non_null(value);
    return value;
}

static void take_cell(void *text, size_t size, void *rows) {
    json_array_append_new(json_array_get(rows, json_array_size(rows) - 1),
                          json_stringn(size ? text : "", size));
}

static void end_row(int terminator, void *rows) {
    (void)terminator;
    json_array_append_new(rows, json_array());
}

static int is_never_space(unsigned char c) {
    (void)c;
    return 0;
}

/* The cell under a heading, in a row that counts from 1. */
static const char *cell_of(const char *csv, size_t row, const char *heading) {
    json_t *rows = json_pack("[[]]"), *header = json_array_get(rows, 0);
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT);
    csv_set_space_func(&parser, is_never_space);
    assert_int_equal(csv_parse(&parser, csv, strlen(csv), take_cell, end_row, rows), strlen(csv));
    csv_free(&parser);
    json_t *cells = json_array_get(rows, row);
    assert_int_equal(json_array_size(cells), json_array_size(header));
    const char *found = "no such column";
    for (size_t i = 0; i < json_array_size(header); i++)
        if (strcmp(json_string_value(json_array_get(header, i)), heading) == 0)
            found = text_of("%s", json_string_value(json_array_get(cells, i)));
    json_decref(rows);
    return found;
}

static kg_record failure(int tile, kg_trial_outcome outcome, const char *message) {
    kg_record record = record_of(8, tile, 0);
    record.outcome = outcome;
    record.message = message;
    return record;
}

static void csv_has_a_column_for_each_name_and_keeps_clashes_apart(void **state) {
    (void)state;
    kg_record other = record_of(0, 0, 2.5);
    other.template_name = "shift";
    other.dims = "{\"Tile\":9223372036854775807,\"by\":-3}";
    other.params = "{\"samples\":4}";
    add_record("names.db", record_of(8, 2, 1));
    add_record("names.db", other);
    const char *csv = exported("names.db", "");
    static const char *const cells[][3] = {{"n", "8", ""},
                                           {"dtype", "f32", "f32"},
                                           {"by", "", "-3"},
                                           {"args.Tile", "", "9223372036854775807"},
                                           {"variant.tile", "2", ""},
                                           {"variant.samples", "", "4"},
                                           {"samples", "9", "9"},
                                           {"time_us", "1.0", "2.5"},
                                           {"winner", "true", "true"},
                                           {"evidence", "measured", "measured"}};
    for (int i = 0; i < KG_COUNT(cells); i++)
        for (size_t row = 1; row <= 2; row++)
            assert_string_equal(cell_of(csv, row, cells[i][0]), cells[i][row]);
}

static void any_text_comes_back_as_text(void **state) {
    (void)state;
    enum { COUNT = 60 };
    static const char *const pieces[] = {"=", "+", "-",  "@",  "\t", "\r",       "\n",
                                         ",", ";", "\"", "\\", " ",  "\xc3\xa9", "SUM(A1)"};
    const char *messages[COUNT];
    uint64_t random = 1;
    for (int i = 0; i < COUNT; i++) {
        messages[i] = "";
        for (int length = 1 + i % 5; length > 0; length--)
            messages[i] =
                text_of("%s%s", messages[i], pieces[kg_random_below(&random, KG_COUNT(pieces))]);
        add_record("text.db", failure(i, KG_OUTCOME_COMPILE, messages[i]));
    }
    add_record("text.db", failure(0, KG_OUTCOME_COMPILE, "cut inside \xc3"));
    const char *csv = exported("text.db", "");
    json_t *trials = parsed(exported("text.db", "--format json"));
    for (size_t i = 0; i < COUNT; i++) {
        assert_string_equal(json_member(json_array_get(trials, i), "message"), messages[i]);
        const char *cell = cell_of(csv, i + 1, "message");
        assert_string_equal(cell + (*cell == '\''), messages[i]);
        assert_int_equal(strspn(cell + strspn(cell, " "), "=+-@\t\r"), 0);
    }
    assert_string_equal(cell_of(csv, COUNT + 1, "message"), "cut inside ?");
    json_decref(trials);
}

static void words_and_flags_choose_trials(void **state) {
    (void)state;
    for (int i = 0; i < 6; i++)
        add_record("some.db", record_of(8 + i / 2, i % 2, 1));
    static const struct {
        const char *words;
        size_t count;
    } cases[] = {{"", 6},
                 {"--winners", 3},
                 {"SCALE n=8,10", 4},
                 {"scale N=9 dtype=F32 tile=true --arch SM_90", 1},
                 {"$OLDPWD/tests/templates/scale tile=0", 3}};
    for (int i = 0; i < KG_COUNT(cases); i++) {
        json_t *lines =
            json_lines(exits_with(0, export("some.db", text_of("--json %s", cases[i].words))));
        assert_int_equal(json_array_size(lines), cases[i].count);
        json_decref(lines);
    }
}

static void mistake_is_named_and_overwrites_nothing(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"scale m=8", "argument or param 'm'"},
                                           {"scale n=8x", "no such trials"},
                                           {"other --winners", "no such winners"},
                                           {"--arch cpu", "no such trials"},
                                           {"--format xml", "'xml' is not"},
                                           {"--format t4 --json", "different formats"},
                                           {"--db absent.db", "absent.db"},
                                           {"-o ./one.db", "the database itself"},
                                           {"-o .", "is a folder"}};
    add_record("one.db", record_of(8, 1, 1));
    scratch_file("earlier.csv", "kept");
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_contains(
            exits_with(2, export("one.db", text_of("-o earlier.csv %s", cases[i][0]))).err,
            cases[i][1]);
    assert_string_equal(bytes_in("earlier.csv").data, "kept");
    assert_string_equal(winners_in("one.db"), "n=8 dtype=f32: tile=1; ");
    exits_with(1, export("one.db", "-o /dev/full"));
}

static void suffix_chooses_the_format(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"a.CSV", "csv"},     {"a.json", "json"},
                                           {"a.jsonl", "jsonl"}, {"a.t4.json", "t4"},
                                           {"a_T4.json", "t4"},  {"a.replay.csv", "replay"}};
    add_record("suffix.db", record_of(8, 1, 1));
    for (int i = 0; i < KG_COUNT(cases); i++) {
        assert_string_equal(exported("suffix.db", text_of("-o %s", cases[i][0])), "");
        assert_string_equal(bytes_in(cases[i][0]).data,
                            exported("suffix.db", text_of("--format %s", cases[i][1])));
    }
}

static void space_has_each_variants_last_comparable_measurement(void **state) {
    (void)state;
    static const char *const invalidities[] = {"correct",     "compile", "constraints",
                                               "correctness", "runtime", "timeout"};
    kg_record outdated = record_of(8, 7, 1), estimate = record_of(8, 8, 1);
    outdated.template_hash = "earlier";
    estimate.evidence = "estimated";
    add_record("space.db", estimate);
    assert_contains(exits_with(2, export("space.db", "--format t4")).err, "no such measured");
    add_record("space.db", outdated);
    add_record("space.db", record_of(8, 0, 9));
    add_record("space.db", record_of(8, 0, 1500));
    for (int outcome = 1; outcome < KG_OUTCOME_COUNT; outcome++)
        add_record("space.db", failure(outcome, (kg_trial_outcome)outcome, "why"));
    assert_string_equal(exported("space.db", "--format replay"),
                        "tile,time_us\n0,1500.0\n1,\n2,\n3,\n4,\n5,\n");

    json_t *file = parsed(exported("space.db", "--format t4"));
    json_t *results = json_object_get(file, "results");
    assert_string_equal(json_member(file, "metadata.args.n"), "8");
    assert_int_equal(json_array_size(results), KG_COUNT(invalidities));
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *result = json_array_get(results, i);
        assert_string_equal(json_member(result, "configuration.tile"), text_of("%zu", i));
        assert_string_equal(json_member(result, "invalidity"), invalidities[i]);
        assert_string_equal(json_member(result, "correctness"), i ? "0" : "1");
        assert_string_equal(json_member(result, "times.runtimes"), "[]");
    }
    assert_contains(json_member(json_array_get(results, 0), "measurements"),
                    "{\"name\":\"time\",\"value\":1.5,\"unit\":\"ms\"}");
    json_decref(file);
}

static void replay_finds_the_best_of_an_exported_space(void **state) {
    (void)state;
    kg_record wider = record_of(8, 0, 2.5);
    wider.params = "{\"tile\":4,\"path\":\"wide\"}";
    add_record("replay.db", record_of(8, 1, 7));
    add_record("replay.db", wider);
    add_record("replay.db", failure(2, KG_OUTCOME_CRASH, "why"));
    ran replayed = export("replay.db", "-o b.replay.csv && kgen tune --replay b.replay.csv --json");
    assert_string_equal(printed(exits_with(0, replayed), "time_us"), "2.5");
    assert_string_equal(printed(replayed, "variant.path"), "wide");
    assert_string_equal(printed(replayed, "rejected"), "1");
}

static void several_spaces_need_a_folder(void **state) {
    (void)state;
    kg_record smaller = record_of(8, 1, 1), hostile = smaller;
    smaller.multiprocessors = 114;
    hostile.template_name = "../up";
    const kg_record records[] = {record_of(8, 1, 1), record_of(9, 1, 1), smaller, hostile};
    for (int i = 0; i < KG_COUNT(records); i++)
        add_record("several.db", records[i]);
    assert_contains(exits_with(2, export("several.db", "--format t4")).err,
                    "scale n=9 dtype=f32 on H100");
    exported("several.db", "--format t4 -o new/spaces/");
    assert_string_equal(shell("ls %s/*.t4.json | wc -l", scratch_path("new/spaces")).out, "4\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(csv_has_a_column_for_each_name_and_keeps_clashes_apart),
        cmocka_unit_test(any_text_comes_back_as_text),
        cmocka_unit_test(words_and_flags_choose_trials),
        cmocka_unit_test(mistake_is_named_and_overwrites_nothing),
        cmocka_unit_test(suffix_chooses_the_format),
        cmocka_unit_test(space_has_each_variants_last_comparable_measurement),
        cmocka_unit_test(replay_finds_the_best_of_an_exported_space),
        cmocka_unit_test(several_spaces_need_a_folder),
    };
    return run_test_group(tests);
}
