"""The open project's name, the filters that apply on every page, and the reader's language."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from mbay_core.errors import counted
from mbay_core.text import language_name
from mbay_core.tone import TONES

from ..analysis.overview import Filters, filter_choices
from ..analysis.tones import TONE_PART, document_tones
from ..notices import show_text
from ..safe_text import literal, shorten
from ..session import this_tab
from ..state.tones import current_tones, shows_tone
from ..state.topics import LEVELS, chosen_weights, counting, current_topics, current_weights
from ..state.workspace import Workspace
from .choices import date_limits, kept
from .levels import column_title


def render_sidebar(workspace: Workspace) -> None:
    with st.container(key="open-project", gap=None):
        show_text(workspace.project.name, limit=60)
        count = st.empty()
    active = sum(bool(value) for key, value in st.session_state.items() if str(key).startswith("filter:"))
    active += bool(counting().only) + bool(counting().only_tones)
    # Another label would make it a new widget, and drop whatever is being typed into it.
    if active:
        st.html(f"<style>.st-key-filter-popover button p::after {{ content: ' ({active})'; }}</style>")
    popover = st.popover(
        "Filters", icon=":material/filter_list:", width="stretch", key="filter-popover", on_change="rerun"
    )
    with popover:
        on_top = st.container()
        filters = _ask_filters(workspace)
        # Reading the topics loads the model, which the first screen must not wait for.
        with on_top:
            if popover.open or counting().only:
                filters = _ask_topics(workspace, filters)
            if popover.open or counting().only_tones:
                filters = _ask_tones(workspace, filters)
        this_tab().filters = filters
        st.button("Clear filters", on_click=_clear_filters, disabled=not active)
    total, shown = len(workspace.project), int(workspace.mask.sum())
    census = f"{shown:,} of " * bool(workspace.filters) + counted(total, "document")
    if weights := literal(shorten(chosen_weights(workspace), 30)):
        lacking = f". :orange[**Not weighted**: some have no {weights}]"
        census += f", weighted by {weights}" if current_weights(workspace) else lacking
    count.caption(census)

    st.session_state["reader_language"] = workspace.reader_language
    st.selectbox(
        "Show topic words in",
        sorted(workspace.word_languages, key=language_name),
        format_func=language_name,
        key="reader_language",
        on_change=lambda: this_tab().prefer("reader language", st.session_state["reader_language"]),
        help=word_languages_help(workspace),
    )


def word_languages_help(workspace: Workspace) -> str:
    if workspace.is_mbay:
        return "Any language of the model will do, also one that none of the documents is written in."
    return "This encoder has no word parameters, so topics have words only in the documents' languages."


def _ask_filters(workspace: Workspace) -> Filters:
    # A button that leads to another page would otherwise drop the values.
    def keeping(name: str) -> dict[str, Any]:
        return kept(workspace, f"filter:{name}")

    phrase = st.text_input("Text contains", **keeping("phrase"))
    choices = workspace.cached("choices", (), lambda: filter_choices(workspace.corpus, workspace.posteriors))
    values = []
    for name, options in choices.items():
        chosen = st.multiselect(
            literal(shorten(column_title(name), 40)),
            options,
            format_func=partial(_spelled, name),
            placeholder="All",
            select_all=False,
            **keeping(f"column:{name}"),
        )
        if chosen:
            values.append((name, tuple(chosen)))
    days = None
    dates = workspace.documents["date"].dropna()
    if len(dates):
        first, last = dates.min().date(), dates.max().date()
        limits = date_limits(workspace)
        left, right = st.columns(2)
        start = left.date_input("From", None, **keeping("from"), **limits)
        end = right.date_input("To", None, **keeping("to"), **limits)
        days = (start or first, end or last) if start or end else None
    return Filters(tuple(values), days, phrase.strip())


def _ask_topics(workspace: Workspace, filters: Filters) -> Filters:
    """Offer the themes or the topics, as the tab shows them. Those chosen stay when the level changes."""
    if (topics := current_topics(workspace)) is None:
        return filters
    state, language = counting(), workspace.reader_language
    titles = {
        (kind, number): f"{kind} {number} · {shorten(name, 60)}"
        for kind in LEVELS
        for number, name in topics.names(language, level=kind).items()
    }
    state.only = tuple(choice for choice in state.only if choice in titles)
    kind = state.level
    choices = {title: choice for choice, title in titles.items() if choice[0] == kind or choice in state.only}
    st.session_state["only-topics"] = [titles[choice] for choice in state.only]
    st.multiselect(
        f"Main {kind}",
        list(choices),
        placeholder="All",
        select_all=False,
        key="only-topics",
        on_change=lambda: setattr(state, "only", tuple(choices[t] for t in st.session_state["only-topics"])),
    )
    if not state.only:
        return filters
    inside = np.any([topics.assigned[kind] == number for kind, number in state.only], axis=0)
    chosen = tuple(titles[choice] for choice in state.only)
    return replace(filters, topics=chosen, revision=workspace.revision("topics"), among=inside)


def _ask_tones(workspace: Workspace, filters: Filters) -> Filters:
    state = counting()
    if not shows_tone(workspace):
        state.only_tones = ()
        return filters
    st.session_state["only-tones"] = list(state.only_tones)
    st.multiselect(
        "Tone of the whole document",
        TONES,
        placeholder="All",
        select_all=False,
        key="only-tones",
        on_change=lambda: setattr(state, "only_tones", tuple(st.session_state["only-tones"])),
    )
    if not state.only_tones:
        return filters
    inside = document_tones(current_tones(workspace), len(workspace.project)).isin(state.only_tones)
    revision = max(filters.revision, workspace.revision(TONE_PART))
    return replace(filters, tones=state.only_tones, revision=revision, among=filters.among & inside)


def _clear_filters() -> None:
    counting().only, counting().only_tones = (), ()
    for key, value in list(st.session_state.items()):
        if str(key).startswith("filter:"):
            st.session_state[key] = type(value)() if isinstance(value, str | list) else None


def _spelled(column: str, value: str) -> str:
    return (language_name(value) if value else "(unknown)") if column == "language" else value or "(empty)"
