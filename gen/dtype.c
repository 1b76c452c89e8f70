#include "gen/dtype.h"

const kg_dtype kg_dtypes[KG_DTYPE_COUNT] = {
    {"f32", "float", 4, true},      {"f16", "kgen::f16", 2, true},  {"bf16", "kgen::bf16", 2, true},
    {"f64", "double", 8, true},     {"i8", "kgen::i8", 1, false},   {"u8", "kgen::u8", 1, false},
    {"i16", "kgen::i16", 2, false}, {"u16", "kgen::u16", 2, false}, {"i32", "kgen::i32", 4, false},
    {"u32", "kgen::u32", 4, false}, {"i64", "kgen::i64", 8, false}, {"u64", "kgen::u64", 8, false},
};
