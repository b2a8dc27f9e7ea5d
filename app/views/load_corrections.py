"""The controls that correct how files are read."""

from dataclasses import replace
from functools import cache
from itertools import product
from string import ascii_lowercase
from typing import Any

import streamlit as st

from mbay_core.corpus._encodings import ENCODING_NAMES
from mbay_core.corpus._log import Layout
from mbay_core.corpus._options import DELIMITERS, ReadOptions
from mbay_core.corpus._preview import Preview
from mbay_core.text._languages import language_code, language_name

_ROLES = ("language", "label", "date", "id", "split")
# After one of these changes the table may have other columns, so the choice of columns starts afresh.
_RESHAPING = ("sheets", "encoding", "delimiter", "quotes", "header_row", "text_unit")
_DATE_ORDERS = {"dmy": "Day first", "mdy": "Month first", "ymd": "Year first"}
_QUOTES = {"wrap": "Wrap cells", "text": "Are ordinary text"}
_FOLDERS = {"label": "Labels", "language": "Languages", "ignore": "Of no meaning"}
_TEXT_UNITS = {"file": "The whole file", "paragraph": "A paragraph", "line": "A line"}


def corrected(options: ReadOptions, preview: Preview, scope: str) -> ReadOptions:
    """Draw the controls, set to what was understood, and return the options as the user has left them."""
    controls = _Controls(options, f"{scope}-{hash(options)}")
    with st.container():
        if preview.question == "date_order":
            with st.container(horizontal=True):
                for order, label in _DATE_ORDERS.items():
                    if st.button(label, type="secondary" if order == "ymd" else "primary"):
                        controls.changes["date_order"] = order
        _columns(controls, preview)
    stuck = bool(preview.error) and preview.question != "date_order"
    with st.expander("More ways to correct the reading", expanded=stuck):
        with st.container(horizontal=True):
            _file_settings(controls, preview)
        if options != ReadOptions() and st.button("Undo my corrections"):
            return ReadOptions()
    if any(field in controls.changes for field in _RESHAPING):
        controls.changes |= {"text_columns": (), **{f"{role}_column": None for role in _ROLES}}
    return replace(options, **controls.changes)


class _Controls:
    def __init__(self, options: ReadOptions, scope: str) -> None:
        self.options, self.scope = options, scope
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
        place = st.selectbox(
            label,
            range(len(values)),
            values.index(value),
            format_func=lambda place: choices.get(values[place], str(values[place])),
            key=f"{field}-{self.scope}",
            width=180,
        )
        if values[place] != value:
            self.changes[field] = values[place]

    def several(self, label: str, field: str, choices: list[str], found: tuple[str, ...]) -> None:
        current = list(getattr(self.options, field) or found)
        offered = list(dict.fromkeys([*choices, *current]))
        picked = st.multiselect(label, offered, current, key=f"{field}-{self.scope}", width=376)
        # An emptied box waits for the next pick; reading again would put the automatic choice straight back.
        if picked and picked != current:
            self.changes[field] = tuple(picked)


def _columns(controls: _Controls, preview: Preview) -> None:
    names = list(dict.fromkeys(name for table in preview.tables for name in table.columns))
    sheets = list(dict.fromkeys(name for table in preview.tables for name in table.sheets))
    roles = preview.tables[0].roles if preview.tables else {}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(sheets) > 1:
            controls.several("Sheets", "sheets", sheets, (preview.tables[0].sheet,))
        if names:
            controls.several("Text", "text_columns", names, roles.get("text", ()))
        if len(controls.options.text_columns) > 1:
            controls.select(
                "Several text columns", "keep_apart", {False: "Join them", True: "Keep apart"}, False
            )
        for role in _ROLES[:3] if names else ():
            _role(controls, role, names, roles)


def _role(controls: _Controls, role: str, names: list[str], roles: dict[str, tuple[str, ...]]) -> None:
    choices = {"": "(detect it)" if role == "language" else "(none)"} | {name: name for name in names}
    controls.select(
        f"{role.capitalize()} column", f"{role}_column", choices, next(iter(roles.get(role, ())), "")
    )


def _file_settings(controls: _Controls, preview: Preview) -> None:
    formats = {layout.format for layout in preview.layouts}
    anything = bool(preview.error) and not formats
    if preview.tables:
        names = list(dict.fromkeys(name for table in preview.tables for name in table.columns))
        for role in _ROLES[3:]:
            _role(controls, role, names, preview.tables[0].roles)
        controls.select("In dates", "date_order", _DATE_ORDERS)
    controls.select("Language of all", "language", _languages())
    if anything or any(layout.encoding for layout in preview.layouts):
        controls.select("Encoding", "encoding", ENCODING_NAMES)
    if anything or formats & {"delimited", "text"}:
        controls.select("Between cells", "delimiter", {name: name.capitalize() for name in DELIMITERS})
    if anything or "delimited" in formats:
        controls.select("Quotation marks", "quotes", _QUOTES)
    if anything or formats & {"delimited", "workbook"}:
        controls.select("Header", "header_row", {0: "None"} | {row: f"Row {row}" for row in range(1, 51)})
    if "text" in formats or controls.options.text_unit != "auto" or any(map(_is_txt, preview.tables)):
        controls.select("A document is", "text_unit", _TEXT_UNITS)
    if preview.has_subfolders:
        controls.select("Subfolders are", "folders", _FOLDERS)


def _is_txt(layout: Layout) -> bool:
    return layout.source.lower().endswith(".txt")


@cache
def _languages() -> dict[str, str]:
    codes = {language_code(first + second) for first, second in product(ascii_lowercase, repeat=2)}
    return {code: language_name(code) for code in sorted(filter(None, codes), key=language_name)}
