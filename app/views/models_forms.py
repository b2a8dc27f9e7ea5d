"""The ways to make a model."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import streamlit as st

from mbay_core._errors import MBayError
from mbay_core.corpus._limits import MEGABYTE, UPLOAD_BYTES
from mbay_core.model._card import PRETRAINED, TRAINING_OPTIONS
from mbay_core.model._teacher import TEACHER_LANGUAGES
from mbay_core.project._jobs import start_job
from mbay_core.project._models import shelve_model, teacher_install_command
from mbay_core.text._languages import language_name

from ..model_choice import (
    ENCODERS,
    LONG_DOCUMENTS,
    TRANSFORMERS,
    check_transformer,
    choose_model,
    transformer_missing,
    transformer_name,
    transformer_title,
)
from ..notices import confirm, errors_shown
from ..serving import server_paths_allowed
from ..state import current_workspace

JOB = "model"
_PARALLEL = (
    "A table with a column of translations for each language code, line-aligned files such as corpus.en and "
    "corpus.de, an OPUS zip, or TMX."
)


def render_forms() -> None:
    forms = {
        "Add a language": _add_language,
        "Adapt to my documents": _adapt,
        "Extend with translations": _extend,
        "Train from scratch": _train,
        "A sentence-transformer": _transformer,
    } | ({"From a folder": _from_folder} if server_paths_allowed() else {})
    way = st.segmented_control(
        "How", list(forms), default="Add a language", required=True, label_visibility="collapsed"
    )
    with st.container(border=True), errors_shown():
        forms[way]()


def _add_language() -> None:
    st.markdown(
        "Adds a language in a few minutes, with no translations. If yours is not offered, extend instead."
    )
    if not _has_teacher():
        return
    left, middle, right = st.columns(3)
    with left:
        base = choose_model("Start from", "add-base", only_mbay=True)
    offered = sorted(TEACHER_LANGUAGES - set(base.languages), key=language_name)
    code = middle.selectbox("Language to add", offered, index=None, format_func=language_name)
    name = _ask_name(right, f"With {language_name(code)}" if code else "")
    if st.button("Add the language", type="primary", disabled=not code) and code:
        settings = {"base": str(base.folder), "language": code, "project_id": st.session_state.get("project")}
        _start("add_language", f"Adding {language_name(code)}", (), name=name, **settings)


def _adapt() -> None:
    st.markdown("Teaches a model the open project's frequent unknown words, such as drug names or products.")
    if not _has_teacher():
        return
    if (workspace := current_workspace()) is None:
        st.info("Open the project whose words the model should learn.")
        return
    if not workspace.is_mbay:
        st.info("Only an MBay model can learn new words, and the open project uses another encoder.")
        return
    project = workspace.project
    name = _ask_name(st, f"Adapted to {project.name}")
    if st.button("Adapt the project's model", type="primary"):
        _start("adapt", f"Adapting to {project.name}", name=name, project_id=project.id)


def _extend() -> None:
    st.markdown("Adds any language for which you have translations into one that the model knows.")
    paths, inputs = _ask_parallel("extend")
    columns = st.columns([3, 3, 1.4, 3])
    with columns[0]:
        base = choose_model("Start from", "extend-base", only_mbay=True)
    languages = columns[1].text_input("Languages to add", placeholder="sw, Hausa").strip()
    epochs, name = _ask_epochs(columns[2]), _ask_name(columns[3], "Extended model")
    if st.button("Extend", type="primary"):
        if not languages:
            raise MBayError("Name the languages to add, such as sw or Swahili.")
        settings = {"base": str(base.folder), "languages": languages, "epochs": epochs}
        _start("extend", f"Extending with {languages}", inputs, name=name, paths=_required(paths), **settings)


def _train() -> None:
    st.markdown("Makes a model from your translations alone. It takes tens of thousands of sentence pairs.")
    paths, inputs = _ask_parallel("train")
    columns = st.columns([2.2, 3, 1.9, 1.9, 3])
    encoder = columns[0].selectbox(
        "Encoder",
        list(TRAINING_OPTIONS),
        format_func=ENCODERS.__getitem__,
        help="The others are there to be compared with MBay, on the Transfer page.",
    )
    languages = columns[1].text_input("Languages", placeholder="All that the text has").strip() or None
    dim = columns[2].number_input(
        "Dimensions", 2, 1024, None, 16, placeholder="Usual", help="K, the length of a document's vector."
    )
    epochs, name = _ask_epochs(columns[3], None), _ask_name(columns[4], "My model")
    if st.button("Train", type="primary"):
        settings = {"encoder": encoder, "languages": languages, "dim": dim, "epochs": epochs}
        _start("train", f"Training {name}", inputs, name=name, paths=_required(paths), **settings)


def _transformer() -> None:
    st.markdown("Lists a pretrained sentence-transformer among your models. It is far slower than MBay.")
    if transformer_missing():
        return
    st.caption("The first use of a name downloads that model from huggingface.co. No document is sent.")
    left, middle, right = st.columns(3)
    typed = left.selectbox(
        "Name on huggingface.co" + ", or folder" * server_paths_allowed(),
        TRANSFORMERS,
        None,
        placeholder="Choose or type",
        accept_new_options=True,
    )
    typed = transformer_name(typed or "")
    way = middle.selectbox("Long documents", list(LONG_DOCUMENTS), format_func=LONG_DOCUMENTS.__getitem__)
    name = _ask_name(right, transformer_title(typed, way) if typed else "")
    if st.button("Add the model", type="primary", disabled=not typed):
        check_transformer(typed)
        _start("add_transformer", f"Adding {name}", name=name, source=PRETRAINED + typed, long_documents=way)


def _from_folder() -> None:
    st.markdown("Copies in a model of any encoder that was made on the command line.")
    left, right = st.columns([2, 1])
    folder = _as_path(left.text_input("Model folder"))
    name = _ask_name(right, folder.name if folder else "")
    if st.button("Add the model", type="primary", disabled=not folder) and folder:
        shelve_model(folder, name)
        confirm("The model was added.")
        st.rerun()


def _ask_parallel(key: str) -> tuple[list[str], list[tuple[str, bytes]]]:
    """The paths that the job will read, and the uploads among them."""
    uploads = st.file_uploader(
        "Parallel text",
        accept_multiple_files=True,
        max_upload_size=UPLOAD_BYTES // MEGABYTE,
        help=_PARALLEL,
        key=f"{key}-uploads",
    )
    inputs = [(Path(upload.name).name, upload.getvalue()) for upload in uploads]
    paths = [name for name, _ in inputs]
    if len({name.casefold() for name in paths}) < len(paths):
        raise MBayError("Two of the files have the same name. Remove or rename one.")
    if server_paths_allowed() and (path := _as_path(st.text_input("Or a file or folder on this computer"))):
        paths.append(str(path))
    return paths, inputs


def _required(paths: list[str]) -> list[str]:
    if not paths:
        raise MBayError(f"Give some parallel text first. {_PARALLEL}")
    return paths


def _as_path(typed: str) -> Path | None:
    if not (typed := typed.strip().strip("\"'")):
        return None
    with suppress(RuntimeError):  # ~name, where there is no such user
        return Path(typed).expanduser().absolute()
    return Path(typed).absolute()


def _ask_epochs(place: Any, usual: int | None = 8) -> int | None:
    explanation = "Epochs: how often training goes through the text."
    return place.number_input("Passes", 1, 200, usual, placeholder="Usual", help=explanation)


def _ask_name(place: Any, suggestion: str) -> str:
    return place.text_input("Name of the new model", suggestion, max_chars=200).strip() or suggestion


def _has_teacher() -> bool:
    if command := teacher_install_command():
        st.info("This needs the extra “teacher”. Run this in a terminal, then reload the page:")
        st.code(command, language=None, wrap_lines=True)
    else:
        st.caption(
            "The first use downloads the teacher (about 500 MB) from huggingface.co. No document is sent."
        )
    return not command


def _start(function: str, title: str, inputs: Sequence[tuple[str, bytes]] = (), **arguments: Any) -> None:
    start_job(JOB, title, f"mbay_core.project._model_jobs:{function}", arguments, inputs)
    confirm("Started. Its progress is at the top of this page.")
    st.rerun()
