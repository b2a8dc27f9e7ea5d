"""What the reader understood."""

from collections import Counter

import pandas as pd
import streamlit as st

from mbay_core.corpus._corpus import Corpus
from mbay_core.corpus._log import Layout
from mbay_core.corpus._options import DELIMITERS
from mbay_core.corpus._preview import Preview

from ..notices import show_error
from ..safe_text import literal, shorten

_SHOWN_ROWS = 50
_SHOWN_NOTES = 1_000
_SHOWN_WARNINGS = 5
_FORMAT_NAMES = {"delimited": "table", "json": "JSON", "parquet": "Parquet", "markdown": "Markdown"}
_FORMAT_NAMES |= {"html": "HTML", "pdf": "PDF", "docx": "Word"}


def show_summary(preview: Preview) -> None:
    if preview.corpus is not None:
        usable = int((preview.corpus.table["note"] == "").sum())
        st.subheader(f"{usable:,} document{'s' * (usable != 1)}", anchor=False)
        st.caption(
            literal(" · ".join(filter(None, [_languages(preview.languages), _files(preview.layouts)])))
        )
    elif preview.question:
        st.info(literal(preview.error), icon=":material/help:")
        return  # the controls that answer it come next
    else:
        show_error(preview.error)
    if preview.warnings:
        lines = [f"- {literal(warning)}" for warning in preview.warnings[:_SHOWN_WARNINGS]]
        st.warning("\n".join(lines) if len(lines) > 1 else lines[0][2:], icon=":material/warning:")
    if more := preview.warnings[_SHOWN_WARNINGS:]:
        with st.expander(f"{len(more):,} more to check"):
            st.text("\n".join(more))


def show_documents(corpus: Corpus) -> None:
    table = corpus.table
    unusable = table[table["note"] != ""]
    rows = table.head(_SHOWN_ROWS)
    columns = ["id", "text", *(name for name in ("language", "label", "split") if (table[name] != "").any())]
    columns += ["date"] * bool(table["date"].notna().any()) + ["source"] * (table["source"].nunique() > 1)
    if (rows["source"] == rows["id"]).all() and "source" in columns:
        columns.remove("source")
    _show_rows(rows[columns + corpus.metadata_columns[:30]])
    if len(table) > _SHOWN_ROWS:
        st.caption(f"The first {_SHOWN_ROWS} of {len(table):,} rows.")
    if len(unusable):
        with st.expander(f"{len(unusable):,} cannot be used, and why"):
            _show_rows(unusable.head(_SHOWN_NOTES)[["source", "id", "note", "text"]], wide="note")
            st.caption("They keep their place in exports, with this note and without a topic or label.")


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


def _languages(shares: dict[str, float]) -> str:
    named = [f"{name} {max(share, 0.01):.0%}" for name, share in list(shares.items())[:6]]
    return ", ".join(named) + (f" and {len(shares) - 6} more" if len(shares) > 6 else "")


def _files(layouts: list[Layout]) -> str:
    kinds = Counter(map(_describe, layouts)).most_common(4)
    return " · ".join(kind if len(layouts) == 1 else f"{count:,} × {kind}" for kind, count in kinds)


def _describe(layout: Layout) -> str:
    name = {character: name for name, character in DELIMITERS.items()}.get(layout.delimiter, layout.delimiter)
    facts = [
        layout.sheet and f"sheet “{layout.sheet}”",
        layout.encoding.upper(),
        name and ("one column" if name == "none" else f"{name}-separated"),
    ]
    kind = _FORMAT_NAMES.get(layout.format, layout.format)
    return f"{kind} ({', '.join(filter(None, facts))})" if any(facts) else kind
