/* The templates in tests/templates. */
#pragma once

#define SCALE "tests/templates/scale"
#define FAULTY "tests/templates/faulty"
#define MAPPED "tests/templates/mapped"

enum { SCALE_X, SCALE_BIAS, SCALE_Y, SCALE_CALLS, SCALE_TENSORS };

/* A new copy of FAULTY whose search covers only the variants that meet the condition. */
const char *faulty_with(const char *condition);
