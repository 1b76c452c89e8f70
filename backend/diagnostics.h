/* A compiler's log, cut down to what its user needs. */
#pragma once

#include "base/code.h"

/* Fails with KGEN_ERROR_COMPILE. The message has the errors and not the warnings, each as
 * FILE:LINE, with files named as the user can open them. Its first place is the user's own.
 * If the log blames the machine and not the source, it fails with KGEN_ERROR_SYSTEM. */
kgen_status kg_report_log(const kg_unit *unit, const kg_target *target, const char *log);
