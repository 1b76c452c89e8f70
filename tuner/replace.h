/* Writing a file so that a failure leaves the earlier one as it was. */
#pragma once

#include <stdio.h>

#include "base/status.h"

/* Its errors are read from the stream afterwards. */
typedef void kg_writer(FILE *file, const void *context);

/* Follows links and keeps permissions. A pipe or a device is written directly. */
kgen_status kg_replace_file(const char *path, kg_writer *writer, const void *context);
