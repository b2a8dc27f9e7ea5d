"""Where torch computes, in what precision, how much at once, and by which matrix product."""

import os
import platform
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from mbay_core.errors import MBayError

_Result = TypeVar("_Result")
_GPUS: dict[str, Callable[[], bool]] = {
    "cuda": torch.cuda.is_available,
    "mps": torch.backends.mps.is_available,
}
_USABLE_SHARE = 0.5  # of the free memory: the allocator's blocks are never all of the right size
_TOO_LITTLE_MEMORY = (
    "The device has too little free memory. Close other programs that use it, "
    "or choose another device or a smaller model."
)

# torch's default on x86 is MKL, which runs at half the pace on AMD's processors.
_USE_ONEDNN = torch.backends.mkldnn.is_available() and platform.machine().lower() in ("x86_64", "amd64")


def choose_device(name: str) -> torch.device:
    """Return the named device. "auto" is MBAY_DEVICE, or else a GPU that works, or else the CPU."""
    wanted = (os.environ.get("MBAY_DEVICE") or "auto") if name == "auto" else name
    if wanted not in ("auto", "cpu", *_GPUS):
        where = "" if wanted == name else " in MBAY_DEVICE"
        raise MBayError(f"Unknown device {wanted!r}{where}. Choose auto, cpu, cuda or mps.")
    # MPS aborts the process when two threads use it at once, as the dashboard's pages would.
    barred = "mps" if name == "auto" and threading.current_thread() is not threading.main_thread() else ""
    if wanted == "auto":
        for kind in _GPUS:
            if kind != barred and _GPUS[kind]():
                if not (fault := gpu_fault(kind)):
                    return torch.device(kind)
                warnings.warn(f"{fault} mbay uses the CPU.", stacklevel=1)
    elif wanted not in ("cpu", barred):
        if not _GPUS[wanted]():
            raise MBayError(f"This torch finds no {wanted} device. Use the device auto or cpu.")
        if fault := gpu_fault(wanted):
            raise MBayError(f"{fault} Use the device cpu, or install a build of PyTorch for this card.")
        return torch.device(wanted)
    return torch.device("cpu")


@cache
def gpu_fault(kind: str) -> str:
    """Return why a GPU that torch lists cannot compute, or "". It lists cards too old for its build."""
    try:
        (torch.ones(2, 2, device=kind) @ torch.ones(2, 2, device=kind)).exp().sum().item()
    except (RuntimeError, AssertionError) as error:
        return f"This build of PyTorch cannot use the {kind} device ({str(error).strip().splitlines()[0]})."
    return ""


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return "Apple's GPU" if device.type == "mps" else "the CPU"


def product_dtype(device: torch.device) -> torch.dtype:
    """Return the type for large products: bfloat16 where the hardware has it, as emulating it is slow."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device.type == "cpu":
        native = torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get(
            "avx512_bf16", False
        )
    else:
        native = False
    return torch.bfloat16 if native else torch.float32


def free_memory(device: torch.device) -> int | None:
    """Return the bytes that torch can still take on a GPU. None for the CPU."""
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    if device.type == "mps":
        return max(torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory(), 0)
    return None


def is_out_of_memory(error: BaseException) -> bool:
    # Only CUDA's allocator has an exception of its own.
    signs = ("out of memory", "can't allocate memory", "not enough memory", "ALLOC_FAILED")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or (
        isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    )


@dataclass
class BatchSize:
    """How many rows to work on at once. It halves for good each time memory runs out."""

    rows: int

    @classmethod
    def fitting(cls, device: torch.device, bytes_a_row: int, on_cpu: int, most: int = 65_536) -> "BatchSize":
        """Take `on_cpu` rows on the CPU; on a GPU the power of two that fits its memory, up to `most`."""
        if (free := free_memory(device)) is None:
            return cls(on_cpu)
        fit = max(int(_USABLE_SHARE * free) // bytes_a_row, 1)
        return cls(min(1 << (fit.bit_length() - 1), most))

    def attempt(self, work: Callable[[int], _Result]) -> _Result:
        """Call `work(rows)`, halving the rows while memory runs out. It must be safe to repeat."""
        while True:
            try:
                return work(self.rows)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            # Outside the handler, whose traceback keeps the failed attempt's tensors alive.
            if self.rows == 1:
                raise MBayError(_TOO_LITTLE_MEMORY)
            self.rows //= 2
            if torch.cuda.is_initialized():
                torch.cuda.empty_cache()

    def in_pieces(self, total: int, work: Callable[[slice], None]) -> None:
        """Attempt `work` on one slice of `total` rows after another."""

        def next_piece(rows: int) -> int:
            work(slice(done, min(done + rows, total)))
            return rows

        done = 0
        while done < total:
            done += self.attempt(next_piece)


@contextmanager
def plain_memory_errors() -> Iterator[None]:
    """Turn a lack of memory that no smaller batch would spare into a plain message."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise MBayError(_TOO_LITTLE_MEMORY) from error


class FixedProduct:
    """inputs @ matrix.T + bias, without gradients."""

    def __init__(self, matrix: Tensor, bias: Tensor | None = None) -> None:
        self._onednn = _USE_ONEDNN and matrix.is_cpu and matrix.dtype == torch.float32
        if self._onednn:
            matrix, bias = matrix.contiguous().to_mkldnn(), None if bias is None else bias.to_mkldnn()
        self._matrix, self._bias = matrix, bias

    def __call__(self, inputs: Tensor) -> Tensor:
        if self._onednn:
            return functional.linear(inputs.to_mkldnn(), self._matrix, self._bias).to_dense()
        if not inputs.is_cuda:
            return functional.linear(inputs, self._matrix, self._bias)
        # TF32, as bfloat16 results would hide the last gains from the line search.
        before = torch.backends.cuda.matmul.fp32_precision
        torch.backends.cuda.matmul.fp32_precision = "tf32"
        try:
            return functional.linear(inputs, self._matrix, self._bias)
        finally:
            torch.backends.cuda.matmul.fp32_precision = before
