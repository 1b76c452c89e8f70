"""Trials a second of kgen, Kernel Tuner and Triton's autotuner, from cold caches.

    pip install kernel-tuner cuda-python cupy-cuda13x torch triton
    python bench/tuners.py

Each tunes a 5 x 5 filter over the same 135 configurations, in its default setup and in a process of
its own. kgen and Kernel Tuner compile the same CUDA source. kgen's clock covers its whole command.
The others' clocks start once their imports, their inputs and the GPU's context are there. Only kgen
verifies each variant. Each times in its own way, so their best times are not alike.
"""

import argparse
import contextlib
import ctypes
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

TEMPLATE = Path(__file__).parent / "stencil"
VALUES = {
    "BLOCK_X": [32, 64, 128, 256],
    "BLOCK_Y": [1, 2, 4, 8],
    "TILE_X": [1, 2, 4],
    "TILE_Y": [1, 2, 4],
}
COMBINATIONS = [dict(zip(VALUES, row, strict=True)) for row in itertools.product(*VALUES.values())]
CONFIGURATIONS = [c for c in COMBINATIONS if c["BLOCK_X"] * c["BLOCK_Y"] <= 1024]
CACHES = ("KGEN_DB", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "TRITON_CACHE_DIR")
SECONDS_TO_START = 30


@dataclass
class Result:
    trials: int
    seconds: float
    best_us: float


class OutOfTime(BaseException):
    """Not an Exception, so that no tuner takes it for a variant's failure."""


@dataclass
class Stopwatch:
    """Counts the trials of a tuner that has no time limit of its own, and stops it."""

    limit: float
    start: float = field(default_factory=time.perf_counter)
    times_ms: list[float] = field(default_factory=list)

    def note(self, time_ms: float) -> float:
        self.times_ms.append(time_ms)
        if time.perf_counter() - self.start > self.limit:
            raise OutOfTime
        return time_ms

    def result(self) -> Result:
        seconds = time.perf_counter() - self.start
        return Result(len(self.times_ms), seconds, 1000 * min(self.times_ms))


def run_kgen(flags: list[str], args: argparse.Namespace) -> Result:
    shape = [f"height={args.height}", f"width={args.width}"]
    limits = ["--trials", str(len(CONFIGURATIONS)), "--budget", f"{args.limit}s"]
    start = time.perf_counter()
    out = subprocess.check_output([args.kgen, "tune", TEMPLATE, *shape, *limits, *flags, "--json"])
    seconds = time.perf_counter() - start
    winner = json.loads(out)
    return Result(winner["trials"] - winner["rejected"], seconds, winner["time_us"])


def open_context() -> None:
    driver = ctypes.CDLL("libcuda.so.1")
    if driver.cuInit(0) or driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0):
        raise RuntimeError("there is no GPU")


def run_kernel_tuner(lang: str, args: argparse.Namespace) -> Result:
    import kernel_tuner
    import numpy

    __import__("cupy" if lang == "cupy" else "cuda.bindings.runtime")
    normal = partial(numpy.random.default_rng(0).standard_normal, dtype=numpy.float32)
    image, weights = normal((args.height + 4, args.width + 4)), normal((5, 5))
    result = numpy.zeros((args.height, args.width), numpy.float32)
    open_context()
    watch = Stopwatch(args.limit)
    with contextlib.suppress(OutOfTime):
        kernel_tuner.tune_kernel(
            "stencil",
            (TEMPLATE / "stencil.cu").read_text(),
            (args.width, args.height),
            [image, weights, result, numpy.int32(args.width)],
            VALUES,
            restrictions=["BLOCK_X * BLOCK_Y <= 1024"],
            block_size_names=["BLOCK_X", "BLOCK_Y"],
            grid_div_x=["BLOCK_X", "TILE_X"],
            grid_div_y=["BLOCK_Y", "TILE_Y"],
            metrics={"noted": lambda trial: watch.note(float(trial["time"]))},
            lang=lang,
            quiet=True,
        )
    return watch.result()


def run_triton(args: argparse.Namespace) -> Result:
    import torch
    import triton
    import triton.testing
    from stencil_triton import stencil

    def bench(launch: Callable[[], None], quantiles: list[float]) -> list[float]:
        times: list[float] = triton.testing.do_bench(launch, quantiles=quantiles)  # the default
        watch.note(times[0])
        return times

    def grid(c: dict[str, int]) -> tuple[int, int]:
        across, down = c["BLOCK_X"] * c["TILE_X"], c["BLOCK_Y"] * c["TILE_Y"]
        return args.width // across, args.height // down

    configs = [triton.Config(c, c["BLOCK_X"] * c["BLOCK_Y"] // 32) for c in CONFIGURATIONS]
    random.Random(0).shuffle(configs)  # so that a run that is cut short is a fair sample
    tuner = triton.autotune(configs, key=[], do_bench=bench)(stencil)
    image = torch.randn(args.height + 4, args.width + 4, device="cuda")
    weights = torch.randn(5, 5, device="cuda")
    result = torch.zeros(args.height, args.width, device="cuda")
    torch.cuda.synchronize()
    watch = Stopwatch(args.limit)
    with contextlib.suppress(OutOfTime):
        tuner[grid](image, weights, result, args.width)
    measured = watch.result()
    expected = sum(
        weights[dy, dx] * image[dy : dy + args.height, dx : dx + args.width]
        for dy, dx in itertools.product(range(5), repeat=2)
    )
    torch.testing.assert_close(result, expected, rtol=1e-4, atol=1e-4)
    return measured


CONTESTANTS: dict[str, Callable[[argparse.Namespace], Result]] = {
    "kgen": partial(run_kgen, []),
    "kgen-one-job": partial(run_kgen, ["--jobs", "1"]),
    "kernel-tuner": partial(run_kernel_tuner, "CUDA"),
    "kernel-tuner-cupy": partial(run_kernel_tuner, "cupy"),
    "triton": run_triton,
}


def run_apart(name: str, limit: float) -> str:
    """The figures of one contestant, or why there are none."""
    patience = ["timeout", "--signal=KILL", str(limit + SECONDS_TO_START)]
    with tempfile.TemporaryDirectory() as folder:
        child = subprocess.run(
            [*patience, sys.executable, *sys.argv, "--child", name],
            env=os.environ | {cache: f"{folder}/{cache}" for cache in CACHES},
            capture_output=True,
            text=True,
        )
    if child.returncode:
        print(child.stderr[-1500:], file=sys.stderr)
        return f"failed with status {child.returncode}"
    r = Result(**json.loads(child.stdout.splitlines()[-1]))
    return f"{r.trials}\t{r.seconds:.2f}\t{r.trials / r.seconds:.1f}\t{r.best_us:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--kgen", default="build/kgen")
    parser.add_argument("--only", nargs="+", choices=CONTESTANTS, default=CONTESTANTS)
    parser.add_argument("--height", type=int, default=4096, help="a multiple of 32")
    parser.add_argument("--width", type=int, default=4096, help="a multiple of 1024")
    parser.add_argument("--limit", type=float, default=30, help="seconds for each tuner")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        print(json.dumps(asdict(CONTESTANTS[args.child](args))), flush=True)
        return
    print("tuner\ttrials\tseconds\ttrials/s\tbest_us")
    for name in args.only:
        print(name, run_apart(name, args.limit), sep="\t", flush=True)


if __name__ == "__main__":
    main()
