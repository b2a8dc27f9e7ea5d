"""How well labels carry from each language to each other."""

from typing import Any

import pandas as pd
import streamlit as st

from mbay_core.classify import (
    DEFAULT_METHOD,
    IN_PAPER,
    TRANSFER_PART,
    WITHOUT_UNCERTAINTY,
    Transfer,
    calibration_error,
    errors_removed,
    reliability,
)
from mbay_core.errors import counted
from mbay_core.text import language_name

from ..figures.transfer import (
    averages_figure,
    confusion_figure,
    curve_figure,
    difference_map,
    reliability_figure,
    transfer_heatmap,
)
from ..notices import show_notes
from ..safe_text import literal
from ..state.workspace import Workspace, require_workspace
from ..widgets.choices import kept
from ..widgets.elements import (
    PROBABILITY_COLUMN,
    TEXT_COLUMN,
    download_csv,
    page_title,
    show_chart,
    show_columns,
    switch,
    with_texts,
)
from ..widgets.labels import named_languages
from .comparison import show_comparison
from .transfer_setup import ask_measurement, choose_measure, show_setup, show_source

_MODES = ("This project's model", "Compare models")
_SECTIONS = ("Languages", "Classifiers", "Number of labels", "Reliability")
_MOST_LABELS = 25
_MOST_MISTAKES = 200
_WHY_THE_DEFAULT = (
    "In the paper's setting a classifier trusts every direction of its examples' scatter, and adding each "
    "document's variance is what stops noise from deciding. The default gets there by other means: it scales "
    "documents to one length, shrinks that scatter and centres each language, which leaves the variance "
    "little to correct."
)


def render() -> None:
    header = page_title("Transfer")
    workspace = require_workspace("This page measures how well labels in one language carry to the others.")
    with header:
        mode = switch("Models", _MODES, key="transfer-mode", persist_state="session")
    if mode == _MODES[0]:
        _own_model(workspace)
    else:
        show_comparison(workspace)


def prepare(workspace: Workspace) -> None:
    if transfer := workspace.part(TRANSFER_PART, Transfer.from_bundle):
        transfer.table()


def _own_model(workspace: Workspace) -> None:
    transfer = workspace.part(TRANSFER_PART, Transfer.from_bundle)
    title, source = ("Measure again", transfer.source) if transfer else ("What to measure", {})
    show_setup(workspace, TRANSFER_PART, title, ask_measurement, source)
    if transfer is None:
        return
    show_source(workspace, transfer.source)
    show_notes(transfer.notes)
    names = list(transfer.scores["classifier"].unique())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        section = switch("Show", _SECTIONS, titled=True, **kept(workspace, "transfer section"))
        first = names.index(DEFAULT_METHOD) if DEFAULT_METHOD in names else 0
        classifier = st.selectbox(
            "Classifier",
            names,
            first,
            width=180,
            disabled=section == "Classifiers",
            **kept(workspace, "transfer classifier"),
        )
        measure = choose_measure(workspace, disabled=section in _SECTIONS[2:])
        column = transfer.source.get("column", "")
        download_csv("Download", lambda: transfer.table().round(4).assign(labels=column), "transfer.csv")
    if section == "Languages":
        show_pairs(workspace, transfer, classifier, measure)
    elif section == "Classifiers":
        _compare(transfer, names, measure)
    elif section == "Number of labels":
        curve = transfer.curve[transfer.curve["classifier"] == classifier]
        show_chart(curve_figure(curve))
        st.caption("Mean and standard deviation over draws of examples. Where it flattens, more add little.")
    else:
        _reliability(workspace, transfer, classifier)


def _compare(transfer: Transfer, names: list[str], measure: str) -> None:
    show_chart(averages_figure(transfer.averages(measure)))
    if len(names) < 2:
        st.caption("Measure again with several classifiers to see how they differ.")
        return
    pairs = [(one + end, other + end) for end in (IN_PAPER, "") for one, other in WITHOUT_UNCERTAINTY.items()]
    twins = [pair for pair in pairs if set(pair) <= set(names)]
    st.subheader("Gain from uncertainty" if twins else "Difference", anchor=False)
    start = twins[0] if twins else names[:2]
    with st.container(horizontal=True):
        one = st.selectbox("This classifier", names, names.index(start[0]), width=200)
        other = st.selectbox("minus this one", names, names.index(start[1]), width=200)
    gain = transfer.matrix(one, measure) - transfer.matrix(other, measure)
    show_chart(difference_map(named_languages(gain)))
    st.caption(
        f"Percentage points. {literal(one)} is ahead on {counted((gain > 0).sum().sum(), 'pair')} "
        f"and behind on {(gain < 0).sum().sum()}."
        + " Classifiers with a U in their name use each document's uncertainty."
        * bool(twins)
    )
    if any(name.endswith(IN_PAPER) for name in names):
        st.caption(_WHY_THE_DEFAULT)


def _reliability(workspace: Workspace, transfer: Transfer, classifier: str) -> None:
    def summarise() -> dict[str, tuple[pd.DataFrame, float, float]]:
        pools = {"Zero-shot": transfer.pooled(classifier), "In-language": transfer.pooled(classifier, False)}
        outcomes = {kind: (rows["probability"], rows["correct"]) for kind, rows in pools.items() if len(rows)}
        return {k: (reliability(*o), calibration_error(*o), errors_removed(*o)) for k, o in outcomes.items()}

    found = workspace.cached("reliability", (workspace.revision(TRANSFER_PART), classifier), summarise)
    chart, figures = st.columns([3, 2])
    with chart:
        show_chart(reliability_figure({kind: item[0] for kind, item in found.items()}))
    chart.caption("On the dotted line, probabilities mean what they say. Below it, they promise too much.")
    for kind, (_, error, removed) in found.items():
        with figures.container(border=True):
            st.metric(f"{kind} calibration error", f"{error:.3f}", help="The mean distance from the line.")
            if not pd.isna(removed):
                st.caption(f"Setting aside the least certain 30% removes {removed:.0%} of the errors.")


def show_pairs(workspace: Workspace, transfer: Transfer, classifier: str, measure: str) -> None:
    mean = transfer.matrix(classifier, measure)
    deviation = transfer.matrix(classifier, "std" if measure == "accuracy" else "macro_f1_std")
    sources, targets = sorted(mean.index, key=language_name), sorted(mean.columns, key=language_name)
    state = st.session_state
    if state.get("transfer-source") not in sources:
        state["transfer-source"] = "en" if "en" in sources else sources[0]
    if state.get("transfer-target") not in targets:
        state["transfer-target"] = next((t for t in targets if t != state["transfer-source"]), targets[0])
    source, target = state["transfer-source"], state["transfer-target"]
    key = f"transfer-map-{source}-{target}"

    def choose_cell() -> None:
        for point in state[key].selection.points[:1]:
            state["transfer-source"], state["transfer-target"] = sources[point["y"]], targets[point["x"]]

    _averages(transfer, classifier, measure)
    # Few languages leave room for the chosen pair beside the map.
    left, right = st.columns(2, gap="large") if len(targets) <= 8 else (st.container(), st.container())
    with left:
        figure = transfer_heatmap(
            named_languages(mean), named_languages(deviation), (language_name(source), language_name(target))
        )
        show_chart(figure, key=key, on_select=choose_cell, selection_mode="points")
        splits = transfer.scores["split"].nunique()
        spread = (
            f"standard deviation over {splits} splits" if splits > 1 else "standard error, on the given split"
        )
        st.caption(f"Percent{f' ± {spread}' if deviation.notna().any(axis=None) else ''}. Click a cell.")
    pair = workspace.cached(
        "transfer pair",
        (workspace.revision(TRANSFER_PART), classifier, source, target),
        lambda: transfer.pair(classifier, source, target).astype({"label": str, "predicted": str}),
    )
    with right:
        with st.container(horizontal=True):
            for label, codes, side in (("Trained on", sources, "source"), ("Tested on", targets, "target")):
                st.selectbox(
                    label, codes, key=f"transfer-{side}", format_func=language_name, persist_state="session"
                )
        if pair.empty:
            st.info("This pair was not measured: the languages share no label.")
            return
        show_chart(confusion_figure(_confusion(pair)))
    _mistakes(workspace, pair)


def _averages(transfer: Transfer, classifier: str, measure: str) -> None:
    averages = transfer.averages(measure).loc[classifier]
    figures = (
        ("Zero-shot average", averages["zero_shot"], "Trained on one language and tested on another."),
        ("In-language average", averages["in_language"], "Trained and tested on the same language."),
    )
    for column, (name, value, explanation) in zip(st.columns(2), figures, strict=True):
        column.metric(name, "–" if pd.isna(value) else f"{value:.1%}", help=explanation, border=True)


def _confusion(pair: pd.DataFrame) -> pd.DataFrame:
    both = pair[["label", "predicted"]]
    common = sorted(both.stack().value_counts().index[:_MOST_LABELS])
    both = both.where(both.isin(common), "(others)")
    names = sorted(set(both.stack()))
    return pd.crosstab(both["label"], both["predicted"]).reindex(index=names, columns=names, fill_value=0)


def _mistakes(workspace: Workspace, pair: pd.DataFrame) -> None:
    wrong = pair[~pair["correct"]].sort_values("probability", ascending=False)
    st.subheader(f"Misclassified: {len(wrong):,} of {len(pair):,}", anchor=False)
    if wrong.empty:
        return
    shown = wrong.head(_MOST_MISTAKES)
    columns: dict[str, Any] = {"id": "Id", "label": "Given label", "predicted": "Predicted"}
    columns |= {"probability": PROBABILITY_COLUMN, "text": TEXT_COLUMN}
    show_columns(with_texts(shown, workspace.documents.iloc[shown["row"]]), columns)
    st.caption(f"The {len(shown):,} most confident mistakes. Among them, some given labels may be wrong.")
