"""Themes or topics over time, their shares by group, two groups or periods compared, and what is new."""

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

from mbay_core.errors import counted

from ..analysis.breakdown import Breakdown
from ..analysis.shares import CONFIDENCE, compare_groups, overall_shares, topic_shares
from ..analysis.trends import (
    by_period,
    halves,
    period_name,
    possible_periods,
    suggested_period,
    without_strays,
)
from ..figures.trends import by_group_figure, comparison_figure, over_time_figure
from ..safe_text import shorten
from ..state.topics import counting
from ..state.workspace import Workspace, empty_state, require_workspace
from ..widgets.choices import choose_several, date_limits, kept
from ..widgets.documents import level_titles
from ..widgets.elements import page_title, show_chart, switch
from ..widgets.emerging import new_groups, show_groups
from ..widgets.levels import (
    choose_counting,
    column_title,
    dividing_columns,
    offer_numbers,
    require_breakdown,
    with_best_labels,
)

Sides = tuple[NDArray[np.bool_], NDArray[np.bool_]]
NamedSides = list[tuple[str, NDArray[np.bool_]]]

_PANELS, _MOST_PANELS = 15, 36
_MOST_VALUES = 200
_MOST_COMPARED = 40
_RECENT_DAYS = (7, 30, 90, 365)
_RECENT_DOCUMENTS = 50  # the shortest period with this many is the one shown first
_ADDITION, _OTHER_DATES = "The last addition", "Other dates"
_INTERVALS = (
    "Wilson intervals. They allow for how few documents a share rests on, for survey weights, and between "
    "languages for how much the model's shares differ on translations. Documents that fit no topic count in "
    "the totals."
)
_METHOD = (
    "Newcombe's interval for a difference of shares, widened as far as the two sides differ in language. "
    "Among many topics some differ by chance, so a dot is filled only if Fisher's exact test finds it at a "
    f"false discovery rate of {1 - CONFIDENCE:.0%}."
)


def render() -> None:
    header = page_title("Trends")
    workspace = require_workspace("This page shows how topics change over time and differ between groups.")
    with header:
        choose_counting(workspace, by_tone=True)
    breakdown = require_breakdown(workspace, "how they change and differ", counting().tone)
    breakdown = with_best_labels(workspace, breakdown)
    views = {"Over time": _over_time, "By group": _by_group, "Compare": _compare, "What is new": _what_is_new}
    first = "Over time" if workspace.documents["date"].nunique() > 1 else "By group"
    views[switch("View", views, first, **kept(workspace, "trends"))](workspace, breakdown)


def _over_time(workspace: Workspace, breakdown: Breakdown) -> None:
    dates = breakdown.dates
    if dates.isna().all():
        empty_state(
            "These documents have no dates",
            "Load a file with a date column to see topics over time. *By group* works without one.",
        )
    if dates.nunique() == 1:
        empty_state(
            "These documents all have the same date",
            f"They are dated {dates.min().date()}, which makes no time line. *By group* works without one.",
        )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        periods, suggested = possible_periods(dates), suggested_period(dates)
        period = st.selectbox(
            "Period",
            periods,
            periods.index(suggested),
            format_func=str.capitalize,
            width=200,
            **kept(workspace, f"period for {suggested}"),
        )
        titles, same_scale = _ask_panels(workspace, breakdown)
    groups = by_period(dates, period)
    shares = topic_shares(breakdown.members, groups)
    undated = breakdown.given_dates.isna().sum()
    left_out = f" Left out: {counted(undated, 'document')} without a date." * bool(undated)
    st.caption(f"{_explain(breakdown, period)}{left_out} {breakdown.strays_notice}", help=_INTERVALS)
    names = [period_name(start, period) for start in groups.categories]
    figure = over_time_figure(shares, titles, names, same_scale)
    show_chart(figure, tools="hover", key="over-time", theme=None)
    offer_numbers(breakdown, shares.rename(columns={"group": period}), "shares")


def _by_group(workspace: Workspace, breakdown: Breakdown) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = st.selectbox(
            "Group by",
            dividing_columns(breakdown),
            format_func=column_title,
            width=200,
            **kept(workspace, "group by"),
        )
        titles, same_scale = _ask_panels(workspace, breakdown)
    groups = breakdown.groups(column)
    shares = topic_shares(breakdown.members, groups)
    st.caption(_explain(breakdown, "group"), help=_INTERVALS)
    names = [f"{shorten(name, 24)} ({size:,})" for name, size in groups.value_counts().items()]
    show_chart(by_group_figure(shares, titles, names, same_scale), tools="hover")
    offer_numbers(breakdown, shares, "shares", grouped_by=column)


def _explain(breakdown: Breakdown, group: str) -> str:
    return (
        f"The share of each {group}'s documents that **{breakdown.verb}** the {breakdown.level}, "
        f"with its {CONFIDENCE:.0%} interval."
    )


def _ask_panels(workspace: Workspace, breakdown: Breakdown) -> tuple[dict[int, str], bool]:
    titles, sizes = level_titles(workspace), overall_shares(breakdown.members)["share"]
    largest = sizes[sizes > 0].nlargest(_PANELS).index.tolist() or list(titles)[:1]
    chosen = st.multiselect(
        f"{breakdown.level.capitalize()}s",
        list(titles),
        format_func=titles.__getitem__,
        max_selections=_MOST_PANELS,
        placeholder="All" if len(largest) == len(titles) else f"The {len(largest)} largest",
        **kept(workspace, f"panels {breakdown.level}"),
    )
    same_scale = st.toggle("Same scale", value=True, **kept(workspace, "same scale"))
    return {number: shorten(titles[number], 42) for number in sorted(chosen or largest)}, same_scale


def _compare(workspace: Workspace, breakdown: Breakdown) -> None:
    days = _days(workspace)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        columns = ["date"] * (days.nunique() > 1) + dividing_columns(breakdown)
        column = st.selectbox(
            "Compare by", columns, format_func=column_title, width=200, **kept(workspace, "compare by")
        )
        chosen = (
            _ask_periods(workspace, breakdown, days)
            if column == "date"
            else _ask_groups(workspace, breakdown, column)
        )
    if chosen is None:
        st.info("Choose a first and a last day for both periods.")
        return
    names, sides = zip(*chosen, strict=True)
    if empty := [letter for letter, side in zip("AB", sides, strict=True) if not side.any()]:
        or_else = ", or loosen the filters" * bool(workspace.filters)
        st.info(f"{empty[0]} has no documents. Choose again{or_else}.")
        return
    table = compare_groups(breakdown.members, *sides)
    shown = table.loc[table["p_value"].nsmallest(_MOST_COMPARED).index.sort_values()]
    st.caption(
        f"A has {counted(sides[0].sum(), 'document')} and B has {sides[1].sum():,}. Shares are of those that "
        f"**{breakdown.verb}** the {breakdown.level}, and lines are {CONFIDENCE:.0%} intervals. "
        f"Filled dots are clear differences ({table['clear'].sum()} of {len(table)}); "
        "hollow ones may be chance."
        + f" The {len(shown)} surest are shown, and the download has all."
        * (len(shown) < len(table)),
        help=_METHOD,
    )
    show_chart(comparison_figure(shown, level_titles(workspace)), tools="hover")
    offer_numbers(breakdown, table, "comparison", compared_by=column, first=names[0], second=names[1])


def _days(workspace: Workspace) -> pd.Series:
    """Return the whole project's days, so that a filter does not move the periods offered first."""
    return workspace.cached("days", (), lambda: without_strays(workspace.documents["date"]).dt.normalize())


def _ask_periods(workspace: Workspace, breakdown: Breakdown, days: pd.Series) -> NamedSides | None:
    sides, given = [], breakdown.given_dates.dt.normalize()
    for name, default in zip(("Period A", "Period B"), halves(days), strict=True):
        ends = st.date_input(name, default, **date_limits(workspace), **kept(workspace, name))
        if len(ends) == 2:
            sides.append((f"{ends[0]} to {ends[1]}", given.between(*map(pd.Timestamp, ends)).to_numpy()))
    return sides if len(sides) == 2 else None


def _ask_groups(workspace: Workspace, breakdown: Breakdown, column: str) -> NamedSides:
    groups = breakdown.groups(column, _MOST_VALUES)
    names = groups.categories.tolist()
    first = choose_several(workspace, f"group A {column}", "Group A", names, names[:1])
    second = choose_several(workspace, f"group B {column}", "Group B", names, placeholder="All the rest")
    in_first = groups.isin(first)
    rest = ("; ".join(second), groups.isin(second)) if second else ("all the rest", ~in_first)
    return [("; ".join(first), in_first), rest]


def _what_is_new(workspace: Workspace, breakdown: Breakdown) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        sides = _ask_recent(workspace, breakdown)
    if sides is None:
        empty_state(
            "Nothing to set against an earlier time",
            "Add documents to this project, or load a file with dates, to see which subjects are new.",
        )
    recent, earlier = (side & breakdown.counted for side in sides)
    if not recent.any() or not earlier.any():
        st.info("Choose a period that has documents, and has some before it.")
        return
    groups = new_groups(workspace, breakdown.topics, recent, earlier)
    st.caption(
        f"{counted(recent.sum(), 'document')} against the {earlier.sum():,} before them. "
        "A group need not be one of the topics." + " These counts are not weighted." * bool(breakdown.weights)
    )
    if groups:
        show_groups(workspace, breakdown.topics, groups, recent)
    else:
        st.info("Nothing is new or growing fast. *Compare* shows smaller changes in the topics' shares.")


def _ask_recent(workspace: Workspace, breakdown: Breakdown) -> Sides | None:
    """Ask which documents are recent and which came before. None means that nothing divides them."""
    days, batches = _days(workspace), workspace.project.batch_sizes
    first, last = days[breakdown.counted].min(), days[breakdown.counted].max()
    periods: dict[str, NDArray[np.bool_]] = {}
    if len(batches) > 1:
        periods[_ADDITION] = np.arange(len(days)) >= len(days) - batches[-1]
    for length in _RECENT_DAYS:
        if first <= (start := last - pd.Timedelta(days=length)):
            periods[f"The last {length} days"] = (days > start).to_numpy()
    if not (options := [*periods, *[_OTHER_DATES] * bool(first < last)]):
        return None
    ample = (name for name, own in periods.items() if name == _ADDITION or own.sum() >= _RECENT_DOCUMENTS)
    chosen = st.selectbox(
        "New in",
        options,
        options.index(next(ample, options[0])),
        width=200,
        **kept(workspace, f"new in {len(batches)}"),
    )
    if chosen == _ADDITION:
        return periods[chosen], ~periods[chosen]
    if chosen in periods:
        return periods[chosen], ~periods[chosen] & days.notna().to_numpy()
    ends = st.date_input(
        "Period", halves(days)[1], width=260, **date_limits(workspace), **kept(workspace, "new period")
    )
    start, end = (pd.Timestamp(day) for day in (ends[0], ends[-1])) if ends else (last, last)
    return days.between(start, end).to_numpy(), (days < start).to_numpy()
