"""The models at hand, and the jobs that make new ones."""

from pathlib import Path

import streamlit as st

from mbay_core.model._card import ModelSummary
from mbay_core.project._folders import remove_folder
from mbay_core.project._jobs import Job, Status, list_jobs
from mbay_core.project._models import ShelvedModel, list_models
from mbay_core.text._languages import language_name

from ..figures.theme import CHART_CONFIG
from ..figures.training import held_out_figure
from ..model_choice import ENCODERS, LONG_DOCUMENTS
from ..notices import confirm, errors_shown, show_error
from ..progress import show_job
from ..safe_text import literal, show_text
from ..serving import server_paths_allowed
from ..state import current_workspace
from .models_forms import JOB, render_forms

_CURVES = {
    "curve": (
        "Held-out bound",
        "How well the model predicts text that it was not trained on.",
        "The variational lower bound on the log-likelihood of held-out rows, in nats a word.",
    ),
    "found": (
        "Translations found",
        "The share of held-out sentences whose translation is the nearest.",
        None,
    ),
}


def render() -> None:
    st.title("Models", anchor=False)
    st.caption(
        "A model decides which languages and words can be read. A new one never changes an existing model "
        "or project: choose it when you load documents."
    )
    with st.container():
        for job in list_jobs(JOB):
            show_job(job, _job_details)
    workspace = current_workspace()
    with st.container(gap="xsmall"):
        for model in list_models():
            _model_card(model, workspace.project.model_fingerprint if workspace else "")
    st.subheader("Make a new model", anchor=False)
    render_forms()


def _job_details(job: Job, status: Status) -> None:
    if status.state == "done":
        st.success(f"“{literal(status.result)}” is ready, and listed below.", icon=":material/check:")
    for warning in status.notes.get("warnings", [])[:10]:
        st.warning(literal(warning))
    for series, (axis, meaning, detail) in _CURVES.items():
        if curve := [point for point in status.notes.get(series, []) if point[2] is not None]:
            epochs, totals, values = map(list, zip(*curve, strict=True))
            figure = held_out_figure(epochs, values, totals[0], axis)
            st.plotly_chart(
                figure, config=CHART_CONFIG | {"displayModeBar": False}, key=f"curve-{job.folder.name}"
            )
            st.caption(f"{meaning} Higher is better.", help=detail)


def _model_card(model: ShelvedModel, fingerprint_in_use: str) -> None:
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center", key=f"name-{model.folder}"):
            show_text(model.name, limit=80)
            if model.summary and model.summary.fingerprint == fingerprint_in_use:
                st.badge("Used by the open project")
            if model.is_users_own and st.button(
                "Delete", key=f"delete-{model.folder.name}", icon=":material/delete:", type="tertiary"
            ):
                _confirm_deletion(model.folder, model.name)
        if model.summary is None:
            show_error(model.problem)
            return
        summary = model.summary
        show_text(", ".join(sorted(map(language_name, summary.languages))) or _transformer(summary))
        facts = " · ".join(_facts(summary))
        if model.is_users_own and server_paths_allowed():
            facts += f" · on the command line: --model {model.folder}"
        show_text(facts, muted=True)


def _facts(summary: ModelSummary) -> list[str]:
    units = "pieces of words" if summary.encoder == "laser" else "words"
    sizes = [f"{len(summary.languages)} languages", f"{summary.words:,} {units}"] * bool(summary.languages)
    return [ENCODERS[summary.encoder], *sizes, f"{summary.dim} dimensions"]


def _transformer(summary: ModelSummary) -> str:
    way = LONG_DOCUMENTS.get(str(summary.about.get("long_documents")), "")
    return f"{summary.about.get('name')}. It tries any language; long documents are {way.lower()}."


@st.dialog("Delete this model?")
def _confirm_deletion(folder: Path, name: str) -> None:
    show_text(name, limit=200)
    st.markdown("Projects that were made with it keep working, as each has its own copy.")
    with st.container(horizontal=True), errors_shown():
        if st.button("Keep it"):
            st.rerun()
        if st.button("Delete for good", type="primary"):
            remove_folder(folder)
            confirm("The model was deleted.")
            st.rerun()
