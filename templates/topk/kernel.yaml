name: topk
summary: The positions of each row's k largest scores, exactly.

options:
  dtype: {values: [f32, f16, bf16], default: f32}
  tie_break:
    values: [any, low, high]
    default: any
    help: which columns win among scores equal to the lowest chosen one

dims:
  rows: {max: 0x7fffffff}
  cols: {max: 0x7fffffff, help: also the row stride}
  k: {max: 2048}
  page_size: {min: 0, max: 1 << 30, default: 0, help: "0 for no page table, else a power of two"}
  pages:
    min: 0
    max: 0x7fffffff
    default: least_pages
    help: the width of the page table

tensors:
  scores: {dtype: dtype, shape: [rows, cols]}
  lengths: {dtype: i32, shape: [rows], optional: true, help: clamped to 0 .. cols}
  page_table: {dtype: i32, shape: [rows, pages], when: paged}
  indices: {dtype: i32, shape: [rows, k], role: out, optional: paged, help: padded with -1}
  slots: {dtype: i32, shape: [rows, k], role: out, when: paged, help: padded with -1}
  values: {dtype: dtype, shape: [rows, k], role: out, optional: true, help: padded with -inf}

params:
  path:
    values: [registers, stream, cluster, parts]
    default: >
      cols <= 16384 ? registers :
      spare_per_row < 4 || cols < 65536 ? stream :
      target.max_cluster >= 8 ? cluster : parts
    help: hold a row in registers, stream it, or split it over a cluster or over two launches
  split:
    values: [2, 4, 8, 16, 32, 64]
    when: is_split
    default: >
      target.vendor == amd && spare_per_row >= 32 && cols >= 524288 ? 32 :
      path == parts && spare_per_row >= 16 ? 16 : spare_per_row >= 8 ? 8 : 4
    help: blocks for each row
  block: {values: [128, 256, 512, 1024], default: 512, help: threads}
  vector: {values: [1, 2, 4, 8], default: 16 / sizeof(dtype), help: scores in one load}
  loads:
    values: [1, 2, 4, 8, 16]
    default: >
      path == registers ? min(next_pow2(ceil_div(cols, block * vector)), min(16, 32 / vector)) :
      target.vendor == amd ? min(8, 32 / vector) : min(4, 16 / vector)
    help: vectors that a thread holds at once
  radix_bits: {values: [10, 11, 12], default: 11, help: bits that one histogram pass settles}
  capacity:
    values: [1024, 2048, 3072, 4096, 6144, 8192, 12288]
    when: path != registers
    default: >
      usual_capacity > 32 * block ? 32 * block :
      fixed_bytes + 8 * usual_capacity > target.max_shared ? 4096 : usual_capacity
    help: candidates that the filter can keep
  sample:
    values: [1, 2, 4, 8]
    when: path != registers
    default: min(next_pow2(ceil_div(safe_sample, block * vector)), min(8, 16 / vector))
    help: vectors that each thread samples
  occupancy:
    values: [1, 2, 3, 4, 5, 6, 8]
    default: "block < 1024 && spare_per_row == 0 && two_fit_in_shared ? 2 : 1"
    help: resident blocks for each multiprocessor

let:
  least_pages: "page_size > 0 ? ceil_div(cols, page_size) : 0"
  spare_per_row: target.multiprocessors / rows
  is_split: path == cluster || path == parts
  row_blocks: "is_split ? split : 1"
  blocks: rows * row_blocks
  held: vector * loads
  sampled: block * vector * sample
  usual_capacity: >
    cols > 262144 ? 8192 : k <= 256 ? 2048 : k <= 512 || cols <= 65536 ? 4096 : 6144
  # With this sample, too few and too many candidates are both four deviations away.
  root_room: max(1, isqrt(capacity) - isqrt(k))
  safe_sample: 16 * cols / (root_room * root_room)
  fixed_bytes: (4 << radix_bits) + 1280
  shared_bytes: "fixed_bytes + 8 * (path == registers ? k + 32 : capacity)"
  two_fit_in_shared: 2 * (shared_bytes + 1280) <= target.max_shared
  wanted_registers: "20 + (path == registers ? held : max(2 * held, 2 * capacity / block))"

  # For the cost model. More bins take longer to scan, and fewer more often need a second pass.
  row_bytes: cols * sizeof(dtype)
  output_bytes: k * (4 + sizeof(dtype) + 4 * (page_size > 0))
  sample_bytes: sampled * sizeof(dtype)
  tiles: ceil_div(cols, row_blocks * block * held)
  search_work: 130 + 6 * (1 << radix_bits) / block + (24 * k >> radix_bits)
  write_work: 120 + 30 * k / block
  filter_work: search_work + 100 + 12 * vector * sample + tiles * (45 + 10 * held + 6 * loads)
  select_work: search_work + 24 * capacity / block + write_work

constants:
  paged: page_size > 0
  row_fits: cols <= block * held
  fixed_shared_bytes: fixed_bytes

constraints:
  - require: page_size == 0 || is_pow2(page_size)
    message: page_size must be 0 or a power of two
  - require: paged || pages == 0
    message: pages must be 0 when page_size is 0
  - require: pages >= least_pages
    message: pages must be at least ceil(cols / page_size)
  - require: vector * sizeof(dtype) <= 16
    message: a vector is at most 16 bytes
  - require: held <= 32 && vector * sample <= 32
    message: a thread holds and samples at most 32 scores
  - require: "!is_split || split <= target.wave"
    message: a row has at most as many blocks as a wave has lanes
  - require: path == registers || capacity >= k + 32 && capacity <= 32 * block
    message: capacity must be at least k + 32, and at most 32 for each thread

  - prefer: vector * sizeof(dtype) == 16 || cols <= 2048 && loads == 1
  - prefer: block >= 4 * target.wave || cols <= 2048
  - prefer: (1 << radix_bits) <= 16 * block
  - prefer: path != registers || row_fits && (loads == 1 || cols > block * held / 2)
  - prefer: path == registers || cols > 2048 && held >= 8
  - prefer: path == registers || sampled >= safe_sample || capacity >= 8192 && sampled >= 8192
  - prefer: path == registers || sample == 1 || sampled < 4 * safe_sample
  - prefer: path == registers || capacity <= 2 * usual_capacity
  - prefer: blocks == rows || blocks <= 4 * target.multiprocessors && cols >= split * block * held
  # More resident blocks than two launches can fill, or than the registers allow, only cause spills.
  - prefer: occupancy <= ceil_div(2 * blocks, target.multiprocessors)
  - prefer: target.registers / (occupancy * block) >= wanted_registers

workspace:
  part_lists: {dtype: u64, shape: [rows, split, capacity]}
  part_counts: {dtype: u32, shape: [rows, split]}
  chosen_bits: {dtype: u32, shape: [rows, "ceil_div(cols, 32)"]}

stages:
  - {entry: topk_registers, source: registers.cu, when: path == registers,
     grid: blocks, block: block, shared: shared_bytes, occupancy: occupancy, overlap: true,
     args: [scores, lengths, page_table, indices, slots, values, cols, k, page_size, pages],
     cost: {bytes: rows * (row_bytes + output_bytes), waits: 1, barriers: 6,
            instructions: search_work + 22 * held + 6 * loads + write_work}}
  - {entry: topk_stream, source: stream.cu, when: path == stream,
     grid: blocks, block: block, shared: shared_bytes, occupancy: occupancy, overlap: true,
     args: [scores, lengths, page_table, indices, slots, values, cols, k, page_size, pages],
     cost: {bytes: rows * (row_bytes + sample_bytes + output_bytes), waits: tiles, barriers: 12,
            instructions: filter_work + select_work}}
  - {entry: topk_cluster, source: cluster.cu, when: path == cluster, cluster: split,
     grid: blocks, block: block, shared: shared_bytes, occupancy: occupancy, overlap: true,
     args: [scores, lengths, page_table, indices, slots, values, cols, k, page_size, pages],
     cost: {bytes: rows * (row_bytes + sample_bytes + output_bytes), waits: tiles + 1, barriers: 14,
            instructions: filter_work + 60 + select_work}}
  - {entry: topk_parts_filter, source: parts_filter.cu, when: path == parts,
     grid: blocks, block: block, shared: shared_bytes, occupancy: occupancy, overlap: true,
     args: [scores, lengths, part_lists, part_counts, cols, k],
     cost: {bytes: rows * (row_bytes + sample_bytes), waits: tiles, barriers: 6,
            instructions: filter_work + 30}}
  - {entry: topk_parts_merge, source: parts_merge.cu, when: path == parts,
     grid: rows, block: block, shared: shared_bytes, occupancy: occupancy, overlap: true,
     args: [scores, lengths, page_table, indices, slots, values, part_lists, part_counts,
            cols, k, page_size, pages],
     cost: {bytes: rows * output_bytes, waits: 1, barriers: 7, instructions: 100 + select_work}}

data:
  randn: {omit: [lengths], timed: true}
  ragged: {}                            # lengths of every kind, with winners planted past them
  narrow: {omit: [lengths]}             # about 25 different values
  narrow_bin: {omit: [lengths, values]} # many different values, all in one coarse bin
  tiny: {omit: [lengths]}               # all zero as f16
  two_values: {omit: [lengths]}         # only the last bit decides
  all_equal: {omit: [lengths]}
  masked: {omit: [lengths]}             # the cut falls among the -inf
  huge: {omit: [lengths]}               # all infinite as f16
  special: {omit: [lengths]}            # NaNs, infinities, subnormals and both zeros
  mostly_nan: {omit: [lengths]}         # more candidates than any filter can keep
  any_bits: {}
  sorted: {omit: [lengths]}             # all winners are in one part of the row
  bursts: {omit: [lengths]}             # neighbours move together, which misleads a sample

generate:
  - entry: topk_generate
    source: generate.cu
    grid: min(ceil_div(rows * cols, 1024), 16 * target.multiprocessors)
    block: "target.vendor == cpu ? 1 : 256"
    args: [scores, lengths, page_table, {i64: rows}, cols, k, page_size, pages, data, {i64: seed}]

reference:
  check:
    - entry: topk_check
      source: check.cu
      grid: rows
      block: "target.vendor == cpu ? 8 : 256"
      args: [scores, lengths, page_table, indices, slots, values, chosen_bits,
             cols, k, page_size, pages, faults]

cost:
  bytes: rows * (row_bytes + output_bytes)
  operations: rows * cols

shapes:
  tune:
    - rows=1 cols=131072 k=2048
    - rows=6 cols=8192 k=2048
    - rows=4 cols=32768 k=2048
    - rows=32 cols=32768 k=2048
    - rows=64 cols=131072 k=2048
    - rows=256 cols=8192 k=2048
    - rows=256 cols=131072 k=2048
    - rows=4096 cols=32768 k=2048
  check:
    - rows=4 cols=5003 k=512 tie_break=low
    - rows=2 cols=40001 k=2048 page_size=64
    - rows=3 cols=20011 k=300 dtype=bf16 tie_break=high
    - rows=17 cols=301 k=77 dtype=f16 page_size=1
