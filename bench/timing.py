"""One way to time every contestant: a CUDA graph of calls whose inputs are never in the L2."""

import statistics
import time
from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

import torch

ROTATED_BYTES = 160 << 20
LEAST_CALLS = 8
REPLAYS = 9
LEAST_PAUSE_SECONDS = 0.02

Input = TypeVar("Input")


def cold_count(input_bytes: int) -> int:
    return max(LEAST_CALLS, -(-ROTATED_BYTES // input_bytes))


def cold_inputs(make: Callable[[], torch.Tensor]) -> list[torch.Tensor]:
    first = make()
    return [first] + [make() for _ in range(cold_count(first.nbytes) - 1)]


def capture(call: Callable[[Input], object], inputs: list[Input]) -> torch.cuda.CUDAGraph:
    call(inputs[0])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for each in inputs:
            call(each)
    return graph


def replay_microseconds(graph: torch.cuda.CUDAGraph) -> float:
    # Queued without a pause, so that the GPU never waits for the host.
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(REPLAYS + 1)]
    for mark in marks:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    return (
        float(statistics.median(start.elapsed_time(stop) for start, stop in pairwise(marks))) * 1e3
    )


def microseconds(call: Callable[[Input], object], inputs: list[Input]) -> float:
    """The median over the replays of the GPU time for one call."""
    return replay_microseconds(capture(call, inputs)) / len(inputs)


def take_turns(graphs: list[torch.cuda.CUDAGraph], rounds: int) -> list[list[float]]:
    """Each graph's time in each round. A busy card slows down to stay within its power, so the
    order rotates, and each turn follows a pause as long as the turn before."""
    times: list[list[float]] = [[] for _ in graphs]
    for first in range(rounds):
        for turn in range(first, first + len(graphs)):
            us = replay_microseconds(graphs[turn % len(graphs)])
            times[turn % len(graphs)].append(us)
            time.sleep(max(LEAST_PAUSE_SECONDS, us * 1e-6 * (REPLAYS + 1)))
    return times
