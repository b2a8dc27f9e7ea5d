"""The open project's topics, and how this tab counts them, for every page."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, NoReturn

import pandas as pd
import streamlit as st

from mbay_core import topics as core
from mbay_core.errors import MBayError
from mbay_core.io import Bundle

from ..analysis import ratings
from ..analysis.tones import TONE_PART
from ..notices import complain, in_a_page, progress_bar
from ..project.tasks.clustering import topic_parts
from ..session import Tab, this_tab
from .tones import current_tones
from .workspace import Workspace, remembered

if TYPE_CHECKING:
    from mbay_core.topics import Level, Topics

    from ..analysis.breakdown import Breakdown

LEVELS: tuple[Level, ...] = ("theme", "topic")
_WEIGHTS_PART, _SCALES_PART = "weights", "scales"
_CHARACTERS_IN_SECONDS = 4_000_000  # in more text than this, mentions are found only on request


@dataclass
class Counting:
    """This tab's choices. Every page follows them."""

    level: Level = "theme"
    main_only: bool = False  # trends, comparisons and ratings count main topics, and not mentions
    wants_mentions: bool = False  # though the project is large
    only: tuple[tuple[Level, int], ...] = ()  # the filter by theme or topic: a level and a number each
    only_tones: tuple[str, ...] = ()  # the filter by tone
    tone: str = ""  # trends and comparisons count only the mentions of this tone


@dataclass
class Opened:
    """The theme and the topic that are open on the Topics page, or 0 for none."""

    theme: int = 0
    topic: int = 0
    tone: str = ""  # its documents of this tone are listed, also for a theme

    def show(self, level: Level, number: int, tone: str = "") -> None:
        self.theme, self.topic = (number, 0) if level == "theme" else (self.theme, number)
        self.tone = tone


def counting() -> Counting:
    """Return this tab's choices. The thread that prepares pages has no tab, and gets the defaults."""
    return this_tab().page(Counting) if in_a_page() else Counting()


def current_topics(workspace: Workspace) -> Topics | None:
    """Return the topics, or None until they are found. Documents added since are assigned to them."""
    if not workspace.revision("topics"):
        return None
    spaces = workspace.part(
        core.SPACES_PART,
        lambda bundle: core.read_spaces(bundle, workspace.corpus.own_texts, workspace.posteriors),
    )
    if spaces is None:
        return None

    def read(bundle: Bundle) -> Topics:
        steps = core.read_steps(bundle, list(spaces))
        topics = core.Topics(workspace.stored_model, workspace.corpus, workspace.posteriors, steps, spaces)
        topics.cache |= workspace.project.load_memo()
        return topics

    return workspace.cached(
        "topics", workspace.revision("topics"), lambda: workspace.part(core.STEPS_PART, read)
    )


def save_memo(workspace: Workspace) -> None:
    """Keep the tables that were worked out, so that the project opens without counting any words."""
    if topics := current_topics(workspace):
        results = dict(topics.cache).items()
        workspace.project.save_memo({key: own for key, own in results if isinstance(own, pd.DataFrame)})


def save_topics(workspace: Workspace, topics: Topics, message: str = "") -> NoReturn:
    """Store the topics, say so, and start the page over."""
    tab = this_tab()
    try:
        store_topics(workspace, topics, tab, tab.seen)
        tab.confirmations += [message] * bool(message)
    except MBayError as error:
        complain(str(error))
    st.rerun()


def store_topics(workspace: Workspace, topics: Topics, tab: Tab, based_on: dict[str, int] | None) -> None:
    """Once they are saved it calls nothing of Streamlit's, where a click could stop the run."""
    before = current_topics(workspace)
    parts = topic_parts(topics, before)
    workspace.project.save_parts(parts, based_on)
    workspace.mark_seen(*parts, tab=tab)
    if before and topics.found is before.found:  # after a lesson, most of what they have worked out holds
        workspace.cached("topics", workspace.revision("topics"), lambda: topics)


def emptied_groups(workspace: Workspace) -> list[core.Group]:
    """Return the user's themes and topics that have lost all their texts."""
    if (topics := current_topics(workspace)) is None:
        return []
    return workspace.cached(
        "emptied groups", workspace.revision("topics"), lambda: core.without_texts(topics)
    )


def mentions_wait(workspace: Workspace) -> bool:
    """Say whether mentions are left out until the user asks, because they would take long."""
    size = workspace.cached("characters", (), lambda: workspace.corpus.own_texts.str.len().sum())
    slow = workspace.model_summary.encoder in ("laser", "st")
    if not (slow or size > _CHARACTERS_IN_SECONDS) or counting().wants_mentions:
        return False
    return not ((topics := current_topics(workspace)) and topics.codebook.teaching)  # codes are mentions


def current_mentions(workspace: Workspace) -> pd.DataFrame | None:
    if (topics := current_topics(workspace)) is None or mentions_wait(workspace):
        return None

    def find() -> pd.DataFrame:
        with progress_bar() as progress:
            return topics.own_mentions(progress)

    return workspace.cached("mentions", workspace.revision("topics"), find)


def current_breakdown(workspace: Workspace, level: Level | None = None, tone: str = "") -> Breakdown | None:
    """Break down the documents that pass the filters, by default at the tab's level."""
    if (topics := current_topics(workspace)) is None:
        return None
    from ..analysis.breakdown import Breakdown  # late, as the first screen must not wait for torch

    shown, mentions = level or counting().level, current_mentions(workspace)
    language, main_only, weights = workspace.reader_language, counting().main_only, current_weights(workspace)
    tones = None if mentions is None else current_tones(workspace)
    tone, revisions = (
        tone * (tones is not None),
        (workspace.revision("topics"), workspace.revision(TONE_PART)),
    )
    return workspace.cached(
        f"{shown} breakdown {tone}",
        (revisions, workspace.filters, language, mentions is None, main_only, weights),
        lambda: Breakdown(
            workspace.corpus,
            topics,
            shown,
            language,
            workspace.mask,
            mentions,
            main_only,
            weights,
            tones,
            tone,
        ),
    )


def current_ratings(workspace: Workspace) -> list[str]:
    """Return the columns that could be ratings, the likeliest first."""
    corpus = workspace.corpus
    usable = workspace.cached(
        "rating columns",
        workspace.revision(_SCALES_PART),
        lambda: ratings.rating_columns(
            corpus.table, [*corpus.metadata_columns, corpus.label_column], chosen_scales(workspace)
        ),
    )
    return [column for column in usable if column != current_weights(workspace)]


def chosen_scales(workspace: Workspace) -> dict[str, ratings.Scale]:
    """Return the scales that the user has set, by column. The project stores them."""

    def read(bundle: Bundle) -> dict[str, ratings.Scale]:
        return {
            column: ratings.Scale(own["ends"] and tuple(own["ends"]), own["words"])
            for column, own in bundle.meta["columns"].items()
        }

    return workspace.part(_SCALES_PART, read) or {}


def save_scale(workspace: Workspace, column: str, scale: ratings.Scale | None) -> NoReturn:
    """Store a column's scale. With None, it is worked out again."""
    columns = {name: asdict(own) for name, own in (chosen_scales(workspace) | {column: scale}).items() if own}
    workspace.save_parts({_SCALES_PART: Bundle(meta={"version": 1, "columns": columns}) if columns else None})
    st.rerun()


@remembered
def weight_columns(workspace: Workspace) -> list[str]:
    """Return the columns that could be survey weights."""
    return ratings.weight_columns(workspace.documents, workspace.corpus.metadata_columns)


def chosen_weights(workspace: Workspace) -> str:
    """Return the column of weights. The project stores it, so its shares are the same in every tab."""
    return workspace.part(_WEIGHTS_PART, lambda bundle: str(bundle.meta.get("column", ""))) or ""


def current_weights(workspace: Workspace) -> str:
    """Return the chosen column, unless documents added since have no value in it."""
    column = chosen_weights(workspace)
    return column if column and column in weight_columns(workspace) else ""


def save_weights(workspace: Workspace, column: str) -> NoReturn:
    workspace.save_parts({_WEIGHTS_PART: Bundle(meta={"version": 1, "column": column}) if column else None})
    st.rerun()
