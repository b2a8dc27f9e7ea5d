"""What came in, in which languages, and how much of it the model could read."""

from collections import Counter
from typing import Any

import pandas as pd
import streamlit as st

from mbay_core.errors import counted
from mbay_core.model import LOW_COVERAGE
from mbay_core.text import language_name

from ..analysis.overview import (
    LOW_CONFIDENCE,
    document_report,
    embedded_as_neighbours,
    language_report,
    mistaken_languages,
    neighbour_notice,
)
from ..figures.models import coverage_figure
from ..navigation import go_to
from ..notices import show_warning
from ..safe_text import literal
from ..session import this_tab
from ..state.workspace import Workspace, remembered, require_workspace
from ..widgets.batches import confirm_removal, show_batches, show_skipped, skipped_files
from ..widgets.elements import (
    TEXT_COLUMN,
    choose_page,
    nothing_passes,
    page_title,
    show_chart,
    show_columns,
    switch,
    with_texts,
)
from ..widgets.intake import start_again
from ..widgets.model_offers import offer_languages, offer_starter
from ..widgets.stock import choose_stock

_PAGE_ROWS = 100
_WITH_STOCK = "With stock text"  # these are shown whole
_COVERAGE = "The share of words that the model knows, whole or through their stems and parts."
_CONFIDENCE = "How sure language detection is. Empty where your file gave the language."


def render() -> None:
    with page_title("Overview"):
        if this_tab().project_id and st.button("See the topics", type="primary"):
            go_to("topics")
    workspace = require_workspace(
        "This page shows your documents' languages and how well the model reads them.", embedded=False
    )
    documents = _report(workspace)[workspace.mask]
    if documents.empty:
        nothing_passes()
    languages = language_report(documents)

    _headline(documents, languages)
    _warnings(documents, languages, workspace.is_mbay)
    mistaken, neighbours = _language_doubts(workspace)
    for codes in mistaken.items():
        given, found = map(language_name, codes)
        show_warning(
            f"**The documents marked {literal(given)} look like {literal(found)}.** "
            "Load them again, with the right language column or with none."
        )
    for (code, host), size in neighbours.most_common():
        st.info(neighbour_notice(code, host, size), icon=":material/translate:")
    show_skipped(skipped_files(workspace))
    offer_starter(workspace)
    offer_languages(workspace)
    st.subheader("Languages", anchor=False)
    _language_table(languages)
    choose_stock(workspace)
    st.subheader("Documents", anchor=False)
    _document_table(workspace, documents)
    if documents["coverage"].notna().any():
        st.subheader("Known words per document", anchor=False, help=_COVERAGE)
        show_chart(coverage_figure(documents["coverage"]))
    st.subheader("Batches", anchor=False, help="The documents that came in at one time.")
    show_batches(workspace)
    with st.expander("Embed these documents with another model"):
        start_again(workspace)


def prepare(workspace: Workspace) -> None:
    _report(workspace)
    _language_doubts(workspace)


@remembered
def _report(workspace: Workspace) -> pd.DataFrame:
    report = document_report(workspace.corpus, workspace.posteriors)
    # A sentence-transformer cuts any word into pieces, which says nothing of whether it knows it.
    return report.assign(coverage=float("nan")) if workspace.model_summary.encoder == "st" else report


@remembered
def _language_doubts(workspace: Workspace) -> tuple[dict[str, str], Counter[tuple[str, str]]]:
    """Return the given languages that look wrong, and those that were embedded as a neighbour."""
    both, known = (workspace.documents, workspace.posteriors), workspace.model_summary.languages
    return mistaken_languages(*both), embedded_as_neighbours(*both, known)


def _headline(documents: pd.DataFrame, languages: pd.DataFrame) -> None:
    coverage = documents["coverage"].mean()
    figures = (
        ("Documents", f"{len(documents):,}", None),
        ("Embedded", f"{documents['embedded'].sum():,}", "Those that the model could read."),
        ("Languages", f"{(languages['language'] != '(unknown)').sum()}", None),
        ("Known words", "–" if pd.isna(coverage) else f"{coverage:.0%}", _COVERAGE),
    )
    for column, (label, value, explanation) in zip(st.columns(4), figures, strict=True):
        column.metric(label, value, help=explanation, border=True)


def _warnings(documents: pd.DataFrame, languages: pd.DataFrame, can_grow: bool) -> None:
    if reasons := documents.loc[~documents["embedded"], "note"].value_counts().to_dict():
        lines = [f"- {count:,}: {literal(reason)}" for reason, count in list(reasons.items())[:8]]
        lines += ["- and other reasons, listed under Documents"] * (len(reasons) > 8)
        heading = f"**{sum(reasons.values()):,} skipped.** They stay in exports, without a topic or label."
        show_warning("\n".join([heading, *lines]))
    if len(low := languages[languages["coverage"] < LOW_COVERAGE]):
        listed = ", ".join(f"{literal(row.language)} ({row.coverage:.0%})" for row in low.itertuples())
        remedy = "adapt a model to these documents on the Models page" if can_grow else "try another model"
        show_warning(
            f"**The model knows few of the words in {listed}**, so topics there are less reliable. "
            f"Check that the language is right, or {remedy}."
        )


def _language_table(languages: pd.DataFrame) -> None:
    number, bar = st.column_config.NumberColumn, st.column_config.ProgressColumn
    columns: dict[str, Any] = {
        "language": "Language",
        "documents": bar("Documents", format="localized", max_value=int(languages["documents"].max())),
        "embedded": number("Embedded", format="localized"),
        "coverage": number("Known words", format="%.0f%%", help=_COVERAGE),
        "poorly_covered": number(
            "Poorly covered", help=f"Documents with under {LOW_COVERAGE:.0%} known words."
        ),
    }
    if languages["coverage"].isna().all():
        del columns["coverage"], columns["poorly_covered"]
    if languages["detected"].any():
        columns |= {
            "detected": number("Detected", help="Documents whose language your file did not give."),
            "confidence": number("Confidence", format="%.0f%%", help=_CONFIDENCE),
            "unsure": number(
                "Unsure", help=f"Documents detected with under {LOW_CONFIDENCE:.0%} confidence."
            ),
        }
    show_columns(_in_percent(languages), columns)


def _document_table(workspace: Workspace, documents: pd.DataFrame) -> None:
    groups = {
        "All": documents,
        "Skipped": documents[~documents["embedded"]],
        _WITH_STOCK: documents[(workspace.corpus.own_texts != workspace.documents["text"])[documents.index]],
        "Few known words": documents[documents["coverage"] < LOW_COVERAGE].sort_values("coverage"),
        "Language unsure": documents[documents["confidence"] < LOW_CONFIDENCE].sort_values("confidence"),
    }
    group, offered = "All", [name for name, rows in groups.items() if len(rows)]
    if len(offered) > 1:
        group = switch("Show", offered, format_func=lambda name: f"{name} ({len(groups[name]):,})")
    table = st.empty()
    page = choose_page(len(groups[group]), _PAGE_ROWS, f"overview-{group}")
    rows = _in_percent(groups[group].iloc[page])
    rows["words"] = rows["words"].where(rows["words"] > 0)
    shown = workspace.documents.loc[rows.index]
    rows = with_texts(rows, shown[["id", "text"]] if group == _WITH_STOCK else shown, 5000)
    columns: dict[str, Any] = {
        "id": "Id",
        "text": TEXT_COLUMN,
        "language": "Language",
        "confidence": st.column_config.NumberColumn("Confidence", format="%.0f%%", help=_CONFIDENCE),
        "words": "Words",
        "coverage": st.column_config.NumberColumn("Known words", format="%.0f%%", help=_COVERAGE),
        "note": "Why skipped",
    }
    for name in ("confidence", "coverage", "note"):
        if (rows[name].isna() | (rows[name] == "")).all():
            del columns[name]
    with table:
        key = f"overview-{workspace.key}-{hash(rows.index.to_numpy().tobytes())}"
        ticked = show_columns(rows, columns, key=key, on_select="rerun")["selection"]["rows"]
    if not ticked:
        st.caption(
            "To take documents out of the project, tick their rows. The sidebar's filters help to find them."
        )
    elif st.button(f"Remove {counted(len(ticked), 'document')}", icon=":material/delete:"):
        confirm_removal(workspace, rows.index[ticked].to_numpy())


def _in_percent(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(coverage=100 * table["coverage"], confidence=100 * table["confidence"])
