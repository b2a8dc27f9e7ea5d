"""Results that all tabs share, within a budget of memory."""

from __future__ import annotations

import ctypes
import gc
import sys
import threading
from collections.abc import Callable, Collection, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, islice
from typing import Any, TypeVar

import numpy as np
import pandas as pd

T = TypeVar("T")
_VERSIONS = 4  # of each result, so that trying filters never pushes out a result of another name
_SAMPLED = 200  # items of a long list or dictionary, which stand for the rest


class Recent:
    """The values of the `size` keys that were last asked for."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = threading.Lock()
        self._slots: dict[Hashable, tuple[threading.Lock, list[Any]]] = {}

    def __contains__(self, key: Hashable) -> bool:
        slot = self._slots.get(key)
        return bool(slot and slot[1])

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Whoever asks while the value is being computed waits for it. A failure is not remembered."""
        with self._lock:
            computing, found = self._slots[key] = self._slots.pop(key, (threading.Lock(), []))
            if len(self._slots) > self._size:
                del self._slots[next(iter(self._slots))]
        with computing:
            if not found:
                found.append(compute())
            return found[0]


@dataclass
class _Results:
    by_name: dict[str, Recent] = field(default_factory=dict)
    size: int | None = None  # in bytes; unknown since it was last used


class ProjectCache:
    """Over `budget` bytes, the projects that were used longest ago go. The one in use always stays."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._lock = threading.Lock()
        self._projects: dict[str, _Results] = {}

    def versions(self, project: str, name: str) -> Recent:
        with self._lock:
            results = self._projects[project] = self._projects.pop(project, _Results())
            results.size = None
            return results.by_name.setdefault(name, Recent(_VERSIONS))

    def trim(self, shared: Collection[object] = ()) -> None:
        """`shared` objects outlive any project, and are not counted."""
        unwanted = self._over_budget(shared)
        with self._lock:
            self._projects = {key: own for key, own in self._projects.items() if key not in unwanted}
        _release_memory()

    def _over_budget(self, shared: Collection[object]) -> list[str]:
        with self._lock:
            latest_first = dict(reversed(self._projects.items()))
        sizes = []
        for results in latest_first.values():
            sizes.append(results.size or footprint(results.by_name, shared))
            results.size = sizes[-1]
        return [
            key
            for key, total in zip(latest_first, accumulate(sizes), strict=True)
            if total > max(self._budget, sizes[0])
        ]


def footprint(value: object, shared: Iterable[object] = ()) -> int:
    """About how many bytes `value` keeps alive, apart from what it holds through `shared`."""
    seen, total, waiting = {id(own): own for own in shared}, 0.0, [(value, 1.0)]
    while waiting:
        item, times = waiting.pop()
        if id(item) in seen:
            continue
        seen[id(item)] = item
        size, parts = _size_and_parts(item)
        total += times * size
        step = 1 + len(parts) // _SAMPLED
        waiting += [(part, times * step) for part in islice(parts, 0, None, step)]
    return int(total)


def _size_and_parts(item: Any) -> tuple[int, list[Any]]:
    if isinstance(item, np.ndarray):
        return (0, [item.base]) if isinstance(item.base, np.ndarray) else (item.nbytes, [])
    if isinstance(item, pd.DataFrame):
        return int(item.memory_usage(index=False).sum()), []
    package = type(item).__module__.partition(".")[0]
    if package in ("pandas", "pyarrow", "torch") and hasattr(item, "nbytes"):
        with suppress(RuntimeError):  # a sparse tensor has no such size
            return int(item.nbytes), []
    if isinstance(item, dict | list | tuple | set | frozenset):
        return sys.getsizeof(item), list(item.values() if isinstance(item, dict) else item)
    is_looked_into = package in ("mbay_core", "mbay_app", "scipy", "torch") and hasattr(item, "__dict__")
    return sys.getsizeof(item), [vars(item)] if is_looked_into else []


def _release_memory() -> None:
    """Results refer to each other, and glibc does not hand freed memory back unasked."""
    gc.collect()
    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
