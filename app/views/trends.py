"""Topics over time, their shares by group, and two groups or periods compared."""

import pandas as pd
import streamlit as st

from mbay_core.topics._shares import CONFIDENCE, topic_shares
from mbay_core.topics._shares_groups import by_period, period_name, possible_periods, suggested_period

from ..figures.trends import by_group_figure, over_time_figure
from ..safe_text import shorten
from ..state import empty_state, require_workspace
from ..topic_state import current_topics
from .trends_compare import compare
from .trends_counted import Counted

_PANELS, _MOST_PANELS = 12, 36
_INTERVALS = (
    "Wilson intervals. They allow for how few documents a share rests on, and not for documents in a wrong "
    "topic. Documents that fit no topic count in the totals."
)


def render() -> None:
    st.title("Trends", anchor=False)
    workspace = require_workspace("This page shows how topics change over time and differ between groups.")
    topics = current_topics(workspace)
    if topics is None:
        empty_state("No topics yet", "Find topics first, then see how they change and differ here.", "topics")
    counted = Counted.of(workspace, topics)
    if not len(counted.topic):
        empty_state("No document passes the filters", "Loosen or clear the filters in the sidebar.")
    views = {"Over time": _over_time, "By group": _by_group, "Compare": compare}
    first = "Over time" if workspace.documents["date"].notna().any() else "By group"
    view = st.segmented_control(
        "View", list(views), default=first, required=True, label_visibility="collapsed"
    )
    views[view](counted)


def _over_time(counted: Counted) -> None:
    dates = counted.dates
    if dates.isna().all():
        empty_state(
            "These documents have no dates",
            "Load a file with a date column to see topics over time. *By group* works without one.",
        )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        periods = possible_periods(dates)
        period = st.selectbox(
            "Period", periods, periods.index(suggested_period(dates)), format_func=str.capitalize, width=200
        )
        titles, same_scale = _ask_panels(counted)
    groups = by_period(dates, period)
    shares = topic_shares(counted.topic, groups)
    undated = f" {dates.isna().sum():,} documents without a date are left out." * bool(dates.isna().any())
    st.caption(
        f"Each topic's share of the {period}'s documents, in its {CONFIDENCE:.0%} interval.{undated}",
        help=_INTERVALS,
    )
    names = [period_name(start, period) for start in groups.categories]
    figure = over_time_figure(shares, titles, names, same_scale)
    counted.show(figure, shares.rename(columns={"group": period}), key="over-time", theme=None)


def _by_group(counted: Counted) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = st.selectbox("Group by", counted.columns(), format_func=counted.column_title, width=200)
        titles, same_scale = _ask_panels(counted)
    groups = counted.groups(column)
    shares = topic_shares(counted.topic, groups)
    st.caption(
        f"Each topic's share of the group's documents, with its {CONFIDENCE:.0%} interval.", help=_INTERVALS
    )
    names = [f"{shorten(name, 24)} ({size:,})" for name, size in groups.value_counts().items()]
    counted.show(by_group_figure(shares, titles, names, same_scale), shares)


def _ask_panels(counted: Counted) -> tuple[dict[int, str], bool]:
    titles = counted.titles
    chosen = st.multiselect(
        "Topics",
        list(titles),
        format_func=titles.__getitem__,
        max_selections=_MOST_PANELS,
        placeholder="All" if len(titles) <= _PANELS else f"The {_PANELS} largest",
    )
    largest = pd.Series(counted.topic).value_counts().index[:_PANELS]
    same_scale = st.toggle("Same scale", value=True)
    return {number: shorten(titles[number], 36) for number in sorted(chosen or largest)}, same_scale
