"""Showing which incoming documents are known or changed, and asking what to do with them."""

from dataclasses import dataclass, field
from os.path import commonprefix

import pandas as pd
import streamlit as st

from mbay_core.classify import LABELLING_PART
from mbay_core.errors import counted, listing
from mbay_core.io import Corpus

from ..project.changes import Choice, Comparison, Intake, compare
from ..safe_text import literal, shorten
from ..session import this_tab
from ..state.workspace import Workspace
from .reading import Read

_SHOWN_COLUMNS = 6
_LEAD = 20  # characters that are shown before the first difference
_RECOGNISED = (
    "A document is recognised by its id, if the ids and the texts agree, and otherwise by its text and the "
    "rows around it. The same short answer on another date is a new one."
)


@dataclass
class _Compared:
    """What was worked out for one reading of the files and one state of the project."""

    corpus: Corpus | None = None
    target: str = ""
    comparisons: dict[bool, Comparison] = field(default_factory=dict)
    intakes: dict[tuple[bool, Choice, bool], Intake] = field(default_factory=dict)


def choose_intake(workspace: Workspace | None, read: Read) -> Intake:
    """Return what to save in this project, or without one, in a new project."""
    kept, target = this_tab().page(_Compared), workspace.key if workspace else ""
    if kept.corpus is not read.corpus or kept.target != target:
        kept.corpus, kept.target, kept.comparisons, kept.intakes = read.corpus, target, {}, {}

    def compared(trusting: bool) -> Comparison:
        if trusting not in kept.comparisons:
            corpus, batches = (
                (workspace.corpus, workspace.project.batch_numbers()) if workspace else (None, None)
            )
            with st.spinner("Looking for known documents"):
                kept.comparisons[trusting] = compare(corpus, read.corpus, read.with_ids, batches, trusting)
        return kept.comparisons[trusting]

    with st.container():  # it is always there, so that what follows keeps its place
        doubtful = len(compared(False).doubtful) if workspace else 0
        trusting = bool(doubtful) and _ask_doubtful(doubtful)
        comparison = compared(trusting)
        where = "the project already has" if workspace else "are in another of these files too"
        repeats = bool(comparison.unchanged) and not st.checkbox(
            f"Leave out the {comparison.unchanged:,} that {where}", True, help=_RECOGNISED
        )
        choice: Choice = _ask_changed(workspace, comparison) if len(comparison.changes) else "keep"
    if (choices := (trusting, choice, repeats)) not in kept.intakes:
        kept.intakes = {choices: comparison.intake(choice, repeats)}
    return kept.intakes[choices]


def _ask_doubtful(count: int) -> bool:
    choices = {
        False: "They are other documents, as in a new wave",
        True: "They are the same, and have changed",
    }
    return st.radio(
        f"**{counted(count, 'row')} with only the id, or only the text, of a document in the project**",
        list(choices),
        format_func=choices.__getitem__,
        help=_RECOGNISED,
        horizontal=True,
    )


def _ask_changed(workspace: Workspace | None, comparison: Comparison) -> Choice:
    counts = comparison.changes.sum()
    columns = listing(
        [f"{shorten(str(name), 40)} ({count:,})" for name, count in counts.items()], _SHOWN_COLUMNS
    )
    choices: dict[Choice, str] = {
        "update": "Update them" if workspace else "Take the last file's version",
        "keep": "Keep the project's version" if workspace else "Take the first file's version",
        "add": "Add them as new documents" if workspace else "Take both",
    }
    choice = st.radio(
        f"**{counted(len(comparison.changes), 'known document')} changed**, in {literal(columns)}",
        list(choices),
        list(choices).index(comparison.suggested),
        format_func=choices.__getitem__,
        horizontal=True,
    )
    _show_examples(comparison.examples(3 if len(counts) <= 2 else 1))
    if workspace and choice == "update":
        notes = ["Your names for topics and your answers in Review stay. The earlier values are not kept."]
        if {"text", "language"} & set(counts.index):
            notes.append(
                "A document with another text or language can change its topic and label. The UMAP layout "
                "and transfer results must be computed again."
            )
        if "label" in counts and workspace.revision(LABELLING_PART):
            notes.append("The classifier learns the changed labels when you train it again.")
        st.caption(" ".join(notes))
    return choice


def _show_examples(examples: pd.DataFrame) -> None:
    cells = [_contrasted(*pair) for pair in zip(examples["before"], examples["after"], strict=True)]
    examples[["before", "after"]] = cells
    examples["text"] = examples["text"].map(lambda text: shorten(text, 60))
    st.dataframe(
        examples,
        column_order=["column", "before", "after", "id", "text"],
        column_config={
            "column": "Column",
            "before": "Before",
            "after": "Now",
            "id": "Id",
            "text": "Document",
        },
        height="content" if len(examples) <= _SHOWN_COLUMNS else 248,
        hide_index=True,
    )


def _contrasted(*cells: object) -> list[str]:
    """Return two cells as short texts that show where they differ."""
    texts = ["" if pd.isna(cell) else str(cell) for cell in cells]
    alike = len(commonprefix(texts))  # noqa: RUF071
    start = alike - _LEAD if alike > 2 * _LEAD else 0
    return ["…" * bool(start) + shorten(text[start:], 80) or "(empty)" for text in texts]
