"""Picking a model, and what a sentence-transformer or the teacher needs first."""

import streamlit as st

from mbay_core.errors import MBayError, counted
from mbay_core.model import PRETRAINED, ModelSummary, is_hub_name
from mbay_core.training import download_needed, has_extra

from ..project.models import list_models, teacher_install_command
from ..session import serves_one_user
from ..state.workspace import current_workspace

ENCODERS = {
    "mbay": "MBay",
    "bicvm-add": "BiCVM ADD",
    "bicvm-bi": "BiCVM BI",
    "laser": "LASER-style",
    "st": "Sentence-transformer",
}
TRANSFORMERS = ("MiniLM", "LaBSE", "distiluse", "stsb-xlm-r")
LONG_DOCUMENTS = {"truncate": "Truncated", "average": "Averaged over chunks"}


def offered_models() -> dict[str, ModelSummary]:
    """Return the default model, the user's own and the open project's, under names that differ."""
    offered: dict[str, ModelSummary] = {}
    for model in list_models():
        if model.summary:
            offered[f"{model.name}, {model.folder.name}" if model.name in offered else model.name] = (
                model.summary
            )
    workspace = current_workspace()
    if workspace and workspace.project.model_fingerprint not in {s.fingerprint for s in offered.values()}:
        offered["The open project's model"] = workspace.model_summary
    return offered


def choose_model(label: str, key: str, only_mbay: bool = False) -> ModelSummary:
    offered = {name: one for name, one in offered_models().items() if one.encoder == "mbay" or not only_mbay}
    if not offered:
        problem = list_models()[0].problem or "This needs an MBay model."
        raise MBayError(f"{problem} Install mbay again, or train a model on the Models page.")

    def describe(name: str) -> str:
        summary = offered[name]
        facts = [ENCODERS[summary.encoder]] * (summary.encoder != "mbay")
        facts += [counted(len(summary.languages), "language")] * bool(summary.languages)
        return f"{name} ({', '.join(facts)})"

    return offered[st.selectbox(label, list(offered), format_func=describe, key=key)]


def transformer_missing() -> bool:
    """If sentence-transformers cannot be used, say how to install them."""
    if missing := not has_extra(["sentence_transformers"]):
        st.info(
            "Sentence-transformers need the extra “teacher”. Run this in a terminal, then reload the page:"
        )
        st.code(teacher_install_command(), language=None, wrap_lines=True)
    return missing


def teacher_missing() -> bool:
    """If languages and words cannot be added, say how to install what that needs."""
    if command := teacher_install_command():
        st.info("This needs the extra “teacher”. Run this in a terminal, then reload the page:")
        st.code(command, language=None, wrap_lines=True)
    return bool(command)


def download_notice() -> str:
    if (megabytes := download_needed()) is None:
        return "Nothing is downloaded, and no document is sent."
    return f"This first downloads LaBSE ({megabytes:,} MB) from huggingface.co, once. No document is sent."


def transformer_name(typed: str) -> str:
    """Drop the quotes of a copied path, or the prefix of the command line."""
    return typed.strip().strip("\"'").removeprefix(PRETRAINED)


def transformer_title(name: str, long_documents: str) -> str:
    return f"{name}, {LONG_DOCUMENTS[long_documents].lower()}"


def check_transformer(name: str) -> None:
    """A job starts in an empty folder, so a name of this shape cannot lead to the server's files."""
    if not serves_one_user() and not is_hub_name(name.partition("?")[0]):
        raise MBayError(
            "While the dashboard is served to others, it reads no folder of the server. "
            "Give the model's name on huggingface.co, such as LaBSE."
        )
