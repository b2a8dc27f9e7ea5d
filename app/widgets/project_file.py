"""Downloading a project as one file, and rescuing one that is damaged."""

import io
import re
from collections.abc import Iterable
from typing import Any

import streamlit as st

from mbay_core.errors import listing

from ..notices import confirm, errors_shown, show_error
from ..project.home import SUFFIX, export_project, rescue_project
from ..project.project import Project
from .elements import download

_PARTS = {"labelling": "labels", "topic-material": "topics", "comparison": "comparison of models"}
_HELP = (
    "One file with the documents, topics, labels and model (of a sentence-transformer, its name). "
    "It opens on any machine that has mbay."
)


def file_stem(project: Project) -> str:
    """Return the project's name as every system allows it in the name of a file."""
    return re.sub(r"""[\s<>:"'/\\|?*.\x00-\x1f]+""", "-", project.name[:60]).strip("-") or "project"


def project_download(project: Project, label: str, **looks: Any) -> None:
    def pack() -> bytes:
        stream = io.BytesIO()
        export_project(project, stream)
        return stream.getvalue()

    download(label, pack, file_stem(project) + SUFFIX, key=f"export-{project.id}", help=_HELP, **looks)


def offer_rescue(project_id: str, damaged: Iterable[str], meanwhile: str = "") -> None:
    names = listing(dict.fromkeys(_PARTS.get(part, part) for part in damaged))
    show_error(f"Some saved work is damaged: {names}. {meanwhile} Restore a copy, or rescue the rest.")
    if st.button(
        "Rescue the rest",
        key=f"rescue-{project_id}",
        help="Drops the damaged work for good. The documents and all other work stay.",
    ):
        with errors_shown():
            rescue_project(project_id)
            confirm("The damaged work was dropped, and the project is whole again.")
            st.rerun()
