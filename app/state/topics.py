"""The open project's topics, and how this tab counts them, for every page."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NoReturn

import numpy as np
import streamlit as st
from numpy.typing import NDArray

from mbay_core.io import Bundle, Corpus
from mbay_core.model import Posteriors

from ..analysis.overview import Filters
from ..notices import confirm, in_a_page, progress_bar
from ..session import this_tab
from .workspace import Workspace

if TYPE_CHECKING:
    from mbay_core.topics import Kind, Level, Topics, TopicView

    from ..analysis.breakdown import Breakdown
    from ..analysis.mentions import Mentions

_WEIGHTS_PART = "weights"
_CHARACTERS_IN_SECONDS = 4_000_000  # in more text than this, mentions are found only on request


@dataclass
class Counting:
    """This tab's choices. Every page follows them."""

    level: Kind = "theme"
    main_only: bool = False  # trends, comparisons and ratings count main topics, and not mentions
    wants_mentions: bool = False  # though the project is large
    only: tuple[tuple[Kind, int], ...] = ()  # the filter by theme or topic: a level and a number each


@dataclass(frozen=True)
class TopicFilters(Filters):
    """A document must also be mainly about one of some themes or topics."""

    titles: tuple[str, ...] = ()
    revision: int = 0  # of the topics, as caches go by the filters' `repr`
    inside: NDArray[np.bool_] = field(kw_only=True, repr=False, compare=False)

    def __len__(self) -> int:
        return super().__len__() + 1

    def conditions(self) -> list[str]:
        return [*super().conditions(), " or ".join(self.titles)]

    def mask(self, corpus: Corpus, posteriors: Posteriors) -> NDArray[np.bool_]:
        return super().mask(corpus, posteriors) & self.inside


def counting() -> Counting:
    """The thread that prepares pages has no tab, and gets the defaults."""
    return this_tab().page(Counting) if in_a_page() else Counting()


def current_topics(workspace: Workspace) -> Topics | None:
    """None until topics are found. Documents added since then are assigned to them."""
    if not workspace.revision("topics"):
        return None
    from mbay_core.topics import PASSAGES_PART, STEPS_PART, read_passages, read_topics, view_of

    passages = workspace.part(
        PASSAGES_PART,
        lambda bundle: read_passages(bundle, workspace.stored_model, workspace.corpus, workspace.posteriors),
    )
    if passages is None:
        return None

    def read(bundle: Bundle) -> Topics:
        topics = read_topics(bundle, workspace.stored_model, passages)
        view = view_of(topics)
        for level in filter(None, [view.topics, view.themes]):
            if memo := workspace.project.load_memo(level.kind):
                level.recall(memo)
        return topics

    return workspace.part(STEPS_PART, read)


def save_memos(workspace: Workspace) -> None:
    """With them the project opens without counting any words."""
    if view := current_view(workspace):
        for level in filter(None, [view.topics, view.themes]):
            workspace.project.save_memo(level.kind, level.memo())


def save_topics(workspace: Workspace, topics: Topics, message: str = "") -> NoReturn:
    """Store the topics, say so, and start the page over."""
    from mbay_core.topics import topic_parts

    workspace.save_parts(topic_parts(topics, current_topics(workspace)))
    if message:
        confirm(message)
    st.rerun()


def current_view(workspace: Workspace) -> TopicView | None:
    if (topics := current_topics(workspace)) is None:
        return None
    from mbay_core.topics import view_of

    return view_of(topics)


def current_level(workspace: Workspace) -> Level | None:
    """The themes or the topics, as this tab has chosen. A project without themes has only topics."""
    view = current_view(workspace)
    return view.level(counting().level) if view else None


def mentions_wait(workspace: Workspace) -> bool:
    """Whether mentions are left out until the user asks, because they would take long."""
    size = workspace.cached("characters", (), lambda: workspace.documents["text"].str.len().sum())
    slow = workspace.model_summary.encoder in ("laser", "st")
    return (slow or size > _CHARACTERS_IN_SECONDS) and not counting().wants_mentions


def current_mentions(workspace: Workspace) -> Mentions | None:
    if (view := current_view(workspace)) is None or mentions_wait(workspace):
        return None
    from ..analysis.mentions import find_mentions

    def digest() -> str:
        """Of what mentions depend on, so that a new name does not have them found again."""
        parts = (view.topics.centres, view.topics.assignment, np.array(list(view.theme_of.items())))
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()

    def find() -> Mentions:
        with progress_bar() as progress:
            return find_mentions(view, workspace.corpus, progress=progress)

    version = workspace.cached("topics digest", workspace.revision("topics"), digest)
    return workspace.cached("mentions", version, find)


def current_breakdown(workspace: Workspace, kind: Kind | None = None) -> Breakdown | None:
    """The documents that pass the filters, at the tab's level or at that of `kind`."""
    if (view := current_view(workspace)) is None:
        return None
    from ..analysis.breakdown import Breakdown

    level, mentions = view.level(kind or counting().level), current_mentions(workspace)
    language, main_only, weights = workspace.reader_language, counting().main_only, current_weights(workspace)
    return workspace.cached(
        f"{level.kind} breakdown",
        (workspace.revision("topics"), workspace.filters, language, mentions is None, main_only, weights),
        lambda: Breakdown(
            workspace.corpus, view, level, language, workspace.mask, mentions, main_only, weights
        ),
    )


def current_ratings(workspace: Workspace) -> list[str]:
    """The columns that could be ratings, the likeliest first."""
    from ..analysis.ratings import rating_columns

    columns = [*workspace.corpus.metadata_columns, "label"]
    usable = workspace.cached("rating columns", (), lambda: rating_columns(workspace.documents, columns))
    return [column for column in usable if column != current_weights(workspace)]


def weight_columns(workspace: Workspace) -> list[str]:
    """The columns that could be survey weights."""
    from ..analysis.ratings import weight_columns as usable

    return workspace.cached(
        "weight columns", (), lambda: usable(workspace.documents, workspace.corpus.metadata_columns)
    )


def chosen_weights(workspace: Workspace) -> str:
    """They are saved with the project, so that its shares are the same in every tab and on every day."""
    return workspace.part(_WEIGHTS_PART, lambda bundle: str(bundle.meta.get("column", ""))) or ""


def current_weights(workspace: Workspace) -> str:
    """The chosen column, unless documents added since have no value in it."""
    column = chosen_weights(workspace)
    return column if column and column in weight_columns(workspace) else ""


def save_weights(workspace: Workspace, column: str) -> NoReturn:
    workspace.save_part(_WEIGHTS_PART, Bundle(meta={"version": 1, "column": column}) if column else None)
    st.rerun()
