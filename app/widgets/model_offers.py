"""The Overview's offers of a better model: one with the missing languages, or the present starter."""

import pandas as pd
import streamlit as st

from mbay_core import topics
from mbay_core.assets import starter_folder
from mbay_core.errors import counted
from mbay_core.model import describe_model
from mbay_core.text import embedding_language, language_code, language_name
from mbay_core.training import TEACHER_LANGUAGES

from ..analysis.overview import lacks_language
from ..notices import confirm, show_warning
from ..project.models import has_older_starter
from ..project.tasks import embedding
from ..safe_text import literal
from ..session import open_in_this_tab
from ..state.topics import current_topics, emptied_groups
from ..state.workspace import Workspace, remembered
from .jobs import run_in_background, watch_job
from .models import download_notice, teacher_missing


def offer_languages(workspace: Workspace) -> None:
    def finished(embedded: int) -> None:
        confirm(f"{counted(embedded, 'document')} embedded. Your topics and labels are kept.")

    key = f"languages-{workspace.project.id}"
    status = watch_job(key, finished)
    if not workspace.is_mbay or (status and status.state == "running"):
        return
    waiting = {code: size for code, size in _waiting(workspace).items() if code in TEACHER_LANGUAGES}
    hosts = {
        code: embedding_language(code, TEACHER_LANGUAGES)
        for code in _waiting(workspace)
        if language_code(code)
    }
    if others := [code for code, host in hosts.items() if host not in TEACHER_LANGUAGES]:
        st.caption(f"Adding {_names(others)} takes translations: see “Extend” on the Models page.")
    if not waiting:
        return
    with st.container(border=True):
        st.markdown(f"**Embed {counted(sum(waiting.values()), 'document')} in {_names(list(waiting))}**")
        st.markdown(
            "This project's model learns their words, which takes some minutes in the background. Your "
            "topics, edits and labels stay. A saved UMAP map and transfer results are dropped."
        )
        if teacher_missing():
            return
        st.caption(download_notice())
        languages = list(waiting)
        if len(waiting) > 1:
            languages = st.multiselect(
                "Languages to add",
                languages,
                languages,
                format_func=lambda code: f"{language_name(code)} ({waiting[code]:,})",
                help="A language with few documents may be a mistake of detection: see “Skipped” below.",
            )
        if st.button(f"Add {_names(languages) or 'languages'}", type="primary", disabled=not languages):
            arguments = {"project_id": workspace.project.id, "languages": languages}
            run_in_background(key, f"Adding {_names(languages)}", embedding.add_languages, **arguments)


def offer_starter(workspace: Workspace) -> None:
    def finished(project_id: str) -> None:
        open_in_this_tab(project_id)
        confirm("This is the project on the new starter. The old one is still under Projects.")

    key = f"starter-{workspace.project.id}"
    status = watch_job(key, finished)
    if not has_older_starter(workspace.model_summary) or (status and status.state == "running"):
        return
    languages = describe_model(starter_folder()).languages
    gained = sum(
        size for code, size in _waiting(workspace).items() if embedding_language(code, languages) in languages
    )
    lost = [code for code in workspace.document_languages if code not in languages]
    with st.expander(f"A newer starter reads {len(languages)} languages", expanded=bool(gained)):
        st.markdown(
            f"It would also embed {counted(gained, 'document')} that this project cannot. "
            * bool(gained)
            + "Carrying over makes a copy of this project with the new starter, and with your topics' names, "
            "your labels and your answers. Some documents will change topic or predicted label. This project "
            "stays as it is, and nothing is downloaded."
            + f" The copy will lack {_names(lost)} until you add that again."
            * bool(lost)
        )
        if (emptied := emptied_groups(workspace)) and (own := current_topics(workspace)):
            show_warning(
                literal(f"No text is left in {topics.listed(own, emptied)}, so the copy will lack that.")
            )
        if st.button("Carry this project over"):
            run_in_background(
                key, "Carrying the project over", embedding.carry_over, project_id=workspace.project.id
            )


@remembered
def _waiting(workspace: Workspace) -> dict[str, int]:
    """Return how many documents each missing language has, the commonest first."""
    posteriors = workspace.posteriors
    return pd.Series(posteriors.language[lacks_language(posteriors)]).value_counts().to_dict()


def _names(codes: list[str]) -> str:
    names = list(map(language_name, codes))
    if len(names) > 3:
        return f"{len(names)} languages"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
