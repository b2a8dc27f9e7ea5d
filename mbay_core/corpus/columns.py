"""Which column holds the text, the id, language, label, date and split; then a table's rows as documents."""

from __future__ import annotations

import math
from collections.abc import Iterator

import pandas as pd

from mbay_core.corpus import cells as content
from mbay_core.corpus import limits
from mbay_core.corpus.cells import ROLES, hinted_role, name_words, named_role
from mbay_core.corpus.corpus import COLUMNS, Layout, Log, Question
from mbay_core.corpus.dates import find_order, parse_date, parse_dates
from mbay_core.corpus.options import DateOrder, ReadOptions
from mbay_core.corpus.tables import Chunk, Table, free_name, unnamed
from mbay_core.errors import MBayError, listing, quoted

Roles = dict[str, tuple[str, ...]]  # no columns: the user said that there is none
Sample = dict[str, list[str]]

_SAMPLE_ROWS = 400
_MAY_BE_DURATIONS = ("time", "day", "data")

_NO_DATE = ("", "-", "na", "n/a", "nan", "nat", "null", "none")


def find_roles(cells: pd.DataFrame, layout: Layout, options: ReadOptions, log: Log) -> Roles:
    """What the user chose, then well-known names, then what the cells look like."""
    rows = cells.iloc[:: 1 + len(cells) // _SAMPLE_ROWS]
    everything: Sample = {name: rows[name].tolist() for name in cells.columns}
    roles = _chosen(list(cells.columns), options, layout.source, log)

    def free() -> Sample:
        taken = {name for names in roles.values() for name in names}
        return {name: column for name, column in everything.items() if name not in taken}

    if "text" not in roles:
        roles["text"] = (_find_text(cells[list(free())], layout, log),)
    for role in ROLES:
        if role not in roles and (name := _by_name(role, free(), layout.source, log)):
            roles[role] = (name,)
    texts = everything[roles["text"][0]]
    for role in ("split", "date", "language", "id", "label"):
        if role not in roles and (name := _by_content(role, free(), texts, list(cells.columns))):
            roles[role] = (name,)
            if role in ("language", "label") and hinted_role(name) != role:
                message = (
                    f"The column {quoted(name)} was taken for the {role}. You can choose (--{role}-column)."
                )
                log.warn(layout.source, message)
    return roles


def add_late_roles(roles: Roles, columns: list[str]) -> None:
    """In JSON Lines, a key can first appear far down the file."""
    taken = {name for names in roles.values() for name in names}
    for name in columns:
        if name not in taken and name.lower() in ROLES:
            roles.setdefault(name.lower(), (name,))


def _chosen(columns: list[str], options: ReadOptions, source: str, log: Log) -> Roles:
    roles: Roles = {}
    if options.text_columns:
        roles["text"] = tuple(dict.fromkeys(_resolve(name, columns, "text") for name in options.text_columns))
    for role in ROLES[1:]:
        if (name := getattr(options, f"{role}_column")) is None:
            continue
        try:
            roles[role] = (_resolve(name, columns, role),) if name else ()
        except Question as missing:
            # Labelled and unlabelled files are often given together.
            if role not in ("label", "split"):
                raise
            log.warn(source, f"{missing} Its documents get no {role}.")
            roles[role] = ()
    return roles


def _resolve(wanted: str, columns: list[str], role: str) -> str:
    if wanted in columns:
        return wanted
    for name in columns:
        if name_words(wanted) and name_words(name) == name_words(wanted):
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(columns):
        return columns[int(wanted) - 1]
    raise Question(
        f"It has no column {quoted(wanted)} for the {role}. "
        f"Its columns are {listing(map(quoted, columns), 30)}.",
        "text_columns" if role == "text" else f"{role}_column",
    )


def _find_text(cells: pd.DataFrame, layout: Layout, log: Log) -> str:
    named = {name: role for name in cells.columns if (role := named_role(name))}
    words, scores = {}, {}
    for name, column in cells.items():
        # Only filled cells are sampled, as most people skip a survey's open question.
        answers = column[column != ""]
        words[name] = content.prose_amount(answers.iloc[:: 1 + len(answers) // _SAMPLE_ROWS].tolist())
        scores[name] = _text_score(name, words[name], len(answers) / len(cells))
    best = max(scores, key=lambda name: scores[name], default="")
    if not scores.get(best) and (len(layout.columns) > 1 or named or not scores):
        raise MBayError(
            f"No column seems to hold text. Its columns are {listing(map(quoted, layout.columns), 30)}. "
            "Choose the text column (--text-column), or check the delimiter (--delimiter)."
        )
    passed_over = [name for name in named if named[name][0] == "text"] if best not in named else []
    others = [name for name in words if name != best and (words[name] >= 3 or name in passed_over)]
    if others:
        log.warn(
            layout.source,
            f"The column {quoted(best)} was taken for the text, not {listing(map(quoted, others))}. "
            "You can choose one or several (--text-column).",
        )
    return best


def _text_score(name: str, words: float, filled_share: float) -> float:
    role, rank = named_role(name) or ("", -1)
    amount = words * filled_share**0.5
    if role == "text":
        return math.inf if rank == 0 else 5 * amount + 0.001
    if role:  # "Topic" and "Data" can head a column of text, but only of plainly long ones
        return amount / 2 if words >= 4 else 0
    return amount * (3 if hinted_role(name) == "text" else 1)


def _by_name(role: str, sample: Sample, source: str, log: Log) -> str | None:
    ranks = {name: named[1] for name in sample if (named := named_role(name)) and named[0] == role}
    for name in sorted(ranks, key=lambda name: ranks[name]):
        cells = content.filled(sample[name])[:40]
        if role == "date" and name_words(name)[0] in _MAY_BE_DURATIONS and _holds_small_numbers(cells):
            continue
        if role == "date" and not _mostly_dates(cells):
            if ranks[name] == 0:
                log.warn(
                    source, f"The column {quoted(name)} was not used as dates: {quoted(cells[0])} is none."
                )
        elif role != "split" or ranks[name] == 0 or content.holds_splits(cells):
            return name
    return None


def _holds_small_numbers(cells: list[str]) -> bool:
    return all(content.is_number(cell) and len(cell.split(".")[0]) < 8 for cell in cells)


def _mostly_dates(cells: list[str]) -> bool:
    return 2 * sum(any((parse_date(cell, "dmy"), parse_date(cell, "mdy"))) for cell in cells) >= len(cells)


def _by_content(role: str, sample: Sample, texts: list[str], columns: list[str]) -> str | None:
    def fits(name: str) -> bool:
        cells = sample[name]
        hinted = hinted_role(name) == role
        nameless = name == unnamed(columns.index(name))
        if role == "split":
            return content.holds_splits(cells)
        if role == "date":
            last_word = name_words(name)[-1:]
            return content.holds_dates(cells) or (
                last_word == ("date",) and _mostly_dates(content.filled(cells)[:40])
            )
        if role == "language":
            return content.names_languages_of([cell.strip() for cell in cells], texts)
        if role == "id":
            return (
                name == columns[0]
                and (hinted or nameless or not content.holds_numbers(cells))
                and content.holds_ids(cells)
            )
        return (hinted or nameless or varying == [name]) and content.holds_categories(cells)

    candidates = [name for name in sample if content.filled(sample[name])]
    varying = [name for name in candidates if len(set(sample[name])) > 1]
    return next(filter(fits, sorted(candidates, key=lambda name: hinted_role(name) != role)), None)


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
        if documents["text"].str.len().max() > limits.DOCUMENT_CHARACTERS:
            row = documents["id"][documents["text"].str.len().idxmax()]
            raise limits.too_long(f"The text with the id {quoted(row)}")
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
