"""Choosing files, and showing how they were understood. Load documents and Classify both read files so."""

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from mbay_core.errors import MBayError, counted, listing, without_flags
from mbay_core.io import (
    DELIMITERS,
    MEGABYTE,
    UPLOAD_BYTES,
    Corpus,
    Layout,
    Log,
    Question,
    ReadOptions,
    TextFiles,
    Upload,
    read_all,
)
from mbay_core.text import UNCLEAR, are_unclear, assign_languages, language_name

from ..notices import progress_bar, show_error, show_notes
from ..project.batches import Origin, text_files_are, unread_files
from ..safe_text import literal
from ..session import serves_one_user, this_tab
from ..state.workspace import current_workspace
from .batches import show_skipped
from .corrections import Kind, Preview, corrected, is_table

_Roles = dict[str, tuple[str, ...]]

_FILES, _FOLDER, _PATH = "Upload files", "Upload a folder", "Path on this computer"
_KEPT_ROLES = ("text", "id", "label", "date", "split")  # a guessed language column must fit each file's texts
_SHOWN_WARNINGS = 5
_LANGUAGE_SAMPLE = 2_000
_FORMAT_NAMES = {
    **{format: format.upper() for format in ("json", "html", "pdf", "rtf", "spss")},
    **{format: format.capitalize() for format in ("parquet", "markdown", "stata")},
    **{"delimited": "table", "docx": "Word", "pptx": "PowerPoint", "odt": "OpenDocument"},
    **{"mail": "e-mail", "chat": "WhatsApp chat"},
}


@dataclass(frozen=True)
class Read:
    """The documents of the chosen files, and how they were read."""

    corpus: Corpus  # the same object until the files or the corrections change
    name: str  # after the first file
    origin: Origin
    with_ids: set[str]  # the files whose ids are the user's own
    in_view: set[str] = field(default_factory=set)  # the sources that the controls are set to


@dataclass
class _Reading:
    """One choice of files, with the user's corrections and the reading that they gave."""

    identity: object = None
    preview: Preview | None = None
    options: dict[str, ReadOptions] = field(default_factory=dict)
    kinds: dict[str, Kind] = field(default_factory=dict)  # as found without any correction
    remembered: dict[str, ReadOptions] = field(default_factory=dict)
    text_files: TextFiles = "auto"
    stock: pd.DataFrame | None = None  # of the documents that these will join
    asking: str = ""  # the file that last stopped the reading, which the controls then turn to

    def start(self, identity: object) -> None:
        self.identity, self.preview, self.options, self.kinds, self.remembered = identity, None, {}, {}, {}


def read_files(waiting: str, joining: bool = True, questions_apart: bool = False) -> Read | None:
    """Show the choice of files, and return None until they can be read. Without any, show `waiting`.

    Files that are `joining` the open project's documents are cut into documents as those were, and have the
    same stock text set aside. With `questions_apart`, each open question of a survey gives its own documents.
    """
    reading = this_tab().page(_Reading)
    files, identity = _choose_files()
    if reading.identity != identity:
        reading.start(identity)
    if not files:
        st.caption(waiting)
        return None
    if reading.text_files != (text_files := _text_files() if joining else "auto"):
        reading.text_files = text_files
        if reading.preview and any(layout.format == "text" for layout in reading.preview.log.layouts):
            reading.preview = None
    if reading.stock is not (stock := _stock() if joining else None):
        reading.stock, reading.preview = stock, None
    # A container that is always there, so that the bar does not shift what follows and reset it.
    with st.container():
        shown = _preview(reading, files, questions_apart)
        _show_summary(shown)
        if any(reading.options[name] == options for name, options in reading.remembered.items()):
            st.caption(
                "Read with your corrections and columns from the open project's last file of this kind."
            )
    reading.asking = shown.log.stopped_at or reading.asking
    options, chosen = corrected(reading.options, reading.kinds, shown, str(hash((identity, reading.asking))))
    if options != reading.options:
        reading.options, reading.preview = options, None
        st.rerun()
    if shown.corpus is None:
        return None
    roles = _roles(shown.log)
    readings = {
        kind: {"kind": kind, "options": asdict(options[name]), "roles": roles.get(name, {})}
        for name, kind in reading.kinds.items()
    }
    origin = Origin(list(readings.values()), shown.log.skipped)
    with_ids = {layout.source for layout in shown.log.layouts if layout.roles.get("id")}
    in_view = set(chosen)
    in_view |= {layout.source for layout in shown.log.layouts if layout.file in in_view}
    return Read(
        shown.corpus, files[0].name.split("/")[0].split(".")[0] or "Documents", origin, with_ids, in_view
    )


def _preview(reading: _Reading, files: list[Path | Upload], questions_apart: bool) -> Preview:
    while reading.preview is None:
        found = _read(files, reading)
        columns = {
            layout.file: tuple(layout.columns) for layout in reversed(found.log.layouts) if is_table(layout)
        }
        earlier, roles, is_final = _earlier_corrections(), _roles(found.log), True
        surveys = {own.file: own.questions for own in found.log.layouts if own.questions and questions_apart}
        for name in found.log.files:
            if name not in reading.kinds:
                kind = reading.kinds[name] = columns.get(name) or (PurePosixPath(name).suffix.lower(),)
                reading.options[name] = earlier.get(kind, ReadOptions())
                if name in roles:
                    usual = _usual_roles(kind, roles[name])
                    reading.options[name] = _with_roles(reading.options[name], usual, roles[name])
                if reading.options[name] != ReadOptions():
                    reading.remembered[name], is_final = reading.options[name], False
                if name in surveys and kind not in earlier and not reading.options[name].text_columns:
                    apart = replace(reading.options[name], text_columns=surveys[name], keep_apart=True)
                    reading.options[name], is_final = apart, False
        reading.preview = found if is_final else None
    return reading.preview


def _read(files: list[Path | Upload], reading: _Reading) -> Preview:
    log = Log(reads_on=True)
    with progress_bar() as progress:
        try:
            corpus = read_all(files, reading.options, log, progress, reading.text_files, reading.stock)
        except MBayError as error:
            question = error.option if isinstance(error, Question) else ""
            return Preview(log, log.skipped, error=str(error), question=question)
        progress("Detecting languages", 0, 0)
        unread = unread_files(corpus.table, [Origin(skipped=log.skipped)], np.zeros(len(corpus), dtype=int))
        return Preview(log, unread, corpus, _language_shares(corpus))


def _earlier_corrections() -> dict[Kind, ReadOptions]:
    """Return the corrections to the open project's latest file of each kind."""
    workspace = current_workspace()
    origins = workspace.project.origins if workspace else []
    return {kind: options for origin in origins for kind, options in origin.corrections().items()}


def _usual_roles(columns: Kind, found: _Roles) -> _Roles:
    """Return the roles that these columns have in the open project, if it knows most of them.

    Guessed from its cells, a status might be the label in one export only, and so replace the real labels.
    """
    if (workspace := current_workspace()) is None:
        return found
    earlier = {kind: roles for origin in workspace.project.origins for kind, roles in origin.roles().items()}
    if earlier.get(columns):
        return earlier[columns]
    if 2 * len(set(workspace.documents).union(*earlier).intersection(columns)) <= len(columns):
        return found
    plain, free = set(workspace.corpus.metadata_columns), set(columns) - set(found.get("text", ()))
    usual = {role: names for role, names in found.items() if role == "text" or plain.isdisjoint(names)}
    for roles in earlier.values():
        usual |= {role: own for role, own in roles.items() if role != "text" and own and free >= set(own)}
    return usual


def _roles(log: Log) -> dict[str, _Roles]:
    """Return the roles in each file that holds one table."""
    return {own.source: own.roles for own in log.layouts if is_table(own) and own.source == own.file}


def _with_roles(options: ReadOptions, wanted: _Roles, found: _Roles) -> ReadOptions:
    changes: dict[str, Any] = {}
    for role in _KEPT_ROLES:
        if (names := wanted.get(role, ())) != found.get(role, ()):
            if role == "text":
                changes["text_columns"] = names
            elif len(names) <= 1:
                changes[f"{role}_column"] = "".join(names)
    return replace(options, **changes)


def _text_files() -> TextFiles:
    if (workspace := current_workspace()) is None:
        return "auto"
    return workspace.cached("text files", (), lambda: text_files_are(workspace.documents))


def _stock() -> pd.DataFrame | None:
    workspace = current_workspace()
    return workspace.corpus.stock if workspace and len(workspace.corpus.stock) else None


def _choose_files() -> tuple[list[Path | Upload], object]:
    """Return the files, and a value that changes when they do."""
    ways = [_FILES, _FOLDER, _PATH] if serves_one_user() else [_FILES, _FOLDER]
    way = st.segmented_control("From", ways, default=_FILES, required=True, label_visibility="collapsed")
    if way == _PATH and serves_one_user():
        return _typed_path()
    uploads = st.file_uploader(
        "Documents",
        accept_multiple_files="directory" if way == _FOLDER else True,
        max_upload_size=UPLOAD_BYTES // MEGABYTE,
        key=f"load-{way}",
        label_visibility="collapsed",
    )
    files: dict[str, Path | Upload] = {}
    for upload in uploads:
        # Corrections and repeats go by a file's name, and two exports often have the same.
        path = PurePosixPath(upload.name)
        names = (str(path.with_stem(f"{path.stem} ({n})")) if n > 1 else upload.name for n in count(1))
        name = next(name for name in names if name not in files)
        files[name] = Upload(name, upload.getvalue())
    return list(files.values()), tuple(upload.file_id for upload in uploads)


def _typed_path() -> tuple[list[Path | Upload], object]:
    with st.form("load-path", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input("File, zip or folder", placeholder=str(Path("~", "Documents", "reviews.xlsx")))
        if st.form_submit_button("Read"):
            this_tab().page(_Reading).start(None)  # the files may have changed
    # "Copy as path" on Windows adds quotes.
    typed = typed.strip().strip("\"'")
    return [Path(typed)] if typed else [], typed


def _show_summary(preview: Preview) -> None:
    if preview.corpus is not None:
        unusable = int((preview.corpus.table["note"] != "").sum())
        heading = counted(len(preview.corpus), "document")
        st.subheader(heading + f", of which {unusable:,} will be skipped" * bool(unusable), anchor=False)
        st.caption(literal(" · ".join(filter(None, [preview.languages, _files(preview.log.layouts)]))))
    elif preview.question:
        st.info(literal(without_flags(preview.error)), icon=":material/help:")
        return  # the controls that answer it come next
    else:
        show_error(preview.error)
    show_notes(preview.log.warnings, _SHOWN_WARNINGS)
    show_skipped(preview.unread)


def _language_shares(corpus: Corpus) -> str:
    usable = corpus.table[["language"]].assign(text=corpus.own_texts)[corpus.table["note"] == ""]
    rows = usable.sample(min(len(usable), _LANGUAGE_SAMPLE), random_state=0)
    codes, confidence = assign_languages(rows["text"].str[:1000].tolist(), rows["language"].tolist())
    names = [language_name(code) or "unknown" for code in codes]
    counts = Counter(np.where(are_unclear(codes, confidence), UNCLEAR, names).tolist()).most_common()
    return listing((f"{name} {max(count / len(rows), 0.01):.0%}" for name, count in counts), 6)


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
