/* The reader of tables: each way of saving one gives the same cells, and limits hold. */
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "cli/csv.h"
#include "tests/support/manifests.h"

static const char *seen;
static bool with_lines;

static kgen_status note(const cli_csv_row *row, void *context) {
    (void)context;
    if (with_lines)
        seen = text_of("%s%d", seen, row->line);
    for (int i = 0; i < row->count; i++)
        seen = text_of("%s[%s]", seen, row->cells[i]);
    seen = text_of("%s/", seen);
    return strcmp(row->cells[0], "bad") == 0 ? kg_invalid("it is bad") : KGEN_OK;
}

static kgen_status starts_with_m(const cli_csv_row *row, void *context) {
    (void)context;
    return strcmp(row->cells[0], "m") == 0 ? KGEN_OK : kg_invalid("'%s' is not m", row->cells[0]);
}

static kgen_status read_path(const char *path) {
    seen = "";
    return cli_csv_read(path, &(cli_csv_visitor){starts_with_m, note, note, NULL});
}

static kgen_status read_text(const char *text) {
    return read_path(scratch_file("table.csv", text));
}

static void each_way_of_saving_reads_alike(void **state) {
    (void)state;
    static const char *const files[] = {
        "m,n\n1,2\n3,\n",
        "m,n\r\n1,2\r\n3",
        "m,n\r1,2\r3\r",
        "\xef\xbb\xbf\"m\",\"n\"\n\"1\",\" 2 \"\n\"3\",\"\"\n",
        "\n \nm , n\n\n,\n 1,\t2\xc2\xa0\n  \n3 , \n\n",
        "m;n\n1;2\n3;\n",
        "m\tn\n1\t2\n\t\n3\t\n",
        "m,\t\tn\n1,\t\t2\n3\n",
        "m|n\n1|2\n3\n",
        "sep=;\r\nm;n\r\n1;2\r\n3;\r\n",
        "m,n,,\n1,2,,,\n3,,,\n",
        "Shapes; of a model\n\nm,n\n1,2\n3\n",
        "# \"shapes\nm,n\n1,2\n#5,6\n3\n",
        "m,n\n1,2\n\xef\xbb\xbfM,N\n3\n",
    };
    for (int i = 0; i < KG_COUNT(files); i++) {
        assert_ok(read_text(files[i]));
        assert_string_equal(seen, "[m][n]/[1][2]/[3][]/");
    }
}

static void rows_know_their_lines(void **state) {
    (void)state;
    with_lines = true;
    assert_fails(read_text("\r\nm,n\r\n\r\n1,\"a,\r\n\r\n#\"\"b\"\r\n2,x\rbad\n"),
                 KGEN_ERROR_INVALID, "table.csv:8: it is bad");
    with_lines = false;
    assert_string_equal(seen, "2[m][n]/4[1][a,\n\n#\"b]/7[2][x]/8[bad][]/");
}

static void quoted_cells_come_back_as_written(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        const char *file = "m,n\n1,\"a", *cell = "a";
        for (int i = kg_random_below(&seed, 12); i > 0; i--) {
            char c = "\",;\t\n #x"[kg_random_below(&seed, 8)];
            file = text_of("%s%s%c", file, c == '"' ? "\"" : "", c);
            cell = text_of("%s%c", cell, c);
        }
        assert_ok(read_text(text_of("%sz\"\n", file)));
        assert_string_equal(seen, text_of("[m][n]/[1][%sz]/", cell));
    }
}

static void bad_tables_are_refused_by_cause(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"\n\n", "table.csv is empty"},
        {"1,2\n3,4\n", "table.csv:1: '1' is not m"},
        {"m,n\n1,024,2\n", "table.csv:2: this row has 3 cells, and the header has 2"},
        {"m,n\n1,\"2\n3,4\n", "table.csv:2: a quote is never closed"},
        {text_of("%sm\n", repeated("title\n", CLI_CSV_MAX_TITLE_ROWS + 1)), "'title' is not m"},
        {repeated("m,", CLI_CSV_MAX_COLUMNS + 1), "more than 256 columns"},
        {repeated("m", CLI_CSV_MAX_ROW_BYTES + 1), "a row has more than 65536 bytes"},
        {text_of("m\n\"%s", repeated("\n", CLI_CSV_MAX_ROW_BYTES)), "is a quote left open?"},
        {repeated("\n", CLI_CSV_MAX_LINES + 1), "more than 4194304 lines"},
    };
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_fails(read_text(cases[i][0]), KGEN_ERROR_INVALID, cases[i][1]);
    assert_ok(read_text(repeated("m,", CLI_CSV_MAX_COLUMNS)));
    assert_ok(read_text(text_of("m\n%s", repeated("x", CLI_CSV_MAX_ROW_BYTES))));

    assert_ok(kg_file_write(scratch_path(""), "wide.csv", (kg_bytes){"\xff\xfem\0\n\0", 6}));
    assert_fails(read_path(scratch_path("wide.csv")), KGEN_ERROR_INVALID, "UTF-16");
    assert_fails(read_path("/dev/zero"), KGEN_ERROR_INVALID, "zero byte");
    assert_fails(read_path(scratch_path("")), KGEN_ERROR_INVALID, "Is a directory");
    assert_fails(read_path(scratch_path("absent")), KGEN_ERROR_INVALID, "No such file");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_way_of_saving_reads_alike),
        cmocka_unit_test(rows_know_their_lines),
        cmocka_unit_test(quoted_cells_come_back_as_written),
        cmocka_unit_test(bad_tables_are_refused_by_cause),
    };
    return run_test_group(tests);
}
