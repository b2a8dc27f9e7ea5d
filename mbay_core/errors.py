"""What the library tells its caller: the one error that users are meant to see, and progress."""

import re
from collections.abc import Callable, Iterable
from itertools import islice

# Called with the stage in plain words, the units done, and the units in all (0 when unknown).
Progress = Callable[[str, int, int], None]
Warn = Callable[[str], None]  # called with each warning as it arises


class MBayError(ValueError):
    """A problem that the user can mend. The message names its cause and a way out."""


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""


def listing(items: Iterable[object], most: int = 5) -> str:
    """Return the first few items, and the number of the rest."""
    rest = iter(items)
    shown = ", ".join(str(item) for item in islice(rest, most))
    more = sum(1 for _ in rest)
    return f"{shown} and {more:,} more" if more else shown


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def without_flags(message: str) -> str:
    """Fit a message for a page. It names a command's flag in parentheses, so it reads well without."""
    return re.sub(r"( You can choose)? \(--[\w, '-]+\)(?(1)\.)", "", message)
