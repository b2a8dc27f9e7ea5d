"""A table's rows as documents."""

from __future__ import annotations

import re
from collections.abc import Iterator

import pandas as pd

from mbay_core.errors import MBayError, listing, quoted
from mbay_core.io import limits
from mbay_core.io.corpus import COLUMNS, Log, set_labels
from mbay_core.io.options import DateOrder, ReadOptions
from mbay_core.io.tables import checks
from mbay_core.io.tables.dates import find_order, parse_dates
from mbay_core.io.tables.grid import Chunk, Table, free_name, unnamed
from mbay_core.io.tables.labels import labels_in
from mbay_core.io.tables.roles import Roles, add_late_roles, find_roles

_NO_DATE = ("", "-", "na", "n/a", "nan", "nat", "null", "none")
_NO_ABSTRACT = "[No abstract available]"  # Scopus


def table_documents(table: Table, options: ReadOptions, log: Log) -> Iterator[pd.DataFrame]:
    layout = table.layout
    order = options.date_order
    done = 0
    ids: set[str] = set()
    usable = ids_told = False
    for chunk in table.chunks():
        layout.columns = list(chunk.cells.columns)
        checks.repair_garbled(chunk.cells, layout.source, log)
        if is_first := not done:
            layout.roles = find_roles(chunk.cells, table, options, log)
        add_late_roles(layout.roles, layout.columns)
        _settle_overflow(chunk, layout.roles, layout.delimiter)
        if not options.text_columns:
            checks.prefer_full_texts(chunk.cells, layout.roles["text"][0], layout.source, log)
        documents = _described(chunk, layout.roles, done)
        if layout.roles.get("id") and not ids_told:
            ids_told = checks.tell_repeated_ids(documents, ids, layout.source, log)
        if names := layout.roles.get("date"):
            cells = chunk.cells[names[0]].str.strip()
            if order is None and not cells.str.match(r"\d{4}|$").all():
                later = (other.cells[names[0]] for other in table.chunks() if names[0] in other.cells)
                order = find_order(column.str.strip() for column in later)
            _add_dates(documents, cells, order or "dmy", layout.source, log)
        done += len(documents)
        texts = {name: _tidy(chunk.cells[name]) for name in layout.roles["text"]}
        documents = _kept_apart(documents, texts) if options.keep_apart else _joined(documents, texts)
        checks.note_over_long(documents, layout.source, log)
        usable = usable or (documents["note"] != limits.over_long()).any()
        if is_first and (names := layout.roles.get("language")) and not options.language:
            checks.tell_other_languages(documents, names[0], layout.source, log)
        yield documents.assign(source=layout.source)
    if not done:
        header = f" under its header, {listing(map(quoted, layout.columns))}" if layout.header_row else ""
        raise MBayError(f"It has no rows{header}. Export it again.")
    if not usable:
        raise limits.too_long("Its text")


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
    if "language" in columns:
        columns["language"] = _tidy_languages(columns["language"])
    if "label" in columns:
        columns["label"] = columns["label"].str.normalize("NFC")
    if "split" in columns:
        columns["split"] = columns["split"].str.lower()
    columns["note"] = pd.Series("", index=cells.index, dtype="str")
    if chunk.faults:
        columns["note"][list(chunk.faults)] = list(chunk.faults.values())
    # Columns of 0 and 1 stay, beside the labels that they give.
    used = {name for role, names in roles.items() for name in names if role == "text" or len(names) == 1}
    for position, name in enumerate(cells.columns):
        if name not in used and not (name == unnamed(position) and (cells[name].str.strip() == "").all()):
            columns[free_name(name, [*COLUMNS, *columns])] = cells[name]
    documents = pd.DataFrame(columns)
    if roles.get("label") and (labels := labels_in(chunk, roles["label"])) is not None:
        set_labels(documents, labels)
    return documents


def _tidy_languages(cells: pd.Series) -> pd.Series:
    """Without what keeps a code from being known: the stop of "en.", the variant of Qualtrics' "ZH-S"."""
    from mbay_core.text.languages import language_code

    odd = [cell for cell in cells.unique().tolist() if not cell.isalpha() and not language_code(cell)]
    bare = {cell: re.sub(r"^\W+|\W+$|(?<=^[A-Z]{2})-[A-Z]+$", "", cell) for cell in odd[:100]}
    return cells.replace({cell: code for cell, code in bare.items() if language_code(code)})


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
    cells = cells.str.strip()
    if cells.str.contains("\r").any():  # seeking is far quicker than replacing
        cells = cells.str.replace("\r\n", "\n", regex=False)
    return cells.mask(empty, "") if (empty := cells == _NO_ABSTRACT).any() else cells
