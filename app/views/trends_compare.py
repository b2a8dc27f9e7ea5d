"""Two groups or periods, side by side."""

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

from mbay_core.topics._shares import CONFIDENCE, compare_groups

from ..figures.trends import comparison_figure
from ..safe_text import shorten
from .trends_counted import Counted

Sides = tuple[NDArray[np.bool_], NDArray[np.bool_]]

_MOST_VALUES = 200
_METHOD = (
    "Newcombe's interval for a difference of shares. Among many topics some differ by chance, so a dot is "
    f"filled only if Fisher's exact test finds it at a false discovery rate of {1 - CONFIDENCE:.0%}."
)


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
