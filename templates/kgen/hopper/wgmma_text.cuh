// The text of wgmma, which names each of its sums. The other operands' numbers follow theirs.
#pragma once

#define KGEN_SUMS_16 "%0, %1, %2, %3, %4, %5, %6, %7"
#define KGEN_SUMS_32 KGEN_SUMS_16 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define KGEN_SUMS_48 KGEN_SUMS_32 ", %16, %17, %18, %19, %20, %21, %22, %23"
#define KGEN_SUMS_64 KGEN_SUMS_48 ", %24, %25, %26, %27, %28, %29, %30, %31"
#define KGEN_SUMS_80 KGEN_SUMS_64 ", %32, %33, %34, %35, %36, %37, %38, %39"
#define KGEN_SUMS_96 KGEN_SUMS_80 ", %40, %41, %42, %43, %44, %45, %46, %47"
#define KGEN_SUMS_112 KGEN_SUMS_96 ", %48, %49, %50, %51, %52, %53, %54, %55"
#define KGEN_SUMS_128 KGEN_SUMS_112 ", %56, %57, %58, %59, %60, %61, %62, %63"
#define KGEN_SUMS_144 KGEN_SUMS_128 ", %64, %65, %66, %67, %68, %69, %70, %71"
#define KGEN_SUMS_160 KGEN_SUMS_144 ", %72, %73, %74, %75, %76, %77, %78, %79"
#define KGEN_SUMS_176 KGEN_SUMS_160 ", %80, %81, %82, %83, %84, %85, %86, %87"
#define KGEN_SUMS_192 KGEN_SUMS_176 ", %88, %89, %90, %91, %92, %93, %94, %95"
#define KGEN_SUMS_208 KGEN_SUMS_192 ", %96, %97, %98, %99, %100, %101, %102, %103"
#define KGEN_SUMS_224 KGEN_SUMS_208 ", %104, %105, %106, %107, %108, %109, %110, %111"
#define KGEN_SUMS_240 KGEN_SUMS_224 ", %112, %113, %114, %115, %116, %117, %118, %119"
#define KGEN_SUMS_256 KGEN_SUMS_240 ", %120, %121, %122, %123, %124, %125, %126, %127"

#define KGEN_2_ITEMS(i) "+f"(sums.items[i]), "+f"(sums.items[(i) + 1])
#define KGEN_8_ITEMS(i)                                                                            \
    KGEN_2_ITEMS(i), KGEN_2_ITEMS((i) + 2), KGEN_2_ITEMS((i) + 4), KGEN_2_ITEMS((i) + 6)
#define KGEN_ITEMS_16 KGEN_8_ITEMS(0)
#define KGEN_ITEMS_32 KGEN_ITEMS_16, KGEN_8_ITEMS(8)
#define KGEN_ITEMS_48 KGEN_ITEMS_32, KGEN_8_ITEMS(16)
#define KGEN_ITEMS_64 KGEN_ITEMS_48, KGEN_8_ITEMS(24)
#define KGEN_ITEMS_80 KGEN_ITEMS_64, KGEN_8_ITEMS(32)
#define KGEN_ITEMS_96 KGEN_ITEMS_80, KGEN_8_ITEMS(40)
#define KGEN_ITEMS_112 KGEN_ITEMS_96, KGEN_8_ITEMS(48)
#define KGEN_ITEMS_128 KGEN_ITEMS_112, KGEN_8_ITEMS(56)
#define KGEN_ITEMS_144 KGEN_ITEMS_128, KGEN_8_ITEMS(64)
#define KGEN_ITEMS_160 KGEN_ITEMS_144, KGEN_8_ITEMS(72)
#define KGEN_ITEMS_176 KGEN_ITEMS_160, KGEN_8_ITEMS(80)
#define KGEN_ITEMS_192 KGEN_ITEMS_176, KGEN_8_ITEMS(88)
#define KGEN_ITEMS_208 KGEN_ITEMS_192, KGEN_8_ITEMS(96)
#define KGEN_ITEMS_224 KGEN_ITEMS_208, KGEN_8_ITEMS(104)
#define KGEN_ITEMS_240 KGEN_ITEMS_224, KGEN_8_ITEMS(112)
#define KGEN_ITEMS_256 KGEN_ITEMS_240, KGEN_8_ITEMS(120)

// text(types, sums, a, b, c, d, e, f) is the instruction from its k on, given the operands' names.
#define KGEN_WGMMA_IF(columns, adding, a, b, c, d, e, f, text, types, ...)                         \
    if constexpr (width == (columns))                                                              \
    asm volatile("{ .reg .pred adds; setp.ne.u32 adds, %" #adding ", 0;\n"                         \
                 "  wgmma.mma_async.sync.aligned.m64n" #columns text(                              \
                     types, "{" KGEN_SUMS_##columns "}, ", "%" #a, "%" #b, "%" #c, "%" #d, "%" #e, \
                     "%" #f) "; }"                                                                 \
                 : KGEN_ITEMS_##columns                                                            \
                 : "r"(u32(adds)), __VA_ARGS__)

#define KGEN_WGMMA(...)                                                                            \
    KGEN_WGMMA_IF(16, 8, 9, 10, 11, 12, 13, 14, __VA_ARGS__);                                      \
    KGEN_WGMMA_IF(32, 16, 17, 18, 19, 20, 21, 22, __VA_ARGS__);                                    \
    KGEN_WGMMA_IF(48, 24, 25, 26, 27, 28, 29, 30, __VA_ARGS__);                                    \
    KGEN_WGMMA_IF(64, 32, 33, 34, 35, 36, 37, 38, __VA_ARGS__);                                    \
    KGEN_WGMMA_IF(80, 40, 41, 42, 43, 44, 45, 46, __VA_ARGS__);                                    \
    KGEN_WGMMA_IF(96, 48, 49, 50, 51, 52, 53, 54, __VA_ARGS__);                                    \
    KGEN_WGMMA_IF(112, 56, 57, 58, 59, 60, 61, 62, __VA_ARGS__);                                   \
    KGEN_WGMMA_IF(128, 64, 65, 66, 67, 68, 69, 70, __VA_ARGS__);                                   \
    KGEN_WGMMA_IF(144, 72, 73, 74, 75, 76, 77, 78, __VA_ARGS__);                                   \
    KGEN_WGMMA_IF(160, 80, 81, 82, 83, 84, 85, 86, __VA_ARGS__);                                   \
    KGEN_WGMMA_IF(176, 88, 89, 90, 91, 92, 93, 94, __VA_ARGS__);                                   \
    KGEN_WGMMA_IF(192, 96, 97, 98, 99, 100, 101, 102, __VA_ARGS__);                                \
    KGEN_WGMMA_IF(208, 104, 105, 106, 107, 108, 109, 110, __VA_ARGS__);                            \
    KGEN_WGMMA_IF(224, 112, 113, 114, 115, 116, 117, 118, __VA_ARGS__);                            \
    KGEN_WGMMA_IF(240, 120, 121, 122, 123, 124, 125, 126, __VA_ARGS__);                            \
    KGEN_WGMMA_IF(256, 128, 129, 130, 131, 132, 133, 134, __VA_ARGS__)
