"""Which column holds the text, and which the id, language, label, date and split."""

from __future__ import annotations

import pandas as pd

from mbay_core._errors import MBayError
from mbay_core.corpus import _content as content
from mbay_core.corpus._dates import parse_date
from mbay_core.corpus._header import unnamed
from mbay_core.corpus._log import Layout, Log, Question, listing, quoted
from mbay_core.corpus._names import ROLES, hinted_role, name_words, named_role
from mbay_core.corpus._options import ReadOptions

Roles = dict[str, tuple[str, ...]]  # no columns: the user said that there is none
Sample = dict[str, list[str]]

_SAMPLE_ROWS = 400


class NoText(MBayError):
    """A table in which no column holds text."""


def find_roles(cells: pd.DataFrame, layout: Layout, options: ReadOptions, log: Log) -> Roles:
    """What the user chose, then well-known names, then what the cells look like."""
    rows = cells.iloc[:: 1 + len(cells) // _SAMPLE_ROWS]
    everything: Sample = {name: rows[name].tolist() for name in cells.columns}
    roles = _chosen(list(cells.columns), options)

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
        if name not in taken and (named := named_role(name)) and named[1] == 0:
            roles.setdefault(named[0], (name,))


def _chosen(columns: list[str], options: ReadOptions) -> Roles:
    roles: Roles = {}
    if options.text_columns:
        roles["text"] = tuple(dict.fromkeys(_resolve(name, columns, "text") for name in options.text_columns))
    for role in ROLES[1:]:
        if (name := getattr(options, f"{role}_column")) is not None:
            roles[role] = (_resolve(name, columns, role),) if name else ()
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
    # Only filled cells are sampled, as most people skip a survey's open question.
    answers = {name: column[column != ""] for name, column in cells.items()}
    sample = {
        name: column.iloc[:: 1 + len(column) // _SAMPLE_ROWS].tolist() for name, column in answers.items()
    }
    amounts = {
        name: content.prose_amount(sample[name]) * (len(answers[name]) / len(cells)) ** 0.5 for name in sample
    }
    named = {name: role for name in sample if (role := named_role(name))}

    def score(name: str) -> float:
        role, rank = named.get(name, ("", -1))
        if role == "text":
            return (1000 if rank == 0 else 5) * (amounts[name] + 0.01 * bool(content.filled(sample[name])))
        if role:  # "Topic" and "Data" can head a column of text, but only of plainly long ones
            return amounts[name] / 2 if amounts[name] >= 4 else 0
        return amounts[name] * (3 if hinted_role(name) == "text" else 1)

    best = max(sample, key=score, default="")
    if not best or not score(best):
        plain = [name for name in sample if named.get(name, ("",))[0] == "text"]
        if not plain and len(layout.columns) == 1 and sample and not named:
            plain = list(sample)
        if not plain:
            raise NoText(
                f"No column seems to hold text. Its columns are {listing(map(quoted, layout.columns), 30)}. "
                "Choose the text column (--text-column), or check the delimiter (--delimiter)."
            )
        return plain[0]
    others = [name for name in sample if name != best and amounts[name] >= max(3, amounts[best] / 10)]
    if passed := [
        name for name in named if named[name] == ("text", 0) and name != best and name not in others
    ]:
        log.warn(layout.source, f"The column {quoted(passed[0])} holds no text, so {quoted(best)} was taken.")
    if others:
        log.warn(
            layout.source,
            f"The column {quoted(best)} was taken for the text, but there is also text in "
            f"{listing(map(quoted, others))}. You can choose one or several (--text-column).",
        )
    return best


def _by_name(role: str, sample: Sample, source: str, log: Log) -> str | None:
    ranks = {name: named[1] for name in sample if (named := named_role(name)) and named[0] == role}
    for name in sorted(ranks, key=lambda name: ranks[name]):
        cells = content.filled(sample[name])[:40]
        if role == "date" and not _mostly_dates(cells):
            if ranks[name] == 0:
                log.warn(
                    source, f"The column {quoted(name)} was not used as dates: {quoted(cells[0])} is none."
                )
        elif role != "split" or ranks[name] == 0 or content.holds_splits(cells):
            return name
    return None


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
