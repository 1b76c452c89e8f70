/* What run and bench share. */
#pragma once

#include "cli/cli.h"
#include "tuner/session.h"

/* Opens the session that the line asks for, calls `work`, and closes it. */
kgen_status cli_with_session(const cli_line *line,
                             kgen_status work(const cli_line *, kg_session *));

/* The database's choice; with --variant, those params and defaults for the rest. */
kgen_status cli_plan(const cli_line *line, kg_session *session, const kg_settings *problem,
                     kg_choice *choice, kgen_plan **plan);
