"""The pages, and ways from one to another. Each is `views/<view>.py`, imported when it is first shown."""

import sys
import threading
from contextlib import nullcontext
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

import streamlit as st


class View(NamedTuple):
    section: str
    title: str
    icon: str


VIEWS = {
    "home": View("", "Projects", "home"),
    "load": View("", "Load documents", "upload_file"),
    "overview": View("Explore", "Overview", "fact_check"),
    "topics": View("Explore", "Topics", "category"),
    "codebook": View("Explore", "Codebook", "menu_book"),
    "tone": View("Explore", "Tone", "thumbs_up_down"),
    "map": View("Explore", "Map", "scatter_plot"),
    "search": View("Explore", "Search", "search"),
    "trends": View("Explore", "Trends", "trending_up"),
    "ratings": View("Explore", "Ratings", "star"),
    "classify": View("Label", "Classify", "label"),
    "review": View("Label", "Review", "rate_review"),
    "transfer": View("Label", "Transfer", "grid_on"),
    "export": View("More", "Export", "download"),
    "models": View("More", "Models", "model_training"),
}


# Two threads that import parts of one library at once can each get it half made.
_IMPORTING = threading.Lock()


def view_module(view: str) -> ModuleType:
    name = f"{__package__}.views.{view}"
    with nullcontext() if name in sys.modules else _IMPORTING:
        return import_module(name)


def page(view: str) -> st.Page:
    def render() -> None:
        view_module(view).render()

    _, title, icon = VIEWS[view]
    return st.Page(render, title=title, icon=f":material/{icon}:", url_path=view, default=view == "home")


def page_link(view: str, label: str | None = None) -> None:
    st.page_link(page(view), label=label or f"Go to {VIEWS[view].title}")


def go_to(view: str) -> None:
    st.switch_page(page(view))
