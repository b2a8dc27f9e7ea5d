"""Where torch computes."""

import torch

from mbay_core._errors import MBayError


def choose_device(name: str) -> torch.device:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        return torch.device(next(kind for kind, present in available.items() if present))
    if name not in available:
        raise MBayError(f"Unknown device {name!r}. Choose auto, cpu, cuda or mps.")
    if not available[name]:
        raise MBayError(f"This torch finds no {name} device. Use the device auto or cpu.")
    return torch.device(name)
