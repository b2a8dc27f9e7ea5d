"""Choices that outlast a visit to another page, and filters that change what there is to choose from."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import streamlit as st

from ..state.workspace import Workspace


def kept(workspace: Workspace, name: str) -> dict[str, Any]:
    """Return the arguments that make a widget keep its value, for each project apart."""
    return {"key": f"{name}:{workspace.project.id}", "persist_state": "session"}


def choose_several(
    workspace: Workspace,
    name: str,
    label: str,
    options: Sequence[Any],
    default: Sequence[Any] = (),
    **looks: Any,
) -> list[Any]:
    """Draw a multiselect in which what is chosen stays on offer, though the options change."""
    keeping = kept(workspace, name)
    offered = list(dict.fromkeys([*options, *st.session_state.get(keeping["key"], ())]))
    return st.multiselect(label, offered, default, **keeping, **looks)


def date_limits(workspace: Workspace) -> dict[str, Any]:
    """Return a date field's limits. They span whole years, so that a period can end with its month."""
    dates = workspace.documents["date"]
    return {
        "min_value": date(max(dates.min().year - 1, date.min.year), 1, 1),
        "max_value": date(min(dates.max().year + 1, date.max.year), 12, 31),
        "format": "YYYY-MM-DD",
    }
