"""Results that all tabs share. Unlike Streamlit's caches, these can be filled from a thread of our own."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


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
