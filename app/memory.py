"""What the process does with freed memory. Only glibc takes these hints."""

import ctypes
import gc
import os
from contextlib import suppress

_MALLOC = {-8: 1, -3: 2**25, -1: 2**27}  # M_ARENA_MAX, M_MMAP_THRESHOLD and M_TRIM_THRESHOLD


def reuse_memory() -> None:
    """Allocators would keep freed memory for each thread apart, and fetch every large array anew."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    for setting in _MALLOC.items():
        _call("mallopt", *setting)


def release_memory() -> None:
    """Results refer to each other, and glibc does not hand back the gaps in its heap unasked."""
    gc.collect()
    _call("malloc_trim", 0)


def _call(function: str, *arguments: int) -> None:
    with suppress(AttributeError, OSError, TypeError):
        getattr(ctypes.CDLL(None), function)(*arguments)
