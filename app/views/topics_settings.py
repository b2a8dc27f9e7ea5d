"""What topics are found with: their number, the language correction and the tidying."""

from dataclasses import asdict

import numpy as np
import pandas as pd
import streamlit as st

from mbay_core._offsets import Correction
from mbay_core.text._languages import language_name
from mbay_core.topics._clustering import suggest
from mbay_core.topics._material import Material, gather, tidying_report
from mbay_core.topics._revising import refit
from mbay_core.topics._steps import Cluster
from mbay_core.topics._tidying import Tidying, split_words
from mbay_core.topics._topics import Topics

from ..figures.theme import CHART_CONFIG
from ..figures.topics import curve_figure
from ..notices import errors_shown
from ..progress import progress_bar, run_in_background
from ..safe_text import shorten
from ..state import Workspace
from ..topic_state import save_topics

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
        job = "mbay_core.topics._revising:retidy_project"
        run_in_background(
            tidy_job(workspace), "Tidying", job, project_id=workspace.project.id, tidying=asdict(tidying)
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
