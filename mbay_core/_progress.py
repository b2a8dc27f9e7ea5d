"""How long work reports where it stands."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the stage in plain words, the units done, and the units in all (0 when unknown)."""


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""
