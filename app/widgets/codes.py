"""An answer's codes as buttons that add and remove them, and what pages say of the codebook's state."""

from collections.abc import Sequence

import numpy as np
import streamlit as st

from mbay_core.errors import counted
from mbay_core.topics import Kind, Topics, earlier_waves, recoding

from ..analysis.history import last_edit
from ..safe_text import literal, shorten
from ..state.codes import current_coding, decider
from ..state.topics import save_topics
from ..state.workspace import Workspace

_ALL_UP_TO, _SUGGESTED = 12, 4  # codes. Of more, only the likeliest that the answer lacks get a button.


def code_titles(workspace: Workspace, topics: Topics) -> dict[int, str]:
    """The number keeps two codes apart whose names begin alike."""
    return {n: f"{n} · {shorten(name, 36)}" for n, name in topics.names(workspace.reader_language).items()}


def correct_codes(workspace: Workspace, topics: Topics, row: int, key: str) -> None:
    """Each click is saved at once, and teaches its code."""
    coding, titles, numbers = (
        current_coding(workspace, topics),
        code_titles(workspace, topics),
        topics.numbers,
    )
    given = [number for number, own in zip(numbers, coding.given[row], strict=True) if own]
    likeliest = [numbers[column] for column in np.argsort(-coding.odds[row])[: len(given) + _SUGGESTED]]
    shown = numbers if len(numbers) <= _ALL_UP_TO else sorted({*given, *likeliest, *_decided(topics, row)})
    # The key outlasts a save, so that a click which follows at once still finds its widget.
    key, decide = f"codes-{key}-{row}", decider(workspace, topics, row, Kind.CORRECTED)
    st.session_state[key], st.session_state[f"other-{key}"] = list(given), None

    def note(chosen: Sequence[int]) -> None:
        if changed := {number: number in chosen for number in {*chosen} ^ {*given}}:
            decide(changed)
            given[:] = chosen

    with st.container(horizontal=True, vertical_alignment="center"):
        st.pills(
            "Codes",
            shown,
            selection_mode="multi",
            format_func=lambda number: literal(titles[number]),
            key=key,
            on_change=lambda: note(st.session_state[key]),
            label_visibility="collapsed",
            wrap=True,
        )
        if others := [number for number in numbers if number not in shown]:
            st.selectbox(
                "Add another code",
                others,
                None,
                titles.__getitem__,
                key=f"other-{key}",
                on_change=lambda: note([*given, *filter(None, [st.session_state[f"other-{key}"]])]),
                placeholder="Add another code",
                label_visibility="collapsed",
                width=200,
            )


def offer_to_undo(workspace: Workspace, topics: Topics) -> None:
    edit = last_edit(topics)
    if (
        st.button("Undo", icon=":material/undo:", disabled=not edit, help=edit and literal(f"Undo {edit}"))
        and edit
    ):
        save_topics(workspace, topics.undo(), f"Undid {edit}")


def offer_recoding(workspace: Workspace, topics: Topics) -> None:
    if not (earlier := earlier_waves(topics)):
        return
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"**The first {counted(earlier, 'document')} keep the codes that they had.** What you have "
            "taught since applies to the later ones alone, so a difference between waves may come from that.",
            width="stretch",
        )
        if st.button("Recode earlier waves", help="Their shares may change. Your own decisions stay."):
            save_topics(workspace, topics.after(recoding(topics)), "All waves are coded by the same rules")


def _decided(topics: Topics, row: int) -> list[int]:
    """A code that was just removed keeps its button, so that a second click brings it back."""
    return np.array(topics.numbers)[topics.coding().kind[row] == Kind.CORRECTED].tolist()
