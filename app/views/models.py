"""The models at hand, and the jobs that make new ones."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from mbay_core import model as models
from mbay_core.errors import MBayError, counted
from mbay_core.io import MEGABYTE, UPLOAD_BYTES
from mbay_core.model import PRETRAINED, TRAINING_OPTIONS, ModelSummary
from mbay_core.text import language_name
from mbay_core.training import EXTEND_EPOCHS, TEACHER_LANGUAGES

from ..figures.models import held_out_figure
from ..notices import confirm, errors_shown, show_error, show_notes, show_text, show_warning
from ..project.folders import remove_folder
from ..project.jobs import BusyError, Job, Status, dismiss_ended, list_jobs, start_job
from ..project.models import ShelvedModel, list_models, shelve_model
from ..project.tasks import modelling
from ..safe_text import literal
from ..session import serves_one_user, this_tab
from ..state.workspace import current_workspace
from ..widgets.elements import delete_button, show_chart, switch
from ..widgets.jobs import show_job
from ..widgets.models import (
    ENCODERS,
    LONG_DOCUMENTS,
    TRANSFORMERS,
    check_transformer,
    choose_model,
    download_notice,
    teacher_missing,
    transformer_missing,
    transformer_name,
    transformer_title,
)

_CURVES = {
    "curve": (
        "Held-out bound",
        "How well the model predicts text that it was not trained on.",
        "The variational lower bound on the log-likelihood of held-out rows, in nats a word.",
    ),
    "found": (
        "Translations found",
        "The share of held-out sentences whose translation is the nearest.",
        None,
    ),
}

JOB = "model"
_PARALLEL = (
    "A table with a column of translations for each language code, line-aligned files such as corpus.en and "
    "corpus.de, an OPUS zip, or TMX."
)


def render() -> None:
    st.title("Models", anchor=False)
    st.caption(
        "A model decides which languages and words can be read. A new one never changes an existing model "
        "or project: choose it when you load documents."
    )
    with st.container():
        for job in list_jobs(JOB):
            show_job(job, _job_details)
    workspace = current_workspace()
    with st.container(gap="xsmall"):
        for model in list_models():
            _model_card(model, workspace.project.model_fingerprint if workspace else "")
    _device()
    st.subheader("Make a new model", anchor=False)
    render_forms()


def _device() -> None:
    if (torch := sys.modules.get("torch")) is None:  # it is on its way, and the page need not wait for it
        return
    st.caption(f"Pages compute on {literal(models.describe_device(models.choose_device('auto')))}.")
    if torch.cuda.is_available() and (fault := models.gpu_fault("cuda")):
        show_warning(literal(fault))


def _job_details(job: Job, status: Status) -> None:
    if status.state == "done":
        st.success(f"“{literal(status.result)}” is ready, and listed below.", icon=":material/check:")
    show_notes(status.notes.get("warnings", []))
    for series, (axis, meaning, detail) in _CURVES.items():
        if curve := [point for point in status.notes.get(series, []) if point[2] is not None]:
            epochs, totals, values = map(list, zip(*curve, strict=True))
            show_chart(held_out_figure(epochs, values, totals[0], axis), key=f"curve-{job.folder.name}")
            st.caption(f"{meaning} Higher is better.", help=detail)


def _model_card(model: ShelvedModel, fingerprint_in_use: str) -> None:
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center", key=f"name-{model.folder}"):
            show_text(model.name, limit=80)
            if model.summary and model.summary.fingerprint == fingerprint_in_use:
                st.badge("Used by the open project")
            if model.is_users_own:
                kept = "Projects that were made with it keep working, as each has its own copy."
                delete = partial(remove_folder, model.folder)
                delete_button("model", model.folder.name, model.name, kept, delete)
        if model.summary is None:
            show_error(model.problem)
            return
        summary = model.summary
        show_text(", ".join(sorted(map(language_name, summary.languages))) or _about_transformer(summary))
        facts = " · ".join(_facts(summary))
        if model.is_users_own and serves_one_user():
            facts += f" · in {model.folder}"
        show_text(facts, muted=True)


def _facts(summary: ModelSummary) -> list[str]:
    units = "pieces of words" if summary.encoder == "laser" else "words"
    sizes = [counted(len(summary.languages), "language"), f"{summary.words:,} {units}"]
    return [ENCODERS[summary.encoder], *(sizes if summary.languages else []), f"{summary.dim} dimensions"]


def _about_transformer(summary: ModelSummary) -> str:
    way = LONG_DOCUMENTS.get(str(summary.about.get("long_documents")), "")
    prefixes = summary.about.get("prefixes")
    listed = prefixes.items() if isinstance(prefixes, dict) else ()
    before = "".join(f" Before a {role}: “{text}”." for role, text in listed if text)
    return f"{summary.about.get('name')}. It tries any language; long documents are {way.lower()}.{before}"


def render_forms() -> None:
    forms = {
        "Add a language": _add_language,
        "Adapt to my documents": _adapt,
        "Extend with translations": _extend,
        "Train from scratch": _train,
        "A sentence-transformer": _transformer,
    } | ({"From a folder": _from_folder} if serves_one_user() else {})
    way = switch("How", forms)
    with st.container(border=True), errors_shown():
        forms[way]()


def _add_language() -> None:
    st.markdown(
        "Adds any language that LaBSE knows, in some minutes and with no translations. Its words come "
        "from the open project's documents in that language. If yours is not offered, extend instead."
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
        settings = {"base": str(base.folder), "language": code, "project_id": this_tab().project_id}
        _start(modelling.add_language, f"Adding {language_name(code)}", (), name=name, **settings)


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
        _start(modelling.adapt, f"Adapting to {project.name}", name=name, project_id=project.id)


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
        settings: dict[str, Any] = {"base": str(base.folder), "languages": languages, "name": name}
        settings |= {"paths": _required(paths), "epochs": epochs or EXTEND_EPOCHS}
        _start(modelling.extend, f"Extending with {languages}", inputs, **settings)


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
    epochs, name = _ask_epochs(columns[3]), _ask_name(columns[4], "My model")
    if st.button("Train", type="primary"):
        settings = {"encoder": encoder, "languages": languages, "dim": dim, "epochs": epochs}
        _start(modelling.train, f"Training {name}", inputs, name=name, paths=_required(paths), **settings)


def _transformer() -> None:
    st.markdown("Lists a pretrained sentence-transformer among your models. It is far slower than MBay.")
    if transformer_missing():
        return
    st.caption("The first use of a name downloads that model from huggingface.co. No document is sent.")
    left, middle, right = st.columns(3)
    typed = left.selectbox(
        "Name on huggingface.co" + ", or folder" * serves_one_user(),
        TRANSFORMERS,
        None,
        placeholder="Choose or type",
        accept_new_options=True,
    )
    typed = transformer_name(typed or "")
    way = middle.selectbox("Long documents", list(LONG_DOCUMENTS), format_func=LONG_DOCUMENTS.__getitem__)
    name = _ask_name(right, transformer_title(typed, way) if typed else "")
    prefixes = _ask_prefixes()
    if st.button("Add the model", type="primary", disabled=not typed):
        check_transformer(typed)
        source = PRETRAINED + typed + prefixes
        _start(modelling.add_transformer, f"Adding {name}", name=name, source=source, long_documents=way)


def _ask_prefixes() -> str:
    """Ask for the prefixes, and return them as they follow a model's name."""
    explanation = "Some models need one. For e5, type “query:” and “passage:”."
    labels = {"query": "Prefix of a search query", "document": "Prefix of a document"}
    typed = {
        role: column.text_input(label, placeholder="The model's own, if any", help=explanation).strip()
        for (role, label), column in zip(labels.items(), st.columns(3), strict=False)
    }
    pairs = "&".join(f"{role}={text}" for role, text in typed.items() if text)
    return pairs and f"?{pairs}"


def _from_folder() -> None:
    st.markdown("Copies in a model of any encoder that was made on the command line.")
    with st.form("from-folder", border=False):
        left, right = st.columns([2, 1])
        folder = _as_path(left.text_input("Model folder"))
        name = right.text_input("Name of the new model", placeholder="The folder's", max_chars=200).strip()
        wanted = st.form_submit_button("Add the model", type="primary")
    if wanted:
        if folder is None:
            raise MBayError("Type the model's folder first.")
        shelve_model(folder, name or folder.name)
        confirm("The model was added.")
        st.rerun()


def _ask_parallel(key: str) -> tuple[list[str], list[tuple[str, bytes]]]:
    """Return the paths that the job will read, and the uploads among them."""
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
    if serves_one_user() and (path := _as_path(st.text_input("Or a file or folder on this computer"))):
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


def _ask_epochs(column: Any) -> int | None:
    explanation = "Epochs: how often training goes through the text."
    return column.number_input("Passes", 1, 200, None, placeholder="Usual", help=explanation)


def _ask_name(column: Any, suggestion: str) -> str:
    return column.text_input("Name of the new model", suggestion, max_chars=200).strip() or suggestion


def _has_teacher() -> bool:
    if teacher_missing():
        return False
    st.caption(download_notice())
    return True


def _start(
    function: Callable[..., str], title: str, inputs: Sequence[tuple[str, bytes]] = (), **arguments: Any
) -> None:
    key = f"{JOB}:{arguments['name']}"  # models are made side by side if their names tell them apart
    dismiss_ended(key)
    again = bool(list_jobs(key))
    try:
        start_job(key, title, function, arguments, inputs)
    except BusyError as error:
        raise MBayError(f"{error} To make both models, give this one another name.") from error
    confirm(f"{'This is running already' if again else 'Started'}. Its progress is at the top of this page.")
    st.rerun()
