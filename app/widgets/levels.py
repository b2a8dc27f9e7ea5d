"""How topics are counted: themes or topics, mentions or main topics, and with which weights."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd
import streamlit as st

from mbay_core.io import QUESTION, Corpus

from ..analysis.tones import SIDES
from ..analysis.trends import WAVE
from ..session import this_tab
from ..state.labels import best_labels
from ..state.tones import shows_tone
from ..state.topics import (
    counting,
    current_breakdown,
    current_topics,
    current_weights,
    mentions_wait,
    save_weights,
    weight_columns,
)
from ..state.workspace import Workspace, empty_state
from .elements import download_csv, nothing_passes

if TYPE_CHECKING:
    from ..analysis.breakdown import Breakdown

_TITLES = {"language": "Language", "label": "Label", "source": "File", "split": "Split", "date": "Date"}
_TITLES |= {WAVE: "Wave", QUESTION: "Question"}
_WEIGHTS_HELP = (
    "Every share and mean is then weighted, on all pages and in the exports. Uneven weights widen the "
    "intervals. Counts of documents stay as they are."
)


def choose_level() -> None:
    _switch("Level", "level", {"theme": "Themes", "topic": "Topics"})


def choose_counting(workspace: Workspace, by_tone: bool = False) -> None:
    """Offer the level, mentions or main topics, and the weights. Call it in a horizontal container."""
    if current_topics(workspace) is None:
        return
    choose_level()
    if mentions_wait(workspace):
        offer_mentions(workspace)
    elif by_tone and shows_tone(workspace):
        _choose_count()
    else:
        _switch("Count", "main_only", {False: "Mentioned", True: "Mainly about"})
    choose_weights(workspace)


def _choose_count() -> None:
    """Offer complaints and praise beside mentions and main topics."""
    state = counting()
    options = {"Mentioned": "", "Mainly about": ""} | {
        side.capitalize(): tone for tone, side in SIDES.items()
    }

    def change() -> None:
        chosen = st.session_state["counting-tone"]
        state.tone, state.main_only = options[chosen], chosen == "Mainly about"

    st.session_state["counting-tone"] = SIDES.get(state.tone, list(options)[state.main_only]).capitalize()
    st.segmented_control(
        "Count", options, required=True, key="counting-tone", on_change=change, label_visibility="collapsed"
    )


def offer_mentions(workspace: Workspace) -> None:
    if mentions_wait(workspace) and st.button(
        "Count mentions",
        icon=":material/format_ink_highlighter:",
        help="Assigns a topic to every sentence and clause, which takes a while in this project.",
    ):
        _ = workspace.model  # a sentence-transformer's weights may be absent: that error comes first
        counting().wants_mentions = True
        st.rerun()


def choose_weights(workspace: Workspace) -> None:
    if not (columns := weight_columns(workspace)):
        return
    now = current_weights(workspace)
    with st.popover("Weighted" if now else "Weights", icon=":material/balance:"):
        options = ["", *columns]
        chosen = st.selectbox(
            "Survey weights",
            options,
            options.index(now),
            format_func=lambda name: name or "None",
            key=f"weights-{now}",
        )
        st.caption(_WEIGHTS_HELP, width=300)
    if chosen != now:
        save_weights(workspace, chosen)


def require_breakdown(workspace: Workspace, purpose: str, tone: str = "") -> Breakdown:
    """The page ends here if there is nothing to count."""
    breakdown = current_breakdown(workspace, tone=tone) or empty_state(
        "No topics yet", f"Find topics first, then see {purpose} here.", "topics"
    )
    if not breakdown.main.weights.any():
        nothing_passes()
    if doubt := breakdown.topics.doubt():
        st.warning(doubt)
    return breakdown


def with_best_labels(workspace: Workspace, breakdown: Breakdown) -> Breakdown:
    """Documents without a label of their own get the classifier's."""
    if not workspace.revision("labelling"):
        return breakdown
    return replace(breakdown, corpus=Corpus(workspace.documents.assign(label=best_labels(workspace))))


def dividing_columns(breakdown: Breakdown) -> list[str]:
    """Return "language", and the other columns that divide the project's documents."""
    table = breakdown.corpus.table
    names = breakdown.corpus.grouping_columns
    varied = [
        name for name in names if name != breakdown.weights and (table[name] != table[name].iat[0]).any()
    ]
    languages = breakdown.languages
    return ["language", *varied] if (languages != languages[0]).any() else [*varied, "language"]


def column_title(column: str) -> str:
    return _TITLES.get(column, column)


def offer_numbers(
    breakdown: Breakdown, table: pd.DataFrame, name: str, label: str = "Download these numbers", **about: str
) -> None:
    """Offer a chart's numbers, with columns that say what they are of. `table` has a `topic`."""
    kind = breakdown.level
    counted = SIDES.get(breakdown.tone, "mentions" if breakdown.by_mentions else f"main {kind}")
    about = {"counted": counted} | about | {"weights": breakdown.weights, "filters": str(this_tab().filters)}
    named = table.assign(**{column: value for column, value in about.items() if value})
    named.insert(table.columns.get_loc("topic") + 1, f"{kind}_name", table["topic"].map(breakdown.names))
    floats = named.select_dtypes("float").columns.drop("p_value", errors="ignore")
    named = named.round(dict.fromkeys(floats, 4)).rename(columns={"topic": kind})
    download_csv(label, lambda: named, f"{kind}-{name}.csv")


def _switch(label: str, choice: str, options: Mapping[Any, str]) -> None:
    """Offer a field of `Counting`. A widget's own value would be lost on a page that does not draw it."""
    key, values = f"counting-{choice}", {text: value for value, text in options.items()}
    st.session_state[key] = options[getattr(counting(), choice)]
    st.segmented_control(
        label,
        list(values),
        required=True,
        key=key,
        on_change=lambda: setattr(counting(), choice, values[st.session_state[key]]),
        label_visibility="collapsed",
    )
