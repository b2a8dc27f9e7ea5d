"""What people complain about most, and what they praise most."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from mbay_core.errors import counted
from mbay_core.tone import TONES

from ..analysis.breakdown import Breakdown
from ..analysis.findings import percent
from ..analysis.shares import CONFIDENCE
from ..analysis.tones import SIDES
from ..figures.tones import ranked_html, tone_bar_html
from ..figures.topics import STYLES, name_html, quote_html
from ..navigation import go_to
from ..project.models import has_older_starter
from ..session import this_tab
from ..state.tones import save_decisions, shows_tone, tone_decisions, tone_model
from ..state.topics import Opened, current_breakdown, mentions_wait
from ..state.workspace import Workspace, empty_state, require_workspace
from ..widgets.elements import choose_page, page_title
from ..widgets.levels import choose_level, choose_weights, offer_mentions, offer_numbers, require_breakdown
from ..widgets.tones import offer_undo

_RANKED = 8
_METHOD = (
    "Every sentence and clause gets a tone. Questions, requests and plain facts are neutral. A document that "
    "speaks both ways of one topic counts on the side that weighs more. Groups about nothing in "
    "particular come last. The intervals allow for the number of documents, but not for passages that "
    "the model misreads."
)


def render() -> None:
    st.html(STYLES)
    header = page_title("Tone")
    workspace = require_workspace("This page shows what people complain about, and what they praise.")
    if tone_model(workspace) is None:
        _refuse(workspace)
    shown = shows_tone(workspace)
    with header:
        if shown:
            offer_undo(workspace)
            choose_level()
            choose_weights(workspace)
        explanation = "On all pages and in the exports. At first it is on if the documents voice opinions."
        if st.toggle("Show tone", shown, key=f"show tone {shown}", help=explanation) != shown:
            save_decisions(workspace, replace(tone_decisions(workspace), shown=not shown))
    if not shown:
        empty_state(
            "Tone is off in this project",
            "These documents read like news, requests or other plain facts, and not like opinions. "
            * (tone_decisions(workspace).shown is None)
            + "*Show tone* turns it on.",
        )
    breakdown = require_breakdown(workspace, "their complaints and praise")
    if mentions_wait(workspace):
        st.info("Tone is counted by mentions, which take a while to find in this project.")
        offer_mentions(workspace)
        return
    _overall(breakdown)
    rankings = {tone: breakdown.ranking(tone) for tone in SIDES}
    widest = max(table["high"].max() if len(table) else 0 for table in rankings.values())
    columns = st.columns(len(SIDES), gap="large")
    page = choose_page(max(map(len, rankings.values())), _RANKED, f"tone-{breakdown.level}")
    for column, (tone, table) in zip(columns, rankings.items(), strict=True):
        with column:
            _ranking(breakdown, tone, table.iloc[page], widest, page.start)
    numbers = pd.concat({tone: breakdown.tone_shares[tone] for tone in TONES}, names=["tone"])
    offer_numbers(breakdown, numbers.reset_index(), "tone", counted="mentions")


def prepare(workspace: Workspace) -> None:
    if (breakdown := current_breakdown(workspace)) and breakdown.tones is not None:
        for tone in SIDES:
            for number in breakdown.ranking(tone).index[:_RANKED]:
                breakdown.tone_quote(number, tone)


def _refuse(workspace: Workspace) -> None:
    if has_older_starter(workspace.model_summary):
        advice = "It has an earlier starter. The Overview can carry it over to the present one."
        empty_state("Tone does not fit this project's model", advice, "overview")
    empty_state(
        "Tone does not fit this project's model",
        "Tone needs the built-in starter, or a model that was made from it by adding languages or words. "
        "Load the documents with such a model to see complaints and praise.",
        "load",
    )


def _overall(breakdown: Breakdown) -> None:
    table = breakdown.overall_tone
    parts = [
        f"**{percent(row.share)} {row.Index}** ({100 * row.low:.0f}–{100 * row.high:.0f})"
        for row in table.itertuples()
    ]
    with st.container(gap="xsmall"):
        st.markdown(f"As wholes, the {counted(len(breakdown.rows), 'document')} are {', '.join(parts)}.")
        st.html(tone_bar_html(table["share"]))
        st.caption(
            f"Below is the share of all documents that complain about a {breakdown.level}, or praise it, "
            f"with its {CONFIDENCE:.0%} interval.",
            help=_METHOD,
        )


def _ranking(breakdown: Breakdown, tone: str, table: pd.DataFrame, widest: float, skipped: int) -> None:
    st.subheader(f"Top {SIDES[tone]}", anchor=False)
    if table.empty:
        st.caption("No more." if skipped else "None of these documents has any.")
    for number, row in table.iterrows():
        with st.container(key=f"tone-rank-{tone}-{number}", gap=None):
            quote = breakdown.tone_quote(number, tone)
            heading = name_html(number, breakdown.names[number] + " (nothing in particular)" * row["general"])
            st.html(ranked_html(heading, tone, row, widest) + (quote_html(quote) if quote else ""))
            label = f"Read {counted(int(row['documents']), 'document')}"
            if st.button(label, key=f"read-{tone}-{number}", type="tertiary"):
                this_tab().page(Opened).show(breakdown.level, number, tone)
                go_to("topics")
