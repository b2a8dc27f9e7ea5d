"""Downloading a project as one file."""

import io
import re
from typing import Literal

import streamlit as st

from ..project.home import SUFFIX, export_project
from ..project.project import Project


def file_stem(project: Project) -> str:
    """The project's name, as every system allows it in the name of a file."""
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
