"""The heatmap of language pairs, and what went wrong in the chosen one."""

from typing import Any

import pandas as pd
import streamlit as st

from mbay_core.classify._transfer_results import TRANSFER_PART, Transfer
from mbay_core.text._languages import language_name

from ..figures.theme import CHART_CONFIG
from ..figures.transfer import confusion_figure, transfer_heatmap
from ..label_widgets import named_languages
from ..safe_text import shorten
from ..state import Workspace

_CONFIG = CHART_CONFIG | {"displayModeBar": False}
_MOST_LABELS = 25
_MOST_MISTAKES = 200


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
        st.plotly_chart(figure, key=key, on_select=choose_cell, selection_mode="points", config=_CONFIG)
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
            st.selectbox("Trained on", sources, key="transfer-source", format_func=language_name)
            st.selectbox("Tested on", targets, key="transfer-target", format_func=language_name)
        if pair.empty:
            st.info("This pair was not measured: the languages share no label.")
            return
        st.plotly_chart(confusion_figure(_confusion(pair)), config=_CONFIG)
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
    documents = workspace.documents.iloc[shown["row"]]
    columns: dict[str, Any] = {
        "id": "Id",
        "label": "Given label",
        "predicted": "Predicted",
        "probability": st.column_config.ProgressColumn("Probability", format="%.2f", max_value=1),
        "text": st.column_config.TextColumn("Text", width="large"),
    }
    shown = shown.assign(id=documents["id"].to_numpy(), text=[shorten(t, 1000) for t in documents["text"]])
    st.dataframe(shown[list(columns)], column_config=columns, hide_index=True)
    st.caption(f"The {len(shown):,} most confident mistakes. Among them, some given labels may be wrong.")
