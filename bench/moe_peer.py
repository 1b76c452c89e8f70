"""A mixture-of-experts layer in PyTorch: its weights, a plain f32 reference, and a fast form."""

import math
from dataclasses import dataclass

import torch

BITS = {"int8": 8, "int4": 4, "int2": 2}


@dataclass(frozen=True)
class Model:
    hidden: int
    inter: int
    experts: int
    top_k: int
    alpha: float = 1
    beta: float = 0
    limit: float = math.inf
    limit_after_activation: bool = False


@dataclass(frozen=True)
class Weights:
    """One product's, as kgen takes them and as their values in bf16, which is [experts, n, k]."""

    codes: torch.Tensor
    scale: torch.Tensor | None
    values: torch.Tensor


def random_weights(
    shape: tuple[int, int, int], gain: float, weight_type: str, block: int, device: str
) -> Weights:
    """A row's squares sum to about gain^2."""
    experts, n, k = shape
    size = gain / math.sqrt(k)
    values = torch.randn(shape, dtype=torch.bfloat16, device=device)
    if weight_type == "float":
        return Weights(values.mul_(size), None, values)

    if weight_type == "fp8":
        codes = values.mul_(64).clamp_(-448, 448).to(torch.float8_e4m3fn)
        scale = torch.rand(experts, -(-n // block), -(-k // block), device=device)
        scale = (scale + 0.5) * (size / 64)
        for e in range(experts):
            each = scale[e].repeat_interleave(block, 0).repeat_interleave(block, 1)
            values[e] = codes[e].float() * each[:n, :k]
        return Weights(codes.view(torch.uint8), scale, values)

    bits = BITS[weight_type]
    half = 1 << (bits - 1)
    codes = torch.randint(1, 2 * half, shape, dtype=torch.uint8, device=device)
    scale = torch.rand(experts, n, k // block, device=device)
    scale = ((scale + 0.5) * (size * math.sqrt(3) / half)).bfloat16()
    values.copy_(codes).sub_(half).view(*scale.shape, block).mul_(scale.unsqueeze(-1))
    packed = codes[..., :: 8 // bits].contiguous()
    for i in range(1, 8 // bits):
        packed |= codes[..., i :: 8 // bits] << (i * bits)
    return Weights(packed, scale, values)


def distinct_logits(tokens: int, experts: int, device: str) -> torch.Tensor:
    """Even routing with no ties in bf16, since torch.topk breaks them in no stated way."""
    places = torch.rand(tokens, experts, device=device).argsort(dim=1)
    bits_of_two = 0x4000
    return (bits_of_two - places * max(1, 512 // experts)).to(torch.int16).view(torch.bfloat16)


def route(model: Model, logits: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    best, chosen = logits.topk(model.top_k, dim=1)
    return best.float().softmax(dim=1), chosen


def swiglu(model: Model, sums: torch.Tensor) -> torch.Tensor:
    gate, up = sums[:, 0::2], sums[:, 1::2]
    clips = model.limit < math.inf
    if clips and not model.limit_after_activation:
        gate = gate.clamp(max=model.limit)
    if model.alpha == 1:
        activated = torch.nn.functional.silu(gate)
    else:
        activated = gate * torch.sigmoid(model.alpha * gate)
    if clips and model.limit_after_activation:
        activated = activated.clamp(max=model.limit)
    if clips:
        up = up.clamp(-model.limit, model.limit)
    return activated * (up + model.beta if model.beta else up)


def reference(
    model: Model, x: torch.Tensor, logits: torch.Tensor, fc1: torch.Tensor, fc2: torch.Tensor
) -> torch.Tensor:
    weights, chosen = route(model, logits)
    y = torch.zeros_like(x, dtype=torch.float32)
    for e in chosen.unique().tolist():
        tokens, slots = torch.where(chosen == e)
        h = swiglu(model, x[tokens].float() @ fc1[e].float().t())
        y[tokens] += weights[tokens, slots].unsqueeze(1) * (h @ fc2[e].float().t())
    return y


def grouped_layer(
    model: Model, x: torch.Tensor, logits: torch.Tensor, fc1: torch.Tensor, fc2: torch.Tensor
) -> torch.Tensor:
    """With no wait for the host. Here the weights are [experts, k, n], with either stride first."""
    weights, chosen = route(model, logits)
    experts, order = chosen.flatten().sort()
    every_expert = torch.arange(model.experts, device=x.device)
    ends = torch.searchsorted(experts, every_expert, right=True, out_int32=True)
    h = swiglu(model, torch._grouped_mm(x[order // model.top_k], fc1, offs=ends))
    results = torch._grouped_mm(h, fc2, offs=ends)
    rows = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=x.device))
    return (results[rows.view_as(chosen)] * weights.to(x.dtype).unsqueeze(2)).sum(dim=1)
