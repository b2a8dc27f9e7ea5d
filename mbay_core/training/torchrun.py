"""A cluster on torch.distributed: gloo for tensors on the CPU, NCCL for those on a GPU.

Before each exchange the processes answer a roll call. One that fails answers it with its message, so that the
others learn of the failure where they would have waited for ever. Nothing is pickled.
"""

import os
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import numpy as np
import torch
from torch import Tensor
from torch import distributed as dist

from mbay_core.errors import MBayError
from mbay_core.training.cluster import ProcessGroup

# A process that dies is noticed at once. This is for one that is slow: a transformer on a large chunk.
_PATIENCE = timedelta(hours=3)
_GROUP_KEY = "mbay/group"


class ClusterStopped(MBayError):
    """Every process knows of this failure, so one of them reports it."""


class ContactLost(MBayError):
    """No further exchange is possible."""


class TorchrunCluster(ProcessGroup):
    def __init__(self) -> None:
        if not dist.is_available():
            raise ContactLost("This build of torch cannot work in several processes. Start without torchrun.")
        self._nccl = torch.cuda.is_available() and dist.is_nccl_available()
        if torch.cuda.is_available():
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
        with _contact():
            store, self.rank, self.size = next(dist.rendezvous("env://"))
            # torchrun's store outlives a restart. A new prefix hides the addresses of the dead processes.
            if self.leads:
                store.set(_GROUP_KEY, uuid.uuid4().hex)
            own_keys = dist.PrefixStore(store.get(_GROUP_KEY).decode(), store)
            backend = "cpu:gloo,cuda:nccl" if self._nccl else "gloo"
            dist.init_process_group(
                backend, store=own_keys, rank=self.rank, world_size=self.size, timeout=_PATIENCE
            )
            self._roll_call("joined")
            if self.leads:
                store.delete_key(_GROUP_KEY)

    def close(self) -> None:
        dist.destroy_process_group()

    def check_device(self, device: torch.device) -> None:
        processes, gpus = int(os.environ["LOCAL_WORLD_SIZE"]), torch.cuda.device_count()
        if device.type == "mps":
            raise MBayError("Several processes cannot train on mps. Use --device cpu, or one process.")
        if device.type == "cuda" and processes > gpus:
            raise MBayError(
                f"{processes} processes cannot train on {gpus} GPUs. "
                f"Use --nproc-per-node {gpus}, or --device cpu."
            )
        self.agree(device.type)

    def agree(self, description: str) -> None:
        self._roll_call(description)

    def add_up(self, tensor: Tensor) -> None:
        self._roll_call(f"add up {tensor.shape}")
        with _contact():
            dist.all_reduce(tensor)

    def follow_leader(self, tensor: Tensor) -> None:
        self._roll_call(f"follow {tensor.shape}")
        with _contact():
            dist.broadcast(tensor, src=0)

    def from_leader(self, content: bytes) -> bytes:
        sizes = self._roll_call("from the leader", len(content))
        return self._broadcast(content, sizes[0], source=0)

    def to_leader(self, content: bytes) -> list[bytes]:
        sizes = self._roll_call("to the leader", len(content))
        with _contact():
            if not self.leads:
                if content:
                    dist.send(_tensor(content), dst=0)
                return []
            received = [torch.empty(size, dtype=torch.uint8) for size in sizes[1:]]
            for rank, buffer in enumerate(received, start=1):
                if len(buffer):
                    dist.recv(buffer, src=rank)
        return [content, *(buffer.numpy().tobytes() for buffer in received)]

    def stop(self, message: str) -> None:
        """Tell the others of this process's failure. Raises `ClusterStopped`, as they do."""
        self._roll_call("", failure=message.encode(errors="backslashreplace"))

    def _roll_call(self, purpose: str, number: int = 0, failure: bytes = b"") -> list[int]:
        """Return every process's `number`, once all are known to be at the same point."""
        answers = torch.zeros(3, self.size, dtype=torch.int64)
        answers[:, self.rank] = torch.tensor([len(failure), zlib.crc32(purpose.encode()), number])
        with _contact():
            dist.all_reduce(answers)
        failures, purposes, numbers = answers.tolist()
        if failed := [rank for rank, size in enumerate(failures) if size]:
            message = self._broadcast(failure, failures[failed[0]], source=failed[0]).decode()
            raise ClusterStopped(f"In the process of rank {failed[0]}: {message}" if failed[0] else message)
        if len(set(purposes)) > 1:
            raise ClusterStopped(
                "The processes differ in their input, model, settings or device. "
                "Give every machine the same command, the same files and the same version of mbay."
            )
        return numbers

    def _broadcast(self, content: bytes, size: int, source: int) -> bytes:
        if not size:
            return b""
        buffer = _tensor(content) if self.rank == source else torch.empty(size, dtype=torch.uint8)
        with _contact():
            dist.broadcast(buffer, src=source)
        return buffer.numpy().tobytes()


def _tensor(content: bytes) -> Tensor:
    return torch.from_numpy(np.frombuffer(content, dtype=np.uint8).copy())


@contextmanager
def _contact() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        raise ContactLost(
            "Another process has stopped or cannot be reached. Run the same command again: "
            f"training resumes from its checkpoint. torch says: {cause}"
        ) from error
