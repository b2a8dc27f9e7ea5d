"""Documents in one table, and the log of how they were read."""

from __future__ import annotations

import json
import lzma
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import pandas as pd

from mbay_core.errors import MBayError, listing

COLUMNS = ("id", "source", "text", "language", "label", "split", "note", "date")
DATE_TYPE = "datetime64[us]"
NO_TEXT = "no text"
SEPARATOR_KEY = "label_separator"  # in a table's `attrs`, which pandas keeps through slicing and Parquet
_CODES_KEY = "value_codes"  # there too, as JSON: pandas copies `attrs` at every step, which text makes cheap


@dataclass(frozen=True, eq=False)
class Corpus:
    """Documents in a table, one a row, in input order.

    Attributes:
        table: It has the text columns `id, source, text, language, label, split, note` ("" where absent) and
            `date` (NaT where absent), then any other columns of the input. `note` says why a row is skipped.
        warnings: What was left out or had to be guessed while reading.
    """

    table: pd.DataFrame
    warnings: tuple[str, ...] = ()

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> Corpus:
        """Make a corpus from a pandas table.

        Args:
            table: It needs a column `text`, and is not changed. Columns that are named as in `Corpus.table`
                take those roles, so a row with a `note` is skipped.

        Returns:
            The corpus, with missing columns filled in. Missing ids count from 1.
        """
        table = table.rename(columns=str).reset_index(drop=True)
        if "text" not in table.columns:
            raise MBayError(f"The table needs a column named 'text'. It has: {', '.join(table.columns)}.")
        if table.columns.has_duplicates:
            twice = table.columns[table.columns.duplicated()][0]
            raise MBayError(f"The table has two columns named {twice!r}. Rename one.")
        if "id" not in table.columns:
            table["id"] = table.index + 1
        table = table.assign(**{name: "" for name in COLUMNS if name not in table.columns})
        for name in COLUMNS[:-1]:
            table[name] = as_text(table[name])
        table["date"] = _as_dates(table["date"])
        empty = (table["text"] == "") | table["text"].str.isspace()
        table["note"] = table["note"].mask(empty & (table["note"] == ""), NO_TEXT)
        return cls(table[[*COLUMNS, *(name for name in table.columns if name not in COLUMNS)]])

    @property
    def metadata_columns(self) -> list[str]:
        """The names of the input's other columns."""
        return [name for name in self.table.columns if name not in COLUMNS]

    @property
    def label_separator(self) -> str | None:
        """The mark between the labels in a cell of `label`, or None if no document has several."""
        return self.table.attrs.get(SEPARATOR_KEY)

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"Corpus({len(self):,} documents)"


def concatenate(parts: Sequence[Corpus]) -> Corpus:
    """Join corpora into one with the columns of all. A text column that a part lacks is "" there."""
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
    codes: dict[str, dict[str, float]] = {}
    for part in parts:
        for name, own in value_codes(part.table).items():
            codes[name] = own | codes.get(name, {})
    set_value_codes(table, codes)
    return Corpus(table, tuple(dict.fromkeys(warning for part in parts for warning in part.warnings)))


def set_labels(table: pd.DataFrame, labels: Sequence[Sequence[str]]) -> None:
    """Give each row its labels, joined by a mark that none of them holds."""
    names = "".join({name for row in labels for name in row})
    separator = next((mark for mark in ",;|" if mark not in names), "¦")
    joined = [f"{separator} ".join(dict.fromkeys(filter(None, map(str.strip, row)))) for row in labels]
    table["label"] = pd.Series(joined, table.index, "str")
    if any(separator in cell for cell in joined):
        table.attrs[SEPARATOR_KEY] = separator


def value_codes(table: pd.DataFrame) -> dict[str, dict[str, float]]:
    """Return, by column, the number behind each value label of an SPSS or Stata file."""
    return json.loads(table.attrs.get(_CODES_KEY, "{}"))


def set_value_codes(table: pd.DataFrame, codes: dict[str, dict[str, float]]) -> None:
    if codes:
        table.attrs[_CODES_KEY] = json.dumps(codes)


def as_text(column: pd.Series) -> pd.Series:
    return column.astype("str").fillna("")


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
    log: Log = field(repr=False, compare=False)
    format: str
    encoding: str = ""
    delimiter: str = ""
    header_row: int | None = None
    sheet: str = ""
    sheets: tuple[str, ...] = ()
    columns: list[str] = field(default_factory=list)
    roles: dict[str, tuple[str, ...]] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)  # other names of columns, such as a question's code
    codes: dict[str, dict[str, float]] = field(default_factory=dict)  # as `value_codes` gives them
    nested: list[str] = field(default_factory=list)  # text columns that lead to other records of a JSON file

    @property
    def file(self) -> str:
        """The file's name. `source` names the sheet too, if several were read."""
        return self.source.removesuffix(f" [{self.sheet}]")

    def warn(self, message: str, once: str = "") -> None:
        self.log.warn(message, self.source, once)


@dataclass
class Log:
    """What happened while files were read. `listener` hears each warning as it arises."""

    listener: Callable[[str], None] | None = None
    warnings: list[str] = field(default_factory=list)
    layouts: list[Layout] = field(default_factory=list)
    skipped: list[list[str]] = field(default_factory=list)  # files that gave no row, each with its cause
    files: list[str] = field(default_factory=list)
    has_subfolders: bool = False
    reads_on: bool = False  # past a file that stops the reading, so that all can be corrected at once
    stopped_at: str = ""  # the first such file
    _seen: set[tuple[str, str]] = field(default_factory=set)
    _oddities: dict[tuple[str, str, str], set[int]] = field(default_factory=dict)

    def warn(self, message: str, source: str = "", once: str = "") -> None:
        """Add a warning unless it was given. `once` names one whose example differs from chunk to chunk."""
        if (source, once or message) not in self._seen:
            self._seen.add((source, once or message))
            self.warnings.append(f"{source}: {message}" if source else message)
            if self.listener:
                self.listener(self.warnings[-1])

    def odd(self, source: str, oddity: str, number: int, unit: str = "line") -> None:
        """Note what is odd in one line or row. `report_oddities` makes one warning of each kind."""
        self._oddities.setdefault((source, oddity, unit), set()).add(number)

    def report_oddities(self) -> None:
        for (source, oddity, unit), numbers in self._oddities.items():
            self.warn(f"{oddity} ({unit}{'s' * (len(numbers) > 1)} {listing(sorted(numbers))}).", source)
        self._oddities.clear()


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn the ways in which a file fails to open or unpack into our own error."""
    try:
        yield
    except MemoryError as error:
        raise Question("It does not fit into this computer's memory. Split it into parts.") from error
    except RecursionError as error:
        raise MBayError("It is nested too deeply. Export flat records.") from error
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
    """Return what the spellings of one label have in common."""
    return unicodedata.normalize("NFC", label.strip().casefold())
