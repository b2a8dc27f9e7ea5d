"""Documents as dots: near ones are alike."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from numpy.typing import NDArray
from streamlit.delta_generator import DeltaGenerator

from mbay_core.errors import MBayError, counted
from mbay_core.io import Corpus
from mbay_core.model import query_language
from mbay_core.text import language_name
from mbay_core.topics import Topics, qualities, sizes

from ..analysis.ellipses import COVERAGE, Ellipses, centre_ellipse, gaussian_ellipses, group_ellipse
from ..analysis.map import FEWEST_FOR_UMAP, FITTED_DOCUMENTS, MAP_PART, DocumentMap, inside_polygon
from ..analysis.pulls import word_pulls
from ..analysis.tables import documents_table
from ..analysis.trends import BLANK, OTHERS, by_language, by_value
from ..colours import GREY, PALETTE, topic_colour
from ..figures.map import (
    Colouring,
    add_arrows,
    add_centre,
    add_document_ellipses,
    add_ellipses,
    add_new_document,
    add_signs,
    hover_texts,
    map_figure,
)
from ..notices import errors_shown
from ..project.tasks import mapping
from ..safe_text import literal, shorten
from ..session import this_tab
from ..state.labels import best_labels, label_columns
from ..state.maps import Maps
from ..state.topics import counting, current_topics
from ..state.workspace import Workspace, empty_state, require_workspace
from ..widgets.choices import kept
from ..widgets.documents import level_titles, list_documents
from ..widgets.elements import download_csv, page_title, show_chart, switch
from ..widgets.jobs import run_in_background, start_once, watch_job
from ..widgets.levels import choose_level

_DOTS = 2500  # as SVG. WebGL could draw more, but takes seconds to start without a graphics card.
_SAMPLED_DOTS = 1500  # a large project's page has other work to do within its second
_UMAP_JOB = ("Computing the UMAP layout", mapping.lay_out_with_umap)
_LAYOUT_HELP = (
    "UMAP keeps similar documents together; its long distances and areas mean little. "
    "PCA shows the two directions in which documents differ most, and is ready at once."
)
_ELLIPSE_HELP = (
    f"**Themes, topics**: the large ellipse holds {COVERAGE:.0%} of one's documents, and the small one says "
    "how sure its centre is.\n\n**Documents**: a position's margin of error, as its author could have "
    "chosen other words. It is small for a long text on one subject, and stretches between the subjects that "
    "a text mixes.\n\n**Posterior**: the paper's own variance, which stays near the prior and so is "
    "much larger."
)
_NO_ELLIPSES = "Documents have no ellipses: this project's encoder gives each a point, and knows no words."
_LEGEND_CHARACTERS = 38
_MOST_ELLIPSES = {"Documents": 300, "Posterior": 15}
_MOST_SIGNS = 40
_LIKELY = 0.05  # a less probable topic is not named


@dataclass
class _MapPage:
    """A change to a figure resets its selection, so the tab keeps the rows."""

    selected: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    scene: tuple = ()
    selected_when_drawn: NDArray[np.intp] | None = None
    times_cleared: int = 0
    started: set[object] = field(default_factory=set)  # the versions of the map that UMAP was started for


def render() -> None:
    header = page_title("Map")
    workspace = require_workspace("This page lays your documents out so that similar ones lie together.")
    maps = Maps.of(workspace)
    visible = maps.visible
    if not visible.any():
        empty_state(
            "No document to map", "Loosen the filters, or see why documents were skipped.", "overview"
        )

    layouts = ["UMAP", "PCA"] if maps.posteriors.placed.sum() >= FEWEST_FOR_UMAP else ["PCA"]
    with header:
        if current_topics(workspace):
            choose_level()
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        topics, choices = current_topics(workspace), colourings(maps)
        colour_by = _choice(workspace, "Colour by", list(choices))
        kinds = ["Topics"] * bool(topics) + ["None"] + list(_MOST_ELLIPSES) * workspace.is_mbay
        ellipses = _choice(workspace, "Ellipses", kinds, _ELLIPSE_HELP) if len(kinds) > 1 else "None"
        layout = _choice(workspace, "Layout", layouts, _LAYOUT_HELP)
    chart, caption, notices = st.container(), st.empty(), st.container()
    new_text, verdict = ask_new_text()
    listing = st.container()
    with notices:
        umap = _umap(maps) if layout == "UMAP" else None
    document_map = umap or maps.pca()

    shown, selected = _dots(maps), selected_rows(visible)
    colouring = choices[colour_by]()
    contents = (workspace.filters, workspace.project.revisions, topics and counting().level, new_text)
    scene = (*contents, colour_by, ellipses, document_map.method)
    chosen = selected[0] if selected is not None and len(selected) == 1 and workspace.is_mbay else None
    highlighted = (
        selected if ellipses in _MOST_ELLIPSES or chosen is not None else as_first_drawn(scene, selected)
    )
    figure = map_figure(document_map.positions, shown, _hover(maps, shown), colouring, highlighted)
    as_fitted = (umap and maps.saved_umap()) or document_map  # without the documents that came later
    notes = _notes(as_fitted, layout, len(shown), visible) + [_NO_ELLIPSES] * (not workspace.is_mbay)
    if topics and chosen is None and (ellipses == "Topics" or colour_by == "Topic"):
        outlines = topic_ellipses(maps, document_map, topics)
        notes += draw_topics(figure, topics, outlines, ellipses == "Topics", colour_by == "Topic")
    if ellipses in _MOST_ELLIPSES or chosen is not None:
        kind = ellipses if ellipses in _MOST_ELLIPSES else "Documents"
        notes += draw_document_ellipses(figure, maps, document_map, kind, shown, selected, colouring)
    if chosen is not None:
        with listing:
            explain_position(figure, maps, document_map, chosen)
    if new_text:
        with verdict, errors_shown():
            draw_new_text(figure, maps, document_map, new_text)
    selectable = np.where(visible[:, None], document_map.positions, np.nan)
    remember = partial(remember_selection, selectable, sampled=len(shown) < visible.sum())
    with chart:
        show_chart(figure, tools=True, key=chart_key(), on_select=remember, theme=None)
    caption.caption(" ".join(notes))
    with listing:
        show_selection(workspace, selected)


def prepare(workspace: Workspace) -> None:
    maps = Maps.of(workspace)
    if maps.visible.any():
        document_map = maps.umap() or maps.pca()
        _hover(maps, _dots(maps))
        if topics := current_topics(workspace):
            topic_ellipses(maps, document_map, topics)


def _dots(maps: Maps) -> np.ndarray:
    return maps.sample(maps.visible, _DOTS if maps.visible.sum() <= _DOTS else _SAMPLED_DOTS)


def _hover(maps: Maps, shown: np.ndarray) -> np.ndarray:
    workspace = maps.workspace
    version = (workspace.filters, maps.version)
    return workspace.cached("hover", version, lambda: hover_texts(workspace.corpus.own_texts.iloc[shown]))


def _choice(workspace: Workspace, label: str, options: list[str], explanation: str | None = None) -> str:
    kind = counting().level.capitalize() if current_topics(workspace) else "Topic"
    more = kept(workspace, f"map {label} {options[0]}") | {"help": explanation}
    return switch(label, options, titled=True, format_func=lambda own: own.replace("Topic", kind), **more)


def _umap(maps: Maps) -> DocumentMap | None:
    """Return the saved layout. If there is none, a job starts on it."""
    project = maps.workspace.project
    key = f"map-{project.id}"
    job = watch_job(key)
    with errors_shown():
        saved = maps.saved_umap()
        added = len(project) - len(saved.positions) if saved else 0
        if added and not job:
            st.caption(f"{counted(added, 'document')} came later, and joined the existing map.")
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
    return [*notes, "Hover to read. Click a dot to see why it lies there, or list a region with the lasso."]


def colourings(maps: Maps) -> dict[str, Callable[[], Colouring]]:
    """Return the ways to colour the dots that this project offers."""
    workspace, choices = maps.workspace, {}
    if topics := current_topics(workspace):
        assignment = topics.assigned[counting().level].to_numpy()
        choices["Topic"] = lambda: _by_topic(assignment, level_titles(workspace))
    choices["Language"] = lambda: _by_group(by_language(workspace.posteriors.language, len(PALETTE)))
    labels = best_labels(workspace)
    if (labels != "").any():
        choices["Label"] = lambda: _by_group(by_value(labels, len(PALETTE)))
    if workspace.is_mbay:
        choices["Uncertainty"] = lambda: workspace.cached(
            "uncertainty",
            (workspace.filters, maps.version),
            lambda: _by_uncertainty(maps),
            "Reading the words",
        )
    return choices


def _by_uncertainty(maps: Maps) -> Colouring:
    shown, values = _dots(maps), np.zeros(len(maps.visible), dtype=np.float32)
    values[shown] = [own.scatter for own in maps.pulls(shown)]
    return Colouring(values)


def _by_topic(assignment: np.ndarray, titles: dict[int, str]) -> Colouring:
    indices = pd.Index(titles).get_indexer(assignment)
    return Colouring(
        np.where(indices < 0, len(titles), indices),
        [*(shorten(title, _LEGEND_CHARACTERS) for title in titles.values()), "No topic"],
        [*(topic_colour(number - 1) for number in titles), GREY],
    )


def _by_group(groups: pd.Categorical) -> Colouring:
    names = groups.categories.tolist()
    colours = [GREY if name in (BLANK, OTHERS) else topic_colour(index) for index, name in enumerate(names)]
    return Colouring(groups.codes, [shorten(name, _LEGEND_CHARACTERS) for name in names], colours)


def topic_ellipses(
    maps: Maps, document_map: DocumentMap, topics: Topics
) -> dict[int, tuple[Ellipses, Ellipses]]:
    """Return the extent and the centre of each topic of which enough documents pass the filters."""
    workspace, level = maps.workspace, counting().level

    def fit() -> dict[int, tuple[Ellipses, Ellipses]]:
        positions, assignment = document_map.positions[maps.visible], topics.assigned[level][maps.visible]
        no_subject, size = qualities(topics, level)["filler"], sizes(topics, level)
        order = sorted(size, key=lambda number: (no_subject[number], -size[number]))
        extents = {number: group_ellipse(positions[assignment == number]) for number in order}
        return {
            number: (extent, centre_ellipse(positions[assignment == number]))
            for number, extent in extents.items()
            if len(extent)
        }

    revisions = (workspace.revision(MAP_PART), workspace.revision("topics"))
    version = (maps.version, document_map.method, revisions, workspace.filters, level)
    return workspace.cached("topic ellipses", version, fit)


def draw_topics(
    figure: go.Figure,
    topics: Topics,
    outlines: dict[int, tuple[Ellipses, Ellipses]],
    ellipses: bool,
    coloured: bool,
) -> list[str]:
    level, largest = counting().level, dict(list(outlines.items())[:_MOST_SIGNS])
    numbers = list(topics.codebook.groups(level))
    for number, (extent, centre) in largest.items() if ellipses else ():
        colour, group = (topic_colour(number - 1), numbers.index(number)) if coloured else (GREY, None)
        add_ellipses(figure, extent, colour, group)
        add_centre(figure, centre, group)
    add_signs(figure, {str(number): (own[1], topic_colour(number - 1)) for number, own in largest.items()})
    notes = [f"A large ellipse holds {COVERAGE:.0%} of a {level}; the small one is its centre's margin."]
    return notes * ellipses + [f"The {len(largest)} largest are marked."] * (len(largest) < len(outlines))


def draw_document_ellipses(
    figure: go.Figure,
    maps: Maps,
    document_map: DocumentMap,
    kind: str,
    shown: NDArray,
    selected: NDArray | None,
    colouring: Colouring,
) -> list[str]:
    among = shown if selected is None else selected
    rows = maps.sample(np.isin(np.arange(len(maps.visible)), among), _MOST_ELLIPSES[kind])
    shortfall = maps.shortfall(document_map) if kind == "Documents" else 0

    def measure() -> NDArray:
        if kind == "Posterior":
            return document_map.posterior_covariances(maps.posteriors[rows])
        return document_map.covariances(maps.posteriors[rows], maps.pulls(rows), shortfall)

    version = (maps.version, document_map.method, maps.workspace.revision(MAP_PART), kind, rows.tolist())
    covariances = maps.workspace.cached("ellipses", version, measure, "Measuring the ellipses")
    count = document_map.legible(covariances)
    rows, covariances = rows[:count], covariances[:count]
    add_document_ellipses(
        figure, gaussian_ellipses(document_map.positions[rows], covariances), rows, colouring
    )
    notes = [f"A document's ellipse is its {COVERAGE:.0%} margin of error, from its choice of words."]
    if kind == "Posterior":
        about = "about " * (document_map.method == "umap")
        notes = [f"A document's ellipse holds {about}{COVERAGE:.0%} of the paper's posterior."]
    return notes + [f"They are drawn for a sample of {len(rows)}."] * (len(rows) < len(among))


def explain_position(figure: go.Figure, maps: Maps, document_map: DocumentMap, row: int) -> None:
    """Say which words pull one document which way, and the topics that it could belong to."""
    arrows = document_map.word_arrows(maps.posteriors[row], maps.pulls(np.array([row]))[0])
    verdict = "Its words all point one way."
    if arrows:
        add_arrows(figure, document_map.positions[row], arrows)
        verdict = f"The arrows show where its words pull it, the strongest first: {', '.join(arrows)}."
    if topics := current_topics(maps.workspace):
        verdict += _likely_topics(maps.workspace, topics.probabilities(row, level=counting().level)[0])
    st.info(literal(verdict), icon=":material/open_with:")


def _likely_topics(workspace: Workspace, probabilities: NDArray) -> str:
    level, titles = counting().level, list(level_titles(workspace).values())
    best = np.argsort(-probabilities)[:3]
    likely = [index for index in best if probabilities[index] >= _LIKELY]
    named = "; ".join(f"{titles[index]} ({probabilities[index]:.0%})" for index in likely)
    return f" It could belong to {level} {named}." if likely else f" It fits no {level}."


def ask_new_text() -> tuple[str, DeltaGenerator]:
    """Return the user's text, and a container for the answer."""
    with st.expander("Show a text on the map", icon=":material/add_location:"):
        with st.form("map:new", border=False):
            text = st.text_area("A text in any language. It is not added to the project.", height=100)
            st.form_submit_button("Show on the map", type="primary")
        return text.strip(), st.container()


def draw_new_text(figure: go.Figure, maps: Maps, document_map: DocumentMap, text: str) -> None:
    workspace = maps.workspace
    model, topics = workspace.model, current_topics(workspace)
    typed = workspace.typed(text)
    text = typed.own_texts[0]
    code = query_language(model, text, workspace.reader_language)
    corpus = Corpus(typed.table.assign(language=code))
    its = topics.applied_to(corpus) if topics else None
    posterior = its.units.document_posteriors if its else model.infer(corpus, inference=workspace.inference)
    if not posterior.placed[0]:
        raise MBayError(f"Your text cannot be embedded: {posterior.note[0]}. Try a longer one.")
    position = document_map.position(posterior)
    if workspace.is_mbay:
        pulls = word_pulls(model, [text], [code])
        covariance = document_map.covariances(posterior, pulls, maps.shortfall(document_map))
        add_ellipses(figure, gaussian_ellipses(position, covariance), GREY)
    add_new_document(figure, position[0])
    verdict = f"The star is your text ({language_name(posterior.language[0])})."
    if its:
        verdict += _likely_topics(workspace, its.probabilities(level=counting().level)[0])
    st.info(literal(verdict), icon=":material/star:")


def chart_key() -> str:
    return f"map:chart:{this_tab().page(_MapPage).times_cleared}"


def as_first_drawn(scene: tuple, selected: NDArray[np.intp] | None) -> NDArray[np.intp] | None:
    """Return the scene's first selection. Plotly shows later ones itself; a new figure would zoom out."""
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
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(counted(len(rows), "selected document"), anchor=False)
        table = partial(documents_table, workspace.corpus, workspace.posteriors, topics, labels, language)
        download_csv("Download as CSV", lambda: table().iloc[rows], "selection.csv")
        st.button("Clear selection", on_click=_clear)
    if topics and len(rows) > 1:
        titles = level_titles(workspace)
        commonest = topics.assigned[counting().level].iloc[rows].value_counts().head(4)
        mix = [
            f"{shorten(titles.get(topic, 'no topic'), 50)} ({size:,})" for topic, size in commonest.items()
        ]
        st.caption(literal("Mostly: " + "; ".join(mix)))
    list_documents(workspace, rows, "selection")


def _clear() -> None:
    page = this_tab().page(_MapPage)
    page.selected, page.times_cleared = page.selected[:0], page.times_cleared + 1
