/* A whole launch on the CPU target: one cluster at a time, and one block of it at a time. */
#pragma once

#include "backend/cpu_block.h"

kgen_status kg_cpu_run_grid(const kg_cpu_launch *launch);
