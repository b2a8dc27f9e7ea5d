"""Repeated products with one matrix, by the quickest way that the device has."""

import platform

import torch
from torch import Tensor
from torch.nn import functional

# torch's default on x86 is MKL, which runs at half the pace on AMD's processors.
_USE_ONEDNN = torch.backends.mkldnn.is_available() and platform.machine().lower() in ("x86_64", "amd64")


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
        # Short factors with full sums. Bfloat16 results would hide the last gains from the line search.
        before = torch.backends.cuda.matmul.fp32_precision
        torch.backends.cuda.matmul.fp32_precision = "tf32"
        try:
            return functional.linear(inputs, self._matrix, self._bias)
        finally:
            torch.backends.cuda.matmul.fp32_precision = before
