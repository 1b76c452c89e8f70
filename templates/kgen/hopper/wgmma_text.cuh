// The text of wgmma, which names each of its sums. Every width passes all 128 operands, so that the
// others keep their numbers; the assembler drops those that the text leaves out.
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

#define KGEN_2_SUMS(i) "+f"(all[i]), "+f"(all[(i) + 1])
#define KGEN_8_SUMS(i)                                                                             \
    KGEN_2_SUMS(i), KGEN_2_SUMS((i) + 2), KGEN_2_SUMS((i) + 4), KGEN_2_SUMS((i) + 6)
#define KGEN_32_SUMS(i)                                                                            \
    KGEN_8_SUMS(i), KGEN_8_SUMS((i) + 8), KGEN_8_SUMS((i) + 16), KGEN_8_SUMS((i) + 24)

// %128 says whether to add. The caller's operands start at %129.
#define KGEN_WGMMA_IF(columns, types, sources, ...)                                                \
    if constexpr (width == (columns))                                                              \
    asm volatile("{ .reg .pred adds; setp.ne.u32 adds, %128, 0;\n"                                 \
                 "  wgmma.mma_async.sync.aligned.m64n" #columns types " {" KGEN_SUMS_##columns     \
                 "}, " sources "; }"                                                               \
                 : KGEN_32_SUMS(0), KGEN_32_SUMS(32), KGEN_32_SUMS(64), KGEN_32_SUMS(96)           \
                 : "r"(u32(adds)), __VA_ARGS__)

#define KGEN_WGMMA(...)                                                                            \
    KGEN_WGMMA_IF(16, __VA_ARGS__);                                                                \
    KGEN_WGMMA_IF(32, __VA_ARGS__);                                                                \
    KGEN_WGMMA_IF(48, __VA_ARGS__);                                                                \
    KGEN_WGMMA_IF(64, __VA_ARGS__);                                                                \
    KGEN_WGMMA_IF(80, __VA_ARGS__);                                                                \
    KGEN_WGMMA_IF(96, __VA_ARGS__);                                                                \
    KGEN_WGMMA_IF(112, __VA_ARGS__);                                                               \
    KGEN_WGMMA_IF(128, __VA_ARGS__);                                                               \
    KGEN_WGMMA_IF(144, __VA_ARGS__);                                                               \
    KGEN_WGMMA_IF(160, __VA_ARGS__);                                                               \
    KGEN_WGMMA_IF(176, __VA_ARGS__);                                                               \
    KGEN_WGMMA_IF(192, __VA_ARGS__);                                                               \
    KGEN_WGMMA_IF(208, __VA_ARGS__);                                                               \
    KGEN_WGMMA_IF(224, __VA_ARGS__);                                                               \
    KGEN_WGMMA_IF(240, __VA_ARGS__);                                                               \
    KGEN_WGMMA_IF(256, __VA_ARGS__)
