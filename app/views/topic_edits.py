"""The Topics page's settings and dialogs. Each edit is saved at once, and can be undone."""

from dataclasses import asdict

import numpy as np
import pandas as pd
import streamlit as st

from mbay_core.geometry.offsets import Correction
from mbay_core.text.languages import language_name
from mbay_core.topics.clustering import suggest
from mbay_core.topics.passages import Material, Tidying, gather, split_words, tidying_report
from mbay_core.topics.revising import Offer, accept, offered_topics, refit
from mbay_core.topics.steps import NO_TOPIC, Cluster
from mbay_core.topics.topics import Topics

from ..figures.theme import CHART_CONFIG
from ..figures.topics import curve_figure
from ..notices import errors_shown, progress_bar, show_text
from ..project.tasks import clustering
from ..safe_text import literal, shorten
from ..state.topics import save_topics
from ..state.workspace import Workspace
from ..widgets.documents import document_table
from ..widgets.jobs import run_in_background

_LONGEST_NAME = 120

_MOST_ON_SLIDER = 60
_CHARACTERS_IN_SECONDS = 10_000_000  # more text than this is tidied in the background
_COUNT_HELP = "Moving this finds the topics afresh. Those that stay alike keep their numbers and names."
_CURVE_HELP = (
    "Separation is how much nearer documents are to their own topic than to the next (the silhouette), "
    "marked down where topics follow languages. The suggestion is a low number among the best."
)
_CORRECTION_HELP = (
    "Each language's documents lean a little one way, from its vocabulary and its sources. This removes that "
    "lean. It is measured only on subjects that the languages share, so a subject that one language has to "
    "itself stays apart."
)


@st.dialog("Rename topic")
def rename_dialog(workspace: Workspace, topics: Topics, number: int, current: str) -> None:
    with st.form("rename-topic", border=False):
        name = st.text_input("Name", topics._layout.topics[number].name, _LONGEST_NAME, placeholder=current)
        st.caption("Your name shows in every language. Leave it empty for the automatic one.")
        if st.form_submit_button("Save name", type="primary"):
            save_topics(workspace, topics.rename(number, name), f"Renamed topic {number}")


@st.dialog("Split topic")
def split_dialog(workspace: Workspace, topics: Topics, number: int, name: str) -> None:
    with st.form("split-topic", border=False):
        st.markdown(f"**{number}\\. {literal(name)}**")
        parts = st.slider("Parts", 2, 10, 2)
        st.caption("The largest part keeps the number. No other topic changes.")
        if st.form_submit_button("Split topic", type="primary"):
            with errors_shown():
                save_topics(workspace, topics.split(number, parts), f"Split topic {number} into {parts}")


@st.dialog("Merge topics")
def merge_dialog(workspace: Workspace, topics: Topics) -> None:
    names = topics.names(workspace.reader_language)
    with st.form("merge-topics", border=False):
        with st.container(height=360 if len(names) > 10 else "content", border=False, gap="xsmall"):
            chosen = [number for number, name in names.items() if st.checkbox(f"{number}\\. {literal(name)}")]
        st.caption("They go on under the number of the largest. The Tree shows which topics are alike.")
        if st.form_submit_button("Merge topics", type="primary"):
            with errors_shown():
                save_topics(workspace, topics.merge(*chosen), f"Merged {len(chosen)} topics")


@st.dialog("New topic from keywords")
def seed_dialog(workspace: Workspace, topics: Topics) -> None:
    with st.form("seed-topic", border=False):
        keywords = st.text_input("Keywords", placeholder="tennis, racket, Wimbledon")
        language = st.selectbox(
            "Language of the keywords",
            sorted(workspace.model_languages, key=language_name),
            index=None,
            placeholder="Tell from the words",
            format_func=language_name,
        )
        name = st.text_input("Name", max_chars=_LONGEST_NAME, placeholder="Automatic")
        st.caption("The topic takes the documents, in any language, that are nearer to it than to their own.")
        if st.form_submit_button("Add topic", type="primary"):
            with errors_shown():
                seeded = topics.seed(keywords, language, name)
                number = seeded.numbers[-1]
                save_topics(
                    workspace, seeded, f"Added topic {number}, with {seeded._sizes[number]:,} documents"
                )


def show_settings(workspace: Workspace, topics: Topics) -> None:
    start, revision = topics._layout.start, workspace.revision("topics")
    found, corrected = len(start.topics), start.correction != "none"
    count, correct = found, corrected
    most = max(found, min(_MOST_ON_SLIDER, int(topics._material.telling.sum())))
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        if most > 1:
            label = "Number of topics" + " before your edits" * (found != len(topics.numbers))
            count = st.slider(label, 1, most, found, key=f"topic-count-{revision}", help=_COUNT_HELP)
        if start.curve:
            _explain_suggestion(start)
        if len(start.offsets.languages) > 1:
            label = "Correct for language"
            correct = st.toggle(label, corrected, key=f"correct-{revision}", help=_explain_correction(start))
    with errors_shown():
        if count != found:
            _find_again(workspace, topics, count, None)
        elif correct != corrected:
            _find_again(workspace, topics, None, "shared" if correct else "none")
    if report := tidying_report(topics._material):
        st.caption(":material/mop: " + " ".join(report.values()))


def tidy_job(workspace: Workspace) -> str:
    return f"tidy-{workspace.project.id}"


@st.dialog("Tidy the texts", width="medium")
def tidy_dialog(workspace: Workspace, topics: Topics) -> None:
    material = topics._material
    now, report = material.tidying, tidying_report(material)
    st.caption(
        "This changes what topics are found from. Your documents stay as they are, and each keeps its row."
    )
    with st.form("tidy", border=False):
        choices = {}
        for kind, label, meaning in (
            ("group_copies", "Group near-duplicates", "Copies of one story count once, and share its topic."),
            ("drop_footers", "Drop repeated footers", "Sentences that open or close many documents."),
            ("paragraphs", "Split long documents into paragraphs", "For documents on several subjects."),
        ):
            with st.container(gap=None):
                choices[kind] = st.checkbox(label, getattr(now, kind))
                st.caption(f"{meaning} {report.get(kind, '')}")
        typed = st.text_input("Words to ignore", ", ".join(now.ignore), placeholder="Reuters, newsletter")
        st.caption(report.get("ignore", "Left out of every document, in every language."))
        apply = st.form_submit_button("Apply and find topics again", type="primary")
    if apply:
        with errors_shown():
            _tidy(workspace, topics, Tidying(**choices, ignore=split_words(typed)))
    _show_tidied(workspace, material)


def _find_again(
    workspace: Workspace, topics: Topics, count: int | None, correction: Correction | None
) -> None:
    with progress_bar() as progress:
        again = refit(topics, count, correction, progress=progress)
    save_topics(
        workspace, again, "Found the topics afresh. Undo brings back your edits." * bool(topics._layout.edits)
    )


def _tidy(workspace: Workspace, topics: Topics, tidying: Tidying) -> None:
    if tidying == topics._material.tidying:
        st.rerun()
    if workspace.documents["text"].str.len().sum() > _CHARACTERS_IN_SECONDS:
        run_in_background(
            tidy_job(workspace),
            "Tidying",
            clustering.retidy_project,
            project_id=workspace.project.id,
            tidying=asdict(tidying),
        )
    with progress_bar() as progress:
        material = gather(
            workspace.model,
            workspace.corpus,
            workspace.posteriors,
            tidying,
            workspace.inference,
            progress=progress,
        )
        again = refit(topics, material=material, progress=progress)
    save_topics(workspace, again, "Found the topics again")


def _explain_suggestion(start: Cluster) -> None:
    suggested = suggest(start.curve)
    popover = st.popover(
        f"Suggested: {suggested}", icon=":material/show_chart:", key="curve", on_change="rerun"
    )
    if popover.open:
        figure = curve_figure(start.curve, suggested, len(start.topics))
        popover.plotly_chart(figure, width=480, config=CHART_CONFIG | {"displayModeBar": False})
        popover.caption(_CURVE_HELP, width=480)


def _explain_correction(start: Cluster) -> str:
    if start.correction == "none":
        return _CORRECTION_HELP
    sizes = np.linalg.norm(start.offsets.offsets, axis=1)
    moved = ", ".join(
        f"{language_name(c)} {size:.0%}" for c, size in zip(start.offsets.languages, sizes, strict=True)
    )
    return f"{_CORRECTION_HELP}\n\nDocuments are moved by this share of their length: {moved}."


def _show_tidied(workspace: Workspace, material: Material) -> None:
    if len(material.footers):
        with st.expander("The footers"):
            columns = {"sentence": "Sentence", "documents": "Documents"}
            st.dataframe(material.footers[list(columns)], column_config=columns, hide_index=True)
    sizes = pd.Series(material.original).value_counts()
    if len(groups := sizes[sizes > 1].head(200)):
        with st.expander("The largest groups of copies"):
            texts = [shorten(text, 300) for text in workspace.documents["text"].iloc[groups.index]]
            st.dataframe({"Documents": groups.to_numpy(), "Text": texts}, hide_index=True)


def announce_new_documents(workspace: Workspace, topics: Topics) -> None:
    """Say how the documents added since the last clustering have fared."""
    added = topics.assignment[topics._layout.start.topics[0].seen :]
    if not len(added):
        return
    joined, misfits = np.count_nonzero(added > NO_TOPIC), np.count_nonzero(added == NO_TOPIC)
    offers = _offers(workspace, topics) if misfits else []
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"**{len(added):,} documents were added.** {joined:,} joined a topic, and {misfits:,} fit none.",
            width="stretch",
        )
        if offers:
            label = f"See {len(offers)} offered topic{'s' * (len(offers) > 1)}"
            st.button(
                label, type="primary", on_click=st.session_state.update, args=[{"topic-view": "No topic"}]
            )
        if st.button("Find topics again", help="Start afresh from all documents. You can undo it."):
            with progress_bar() as progress:
                again = refit(topics, progress=progress)
            save_topics(workspace, again, "Found the topics again")


def show_misfits(workspace: Workspace, topics: Topics) -> None:
    rows = np.flatnonzero(workspace.mask & (topics.assignment == NO_TOPIC))
    if not len(rows):
        st.info("Every document fits a topic. Empty answers, spam and new subjects would be listed here.")
        return
    if offers := _offers(workspace, topics):
        st.subheader("Offered as new topics", anchor=False)
    for place, offer in enumerate(offers):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container(key=f"name-offer-{place}", gap=None):
                show_text(offer.name)
                st.caption(f"{len(offer.rows):,} documents, of which {offer.misfits:,} have no topic now")
                show_text(workspace.documents["text"].iloc[offer.rows[0]], limit=160, muted=True)
            if st.button("Add as a topic", key=f"offer-{place}", icon=":material/add:"):
                grown = accept(topics, offer)
                save_topics(workspace, grown, f"Added topic {grown.numbers[-1]}")
    st.subheader(f"Documents that fit no topic ({len(rows):,})", anchor=False)
    document_table(workspace, topics, rows)


def _offers(workspace: Workspace, topics: Topics) -> list[Offer]:
    language = workspace.reader_language
    depends_on = (workspace.revision("topics"), language)
    return workspace.cached("offered topics", depends_on, lambda: offered_topics(topics, language))
