/* What the fuzzers share. Each has its seeds in a folder of its name, and a dictionary. */
#pragma once

#include "gen/settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* Whether a call succeeded. If not, it must have blamed the input and said why. */
bool accepted(kgen_status status);

/* A new folder in $TMPDIR, the same for each call. */
const char *fuzz_folder(void);

/* Writes a file there, and gives its path. */
const char *fuzz_file(kg_arena *arena, const char *name, const void *data, size_t size);
