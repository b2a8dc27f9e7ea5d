"""The table of codes by segments and waves, and its files."""

from __future__ import annotations

import numpy as np
import pandas as pd
import streamlit as st

from mbay_core.errors import counted
from mbay_core.io import QUESTION
from mbay_core.topics import Topics, earlier_waves

from ..analysis.crosstab import SMALL_BASE, Block
from ..analysis.crosstab_files import spss_bytes, workbook_bytes
from ..analysis.mentions import codes_table
from ..analysis.tones import SIDES
from ..analysis.trends import WAVE
from ..notices import show_warning
from ..safe_text import literal, shorten
from ..state.codes import current_crosstab
from ..state.topics import current_weights
from ..state.workspace import Workspace
from ..widgets.choices import choose_several, kept
from ..widgets.elements import download, download_csv, switch
from ..widgets.levels import choose_weights, column_title
from ..widgets.project_file import file_stem
from .codebook_teaching import current_accuracy

_CORRECTED = (
    "The table counts the codes as given. Accuracy has shares of answers, corrected by the checked sample."
)


def show(workspace: Workspace, topics: Topics) -> None:
    waves = [WAVE] * (len(workspace.project.batch_sizes) > 1)
    columns = [*waves, *workspace.cached("table columns", (), lambda: _varied_columns(workspace))]
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    with bar:
        chosen = choose_several(
            workspace,
            f"table by {bool(waves)}",
            "Across the top",
            [name for name in columns if name != current_weights(workspace)],
            waves,
            format_func=column_title,
            placeholder="The total alone",
        )
        choose_weights(workspace)
    crosstab, tone = current_crosstab(workspace, topics, [name for name in chosen if name in columns]), ""
    question = crosstab.questions[0]
    with bar:
        if len(crosstab.questions) > 1:
            question = st.selectbox("Question", crosstab.questions, **kept(workspace, "table question"))
        if "tone" in crosstab.codes:
            tones = {"Mentioned": ""} | {side.capitalize(): own for own, side in SIDES.items()}
            tone = tones[switch("Count", tones, **kept(workspace, "table tone"))]
    notes, stem = [f"Filters: {workspace.filters}"] * bool(workspace.filters), file_stem(workspace.project)
    if earlier := earlier_waves(topics):
        notes.append(f"The first {counted(earlier, 'answer')} were coded before the latest teaching.")
    accuracy = current_accuracy(workspace, topics)
    accuracy = accuracy if accuracy["checked"].any() else None
    notes += [_CORRECTED] * (accuracy is not None)
    codes, corpus = crosstab.codes[workspace.mask[crosstab.codes["row"]]], workspace.corpus
    with st.container(horizontal=True):
        name = f"{stem}-crosstab.xlsx"
        download("Table (xlsx)", lambda: workbook_bytes(crosstab, notes, accuracy), name, type="primary")
        download_csv("Respondents (CSV)", crosstab.respondents, f"{stem}-respondents.csv")
        download("Respondents (SPSS)", lambda: spss_bytes(crosstab), f"{stem}-respondents.sav")
        download_csv(
            "Codes and passages (CSV)",
            lambda: codes_table(corpus, codes, crosstab.names, True),
            f"{stem}-codes.csv",
        )
    block = crosstab.block(question, tone)
    if not block.columns["base"].any():
        show_warning("Nobody within the filters has answered this.")
        return
    st.dataframe(_as_text(block), hide_index=True, height=min(35 * len(block.lines) + 73, 460))
    st.caption(
        "A letter marks a share that is clearly higher than in that column (95%, each pair by itself). "
        f"A base with * is under {SMALL_BASE}, and is not tested."
    )
    st.caption(literal(" ".join(crosstab.notes())))


def _varied_columns(workspace: Workspace) -> list[str]:
    table, names = workspace.documents, ["date", *workspace.corpus.grouping_columns]
    languages = ["language"] * (len(workspace.document_languages) > 1)
    return [*languages, *(name for name in names if table[name].nunique() > 1 and name != QUESTION)]


def _as_text(block: Block) -> pd.DataFrame:
    columns = block.columns
    titles = [f"{own.letter} · " * bool(own.letter) + shorten(own.group, 24) for own in columns.itertuples()]
    bases = [f"{own.base:,}" + " *" * own.small for own in columns.itertuples()]
    cells = [
        [
            f"{share:.1%} {letters}".strip() if np.isfinite(share) else ""
            for share, letters in zip(*line, strict=True)
        ]
        for line in zip(block.share, block.letters, strict=True)
    ]
    side = [theme if leads else f"\u2003{code}" for theme, code, leads in block.lines.to_numpy()]
    table = pd.DataFrame([bases, *cells], columns=titles)
    table.insert(0, "Theme and code", ["Base", *side])
    return table
