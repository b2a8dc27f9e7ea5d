"""Results as Markdown."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np


def percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}"


def print_table(title: str, rows: Iterable[Sequence[Any]], number: Callable[[float], str] = percent) -> None:
    """The first row is the header. `number` spells the floats."""
    print(f"\n{title}\n")
    for index, row in enumerate(rows):
        cells = (number(float(cell)) if isinstance(cell, float | np.floating) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
        if index == 0:
            print("|---" * len(row) + "|")
