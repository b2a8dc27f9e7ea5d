"""Long lists and tables, a page at a time."""

import streamlit as st


def choose_page(items: int, size: int, key: str) -> slice:
    """Return the items to show, and draw a pager if they do not fit. Other page counts start it over."""
    pages = -(-items // size)
    page = st.pagination(pages, key=f"{key}-page-{pages}") if pages > 1 else 1
    return slice((page - 1) * size, min(page * size, items))
