"""Downloading a project as one file, and rescuing one that is damaged."""

import io
import re
from collections.abc import Iterable
from typing import Literal

import streamlit as st

from mbay_core.errors import listing

from ..notices import confirm, errors_shown, show_error
from ..project.home import SUFFIX, export_project, rescue_project
from ..project.project import Project

_PARTS = {"labelling": "labels", "topic-material": "topics", "comparison": "comparison of models"}


def file_stem(project: Project) -> str:
    """Return the project's name as every system allows it in the name of a file."""
    return re.sub(r"""[\s<>:"'/\\|?*.\x00-\x1f]+""", "-", project.name[:60]).strip("-") or "project"


def project_download(
    project: Project, label: str, type: Literal["secondary", "tertiary"] = "secondary"
) -> None:
    def pack() -> bytes:
        stream = io.BytesIO()
        export_project(project, stream)
        return stream.getvalue()

    st.download_button(
        label,
        pack,
        file_name=file_stem(project) + SUFFIX,
        mime="application/octet-stream",
        key=f"export-{project.id}",
        help="One file with the documents, topics, labels and model (of a sentence-transformer, its name). "
        "It opens on any machine that has mbay.",
        on_click="ignore",
        icon=":material/download:",
        type=type,
    )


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
