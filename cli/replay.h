/* kgen tune --replay: the search, on times that were measured before. */
#pragma once

#include "cli/cli.h"

kgen_status cli_replay(const cli_line *line);
