"""The last step of loading: where the documents go, and embedding them."""

import threading
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import streamlit as st

from mbay_core.errors import MBayError, counted
from mbay_core.io import Corpus

from ..navigation import go_to
from ..notices import confirm, errors_shown, progress_bar
from ..project.jobs import list_jobs, start_job
from ..project.project import Origin
from ..project.repeats import find_repeats, with_unused_ids
from ..project.tasks import embedding
from ..safe_text import literal, shorten
from ..session import open_in_this_tab, this_tab
from ..state.workspace import Workspace, current_workspace
from .jobs import watch_job
from .models import choose_model
from .reading import Read

# Up to here the work takes a few seconds, which is about what a new process needs to start.
_CHARACTERS_IN_PAGE = {"fast": 6_000_000, "converged": 500_000, "network": 50_000}
_DOCUMENTS_IN_PAGE = {"fast": 20_000, "converged": 1_000, "network": 100}
_JOB = "intake"
_REPEATS = (
    "The same id and text. In a file without ids: the same text, date and other columns. A short answer "
    "counts only if the rows around it repeat too."
)


@dataclass
class _Repeats:
    corpus: Corpus | None = None
    target: str = ""
    found: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=bool))


@dataclass
class _Saving:
    """A second click starts a run beside the first, which may be past stopping. It must not save again."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    project_id: str = ""


def take_in(read: Read) -> None:
    """Ask whether to start a project or add to the open one, and do it."""
    _show_if_saved()
    workspace, corpus, origin, with_ids = current_workspace(), read.corpus, read.origin, read.with_ids
    choices = ["Start a new project"]
    if workspace:
        choices.append(f"Add to “{literal(shorten(workspace.project.name, 50))}”")
    with st.container(border=True), errors_shown():
        if (
            workspace
            and st.radio("Where to", choices, horizontal=True, label_visibility="collapsed") != choices[0]
        ):
            _add(workspace, corpus, origin, with_ids)
        else:
            _start(_without_repeats(None, corpus, with_ids), read.name, origin)


def start_again(workspace: Workspace) -> None:
    _show_if_saved()
    st.caption("This starts a new project with the same documents. This one and its topics stay as they are.")
    _start(workspace.corpus, f"{workspace.project.name} (2)", Origin())


def watch_intake() -> None:
    """Show documents that are being embedded in the background, and open them in the tab that sent them."""

    def finished(project_id: str) -> None:
        confirm("The documents are embedded and saved.")
        if this_tab().awaiting_intake:
            _show(project_id)

    watch_job(_JOB, finished)


def _without_repeats(workspace: Workspace | None, corpus: Corpus, with_ids: Collection[str]) -> Corpus:
    kept, target = this_tab().page(_Repeats), workspace.key if workspace else ""
    if kept.corpus is not corpus or kept.target != target:
        found = find_repeats(workspace.corpus if workspace else None, corpus, with_ids)
        kept.corpus, kept.target, kept.found = corpus, target, found
    where = "the project already has" if workspace else "are in another of these files too"
    if kept.found.any() and st.checkbox(
        f"Leave out the {kept.found.sum():,} that {where}", True, help=_REPEATS
    ):
        return Corpus(corpus.table[~kept.found].reset_index(drop=True))
    return corpus


def _start(corpus: Corpus, suggested_name: str, origin: Origin) -> None:
    left, middle, right, action = st.columns([3, 3, 2, 2], vertical_alignment="bottom")
    name = left.text_input("Project name", suggested_name, max_chars=200)
    with middle:
        model = choose_model("Model", "intake-model")
    inference = right.selectbox(
        "Inference",
        ["fast", "converged"],
        format_func=str.capitalize,
        help="Fast approximates, and suits nearly all work. Converged maximises the variational bound "
        "for each document, and takes several times as long. Other encoders than MBay have no such choice.",
        disabled=model.encoder != "mbay",
    )
    if action.button("Create project", type="primary", width="stretch", disabled=not len(corpus)):
        inference = inference if model.encoder == "mbay" else "fast"
        _embed(
            corpus,
            model.encoder,
            origin=asdict(origin),
            name=name,
            model=str(model.folder),
            inference=inference,
        )


def _add(workspace: Workspace, corpus: Corpus, origin: Origin, with_ids: Collection[str]) -> None:
    st.caption(
        "The project's topics stay as they are. The Topics page offers new ones for documents that fit none."
    )
    corpus = with_unused_ids(workspace.corpus, _without_repeats(workspace, corpus, with_ids), with_ids)
    if st.button(f"Add {counted(len(corpus), 'document')}", type="primary", disabled=not len(corpus)):
        encoder = workspace.model_summary.encoder
        _embed(
            corpus,
            encoder,
            origin=asdict(origin),
            project_id=workspace.project.id,
            inference=workspace.inference,
        )


def _embed(corpus: Corpus, encoder: str, **destination: Any) -> None:
    pace = "network" if encoder in ("laser", "st") else destination["inference"]
    characters = corpus.table["text"].str.len().sum()
    if characters <= _CHARACTERS_IN_PAGE[pace] and len(corpus) <= _DOCUMENTS_IN_PAGE[pace]:
        saving = this_tab().page(_Saving)
        with progress_bar() as progress, saving.lock:
            saving.project_id = saving.project_id or embedding.take_in(
                corpus, progress=progress, **destination
            )
        confirm(f"{counted(len(corpus), 'document')} saved.")
        _show(saving.project_id)
        return
    if any(job.status().state == "running" for job in list_jobs(_JOB)):
        raise MBayError("Other documents are still being embedded. The Projects page shows how far.")
    inputs = [(embedding.DOCUMENTS_FILE, corpus.table.to_parquet(compression="zstd"))]
    start_job(_JOB, f"Embedding {counted(len(corpus), 'document')}", embedding.take_in, destination, inputs)
    this_tab().awaiting_intake = True
    go_to("home")


def _show_if_saved() -> None:
    saving = this_tab().page(_Saving)
    with saving.lock:
        if saving.project_id:
            _show(saving.project_id)


def _show(project_id: str) -> None:
    open_in_this_tab(project_id)
    go_to("overview")
