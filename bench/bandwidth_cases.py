"""The problems that bandwidth.py times, each with its tensors in its template's order."""

import math
from dataclasses import dataclass, field

import torch

SWIGLU_SCALARS = {"alpha": 1.702, "beta": 1.0, "limit": 7.0}
QK_CLIP_SCALARS = {"threshold": 100.0, "alpha": 0.5}
NORM_SCALARS = {"eps": 1e-5}
HEADS, KV_HEADS, HEAD_DIM = 32, 8, 128
QUANTIZED = ("scale", "rng", "q", "q_scale", "q_factor", "qt", "qt_scale", "qt_factor", "amax")
TENSOR_ORDER = {
    "quantize": ("x", *QUANTIZED),
    "norm": ("x", "gamma", "beta", "mean", "rstd", "y", *QUANTIZED),
    "swiglu": ("x", "y"),
    "qk_clip": ("max_logit", "weight", "master"),
}


@dataclass(frozen=True)
class Buffer:
    dtype: torch.dtype
    shape: tuple[int, ...]
    normal: tuple[float, float] | None = None  # an input's mean and deviation

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * int(self.dtype.itemsize)


@dataclass(frozen=True)
class Case:
    template: str
    options: str
    dims: dict[str, int]
    buffers: dict[str, Buffer]
    scalars: dict[str, float] = field(default_factory=dict)
    extra_bytes: int = 0  # that it must move, beyond each buffer once

    @property
    def least_bytes(self) -> int:
        return sum(buffer.bytes for buffer in self.buffers.values()) + self.extra_bytes

    @property
    def problem(self) -> str:
        dims = [f"{name}={size}" for name, size in self.dims.items()]
        return " ".join([self.template, *self.options.split(), *dims])


def matrix(rows: int, cols: int) -> Buffer:
    return Buffer(torch.bfloat16, (rows, cols), (0, 1))


def quantized(form: str, switches: str, rows: int, cols: int) -> dict[str, Buffer]:
    """Shuffled scales must need no padding."""
    number = Buffer(torch.float32, (1,))
    results = (
        {"q": (rows, cols), "qt": (cols, rows)} if "colwise" in switches else {"q": (rows, cols)}
    )
    buffers = {}
    for name, (lines, length) in results.items():
        buffers[name] = Buffer(torch.uint8, (lines, -(-length // 2) if "fp4" in form else length))
        if form != "fp8":
            block = 16 if form == "nvfp4" else 32
            buffers[f"{name}_scale"] = Buffer(torch.uint8, (lines, -(-length // block)))
        if not form.startswith("mx"):
            buffers |= {f"{name}_factor": number, "amax": number}
    if form == "fp8":
        buffers["scale"] = Buffer(torch.float32, (1,), (75, 0))
    return buffers


def quantize(form: str, switches: str, rows: int, cols: int) -> Case:
    x = matrix(rows, cols)
    return Case(
        "quantize",
        f"format={form} {switches}",
        {"rows": rows, "cols": cols},
        {"x": x} | quantized(form, switches, rows, cols),
        extra_bytes=x.bytes if form == "nvfp4" else 0,
    )


def rms_norm(form: str, rows: int, cols: int) -> Case:
    buffers = {
        "x": matrix(rows, cols),
        "gamma": Buffer(torch.bfloat16, (cols,), (1, 0.1)),
        "rstd": Buffer(torch.float32, (rows,)),
    }
    y = Buffer(torch.bfloat16, (rows, cols))
    buffers |= {"y": y} if form == "none" else quantized(form, "", rows, cols)
    return Case("norm", f"format={form}", {"rows": rows, "cols": cols}, buffers, NORM_SCALARS)


def swiglu(layout: str, rows: int, cols: int) -> Case:
    buffers = {"x": matrix(rows, cols), "y": Buffer(torch.bfloat16, (rows, cols // 2))}
    dims = {"rows": rows, "inter": cols // 2}
    return Case("swiglu", f"layout={layout}", dims, buffers, SWIGLU_SCALARS)


def qk_clip(cols: int) -> Case:
    """Every group is clipped, but so gently that replays leave the weights of ordinary size."""
    rows = (HEADS + 2 * KV_HEADS) * HEAD_DIM
    buffers = {
        "weight": matrix(rows, cols),
        "master": Buffer(torch.float32, (rows, cols), (0, 1)),
        "max_logit": Buffer(torch.float32, (HEADS,), (120, 2)),
    }
    dims = {"heads": HEADS, "kv_heads": KV_HEADS, "head_dim": HEAD_DIM}
    dims |= {"rope_dim": 0, "v_dim": 0, "cols": cols}
    moved_rows = 2 * (HEADS + KV_HEADS) * HEAD_DIM  # V is neither read nor written
    return Case("qk_clip", "", dims, buffers, QK_CLIP_SCALARS, (moved_rows - rows) * cols * 6)


def one_launch_cases(rows: int, cols: int) -> dict[str, Case]:
    return {
        "mxfp4": quantize("mxfp4", "", rows, cols),
        "mxfp4_both": quantize("mxfp4", "colwise=1", rows, cols),
        "mxfp8": quantize("mxfp8", "", rows, cols),
        "mxfp8_both": quantize("mxfp8", "colwise=1", rows, cols),
        "rmsnorm": rms_norm("none", rows, cols),
        "rmsnorm_mxfp8": rms_norm("mxfp8", rows, cols),
        "swiglu": swiglu("chunked", rows, cols),
    }


def large_cases(size: int) -> dict[str, Case]:
    everything = "colwise=1 hadamard=1 shuffle_scales=1 shuffle_q=1 shuffle_qt=1"
    cases = one_launch_cases(size, size) | {
        "mxfp4_shuffled": quantize("mxfp4", everything, size, size),
        "nvfp4_both": quantize("nvfp4", "colwise=1", size, size),
        "fp8_delayed": quantize("fp8", "colwise=1 scaling=delayed", size, size),
        "swiglu_interleaved": swiglu("interleaved", size, size),
        "qk_clip": qk_clip(size // 2),
    }
    return {name: cases[name] for name in TITLES}


TITLES = {
    "mxfp4_both": "MXFP4 row + column",
    "mxfp4_shuffled": "the same with Hadamard and all shuffles",
    "mxfp4": "MXFP4 row-wise",
    "mxfp8": "MXFP8 row-wise",
    "mxfp8_both": "MXFP8 row + column",
    "nvfp4_both": "NVFP4 row + column (two reads counted)",
    "fp8_delayed": "FP8 delayed: cast, transpose and amax",
    "rmsnorm": "RMSNorm",
    "rmsnorm_mxfp8": "RMSNorm with MXFP8 output",
    "swiglu": "clipped SwiGLU, chunked",
    "swiglu_interleaved": "clipped SwiGLU, interleaved",
    "qk_clip": "QK-clip with master, all groups clipped",
}

Tensors = dict[str, torch.Tensor]


def allocate(buffers: dict[str, Buffer], copies: int) -> list[Tensors]:
    """Each tensor is aligned as one of its own would be."""
    columns = []
    for buffer in buffers.values():
        count = math.prod(buffer.shape)
        whole = torch.zeros(copies, -(-count // 256) * 256, dtype=buffer.dtype, device="cuda")
        if buffer.normal:
            whole.normal_(*buffer.normal)
        columns.append(whole[:, :count].unflatten(1, buffer.shape).unbind())
    return [dict(zip(buffers, each, strict=True)) for each in zip(*columns, strict=True)]
