"""Topics over time, their shares by group, and two groups or periods compared."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from numpy.typing import NDArray

from mbay_core.corpus.write import csv_bytes
from mbay_core.explore.trends import (
    CONFIDENCE,
    MOST_GROUPS,
    by_language,
    by_period,
    by_value,
    compare_groups,
    period_name,
    placed_topics,
    possible_periods,
    suggested_period,
    topic_shares,
)

from ..figures.theme import CHART_CONFIG
from ..figures.trends import by_group_figure, comparison_figure, over_time_figure
from ..safe_text import shorten
from ..state.labels import best_labels
from ..state.topics import current_topics
from ..state.workspace import Workspace, empty_state, require_workspace
from ..widgets.documents import topic_titles

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics


_PANELS, _MOST_PANELS = 12, 36
_INTERVALS = (
    "Wilson intervals. They allow for how few documents a share rests on, and not for documents in a wrong "
    "topic. Documents that fit no topic count in the totals."
)

Sides = tuple[NDArray[np.bool_], NDArray[np.bool_]]

_MOST_VALUES = 200
_METHOD = (
    "Newcombe's interval for a difference of shares. Among many topics some differ by chance, so a dot is "
    f"filled only if Fisher's exact test finds it at a false discovery rate of {1 - CONFIDENCE:.0%}."
)

_TITLES = {"language": "Language", "label": "Label", "source": "File", "split": "Split", "date": "Date"}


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


def compare(counted: Counted) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        columns = ["date"] * (counted.dates.dt.normalize().nunique() > 1) + counted.columns()
        column = st.selectbox("Compare by", columns, format_func=counted.column_title, width=200)
        sides = _ask_periods(counted.dates) if column == "date" else _ask_groups(counted, column)
    if sides is None:
        st.info("Choose a first and a last day for both periods.")
        return
    table = compare_groups(counted.topic, *sides)
    st.caption(
        f"A has {sides[0].sum():,} documents and B has {sides[1].sum():,}. "
        f"Lines are {CONFIDENCE:.0%} intervals. Filled dots are clear differences "
        f"({table['clear'].sum()} of {len(table)}); hollow ones may be chance.",
        help=_METHOD,
    )
    titles = {number: shorten(title, 44) for number, title in counted.titles.items()}
    counted.show(comparison_figure(table, titles), table)


def _ask_periods(dates: pd.Series) -> Sides | None:
    days = dates.dt.normalize()
    first, last, day = days.min(), days.max(), pd.Timedelta(days=1)
    middle = min(days.median().normalize(), last - day)
    sides = []
    for name, default in (("Period A", (first, middle)), ("Period B", (middle + day, last))):
        ends = st.date_input(name, default, first, last, format="YYYY-MM-DD")
        if len(ends) == 2:
            sides.append(days.between(*map(pd.Timestamp, ends)).to_numpy())
    return (sides[0], sides[1]) if len(sides) == 2 else None


def _ask_groups(counted: Counted, column: str) -> Sides:
    groups = counted.groups(column, _MOST_VALUES)
    names = groups.categories.tolist()
    first = st.multiselect("Group A", names, names[:1])
    second = st.multiselect(
        "Group B", [name for name in names if name not in first], placeholder="All the rest"
    )
    in_first = groups.isin(first)
    return in_first, groups.isin(second) if second else ~in_first


@dataclass(frozen=True, eq=False)
class Counted:
    """The placed documents that pass the filters."""

    workspace: Workspace
    mask: NDArray[np.bool_]
    topic: pd.Categorical
    titles: dict[int, str]
    names: dict[int, str]

    @classmethod
    def of(cls, workspace: Workspace, topics: Topics) -> Counted:
        mask, topic = placed_topics(topics, workspace.mask)
        return cls(workspace, mask, topic, topic_titles(workspace), topics.names(workspace.reader_language))

    @property
    def dates(self) -> pd.Series:
        return self.workspace.documents["date"][self.mask]

    def columns(self) -> list[str]:
        """Language, and the other columns that divide the project's documents."""
        names = ["label", "source", "split", *self.workspace.corpus.metadata_columns]
        varied = [name for name in names if self._varies(self._column(name))]
        return ["language", *varied] if self._varies(self._column("language")) else [*varied, "language"]

    def groups(self, column: str, most: int = MOST_GROUPS) -> pd.Categorical:
        values = self._column(column)[self.mask]
        return by_language(values.to_numpy(), most) if column == "language" else by_value(values, most)

    @staticmethod
    def column_title(column: str) -> str:
        return _TITLES.get(column, column)

    def show(self, figure: go.Figure, table: pd.DataFrame, **options: Any) -> None:
        """A figure, and a download of its numbers."""
        st.plotly_chart(figure, config=CHART_CONFIG, **options)
        named = table.copy()
        named.insert(table.columns.get_loc("topic") + 1, "topic_name", table["topic"].map(self.names))
        st.download_button(
            "Download these numbers",
            lambda: csv_bytes(named.round(dict.fromkeys(named.select_dtypes("float"), 4)), bom=True),
            file_name="topic-shares.csv",
            mime="text/csv",
            on_click="ignore",
            icon=":material/download:",
        )

    def _column(self, name: str) -> pd.Series:
        if name == "language":
            return pd.Series(self.workspace.posteriors.language, dtype=object)
        return best_labels(self.workspace) if name == "label" else self.workspace.documents[name]

    @staticmethod
    def _varies(column: pd.Series) -> bool:
        return bool((column != column.iat[0]).any())
