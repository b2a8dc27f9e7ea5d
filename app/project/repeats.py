"""Which incoming documents a project, or another file of the same upload, already has.

Where a file has ids, a repeat has the same id and text. Otherwise its content decides, and "Good" from two
respondents is two answers: so a short row repeats only inside a longer run of rows that does.
"""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.io import Corpus

_DISTINCTIVE_BYTES = 30  # of text; two people seldom write so much alike
_RUNS = (1, 2, 3, 5, 8, 13)  # rows
_REEXPORTED = 0.9  # a file with this share of another's distinctive rows holds its short ones too


def find_repeats(existing: Corpus | None, new: Corpus, with_ids: Collection[str]) -> NDArray[np.bool_]:
    """Mark the rows of `new` that are repeats. `with_ids` are its sources whose ids are the user's own."""
    table, repeated = new.table, np.zeros(len(new), dtype=bool)
    alone = ~table["source"].duplicated(keep=False) & ~table["source"].isin(with_ids)
    earlier = [] if existing is None else [existing.table]
    # Files that are one document each are compared as one table.
    for source, own in table.groupby(table["source"].mask(alone, ""), sort=False):
        for other in earlier:
            if source in with_ids:
                found = np.isin(_keys(own, ["id", "text"]), _keys(other, ["id", "text"]))
            else:
                found = _same_content(own, other, new.metadata_columns)
            repeated[own.index] |= found
        earlier.append(own)
    return repeated | (alone & table["text"].duplicated() & (_sizes(table) >= _DISTINCTIVE_BYTES)).to_numpy()


def with_unused_ids(existing: Corpus, new: Corpus, with_ids: Collection[str]) -> Corpus:
    """Renumber the rows of `new` that have no ids of the user's, going on from the project's highest."""
    ids = new.table["id"]
    numbered = ~new.table["source"].isin(with_ids) & ids.str.fullmatch(r"[0-9]+")
    if not ids[numbered].isin(existing.table["id"]).any():
        return new
    taken = existing.table["id"]
    highest = max(map(int, taken[taken.str.fullmatch(r"[0-9]{1,12}")]), default=0)
    table = new.table.copy()
    table.loc[numbered, "id"] = [str(highest + number) for number in range(1, numbered.sum() + 1)]
    return Corpus(table, new.warnings)


def _same_content(new: pd.DataFrame, old: pd.DataFrame, metadata: list[str]) -> NDArray[np.bool_]:
    """Mark the rows of `new` that `old` has. Columns that only one side fills are not compared."""
    shared = [
        name for name in ("date", *metadata) if name in old and _filled(new[name]) and _filled(old[name])
    ]
    keys, old_keys, sizes = _keys(new, ["text", *shared]), _keys(old, ["text", *shared]), _sizes(new)
    found = np.zeros(len(new), dtype=bool)
    for rows in (rows for rows in _RUNS if rows <= min(len(new), len(old))):
        matching = np.isin(_run_keys(keys, rows), _run_keys(old_keys, rows))
        matching &= np.convolve(sizes, np.ones(rows), "valid") >= _DISTINCTIVE_BYTES
        found |= np.convolve(matching, np.ones(rows)) > 0
    distinctive = old_keys[_sizes(old) >= _DISTINCTIVE_BYTES]
    if len(distinctive) and np.isin(distinctive, keys).mean() >= _REEXPORTED:
        found = np.ones(len(new), dtype=bool)
    # Each earlier row accounts for one repeat, and those inside a run come first.
    order = np.argsort(~found, kind="stable")
    rank = pd.Series(keys[order]).groupby(keys[order]).cumcount().to_numpy()[np.argsort(order)]
    return found & (rank < pd.Series(old_keys).value_counts().reindex(keys, fill_value=0).to_numpy())


def _keys(table: pd.DataFrame, columns: list[str]) -> NDArray[np.uint64]:
    return pd.util.hash_pandas_object(table[columns].astype("str").fillna(""), index=False).to_numpy()


def _run_keys(keys: NDArray[np.uint64], rows: int) -> NDArray[np.uint64]:
    weights = np.arange(1, 2 * rows, 2, dtype=np.uint64)  # so that the order counts
    return np.lib.stride_tricks.sliding_window_view(keys, rows) @ weights


def _sizes(table: pd.DataFrame) -> NDArray:
    return np.array([len(text[:_DISTINCTIVE_BYTES].encode(errors="replace")) for text in table["text"]])


def _filled(column: pd.Series) -> bool:
    return bool((column.notna() & (column != "")).any())
