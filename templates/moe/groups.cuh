// What the routing stages leave for the products.
//
// *Pair* token * top_k + slot is a token and its choice in that slot. The pairs, sorted by expert
// and then by token, are the *rows* of h and of results.
//
//     pair_experts, pair_weights, pair_rows    for each pair
//     row_tokens                               for each row
//     tiles                                    most_tiles of RowTile, in the order of the rows
//     tile_count                               how many of them have rows; the rest are all zero
//     tile_count[1], tile_count[2]             zero: a counter for each product
#pragma once

namespace moe {

using namespace kgen;

// Up to tile_m rows of one expert. Its rows are split evenly among as few tiles as can be, and all
// but its last have a multiple of tile_granule.
struct alignas(16) RowTile {
    u32 expert, first, rows;
    u32 number; // among its expert's tiles
};

} // namespace moe
