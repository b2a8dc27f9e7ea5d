"""What is drawn over the map's dots. A function that draws returns sentences for the caption."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import plotly.graph_objects as go
import streamlit as st
from numpy.typing import NDArray

from mbay_core._errors import MBayError
from mbay_core.text._languages import language_name
from mbay_core.topics._ellipses import COVERAGE, Ellipses, group_ellipse
from mbay_core.topics._inputs import as_corpus
from mbay_core.topics._map import DocumentMap, sample_rows
from mbay_core.topics._map_project import MAP_PART, whole_documents
from mbay_core.topics._material import gather_like
from mbay_core.topics._search import query_language

from ..document_list import topic_titles
from ..figures.map import Colouring, add_ellipses, add_new_document, add_rings, add_signs
from ..figures.theme import GREY, topic_colour
from ..map_state import Maps
from ..safe_text import literal
from ..state import Workspace
from ..topic_state import current_topics

if TYPE_CHECKING:
    from mbay_core.topics._topics import Topics

_ELLIPSES = 15


def topic_ellipses(maps: Maps, document_map: DocumentMap, topics: Topics) -> dict[int, Ellipses]:
    """Around the documents that pass the filters, for the topics that have enough of them."""
    workspace = maps.workspace

    def fit() -> dict[int, Ellipses]:
        positions, assignment = document_map.positions[maps.visible], topics.assignment[maps.visible]
        found = {number: group_ellipse(positions[assignment == number]) for number in topics.numbers}
        return {number: ellipse for number, ellipse in found.items() if len(ellipse)}

    revisions = (workspace.revision(MAP_PART), workspace.revision("topics"))
    version = (maps.version, document_map.method, revisions, workspace.filters)
    return workspace.cached("topic ellipses", version, fit)


def draw_topics(figure: go.Figure, outlines: dict[int, Ellipses], ellipses: bool, signs: bool) -> list[str]:
    labels = {}
    for number, ellipse in outlines.items():
        labels[str(number)] = (ellipse, topic_colour(number - 1))
        if ellipses:
            add_ellipses(figure, ellipse, [topic_colour(number - 1) if signs else GREY])
    add_signs(figure, labels)
    return [f"Each ellipse holds {COVERAGE:.0%} of its topic's documents."] * ellipses


def draw_document_ellipses(
    figure: go.Figure,
    maps: Maps,
    document_map: DocumentMap,
    shown: NDArray,
    selected: NDArray | None,
    colouring: Colouring,
) -> list[str]:
    among = shown if selected is None else selected
    rows = among[sample_rows(np.ones(len(among), dtype=bool), _ELLIPSES)]
    version = (maps.version, document_map.method, maps.workspace.revision(MAP_PART), rows.tolist())
    ellipses = maps.workspace.cached(
        "ellipses", version, lambda: document_map.ellipses(maps.posteriors[rows])
    )
    colours = [colouring.colour_of(row) for row in rows]
    add_ellipses(figure, ellipses, colours)
    add_rings(figure, ellipses.centre, colours)
    kind = "Approximate" if document_map.method == "umap" else "Exact"
    which = "selected documents" if selected is not None else "documents"
    sample = f"a sample of {len(rows)}" if len(rows) < len(among) else "the"
    return [f"{kind} {COVERAGE:.0%} ellipses show how uncertain the position is, for {sample} {which}."]


def ask_new_text(workspace: Workspace) -> str:
    with (
        st.popover("Place a text", icon=":material/add_location:"),
        st.form("map:new", border=False, width=420),
    ):
        text = st.text_area("A text in any language. It is not added to the project.", height=160)
        st.form_submit_button("Place on the map", type="primary")
    return text.strip()


def draw_new_text(figure: go.Figure, workspace: Workspace, document_map: DocumentMap, text: str) -> None:
    topics, corpus = current_topics(workspace), as_corpus([text])
    corpus.table["language"] = query_language(workspace.model, text, workspace.reader_language)
    if topics:
        posterior = whole_documents(
            gather_like(topics._material, workspace.model, corpus, None, with_words=False)
        )
    else:
        posterior = workspace.model.infer(corpus, inference=workspace.inference)
    if not posterior.placed[0]:
        raise MBayError(f"Your text cannot be placed: {posterior.note[0]}. Try a longer one.")
    verdict = f"The star is your text ({language_name(posterior.language[0])})."
    if workspace.is_mbay:
        add_ellipses(figure, document_map.ellipses(posterior), [GREY])
        about = "an approximate" if document_map.method == "umap" else "its"
        verdict = f"{verdict[:-1]}, in {about} {COVERAGE:.0%} ellipse."
    add_new_document(figure, document_map.place(posterior)[0])
    if topics:
        found = topics.assign(corpus).dropna(subset="topic")
        verdict += " It fits no topic." * found.empty
        for number, probability in zip(found["topic"], found["probability"], strict=True):
            verdict += f" Topic {topic_titles(workspace)[number]} ({probability:.0%})."
    st.info(literal(verdict), icon=":material/star:")
