"""Labels as people type them."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mbay_core.corpus._log import listing

Labels = NDArray[np.object_]


def label_key(label: str) -> str:
    """What two spellings of one label have in common."""
    return unicodedata.normalize("NFC", label.strip().casefold())


def tidy_labels(labels: ArrayLike, separator: str | None = None) -> Labels:
    """Each label in its commonest spelling, "" where there is none. Several in a cell come out sorted."""
    cells = pd.Series(np.asarray(labels, dtype=object), dtype=object)
    codes, distinct = pd.factorize(cells.where(cells.notna(), "").astype(str))
    parts = [split_labels(cell, separator) for cell in distinct]
    uses: dict[str, int] = {}
    for names, count in zip(parts, np.bincount(codes), strict=True):
        for name in names:
            uses[name] = uses.get(name, 0) + count
    spelling: dict[str, str] = {}
    for name in sorted(uses, key=lambda name: -uses[name]):
        spelling.setdefault(label_key(name), name)
    tidy = [(separator or "").join(sorted({spelling[label_key(n)] for n in names})) for names in parts]
    return np.array(tidy, dtype=object)[codes]


def split_labels(cell: str, separator: str | None) -> list[str]:
    parts = cell.split(separator) if separator else [cell]
    return [part.strip() for part in parts if part.strip()]


def distinct_labels(labels: Labels, separator: str | None) -> list[str]:
    return sorted({name for cell in set(labels) for name in split_labels(cell, separator)})


def membership(labels: Labels, classes: Sequence[str], separator: str | None) -> NDArray[np.bool_]:
    """(documents, classes): which of the classes each document has."""
    codes, distinct = pd.factorize(labels)
    column = {name: index for index, name in enumerate(classes)}
    table = np.zeros((len(distinct), len(classes)), dtype=bool)
    for row, cell in enumerate(distinct):
        table[row, [column[name] for name in split_labels(cell, separator) if name in column]] = True
    return table[codes]


def listed(names: Iterable[str], most: int = 8) -> str:
    """Names for a message."""
    return listing((f'"{name[:60]}"' for name in names), most)
