#include "kgen/testing.cuh"

using namespace kgen;

// Adds a hash of the bytes to *sum. They must start at a multiple of 8.
KGEN_KERNEL digest(const u8 *bytes, i64 count, u64 *sum) {
    const u64 *words = reinterpret_cast<const u64 *>(bytes);
    u64 mine = 0;
    for_each_in_grid(count / 8, [&](i64 i) { mine += random_bits(words[i], i); });
    for_each_in_grid(count % 8, [&](i64 i) { mine += random_bits(bytes[count - 1 - i], ~i); });
    if (mine != 0)
        atomicAdd(sum, mine);
}
