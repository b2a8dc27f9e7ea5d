"""The controls that correct how files are read: one set for each file, or for all that are alike."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from string import ascii_lowercase
from typing import Any

import streamlit as st

from mbay_core.io import DELIMITERS, ENCODINGS, Corpus, Layout, Log, ReadOptions
from mbay_core.text import language_code, language_name

from ..safe_text import shorten

Kind = tuple[str, ...]  # what alike files share: a table's columns, or else the suffix

_MOST_LISTED = 500
_RUNNING_TEXT = {"text", "markdown", "html", "pdf", "docx", "odt", "rtf", "pptx"}
_ROLES = ("language", "label", "date", "id", "split")
# After one of these changes the table may have other columns, so the choice of columns starts afresh.
_RESHAPING = ("sheets", "encoding", "delimiter", "quotes", "header_row", "text_unit", "separator")
_DATE_ORDERS = {"dmy": "Day first", "mdy": "Month first", "ymd": "Year first"}
_QUOTES = {"wrap": "Wrap cells", "text": "Are ordinary text"}
_FOLDERS = {"label": "Labels", "language": "Languages", "ignore": "Of no meaning"}
_TEXT_UNITS = {"file": "The whole file", "paragraph": "A paragraph", "line": "A line"}


@dataclass(frozen=True)
class Preview:
    """How files were understood: their documents, or else the error that stopped the reading."""

    log: Log
    unread: list[list[str]]  # files, each with its cause
    corpus: Corpus | None = None
    languages: str = ""  # their shares, in words
    error: str = ""
    question: str = ""  # the field of ReadOptions that would settle the error


@dataclass(frozen=True)
class _Chosen:
    """What was understood of the files that are being corrected."""

    layouts: list[Layout]
    failed: bool
    alike: bool
    has_subfolders: bool

    @property
    def tables(self) -> list[Layout]:
        """Unlike tables have no columns to choose together."""
        return list(filter(is_table, self.layouts)) if self.alike else []


def is_table(layout: Layout) -> bool:
    return bool(layout.columns) and layout.format != "text"


def corrected(
    options: Mapping[str, ReadOptions], kinds: Mapping[str, Kind], preview: Preview, scope: str
) -> tuple[dict[str, ReadOptions], list[str]]:
    """Draw the controls, set to what was understood.

    Returns each file's options as the user has left them, and the files that the controls are for.
    """
    log, alike = preview.log, defaultdict(list)
    for name, kind in kinds.items():
        alike[kind].append(name)
    if not kinds:
        return {}, []
    with st.container(horizontal=True):
        for order, label in _DATE_ORDERS.items() if preview.question == "date_order" else ():
            if st.button(label, type="secondary" if order == "ymd" else "primary"):
                unsettled = [name for name in alike[kinds[log.stopped_at]] if not options[name].date_order]
                return _changed(options, unsettled or [log.stopped_at], {"date_order": order}), []
    row = st.container(horizontal=True, vertical_alignment="bottom")
    with row:
        names = _choose_files(kinds, alike, preview, scope)
    inside = set(names)
    layouts = [layout for layout in log.layouts if layout.file in inside]
    chosen = _Chosen(
        layouts,
        failed=log.stopped_at in inside
        or (len(names) == 1 and not layouts)
        or (bool(preview.error) and not log.stopped_at),
        alike=len({kinds[name] for name in names}) == 1,
        has_subfolders=log.has_subfolders and len(names) == len(kinds),
    )
    own = [options[name] for name in names]
    controls = _Controls(own, f"{scope}-{hash((*names, *own))}")
    with row:
        _columns(controls, chosen)
    with st.expander(
        "More ways to correct the reading", expanded=chosen.failed and preview.question != "date_order"
    ):
        with st.container(horizontal=True):
            _file_settings(controls, chosen)
        if set(own) != {ReadOptions()} and st.button("Undo my corrections"):
            return {**options, **dict.fromkeys(names, ReadOptions())}, names
    if any(field in controls.changes for field in _RESHAPING):
        controls.changes |= {"text_columns": (), **{f"{role}_column": None for role in _ROLES}}
    return _changed(options, names, controls.changes), names


def _changed(
    options: Mapping[str, ReadOptions], names: list[str], changes: dict[str, Any]
) -> dict[str, ReadOptions]:
    return {**options, **{name: replace(options[name], **changes) for name in names if changes}}


def _choose_files(
    kinds: Mapping[str, Kind], alike: Mapping[Kind, list[str]], preview: Preview, scope: str
) -> list[str]:
    """It starts on the files like the one that stopped the reading, or else like the first table."""
    if len(kinds) == 1:
        return list(kinds)
    tables = [layout.file for layout in preview.log.layouts if is_table(layout)]
    choices = {f"All {len(kinds):,} files": list(kinds)}
    for names in alike.values() if len(alike) > 1 else ():
        if names[1:]:
            choices[f"{shorten(names[0], 60)} and {len(names) - 1:,} like it"] = names
    listed = list(dict.fromkeys([*tables, *kinds]))[:_MOST_LISTED]
    stopped_at = preview.log.stopped_at
    choices |= {name: [name] for name in [*listed, *filter(None, [stopped_at])]}
    first = alike[kinds[name]] if (name := stopped_at or next(iter(tables), "")) else list(kinds)
    return choices[
        st.selectbox(
            "Correct", list(choices), list(choices.values()).index(first), key=f"correct-{scope}", width=220
        )
    ]


class _Controls:
    """They show the options that the files share."""

    def __init__(self, options: list[ReadOptions], scope: str) -> None:
        distinct = [vars(own) for own in set(options)]
        shared = {
            name: value for name, value in distinct[0].items() if all(own[name] == value for own in distinct)
        }
        self.options, self.scope = ReadOptions(**shared), scope
        self.changes: dict[str, Any] = {}

    def select(self, label: str, field: str, choices: dict[Any, str], found: Any = None) -> None:
        """One of `choices`. If nothing was `found` to show, there is also "Automatic"."""
        default = getattr(ReadOptions, field)
        value = getattr(self.options, field)
        if found is None:
            choices = {default: "Automatic", **choices}
        elif value == default:
            value = found
        values = list({**choices, value: ""})
        index = st.selectbox(
            label,
            range(len(values)),
            values.index(value),
            format_func=lambda index: choices.get(values[index], str(values[index])),
            key=f"{field}-{self.scope}",
            width=155,
        )
        if values[index] != value:
            self.changes[field] = values[index]

    def type_in(self, label: str, field: str, example: str, help: str) -> None:
        value = getattr(self.options, field) or ""
        typed = st.text_input(
            label, value, key=f"{field}-{self.scope}", placeholder=example, help=help, width=155
        )
        if typed.strip() != value:
            self.changes[field] = typed.strip() or None

    def several(self, label: str, field: str, choices: list[str], found: tuple[str, ...]) -> None:
        current = list(getattr(self.options, field) or found)
        offered = list(dict.fromkeys([*choices, *current]))
        picked = st.multiselect(label, offered, current, key=f"{field}-{self.scope}", width=280)
        # An emptied box waits for the next pick; reading again would put the automatic choice straight back.
        if picked and picked != current:
            self.changes[field] = tuple(picked)


def _columns(controls: _Controls, chosen: _Chosen) -> None:
    names = list(dict.fromkeys(name for table in chosen.tables for name in table.columns))
    sheets = list(dict.fromkeys(name for table in chosen.tables for name in table.sheets))
    roles = chosen.tables[0].roles if chosen.tables else {}
    if len(sheets) > 1:
        controls.several("Sheets", "sheets", sheets, (chosen.tables[0].sheet,))
    if names:
        nested = [name for table in chosen.tables for name in table.nested]
        controls.several("Text", "text_columns", names + nested, roles.get("text", ()))
    if len(controls.options.text_columns or roles.get("text", ())) > 1:
        controls.select("Several texts", "keep_apart", {False: "Join them", True: "Keep apart"}, False)
    for role in _ROLES[:3] if names else ():
        _role(controls, role, names, roles)


def _role(controls: _Controls, role: str, names: list[str], roles: dict[str, tuple[str, ...]]) -> None:
    choices = {"": "(detect it)" if role == "language" else "(none)"} | {name: name for name in names}
    found = ", ".join(roles.get(role, ()))  # labels may come from several columns of 0 and 1
    controls.select(f"{role.capitalize()} column", f"{role}_column", choices, found)


def _file_settings(controls: _Controls, chosen: _Chosen) -> None:
    formats = {layout.format for layout in chosen.layouts}
    anything = chosen.failed and not formats
    if chosen.tables:
        names = list(dict.fromkeys(name for table in chosen.tables for name in table.columns))
        for role in _ROLES[3:]:
            _role(controls, role, names, chosen.tables[0].roles)
        controls.select("In dates", "date_order", _DATE_ORDERS)
    controls.select("Language of all", "language", _language_choices())
    if anything or any(layout.encoding for layout in chosen.layouts):
        controls.select("Encoding", "encoding", ENCODINGS)
    if anything or formats & {"delimited", "text"}:
        controls.select("Between cells", "delimiter", {name: name.capitalize() for name in DELIMITERS})
    if anything or "delimited" in formats:
        controls.select("Quotation marks", "quotes", _QUOTES)
    if anything or formats & {"delimited", "workbook"}:
        controls.select("Header", "header_row", {0: "None"} | {row: f"Row {row}" for row in range(1, 51)})
    if anything or controls.options.separator or formats & _RUNNING_TEXT:
        hint = "The line that stands between the documents of one file. A number in it stands for any number."
        controls.type_in("Separator", "separator", "such as -----", hint)
    if (
        anything
        or formats & {"text", "subtitles"}
        or controls.options.text_unit != "auto"
        or any(map(_is_txt, chosen.tables))
    ):
        controls.select("A document is", "text_unit", _TEXT_UNITS)
    if chosen.has_subfolders:
        controls.select("Subfolders are", "folders", _FOLDERS)


def _is_txt(layout: Layout) -> bool:
    return layout.source.lower().endswith(".txt")


@cache
def _language_choices() -> dict[str, str]:
    codes = {language_code(first + second) for first, second in product(ascii_lowercase, repeat=2)}
    return {code: language_name(code) for code in sorted(filter(None, codes), key=language_name)}
