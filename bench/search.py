"""Compare kgen's search with Kernel Tuner's strategies, on fully measured spaces.

    pip install kernel-tuner scikit-learn
    python bench/search.py SPACE.csv ...

A space has a column of whole numbers for each param, then time_ms. Every contestant gets the same
number of distinct trials, and a failed variant costs one. Kernel Tuner runs in its simulation mode,
with each strategy's default options, and is started again if it stops early. A figure is the median
over the seeds of optimum / best found.
"""

import argparse
import contextlib
import csv
import io
import json
import math
import random
import statistics
import subprocess
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path

import kernel_tuner
import numpy

STRATEGIES = (
    "kgen random_sample genetic_algorithm dual_annealing pso greedy_ils diff_evo"
    " simulated_annealing bayes_opt hybrid_vndx adaptive_tabu_greywolf"
)


@dataclass
class Space:
    path: Path
    names: list[str]
    times: dict[tuple[int, ...], float]  # in ms; infinite for a failure

    def values(self) -> dict[str, list[int]]:
        return {name: sorted({row[i] for row in self.times}) for i, name in enumerate(self.names)}


def read_space(path: Path) -> Space:
    with path.open(newline="") as file:
        heading, *rows = csv.reader(file)
    times = {tuple(map(int, row[:-1])): float(row[-1] or math.inf) for row in rows}
    return Space(path, heading[:-1], times)


def write_cache(space: Space, path: Path) -> None:
    entries = {
        ",".join(map(str, row)): {
            **dict(zip(space.names, row, strict=True)),
            "time": time if math.isfinite(time) else "RuntimeFailedConfig",
        }
        for row, time in space.times.items()
    }
    heading = {"device_name": "replay", "kernel_name": "replay", "objective": "time"}
    params = {"tune_params_keys": space.names, "tune_params": space.values()}
    path.write_text(json.dumps(heading | params | {"cache": entries}, indent=""))


def best_of_kgen(kgen: str, space: Space, trials: int, seed: int) -> float:
    flags = ["--replay", str(space.path), "--trials", str(trials), "--seed", str(seed), "--json"]
    return float(json.loads(subprocess.check_output([kgen, "tune", *flags]))["time_us"]) / 1000


def best_of_strategy(strategy: str, space: Space, cache: Path, trials: int, seed: int) -> float:
    def has_row(params: dict[str, int]) -> bool:
        return tuple(params[name] for name in space.names) in space.times

    random.seed(seed)
    numpy.random.seed(seed)
    visited: dict[tuple[int, ...], None] = {}
    while len(visited) < min(trials, len(space.times)):
        with contextlib.redirect_stdout(io.StringIO()):
            results, _ = kernel_tuner.tune_kernel(
                "replay",
                "__global__ void replay() {}",
                1,
                [],
                space.values(),
                restrictions=has_row,
                cache=str(cache),
                simulation_mode=True,
                strategy=strategy,
                strategy_options={"max_fevals": trials},
                quiet=True,
            )
        rows = (tuple(result[name] for name in space.names) for result in results)
        visited |= dict.fromkeys(row for row in rows if row in space.times)
    return min(space.times[row] for row in list(visited)[:trials])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("spaces", type=Path, nargs="+")
    parser.add_argument("--kgen", default="build/kgen")
    parser.add_argument("--strategies", nargs="+", default=STRATEGIES.split())
    parser.add_argument("--trials", type=int, nargs="+", default=[50, 100])
    parser.add_argument("--seeds", type=int, default=21)
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    spaces = [read_space(path) for path in args.spaces]
    print("strategy", "trials", *(space.path.stem for space in spaces), "mean", sep="\t")
    with tempfile.TemporaryDirectory() as folder:
        caches = [Path(folder, f"{i}.json") for i in range(len(spaces))]
        for space, cache in zip(spaces, caches, strict=True):
            write_cache(space, cache)

        def score(strategy: str, space: Space, cache: Path, trials: int) -> float:
            found = [
                best_of_kgen(args.kgen, space, trials, seed)
                if strategy == "kgen"
                else best_of_strategy(strategy, space, cache, trials, seed)
                for seed in range(1, args.seeds + 1)
            ]
            return min(space.times.values()) / statistics.median(found)

        for strategy in args.strategies:
            for trials in args.trials:
                scores = [
                    score(strategy, *pair, trials) for pair in zip(spaces, caches, strict=True)
                ]
                figures = (f"{figure:.3f}" for figure in [*scores, statistics.mean(scores)])
                print(strategy, trials, *figures, sep="\t", flush=True)


if __name__ == "__main__":
    main()
