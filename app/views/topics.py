"""The topics of the open project. The first visit finds them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st

from mbay_core.text.languages import language_name
from mbay_core.topics.revising import last_edit
from mbay_core.topics.steps import NO_TOPIC
from mbay_core.topics.topics import Topics, topic_tree
from mbay_core.topics.words import RELEVANCE

from ..figures.theme import CHART_CONFIG
from ..figures.topics import Card, card_html, heading_html, strip_html, table_html, tree_figure
from ..notices import progress_bar, show_text
from ..safe_text import literal
from ..state.topics import current_topics, save_topics
from ..state.workspace import Workspace, empty_state, require_workspace
from ..widgets.documents import document_table
from ..widgets.jobs import watch_job
from ..widgets.paging import choose_page
from ..widgets.sidebar import word_languages_help
from .topic_edits import (
    announce_new_documents,
    merge_dialog,
    rename_dialog,
    seed_dialog,
    show_misfits,
    show_settings,
    split_dialog,
    tidy_dialog,
    tidy_job,
)

_VIEWS = ("Cards", "Words", "Tree", "No topic")

_CARDS_A_PAGE = 12
_LANGUAGES_SHOWN = 6
_RELEVANCE_HELP = (
    "At 0, words are ranked by the topic's centre alone, as in the paper, which favours rare words. "
    "Toward 1, words that the topic's documents use often move up."
)
_TF_IDF_HELP = (
    "This encoder has no word parameters, so words are ranked by class TF-IDF: common in the topic's "
    "documents and rare in the others. Toward 1, common words move up."
)


def render() -> None:
    st.html(Path(__file__).parent.parent / "topics.css")
    header = st.container(horizontal=True, vertical_alignment="center")
    header.title("Topics", anchor=False)
    workspace = require_workspace("This page sorts your documents by subject, whatever their language.")
    topics = current_topics(workspace) or _find(workspace)
    job = watch_job(tidy_job(workspace))
    if job and job.state == "running":
        return
    with header:
        _actions(workspace, topics)
    show_settings(workspace, topics)
    if not workspace.mask.any():
        empty_state("No document passes the filters", "Loosen or clear the filters in the sidebar.")
    announce_new_documents(workspace, topics)

    strip = st.empty()
    misfits = np.count_nonzero(workspace.mask & (topics.assignment == NO_TOPIC))
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        view = st.segmented_control(
            "View",
            _VIEWS,
            default=None if "topic-view" in st.session_state else _VIEWS[0],
            required=True,
            key="topic-view",
            label_visibility="collapsed",
        )
        placed = np.count_nonzero(workspace.mask & (topics.assignment >= NO_TOPIC))
        unplaced = np.count_nonzero(workspace.mask) - placed
        st.caption(
            f"{placed - misfits:,} documents in {len(topics.numbers)} topic{'s' * (len(topics.numbers) > 1)}"
            f" · {misfits:,} fit none" + f" · {unplaced:,} could not be read (see Overview)" * bool(unplaced),
            width="stretch",
        )
        languages, relevance = word_options(workspace)
    cards = describe(workspace, topics, languages, relevance)
    strip.html(strip_html(cards))
    if view == "Words":
        st.html(table_html(cards, languages))
    elif view == "Tree":
        st.caption("Topics that join far to the left are alike, and may be worth merging.")
        names, sizes = {c.number: c.name for c in cards}, {c.number: c.documents for c in cards}
        st.plotly_chart(tree_figure(*topic_tree(topics), names, sizes), config=CHART_CONFIG)
    elif view == "No topic":
        show_misfits(workspace, topics)
    else:
        show_cards(workspace, topics, cards)


def prepare(workspace: Workspace) -> None:
    if topics := current_topics(workspace):
        describe(workspace, topics, first_languages(workspace), RELEVANCE)
        typical_documents(workspace, topics)


def _find(workspace: Workspace) -> Topics:
    with progress_bar() as progress:
        topics = Topics.fit(
            workspace.stored_model,
            workspace.corpus,
            posteriors=workspace.posteriors,
            inference=workspace.inference,
            progress=progress,
        )
    save_topics(workspace, topics)


def _actions(workspace: Workspace, topics: Topics) -> None:
    edit = last_edit(topics)
    if (
        st.button("Undo", icon=":material/undo:", disabled=not edit, help=f"Undo {edit}" if edit else None)
        and edit
    ):
        save_topics(workspace, topics.undo(), f"Undid {edit}")
    if st.button("Merge", icon=":material/merge:", disabled=len(topics.numbers) < 2):
        merge_dialog(workspace, topics)
    if st.button("New topic", icon=":material/add:"):
        seed_dialog(workspace, topics)
    if st.button("Tidy", icon=":material/mop:"):
        tidy_dialog(workspace, topics)


def first_languages(workspace: Workspace) -> list[str]:
    return list(dict.fromkeys([workspace.reader_language, *workspace.document_languages]))[:_LANGUAGES_SHOWN]


def word_options(workspace: Workspace) -> tuple[list[str], float]:
    """The languages to show words in, and the relevance."""
    with st.popover("Languages and words", icon=":material/translate:"):
        chosen = st.multiselect(
            "Languages side by side",
            sorted(workspace.word_languages, key=language_name),
            default=first_languages(workspace),
            format_func=language_name,
            help=word_languages_help(workspace),
        )
        explanation = _RELEVANCE_HELP if workspace.is_mbay else _TF_IDF_HELP
        relevance = st.slider(
            "Relevance: rare words to common ones", 0.0, 1.0, RELEVANCE, 0.1, help=explanation
        )
    return chosen or [workspace.reader_language], relevance


def describe(workspace: Workspace, topics: Topics, languages: Sequence[str], relevance: float) -> list[Card]:
    """A card for each topic. Sizes and language mixes follow the filters."""

    def count() -> pd.Series:
        rows = workspace.mask & (topics.assignment >= NO_TOPIC)
        placed = pd.DataFrame(
            {"topic": topics.assignment[rows], "language": workspace.posteriors.language[rows]}
        )
        return placed.value_counts()

    counts = workspace.cached("topic mixes", (workspace.revision("topics"), workspace.filters), count)
    mixes: dict[int, dict[str, int]] = {}
    for (number, code), size in counts.items():
        mixes.setdefault(number, {})[code] = size
    words: dict[tuple[int, str], list[tuple[str, float]]] = {}
    for row in topics.words(languages, relevance=relevance).itertuples():
        words.setdefault((row.topic, row.language), []).append((row.word, row.weight))
    cards = []
    for row in topics.summary(workspace.reader_language).itertuples():
        mix = mixes.get(row.topic, {})
        size = sum(mix.values())
        own = {code: words.get((row.topic, code), []) for code in languages}
        cards.append(Card(row.topic, row.name, size, size / max(counts.sum(), 1), row.stability, mix, own))
    return cards


def typical_documents(workspace: Workspace, topics: Topics) -> pd.DataFrame:
    depends_on = (workspace.revision("topics"), workspace.filters)
    return workspace.cached("typical documents", depends_on, lambda: topics.typical(among=workspace.mask))


def show_cards(workspace: Workspace, topics: Topics, cards: list[Card]) -> None:
    typical = typical_documents(workspace, topics)
    grid = st.container()
    page = choose_page(len(cards), _CARDS_A_PAGE, "topic")
    shown = cards[page]
    for start in range(0, len(shown), 2):
        for column, card in zip(grid.columns(2), shown[start : start + 2], strict=False):
            with column.container(border=True, key=f"topic-card-{card.number}", height="stretch"):
                _card(workspace, topics, card, typical[typical["topic"] == card.number])


def _card(workspace: Workspace, topics: Topics, card: Card, typical: pd.DataFrame) -> None:
    st.html(card_html(card))
    languages = sorted(card.mix, key=lambda code: code != workspace.reader_language)
    examples = {code: typical.loc[typical["language"] == code, "row"].tolist() for code in languages}
    if examples:
        show_text(workspace.documents["text"].iloc[examples[languages[0]][0]], limit=220, muted=True)
    with st.container(horizontal=True, gap="medium"):
        if _action("Documents", "article", card, disabled=not examples):
            _documents_dialog(workspace, topics, card, examples)
        if _action("Rename", "edit", card):
            rename_dialog(workspace, topics, card.number, card.name)
        if _action("Split", "call_split", card):
            split_dialog(workspace, topics, card.number, card.name)


def _action(label: str, icon: str, card: Card, disabled: bool = False) -> bool:
    key = f"{label.lower()}-topic-{card.number}"
    return st.button(label, key=key, icon=f":material/{icon}:", type="tertiary", disabled=disabled)


@st.dialog("Documents", width="large")
def _documents_dialog(
    workspace: Workspace, topics: Topics, card: Card, examples: dict[str, list[int]]
) -> None:
    st.html(heading_html(card))
    typical, everything = st.tabs(["Typical in each language", f"All {card.documents:,}"])
    with typical:
        for code, rows in examples.items():
            st.markdown(f"**{literal(language_name(code))}** · {card.mix[code]:,} in this topic")
            for column, row in zip(st.columns(3), rows, strict=False):
                with column.container(border=True, height="stretch"):
                    show_text(workspace.documents["text"].iloc[row], limit=240)
    with everything:
        rows_in = np.flatnonzero(workspace.mask & (topics.assignment == card.number))
        document_table(workspace, topics, rows_in[np.argsort(-topics._outcome.fit[rows_in], kind="stable")])
