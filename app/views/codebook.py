"""The topics as a codebook: its list of codes, and the ways to teach it, check it and count with it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NoReturn

import pandas as pd
import streamlit as st

from mbay_core.errors import MBayError, Warn, counted
from mbay_core.io import MEGABYTE, UPLOAD_BYTES, Upload
from mbay_core.topics import SharedCodebook, Topics, read_code_frame, replaced_by, with_model

from ..navigation import page_link
from ..notices import errors_shown, progress_bar, show_notes
from ..project.home import list_projects
from ..project.project import Project
from ..project.tasks.clustering import load_topics
from ..session import this_tab
from ..state.codes import current_coding
from ..state.topics import current_topics, mentions_wait, save_topics
from ..state.workspace import Workspace, require_workspace
from ..widgets.choices import kept
from ..widgets.codes import offer_recoding, offer_to_undo
from ..widgets.elements import download, download_csv, nothing_passes, page_title, switch
from ..widgets.levels import offer_mentions
from ..widgets.project_file import file_stem
from . import codebook_table, codebook_teaching
from .topic_edits import announce_new_documents, show_offers

_SHEET = "A spreadsheet has the columns **theme** (optional), **code** and **keywords**, in any language."
_EDITING = (
    "Change any cell, add a row, or tick a row and delete it. A found topic's keywords only describe it: "
    "words that you add there widen it, and to narrow it you correct its answers."
)


@dataclass
class _Notes:
    """The warnings of the last edit, which outlast the rerun that shows it."""

    revision: int = 0
    lines: list[str] = field(default_factory=list)


def render() -> None:
    header = page_title("Codebook")
    workspace = require_workspace("This page codes every answer with your own list of codes.")
    if (topics := current_topics(workspace)) is None:
        st.markdown("Start from a codebook of yours, or let mbay find topics: those are a codebook too.")
        with st.container(border=True):
            _ask_codebook(workspace, None)
        page_link("topics", "Find topics instead")
        return
    if mentions_wait(workspace):
        st.markdown(
            "An answer's codes are the topics that it mentions. Count those, or start from a codebook."
        )
        offer_mentions(workspace)
        with st.container(border=True):
            _ask_codebook(workspace, topics)
        return
    views: dict[str, Callable[[Workspace, Topics], None]] = {
        "Codes": _codes,
        "Teach": partial(codebook_teaching.teach, save=_save),
        "Check": codebook_teaching.check,
        "Table": codebook_table.show,
    }
    with header:
        view = switch("View", views, **kept(workspace, "codebook view"))
        offer_to_undo(workspace, topics)
    # Always one container, so that a notice does not shift the elements below and reset them.
    with st.container():
        if (notes := this_tab().page(_Notes)).revision == workspace.revision("topics"):
            show_notes(notes.lines, 4)
        offer_recoding(workspace, topics)
        current_coding(workspace, topics)
    if not workspace.mask.any():
        nothing_passes()
    views[view](workspace, topics)


def prepare(workspace: Workspace) -> None:
    if (topics := current_topics(workspace)) and not mentions_wait(workspace):
        topics.coding()
        topics.code_frame(workspace.reader_language)


def _save(workspace: Workspace, edit: Callable[[Warn], Topics], message: str) -> NoReturn:
    notes = this_tab().page(_Notes)
    notes.revision, notes.lines = 0, []
    with st.spinner("Coding the answers"):
        topics = edit(notes.lines.append)
    if topics is current_topics(workspace):
        raise MBayError("Nothing was changed.")
    try:
        save_topics(workspace, topics, message)
    finally:
        notes.revision = workspace.revision("topics")


def _codes(workspace: Workspace, topics: Topics) -> None:
    language, stem = workspace.reader_language, file_stem(workspace.project)
    frame, model = topics.code_frame(language), workspace.stored_model
    with st.container():
        announce_new_documents(workspace, topics)
    with st.container(horizontal=True):
        if st.button("Add a code", icon=":material/add:"):
            _add_dialog(workspace, topics, frame)
        if st.button("Import", icon=":material/upload:"):
            _import_dialog(workspace, topics)
        download_csv("Spreadsheet (CSV)", lambda: frame, f"{stem}-codebook.csv")
        download(
            "Saved codebook (zip)",
            lambda: SharedCodebook.of(topics, language).zipped(model),
            f"{stem}-codebook.zip",
            help="The spreadsheet and all that was learned, for another project or for mbay code. It holds "
            "no text of your documents.",
        )
    sizes = pd.Series(topics.coding().given[workspace.mask].sum(axis=0), topics.numbers)
    table = frame.assign(answers=frame["number"].map(sizes))
    with st.form(f"code-frame-{workspace.revision('topics')}-{language}", border=False):
        edited = st.data_editor(
            table,
            num_rows="dynamic",
            hide_index=True,
            height=min(35 * len(table) + 73, 430),
            disabled=["number", "answers"],
            placeholder="",
            column_config={
                "number": st.column_config.NumberColumn("No.", width=45),
                "theme": st.column_config.TextColumn("Theme", width="medium"),
                "code": st.column_config.TextColumn("Code", width="medium"),
                "keywords": st.column_config.TextColumn("Keywords", width="large"),
                "answers": st.column_config.NumberColumn("Answers", width=75, format="localized"),
            },
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            apply = st.form_submit_button("Apply changes", type="primary")
            st.caption(_EDITING, width="stretch")
    if apply:
        edited = edited.set_axis(range(1, len(edited) + 1))
        with errors_shown():
            _save(
                workspace, lambda warn: topics.with_codes(edited, language, warn=warn), "The codes are saved"
            )
    uncoded = int((workspace.mask & (topics.assignment == 0)).sum())
    st.subheader("What fits no code", anchor=False)
    st.caption(f"Without any code: {counted(uncoded, 'answer')}. Nothing is forced into one.")
    if st.toggle("Look for new codes", **kept(workspace, "offer codes")) and not show_offers(
        workspace, topics
    ):
        st.info("The passages without a code form no group.")


@st.dialog("Add a code")
def _add_dialog(workspace: Workspace, topics: Topics, frame: pd.DataFrame) -> None:
    with st.form("add-code", border=False):
        code = st.text_input("Code", max_chars=120, placeholder="Showers")
        keywords = st.text_input("Keywords", placeholder="shower, towels, shampoo")
        themes = frame["theme"].unique()
        theme = st.selectbox("Theme", themes, None, placeholder="One of its own", accept_new_options=True)
        st.caption("It is given to the answers, in any language, that speak of this. No other code changes.")
        if st.form_submit_button("Add code", type="primary"):
            row = pd.DataFrame({"theme": [theme], "code": code, "keywords": keywords})
            table = pd.concat([frame, row]).set_axis(range(1, len(frame) + 2))
            with errors_shown():
                language = workspace.reader_language
                _save(workspace, lambda warn: topics.with_codes(table, language, warn=warn), "Added the code")


@st.dialog("Import a codebook", width="medium")
def _import_dialog(workspace: Workspace, topics: Topics) -> None:
    _ask_codebook(workspace, topics)


def _ask_codebook(workspace: Workspace, topics: Topics | None) -> None:
    others = {own.id: own for own in list_projects()[0] if own.id != workspace.project.id}
    others = {id: project for id, project in others.items() if "topics" in project.revisions}
    source: Upload | Project | None = None
    if others and switch("From", ("A file", "Another project")) != "A file":
        titles = {id: f"{own.name} ({counted(len(own), 'document')})" for id, own in others.items()}
        source = others[st.selectbox("Project", others, format_func=titles.__getitem__)]
    else:
        st.caption(f"{_SHEET} A saved codebook (zip) also brings what it has learned.")
        kinds, limit = ["csv", "tsv", "txt", "xlsx", "xls", "ods", "zip"], UPLOAD_BYTES // MEGABYTE
        if file := st.file_uploader("Codebook", kinds, max_upload_size=limit, label_visibility="collapsed"):
            source = Upload(file.name, file.getvalue())
    if source is None:
        return
    with st.container(horizontal=True):
        is_sheet = isinstance(source, Upload) and not source.name.lower().endswith(".zip")
        update = bool(topics and is_sheet) and st.button(
            "Update my codes",
            type="primary",
            help="Codes with the same name or number keep what they have learned. Missing ones are deleted.",
        )
        anew = st.button(
            "Replace my codes" if topics else "Code the answers",
            type="secondary" if topics and is_sheet else "primary",
        )
    with errors_shown():
        if update and topics and isinstance(source, Upload):

            def updated(warn: Warn) -> Topics:
                table = read_code_frame(source, warn)
                return topics.with_codes(table, workspace.reader_language, warn=warn)

            _save(workspace, updated, "The codes are updated")
        if anew:
            _save(workspace, lambda warn: _started(workspace, topics, source, warn), "The answers are coded")


def _shared(workspace: Workspace, source: Upload | Project, warn: Warn) -> SharedCodebook:
    if isinstance(source, Upload):
        return SharedCodebook.read(source, workspace.model, warn)
    if (theirs := load_topics(source)) is None:
        raise MBayError("That project has no topics any more.")
    if source.model_fingerprint != workspace.project.model_fingerprint:
        warn("That project has another model, so its topics were rebuilt from its documents.")
        with progress_bar() as progress:
            theirs = with_model(theirs, workspace.model, None, progress)
    return SharedCodebook.of(theirs, workspace.reader_language)


def _started(workspace: Workspace, before: Topics | None, source: Upload | Project, warn: Warn) -> Topics:
    shared = _shared(workspace, source, warn)
    with progress_bar() as progress:
        topics = Topics.from_codebook(
            workspace.model,
            workspace.corpus,
            shared,
            posteriors=workspace.posteriors,
            inference=workspace.inference,
            progress=progress,
            warn=warn,
        )
    return replaced_by(before, topics) if before else topics
