"""Streamlit's elements as every page uses them."""

from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mbay_core.io import Corpus, csv_bytes
from mbay_core.text import language_name

from ..notices import confirm, errors_shown, show_text
from ..safe_text import shorten
from ..state.workspace import empty_state

# The logo is a link to another host. `autosizable` gives a `heavy_figure` its width from the start.
_CHART_CONFIG = {"displaylogo": False, "autosizable": True}
TEXT_COLUMN = st.column_config.TextColumn("Text", width="large")
PROBABILITY_COLUMN = st.column_config.ProgressColumn("Probability", format="%.2f", max_value=1)


def page_title(title: str) -> DeltaGenerator:
    """Draw a page's title, and return its row, which has room for controls."""
    header = st.container(horizontal=True, vertical_alignment="center")
    header.title(title, anchor=False)
    return header


def nothing_passes() -> NoReturn:
    empty_state("No document passes the filters", "Loosen or clear the filters in the sidebar.")


def switch(label: str, options: Iterable[Any], default: Any = None, titled: bool = False, **more: Any) -> Any:
    """Draw a row of buttons of which one is always on: at first the `default`, or else the first."""
    options = list(options)
    more |= {"required": True, "label_visibility": "visible" if titled else "collapsed"}
    return st.segmented_control(label, options, default=default or options[0], **more)


def choose_language(label: str, codes: Iterable[str], first: str | None = None, **more: Any) -> str | None:
    """Offer languages by name. None stands for detecting the language."""
    codes, more = sorted(codes, key=language_name), {"placeholder": "Detect the language"} | more
    index = codes.index(first) if first in codes else None
    return st.selectbox(label, codes, index, format_func=language_name, **more)


def choose_page(items: int, size: int, key: str) -> slice:
    """Return the items to show, and draw a pager if they do not fit. Other page counts start it over."""
    pages = -(-items // size)
    page = st.pagination(pages, key=f"{key}-page-{pages}") if pages > 1 else 1
    return slice((page - 1) * size, min(page * size, items))


def show_chart(figure: go.Figure, *, tools: bool | str = False, **more: Any) -> None:
    """Draw a figure. Plotly's `tools` show always, never or on "hover"."""
    st.plotly_chart(figure, config=_CHART_CONFIG | {"displayModeBar": tools}, **more)


def with_texts(table: pd.DataFrame, documents: pd.DataFrame, limit: int = 1000) -> pd.DataFrame:
    """Add the ids and the shortened texts of `documents`, which has a row for each of the table's."""
    both = zip(Corpus(documents).own_texts, documents["text"], strict=True)
    texts = [shorten(own or whole, limit) for own, whole in both]
    return table.assign(id=documents["id"].to_numpy(), text=texts)


def show_columns(table: pd.DataFrame, columns: dict[str, Any], **more: Any) -> Any:
    """Show these columns of a table, each with its title or configuration."""
    more.setdefault("placeholder", "")
    return st.dataframe(table[list(columns)], column_config=columns, hide_index=True, **more)


def download(label: str, make: Callable[[], bytes], name: str, **more: Any) -> None:
    """Offer a file. `make` runs on the click, in a thread that cannot use the session's state."""
    st.download_button(label, make, file_name=name, on_click="ignore", icon=":material/download:", **more)


def download_csv(label: str, table: Callable[[], pd.DataFrame], name: str) -> None:
    download(label, lambda: csv_bytes(table()), name, mime="text/csv")


def delete_button(kind: str, key: str, name: str, consequence: str, delete: Callable[[], None]) -> None:
    """Offer to delete a project or a model, and ask once more before doing so."""

    @st.dialog(f"Delete this {kind}?")
    def ask() -> None:
        show_text(name, limit=200)
        st.markdown(consequence)
        with st.container(horizontal=True), errors_shown():
            if st.button("Keep it"):
                st.rerun()
            if st.button("Delete for good", type="primary"):
                delete()
                confirm(f"The {kind} was deleted.")
                st.rerun()

    if st.button("Delete", key=f"delete-{key}", icon=":material/delete:", type="tertiary"):
        ask()
