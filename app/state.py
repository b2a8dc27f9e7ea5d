"""The open project, as pages see it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

from mbay_core._errors import MBayError
from mbay_core._posteriors import Posteriors
from mbay_core._progress import Progress, silent
from mbay_core._storage import Bundle
from mbay_core.corpus._corpus import Corpus
from mbay_core.model._card import describe_model
from mbay_core.project._filters import Filters
from mbay_core.project._project import Project
from mbay_core.project._shelf import open_project

from .navigation import page_link
from .notices import complain

if TYPE_CHECKING:
    from mbay_core.model._model import Model

T = TypeVar("T")
_KEPT_ACROSS_PROJECTS = ("complaints", "confirmations", "reader_language")


class Workspace:
    """The open project and this tab's view of it. All tabs share what it returns: change only copies."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.inference = project.inference

    @property
    def key(self) -> str:
        """Changes with the project and its documents: a key for caches and widgets."""
        return f"{self.project.id}-{len(self.project)}"

    @cached_property
    def corpus(self) -> Corpus:
        return _corpus(self.key, self.project)

    @property
    def documents(self) -> pd.DataFrame:
        """One row a document. Its `language` is as the user typed it; `posteriors.language` has the codes."""
        return self.corpus.table

    @cached_property
    def posteriors(self) -> Posteriors:
        return _posteriors(self.key, self.project)

    @cached_property
    def model(self) -> Model:
        return _model(self.project.model_folder)

    @cached_property
    def model_languages(self) -> tuple[str, ...]:
        """Known without loading the model, which imports torch."""
        return tuple(describe_model(self.project.model_folder).languages)

    @property
    def reader_language(self) -> str:
        """The language in which to show topic words. Always one of the model's."""
        wanted = (st.session_state.get("reader_language"), (st.context.locale or "").split("-")[0], "en")
        return next((code for code in wanted if code in self.model_languages), self.model_languages[0])

    @property
    def filters(self) -> Filters:
        return st.session_state.get("filters", Filters())

    @property
    def mask(self) -> NDArray[np.bool_]:
        """Which documents pass the sidebar's filters, placed or not."""
        return self.cached("mask", self.filters, lambda: self.filters.mask(self.corpus, self.posteriors))

    def infer(
        self, texts: Sequence[str], languages: str | Sequence[str] | None = None, progress: Progress = silent
    ) -> Posteriors:
        """Place typed text the way that the project's documents were placed."""
        return self.model.infer(texts, languages, inference=self.inference, progress=progress)

    def revision(self, name: str) -> int:
        """Changes whenever the part is saved; 0 while there is none."""
        return self.project.revisions.get(name, 0)

    def part(self, name: str, decode: Callable[[Bundle], T]) -> T | None:
        """A saved part, such as `part("topics", Topics.from_bundle)`, or None."""
        if not self.revision(name):
            return None

        def load() -> T | None:
            bundle = self.project.load_part(name)
            return None if bundle is None else decode(bundle)

        return self.cached(
            f"part {name}", (self.revision(name), decode.__module__, decode.__qualname__), load
        )

    def save_part(self, name: str, bundle: Bundle | None) -> None:
        self.save_parts({name: bundle})

    def save_parts(self, parts: Mapping[str, Bundle | None]) -> None:
        """Returns only once the parts are on disk. Otherwise the page starts over, with the reason on top."""
        try:
            self.project.save_parts(parts, based_on=st.session_state["seen"])
        except MBayError as error:
            complain(str(error))
            st.rerun()
        self.mark_seen(*parts)

    def mark_seen(self, *names: str) -> None:
        """Note that this tab shows the latest version of these parts, or of all, and so may replace it."""
        for record in (st.session_state["seen"], st.session_state["shown"]):
            record |= {name: self.revision(name) for name in names or {*record, *self.project.revisions}}

    @contextmanager
    def showing(self) -> Iterator[None]:
        """One run of a page. Its click was made on what the last run showed; the next is made on this."""
        seen = st.session_state["seen"]
        shown = st.session_state["shown"] = self.project.revisions
        try:
            yield
        finally:
            seen |= dict.fromkeys(seen, 0) | shown

    def cached(self, name: str, depends_on: object, compute: Callable[[], T]) -> T:
        """`compute()`, remembered until the documents or `repr(depends_on)` change."""
        return _remembered(self.key, name, repr(depends_on), compute)


def open_in_this_tab(project_id: str | None) -> None:
    """Switch projects. Selections, filters and drafts belong to the old one, so they go."""
    for key in list(st.session_state):
        if key not in _KEPT_ACROSS_PROJECTS:
            del st.session_state[key]
    st.session_state["project"] = project_id


def current_workspace() -> Workspace | None:
    if not st.session_state.get("project"):
        return None
    project = open_project(st.session_state["project"])
    st.session_state.setdefault("seen", project.revisions)
    st.session_state.setdefault("shown", project.revisions)
    return Workspace(project)


def require_workspace(purpose: str = "") -> Workspace:
    """The open project. Without one, the page ends here, saying what it is for and how to start."""
    return current_workspace() or empty_state(
        "No project is open", f"{purpose} Open a project, load your documents or try the demo.", "home"
    )


def empty_state(title: str, advice: str, go_to: str | None = None) -> NoReturn:
    """End the page with what is missing and a link to the view that supplies it. Both texts are Markdown."""
    with st.container(border=True, key="empty-state", horizontal_alignment="center"):
        st.subheader(title, anchor=False, text_alignment="center")
        st.markdown(advice, text_alignment="center")
        if go_to:
            page_link(go_to)
    st.stop()


@st.cache_resource(max_entries=2, show_spinner="Opening the project")
def _corpus(key: str, _project: Project) -> Corpus:
    return _project.corpus()


@st.cache_resource(max_entries=2, show_spinner="Opening the project")
def _posteriors(key: str, _project: Project) -> Posteriors:
    return _project.posteriors()


@st.cache_resource(max_entries=2, show_spinner="Loading the model")
def _model(folder: Path) -> Model:
    from mbay_core.model._model import Model

    return Model.load(folder)


@st.cache_resource(max_entries=48, show_spinner=False)
def _remembered(key: str, name: str, depends_on: str, _compute: Callable[[], Any]) -> Any:
    return _compute()
