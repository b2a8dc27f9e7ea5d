"""A table's rows as documents, with warnings about their texts, ids and dates."""

import re
from collections.abc import Iterator

import pandas as pd
from ftfy import fix_encoding

from mbay_core.errors import MBayError, listing, quoted
from mbay_core.io import limits
from mbay_core.io.corpus import COLUMNS, QUESTION, STOCK, Layout, Log, free_name, set_labels, set_value_codes
from mbay_core.io.options import ReadOptions
from mbay_core.io.tables.cells import ROLES
from mbay_core.io.tables.date_columns import add_dates, find_order
from mbay_core.io.tables.grid import Chunk, Table, unnamed
from mbay_core.io.tables.labels import labels_in
from mbay_core.io.tables.roles import Roles, find_roles, reserved_columns
from mbay_core.io.tables.text_columns import are_questions
from mbay_core.io.tables.wrapping import unwrap
from mbay_core.text.languages import language_code

_NO_ABSTRACT = "[No abstract available]"  # Scopus
# How UTF-8 looks when read as Western, Cyrillic or Mac text. Only such cells are worth ftfy's time.
_MAY_BE_GARBLED = "[Â-ô][\x80-¿Œ-˜–-›€™]|[РС][^ ][РС][^ ][РС]|√[^ 0-9]"


def table_documents(table: Table, options: ReadOptions) -> Iterator[pd.DataFrame]:
    """Yield a table's documents in chunks. The first chunk decides what each column is for."""
    layout, order, done = table.layout, options.date_order, 0
    for chunk in table.chunks():
        late = chunk.cells.columns.difference(layout.columns) if done else []
        layout.columns = list(chunk.cells.columns)
        repair_garbled(chunk.cells, layout)
        translations = unwrap(chunk.cells, layout)
        roles = layout.roles = layout.roles if done else find_roles(chunk.cells, table, options)
        # In JSON Lines, a key can first appear far down the file.
        for name in late:
            if name.lower() in ROLES:
                roles.setdefault(name.lower(), (name,))
        if layout.delimiter:
            _settle_overflow(chunk, roles, layout.delimiter)
        documents = _described(chunk, roles, done, reserved_columns(layout, options)).assign(**translations)
        if roles.get("id"):
            _warn_of_repeated_ids(documents, layout)
        if names := roles.get("date"):
            cells = chunk.cells[names[0]].str.strip()
            if order is None and not cells.str.match(r"\d{4}|$").all():
                order = find_order(each.cells[names[0]] for each in table.chunks() if names[0] in each.cells)
            add_dates(documents, cells, order or "dmy", layout)
        apart = options.keep_apart or (options.questions_apart and are_questions(roles["text"]))
        documents = _with_texts(documents, chunk.cells[list(roles["text"])], apart)
        _note_over_long(documents, layout)
        done += len(chunk.cells)
        set_value_codes(documents, layout.codes)
        if (names := roles.get("label")) and names[0] in layout.codes:
            set_value_codes(documents, layout.codes | {"label": layout.codes[names[0]]})
        yield documents.assign(source=layout.source)
    if not done:
        header = f" under its header, {listing(map(quoted, layout.columns))}" if layout.header_row else ""
        raise MBayError(f"It has no rows{header}. Export it again.")


def repair_garbled(cells: pd.DataFrame, log: Layout | Log) -> None:
    """Mend text that was decoded wrongly before it was saved, as in Facebook's exports."""
    for name in cells.columns.difference(["id", "source"], sort=False):
        suspects = cells[name][cells[name].str.contains(_MAY_BE_GARBLED, na=False)]
        repaired = suspects.map({cell: fix_encoding(cell) for cell in suspects.unique()})
        if len(suspects) and len(changed := repaired[repaired != suspects]):
            cells.loc[changed.index, name] = changed
            example = quoted(changed.iloc[0])
            message = f"Text that was garbled by a wrong encoding has been repaired, as in {example}."
            log.warn(message, once="garbled")


def _settle_overflow(chunk: Chunk, roles: Roles, delimiter: str) -> None:
    """Keep extra cells as parts of the text if that comes last. Otherwise no cell's column is certain."""
    cells, rows = chunk.cells, [row for row, fault in enumerate(chunk.faults) if fault]
    if cells.columns[-1] in roles["text"]:
        chunk.faults = [""] * len(cells)
    elif rows:
        lines = [delimiter.join(row) for row in cells.loc[rows].to_numpy().tolist()]
        cells.loc[rows, [name for name in cells.columns if (name,) != roles.get("id")]] = ""
        cells.loc[rows, roles["text"][0]] = lines


def _described(chunk: Chunk, roles: Roles, done: int, reserved: set[str]) -> pd.DataFrame:
    """Return all columns of the documents but their text and date."""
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
    columns["note"] = pd.Series(chunk.faults, dtype="str")
    # Columns of 0 and 1 stay, beside the labels that they give.
    used = {name for role, names in roles.items() for name in names if role == "text" or len(names) == 1}
    label = roles.get("label", ())
    labels = labels_in(cells[list(label)], chunk.lists) if label else None
    # So does a label with a name of its own, such as `sentiment`, which may be wanted as a rating.
    named = [name for name in label if labels is None and not re.search(r"(?i)label|^column \d+$", name)]
    used -= {*reserved, *named}
    for index, name in enumerate(cells.columns):
        if name not in used and not (name == unnamed(index) and (cells[name].str.strip() == "").all()):
            columns[free_name(name, [*COLUMNS, STOCK, *columns])] = cells[name]
    documents = pd.DataFrame(columns)
    if labels is not None:
        set_labels(documents, labels)
    return documents


def _tidy_languages(cells: pd.Series) -> pd.Series:
    """Drop what keeps a code from being known: the stop of "en.", the variant of Qualtrics' "ZH-S"."""
    odd = [cell for cell in cells.unique().tolist() if not cell.isalpha() and not language_code(cell)]
    bare = {cell: re.sub(r"^\W+|\W+$|(?<=^[A-Z]{2})-[A-Z]+$", "", cell) for cell in odd[:100]}
    return cells.replace({cell: code for cell, code in bare.items() if language_code(code)})


def _with_texts(documents: pd.DataFrame, cells: pd.DataFrame, keep_apart: bool) -> pd.DataFrame:
    texts = {
        name: column.str.strip().str.replace("\r\n", "\n").replace(_NO_ABSTRACT, "")
        for name, column in cells.items()
    }
    if keep_apart:
        origin = free_name(QUESTION, list(documents.columns))
        parts = [documents.assign(**{"text": text, origin: name}) for name, text in texts.items()]
        return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)
    text, *others = texts.values()
    for other in others:
        text = (text + "\n" + other).str.strip()
    return documents.assign(text=text)


def _note_over_long(documents: pd.DataFrame, layout: Layout) -> None:
    """Cut a text that is past the limit to its first words, and give its row a note."""
    if (rows := documents["text"].str.len() > limits.DOCUMENT_CHARACTERS).any():
        documents.loc[rows, "text"] = documents["text"][rows].str[:200] + "…"
        documents.loc[rows, "note"] = limits.over_long()
        ids = listing(map(quoted, documents["id"][rows]))
        layout.warn(f"Texts that are {limits.over_long()}, are skipped with a note (id {ids}).")


def _warn_of_repeated_ids(documents: pd.DataFrame, layout: Layout) -> None:
    # Translations may share an id, so it counts with its language.
    repeats = documents.filter(["id", "language"]).duplicated() & (documents["id"] != "")
    if repeated := documents["id"][repeats].unique().tolist():
        cause = "Results can be matched to rows only by their order."
        if re.fullmatch(r"\d[.,]\d+E\+\d+", repeated[0], re.IGNORECASE):
            cause = "A spreadsheet has rounded them: use the original export, or import that column as text."
        ids = listing(map(quoted, repeated), 3)
        layout.warn(f"Some ids repeat: {ids}. {cause} You can choose (--id-column).", once="ids")
