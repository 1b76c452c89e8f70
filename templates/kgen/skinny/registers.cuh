// The main loop in which slices go from global memory straight to the lanes that multiply them.
#pragma once

#include "kgen/skinny/tile.cuh"

namespace kgen::skinny {

template <bool is_inside, typename Step, typename Operands>
__device__ __forceinline__ void load_step(Step &step, const Operands &operands, u32 first_row,
                                          u32 unit) {
    step.take(
        [&](u32 row, int i) {
            return operands.template load_weights<is_inside>(first_row + row + matrix::line(),
                                                             unit + i);
        },
        [&](u32 row, int i) {
            return operands.template load_tokens<is_inside>(row + matrix::line(), unit + i);
        });
}

// With two stages, a wave loads its next step before it multiplies the present one.
template <int stages, typename Tile, typename Operands>
__device__ __forceinline__ void sum_from_registers(Tile &tile, const Operands &operands) {
    typename Tile::template Step<Operands> next = {};
    constexpr u32 lag = (stages - 1) * Tile::round_units;
    for (u32 round = tile.first_unit; round < tile.end_unit + lag; round += Tile::round_units) {
        u32 unit = round + tile.turn * Tile::depth;
        auto held = next;
        if (unit < tile.end_unit && operands.is_inside(unit, Tile::depth))
            load_step<true>(next, operands, tile.first_row, unit);
        else if (unit < tile.end_unit)
            load_step<false>(next, operands, tile.first_row, unit);
        if (round + Tile::round_units >= tile.end_unit)
            let_next_kernel_start();
        if (round >= tile.first_unit + lag && unit - lag < tile.end_unit)
            tile.multiply(operands, stages == 1 ? next : held);
    }
}

} // namespace kgen::skinny
