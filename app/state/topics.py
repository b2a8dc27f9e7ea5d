"""The open project's topics, for every page."""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn

import streamlit as st

from ..notices import confirm
from .workspace import Workspace

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics


def current_topics(workspace: Workspace) -> Topics | None:
    """None until topics are found. Documents added since then are assigned to them."""
    if not workspace.revision("topics"):
        return None
    from mbay_core.topics.saving import MATERIAL_PART, STEPS_PART, read_material, read_topics

    material = workspace.part(
        MATERIAL_PART,
        lambda bundle: read_material(bundle, workspace.stored_model, workspace.corpus, workspace.posteriors),
    )
    if material is None:
        return None
    return workspace.part(STEPS_PART, lambda bundle: read_topics(bundle, workspace.stored_model, material))


def save_topics(workspace: Workspace, topics: Topics, message: str = "") -> NoReturn:
    """Store the topics, say so, and start the page over."""
    from mbay_core.topics.saving import STEPS_PART, steps_bundle, topic_parts

    before = current_topics(workspace)
    same_material = before is not None and before._material is topics._material
    workspace.save_parts({STEPS_PART: steps_bundle(topics)} if same_material else topic_parts(topics))
    if message:
        confirm(message)
    st.rerun()
