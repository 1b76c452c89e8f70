// A maximum shows one pair of each head and hides the rest. So some sets make every hidden pair
// larger than every visible one, and others plant the maximum where tiles and masks end. Each
// changes eight neighbouring elements of a row, after the manifest's fills.
#include "shape.cuh"

struct Pair {
    i64 sequence, query, key;
};

struct Planter {
    Tensor queries, keys;
    int data;
    u64 seed;

    __device__ i64 last_key(i64 query) const {
        return last_visible_key(query, queries.length, keys.length);
    }

    // From low to high: often an end, or beside a multiple of a power of two.
    __device__ i64 draw(u64 number, i64 low, i64 high) const {
        u64 random = random_bits(seed, number);
        i64 any = low + i64((random >> 8) % u64(high - low + 1));
        i64 border = (any & -(16 << random % 5)) - i64(random >> 4 & 1);
        if (data == DATA_CORNERS || (random >> 5) % 8 == 0)
            return random >> 4 & 1 ? low : high;
        return (random >> 5) % 8 < 4 ? max(border, low) : any;
    }

    // Heads that share their keys take the eight elements in turn, each with a key of its own.
    __device__ Pair key_for(i64 kv_head, int element) const {
        u64 number = 4 * (8 * kv_head + element);
        return {draw(number, 0, keys.batch - 1), 0,
                draw(number + 1, 0, last_key(queries.length - 1))};
    }

    // It is visible.
    __device__ Pair pair_for(i64 head, i64 kv_head, int element) const {
        Pair pair = key_for(kv_head, element);
        i64 first = MASK == MASK_CAUSAL ? pair.key : pair.key + queries.length - keys.length;
        first = MASK == MASK_NONE ? 0 : max(first, 0ll);
        pair.query = draw(4 * head + 2, first, queries.length - 1);
        return pair;
    }

    // With so few pairs, a maximum might be a sum that cancels, and so have few right digits.
    __device__ bool is_tiny() const {
        return queries.batch * (MASK == MASK_CAUSAL ? queries.length : keys.length) < 64;
    }
};

// `edge` makes each logit the key's position less that of the query's last key, in three digits
// that any order of summing keeps exact.
__device__ inline float digit(i64 position, int place) {
    return float(min(position + 1, (1ll << 18) - 1) >> 6 * place & 63) * float(1 << 3 * place);
}

__device__ inline float weight(int place) {
    return float(1 << 3 * place);
}

__device__ float query_element(const Planter &p, Row row, i64 kv_head, int element, float old) {
    int own = int(row.head % 8);
    Pair pair = p.pair_for(row.head, kv_head, own);
    bool is_planted = row.sequence == pair.sequence && row.position == pair.query;
    i64 last = p.last_key(row.position);
    switch (p.data) {
    case DATA_EDGE:
        return element < 3    ? weight(element)
               : element < 6  ? -digit(max(last, -1ll), element - 3)
               : element == 6 ? (is_planted ? -float(1 + row.head % 11) / 16 : -0.875f)
                              : 0;
    case DATA_CORNERS:
    case DATA_BORDERS:
        return is_planted && element == own ? float(16 + row.head % 16) : old;
    case DATA_HIDDEN: {
        Pair infinite = p.key_for(kv_head, 0);
        if (element == 0 && row.sequence == infinite.sequence && last < infinite.key)
            return float(row.position % 2);
        if (element == 1 && row.position == p.pair_for(kv_head, kv_head, 1).query)
            return -infinity();
        return last < 0 ? bit_cast<float>(0x7fc00000) : old;
    }
    case DATA_SPECIAL:
        return element == own && (own % 4 == 3 || (own % 4 != 2 && is_planted)) ? -infinity() : old;
    default:
        return old;
    }
}

__device__ float key_element(const Planter &p, Row row, int element, float old) {
    Pair pair = p.key_for(row.head, element);
    bool is_planted = row.sequence == pair.sequence && row.position == pair.key;
    switch (p.data) {
    case DATA_EDGE:
        return element < 3 ? digit(row.position, element) : element < 6 ? weight(element - 3) : 1;
    case DATA_CORNERS:
    case DATA_BORDERS:
        return is_planted ? 16 : old;
    case DATA_HIDDEN:
        if (row.position > p.last_key(p.queries.length - 1))
            return bit_cast<float>(0x7fc00000);
        if (element == 1 && row.position > p.last_key(p.pair_for(row.head, row.head, 1).query))
            return -float(row.position % 2);
        return element == 0 && is_planted ? infinity() : old;
    case DATA_SPECIAL:
        return is_planted && element % 4 < 2 ? -float(element % 4) : old;
    default:
        return old;
    }
}

template <typename Element>
__device__ void change_row(const Planter &p, DTYPE_T *row, int head_dim, i64 kv_head,
                           Element element) {
    DTYPE_T *eight = row + random_bits(p.seed + 1, kv_head) % (head_dim / 8) * 8;
    for (int d = 0; p.data == DATA_RANDN && p.is_tiny() && d < head_dim; d++)
        row[d].bits &= 0x7fff;
    for (int i = 0; p.data != DATA_RANDN && p.data != DATA_NEGATIVE && i < 8; i++)
        eight[i] = from_float<DTYPE_T>(element(i, to_float(eight[i])));
}

// Mostly harmless, so that the other sets keep their force.
__device__ float running_maximum(int data, i64 head, float scale) {
    const float kinds[] = {bit_cast<float>(0xffc00001), 1000 * scale, -0.125f * scale, infinity(),
                           bit_cast<float>(0x7f800001), -0.0f,        -infinity()};
    bool varies = data == DATA_RANDN || data == DATA_NEGATIVE || data == DATA_SPECIAL;
    return varies ? kinds[(head + data) % 7] : head % 2 ? -infinity() : -1000 * scale;
}

KGEN_KERNEL qk_max_logit_generate(DTYPE_T *q, DTYPE_T *k, float *max_logit, i64 batch, i64 seq_q,
                                  i64 seq_kv, i64 heads, i64 kv_heads, int head_dim, float scale,
                                  int data, i64 seed) {
    const Planter p = {{batch, seq_q, heads}, {batch, seq_kv, kv_heads}, data, u64(seed)};
    for_each_in_grid(p.queries.rows(), [&](i64 number) {
        Row row = p.queries.row(number);
        i64 kv_head = row.head / (heads / kv_heads);
        change_row(p, q + p.queries.index(row) * head_dim, head_dim, kv_head,
                   [&](int i, float old) { return query_element(p, row, kv_head, i, old); });
    });
    for_each_in_grid(p.keys.rows(), [&](i64 number) {
        Row row = p.keys.row(number);
        change_row(p, k + p.keys.index(row) * head_dim, head_dim, row.head,
                   [&](int i, float old) { return key_element(p, row, i, old); });
    });
    for_each_in_grid(heads * ACCUMULATE,
                     [&](i64 head) { max_logit[head] = running_maximum(data, head, scale); });
}
