"""Documents in one table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from mbay_core._errors import MBayError

COLUMNS = ("id", "source", "text", "language", "label", "split", "note", "date")
DATE_TYPE = "datetime64[us]"
NO_TEXT = "no text"


@dataclass(frozen=True, eq=False)
class Corpus:
    """Documents, one a row of `table`, in input order.

    The table has the text columns `id, source, text, language, label, split, note` ("" where absent) and
    `date` (NaT where absent), then any other columns of the input. `note` says why a row cannot be used.
    `warnings` tells what was skipped or had to be guessed while reading.
    """

    table: pd.DataFrame
    warnings: tuple[str, ...] = ()

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> Corpus:
        """Wrap a table that has a `text` column. Missing columns are filled in; ids count from 1."""
        table = table.rename(columns=str).reset_index(drop=True)
        if "text" not in table.columns:
            raise MBayError(f"The table needs a column named 'text'. It has: {', '.join(table.columns)}.")
        if table.columns.has_duplicates:
            twice = table.columns[table.columns.duplicated()][0]
            raise MBayError(f"The table has two columns named {twice!r}. Rename one.")
        if "id" not in table.columns:
            table["id"] = table.index + 1
        for name in COLUMNS[:-1]:
            table[name] = as_text(table[name]) if name in table.columns else _blank(table)
        table["date"] = _as_dates(table["date"] if "date" in table.columns else _blank(table))
        empty = (table["text"] == "") | table["text"].str.isspace()
        table["note"] = table["note"].mask(empty & (table["note"] == ""), NO_TEXT)
        return cls(table[[*COLUMNS, *(name for name in table.columns if name not in COLUMNS)]])

    @property
    def metadata_columns(self) -> list[str]:
        """The input's other columns."""
        return [name for name in self.table.columns if name not in COLUMNS]

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"Corpus({len(self):,} documents)"


def concatenate(parts: Sequence[Corpus]) -> Corpus:
    """One corpus with the columns of all. A text column that a part lacks is "" there."""
    table = pd.concat([part.table for part in parts], ignore_index=True)
    for name in table.columns[len(COLUMNS) :]:
        if pd.api.types.is_string_dtype(table[name].dtype):
            table[name] = as_text(table[name])
    return Corpus(table, tuple(dict.fromkeys(warning for part in parts for warning in part.warnings)))


def as_text(column: pd.Series) -> pd.Series:
    return column.astype("str").fillna("")


def _blank(table: pd.DataFrame) -> pd.Series:
    return pd.Series("", index=table.index, dtype="str")


def _as_dates(column: pd.Series) -> pd.Series:
    if not pd.api.types.is_datetime64_any_dtype(column.dtype):
        try:
            column = pd.to_datetime(column, format="ISO8601")
        except (ValueError, TypeError) as error:
            raise MBayError("The column 'date' must hold dates, or text such as 2024-03-05.") from error
    return column.dt.tz_localize(None).astype(DATE_TYPE)
