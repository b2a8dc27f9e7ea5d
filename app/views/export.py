"""Results to hand on: a report, tables, embeddings and the whole project."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from mbay_core.io import EXCEL_CELL, EXCEL_ROWS, xlsx_bytes

from ..analysis.breakdown import Breakdown
from ..analysis.ratings import as_rating, named_like_a_rating
from ..analysis.report import Contents, report_bytes
from ..analysis.tables import documents_table, embeddings_bytes, mentions_table, topics_table
from ..browser import start_download
from ..navigation import page_link
from ..notices import errors_shown
from ..project.home import with_dependants
from ..state.labels import label_columns, label_shares
from ..state.maps import Maps
from ..state.topics import LEVELS, chosen_scales, current_breakdown, current_mentions, current_ratings
from ..state.workspace import Workspace, require_workspace
from ..widgets.batches import skipped_files, skipped_table
from ..widgets.choices import kept
from ..widgets.elements import download, download_csv, nothing_passes, page_title
from ..widgets.levels import choose_counting, column_title, dividing_columns, with_best_labels
from ..widgets.project_file import file_stem, offer_rescue, project_download

_FIRST_COLUMNS, _FEW_GROUPS = 4, 8  # the report starts with this many columns of at most so many groups
_TABLES = (
    "Your documents with their original text and columns, plus topics and labels. Personal data is masked in "
    "Mentions, but not in Documents, which the workbook holds too."
)


def render() -> None:
    header = page_title("Export")
    workspace = require_workspace(
        "This page hands your results on as a report, tables or embeddings.", embedded=False
    )
    if damaged := workspace.project.damaged_parts():
        offer_rescue(workspace.project.id, damaged, "These exports leave it out.")
        workspace = Workspace(workspace.project, without=with_dependants(damaged))
    with header:
        choose_counting(workspace)
    if not (size := int(workspace.mask.sum())):
        nothing_passes()
    if workspace.filters:
        st.info(
            f"The report, tables and embeddings cover the {size:,} of {len(workspace.project):,} documents "
            "that pass the filters.",
            icon=":material/filter_list:",
        )
    quotes = st.checkbox(
        "Include quotes and texts",
        True,
        help="Turn this off if the texts are confidential. The report and the tables then hold none of them.",
        **kept(workspace, "quotes"),
    )
    left, right = st.columns(2)
    cards = [left.container(border=True, height="stretch"), *(right.container(border=True) for _ in range(3))]
    with cards[0]:
        _heading(
            "Report",
            "Findings in plain sentences, then the numbers behind them. It opens offline, and prints to PDF.",
        )
        _report(workspace, quotes)
    with cards[1]:
        _heading(
            "Tables",
            _TABLES if quotes else "Each document's topics and labels, without its text and columns.",
        )
        _tables(workspace, size, quotes)
        page_link("codebook", "The crosstab and the SPSS file are under Codebook, Table")
    with cards[2]:
        content = (
            "posterior mean and variance" if workspace.is_mbay else "vector (as a mean with no variance)"
        )
        _heading("Embeddings", f"Each document's {content}, for your own analysis.")
        corpus, posteriors, mask = workspace.corpus, workspace.posteriors, workspace.mask
        origin = {"model": workspace.project.model_fingerprint, "inference": workspace.inference}
        embeddings = partial(embeddings_bytes, corpus, posteriors, mask, origin)
        download("Embeddings (Parquet)", embeddings, f"{file_stem(workspace.project)}-embeddings.parquet")
    with cards[3]:
        _heading(
            "Project",
            "Everything in one file, with the whole texts, for a colleague who has mbay or as a backup.",
        )
        if damaged:
            st.info("A damaged project could not be imported. Rescue the rest first.")
        else:
            project_download(workspace.project, "Project file")


def _report(workspace: Workspace, quotes: bool) -> None:
    if (breakdown := current_breakdown(workspace)) is None:
        page_link("topics", "Find topics first")
        return
    if not breakdown.main.weights.any():
        st.caption("All of these documents were skipped.")
        return
    breakdown = with_best_labels(workspace, breakdown)
    labels, umap = label_shares(workspace), None
    with errors_shown():
        umap = Maps.of(workspace).umap()
    # A download button cannot stand in a form, and outside one it would miss a title that was just typed.
    with st.form("report", border=False):
        contents = _ask_contents(workspace, breakdown, quotes)
        wanted = st.form_submit_button("Report (HTML)", type="primary", icon=":material/download:")
    with st.container():
        if wanted:
            with st.spinner("Writing the report"):
                report = report_bytes(
                    breakdown,
                    contents(),
                    document_map=umap,
                    filters=str(workspace.filters),
                    labels=labels,
                    skipped=len(skipped_files(workspace)),
                )
            start_download(f"{file_stem(workspace.project)}-report.html", report)


def _ask_contents(workspace: Workspace, breakdown: Breakdown, quotes: bool) -> Callable[[], Contents]:
    """The rating is read only when the report is written."""
    title = st.text_input(
        "Title", workspace.project.name, **kept(workspace, f"title {workspace.project.name}")
    )
    columns, ratings = dividing_columns(breakdown), current_ratings(workspace)
    named = next(filter(named_like_a_rating, ratings), "")

    def first_columns() -> list[str]:
        usable = (name for name in columns if name not in (named, "split", "source"))
        usual = ("language", breakdown.corpus.label_column)
        few = (
            name for name in usable if name in usual or breakdown.corpus.table[name].nunique() <= _FEW_GROUPS
        )
        return list(few)[:_FIRST_COLUMNS]

    default = workspace.cached("report columns", columns, first_columns)
    by = st.multiselect(
        "Break down by",
        columns,
        default,
        format_func=column_title,
        placeholder="Nothing",
        **kept(workspace, "report by"),
    )
    options, rating = ["", *ratings], ""
    if ratings:
        rating = st.selectbox(
            "Rating",
            options,
            options.index(named),
            format_func=lambda name: name or "None",
            **kept(workspace, "report rating"),
        )
    table, scale = breakdown.corpus.table, chosen_scales(workspace).get(rating)
    return lambda: Contents(title, tuple(by), as_rating(table, rating, scale) if rating else None, quotes)


def _tables(workspace: Workspace, size: int, quotes: bool) -> None:
    corpus, posteriors, mask = workspace.corpus, workspace.posteriors, workspace.mask
    language, labels = workspace.reader_language, label_columns(workspace)
    with_words, mentions = workspace.word_languages, current_mentions(workspace)
    skipped, stem = skipped_table(skipped_files(workspace)), file_stem(workspace.project)
    shown, shares = current_breakdown(workspace), label_shares(workspace)
    both = {level: own for level in LEVELS if (own := current_breakdown(workspace, level))}

    def documents() -> pd.DataFrame:
        topics, tones = (shown.topics, shown.tones) if shown else (None, None)
        return documents_table(corpus, posteriors, topics, labels, language, mentions, quotes, tones)[mask]

    def workbook() -> bytes:
        sheets = {"Documents": documents()}
        sheets |= {f"{kind.capitalize()}s": topics_table(own, quotes) for kind, own in both.items()}
        if shown:
            codes = dict.fromkeys([language, *sheets["Documents"]["language"].unique()])
            sheets["Words"] = shown.topics.words(
                [code for code in codes if code in with_words], level=shown.level
            )
        if mentions is not None and len(mentions) < EXCEL_ROWS:
            sheets["Mentions"] = mentions_table(both["topic"], quotes)
        if shares:
            sheets["Labels"] = shares.table.round(4)
        if len(skipped):
            sheets["Skipped files"] = skipped
        return xlsx_bytes(sheets)

    tables: dict[str, Callable[[], pd.DataFrame]] = {"Documents": documents}
    if shown:
        tables[f"{shown.level.capitalize()}s"] = lambda: topics_table(shown, quotes)
        tables["Words"] = lambda: shown.topics.words(level=shown.level)
    if mentions is not None:
        tables["Mentions"] = lambda: mentions_table(both["topic"], quotes)
    if len(skipped):
        tables["Skipped files"] = lambda: skipped
    with st.container(horizontal=True):
        if size < EXCEL_ROWS:
            download("Workbook (xlsx)", workbook, f"{stem}-documents.xlsx")
        for name, table in tables.items():
            download_csv(f"{name} (CSV)", table, f"{stem}-{name.lower().replace(' ', '-')}.csv")
    if quotes and (long := int((corpus.table["text"].str.len() > EXCEL_CELL)[mask].sum())):
        st.caption(
            f"Texts too long for a cell of Excel: {long:,}. The workbook cuts them; the CSV has them whole."
        )


def _heading(title: str, purpose: str) -> None:
    st.subheader(title, anchor=False)
    st.caption(purpose)
