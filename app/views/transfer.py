"""How well labels carry from each language to each other."""

import pandas as pd
import streamlit as st

from mbay_core.classify._methods import DEFAULT_METHOD, WITHOUT_UNCERTAINTY
from mbay_core.classify._metrics import calibration_error, errors_removed, reliability
from mbay_core.classify._transfer_results import TRANSFER_PART, Transfer
from mbay_core.corpus._write import csv_bytes

from ..figures.theme import CHART_CONFIG
from ..figures.transfer import MEASURES, averages_figure, curve_figure, difference_map, reliability_figure
from ..label_widgets import named_languages, show_notes
from ..safe_text import literal
from ..state import Workspace, require_workspace
from .transfer_models import show_comparison
from .transfer_pairs import show_pairs
from .transfer_setup import ask_measurement, show_setup

_MODES = ("This project's model", "Compare models")
_SECTIONS = ("Languages", "Classifiers", "Number of labels", "Reliability")
_CONFIG = CHART_CONFIG | {"displayModeBar": False}


def render() -> None:
    header = st.container(horizontal=True, vertical_alignment="center")
    header.title("Transfer", anchor=False)
    workspace = require_workspace("This page measures how well labels in one language carry to the others.")
    mode = header.segmented_control(
        "Models",
        _MODES,
        default=_MODES[0],
        required=True,
        key="transfer-mode",
        persist_state="session",
        label_visibility="collapsed",
    )
    if mode == _MODES[0]:
        _own_model(workspace)
    else:
        show_comparison(workspace)


def prepare(workspace: Workspace) -> None:
    if transfer := workspace.part(TRANSFER_PART, Transfer.from_bundle):
        transfer.table()


def _own_model(workspace: Workspace) -> None:
    transfer = workspace.part(TRANSFER_PART, Transfer.from_bundle)
    show_setup(workspace, TRANSFER_PART, "Measure again" if transfer else "What to measure", ask_measurement)
    if transfer is None:
        return
    show_notes(transfer.notes)
    names = list(transfer.scores["classifier"].unique())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        section = st.segmented_control("Show", _SECTIONS, default=_SECTIONS[0], required=True)
        first = names.index(DEFAULT_METHOD) if DEFAULT_METHOD in names else 0
        classifier = st.selectbox("Classifier", names, first, width=140, disabled=section == "Classifiers")
        measure = st.selectbox(
            "Measure",
            list(MEASURES),
            format_func=MEASURES.__getitem__,
            width=140,
            disabled=section in _SECTIONS[2:],
        )
        st.download_button(
            "Download", lambda: csv_bytes(transfer.table().round(4), bom=True), "transfer.csv", "text/csv"
        )
    if section == "Languages":
        show_pairs(workspace, transfer, classifier, measure)
    elif section == "Classifiers":
        _compare(transfer, names, measure)
    elif section == "Number of labels":
        curve = transfer.curve[transfer.curve["classifier"] == classifier]
        st.plotly_chart(curve_figure(curve), config=_CONFIG)
        st.caption("Mean and standard deviation over draws of examples. Where it flattens, more add little.")
    else:
        _reliability(workspace, transfer, classifier)


def _compare(transfer: Transfer, names: list[str], measure: str) -> None:
    st.plotly_chart(averages_figure(transfer.averages(measure)), config=_CONFIG)
    if len(names) < 2:
        st.caption("Measure again with several classifiers to see how they differ.")
        return
    twins = [(name, twin) for name, twin in WITHOUT_UNCERTAINTY.items() if name in names and twin in names]
    st.subheader("Gain from uncertainty" if twins else "Difference", anchor=False)
    start = twins[0] if twins else names[:2]
    with st.container(horizontal=True):
        one = st.selectbox("This classifier", names, names.index(start[0]), width=200)
        other = st.selectbox("minus this one", names, names.index(start[1]), width=200)
    gain = transfer.matrix(one, measure) - transfer.matrix(other, measure)
    st.plotly_chart(difference_map(named_languages(gain)), config=_CONFIG)
    st.caption(
        f"Percentage points. {literal(one)} is ahead on {(gain > 0).sum().sum()} pairs and behind on "
        f"{(gain < 0).sum().sum()}."
        + " Classifiers with a U in their name use each document's uncertainty."
        * bool(twins)
    )


def _reliability(workspace: Workspace, transfer: Transfer, classifier: str) -> None:
    def summarise() -> dict[str, tuple[pd.DataFrame, float, float]]:
        pools = {"Zero-shot": transfer.pooled(classifier), "In-language": transfer.pooled(classifier, False)}
        outcomes = {kind: (rows["probability"], rows["correct"]) for kind, rows in pools.items() if len(rows)}
        return {k: (reliability(*o), calibration_error(*o), errors_removed(*o)) for k, o in outcomes.items()}

    found = workspace.cached("reliability", (workspace.revision(TRANSFER_PART), classifier), summarise)
    chart, figures = st.columns([3, 2])
    chart.plotly_chart(reliability_figure({kind: item[0] for kind, item in found.items()}), config=_CONFIG)
    chart.caption("On the dotted line, probabilities mean what they say. Below it, they promise too much.")
    for kind, (_, error, removed) in found.items():
        with figures.container(border=True):
            st.metric(f"{kind} calibration error", f"{error:.3f}", help="The mean distance from the line.")
            if not pd.isna(removed):
                st.caption(f"Setting aside the least certain 30% removes {removed:.0%} of the errors.")
