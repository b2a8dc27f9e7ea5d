"""What goes with a high or a low rating, by theme or topic."""

from html import escape

import numpy as np
import pandas as pd
import streamlit as st

from ..analysis.breakdown import Breakdown
from ..analysis.findings import rating_findings
from ..analysis.ratings import Rating, named_like_a_rating, topic_ratings
from ..analysis.shares import CONFIDENCE
from ..analysis.tone_effects import LEAST_DOCUMENTS, tone_effects
from ..analysis.tones import SIDES
from ..figures.ratings import effect_figure, means_figure, tone_effects_figure
from ..figures.topics import STYLES, finding_html, quote_html
from ..state.topics import current_ratings, current_weights
from ..state.workspace import empty_state, require_workspace
from ..widgets.choices import kept
from ..widgets.documents import level_titles
from ..widgets.elements import page_title, show_chart
from ..widgets.levels import choose_counting, offer_numbers, require_breakdown
from ..widgets.scale import columns_with_a_scale, require_rating

_MOST_ROWS, _MOST_EFFECTS = 30, 12
_REGRESSION = (
    "One linear regression of the rating on every complaint, every praise and the language, with robust "
    f"errors. An effect needs {LEAST_DOCUMENTS} rated documents. It shows what goes together, and not what "
    "causes what."
)
_METHOD = (
    "A dot's height is the mean of its documents less that of all others. It is filled if a test finds "
    f"the difference at a false discovery rate of {1 - CONFIDENCE:.0%}. A rating is the whole document's, so "
    "this shows what goes together, and not what causes what."
)


def render() -> None:
    st.html(STYLES)
    header = page_title("Ratings")
    workspace = require_workspace("This page shows which topics go with high and low ratings.")
    usable = current_ratings(workspace)
    others = [
        name for name in columns_with_a_scale(workspace) if name not in (*usable, current_weights(workspace))
    ]
    columns = sorted([*usable, *others], key=lambda name: not named_like_a_rating(name))
    column = None
    with header:
        if columns:
            first = 0 if usable or named_like_a_rating(columns[0]) else None
            column = st.selectbox(
                "Rating", columns, first, **kept(workspace, "rating"), width=170, label_visibility="collapsed"
            )
        if column is not None:
            choose_counting(workspace)
    if column is None:
        empty_state(
            "These documents have no rating",
            "Load a file with a column of numbers, of words such as “very satisfied”, or of yes and no."
            + " Or choose a column above, and put its answers in order." * bool(columns),
        )
    rating = require_rating(workspace, column)
    breakdown = require_breakdown(workspace, "how they go with the rating")
    table = topic_ratings(breakdown.members, rating, breakdown.rows)
    table = table[table["documents"] > 0]
    if table.empty:
        empty_state("No rated document has a topic", "Loosen or clear the filters in the sidebar.")

    if found := rating_findings(breakdown, rating):
        for slot, finding in zip(st.columns(len(found)), found, strict=True):
            slot.html(finding_html(finding))
    if breakdown.tones is not None and len(effects := tone_effects(breakdown, rating)):
        _by_tone(breakdown, effects, rating, level_titles(workspace))
        st.subheader("Whatever the tone", anchor=False)
    values = rating.values[breakdown.rows]
    rated = np.isfinite(values)
    st.caption(
        f"Lines are {CONFIDENCE:.0%} intervals. Filled dots are clear differences "
        f"({table['clear'].sum()} of {len(table)}); hollow ones may be chance.",
        help=_METHOD,
    )
    if table["effect"].notna().any():
        show_chart(effect_figure(table, breakdown.names, rating, breakdown.verb), tools="hover")

    means, quotes = st.columns([3, 2], gap="large")
    titles = level_titles(workspace)
    with means:
        st.subheader(f"In each {breakdown.level}", anchor=False)
        if len(table) > _MOST_ROWS:
            st.caption(f"The {_MOST_ROWS} largest. The download has all {len(table)}.")
        overall = np.average(values[rated], weights=breakdown.members.weights[rated])
        figure = means_figure(table.nlargest(_MOST_ROWS, "share"), titles, rating, overall)
        show_chart(figure, tools="hover")
        offer_numbers(breakdown, table, "ratings", rating=column)
    with quotes:
        _quotes(breakdown, rating, table, titles)


def _by_tone(breakdown: Breakdown, effects: pd.DataFrame, rating: Rating, titles: dict[int, str]) -> None:
    shown = effects.groupby("tone").head(_MOST_EFFECTS)
    low, high = min(shown["low"].min(), 0), max(shown["high"].max(), 0)
    reach = (low - (high - low) / 20, high + (high - low) / 20)
    for column, (tone, side) in zip(st.columns(len(SIDES), gap="medium"), SIDES.items(), strict=True):
        with column:
            st.subheader(side.capitalize(), anchor=False)
            if len(own := shown[shown["tone"] == tone]):
                show_chart(tone_effects_figure(own, titles, rating, reach), tools="hover")
            else:
                st.caption(f"No {breakdown.level} has {side} in {LEAST_DOCUMENTS} rated documents.")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            "Each with all other complaints and praise held fixed. Those that move the mean of all most come "
            f"first. Lines are {CONFIDENCE:.0%} intervals, and hollow dots may be chance.",
            help=_REGRESSION,
            width="stretch",
        )
        label = "Download these effects"
        offer_numbers(breakdown, effects, "tone-effects", label, counted="mentions", rating=rating.column)


def _quotes(breakdown: Breakdown, rating: Rating, table: pd.DataFrame, titles: dict[int, str]) -> None:
    st.subheader("In their words", anchor=False)
    lowest_first = table["topic"].iloc[np.argsort(table["effect"] * table["share"])].tolist()
    number = st.selectbox(breakdown.level.capitalize(), lowest_first, format_func=titles.__getitem__)
    for end, quote in zip(
        ("Among the lowest", "Among the highest"), breakdown.extreme_quotes(number, rating), strict=True
    ):
        if quote:
            value = breakdown.corpus.table[rating.column].iat[quote.row]
            st.html(f"<b>{end}</b> · <bdi>{escape(f'{rating.column} {value}')}</bdi>{quote_html(quote)}")
