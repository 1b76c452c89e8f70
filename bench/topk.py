"""Time kgen's top-k beside torch.topk and FlashInfer, in one process and by one method.

    pip install torch flashinfer-python
    build/kgen tune topk --db topk.db
    python bench/topk.py topk.db

Each contestant writes values and indices, unsorted, and each result is checked against a sort.
"""

import argparse
import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import flashinfer.topk
import torch
from libkgen import Kernel, Plan
from timing import cold_inputs, microseconds

Shape = tuple[int, int, int]
Contestant = Callable[[torch.Tensor], tuple[torch.Tensor, torch.Tensor]]

SHAPES = "1x131072 6x8192 4x32768 32x32768 64x131072 256x8192 256x131072 4096x32768"
NAMES = ("kgen", "FlashInfer", "torch.topk")


def randn(rows: int, cols: int) -> torch.Tensor:
    return torch.randn(rows, cols, device="cuda")


def narrow(rows: int, cols: int) -> torch.Tensor:
    return 1 + torch.rand(rows, cols, device="cuda") * 2**-10


def two_values(rows: int, cols: int) -> torch.Tensor:
    return 1 + (torch.rand(rows, cols, device="cuda") < 0.5) * 2**-23


def bursts(rows: int, cols: int) -> torch.Tensor:
    """Runs of 32 neighbours that are nearly equal: the worst case for a sample."""
    levels = randn(rows, cols // 32 + 1).repeat_interleave(32, dim=1)[:, :cols]
    return levels + 0.01 * torch.rand(rows, cols, device="cuda")


def contestants(plan: Plan, shape: Shape) -> list[Contestant]:
    rows, _, k = shape
    values = torch.empty(rows, k, device="cuda")
    indices = torch.empty(rows, k, dtype=torch.int32, device="cuda")
    row_states = torch.zeros(1 << 20, dtype=torch.uint8, device="cuda")
    # flashinfer.top_k would add a kernel that widens the indices to 64 bits.
    radix_topk = flashinfer.topk.get_topk_module().radix_topk

    def by_kgen(scores: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        plan.launch(scores, None, None, indices, None, values)
        return values, indices

    def by_flashinfer(scores: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return values, radix_topk(scores, k, False, False, 0, row_states, values)

    return [by_kgen, by_flashinfer, partial(torch.topk, k=k, sorted=False)]


def is_exact(contestant: Contestant, scores: torch.Tensor, k: int) -> bool:
    values, indices = contestant(scores)
    best = scores.sort(descending=True).values[:, :k]
    return (
        bool(indices.sort().values.diff().ne(0).all())
        and torch.equal(scores.gather(1, indices.long()), values)
        and torch.equal(values.sort(descending=True).values, best)
    )


def print_row(label: str, times: list[float], exact: list[bool]) -> None:
    cells = [f"{time:.1f}{'' if ok else ' WRONG'}" for time, ok in zip(times, exact, strict=True)]
    print(f"| {label} | {' | '.join(cells)} | {times[1] / times[0]:.1f}x |", flush=True)


def compare(make: Callable[[int, int], torch.Tensor], plans: dict[Shape, Plan]) -> bool:
    """Prints one table, and tells whether kgen was exact throughout."""
    print(f"\n| {make.__name__}, us | {' | '.join(NAMES)} | over FlashInfer |\n{'|---' * 5}|")
    table, all_exact = [], True
    for (rows, cols, k), plan in plans.items():
        inputs = cold_inputs(partial(make, rows, cols))
        field = contestants(plan, (rows, cols, k))
        exact = [is_exact(contestant, inputs[0], k) for contestant in field]
        table.append([microseconds(contestant, inputs) for contestant in field])
        print_row(f"{rows} x {cols}", table[-1], exact)
        all_exact &= exact[0]
    means = [statistics.geometric_mean(column) for column in zip(*table, strict=True)]
    print_row("geometric mean", means, [True] * len(means))
    return all_exact


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("database", type=Path)
    parser.add_argument("--library", type=Path, default=Path("build/libkgen.so"))
    parser.add_argument("--shapes", nargs="+", default=SHAPES.split(), metavar="ROWSxCOLS")
    parser.add_argument("-k", type=int, default=2048)
    arguments = parser.parse_args()

    torch.manual_seed(0)
    kernel = Kernel(arguments.library.resolve(), arguments.database, "topk")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, ", end="")
    print(f"FlashInfer {flashinfer.__version__}; f32, k={arguments.k}, cold L2")
    plans = {}
    for text in arguments.shapes:
        rows, cols = map(int, text.split("x"))
        plan = plans[rows, cols, arguments.k] = Plan(kernel, (rows, cols, arguments.k))
        print(f"{text}: {plan.description}")
    exact = [compare(make, plans) for make in (randn, narrow, two_values, bursts)]
    return 0 if all(exact) else 1


if __name__ == "__main__":
    sys.exit(main())
