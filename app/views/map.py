"""Documents as dots: near ones are alike."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from numpy.typing import NDArray

from mbay_core.assets import GREY, PALETTE, topic_colour
from mbay_core.corpus.write import csv_bytes
from mbay_core.errors import MBayError
from mbay_core.explore.ellipses import COVERAGE, Ellipses, group_ellipse
from mbay_core.explore.map import (
    FEWEST_FOR_UMAP,
    FITTED_DOCUMENTS,
    MAP_PART,
    DocumentMap,
    inside_polygon,
    sample_rows,
    spread,
    whole_documents,
)
from mbay_core.explore.tables import documents_table
from mbay_core.explore.trends import BLANK, OTHERS, by_language, by_value
from mbay_core.model.language_guess import query_language
from mbay_core.text.languages import language_name
from mbay_core.topics.passages import gather_like
from mbay_core.topics.topics import as_corpus

from ..figures.map import (
    Colouring,
    add_ellipses,
    add_new_document,
    add_rings,
    add_signs,
    hover_texts,
    map_figure,
)
from ..figures.theme import CHART_CONFIG
from ..notices import errors_shown
from ..project.tasks import mapping
from ..safe_text import literal, shorten
from ..session import this_tab
from ..state.labels import best_labels, label_columns
from ..state.maps import Maps
from ..state.topics import current_topics
from ..state.workspace import Workspace, empty_state, require_workspace
from ..widgets.documents import list_documents, topic_titles
from ..widgets.jobs import run_in_background, start_once, watch_job

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics


_DOTS = 2500  # as SVG. WebGL could draw more, but takes seconds to start without a graphics card.
_SAMPLED_DOTS = 1500  # a large project's page has other work to do within its second
_UMAP_JOB = ("Computing the UMAP layout", mapping.lay_out_with_umap)
_LAYOUT_HELP = (
    "UMAP keeps similar documents together; its long distances and areas mean little. "
    "PCA shows the two directions in which documents differ most, and is ready at once."
)
_ELLIPSE_HELP = (
    f"A topic's ellipse holds {COVERAGE:.0%} of its documents. A document's holds {COVERAGE:.0%} of its "
    "posterior: exactly under PCA, A·diag(σ²)·Aᵀ, and approximately under UMAP, from samples carried "
    "through the map. A long one there means that the document could as well lie on another island."
)
_NO_ELLIPSES = "There are no ellipses: this project's encoder gives each document a point, not a posterior."

_LEGEND_CHARACTERS = 38

_ELLIPSES = 15


@dataclass
class _MapPage:
    """A change to a figure resets its selection, so the tab keeps the rows."""

    selected: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    scene: tuple = ()
    selected_when_drawn: NDArray[np.intp] | None = None
    times_cleared: int = 0
    started: set[object] = field(default_factory=set)  # the versions of the map that UMAP was started for


def render() -> None:
    st.title("Map", anchor=False)
    workspace = require_workspace("This page lays your documents out so that similar ones lie together.")
    maps, topics = Maps.of(workspace), current_topics(workspace)
    visible = maps.visible
    if not visible.any():
        empty_state(
            "No document to map", "Loosen the filters, or see why documents were not placed.", "overview"
        )

    choices = colourings(maps)
    layouts = ["UMAP", "PCA"] if maps.posteriors.placed.sum() >= FEWEST_FOR_UMAP else ["PCA"]
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        colour_by = _choice("Colour by", list(choices))
        kinds = ["Topics"] * bool(topics) + ["None", "Documents"]
        ellipses = _choice("Ellipses", kinds, _ELLIPSE_HELP) if workspace.is_mbay else "None"
        layout = _choice("Layout", layouts, _LAYOUT_HELP)
        new_text = ask_new_text(workspace)
    chart, caption, listing, notices = st.container(), st.empty(), st.container(), st.container()
    with notices:
        umap = _umap(maps) if layout == "UMAP" else None
    document_map = umap or maps.pca()

    shown, selected = _dots(visible), selected_rows(visible)
    colouring = choices[colour_by]()
    scene = (
        workspace.filters,
        workspace.project.revisions,
        colour_by,
        ellipses,
        document_map.method,
        new_text,
    )
    highlighted = selected if ellipses == "Documents" else as_first_drawn(scene, selected)
    figure = map_figure(document_map.positions, shown, _hover(maps, shown), colouring, highlighted)
    notes = _notes(document_map, layout, len(shown), visible) + [_NO_ELLIPSES] * (not workspace.is_mbay)
    if topics and (ellipses == "Topics" or colour_by == "Topic"):
        outlines = topic_ellipses(maps, document_map, topics)
        notes += draw_topics(figure, outlines, ellipses == "Topics", colour_by == "Topic")
    if ellipses == "Documents":
        notes += draw_document_ellipses(figure, maps, document_map, shown, selected, colouring)
    if new_text:
        with chart, errors_shown():
            draw_new_text(figure, workspace, document_map, new_text)
    chart.plotly_chart(
        figure,
        key=chart_key(),
        on_select=lambda: remember_selection(document_map.positions, sampled=len(shown) < visible.sum()),
        theme=None,
        config=CHART_CONFIG | {"displayModeBar": True},
    )
    caption.caption(" ".join(notes))
    with listing:
        show_selection(workspace, selected)


def prepare(workspace: Workspace) -> None:
    maps = Maps.of(workspace)
    if maps.visible.any():
        document_map = maps.umap() or maps.pca()
        _hover(maps, _dots(maps.visible))
        if topics := current_topics(workspace):
            topic_ellipses(maps, document_map, topics)


def _dots(visible: np.ndarray) -> np.ndarray:
    return sample_rows(visible, _DOTS if visible.sum() <= _DOTS else _SAMPLED_DOTS)


def _hover(maps: Maps, shown: np.ndarray) -> np.ndarray:
    workspace = maps.workspace
    version = (workspace.filters, maps.version)
    return workspace.cached("hover", version, lambda: hover_texts(workspace.documents["text"].iloc[shown]))


def _choice(label: str, options: list[str], explanation: str | None = None) -> str:
    return st.segmented_control(label, options, default=options[0], required=True, help=explanation)


def _umap(maps: Maps) -> DocumentMap | None:
    """The saved layout. If there is none, a job starts on it."""
    project = maps.workspace.project
    key = f"map-{project.id}"
    job = watch_job(key)
    with errors_shown():
        saved = maps.saved_umap()
        added = len(project) - len(saved.positions) if saved else 0
        if added and not job:
            st.caption(f"{added:,} documents came later and were placed on the existing map.")
        # Only once by itself, or dismissing a job that failed would start it again.
        started = this_tab().page(_MapPage).started
        if saved is None and not job and maps.version not in started:
            started.add(maps.version)
            start_once(key, *_UMAP_JOB, project_id=project.id)
            watch_job(key)  # a rerun would hold up the map
        elif not job and (saved is None or added) and st.button("Lay out again with UMAP"):
            run_in_background(key, *_UMAP_JOB, project_id=project.id)
        return maps.umap()
    return None


def _notes(document_map: DocumentMap, wanted: str, shown: int, visible: np.ndarray) -> list[str]:
    notes = []
    if document_map.method != wanted.lower():
        notes.append("**This is PCA, until the UMAP layout is ready.**")
    if shown < visible.sum():
        notes.append(f"The dots are a random sample of {shown:,} of {visible.sum():,} documents.")
    if np.count_nonzero(~np.isnan(document_map.probe)) > FITTED_DOCUMENTS:
        notes.append(f"The layout was fitted to a sample of {FITTED_DOCUMENTS:,}.")
    return [*notes, "Hover to read; draw around dots to list their documents."]


def colourings(maps: Maps) -> dict[str, Callable[[], Colouring]]:
    """The choices that this project offers."""
    workspace, choices = maps.workspace, {}
    if topics := current_topics(workspace):
        choices["Topic"] = lambda: _by_topic(topics.assignment, topic_titles(workspace))
    choices["Language"] = lambda: _by_group(by_language(workspace.posteriors.language, len(PALETTE)))
    labels = best_labels(workspace)
    if (labels != "").any():
        choices["Label"] = lambda: _by_group(by_value(labels, len(PALETTE)))
    if maps.posteriors.variance[maps.posteriors.placed.argmax()].any():
        choices["Uncertainty"] = lambda: Colouring(spread(maps.posteriors))
    return choices


def _by_topic(assignment: np.ndarray, titles: dict[int, str]) -> Colouring:
    places = pd.Index(titles).get_indexer(assignment)
    return Colouring(
        np.where(places < 0, len(titles), places),
        [*(shorten(title, _LEGEND_CHARACTERS) for title in titles.values()), "No topic"],
        [*(topic_colour(number - 1) for number in titles), GREY],
    )


def _by_group(groups: pd.Categorical) -> Colouring:
    names = groups.categories.tolist()
    colours = [GREY if name in (BLANK, OTHERS) else topic_colour(index) for index, name in enumerate(names)]
    return Colouring(groups.codes, [shorten(name, _LEGEND_CHARACTERS) for name in names], colours)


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


def chart_key() -> str:
    return f"map:chart:{this_tab().page(_MapPage).times_cleared}"


def as_first_drawn(scene: tuple, selected: NDArray[np.intp] | None) -> NDArray[np.intp] | None:
    """The selection when this scene began. Plotly shows later ones itself; a new figure would zoom out."""
    scene, page = (*scene, chart_key()), this_tab().page(_MapPage)
    if page.scene != scene or chart_key() not in st.session_state:
        page.scene, page.selected_when_drawn = scene, selected
    return page.selected_when_drawn


def remember_selection(positions: NDArray, sampled: bool) -> None:
    """On a sampled map, a region also takes in the documents that have no dot."""
    selection = st.session_state[chart_key()]["selection"]
    # Only documents' dots have custom data.
    rows = [np.ravel([p["customdata"] for p in selection["points"] if "customdata" in p]).astype(np.intp)]
    if sampled:
        regions = [np.column_stack([lasso["x"], lasso["y"]]) for lasso in selection["lasso"]]
        regions += [
            np.column_stack([np.repeat(b["x"], 2), [*b["y"], *b["y"][::-1]]]) for b in selection["box"]
        ]
        rows += [np.flatnonzero(inside_polygon(positions, corners)) for corners in regions]
    this_tab().page(_MapPage).selected = np.unique(np.concatenate(rows))


def selected_rows(visible: NDArray[np.bool_]) -> NDArray[np.intp] | None:
    rows = this_tab().page(_MapPage).selected
    return rows[visible[rows]] if visible[rows].any() else None


def show_selection(workspace: Workspace, rows: NDArray[np.intp] | None) -> None:
    if rows is None:
        return
    topics, labels, language = current_topics(workspace), label_columns(workspace), workspace.reader_language
    corpus, posteriors = workspace.corpus, workspace.posteriors
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(f"{len(rows):,} selected document{'s' * (len(rows) > 1)}", anchor=False)
        st.download_button(
            "Download as CSV",
            lambda: csv_bytes(
                documents_table(corpus, posteriors, topics, labels, language).iloc[rows], bom=True
            ),
            file_name="selection.csv",
            mime="text/csv",
            on_click="ignore",
            icon=":material/download:",
        )
        st.button("Clear selection", on_click=_clear)
    if topics and len(rows) > 1:
        titles, sizes = topic_titles(workspace), pd.Series(topics.assignment[rows]).value_counts().head(4)
        mix = [f"{shorten(titles.get(topic, 'no topic'), 50)} ({size:,})" for topic, size in sizes.items()]
        st.caption(literal("Mostly: " + "; ".join(mix)))
    list_documents(workspace, rows, "selection")


def _clear() -> None:
    page = this_tab().page(_MapPage)
    page.selected, page.times_cleared = page.selected[:0], page.times_cleared + 1
