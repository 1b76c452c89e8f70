// A wave's routing of one token. Every lane of the wave must make these calls together.
#pragma once

#include "kgen/packed.cuh"

namespace moe {

using namespace kgen;

// The same bits in every lane.
__device__ __forceinline__ float wave_total(float value) {
#pragma unroll
    for (int distance = 1; distance < wave_size; distance *= 2)
        value += wave_read(value, lane() ^ distance);
    return value;
}

// Gives a token's experts from the best down. A *rank* is a logit as an integer that sorts, above
// its expert's number reversed: so no two are equal, and ties favour the lower expert. A NaN is
// best.
class Ranking {
    static constexpr int held = ROUTER_HELD;
    static constexpr bool is_narrow = sizeof(DTYPE_T) == 2 && held > 0;

  public:
    using Rank = Either<is_narrow, u32, u64>;

    __device__ __forceinline__ Ranking(const DTYPE_T *logits, u32 experts)
        : logits(logits), experts(experts) {
#pragma unroll
        for (int i = 0; i < held; i++)
            ranks[i] = load(i * wave_size + lane());
    }

    // The best below `last`, which is 0 for the first. There must be one.
    __device__ __forceinline__ Rank after(Rank last) const {
        // The ranks below `last` wrap round, and so beat the others.
        Rank best = 0;
        for_each([&](Rank rank) { best = max(best, rank - last); });
        if constexpr (is_narrow)
            return last + wave_max(best);
        u32 high = u32(u64(best) >> 32), highest = wave_max(high);
        return last + Rank(u64(highest) << 32 | wave_max(high == highest ? u32(best) : 0));
    }

    __device__ static u32 expert_of(Rank rank) {
        return u32(~rank & expert_mask);
    }

    __device__ static float logit_of(Rank rank) {
        u32 key = u32(rank >> key_shift);
        return bit_cast<float>((key >> 31 ? key ^ sign : ~key) & ~spare_bits);
    }

    // The softmax's denominator.
    __device__ __forceinline__ float sum_of_powers(float peak) const {
        float sum = 0;
        for_each([&](Rank rank) { sum += rank ? expf(logit_of(rank) - peak) : 0; });
        return wave_total(sum);
    }

  private:
    // The float of a 16-bit logit has 13 bits to spare.
    static constexpr u32 sign = 1u << 31, spare_bits = is_narrow ? 0x1fff : 0;
    static constexpr u32 expert_mask = is_narrow ? spare_bits : ~0u, key_shift = is_narrow ? 0 : 32;

    const DTYPE_T *logits;
    u32 experts;
    Rank ranks[held > 0 ? held : 1];

    // 0 past the last expert.
    __device__ __forceinline__ Rank load(u32 expert) const {
        u32 bits = bit_cast<u32>(canonical(to_float(logits[min(expert, experts - 1)])));
        u32 key = (bits >> 31 ? ~bits : bits ^ sign) & ~spare_bits;
        return expert < experts ? Rank(key) << key_shift | (~expert & expert_mask) : 0;
    }

    template <typename Visit>
    __device__ __forceinline__ void for_each(Visit visit) const {
#pragma unroll
        for (int i = 0; i < held; i++)
            visit(ranks[i]);
        for (u32 expert = lane(); held == 0 && expert < experts; expert += wave_size)
            visit(load(expert));
    }
};

struct Router {
    const DTYPE_T *logits, *weights; // the tensors; the second may be null
    u32 experts, top_k;

    __device__ __forceinline__ Ranking ranking(u32 token) const {
        return Ranking(logits + u64(token) * experts, experts);
    }

    // One choice without its weight, in every lane. Slot 0 is the best.
    __device__ __forceinline__ u32 expert_in(u32 token, u32 slot) const {
        Ranking all = ranking(token);
        Ranking::Rank rank = 0;
        for (u32 i = 0; i <= slot; i++)
            rank = all.after(rank);
        return Ranking::expert_of(rank);
    }

    // Calls visit(slot, expert, weight) once for each slot, in lane slot % wave_size alone.
    template <typename Visit>
    __device__ __forceinline__ void route(u32 token, Visit visit) const {
        Ranking all = ranking(token);
        Ranking::Rank last = 0, own = 0;
        float peak = 0, share = 0;

        // Gives a lane its choice among the slots from `first` on, which follow `last`.
        auto take = [&](u32 first) {
            u32 count = min(top_k - first, u32(wave_size));
            for (u32 i = 0; i < count; i++) {
                last = all.after(last);
                own = i == u32(lane()) ? last : own;
            }
            if (first == 0)
                peak = Ranking::logit_of(wave_read(own, 0));
            share = u32(lane()) >= count ? 0
                    : weights ? to_float(weights[u64(token) * experts + Ranking::expert_of(own)])
                              : expf(Ranking::logit_of(own) - peak);
        };

        float total = 0;
        for (u32 first = 0; first < (NORMALIZE ? top_k : 1); first += wave_size) {
            take(first);
            total += share;
        }
        total = NORMALIZE ? wave_total(total) : weights ? 1 : all.sum_of_powers(peak);
        last = 0;
        for (u32 first = 0; first < top_k; first += wave_size) {
            if (top_k > wave_size)
                take(first);
            if (first + lane() < top_k)
                visit(first + lane(), Ranking::expert_of(own), total == 0 ? 0 : share / total);
        }
    }
};

} // namespace moe
