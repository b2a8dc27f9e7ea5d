"""A table's rows as documents."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from mbay_core._errors import MBayError
from mbay_core.corpus import _limits
from mbay_core.corpus._columns import Roles, add_late_roles, find_roles
from mbay_core.corpus._corpus import COLUMNS
from mbay_core.corpus._dates import find_order, parse_dates
from mbay_core.corpus._header import free_name, unnamed
from mbay_core.corpus._log import Log, listing, quoted
from mbay_core.corpus._options import DateOrder, ReadOptions
from mbay_core.corpus._tables import Chunk, Table

_NO_DATE = ("", "-", "na", "n/a", "nan", "nat", "null", "none")


def table_documents(table: Table, options: ReadOptions, log: Log) -> Iterator[pd.DataFrame]:
    layout = table.layout
    order = options.date_order
    done = 0
    for chunk in table.chunks():
        layout.columns = list(chunk.cells.columns)
        if not done:
            layout.roles = find_roles(chunk.cells, layout, options, log)
        add_late_roles(layout.roles, layout.columns)
        _settle_overflow(chunk, layout.roles, layout.delimiter)
        documents = _described(chunk, layout.roles, done)
        if names := layout.roles.get("date"):
            cells = chunk.cells[names[0]].str.strip()
            if order is None and not cells.str.match(r"\d{4}|$").all():
                later = (other.cells[names[0]] for other in table.chunks() if names[0] in other.cells)
                order = find_order(column.str.strip() for column in later)
            _add_dates(documents, cells, order or "dmy", layout.source, log)
        done += len(documents)
        texts = {name: _tidy(chunk.cells[name]) for name in layout.roles["text"]}
        documents = _kept_apart(documents, texts) if options.keep_apart else _joined(documents, texts)
        if documents["text"].str.len().max() > _limits.DOCUMENT_CHARACTERS:
            row = documents["id"][documents["text"].str.len().idxmax()]
            raise _limits.too_long(f"The text with the id {quoted(row)}")
        yield documents.assign(source=layout.source)
    if not done:
        header = f" under its header, {listing(map(quoted, layout.columns))}" if layout.header_row else ""
        raise MBayError(f"It has no rows{header}. Export it again.")


def _settle_overflow(chunk: Chunk, roles: Roles, delimiter: str) -> None:
    """Extra cells are parts of the text if that comes last. Otherwise no cell's place is certain."""
    cells, rows = chunk.cells, chunk.overflowing
    if cells.columns[-1] in roles["text"]:
        for row in rows:
            del chunk.faults[row]
    elif rows:
        lines = [delimiter.join(row) for row in cells.loc[rows].to_numpy().tolist()]
        cells.loc[rows, [name for name in cells.columns if (name,) != roles.get("id")]] = ""
        cells.loc[rows, roles["text"][0]] = lines


def _described(chunk: Chunk, roles: Roles, done: int) -> pd.DataFrame:
    cells = chunk.cells
    columns = {"id": pd.Series(cells.index + done + 1).astype("str")}
    for role in ("id", "language", "label", "split"):
        if roles.get(role):
            columns[role] = cells[roles[role][0]].str.strip()
    if "label" in columns:
        columns["label"] = columns["label"].str.normalize("NFC")
    if "split" in columns:
        columns["split"] = columns["split"].str.lower()
    columns["note"] = pd.Series("", index=cells.index, dtype="str")
    if chunk.faults:
        columns["note"][list(chunk.faults)] = list(chunk.faults.values())
    used = {name for names in roles.values() for name in names}
    for position, name in enumerate(cells.columns):
        if name not in used and not (name == unnamed(position) and (cells[name].str.strip() == "").all()):
            columns[free_name(name, [*COLUMNS, *columns])] = cells[name]
    return pd.DataFrame(columns)


def _add_dates(documents: pd.DataFrame, cells: pd.Series, order: DateOrder, source: str, log: Log) -> None:
    documents["date"] = parse_dates(cells, order)
    unread = documents["date"].isna() & ~cells.str.lower().isin(_NO_DATE)
    if unread.any():
        documents["date as typed"] = cells.where(unread, "")
        log.warn(
            source,
            f"Some dates cannot be read: {listing(map(quoted, cells[unread].unique()), 3)}. "
            "Their documents have no date; the cells are kept in the column 'date as typed'.",
        )


def _joined(documents: pd.DataFrame, texts: dict[str, pd.Series]) -> pd.DataFrame:
    text, *others = texts.values()
    for other in others:
        text = (text + "\n" + other).str.strip()
    return documents.assign(text=text)


def _kept_apart(documents: pd.DataFrame, texts: dict[str, pd.Series]) -> pd.DataFrame:
    origin = free_name("text column", list(documents.columns))
    parts = [documents.assign(**{"text": text, origin: name}) for name, text in texts.items()]
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


def _tidy(cells: pd.Series) -> pd.Series:
    return cells.str.strip().str.replace("\r\n", "\n", regex=False)
