/* Whole files in and out. */
#pragma once

#include <limits.h>

#include "base/arena.h"

typedef struct {
    const char *data;
    size_t size;
} kg_bytes;

/* Reads a regular file of at most `limit` bytes. A zero byte follows the data. */
kgen_status kg_file_read(kg_arena *arena, const char *path, size_t limit, kg_bytes *bytes);

kgen_status kg_make_parent_folders(const char *path);

/* Makes a new folder under $TMPDIR. */
kgen_status kg_make_scratch_folder(char folder[PATH_MAX]);

/* With all that is in it. */
void kg_remove_folder(const char *folder);

/* Writes FOLDER/NAME, making the folders on the way. */
kgen_status kg_file_write(const char *folder, const char *name, kg_bytes bytes);
