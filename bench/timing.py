"""One way to time every contestant: a CUDA graph of calls whose inputs are never in the L2."""

import statistics
from collections.abc import Callable
from itertools import pairwise

import torch

ROTATED_BYTES = 160 << 20
LEAST_CALLS = 8
REPLAYS = 9


def cold_inputs(make: Callable[[], torch.Tensor]) -> list[torch.Tensor]:
    inputs = [make()]
    while len(inputs) < LEAST_CALLS or len(inputs) * inputs[0].nbytes < ROTATED_BYTES:
        inputs.append(make())
    return inputs


def microseconds(call: Callable[[torch.Tensor], object], inputs: list[torch.Tensor]) -> float:
    """The median over the replays of the GPU time for one call."""
    call(inputs[0])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for tensor in inputs:
            call(tensor)
    # Queued without a pause, so that the GPU never waits for the host.
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(REPLAYS + 1)]
    for mark in marks:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    replays = [start.elapsed_time(stop) for start, stop in pairwise(marks)]
    return float(statistics.median(replays)) * 1e3 / len(inputs)
