"""Documents as dots: near ones are alike."""

import numpy as np
import streamlit as st

from mbay_core.topics._ellipses import COVERAGE
from mbay_core.topics._map import FITTED_DOCUMENTS, DocumentMap, sample_rows
from mbay_core.topics._map_layouts import FEWEST_FOR_UMAP

from ..figures.map import hover_texts, map_figure
from ..figures.theme import CHART_CONFIG
from ..map_state import Maps
from ..notices import errors_shown
from ..progress import run_in_background, start_once, watch_job
from ..state import Workspace, empty_state, require_workspace
from ..topic_state import current_topics
from .map_colours import colourings
from .map_overlays import ask_new_text, draw_document_ellipses, draw_new_text, draw_topics, topic_ellipses
from .map_selection import as_first_drawn, chart_key, remember_selection, selected_rows, show_selection

_DOTS = 2500  # as SVG. WebGL could draw more, but takes seconds to start without a graphics card.
_SAMPLED_DOTS = 1500  # a large project's page has other work to do within its second
_UMAP_JOB = ("Computing the UMAP layout", "mbay_core.topics._map_project:lay_out_with_umap")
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
        started = f"map:started:{maps.version}"
        if saved is None and not job and not st.session_state.get(started):
            st.session_state[started] = True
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
