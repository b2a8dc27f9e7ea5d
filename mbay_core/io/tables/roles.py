"""Which column holds the text, the id, language, label, date and split."""

import re
from statistics import median

import pandas as pd

from mbay_core.errors import listing, quoted
from mbay_core.io.corpus import Layout, Question
from mbay_core.io.options import ReadOptions
from mbay_core.io.tables.cells import (
    IDENTIFIER,
    ROLES,
    SPLITS,
    Columns,
    are_languages_of,
    filled,
    hinted_role,
    is_figure,
    mostly,
    name_words,
    named_role,
    sentence_words,
)
from mbay_core.io.tables.date_columns import holds_dates, warn_if_dated
from mbay_core.io.tables.dates import any_date, looks_like_date
from mbay_core.io.tables.grid import Table, unnamed
from mbay_core.io.tables.labels import one_hot_columns
from mbay_core.io.tables.text_columns import find_text, warn_of_guess

Roles = dict[str, tuple[str, ...]]  # a role has no columns if the user said that there is none

_SAMPLE_ROWS = 400
_YEAR = re.compile(r"(publication|pub)?year|py|jahr|annee|ann?o|jaar|rok|год|年份")
_PERSON = re.compile(r"name|author|reviewer|user|handle")
# Words in the cells that occur once. With so many, a column is free text and no label.
_FREE_TEXT, _FREE_TEXT_IF_NAMED = 2.5, 4


def find_roles(cells: pd.DataFrame, table: Table, options: ReadOptions) -> Roles:
    """Give each role its columns: by the user's choice, the format, a well-known name, or the cells."""
    layout = table.layout
    sample: Columns = cells.iloc[:: 1 + len(cells) // _SAMPLE_ROWS].to_dict("list")
    roles = {role: names for role, names in table.roles.items() if sample.keys() >= set(names)}
    roles |= _chosen(layout, options)
    aside: list[str] = []  # columns about a reply, and dates that cannot be read
    reserved = reserved_columns(layout, options)

    def free(role: str) -> Columns:
        taken = {name for names in (*roles.values(), aside) for name in names}
        # `--by Sprache` leaves that column the language, which its name says it is.
        taken |= {name for name in reserved if role == "label" or hinted_role(name) != role}
        return {name: column for name, column in sample.items() if name not in taken}

    if "text" not in roles:
        roles["text"], aside = find_text(cells[list(free("text"))], layout, options.questions_apart)
    # The fields beside a nested text, such as `tweet.lang` beside `tweet.text`, go by their own names.
    beside = roles["text"][0].rpartition(".")[0] + "."
    for role in ROLES:
        if role not in roles and (name := _by_name(role, free(role), beside)):
            roles[role] = (name,)
    for role in ("split", "date", "language", "id", "label"):
        if role in roles:
            continue
        if names := _by_content(role, cells[list(free(role))], sample, roles, layout):
            roles[role] = names
            if role in ("language", "label") and (len(names) > 1 or hinted_role(names[0]) != role):
                warn_of_guess(layout, role, names)
        elif role == "date":
            aside += [name for name, column in free(role).items() if warn_if_dated(name, column, layout)]
    return roles


def reserved_columns(layout: Layout, options: ReadOptions) -> set[str]:
    """Return the columns that the user has another use for. `--by label` means the label itself."""
    found = (find_column(name, layout.columns, layout.aliases) for name in options.other_columns)
    return {name for name in found if name and name.lower() not in ROLES}


def find_column(wanted: str, columns: list[str], aliases: dict[str, str]) -> str | None:
    """Return the column that has this name or alias, in any case and spelling."""
    if wanted in columns:
        return wanted
    for spelling, name in [*zip(columns, columns, strict=True), *aliases.items()]:
        if name in columns and name_words(wanted) and name_words(spelling) == name_words(wanted):
            return name
    return None


def _chosen(layout: Layout, options: ReadOptions) -> Roles:
    roles: Roles = {}
    if options.text_columns:
        roles["text"] = tuple(dict.fromkeys(_resolve(name, layout, "text") for name in options.text_columns))
    for role in ROLES[1:]:
        if (name := getattr(options, f"{role}_column")) is None:
            continue
        try:
            roles[role] = (_resolve(name, layout, role),) if name else ()
        except Question as missing:
            # Labelled and unlabelled files are often given together.
            if role not in ("label", "split"):
                raise
            layout.warn(f"{missing} Its documents get no {role}.")
            roles[role] = ()
    return roles


def _resolve(wanted: str, layout: Layout, role: str) -> str:
    """Return the column that the user means by a name in any spelling, an alias, a key or a number."""
    columns = layout.columns
    if found := find_column(wanted, columns, layout.aliases):
        return found
    for name in columns if layout.format == "json" else ():
        if wanted in name.split("."):
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(columns):
        return columns[int(wanted) - 1]
    raise Question(
        f"It has no column {quoted(wanted)} for the {role}. "
        f"Its columns are {listing(map(quoted, columns), 30)}.",
        "text_columns" if role == "text" else f"{role}_column",
    )


def _by_name(role: str, sample: Columns, beside: str) -> str | None:
    named = {name: named_role(name.removeprefix(beside)) for name in sample}
    ranks = {name: found[1] for name, found in named.items() if found and found[0] == role}
    for name in sorted(ranks, key=lambda name: ranks[name]):
        cells = filled(sample[name])
        if role == "label" and "label" not in name.lower() and sentence_words(cells) >= _FREE_TEXT_IF_NAMED:
            continue
        if (
            role == "date"
            and cells
            and not (mostly(any_date, cells, 0.49) or any(map(looks_like_date, cells)))
        ):
            continue
        if role != "split" or ranks[name] == 0 or _are_splits(cells):
            return name
    return None


def _by_content(
    role: str, free: pd.DataFrame, sample: Columns, roles: Roles, layout: Layout
) -> tuple[str, ...]:
    # In a survey, whose columns have aliases, 0 and 1 mark the answers to a closed question.
    is_survey = layout.aliases and layout.format != "json"
    if role == "label" and not is_survey and (names := one_hot_columns(free)):
        return names
    texts, columns = sample[roles["text"][0]], list(sample)
    varying = [name for name in set(sample).difference(*roles.values()) if len(set(sample[name])) > 1]

    def fits(name: str, cells: list[str]) -> bool:
        hinted = hinted_role(name) == role or name == unnamed(columns.index(name))
        if role == "split":
            return _are_splits(cells)
        if role == "date":
            is_year = _YEAR.fullmatch("".join(name_words(name)))
            return mostly(any_date, cells) if is_year else holds_dates(name, cells)
        if role == "language":
            return are_languages_of([cell.strip() for cell in sample[name]], texts)
        if role == "id":
            is_key = name == columns[0] and len(set(cells)) == len(texts)
            is_person = _PERSON.search(name.lower()) and "file" not in name.lower()
            is_code = hinted or not (is_person or mostly(is_figure, cells))
            return is_key and is_code and all(map(IDENTIFIER.fullmatch, cells))
        # Label Studio calls the column of its annotations by their question.
        is_annotated = name.startswith("annotations.") or any('{"choices"' in cell for cell in cells)
        is_asked = "annotation_id" in free and name != "annotator"
        is_only_one = varying == [name] and "." not in name
        return is_annotated or ((hinted or is_asked or is_only_one) and _are_categories(cells))

    # A name that points to the role comes first, and a mere year last.
    order = sorted(free, key=lambda name: (hinted_role(name) != role, bool(_YEAR.fullmatch(name.lower()))))
    return next(((name,) for name in order if (cells := filled(sample[name])) and fits(name, cells)), ())


def _are_splits(cells: list[str]) -> bool:
    return bool(cells) and {cell.lower() for cell in cells} <= SPLITS


def _are_categories(cells: list[str]) -> bool:
    are_few = 2 <= len(set(cells)) <= min(100, len(cells) * 2 / 3)
    are_short = are_few and median(map(len, cells)) <= 40 and sentence_words(cells) < _FREE_TEXT
    return are_short and not mostly(is_figure, cells)
