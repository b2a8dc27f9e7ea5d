"""The processes that share one command under torchrun. A lone process is a cluster of one."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from mbay_core.errors import MBayError

if TYPE_CHECKING:
    import torch


class ProcessGroup:
    """Every process must make the same calls in the same order."""

    rank = 0
    size = 1

    @property
    def leads(self) -> bool:
        """Whether this is the process that prints and writes."""
        return self.rank == 0

    def share(self, total: int) -> slice:
        """Return this process's part of `total` things."""
        return slice(total * self.rank // self.size, total * (self.rank + 1) // self.size)

    def check_device(self, device: torch.device) -> None:
        """Refuse a device on which the processes cannot add up their tensors."""

    def agree(self, description: str) -> None:
        """Stop all processes unless they give the same description of their work."""

    def add_up(self, tensor: torch.Tensor) -> None:
        """Replace the tensor by its sum over the processes."""

    def follow_leader(self, tensor: torch.Tensor) -> None:
        """Replace the tensor by the leader's."""

    def from_leader(self, content: bytes) -> bytes:
        return content

    def to_leader(self, content: bytes) -> list[bytes]:
        """Return every process's content in order of rank, for the leader; nothing for the others."""
        return [content]


_current: ContextVar[ProcessGroup] = ContextVar("cluster")


def current_cluster() -> ProcessGroup:
    return _current.get(ProcessGroup())


@contextmanager
def working_in(cluster: ProcessGroup) -> Iterator[None]:
    token = _current.set(cluster)
    try:
        yield
    finally:
        _current.reset(token)


def under_torchrun() -> bool:
    """Return whether torchrun started this process as one of several."""
    return "TORCHELASTIC_RUN_ID" in os.environ and os.environ.get("WORLD_SIZE", "1") != "1"


def require_one_process(work: str) -> None:
    if current_cluster().size > 1:
        raise MBayError(f"{work} runs in one process only. Start it without torchrun.")
