"""Documents as a list to read or a table, a page at a time."""

from __future__ import annotations

import html
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

from mbay_core.assets import topic_colour
from mbay_core.explore.search import Query
from mbay_core.text.languages import language_name
from mbay_core.topics.topics import Topics

from ..figures.documents import LONGEST, Mark, document_html
from ..navigation import go_to
from ..safe_text import shorten
from ..session import this_tab
from ..state.topics import current_topics
from ..state.workspace import Workspace
from .paging import choose_page

_PAGE_ROWS = 10

_TABLE_ROWS = 100


def topic_titles(workspace: Workspace) -> dict[int, str]:
    """Each topic's number and name, as plain text. Empty until topics are found."""
    topics = current_topics(workspace)
    names = topics.names(workspace.reader_language) if topics else {}
    return {number: f"{number} · {name}" for number, name in names.items()}


def list_documents(
    workspace: Workspace, rows: NDArray, key: str, scores: NDArray | None = None, query: Query | None = None
) -> None:
    """With a `query`, its terms are highlighted."""
    topics, titles = current_topics(workspace), topic_titles(workspace)
    cards = st.container(gap="xsmall")
    page = choose_page(len(rows), _PAGE_ROWS, f"{key}-{hash(np.asarray(rows).tobytes())}")
    for place in range(page.start, page.stop):
        row = int(rows[place])
        topic = int(topics.assignment[row]) if topics else 0
        score = None if scores is None else float(scores[place])
        with cards.container(border=True, horizontal=True, wrap=False, key=f"document-{key}-{row}"):
            text = workspace.documents["text"].iat[row]
            marks = [Mark(*span) for span in query.spans(text[:LONGEST])] if query else []
            st.html(_facts(workspace, row, topic, titles, score) + document_html(text, marks))
            if workspace.posteriors.note[row] == "" and st.button(
                "Similar", key=f"{key}-like-{row}", type="tertiary", icon=":material/manage_search:"
            ):
                this_tab().like = row
                go_to("search")


def _facts(workspace: Workspace, row: int, topic: int, titles: Mapping[int, str], score: float | None) -> str:
    document, code = workspace.documents.iloc[row], workspace.posteriors.language[row]
    facts = [
        "" if score is None else f"match {score:.2f}",
        language_name(code) if code else "",
        "" if pd.isna(document["date"]) else str(document["date"].date()),
        shorten(document["label"], 40),
        f"id {shorten(document['id'], 40)}",
    ]
    line = " · ".join(f"<bdi>{html.escape(fact)}</bdi>" for fact in facts if fact)
    chip = ""
    if topic in titles:
        dot = f'<span style="color: {topic_colour(topic - 1)}">●</span>'
        chip = f"{dot} <bdi>{html.escape(shorten(titles[topic], 50))}</bdi>&emsp;"
    return f'<div style="font-size: 0.9rem">{chip}<span class="mbay-muted">{line}</span></div>'


def document_table(workspace: Workspace, topics: Topics, rows: np.ndarray) -> None:
    """The documents at `rows`, in that order, a page at a time."""
    place = st.empty()
    page = choose_page(len(rows), _TABLE_ROWS, f"topic-documents-{rows[0]}")
    rows = rows[page]
    table = workspace.cached("topic documents", workspace.revision("topics"), topics.documents).iloc[rows]
    names = topics.names(workspace.reader_language)
    second = table["second_topic"].map({number: f"{number}. {name}" for number, name in names.items()})
    original = workspace.documents.iloc[rows]
    table = table.assign(
        id=original["id"],
        text=[shorten(text, 2000) for text in original["text"]],
        language=table["language"].map(language_name),
        second_topic=second,
        probability=100 * table["probability"],
        second_probability=100 * table["second_probability"],
    )
    explanation = (
        "Lower for a document between two topics" + ", and for a short or vague one" * workspace.is_mbay
    )
    bar = st.column_config.ProgressColumn
    columns: dict[str, Any] = {
        "id": "Id",
        "text": st.column_config.TextColumn("Text", width="large"),
        "language": "Language",
    }
    if table["topic"].notna().any():
        columns |= {
            "probability": bar("Probability", format="%.0f%%", max_value=100, help=explanation),
            "second_topic": "Also in",
            "second_probability": st.column_config.NumberColumn("With", format="%.0f%%"),
        }
    else:
        columns["note"] = "Why"
    place.dataframe(table[list(columns)], column_config=columns, hide_index=True, placeholder="")
