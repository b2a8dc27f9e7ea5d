"""Choosing files, checking how they were understood, and taking them in."""

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from itertools import product
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import pandas as pd
import streamlit as st

from mbay_core.corpus.corpus import Corpus, Layout
from mbay_core.corpus.limits import MEGABYTE, UPLOAD_BYTES
from mbay_core.corpus.options import DELIMITERS, ENCODINGS, ReadOptions
from mbay_core.corpus.read import Preview, preview
from mbay_core.corpus.sources import Upload
from mbay_core.text.languages import language_code, language_name

from ..notices import progress_bar, show_error
from ..project.project import Origin
from ..safe_text import counted, literal, shorten
from ..session import this_tab
from ..state.workspace import current_workspace
from ..widgets.intake import take_in
from ..widgets.models import server_paths_allowed

_FILES, _FOLDER, _PATH = "Upload files", "Upload a folder", "Path on this computer"
_FORMATS = (
    "Tables and surveys (CSV, Excel, ODS, JSON, Parquet, SPSS, Stata), documents (PDF, Word, ODT, RTF, "
    "PowerPoint, HTML, Markdown, text), e-mail (eml, mbox), exports of Nexis, Factiva, Web of Science, RIS, "
    "WhatsApp, Telegram and X, subtitles, or a zip or folder of these. Languages can be mixed."
)

_SHOWN_ROWS = 50
_SHOWN_NOTES = 1_000
_SHOWN_WARNINGS = 5
_FORMAT_NAMES = {
    **{format: format.upper() for format in ("json", "html", "pdf", "rtf", "spss")},
    **{format: format.capitalize() for format in ("parquet", "markdown", "stata")},
    **{"delimited": "table", "docx": "Word", "pptx": "PowerPoint", "odt": "OpenDocument"},
    **{"mail": "e-mail", "chat": "WhatsApp chat"},
}
_RUNNING_TEXT = {"text", "markdown", "html", "pdf", "docx", "odt", "rtf", "pptx"}

_ROLES = ("language", "label", "date", "id", "split")
# After one of these changes the table may have other columns, so the choice of columns starts afresh.
_RESHAPING = ("sheets", "encoding", "delimiter", "quotes", "header_row", "text_unit", "separator")
_DATE_ORDERS = {"dmy": "Day first", "mdy": "Month first", "ymd": "Year first"}
_QUOTES = {"wrap": "Wrap cells", "text": "Are ordinary text"}
_FOLDERS = {"label": "Labels", "language": "Languages", "ignore": "Of no meaning"}
_TEXT_UNITS = {"file": "The whole file", "paragraph": "A paragraph", "line": "A line"}


@dataclass
class _Loading:
    """One choice of files, with the user's corrections and the reading that they gave."""

    identity: object = None
    options: ReadOptions = field(default_factory=ReadOptions)
    preview: Preview | None = None
    columns: list[str] | None = None  # as found without any correction
    remembered: ReadOptions | None = None

    def start(self, identity: object) -> None:
        self.identity, self.options, self.preview = identity, ReadOptions(), None
        self.columns = self.remembered = None


def render() -> None:
    st.title("Load documents", anchor=False)
    st.caption(_FORMATS)
    files, identity = _choose_files()
    if not files:
        this_tab().page(_Loading).start(None)
        st.caption("You will see what was understood, and can correct it, before anything is saved.")
        return
    loading = this_tab().page(_Loading)
    if loading.identity != identity:
        loading.start(identity)
    # A container that is always there, so that the bar does not shift what follows and reset it.
    with st.container():
        if loading.preview is None:
            with progress_bar() as progress:
                loading.preview = preview(files, loading.options, progress)
        if loading.columns is None:
            loading.columns = [name for table in loading.preview.tables[:1] for name in table.columns]
            if remembered := _earlier_reading(loading.columns):
                loading.options, loading.remembered, loading.preview = remembered, remembered, None
                st.rerun()
        show_summary(loading.preview)
        if loading.options == loading.remembered:
            st.caption("Read with your corrections to the open project's last file of this kind.")
    options = corrected(loading.options, loading.preview, scope=str(hash(identity)))
    if options != loading.options:
        loading.options, loading.preview = options, None
        st.rerun()
    if (corpus := loading.preview.corpus) is not None:
        origin = Origin(asdict(options), loading.columns, loading.preview.skipped)
        with_ids = {layout.source for layout in loading.preview.layouts if layout.roles.get("id")}
        take_in(corpus, _suggested_name(files[0]), origin, with_ids)
        show_documents(corpus)


def _earlier_reading(columns: list[str]) -> ReadOptions | None:
    """The corrections to the open project's latest file that had these columns, if there were any."""
    workspace = current_workspace()
    for origin in reversed(workspace.project.origins if workspace and columns else []):
        if origin.columns == columns:
            values: dict[str, Any] = {
                k: tuple(v) if isinstance(v, list) else v for k, v in origin.reading.items()
            }
            return options if (options := ReadOptions(**values)) != ReadOptions() else None
    return None


def _choose_files() -> tuple[list[Path | Upload], object]:
    """The files, and a value that changes when they do."""
    ways = [_FILES, _FOLDER, _PATH] if server_paths_allowed() else [_FILES, _FOLDER]
    way = st.segmented_control("From", ways, default=_FILES, required=True, label_visibility="collapsed")
    if way == _PATH and server_paths_allowed():
        return _typed_path()
    uploads = st.file_uploader(
        "Documents",
        accept_multiple_files="directory" if way == _FOLDER else True,
        max_upload_size=UPLOAD_BYTES // MEGABYTE,
        key=f"load-{way}",
        label_visibility="collapsed",
    )
    files: list[Path | Upload] = [Upload(upload.name, upload.getvalue()) for upload in uploads]
    return files, tuple(upload.file_id for upload in uploads)


def _typed_path() -> tuple[list[Path | Upload], object]:
    with st.form("load-path", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input("File, zip or folder", placeholder=str(Path("~", "Documents", "reviews.xlsx")))
        if st.form_submit_button("Read"):
            this_tab().page(_Loading).start(None)  # the files may have changed
    # "Copy as path" on Windows adds quotes.
    typed = typed.strip().strip("\"'")
    return [Path(typed)] if typed else [], typed


def _suggested_name(first: Path | Upload) -> str:
    return first.name.split("/")[0].split(".")[0] or "Documents"


def show_summary(preview: Preview) -> None:
    if preview.corpus is not None:
        unusable = int((preview.corpus.table["note"] != "").sum())
        heading = counted(len(preview.corpus), "document")
        st.subheader(heading + f", of which {unusable:,} cannot be used" * bool(unusable), anchor=False)
        st.caption(
            literal(" · ".join(filter(None, [_language_shares(preview.languages), _files(preview.layouts)])))
        )
    elif preview.question:
        st.info(literal(preview.error), icon=":material/help:")
        return  # the controls that answer it come next
    else:
        show_error(preview.error)
    if preview.warnings:
        lines = [f"- {literal(warning)}" for warning in preview.warnings[:_SHOWN_WARNINGS]]
        st.warning("\n".join(lines) if len(lines) > 1 else lines[0][2:], icon=":material/warning:")
    if more := preview.warnings[_SHOWN_WARNINGS:]:
        with st.expander(f"{len(more):,} more to check"):
            st.text("\n".join(more))


def show_documents(corpus: Corpus) -> None:
    table = corpus.table
    unusable = table[table["note"] != ""]
    rows = table.head(_SHOWN_ROWS)
    columns = ["id", "text", *(name for name in ("language", "label", "split") if (table[name] != "").any())]
    columns += ["date"] * bool(table["date"].notna().any()) + ["source"] * (table["source"].nunique() > 1)
    if (rows["source"] == rows["id"]).all() and "source" in columns:
        columns.remove("source")
    _show_rows(rows[columns + corpus.metadata_columns[:30]])
    if len(table) > _SHOWN_ROWS:
        st.caption(f"The first {_SHOWN_ROWS} of {len(table):,} rows.")
    if len(unusable):
        with st.expander(f"{len(unusable):,} cannot be used, and why"):
            _show_rows(unusable.head(_SHOWN_NOTES)[["source", "id", "note", "text"]], wide="note")
            st.caption("They keep their place in exports, with this note and without a topic or label.")


def _show_rows(rows: pd.DataFrame, wide: str = "text") -> None:
    shown = rows.map(lambda cell: shorten(cell, 500) if isinstance(cell, str) else cell)
    if "date" in rows.columns:
        shown["date"] = rows["date"].dt.strftime("%Y-%m-%d %H:%M").str.removesuffix(" 00:00")
    st.dataframe(
        shown,
        column_config={wide: st.column_config.TextColumn(width="large")},
        height=min(248, 38 + 35 * len(rows)),
        hide_index=True,
        placeholder="",
    )


def _language_shares(shares: dict[str, float]) -> str:
    named = [f"{name} {max(share, 0.01):.0%}" for name, share in list(shares.items())[:6]]
    return ", ".join(named) + (f" and {len(shares) - 6} more" if len(shares) > 6 else "")


def _files(layouts: list[Layout]) -> str:
    kinds = Counter(map(_describe, layouts)).most_common(4)
    return " · ".join(kind if len(layouts) == 1 else f"{count:,} × {kind}" for kind, count in kinds)


def _describe(layout: Layout) -> str:
    name = {character: name for name, character in DELIMITERS.items()}.get(layout.delimiter, layout.delimiter)
    facts = [
        layout.sheet and f"sheet “{layout.sheet}”",
        layout.encoding.upper(),
        name and ("one column" if name == "none" else f"{name}-separated"),
    ]
    kind = _FORMAT_NAMES.get(layout.format, layout.format)
    return f"{kind} ({', '.join(filter(None, facts))})" if any(facts) else kind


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

    def type_in(self, label: str, field: str, example: str, help: str) -> None:
        value = getattr(self.options, field) or ""
        typed = st.text_input(
            label, value, key=f"{field}-{self.scope}", placeholder=example, help=help, width=180
        )
        if typed.strip() != value:
            self.changes[field] = typed.strip() or None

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
            nested = [name for table in preview.tables for name in table.nested]
            controls.several("Text", "text_columns", names + nested, roles.get("text", ()))
        if len(controls.options.text_columns) > 1:
            controls.select(
                "Several text columns", "keep_apart", {False: "Join them", True: "Keep apart"}, False
            )
        for role in _ROLES[:3] if names else ():
            _role(controls, role, names, roles)


def _role(controls: _Controls, role: str, names: list[str], roles: dict[str, tuple[str, ...]]) -> None:
    choices = {"": "(detect it)" if role == "language" else "(none)"} | {name: name for name in names}
    found = ", ".join(roles.get(role, ()))  # labels may come from several columns of 0 and 1
    controls.select(f"{role.capitalize()} column", f"{role}_column", choices, found)


def _file_settings(controls: _Controls, preview: Preview) -> None:
    formats = {layout.format for layout in preview.layouts}
    anything = bool(preview.error) and not formats
    if preview.tables:
        names = list(dict.fromkeys(name for table in preview.tables for name in table.columns))
        for role in _ROLES[3:]:
            _role(controls, role, names, preview.tables[0].roles)
        controls.select("In dates", "date_order", _DATE_ORDERS)
    controls.select("Language of all", "language", _language_choices())
    if anything or any(layout.encoding for layout in preview.layouts):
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
        or any(map(_is_txt, preview.tables))
    ):
        controls.select("A document is", "text_unit", _TEXT_UNITS)
    if preview.has_subfolders:
        controls.select("Subfolders are", "folders", _FOLDERS)


def _is_txt(layout: Layout) -> bool:
    return layout.source.lower().endswith(".txt")


@cache
def _language_choices() -> dict[str, str]:
    codes = {language_code(first + second) for first, second in product(ascii_lowercase, repeat=2)}
    return {code: language_name(code) for code in sorted(filter(None, codes), key=language_name)}
