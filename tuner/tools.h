/* The kernels that make a problem's data and judge its results. */
#pragma once

#include "tuner/session.h"

/* Compiles them into the store, `jobs` at a time and without the device, so that nobody's turn on
 * it is spent so. A failure is left for their first use to report. */
void kg_tools_compile(const kg_session *s, const kg_settings *problem, int jobs);
