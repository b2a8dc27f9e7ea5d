"""The open project as pages see it, and the results that all tabs share."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, cached_property, wraps
from typing import NoReturn, TypeVar

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

from mbay_core.assets import starter_folder
from mbay_core.errors import MBayError, Progress, silent
from mbay_core.io import Bundle, Corpus
from mbay_core.model import (
    Model,
    ModelSummary,
    Posteriors,
    commonest_first,
    describe_model,
    open_model,
    with_weights,
)

from ..analysis.overview import Filters
from ..navigation import page_link
from ..notices import complain, in_a_page
from ..project.home import open_project
from ..project.project import Project
from ..session import Tab, this_tab
from .cache import ProjectCache, Recent

T = TypeVar("T")
_PROJECTS = ProjectCache(budget=700 * 10**6)
_BYTES_PER_STORED_BYTE = 4  # texts are unpacked, and topics, maps and the search index come on top
_TRANSFORMER_BYTES = 500 * 10**6
_STARTER = Recent(1)


class Workspace:
    """The open project and this tab's view of it. All tabs share what it returns: change only copies."""

    def __init__(self, project: Project, without: Collection[str] = ()) -> None:
        """The parts in `without` count as absent."""
        self.project, self._without = project, without
        self.inference = project.inference

    @property
    def key(self) -> str:
        """A key for caches and widgets, which changes with the project, its documents and its model."""
        return f"{self.project.id}-{self.project.documents_key}"

    @cached_property
    def corpus(self) -> Corpus:
        return self.cached("corpus", (), self.project.corpus, "Opening the project")

    @property
    def documents(self) -> pd.DataFrame:
        """The corpus's table. Its `language` is as the user typed it; the posteriors have the codes."""
        return self.corpus.table

    @cached_property
    def posteriors(self) -> Posteriors:
        return self.cached("posteriors", (), self.project.posteriors, "Opening the project")

    @cached_property
    def stored_model(self) -> Model:
        """The model as far as topics need it: without a sentence-transformer's weights."""
        if self.project.model_fingerprint == _starter_fingerprint():
            return _recalled(_STARTER, (), lambda: open_model(starter_folder()), "Loading the model")
        return self.cached("model", (), lambda: open_model(self.project.model_folder), "Loading the model")

    @cached_property
    def model(self) -> Model:
        """The model, ready to embed text. This may download a sentence-transformer."""
        if self.model_summary.encoder == "st":
            self.cached(
                "weights", (), lambda: with_weights(self.stored_model), "Loading the model, or downloading it"
            )
        return self.stored_model

    @cached_property
    def model_summary(self) -> ModelSummary:
        """What is known of the model without loading it, which would import torch."""
        return describe_model(self.project.model_folder)

    @property
    def is_mbay(self) -> bool:
        """Other encoders have no word parameters, and give a point instead of a posterior."""
        return self.model_summary.encoder == "mbay"

    @property
    def model_languages(self) -> tuple[str, ...]:
        """The languages to offer for typed text. For a model that tries any, those of the documents."""
        return self.model_summary.languages or self.document_languages

    @property
    def document_languages(self) -> tuple[str, ...]:
        """The languages of the embedded documents, the commonest first."""

        def count() -> tuple[str, ...]:
            return tuple(filter(None, commonest_first(self.posteriors.language[self.posteriors.placed])))

        return self.cached("languages", (), count)

    @property
    def word_languages(self) -> tuple[str, ...]:
        """The languages in which topics have words. Other encoders than MBay have the documents'."""
        return self.model_languages if self.is_mbay else self.document_languages or ("en",)

    @property
    def reader_language(self) -> str:
        """The language in which to show topic words. Always one of `word_languages`."""
        wanted = (
            this_tab().preferences.get("reader language"),
            (st.context.locale or "").split("-")[0],
            "en",
        )
        return next((code for code in wanted if code in self.word_languages), self.word_languages[0])

    @property
    def filters(self) -> Filters:
        return this_tab().filters

    @property
    def mask(self) -> NDArray[np.bool_]:
        """Which documents pass the sidebar's filters, skipped or not."""
        return self.cached("mask", self.filters, lambda: self.filters.mask(self.corpus, self.posteriors))

    def typed(self, text: str) -> Corpus:
        """Return a pasted text as a corpus, with the project's stock text set aside."""
        return Corpus.from_table(pd.DataFrame({"text": [text]})).with_stock(self.corpus.stock)

    def infer(
        self,
        texts: Corpus | Sequence[str],
        languages: str | Sequence[str] | None = None,
        progress: Progress = silent,
    ) -> Posteriors:
        """Embed typed text the way that the project's documents were embedded."""
        return self.model.infer(texts, languages, inference=self.inference, progress=progress)

    def revision(self, name: str) -> int:
        """Return a number that changes whenever the part is saved, and is 0 while there is none."""
        return 0 if name in self._without else self.project.revisions.get(name, 0)

    def part(self, name: str, decode: Callable[[Bundle], T]) -> T | None:
        """Return a saved part, such as `part("map", DocumentMap.from_bundle)`, or None."""
        if not self.revision(name):
            return None

        def load() -> T | None:
            bundle = self.project.load_part(name)
            return None if bundle is None else decode(bundle)

        return self.cached(
            f"part {name}", (self.revision(name), decode.__module__, decode.__qualname__), load
        )

    def save_parts(self, parts: Mapping[str, Bundle | None]) -> None:
        """Save the parts. If that fails, the page starts over with the reason on top."""
        try:
            self.project.save_parts(parts, based_on=this_tab().seen)
        except MBayError as error:
            complain(str(error))
            st.rerun()
        self.mark_seen(*parts)

    def mark_seen(self, *names: str, tab: Tab | None = None) -> None:
        """Note that this tab shows the latest version of these parts, or of all, and so may replace it."""
        tab = tab or this_tab()

        def latest(record: dict[str, int]) -> dict[str, int]:
            return record | {
                name: self.revision(name) for name in names or {*record, *self.project.revisions}
            }

        tab.seen, tab.shown = latest(tab.seen or {}), latest(tab.shown)

    @contextmanager
    def showing(self) -> Iterator[None]:
        """Wrap a run of a page. Its click was made on what the last run showed; the next is on this."""
        tab = this_tab()
        tab.shown = self.project.revisions
        try:
            yield
        finally:
            tab.seen = dict.fromkeys(tab.seen or (), 0) | tab.shown

    def cached(self, name: str, depends_on: object, compute: Callable[[], T], meanwhile: str = "") -> T:
        """Return `compute()`, remembered until the documents or `repr(depends_on)` change."""
        return _recalled(_PROJECTS.versions(self.key, name), repr(depends_on), compute, meanwhile)


def remembered(compute: Callable[[Workspace], T]) -> Callable[[Workspace], T]:
    """Decorate a function whose result changes only with the project's documents and model."""
    name = f"{compute.__module__}.{compute.__name__}"
    return wraps(compute)(lambda workspace: workspace.cached(name, (), lambda: compute(workspace)))


def trim_cache(workspace: Workspace) -> None:
    """Make room for this project's results, whose size is estimated from that of its files."""
    with suppress(OSError):  # a save has just replaced a file, and will bring us here again
        stored = sum(path.stat().st_size for path in workspace.project.folder.iterdir())
        weights = _TRANSFORMER_BYTES if workspace.model_summary.encoder == "st" else 0
        _PROJECTS.make_room(workspace.key, _BYTES_PER_STORED_BYTE * stored + weights)


@cache
def _starter_fingerprint() -> str:
    """Most projects have a copy of the starter. They share one in memory."""
    with suppress(MBayError):
        return describe_model(starter_folder()).fingerprint
    return ""


def current_workspace() -> Workspace | None:
    tab = this_tab()
    if not tab.project_id:
        return None
    project = open_project(tab.project_id)
    if tab.seen is None:
        tab.seen, tab.shown = project.revisions, project.revisions
    if tab.removals not in (None, project.removals):
        tab.forget_rows()
    tab.removals = project.removals
    return Workspace(project)


def require_workspace(purpose: str = "", embedded: bool = True) -> Workspace:
    """Return the open project. Without one, the page ends here, saying what it is for and how to start.

    With `embedded` it also ends if all documents were skipped.
    """
    workspace = current_workspace() or empty_state(
        "No project is open", f"{purpose} Open a project, load your documents or try the demo.", "home"
    )
    if embedded and not workspace.posteriors.placed.any():
        empty_state("All documents were skipped", "The Overview says why, and what may help.", "overview")
    return workspace


def empty_state(title: str, advice: str, go_to: str | None = None) -> NoReturn:
    """End the page with what is missing and a link to the view that supplies it. Both texts are Markdown."""
    with st.container(border=True, key="empty-state", horizontal_alignment="center"):
        st.subheader(title, anchor=False, text_alignment="center")
        st.markdown(advice, text_alignment="center")
        if go_to:
            page_link(go_to)
    st.stop()


def _recalled(recent: Recent, key: object, compute: Callable[[], T], meanwhile: str) -> T:
    with st.spinner(meanwhile) if meanwhile and key not in recent and in_a_page() else nullcontext():
        return recent.get(key, compute)
