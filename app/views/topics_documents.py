"""A list of documents with their topic probabilities."""

from typing import Any

import numpy as np
import streamlit as st

from mbay_core.text._languages import language_name
from mbay_core.topics._topics import Topics

from ..safe_text import shorten
from ..state import Workspace

_PAGE_ROWS = 100


def document_table(workspace: Workspace, topics: Topics, rows: np.ndarray) -> None:
    """The documents at `rows`, in that order, a page at a time."""
    place, pages = st.empty(), -(-len(rows) // _PAGE_ROWS)
    page = st.pagination(pages, key=f"topic-documents-{rows[0]}-{pages}") if pages > 1 else 1
    rows = rows[(page - 1) * _PAGE_ROWS : page * _PAGE_ROWS]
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
