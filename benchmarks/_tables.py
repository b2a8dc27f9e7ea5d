"""Results as Markdown."""

from collections.abc import Iterable, Sequence
from typing import Any


def print_table(title: str, rows: Iterable[Sequence[Any]]) -> None:
    """The first row is the header. Floats are fractions, and are shown in percent."""
    print(f"\n{title}\n")
    for number, row in enumerate(rows):
        cells = (f"{100 * cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
        if number == 0:
            print("|---" * len(row) + "|")
