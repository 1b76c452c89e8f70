"""Time the bandwidth kernels beside a copy and PyTorch, in one process and by one method.

    pip install torch
    python bench/bandwidth.py --list | xargs -L1 build/kgen tune --budget 10s --db bandwidth.db
    python bench/bandwidth.py bandwidth.db

Inputs and outputs both rotate, so neither stays in the L2. A share is the least bytes over the
time, as a part of the faster copy's bandwidth. Each peer's results are compared with kgen's.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import bandwidth_peers as peers
import torch
from bandwidth_cases import (
    TENSOR_ORDER,
    TITLES,
    Buffer,
    Case,
    Tensors,
    allocate,
    large_cases,
    matrix,
    one_launch_cases,
)
from libkgen import Kernel, Plan
from timing import cold_count, microseconds

WARMING_SECONDS = 60
COPIES: dict[str, Callable[[Tensors], object]] = {
    "copy kernel": lambda t: torch.neg(t["x"], out=t["y"]),
    "memcpy": lambda t: t["y"].copy_(t["x"]),
}


def copies_needed(buffers: dict[str, Buffer]) -> int:
    return cold_count(next(iter(buffers.values())).bytes)


def time_copy(name: str, rows: int, cols: int) -> float:
    buffers = {"x": matrix(rows, cols), "y": matrix(rows, cols)}
    return microseconds(COPIES[name], allocate(buffers, copies_needed(buffers)))


class Bench:
    """Takes times. One that fails is reported and gives None, so that the rest are still taken."""

    def __init__(self, library: Path, database: Path) -> None:
        self.open_kernel = partial(Kernel, library.resolve(), database)
        self.has_failed = False

    def attempt(self, label: str, measure: Callable[[], float]) -> float | None:
        try:
            result = measure()
        except Exception as error:
            print(f"{label} FAILED: {type(error).__name__}: {error!s:.500}", file=sys.stderr)
            self.has_failed = True
            return None
        print(f"{label}: {result:.2f} us", file=sys.stderr, flush=True)
        return result

    def launcher(self, case: Case) -> Callable[[Tensors], None]:
        plan = Plan(self.open_kernel(case.template, case.options), list(case.dims.values()))
        print(f"{case.problem}: {plan.description}", file=sys.stderr)
        order, scalars = TENSOR_ORDER[case.template], list(case.scalars.values())
        return lambda t: plan.launch(*map(t.get, order), scalars=scalars)

    def time_kgen(self, case: Case) -> float:
        return microseconds(
            self.launcher(case), allocate(case.buffers, copies_needed(case.buffers))
        )

    def time_peer(self, name: str, case: Case, differing: set[str]) -> float:
        peer, inputs = peers.find(name), peers.inputs(case, copies_needed(case.buffers))
        ours = allocate(case.buffers, 1)[0]
        for key, tensor in inputs[0].items():
            ours[key].copy_(tensor)
        self.launcher(case)(ours)
        if not all(peers.agrees(theirs, ours[key]) for key, theirs in peer(inputs[0]).items()):
            differing.add(name)
            self.has_failed = True
        outputs = []  # kept, or each call would get the memory of the one before
        return microseconds(lambda t: outputs.append(peer(t)), inputs)


def warm_inductor(names: list[str], size: int) -> None:
    """Compiles the peers side by side. One that fails here is tried again later."""
    environment = os.environ | {"TORCHINDUCTOR_COMPILE_THREADS": "1"}
    workers = [
        subprocess.Popen([sys.executable, peers.__file__, name, str(size)], env=environment)
        for name in names
    ]
    deadline = time.monotonic() + WARMING_SECONDS
    for worker in workers:
        with suppress(subprocess.TimeoutExpired):
            worker.wait(max(0, deadline - time.monotonic()))
        worker.kill()
        worker.wait()


def print_cells(*cells: str, is_heading: bool = False) -> None:
    line = f"| {' | '.join(cells)} |"
    print(f"\n{line}\n{'|---' * len(cells)}|" if is_heading else line, flush=True)


def print_decoding(bench: Bench, tables: dict[int, dict[str, Case]], cols: int) -> None:
    names = list(next(iter(tables.values())))
    lines = {"copy kernel": [partial(time_copy, "copy kernel", rows, cols) for rows in tables]}
    for name in names:
        lines[TITLES[name]] = [partial(bench.time_kgen, cases[name]) for cases in tables.values()]
    times = {title: [bench.attempt(title, each) for each in line] for title, line in lines.items()}
    print_cells("bf16, us", *(f"{rows} x {cols}" for rows in tables), is_heading=True)
    for title, line in times.items():
        print_cells(title, *(f"{each:.2f}" if each else "failed" for each in line))


def print_large(bench: Bench, cases: dict[str, Case], size: int, peer_names: list[str]) -> None:
    """The peers run last, since one that fails may leave the GPU unusable."""
    copies = {name: time_copy(name, size, size) for name in COPIES}
    copy_bytes = 2 * matrix(size, size).bytes
    bytes_per_us = copy_bytes / min(copies.values())
    ours = {name: bench.attempt(name, partial(bench.time_kgen, cases[name])) for name in cases}
    differing: set[str] = set()
    theirs = {
        name: bench.attempt(
            f"PyTorch {name}", partial(bench.time_peer, name, cases[name], differing)
        )
        for name in peer_names
    }

    def cells(least_bytes: int, us: float | None) -> tuple[str, str]:
        return (f"{us:.1f}", f"{least_bytes / bytes_per_us / us:.0%}") if us else ("failed", "")

    print_cells(
        f"bf16 {size} x {size}", "us", "share", "torch.compile, us", "share", is_heading=True
    )
    for name, us in copies.items():
        print_cells(f"{name}, {copy_bytes / us / 1e3:.0f} GB/s", *cells(copy_bytes, us), "", "")
    for name, case in cases.items():
        peer, share = cells(case.least_bytes, theirs[name]) if name in theirs else ("", "")
        peer += " (eager, Megatron's way)" * (name in theirs and name in peers.EAGER)
        peer += " DIFFERS" * (name in differing)
        print_cells(TITLES[name], *cells(case.least_bytes, ours[name]), peer, share)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("database", type=Path, nargs="?")
    source.add_argument("--list", action="store_true", help="print the problems, one a line")
    parser.add_argument("--library", type=Path, default=Path("build/libkgen.so"))
    parser.add_argument(
        "--only",
        nargs="+",
        choices=TITLES,
        default=TITLES,
        metavar="CASE",
        help=f"of: {' '.join(TITLES)}",
    )
    parser.add_argument("--size", type=int, choices=(256, 1024, 4096, 8192, 16384), default=8192)
    parser.add_argument("--decoding", type=int, nargs="*", default=[1, 16, 64], metavar="ROWS")
    parser.add_argument("--no-compile", action="store_true", help="leave torch.compile out")
    arguments = parser.parse_args()

    def chosen(cases: dict[str, Case]) -> dict[str, Case]:
        return {name: cases[name] for name in TITLES if name in cases and name in arguments.only}

    large = chosen(large_cases(arguments.size))
    decoding = {rows: chosen(one_launch_cases(rows, arguments.size)) for rows in arguments.decoding}
    if arguments.list:
        for cases in (large, *decoding.values()):
            print("".join(f"{case.problem}\n" for case in cases.values()), end="")
        return 0
    for path in (arguments.database, arguments.library):
        if not path.is_file():
            parser.error(f"there is no file {path}")

    compiled = [name for name in large if name in peers.COMPILED and not arguments.no_compile]
    warm_inductor(compiled, arguments.size)
    torch.manual_seed(0)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, cold L2")
    bench = Bench(arguments.library, arguments.database)
    if any(decoding.values()):
        print_decoding(bench, decoding, arguments.size)
    print_large(bench, large, arguments.size, [n for n in large if n in peers.EAGER] + compiled)
    return int(bench.has_failed)


if __name__ == "__main__":
    sys.exit(main())
