"""One way to time every contestant: a CUDA graph of calls whose inputs are never in the L2."""

import statistics
from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

import torch

ROTATED_BYTES = 160 << 20
LEAST_CALLS = 8
REPLAYS = 9

Input = TypeVar("Input")


def cold_count(input_bytes: int) -> int:
    return max(LEAST_CALLS, -(-ROTATED_BYTES // input_bytes))


def cold_inputs(make: Callable[[], torch.Tensor]) -> list[torch.Tensor]:
    first = make()
    return [first] + [make() for _ in range(cold_count(first.nbytes) - 1)]


def microseconds(call: Callable[[Input], object], inputs: list[Input]) -> float:
    """The median over the replays of the GPU time for one call."""
    call(inputs[0])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for each in inputs:
            call(each)
    # Queued without a pause, so that the GPU never waits for the host.
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(REPLAYS + 1)]
    for mark in marks:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    replays = [start.elapsed_time(stop) for start, stop in pairwise(marks)]
    return float(statistics.median(replays)) * 1e3 / len(inputs)
