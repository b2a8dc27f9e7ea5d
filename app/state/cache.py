"""Results that all tabs share, within a budget of memory."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from ..memory import release_memory

T = TypeVar("T")
_VERSIONS = 4  # of each result, so that trying filters never pushes out a result of another name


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


class ProjectCache:
    """Over `budget` bytes, the projects that were used longest ago go. The one in use always stays."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._lock = threading.Lock()
        self._results: dict[str, dict[str, Recent]] = {}  # by project and name, the latest project last
        self._sizes: dict[str, int] = {}

    def versions(self, project: str, name: str) -> Recent:
        with self._lock:
            results = self._results[project] = self._results.pop(project, {})
            return results.setdefault(name, Recent(_VERSIONS))

    def make_room(self, project: str, size: int) -> None:
        """Note that this project's results take about `size` bytes, and drop others that no longer fit."""
        with self._lock:
            self._sizes[project] = size
            for other in [key for key in self._results if key != project]:
                if sum(self._sizes.get(key, 0) for key in {project, *self._results}) > self._budget:
                    del self._results[other]
        release_memory()
