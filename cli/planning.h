/* What run, bench and explain share. */
#pragma once

#include "cli/cli.h"
#include "tuner/session.h"

/* Opens the session that the line asks for, calls `work`, and closes it. */
kgen_status cli_with_session(const cli_line *line,
                             kgen_status work(const cli_line *, kg_session *));

/* The database's choice; with --variant, those params and defaults for the rest. */
kgen_status cli_choose(const cli_line *line, kgen_store *store, const kg_template *t,
                       const kg_device *device, const kg_settings *problem, kg_choice *choice);

/* Chooses, and builds the plan. */
kgen_status cli_plan(const cli_line *line, kg_session *session, const kg_settings *problem,
                     kg_choice *choice, kgen_plan **plan);
