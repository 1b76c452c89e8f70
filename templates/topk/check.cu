// Proves a result right without selecting anything: the chosen columns are different, and none that
// was left out beats the worst of them. It shares no code with the kernel. A block takes a row.
#include "kgen/testing.cuh"

using namespace kgen;

using Score = DTYPE_T;

__device__ bool same_bits(Score a, Score b) {
    using Halves = Vector<u16, sizeof(Score) / 2>;
    Halves x = bit_cast<Halves>(a), y = bit_cast<Halves>(b);
    return x.items[0] == y.items[0] && x.items[sizeof x / 2 - 1] == y.items[sizeof y / 2 - 1];
}

__device__ bool outranks(float a, float b) {
    return a > b || (a != a && b == b);
}

__device__ bool beats(const Score *scores, int a, int b) {
    float x = to_float(scores[a]), y = to_float(scores[b]);
    if (outranks(x, y) || outranks(y, x))
        return outranks(x, y);
    return (TIE_BREAK == TIE_BREAK_LOW && a < b) || (TIE_BREAK == TIE_BREAK_HIGH && a > b);
}

// -1 stands for no column.
__device__ int worse_of(const Score *scores, int a, int b) {
    return a < 0 || (b >= 0 && beats(scores, a, b)) ? b : a;
}

KGEN_KERNEL topk_check(const Score *scores, const i32 *lengths, const i32 *page_table,
                       const i32 *indices, const i32 *slots, const Score *values, u32 *chosen_bits,
                       int cols, int k, int page_size, int pages, Faults *faults) {
    __shared__ int worst_of_thread[KGEN_THREADS];
    i64 row = blockIdx.x, words = (i64(cols) + 31) / 32;
    int length = lengths ? max(0, min(lengths[row], cols)) : cols, worst = -1;
    scores += row * cols;
    chosen_bits += row * words;
    for (i64 word = threadIdx.x; word < words; word += KGEN_THREADS)
        chosen_bits[word] = 0;
    __syncthreads();

    for (int j = threadIdx.x; j < k; j += KGEN_THREADS) {
        i64 at = row * k + j;
        int column = indices[at];
        if (j >= length) {
            bool is_padding = column == -1 && (!slots || slots[at] == -1) &&
                              (!values || to_float(values[at]) == -infinity());
            expect(faults, is_padding, "an output has no padding past the row's length", at);
            continue;
        }
        if (!expect(faults, column >= 0 && column < length, "an index is outside its row", at))
            continue;
        u32 bit = 1u << column % 32;
        expect(faults, !(atomicOr(&chosen_bits[column / 32], bit) & bit), "an index repeats", at);
        expect(faults, length > k || column == j, "a short row is out of order", at);
        expect(faults, !values || same_bits(values[at], scores[column]), "a value is wrong", at);
        if (slots) {
            int slot =
                page_table[row * pages + column / page_size] * page_size + column % page_size;
            expect(faults, slots[at] == slot, "a slot is wrong", at);
        }
        worst = worse_of(scores, worst, column);
    }
    worst_of_thread[threadIdx.x] = worst;
    __syncthreads();

    for (int other : worst_of_thread)
        worst = worse_of(scores, worst, other);
    for (i64 column = threadIdx.x; worst >= 0 && column < length; column += KGEN_THREADS)
        if (!(chosen_bits[column / 32] >> column % 32 & 1))
            expect(faults, !beats(scores, int(column), worst), "a better score was left out",
                   row * cols + column);
}
