/* Merging files of the scratch folder. */
#pragma once

#include "db/tools/merge.h"
#include "tests/support/records.h"

/* `inputs` are names apart by spaces. */
kgen_status merge_files(const char *inputs, const char *output);

/* Adds the record to a file: as a winner if it passed. */
void add_record(const char *name, kg_record record);

const char *winners_in(const char *name);

/* Every trial with its id, every winner and every binary. */
const char *contents_in(const char *name);

void copy_file(const char *from, const char *to);
kg_bytes bytes_in(const char *name);
