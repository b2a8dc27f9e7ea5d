"""A rating's scale: what was found, what is left out, and a form to change it."""

import streamlit as st

from mbay_core.errors import MBayError

from ..analysis.ratings import Rating, Scale, as_rating, blank_scale
from ..notices import show_error, show_warning
from ..safe_text import literal, shorten
from ..state.topics import chosen_scales, save_scale
from ..state.workspace import Workspace, remembered


@remembered
def columns_with_a_scale(workspace: Workspace) -> list[str]:
    """Return the columns that the user could give a scale, and those with a message about their numbers."""

    def is_offered(column: str) -> bool:
        try:
            return blank_scale(workspace.documents, column) is not None
        except MBayError:
            return True

    corpus = workspace.corpus
    return list(filter(is_offered, dict.fromkeys([*corpus.metadata_columns, corpus.label_column])))


def require_rating(workspace: Workspace, column: str) -> Rating:
    """State the column's scale, and return it as a rating. If it is none yet, the page ends with the form."""
    chosen, rating = chosen_scales(workspace).get(column), None
    try:
        rating = workspace.cached(
            "rating", (column, chosen), lambda: as_rating(workspace.documents, column, chosen)
        )
    except MBayError as error:
        show_error(error)
    else:
        if rating is None:
            st.info("To use this column as a rating, give at least two of its answers different numbers.")
    if rating is None:
        if draft := chosen or _blank(workspace, column):
            with st.container(border=True, width=480):
                _form(workspace, column, draft, chosen is not None)
        st.stop()
    if rating.notice:
        show_warning(literal(rating.notice))
    with st.container(horizontal=True, vertical_alignment="center"):
        if stated := rating.describe(workspace.mask.nonzero()[0]):
            st.caption(literal(stated), width="stretch")
        if rating.used.ends or rating.used.words:
            with st.popover("Change the scale", type="tertiary", icon=":material/tune:"):
                _form(workspace, column, rating.used, chosen is not None)
    return rating


def _blank(workspace: Workspace, column: str) -> Scale | None:
    try:
        return blank_scale(workspace.documents, column)
    except MBayError:  # its numbers cannot be read, which no scale mends
        return None


def _form(workspace: Workspace, column: str, scale: Scale, is_chosen: bool) -> None:
    key = f"scale:{workspace.project.id}:{column}:{scale}"  # the fields start over when the scale changes

    def ask(label: str, value: float | None, name: str) -> float | None:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(shorten(label, 60), width="stretch")
            # Only a field whose own default is None can be cleared.
            st.session_state.setdefault(f"{key}:{name}", None if value is None else float(value))
            return st.number_input(
                literal(label),
                value=None,
                key=f"{key}:{name}",
                step=1.0,
                format="%g",
                width=130,
                label_visibility="collapsed",
            )

    with st.form(key, border=False, width=400):
        ends = []
        if scale.ends:
            st.caption("Numbers outside these ends are left out.")
            ends = [ask(name, end, name) for name, end in zip(("Lowest", "Highest"), scale.ends, strict=True)]
        if scale.words:
            st.caption("What each answer counts as. One without a number is left out.")
        words = {word: ask(word, value, f"={word}") for word, value in scale.words.items()}
        with st.container(horizontal=True):
            wanted = st.form_submit_button("Use this scale", type="primary")
            undone = is_chosen and st.form_submit_button("Work it out again")
    if undone:
        save_scale(workspace, column, None)
    if wanted:
        given = sorted(end for end in ends if end is not None)
        save_scale(workspace, column, Scale((given[0], given[1]) if len(given) == 2 else None, words))
