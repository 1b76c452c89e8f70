#include <inttypes.h>
#include <limits.h>

#include "cli/cli.h"
#include "cli/output.h"
#include "db/tools/merge.h"

static kgen_status db_merge(const cli_line *line) {
    if (line->name_count == 0 || !line->output)
        return kg_invalid("name the inputs and the output: kgen db merge %s", cli_db_merge.usage);
    kg_merge_counts counts;
    KG_TRY(kg_db_merge((const char *const *)line->names, line->name_count, line->output, &counts));
    if (counts.damaged_binaries > 0)
        fprintf(stderr, "kgen: damaged binaries left out: %" PRId64 "\n", counts.damaged_binaries);
    if (line->json)
        return cli_print_json(
            json_pack("{s:I, s:I, s:I, s:I}", "winners", (json_int_t)counts.winners, "trials",
                      (json_int_t)counts.trials, "binaries", (json_int_t)counts.binaries,
                      "damaged_binaries", (json_int_t)counts.damaged_binaries));
    printf("%s: winners %" PRId64 ", trials %" PRId64 ", binaries %" PRId64 "\n", line->output,
           counts.winners, counts.trials, counts.binaries);
    return KGEN_OK;
}

const cli_command cli_db_merge = {
    "db merge",
    "INPUT... -o FILE",
    "Merge databases into one",
    "FILE keeps what it has, and gains the inputs' trials and binaries. Of rival winners the\n"
    "fastest stands, among those of the template's latest version. An estimate gives way to a\n"
    "measurement, and a variant that any file knows to be wrong does not win. The order of the\n"
    "inputs does not matter, and merging one again changes nothing.",
    FLAG_OUTPUT | FLAG_JSON,
    .most_names = INT_MAX,
    .takes_files = true,
    .run = db_merge};
