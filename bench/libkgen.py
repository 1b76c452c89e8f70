"""Just enough of kgen's C API, through ctypes, to launch a plan on PyTorch tensors."""

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_double, c_int64, c_size_t, c_void_p
from pathlib import Path

import torch

SHIPPED = 0


class Call(ctypes.Structure):
    _fields_ = (
        ("tensors", POINTER(c_void_p)),
        ("tensor_count", c_size_t),
        ("scalars", POINTER(c_double)),
        ("scalar_count", c_size_t),
        ("workspace", c_void_p),
        ("workspace_bytes", c_size_t),
        ("stream", c_void_p),
    )


class Kernel:
    """A template on PyTorch's current GPU, open until the process ends."""

    def __init__(
        self, library: Path, database: Path | None, template: str, options: str = ""
    ) -> None:
        torch.cuda.synchronize()  # makes PyTorch's context current
        self.api = ctypes.CDLL(str(library))
        self.api.kgen_error_message.restype = c_char_p
        self.api.kgen_plan_describe.restype = c_char_p
        self.api.kgen_plan_workspace_bytes.restype = c_size_t
        store, self.handle = c_void_p(), c_void_p()
        self.call("store_open", byref(store))
        if database:
            self.call("store_add", store, bytes(database), SHIPPED)
        self.call(
            "kernel_open", store, template.encode(), options.encode(), b"cuda", byref(self.handle)
        )

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.api, f"kgen_{name}")(*arguments):
            raise RuntimeError(self.api.kgen_error_message().decode())


class Plan:
    def __init__(self, kernel: Kernel, dims: Sequence[int]) -> None:
        self.kernel, self.handle = kernel, c_void_p()
        sizes = (c_int64 * len(dims))(*dims)
        kernel.call("plan_open", kernel.handle, sizes, c_size_t(len(dims)), byref(self.handle))
        self.description: str = kernel.api.kgen_plan_describe(self.handle).decode()
        workspace_bytes = kernel.api.kgen_plan_workspace_bytes(self.handle)
        self.workspace = torch.empty(workspace_bytes, dtype=torch.uint8, device="cuda")

    def launch(self, *tensors: torch.Tensor | None, scalars: Sequence[float] = ()) -> None:
        pointers = [None if tensor is None else tensor.data_ptr() for tensor in tensors]
        call = Call(
            tensors=(c_void_p * len(pointers))(*pointers),
            tensor_count=len(pointers),
            scalars=(c_double * len(scalars))(*scalars),
            scalar_count=len(scalars),
            workspace=self.workspace.data_ptr(),
            workspace_bytes=self.workspace.numel(),
            stream=torch.cuda.current_stream().cuda_stream,
        )
        self.kernel.call("launch", self.handle, byref(call))
