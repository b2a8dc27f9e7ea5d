"""Finding documents by meaning, and a word's counterparts in other languages."""

import numpy as np
import pandas as pd
import streamlit as st

from mbay_core.explore.search import SearchIndex, containing, infer_query
from mbay_core.model.language_guess import query_language
from mbay_core.text.languages import language_name

from ..notices import errors_shown, show_text
from ..safe_text import literal
from ..session import this_tab
from ..state.workspace import Workspace, require_workspace
from ..widgets.documents import list_documents

_HITS = 100
_QUERY, _LANGUAGE, _EXACT = "search:query", "search:language", "search:exact"
_EXACT_HELP = "Keep only documents that contain the query as typed. Good for names and codes."


def render() -> None:
    st.title("Search", anchor=False)
    workspace = require_workspace("This page finds documents by meaning, whatever their language.")
    if (like := this_tab().like) is not None:
        _like(workspace, like)
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        query = st.text_input(
            "Search in any language",
            placeholder="A word, a question or a whole paragraph",
            icon=":material/search:",
            key=_QUERY,
            persist_state="session",
        ).strip()
        chosen = st.selectbox(
            "Language of the query",
            ["", *sorted(workspace.model_languages, key=language_name)],
            format_func=lambda code: language_name(code) if code else "Automatic",
            width=190,
            key=_LANGUAGE,
            persist_state="session",
        )
        exact = st.toggle("Exact phrase", help=_EXACT_HELP, key=_EXACT, persist_state="session")
    if not query:
        st.caption(
            "Results come from every language, ranked by meaning, and need not contain your words. "
            + "A single word also shows its nearest words in the other languages." * workspace.is_mbay
        )
        return
    language = chosen or query_language(workspace.model, query, workspace.reader_language)
    wanted = None
    with errors_shown():
        wanted = infer_query(workspace.model, query, language, workspace.inference)
    if wanted is None or exact:
        among = workspace.mask & containing(workspace.documents["text"], query)
        rows = np.flatnonzero(among)
        if wanted is not None:
            ranked = _index(workspace).matching(wanted, len(rows), among)["row"].to_numpy()
            rows = np.concatenate([ranked, np.setdiff1d(rows, ranked)])
        st.caption(f"Documents that contain the query as typed: {len(rows):,}.")
        list_documents(workspace, rows, "hits")
        return
    if wanted.tokens[0] == 1 and workspace.is_mbay:
        _words(workspace, query, language)
    _hits(
        workspace,
        _index(workspace).matching(wanted, _HITS, workspace.mask),
        f"Read as {language_name(language)}." if workspace.model_summary.languages else "",
    )


def prepare(workspace: Workspace) -> None:
    _index(workspace)
    query_language(workspace.model, "a", workspace.reader_language)  # reads the words of every language


def _like(workspace: Workspace, row: int) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Documents like this one", anchor=False)
        st.button(
            "Back to the search",
            icon=":material/arrow_back:",
            on_click=setattr,
            args=(this_tab(), "like", None),
        )
    show_text(workspace.documents["text"].iat[row], limit=500)
    among, languages = workspace.mask, workspace.posteriors.language
    if st.toggle("Other languages only"):
        among = among & (languages != languages[row])
    _hits(workspace, _index(workspace).like(row, _HITS, among))


def _hits(workspace: Workspace, hits: pd.DataFrame, remark: str = "") -> None:
    if hits.empty:
        st.info("No document to list. Loosen or clear the filters in the sidebar.")
        return
    st.caption(
        literal(f"{remark} The {len(hits):,} nearest documents, the nearest first."),
        help="Similarity is the cosine between embeddings: at most 1, and about 0 if unrelated.",
    )
    list_documents(workspace, hits["row"].to_numpy(), "hits", hits["score"].to_numpy())


def _words(workspace: Workspace, word: str, source: str) -> None:
    others = [code for code in workspace.model_languages if code != source]
    in_use = {*pd.unique(workspace.posteriors.language), workspace.reader_language}
    if not others or (lexicon := workspace.model.lexicon) is None:
        return
    with st.expander("Nearest words in other languages", expanded=True):
        table, targets = st.empty(), [code for code in others if code in in_use]
        if not targets or (len(targets) < len(others) and st.toggle("All languages of the model")):
            targets = others
        found = lexicon.nearest_words(word, source, targets, top=6)
        lines = found.groupby("language", sort=False)["word"].agg(", ".join)
        table.text("\n".join(f"{language_name(code)}: \u2068{words}\u2069" for code, words in lines.items()))


def _index(workspace: Workspace) -> SearchIndex:
    return workspace.cached("search index", (), lambda: SearchIndex.build(workspace.posteriors))
