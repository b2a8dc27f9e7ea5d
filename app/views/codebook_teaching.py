"""Coding answers by hand: the most useful ones to teach the codes, or a random sample to measure them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from mbay_core.errors import Warn, counted
from mbay_core.topics import Kind, Topics, from_examples

from ..analysis.code_accuracy import code_accuracy, sample_queue
from ..analysis.label_shares import LEAST_SAMPLE
from ..analysis.ratings import survey_weights
from ..analysis.respondents import questions_of
from ..colours import topic_colour
from ..figures.documents import Mark, document_html
from ..notices import errors_shown, show_text
from ..safe_text import literal, shorten
from ..session import this_tab
from ..state.codes import decider, latest_wave
from ..state.topics import current_weights
from ..state.workspace import Workspace
from ..widgets.choices import kept
from ..widgets.codes import code_titles, correct_codes
from ..widgets.elements import choose_page, download_csv, switch
from ..widgets.reading import read_files

_QUEUE, _ALL, _EXAMPLES = "Most useful first", "All answers", "Load coded answers"
_PAGE_ROWS = 6
_EXAMPLES_ARE = (
    "Answers that were coded before, such as last year's, teach the codes and do not join the project. "
    "A column 'label' has their codes as the codebook spells them, parted by ';'."
)

Save = Callable[[Workspace, Callable[[Warn], Topics], str], None]


@dataclass
class _Queue:
    skipped: list[int] = field(default_factory=list)


def teach(workspace: Workspace, topics: Topics, save: Save) -> None:
    way = switch("Way", (_QUEUE, _ALL, _EXAMPLES), **kept(workspace, "teaching"))
    if way == _ALL:
        _list_answers(workspace, topics)
    elif way == _QUEUE:
        _ask_most_useful(workspace, topics)
    else:
        _load_examples(workspace, topics, save)


def _load_examples(workspace: Workspace, topics: Topics, save: Save) -> None:
    read, language = read_files(_EXAMPLES_ARE, joining=False), workspace.reader_language
    if read and st.button(f"Learn from {counted(len(read.corpus), 'answer')}", type="primary"):
        lesson = partial(from_examples, topics, read.corpus, language, wave=latest_wave(workspace))
        with errors_shown():
            save(workspace, lambda warn: topics.after(lesson(warn)), "The codes have learned from them")


def check(workspace: Workspace, topics: Topics) -> None:
    table, waiting = current_accuracy(workspace, topics), sample_queue(topics, workspace.mask)
    missing = LEAST_SAMPLE - (checked := int(table["checked"].max()))
    hint = f"; they correct the shares after {missing} more" * (0 < missing <= len(waiting))
    st.caption(
        f"{checked:,} checked{hint}. "
        "These answers are drawn at random, and measure the codes. To keep that fair, mbay's codes are "
        "hidden, nothing can be skipped, and the codes do not learn from them."
    )
    if len(waiting):
        _ask(workspace, topics, int(waiting[0]), Kind.SAMPLED)
    else:
        st.success("You have coded every answer" + (" within the filters." if workspace.filters else "."))
    if checked:
        _show_accuracy(table)


def current_accuracy(workspace: Workspace, topics: Topics) -> pd.DataFrame:
    weights = survey_weights(workspace.documents, name) if (name := current_weights(workspace)) else None
    return code_accuracy(topics, workspace.mask, weights, workspace.reader_language)


def _ask_most_useful(workspace: Workspace, topics: Topics) -> None:
    queue, skipped = topics.queue(), this_tab().page(_Queue).skipped
    queue, coded = queue[workspace.mask[queue]], (topics.coding().kind == Kind.CODED).any(axis=1).sum()
    st.caption(
        f"{coded:,} coded. These are the answers that the codes are least sure of. Switch codes on or off "
        "until all are right, then save: the codes learn at once."
    )
    if len(waiting := queue[~np.isin(queue, skipped)]):
        _ask(workspace, topics, int(waiting[0]), Kind.CODED)
        return
    st.success("Nothing is left to code" + (" within the filters." if workspace.filters else "."))
    if len(queue):
        st.button("Show the skipped ones again", on_click=skipped.clear)


def _ask(workspace: Workspace, topics: Topics, row: int, kind: Kind) -> None:
    coding, titles = topics.coding(), code_titles(workspace, topics)
    decide = decider(workspace, topics, row, kind)
    given = coding.given[row] & ((kind == Kind.CODED) | ~coding.undecided[row])
    # The key names the row, so that a second, late click cannot code the next answer. See also style.css.
    key = f"{kind.name}-{row}-{workspace.revision('topics')}"

    def save() -> None:
        decide({number: number in st.session_state[key] for number in titles})

    with st.form(f"form-{key}"):
        # On top, the buttons stay in place from one answer to the next.
        with st.container(horizontal=True, key="answers"):
            st.form_submit_button("Save and next", type="primary", on_click=save)
            if kind == Kind.CODED:
                st.form_submit_button("Skip", on_click=this_tab().page(_Queue).skipped.append, args=(row,))
        _show_answer(workspace, topics, row, with_codes=kind == Kind.CODED)
        with st.container(height=210 if len(titles) > 30 else "content", border=False):
            by_theme = [number for own in topics.codebook.groups("theme").values() for number in own]
            likeliest = np.array(topics.numbers)[np.argsort(-coding.odds[row], kind="stable")].tolist()
            st.pills(
                "Codes",
                likeliest if len(titles) > 30 and kind == Kind.CODED else by_theme,
                selection_mode="multi",
                default=np.array(topics.numbers)[given].tolist(),
                format_func=lambda number: literal(titles[number]),
                key=key,
                label_visibility="collapsed",
            )


def _list_answers(workspace: Workspace, topics: Topics) -> None:
    rows = np.flatnonzero(workspace.mask & (workspace.documents["text"].str.strip() != ""))
    st.caption("Click a code to add or remove it. That is saved at once. Filters can narrow the list.")
    cards = st.container(gap="xsmall")
    for row in rows[choose_page(len(rows), _PAGE_ROWS, f"answers-{hash(rows.tobytes())}")].tolist():
        with cards.container(border=True, key=f"answer-{row}", gap="xsmall"):
            _show_answer(workspace, topics, row, with_codes=True)
            correct_codes(workspace, topics, row, "list")


def _show_answer(workspace: Workspace, topics: Topics, row: int, with_codes: bool) -> None:
    titles, spans = code_titles(workspace, topics), topics.coding().spans_of(row) if with_codes else []
    marks = [Mark(start, end, topic_colour(number - 1), titles[number]) for start, end, number in spans]
    if question := workspace.cached("questions", (), lambda: questions_of(workspace.corpus)).iat[row]:
        show_text(question, limit=200, muted=True)
    text = workspace.corpus.own_texts.iat[row] or workspace.documents["text"].iat[row]
    st.html(document_html(text, marks, preview=1500))
    st.caption(f"id {literal(shorten(workspace.documents['id'].iat[row], 60))}")


def _show_accuracy(table: pd.DataFrame) -> None:
    def ranged(name: str, low: str, high: str, digits: int = 0) -> list[str]:
        cells = table[[name, low, high]].to_numpy()
        return [f"{v:.{digits}%} ({a:.0%} to {b:.0%})" if np.isfinite(v) else "" for v, a, b in cells]

    shown = {"Code": table["code"], "Checked": table["checked"]}
    shown |= {
        name.capitalize(): ranged(name, f"{name}_low", f"{name}_high") for name in ("precision", "recall")
    }
    shown |= {
        "Counted": table["counted"].map("{:.1%}".format),
        "Corrected": ranged("share", "low", "high", 1),
    }
    st.dataframe(pd.DataFrame(shown), hide_index=True)
    with st.container(horizontal=True, vertical_alignment="center"):
        download_csv("Download CSV", lambda: table.round(4), "code-accuracy.csv")
        st.caption(
            "Precision is the share of a code's answers that deserve it, and recall the share of those that "
            "deserve it which get it. Corrected is its share of the answers once such errors are allowed "
            "for. In brackets are 95% intervals.",
            width="stretch",
        )
