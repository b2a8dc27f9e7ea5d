"""Files on their way into a project: what they hold, and where they go."""

import pandas as pd
import streamlit as st

from mbay_core.io import Corpus

from ..safe_text import shorten
from ..widgets.intake import is_adding, take_in
from ..widgets.reading import read_files
from ..widgets.stock import show_stock

_FORMATS = (
    "Tables and surveys (CSV, Excel, ODS, JSON, Parquet, SPSS, Stata), documents (PDF, Word, ODT, RTF, "
    "PowerPoint, HTML, Markdown, text), e-mail (eml, mbox), exports of Nexis, Factiva, Web of Science, RIS, "
    "WhatsApp, Telegram and X, subtitles, or a zip or folder of these. Languages can be mixed."
)

_SHOWN_ROWS = 50
_SHOWN_NOTES = 1_000


def render() -> None:
    st.title("Load documents", anchor=False)
    st.caption(_FORMATS)
    waiting = "You will see what was understood, and can correct it, before anything is saved."
    if read := read_files(waiting, joining=is_adding(), questions_apart=True):
        take_in(read)
        _show_documents(read.corpus, read.in_view)


def _show_documents(corpus: Corpus, in_view: set[str]) -> None:
    table = corpus.table
    unusable = table[table["note"] != ""]
    chosen = table["source"].isin(in_view)
    rows = (table[chosen] if chosen.any() else table).head(_SHOWN_ROWS)
    rows = rows.assign(text=Corpus(rows).own_texts.replace("", None).fillna(rows["text"]))
    columns = ["id", "text", *(name for name in ("language", "label", "split") if (table[name] != "").any())]
    columns += ["date"] * bool(table["date"].notna().any()) + ["source"] * (table["source"].nunique() > 1)
    if (rows["source"] == rows["id"]).all() and "source" in columns:
        columns.remove("source")
    _show_rows(rows[columns + [name for name in corpus.metadata_columns if rows[name].ne("").any()][:30]])
    if len(table) > len(rows):
        whose = ", from the files that are being corrected" * bool(chosen.any() and not chosen.all())
        st.caption(f"{len(rows)} of {len(table):,} rows{whose}.")
    if len(corpus.stock):
        with st.expander("Stock text"):
            show_stock(corpus.stock)
            st.caption("Once the documents are saved, you can take any of it back on the Overview.")
    if len(unusable):
        with st.expander(f"{len(unusable):,} will be skipped, and why"):
            _show_rows(unusable.head(_SHOWN_NOTES)[["source", "id", "note", "text"]], wide="note")
            st.caption("They keep their rows in exports, with this note and without a topic or label.")


def _show_rows(rows: pd.DataFrame, wide: str = "text") -> None:
    shown = rows.map(lambda cell: shorten(cell, 500) if isinstance(cell, str) else cell)
    if "date" in rows.columns:
        shown["date"] = rows["date"].dt.strftime("%Y-%m-%d %H:%M").str.removesuffix(" 00:00")
    st.dataframe(
        shown,
        column_config={wide: st.column_config.TextColumn(width="large")},
        height=min(248, 38 + 35 * len(rows)),
        hide_index=True,
        placeholder="",
    )
