"""Documents in one table, and the log of how they were read."""

from __future__ import annotations

import lzma
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import pandas as pd

from mbay_core.errors import MBayError, listing, without_flags

COLUMNS = ("id", "source", "text", "language", "label", "split", "note", "date")
DATE_TYPE = "datetime64[us]"
NO_TEXT = "no text"
SEPARATOR_KEY = "label_separator"  # in a table's `attrs`, which pandas keeps through slicing and Parquet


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

    @property
    def label_separator(self) -> str | None:
        """What parts the labels in a cell of `label`, if the files gave documents several; else None."""
        return self.table.attrs.get(SEPARATOR_KEY)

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
    if any(part.label_separator for part in parts):
        labels = [
            cell.split(part.label_separator) if part.label_separator else [cell]
            for part in parts
            for cell in part.table["label"].tolist()
        ]
        set_labels(table, labels)
    return Corpus(table, tuple(dict.fromkeys(warning for part in parts for warning in part.warnings)))


def set_labels(table: pd.DataFrame, labels: Sequence[Sequence[str]]) -> None:
    """Give each row its labels, joined by a mark that none of them holds."""
    names = "".join({name for row in labels for name in row})
    separator = next((mark for mark in ",;|" if mark not in names), "¦")
    joined = [f"{separator} ".join(dict.fromkeys(filter(None, map(str.strip, row)))) for row in labels]
    table["label"] = pd.Series(joined, table.index, "str")
    if any(separator in cell for cell in joined):
        table.attrs[SEPARATOR_KEY] = separator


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


class Question(MBayError):
    """A choice that only the user can make. It stops the reading, where a broken file would be skipped."""

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        self.option = option  # the field of ReadOptions that answers it


@dataclass
class Layout:
    """How one file or sheet was understood."""

    source: str
    format: str
    encoding: str = ""
    delimiter: str = ""
    header_row: int | None = None
    sheet: str = ""
    sheets: tuple[str, ...] = ()
    columns: list[str] = field(default_factory=list)
    roles: dict[str, tuple[str, ...]] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)  # other names of columns, such as a question's code
    open_questions: list[str] = field(default_factory=list)
    nested: list[str] = field(default_factory=list)  # text columns that lead to other records of a JSON file

    @property
    def file(self) -> str:
        """`source` names the sheet too, if several were read."""
        return self.source.removesuffix(f" [{self.sheet}]")


@dataclass
class Log:
    listener: Callable[[str], None] | None = None
    warnings: list[str] = field(default_factory=list)
    layouts: list[Layout] = field(default_factory=list)
    skipped: list[list[str]] = field(default_factory=list)  # files that gave no row, each with its cause
    files: list[str] = field(default_factory=list)
    has_subfolders: bool = False
    reads_on: bool = False  # past a file that stops the reading, so that all can be corrected at once
    stopped_at: str = ""  # the first such file
    _seen: set[str] = field(default_factory=set)

    def begin(self, layout: Layout) -> Layout:
        """Note a layout before it is complete, so that it can be corrected if the reading fails."""
        self.layouts.append(layout)
        return layout

    def warn(self, source: str, message: str) -> None:
        warning = f"{source}: {message}" if source else message
        if warning not in self._seen:
            self._seen.add(warning)
            self.warnings.append(warning)
            if self.listener:
                self.listener(warning)

    def skip(self, source: str, cause: str) -> None:
        self.skipped.append([source, without_flags(cause)])
        self.warn(source, f"Skipped: {cause}")

    def warn_once(self, subject: str, source: str, message: str) -> None:
        """For a warning whose example would differ from chunk to chunk."""
        if (key := f"{subject}\0{source}") not in self._seen:
            self._seen.add(key)
            self.warn(source, message)


class Tally:
    """Oddities of one file, told once each with their count and first places."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._places: dict[str, list[int]] = {}

    def add(self, oddity: str, place: int) -> None:
        self._places.setdefault(oddity, []).append(place)

    def tell(self, log: Log, source: str) -> None:
        for oddity, places in self._places.items():
            unit = self._unit if len(places) == 1 else f"{self._unit}s"
            log.warn(source, f"{oddity} ({unit} {listing(places)}).")


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn the ways in which a file fails to open or unpack into our own error."""
    try:
        yield
    except MemoryError as error:
        raise Question("It does not fit into this computer's memory. Split it into parts.") from error
    except UnicodeError as error:
        message = (
            f"It is not valid {getattr(error, 'encoding', 'UTF-16')}. Set another encoding (--encoding)."
        )
        raise Question(message, "encoding") from error
    except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError) as error:
        raise MBayError(f"It is damaged or cut short ({error}). Get a new copy.") from error
    except OSError as error:
        raise MBayError(
            f"It cannot be read ({error.strerror or error}). Check it, or get a new copy."
        ) from error


def label_key(label: str) -> str:
    """What two spellings of one label have in common."""
    return unicodedata.normalize("NFC", label.strip().casefold())
