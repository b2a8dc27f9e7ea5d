"""Models side by side: their heatmaps on one colour scale, a difference, and their speed."""

from typing import Any

import pandas as pd
import streamlit as st

from mbay_core.errors import counted

from ..analysis.model_comparison import COMPARISON_PART, Comparison
from ..figures.transfer import MEASURES, difference_map, lowest_shade, score_map
from ..notices import show_notes, show_text
from ..state.workspace import Workspace
from ..widgets.choices import kept
from ..widgets.elements import download_csv, show_chart, show_columns, with_texts
from ..widgets.labels import named_languages
from .transfer_setup import ask_rivals, choose_measure, show_setup, show_source

_MOST_LISTED = 200


def show_comparison(workspace: Workspace) -> None:
    comparison = workspace.part(COMPARISON_PART, Comparison.from_bundle)
    title, source = ("Compare again", comparison.source) if comparison else ("What to compare", {})
    show_setup(workspace, COMPARISON_PART, title, ask_rivals, source)
    if comparison is None:
        return
    show_source(workspace, comparison.source)
    show_notes(comparison.notes)
    names, summary = comparison.models["model"].tolist(), st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        measure = choose_measure(workspace)
        one = st.selectbox("Difference: this model", names, **kept(workspace, "this model"))
        other = st.selectbox(
            "minus this one", [name for name in names if name != one], **kept(workspace, "other model")
        )
        column = comparison.source.get("column", "")
        download_csv(
            "Download scores", lambda: comparison.table().round(4).assign(labels=column), "comparison.csv"
        )
    with summary:
        _summary(comparison, measure)
    _heatmaps(comparison, measure, one, other)
    _left_out(workspace, comparison)


def _summary(comparison: Comparison, measure: str) -> None:
    table, number = comparison.summary(measure).reset_index(), st.column_config.NumberColumn
    table[["zero_shot", "in_language"]] *= 100
    table["documents_a_second"] = [float(f"{speed:.3g}") for speed in table["documents_a_second"]]
    columns: dict[str, Any] = {
        "model": "Model",
        "zero_shot": number("Zero-shot", format="%.1f%%", help="Trained on one language, tested on another."),
        "in_language": number("In-language", format="%.1f%%"),
        "documents_a_second": number(
            "Documents a second",
            format="localized",
            help="From text to embedding, with the model loaded and the languages known. It was timed once, "
            "so other work on this machine and a small corpus both lower it.",
        ),
        "placed": number(f"Embedded, of {table['given'].iloc[0]:,}", format="localized"),
    }
    show_columns(table, columns, placeholder="–")


def _heatmaps(comparison: Comparison, measure: str, one: str, other: str) -> None:
    transfer = comparison.transfer
    matrices = {name: named_languages(transfer.matrix(name, measure)) for name in comparison.models["model"]}
    low, gain = lowest_shade(pd.concat(matrices)), matrices[one] - matrices[other]
    panels = [(name, score_map(matrix, low)) for name, matrix in matrices.items()]
    panels.append(("Difference, in points", difference_map(gain)))
    languages = len(gain.columns)
    across = 1 if languages > 8 else 2 if languages > 5 or len(panels) == 4 else 3
    for index, (title, figure) in enumerate(panels):
        if index % across == 0:
            columns = st.columns(across)
        with columns[index % across].container(key=f"name-panel-{index}", gap=None):
            show_text(title, limit=80)
            show_chart(figure, key=f"comparison-{index}")
    splits = comparison.scores["split"].nunique()
    show_text(
        f"{MEASURES[measure]} of {comparison.method} in percent, "
        f"{f'the mean of {splits} splits' if splits > 1 else 'on the given split'}, "
        f"on one colour scale from {low:.0f} to 100. {one} is ahead of {other} on "
        f"{counted((gain > 0).sum().sum(), 'pair')} (blue) and behind on {(gain < 0).sum().sum()} (orange). "
        "The smallest cell rests on "
        f"{transfer.table()['documents'].min():,} test documents, and small differences may be chance.",
        muted=True,
    )


def _left_out(workspace: Workspace, comparison: Comparison) -> None:
    if (left_out := comparison.left_out).empty:
        return
    documents = workspace.documents.iloc[left_out["row"]].reset_index(drop=True)
    table = pd.concat([documents[["id"]], left_out[["model", "reason"]], documents[["text"]]], axis=1)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(f"Left out for all models: {left_out['row'].nunique():,}", anchor=False)
        download_csv("Download these", lambda: table, "left-out.csv")
    shown = table.head(_MOST_LISTED)
    columns = {"id": "Id", "model": "Skipped by", "reason": "Why", "text": "Text"}
    show_columns(with_texts(shown, shown, 300), columns)
    if len(shown) < len(table):
        st.caption(f"The first {len(shown):,} of {len(table):,} rows. The download has all.")
