// What kernels use of <stdint.h>, <stddef.h>, <limits.h>, <float.h>, <assert.h>, <stdio.h> and
// <string.h>, as on 64-bit Linux.
#pragma once

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;
using intptr_t = long;
using uintptr_t = unsigned long;
using ptrdiff_t = long;
using ssize_t = long;
using ushort = unsigned short;
using uint = unsigned;
using ulong = unsigned long;

#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-INT_MAX - 1)
#define INT_MAX 0x7fffffff
#define UINT_MAX 0xffffffffu
#define LONG_MIN (-LONG_MAX - 1)
#define LONG_MAX 0x7fffffffffffffffL
#define ULONG_MAX 0xffffffffffffffffuL
#define LLONG_MIN (-LLONG_MAX - 1)
#define LLONG_MAX 0x7fffffffffffffffLL
#define ULLONG_MAX 0xffffffffffffffffuLL
#define INT8_MIN SCHAR_MIN
#define INT8_MAX SCHAR_MAX
#define UINT8_MAX UCHAR_MAX
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define UINT16_MAX USHRT_MAX
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define INT64_MIN LONG_MIN
#define INT64_MAX LONG_MAX
#define UINT64_MAX ULONG_MAX
#define SIZE_MAX ULONG_MAX
#define UINT32_C(n) n##u
#define INT64_C(n) n##L
#define UINT64_C(n) n##uL

#define FLT_MIN 0x1p-126f
#define FLT_MAX 0x1.fffffep127f
#define FLT_EPSILON 0x1p-23f
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_EPSILON 0x1p-52

#ifndef NULL
#define NULL nullptr
#endif

#undef assert
#define assert(...) ((__VA_ARGS__) ? (void)0 : __trap())

#if defined(__HIP__)
// Printing needs ROCm's device library and a host that listens.
template <typename... Values>
__device__ int printf(const char *, Values...) {
    return 0;
}
#elif !defined(__CUDACC_RTC__)
// To standard error, since standard output may be carrying JSON.
extern "C" int dprintf(int, const char *, ...);

template <typename... Values>
int printf(const char *format, Values... values) {
    return dprintf(2, format, values...);
}
#endif

#ifdef __CUDACC_RTC__
#define offsetof(type, member) size_t(&static_cast<type *>(nullptr)->member)
#else
#define offsetof(type, member) __builtin_offsetof(type, member)
#endif

#if defined(__HIP__)
__device__ inline void *memcpy(void *to, const void *from, size_t bytes) {
    return __builtin_memcpy(to, from, bytes);
}

__device__ inline void *memset(void *to, int byte, size_t bytes) {
    return __builtin_memset(to, byte, bytes);
}
#elif !defined(__CUDACC_RTC__)
extern "C" void *memcpy(void *, const void *, size_t), *memset(void *, int, size_t);
#endif
