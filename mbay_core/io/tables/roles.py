"""Which column holds the text, the id, language, label, date and split."""

from __future__ import annotations

import math

import pandas as pd

from mbay_core.errors import MBayError, listing, quoted
from mbay_core.io.corpus import Layout, Log, Question
from mbay_core.io.options import ReadOptions
from mbay_core.io.tables import cells as content
from mbay_core.io.tables.cells import ROLES, hinted_role, name_words, named_role
from mbay_core.io.tables.dates import parse_date
from mbay_core.io.tables.grid import Table, unnamed
from mbay_core.io.tables.labels import holds_choices, one_hot_columns

Roles = dict[str, tuple[str, ...]]  # no columns: the user said that there is none
Sample = dict[str, list[str]]

_SAMPLE_ROWS = 400
_MAY_BE_DURATIONS = ("time", "day", "data")

_YEARS = (
    "year",
    "publicationyear",
    "pubyear",
    "py",
    "jahr",
    "annee",
    "ano",
    "anno",
    "jaar",
    "rok",
    "год",
    "年份",
)
_LABEL_STUDIO = ("annotation_id", "annotator", "lead_time")  # in its CSV, the labels' column has any name


def find_roles(cells: pd.DataFrame, table: Table, options: ReadOptions, log: Log) -> Roles:
    """What the user chose, then what the format settles, then well-known names, then the cells' looks."""
    layout = table.layout
    rows = cells.iloc[:: 1 + len(cells) // _SAMPLE_ROWS]
    everything: Sample = {name: rows[name].tolist() for name in cells.columns}
    roles = {role: names for role, names in table.roles.items() if everything.keys() >= set(names)}
    roles |= _chosen(layout, options, log)

    def free() -> Sample:
        taken = {name for names in roles.values() for name in names}
        return {name: column for name, column in everything.items() if name not in taken}

    def guess(role: str, names: tuple[str, ...]) -> None:
        roles[role] = names
        which = (
            f"column {quoted(names[0])} was"
            if len(names) == 1
            else f"columns {listing(map(quoted, names))} were"
        )
        log.warn(layout.source, f"The {which} taken for the {role}. You can choose (--{role}-column).")

    if "text" not in roles:
        roles["text"] = (_find_text(cells[list(free())], layout, log),)
    # The fields beside a nested text, such as `tweet.lang` beside `tweet.text`, go by their own names.
    beside = roles["text"][0].rpartition(".")[0] + "." if layout.format in ("json", "parquet") else ""
    for role in ROLES:
        if role not in roles and (name := _by_name(role, free(), beside, layout.source, log)):
            roles[role] = (name,)
    if "label" not in roles and (name := _annotated(free())):
        roles["label"] = (name,)
    if "label" not in roles and not layout.open_questions and (names := one_hot_columns(cells[list(free())])):
        guess("label", names)
    texts = everything[roles["text"][0]]
    for role in ("split", "date", "language", "id", "label"):
        if role not in roles and (name := _by_content(role, free(), texts, list(cells.columns))):
            roles[role] = (name,)
            if role in ("language", "label") and hinted_role(name) != role:
                guess(role, (name,))
    if "date" not in roles and (name := _year_column(free())):
        guess("date", (name,))
    return roles


def _annotated(sample: Sample) -> str | None:
    """The column of a labelling tool's answers."""
    found = [
        name for name, cells in sample.items() if name.startswith("annotations.") or holds_choices(cells)
    ]
    if all(name in sample for name in _LABEL_STUDIO):
        found += [
            name
            for name, cells in sample.items()
            if name not in _LABEL_STUDIO and content.holds_categories(cells)
        ]
    return next(iter(found), None)


def _year_column(sample: Sample) -> str | None:
    for name, column in sample.items():
        if (
            "".join(name_words(name)) in _YEARS
            and (cells := content.filled(column)[:40])
            and _mostly_dates(cells)
        ):
            return name
    return None


def add_late_roles(roles: Roles, columns: list[str]) -> None:
    """In JSON Lines, a key can first appear far down the file."""
    taken = {name for names in roles.values() for name in names}
    for name in columns:
        if name not in taken and name.lower() in ROLES:
            roles.setdefault(name.lower(), (name,))


def _chosen(layout: Layout, options: ReadOptions, log: Log) -> Roles:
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
            log.warn(layout.source, f"{missing} Its documents get no {role}.")
            roles[role] = ()
    return roles


def _resolve(wanted: str, layout: Layout, role: str) -> str:
    columns = layout.columns
    if wanted in columns:
        return wanted
    for spelling, name in [*zip(columns, columns, strict=True), *layout.aliases.items()]:
        if name in columns and name_words(wanted) and name_words(spelling) == name_words(wanted):
            return name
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


def _find_text(cells: pd.DataFrame, layout: Layout, log: Log) -> str:
    named = {name: role for name in cells.columns if (role := named_role(name))}
    words, scores = {}, {}
    for name, column in cells.items():
        # Only filled cells are sampled, as most people skip a survey's open question.
        answers = column[column != ""]
        words[name] = content.prose_amount(answers.iloc[:: 1 + len(answers) // _SAMPLE_ROWS].tolist())
        scores[name] = _text_score(name, words[name], len(answers) / len(cells))
        if name in layout.open_questions and len(answers):
            scores[name] = 3 * scores[name] + 0.001
    best = max(scores, key=lambda name: scores[name], default="")
    if not scores.get(best) and (len(layout.columns) > 1 or named or not scores):
        raise MBayError(
            f"No column seems to hold text. Its columns are {listing(map(quoted, layout.columns), 30)}. "
            "Choose the text column (--text-column), or check the delimiter (--delimiter)."
        )
    passed_over = [name for name in named if named[name][0] == "text"] if best not in named else []
    passed_over += [name for name in layout.open_questions if scores.get(name)]
    # The short answers to a question count, where those of a column such as "author" do not.
    passed_over += [name for name in words if words[name] >= 1.5 and name.endswith(("?", "？"))]
    others = [name for name in words if name != best and (words[name] >= 3 or name in passed_over)]
    others = [name for name in others if not content.names_fuller_text(name)]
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
    return amount * (3 if hinted_role(name) == "text" else 1) + 0.0005 * content.names_text(name)


def _by_name(role: str, sample: Sample, beside: str, source: str, log: Log) -> str | None:
    named = {name: named_role(name.removeprefix(beside)) for name in sample}
    ranks = {name: found[1] for name, found in named.items() if found and found[0] == role}
    for name in sorted(ranks, key=lambda name: ranks[name]):
        cells = content.filled(sample[name])[:40]
        if role == "date" and name_words(name)[-1] in _MAY_BE_DURATIONS and _holds_small_numbers(cells):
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
            some = content.filled(cells)[:40]
            is_stamp = hinted and all(cell.isdecimal() and len(cell) in (10, 13) for cell in some)
            return content.holds_dates(cells) or (
                (last_word == ("date",) or is_stamp) and _mostly_dates(some)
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
