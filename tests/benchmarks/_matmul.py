"""How fast this machine multiplies matrices, as a yardstick for the model's matrix work."""

import time

import torch

from mbay_core.model.devices import FixedProduct

_SIZE = 2048
_TRIES = 5


def matmul_rate(dtype: torch.dtype = torch.float32) -> float:
    """Floating-point operations a second: the best of a few large products, by MKL or by oneDNN."""
    left, right = torch.randn(2, _SIZE, _SIZE).to(dtype)
    seconds = []
    for multiply in (right.mm, FixedProduct(right)) * _TRIES:
        started = time.perf_counter()
        multiply(left)
        seconds.append(time.perf_counter() - started)
    return 2 * _SIZE**3 / min(seconds)
