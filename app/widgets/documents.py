"""Documents as a list to read or a table, a page at a time."""

import html
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

from mbay_core.text import language_name
from mbay_core.topics import Level, Topics

from ..analysis.mentions import in_rows, mention_spans
from ..analysis.ratings import named_like_a_rating
from ..analysis.search import Query
from ..colours import TONE_COLOURS, topic_colour
from ..figures.documents import LONGEST, Mark, document_html
from ..navigation import go_to
from ..safe_text import shorten
from ..session import this_tab
from ..state.tones import current_tones
from ..state.topics import counting, current_mentions, current_ratings, current_topics
from ..state.workspace import Workspace
from .codes import correct_codes
from .elements import TEXT_COLUMN, choose_page, show_columns, with_texts
from .tones import correction_dialog

_PAGE_ROWS = 10
_CHIPS = 4
_FACTS_STYLE = "font-size: 0.82rem; margin-top: 0.35rem"

_TABLE_ROWS = 100


def level_titles(workspace: Workspace, level: Level | None = None) -> dict[int, str]:
    """Return the number and name of each theme or topic as plain text, by default at the tab's level."""
    topics = current_topics(workspace)
    names = topics.names(workspace.reader_language, level=level or counting().level) if topics else {}
    return {number: f"{number} · {name}" for number, name in names.items()}


def list_documents(
    workspace: Workspace,
    rows: NDArray,
    key: str,
    scores: NDArray | None = None,
    query: Query | None = None,
    topic: int = 0,
    stressed: pd.DataFrame | None = None,
) -> None:
    """With a `query`, its terms are highlighted, and otherwise the passages by theme or topic.

    With a `topic`, its passages stand out from the others. With some `stressed` passages, these stand out,
    and colours show the tone.
    """
    topics = current_topics(workspace)
    level: Level = "topic" if topic else counting().level
    titles, mentions = level_titles(workspace, level), None if query else current_mentions(workspace)
    tones = None if mentions is None else current_tones(workspace)
    cards = st.container(gap="xsmall")
    # Another list starts at its first page, and one that a correction has changed further down does not.
    page = choose_page(len(rows), _PAGE_ROWS, f"{key}-{hash(np.asarray(rows)[:3].tobytes())}")
    for index in range(page.start, page.stop):
        row = int(rows[index])
        text = workspace.corpus.own_texts.iat[row]
        spans = mention_spans(topics, mentions, row, level) if topics and mentions is not None else []
        marks = [Mark(*span) for span in query.spans(text[:LONGEST])] if query else []
        marks += [
            Mark(start, end, topic_colour(own - 1), titles[own], faint=bool(topic) and own != topic)
            for start, end, own in spans
        ]
        passages = None if tones is None else in_rows(tones, range(row, row + 1))
        if passages is not None and stressed is not None:
            marks = [_tone_mark(own, own.Index not in stressed.index) for own in passages.itertuples()]
        numbers = [int(topics.assigned[level].iat[row]) if topics else 0, *(own for _, _, own in spans)]
        chips = {number: titles[number] for number in numbers if number in titles}
        score = None if scores is None else float(scores[index])
        with cards.container(border=True, horizontal=True, wrap=False, key=f"document-{key}-{row}"):
            st.html(document_html(text, marks) + _facts(workspace, row, chips, score))
            actions = st.container(gap=None, width="content")
            if workspace.posteriors.note[row] == "" and actions.button(
                "Similar", key=f"{key}-like-{row}", type="tertiary", icon=":material/manage_search:"
            ):
                this_tab().like = row
                go_to("search")
            if topics and mentions is not None and text:
                menu = actions.popover(
                    "Codes",
                    type="tertiary",
                    icon=":material/sell:",
                    key=f"{key}-codes-{row}",
                    on_change="rerun",
                )
                if menu.open:
                    with menu:
                        correct_codes(workspace, topics, row, key)
            if passages is not None and len(passages):
                looks: dict[str, Any] = {"type": "tertiary", "icon": ":material/thumbs_up_down:"}
                if actions.button("Tone", f"{key}-tone-{row}", "See and correct it", **looks):
                    correction_dialog(workspace, passages)


def _tone_mark(passage: Any, faint: bool) -> Mark:
    title = passage.tone.capitalize() + ", as you corrected it" * passage.corrected
    line = "double" if passage.corrected else "solid"
    return Mark(passage.start, passage.end, TONE_COLOURS[passage.tone], title, faint, line=line)


def _facts(workspace: Workspace, row: int, titles: Mapping[int, str], score: float | None) -> str:
    """`titles` has the main topic first, and then those mentioned."""
    document, code = workspace.documents.iloc[row], workspace.posteriors.language[row]
    rating = next(filter(named_like_a_rating, current_ratings(workspace)), "")
    facts = [
        "" if score is None else f"similarity {score:.2f}",
        language_name(code) if code else "",
        "" if pd.isna(document["date"]) else str(document["date"].date()),
        shorten(document["label"], 40),
        "" if not rating or pd.isna(document[rating]) else shorten(f"{rating} {document[rating]}", 40),
        f"id {shorten(document['id'], 40)}",
    ]
    line = " · ".join(f"<bdi>{html.escape(fact)}</bdi>" for fact in facts if fact)
    chips = "".join(
        f'<span style="color: {topic_colour(number - 1)}">●</span>&nbsp;'
        f"<bdi>{html.escape(shorten(title, 36))}</bdi>&emsp;"
        for number, title in list(titles.items())[:_CHIPS]
    )
    return f'<div style="{_FACTS_STYLE}">{chips}<span style="opacity: 0.7">{line}</span></div>'


def document_table(workspace: Workspace, topics: Topics, rows: np.ndarray) -> None:
    """Show the documents at `rows` as a table, in that order, a page at a time."""
    slot = st.empty()
    rows = rows[choose_page(len(rows), _TABLE_ROWS, f"topic-documents-{rows[0]}")]
    table = workspace.cached("topic documents", workspace.revision("topics"), topics.documents).iloc[rows]
    names = topics.names(workspace.reader_language)
    second = table["second_topic"].map({number: f"{number}. {name}" for number, name in names.items()})
    table = with_texts(table, workspace.documents.iloc[rows], 2000).assign(
        language=table["language"].map(language_name),
        second_topic=second,
        probability=100 * table["probability"],
        second_probability=100 * table["second_probability"],
    )
    explanation = (
        "Lower for a document between two topics" + ", and for a short or vague one" * workspace.is_mbay
    )
    bar = st.column_config.ProgressColumn
    columns: dict[str, Any] = {"id": "Id", "text": TEXT_COLUMN, "language": "Language"}
    if table["topic"].notna().any():
        columns |= {
            "probability": bar("Probability", format="%.0f%%", max_value=100, help=explanation),
            "second_topic": "Also in",
            "second_probability": st.column_config.NumberColumn("With", format="%.0f%%"),
        }
    else:
        columns["note"] = "Why"
    with slot:
        show_columns(table, columns)
