"""Finding documents by meaning and by their words, and a word's counterparts in other languages."""

import pandas as pd
import streamlit as st

from mbay_core.errors import counted
from mbay_core.model import query_language
from mbay_core.text import language_name

from ..analysis.search import Query, SearchIndex, infer_query
from ..notices import show_text
from ..safe_text import literal
from ..session import this_tab
from ..state.workspace import Workspace, remembered, require_workspace
from ..widgets.choices import kept
from ..widgets.documents import list_documents

_HITS = 100
_SCORE_HELP = (
    "Similarity is the cosine between embeddings: at most 1, and about 0 if unrelated. It is raised for a "
    "document that contains your words, and most for names and codes."
)


def render() -> None:
    st.title("Search", anchor=False)
    workspace = require_workspace("This page finds documents by meaning, whatever their language.")
    if (like := this_tab().like) is not None:
        _like(workspace, like)
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        query = st.text_input(
            "Search in any language",
            placeholder="A word, a name, a question or a “phrase in quotation marks”",
            icon=":material/search:",
            **kept(workspace, "query"),
        ).strip()
        chosen = st.selectbox(
            "Language of the query",
            ["", *sorted(workspace.model_languages, key=language_name)],
            format_func=lambda code: language_name(code) if code else "Automatic",
            width=190,
            **kept(workspace, "query language"),
        )
    if not query:
        st.caption(
            "Results come from every language, ranked by meaning. Those that contain your names and codes "
            "come first, and a phrase in quotation marks must be there as typed. "
            + "A single word also shows its nearest words in the other languages."
            * workspace.is_mbay
        )
        return
    language = chosen or query_language(
        workspace.model, query, workspace.reader_language, likely=workspace.document_languages
    )
    wanted = infer_query(workspace.model, query, language, workspace.inference)
    found = workspace.cached("terms found", wanted.terms, lambda: wanted.found_in(workspace.corpus.own_texts))
    hits = _index(workspace).matching(wanted.meaning, _HITS, workspace.mask, wanted.exactness(found))
    if not found.any():
        wanted.check_found(hits)
    if wanted.meaning.tokens[0] == 1 and all(term.known for term in wanted.terms) and wanted.terms:
        _words(workspace, query, language)
    remarks = []
    if wanted.meaning.placed[0] and workspace.model_summary.languages:
        remarks.append(f"Read as {language_name(language)}.")
    if wanted.terms:
        size = int((found.all(axis=1) & workspace.mask).sum())
        what = "it" if len(wanted.terms) == 1 else "all of your words"
        subject = counted(size, "document") if size else "No document"
        remarks.append(f"{subject} contain{'s' * (size < 2)} {what} as typed.")
    _hits(workspace, hits, " ".join(remarks), wanted)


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
    show_text(workspace.corpus.own_texts.iat[row], limit=500)
    among, languages = workspace.mask, workspace.posteriors.language
    if st.toggle("Other languages only", **kept(workspace, "other languages")):
        among = among & (languages != languages[row])
    _hits(workspace, _index(workspace).like(row, _HITS, among))


def _hits(workspace: Workspace, hits: pd.DataFrame, remark: str = "", query: Query | None = None) -> None:
    if hits.empty:
        st.info(literal(f"{remark} Nothing to list." + " Try without the filters." * bool(workspace.filters)))
        return
    st.caption(literal(f"{remark} The {len(hits):,} nearest documents, the best first."), help=_SCORE_HELP)
    list_documents(workspace, hits["row"].to_numpy(), "hits", hits["score"].to_numpy(), query)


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


@remembered
def _index(workspace: Workspace) -> SearchIndex:
    return SearchIndex.build(workspace.posteriors)
