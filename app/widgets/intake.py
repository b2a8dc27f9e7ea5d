"""The last step of loading: where the documents go, and embedding them."""

import threading
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import streamlit as st

from mbay_core.errors import MBayError, counted
from mbay_core.io import Corpus

from ..navigation import go_to
from ..notices import confirm, errors_shown, progress_bar
from ..project.changes import Intake
from ..project.jobs import list_jobs, start_job
from ..project.project import Origin
from ..project.tasks import updating
from ..safe_text import literal, shorten
from ..session import open_in_this_tab, this_tab
from ..state.workspace import Workspace, current_workspace
from .changes import choose_intake
from .jobs import watch_job
from .models import choose_model
from .reading import Read

# Up to here the work takes a few seconds, which is about what a new process needs to start.
_CHARACTERS_IN_PAGE = {"fast": 6_000_000, "converged": 500_000, "network": 50_000}
_DOCUMENTS_IN_PAGE = {"fast": 20_000, "converged": 1_000, "network": 100}
_JOB = "intake"
_WHERE = "intake-adding"


@dataclass
class _Saving:
    """A second click starts a run beside the first, which may be past stopping. It must not save again."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    project_id: str = ""


def is_adding() -> bool:
    """Say whether the user has chosen to add to the open project."""
    return bool(st.session_state.get(_WHERE))


def take_in(read: Read) -> None:
    """Ask whether to start a project or add to the open one, and do it."""
    _show_if_saved()
    with st.container(border=True), errors_shown():
        if (workspace := current_workspace()) and _ask_where(workspace):
            twin, documents = read.corpus.label_column, workspace.documents
            if twin not in documents and documents["label"].ne("").any():  # it would hold only the new labels
                read = replace(read, corpus=replace(read.corpus, table=read.corpus.table.drop(columns=twin)))
            _add(workspace, choose_intake(workspace, read), read.origin)
        else:
            _start(choose_intake(None, read).corpus, read.name, read.origin)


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


def _ask_where(workspace: Workspace) -> bool:
    choices = {False: "Start a new project", True: f"Add to “{literal(shorten(workspace.project.name, 50))}”"}
    return st.radio(
        "Where to",
        list(choices),
        format_func=choices.__getitem__,
        key=_WHERE,
        horizontal=True,
        label_visibility="collapsed",
    )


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
            f"{counted(len(corpus), 'document')} saved.",
            origin=asdict(origin),
            name=name,
            model=str(model.folder),
            inference=inference,
        )


def _add(workspace: Workspace, intake: Intake, origin: Origin) -> None:
    st.caption(
        "The project's topics stay as they are. The Topics page offers new ones for documents that fit none."
    )
    if st.button(_action(intake, "add", "update"), type="primary", disabled=not len(intake.corpus)):
        update_documents(workspace, intake, _action(intake, "added", "updated") + ".", origin)


def update_documents(
    workspace: Workspace, intake: Intake, message: str, origin: Origin | None = None
) -> None:
    _embed(
        intake.corpus,
        workspace.model_summary.encoder,
        message,
        # New texts in old rows have all documents assigned to their topics again.
        workspace.corpus if intake.rewords else None,
        origin=asdict(origin or Origin()),
        project_id=workspace.project.id,
        documents_key=workspace.project.documents_key,
        rows=intake.rows,
        inference=workspace.inference,
    )


def _action(intake: Intake, add: str, update: str) -> str:
    parts = [f"{add} {counted(intake.added, 'document')}"] * bool(intake.added or not intake.rows)
    if intake.rows:
        parts.append(
            f"{update} {f'{len(intake.rows):,}' if parts else counted(len(intake.rows), 'document')}"
        )
    return " and ".join(parts).capitalize()


def _embed(
    corpus: Corpus, encoder: str, message: str, reassigned: Corpus | None = None, **destination: Any
) -> None:
    pace = "network" if encoder in ("laser", "st") else destination["inference"]
    work = corpus, *filter(None, [reassigned])
    characters = sum(own.table["text"].str.len().sum() for own in work)
    if characters <= _CHARACTERS_IN_PAGE[pace] and sum(map(len, work)) <= _DOCUMENTS_IN_PAGE[pace]:
        saving = this_tab().page(_Saving)
        with progress_bar() as progress, saving.lock:
            saving.project_id = saving.project_id or updating.take_in(
                corpus, progress=progress, **destination
            )
        confirm(message)
        _show(saving.project_id)
        return
    if any(job.running for job in list_jobs(_JOB)):
        raise MBayError("Other documents are still being embedded. The Projects page shows how far.")
    inputs = [(updating.DOCUMENTS_FILE, corpus.table.to_parquet(compression="zstd"))]
    title = f"{'Updating' if destination.get('rows') else 'Embedding'} {counted(len(corpus), 'document')}"
    start_job(_JOB, title, updating.take_in, destination, inputs)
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
