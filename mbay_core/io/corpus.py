"""Documents in one table, and the log of how they were read."""

from __future__ import annotations

import json
import lzma
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from mbay_core.errors import MBayError, listing
from mbay_core.io.zones import Clock, as_timedelta, iso_offsets
from mbay_core.text.stock import SIGNATURE, Piece, find_stock, own_words

COLUMNS = ("id", "source", "text", "language", "label", "split", "note", "date")
DATE_TYPE = "datetime64[us]"
STOCK = "stock text"  # a further column where there is any: each row's `Piece`s, as JSON
QUESTION = "text column"  # a further column where text columns are kept apart: the one that a row is from
NO_TEXT, NO_ANSWER = "no text", "no answer, only stock text"
SEPARATOR_KEY = "label_separator"  # in a table's `attrs`, which pandas keeps through slicing and Parquet
_CODES_KEY = "value_codes"  # there too, as JSON: pandas copies `attrs` at every step, which text makes cheap


@dataclass(frozen=True, eq=False)
class Corpus:
    """Documents in a table, one a row, in input order.

    Attributes:
        table: It has the text columns `id, source, text, language, label, split, note` ("" where absent) and
            `date` (NaT where absent), then any other columns of the input. `note` says why a row is skipped.
            If there is any stock text, the column `stock text` says where. It is for mbay's own use.
        warnings: What was left out or had to be guessed while reading.
    """

    table: pd.DataFrame
    warnings: tuple[str, ...] = ()

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> Corpus:
        """Make a corpus from a pandas table.

        Args:
            table: It needs a column `text`, and is not changed. Columns that are named as in `Corpus.table`
                take those roles. But a `note` is your own, and becomes `note (2)`, unless this is the table
                of a corpus.

        Returns:
            The corpus, with missing columns filled in and its stock text set aside. Missing ids count from 1.
        """
        table = table.rename(columns=str).reset_index(drop=True)
        if "text" not in table.columns:
            raise MBayError(f"The table needs a column named 'text'. It has: {', '.join(table.columns)}.")
        if table.columns.has_duplicates:
            twice = table.columns[table.columns.duplicated()][0]
            raise MBayError(f"The table has two columns named {twice!r}. Rename one.")
        if tuple(table.columns[: len(COLUMNS)]) != COLUMNS:
            table = table.rename(columns={own: free_name(own, [*table, own]) for own in ("note", STOCK)})
        return completed(table).with_stock()

    @property
    def metadata_columns(self) -> list[str]:
        """The names of the input's other columns."""
        return [name for name in self.table.columns if name not in (*COLUMNS, STOCK)]

    @property
    def own_texts(self) -> pd.Series:
        """The texts without the stock text that is set aside. These are what is embedded."""
        return self._own_words["text"] if STOCK in self.table else self.table["text"]

    @property
    def own_starts(self) -> np.ndarray:
        """Where each of `own_texts` starts in its whole text. Not for public use."""
        return self._own_words["start"].to_numpy() if STOCK in self.table else np.zeros(len(self), np.int64)

    @cached_property
    def stock(self) -> pd.DataFrame:
        """The stock text, the commonest first: an example `text`, its `documents`, and `set_aside`."""
        pieces = [(row, *piece) for row, own in self._pieces.items() for piece in own]
        groups = pd.DataFrame(pieces, columns=["row", *Piece._fields]).groupby("key", sort=False)
        table = groups.agg(text=("text", "first"), documents=("row", "nunique"), set_aside=("aside", "all"))
        table["text"] = table["text"].mask(table.index == SIGNATURE, "Greetings and signatures")
        table = table.astype({"text": "str", "set_aside": bool})
        return table.sort_values("documents", ascending=False, kind="stable")

    def take_back(self, *phrases: str) -> Corpus:
        """Return the corpus in which the stock text that has one of the `phrases`, or else all, counts."""
        texts, wanted = self.stock["text"].str.casefold(), [phrase.casefold() for phrase in phrases or [""]]
        chosen = np.array([any(phrase in text for phrase in wanted) for text in texts], dtype=bool)
        return self.counting(self.stock.index[chosen | ~self.stock["set_aside"]])

    def counting(self, keys: Collection[str]) -> Corpus:
        """Return the corpus in which just these rows of `stock` are taken back. Not for public use."""
        return self._with(self._pieces, set(keys))

    def with_stock(self, earlier: pd.DataFrame | None = None, anew: bool = False) -> Corpus:
        """Look for stock text, also for the `stock` of `earlier` documents. Not for public use.

        What was taken back, here or there, stays so. With `anew`, what was found here is not taken as known.
        """
        known = pd.concat([self.stock, earlier])
        texts = self.table["text"].where(self.table["note"].isin(["", NO_ANSWER]), "").tolist()
        sought = known[len(self.stock) * anew :]
        found = find_stock(texts, sought["text"][sought.index != SIGNATURE])
        return self._with(found, set(known.index[~known["set_aside"]]))

    def _with(self, pieces: Mapping[int, list[Piece]], taken_back: set[str]) -> Corpus:
        table, cells = self.table.drop(columns=STOCK, errors="ignore"), [""] * len(self)
        table["note"] = table["note"].replace(NO_ANSWER, "")
        for row, found in pieces.items():
            marked = [piece._replace(aside=piece.key not in taken_back) for piece in found]
            cells[row] = json.dumps(marked, ensure_ascii=False)
        if pieces:
            table[STOCK] = pd.array(cells, dtype="str")
            is_empty = (Corpus(table).own_texts == "") & (table["note"] == "")
            table["note"] = table["note"].mask(is_empty, NO_ANSWER)
        return Corpus(table, self.warnings)

    @property
    def _pieces(self) -> dict[int, list[Piece]]:
        cells = enumerate(self.table[STOCK].tolist()) if STOCK in self.table else ()
        return {row: [Piece(*own) for own in json.loads(cell)] for row, cell in cells if cell}

    @cached_property
    def _own_words(self) -> pd.DataFrame:
        texts, pieces = enumerate(self.table["text"].tolist()), self._pieces
        found = [own_words(text, pieces.get(row, ())) for row, text in texts]
        return pd.DataFrame(found, self.table.index, ["start", "text"]).astype({"start": int, "text": "str"})

    @property
    def label_column(self) -> str:
        """The input's column that has the same cells as `label`, or else "label"."""
        labels = self.table["label"]
        same = (name for name in self.metadata_columns if self.table[name].equals(labels))
        return next(same, "label") if labels.ne("").any() else "label"

    @property
    def grouping_columns(self) -> list[str]:
        """The columns that can divide the documents, other than the language. The label's comes first."""
        return list(dict.fromkeys([self.label_column, "source", "split", *self.metadata_columns]))

    @property
    def label_separator(self) -> str | None:
        """The mark between the labels in a cell of `label`, or None if no document has several."""
        return self.table.attrs.get(SEPARATOR_KEY)

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"Corpus({len(self):,} documents)"


def completed(table: pd.DataFrame) -> Corpus:
    """Return a table as a corpus, with the columns that it lacks. Its `note` says which rows are skipped."""
    table = table.reset_index(drop=True)
    if "id" not in table.columns:
        table["id"] = table.index + 1
    table = table.assign(**{name: "" for name in COLUMNS if name not in table.columns})
    for name in table.columns.intersection([*COLUMNS[:-1], STOCK]):
        table[name] = as_text(table[name])
    table["date"] = _as_dates(table["date"])
    empty = (table["text"] == "") | table["text"].str.isspace()
    table["note"] = table["note"].mask(empty & (table["note"] == ""), NO_TEXT)
    return Corpus(table[[*COLUMNS, *(name for name in table.columns if name not in COLUMNS)]])


def free_name(name: str, taken: Sequence[str]) -> str:
    candidates = (name if number == 1 else f"{name} ({number})" for number in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)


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
    if pd.api.types.is_datetime64_any_dtype(column.dtype):
        return column.dt.tz_localize(None).astype(DATE_TYPE)
    try:
        utc = pd.to_datetime(column, format="ISO8601", utc=True).dt.tz_localize(None).astype(DATE_TYPE)
    except (ValueError, TypeError) as error:
        raise MBayError("The column 'date' must hold dates, or text such as 2024-03-05.") from error
    hours = iso_offsets(as_text(column))
    written = utc + as_timedelta(hours)
    return written if Clock().in_utc(written, hours) is None else utc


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
    questions: tuple[str, ...] = ()  # a survey's open ones, if it has several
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
