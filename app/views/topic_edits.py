"""The Topics page's dialogs and offers. Each edit is saved at once, and can be undone."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import streamlit as st

from mbay_core.errors import counted
from mbay_core.topics import (
    Group,
    Level,
    Method,
    Offer,
    Tidying,
    Topics,
    listed,
    merge_themes,
    most_topics,
    offer_for_keywords,
    offers_for_misfits,
    refit,
    sizes,
    split_words,
)

from ..analysis.history import tidying_report
from ..analysis.mentions import offers_table
from ..notices import errors_shown, progress_bar, show_text, show_warning
from ..project.tasks import clustering
from ..safe_text import literal, shorten
from ..state.codes import latest_wave
from ..state.topics import LEVELS, counting, emptied_groups, save_topics
from ..state.workspace import Workspace
from ..widgets.codes import offer_to_undo
from ..widgets.documents import document_table
from ..widgets.elements import choose_language, show_columns
from ..widgets.emerging import new_groups, show_groups
from ..widgets.jobs import run_in_background
from .topic_wording import wording_dialog

_LONGEST_NAME = 120
_CHARACTERS_IN_SECONDS = 10_000_000  # more text than this is tidied in the background
_FEW_MATCHES = 5
_PREVIEWED = 4  # documents from each end of what a seed would take
_METHODS: dict[Method, str] = {
    "fitted": "Fitted to these documents",
    "k-means": "The paper's: k-means on the means",
}
_METHOD_HELP = (
    "Fitting gives words the sense and weight that they have here, and lets names and jargon count."
)
_CORRECTION_HELP = (
    "Each language's documents are shifted a little, by its vocabulary and its sources. This removes that "
    "offset. It is measured only on subjects that the languages share, so a subject that one language has to "
    "itself stays apart."
)


def show_actions(workspace: Workspace, topics: Topics, theme: int) -> None:
    """`theme` is the open one, or 0."""
    offer_to_undo(workspace, topics)
    if st.button("Merge", icon=":material/merge:", disabled=len(topics.numbers) < 2):
        _merge_dialog(workspace, topics, theme)
    if st.button("New topic", icon=":material/add:"):
        _seed_dialog(workspace, topics)
    if st.button("Tidy", icon=":material/mop:"):
        _tidy_dialog(workspace, topics)
    if st.button("Settings", icon=":material/tune:"):
        _settings_dialog(workspace, topics)
    if st.button("Language model", icon=":material/auto_awesome:"):
        wording_dialog(workspace, topics)


@st.dialog("Rename")
def rename_dialog(workspace: Workspace, topics: Topics, level: Level, number: int) -> None:
    with st.form("rename-topic", border=False):
        current = topics.names(workspace.reader_language, level=level)[number]
        name = st.text_input(
            "Name", topics.codebook.given_names(level).get(number, ""), _LONGEST_NAME, placeholder=current
        )
        st.caption("Your name shows in every language. Leave it empty for the automatic one.")
        if st.form_submit_button("Save name", type="primary"):
            rename = topics.rename_theme if level == "theme" else topics.rename
            save_topics(workspace, rename(number, name), f"Renamed {level} {number}")


@st.dialog("Split topic")
def split_dialog(workspace: Workspace, topics: Topics, number: int) -> None:
    with st.form("split-topic", border=False):
        st.markdown(f"**{_title(number, topics.names(workspace.reader_language))}**")
        parts = st.slider("Parts", 2, 10, 2)
        st.caption("The parts stay together under it, and are named by what sets them apart.")
        if st.form_submit_button("Split topic", type="primary"):
            with errors_shown():
                save_topics(workspace, topics.split(number, parts), f"Split topic {number} into {parts}")


@st.dialog("Move to another theme")
def move_dialog(workspace: Workspace, topics: Topics, number: int) -> None:
    now, language = topics.codebook.topics[number].theme, workspace.reader_language
    names = topics.names(language, level="theme")
    options: list[int] = [theme for theme in names if theme != now]
    options += [0] * (len(topics.codebook.groups("theme")[now]) > 1)
    with st.form("move-topic", border=False):
        st.markdown(f"**{_title(number, topics.names(language))}**")
        theme = st.radio(
            "To", options, format_func=lambda own: _title(own, names) if own else "A new theme of its own"
        )
        if st.form_submit_button("Move topic", type="primary", disabled=not options):
            with errors_shown():
                moved = topics.move(number, theme or None)
                save_topics(
                    workspace, moved, f"Moved topic {number} to theme {moved.codebook.theme_of[number]}"
                )


@st.dialog("Merge")
def _merge_dialog(workspace: Workspace, topics: Topics, theme: int) -> None:
    """Offer to merge what the page shows: the themes, all topics, or the topics of one theme."""
    level: Level = "topic" if theme else counting().level
    names = topics.names(workspace.reader_language, level=level)
    numbers = topics.codebook.groups("theme")[theme] if theme else tuple(names)
    with st.form("merge-topics", border=False):
        with st.container(height=360 if len(numbers) > 12 else "content", border=False, gap="xsmall"):
            chosen = [number for number in numbers if st.checkbox(_title(number, names))]
        st.caption(
            "They go on under one number, and keep a name that you gave. The Tree shows which are alike."
        )
        if st.form_submit_button(f"Merge {level}s", type="primary"):
            with errors_shown():
                merged = merge_themes(topics, *chosen) if level == "theme" else topics.merge(*chosen)
                save_topics(workspace, merged, f"Merged {len(chosen)} {level}s")


@st.dialog("New topic from keywords", width="medium")
def _seed_dialog(workspace: Workspace, topics: Topics) -> None:
    with st.form("seed-topic", border=False):
        left, right = st.columns([2, 1])
        keywords = left.text_input("Keywords", placeholder="tennis, racket, Wimbledon")
        with right:
            codes = workspace.model_languages
            language = choose_language("Their language", codes, placeholder="Detect from the words")
        st.form_submit_button("Preview", type="secondary" if keywords else "primary")
    if not keywords.strip():
        st.caption("You will see which documents, in any language, the topic would take before you add it.")
        return
    with errors_shown():
        _show_seed(workspace, topics, keywords, language)
        with st.form("add-seed", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input("Name", max_chars=_LONGEST_NAME, placeholder="Automatic")
            if st.form_submit_button("Add topic", type="primary"):
                seeded = topics.seed(keywords, language, name)
                number = seeded.numbers[-1]
                size = sizes(seeded, "topic")[number]
                save_topics(workspace, seeded, f"Added topic {number}, with {counted(size, 'document')}")


def _show_seed(workspace: Workspace, topics: Topics, keywords: str, language: str | None) -> None:
    offer, share = offer_for_keywords(topics, keywords, language)
    rows, names, using = offer.rows, topics.names(workspace.reader_language), round(share * len(offer.rows))
    st.markdown(
        f"It would take **{counted(len(rows), 'document')}**. "
        f"{using:,} of them use a keyword or its translation."
    )
    if not using:
        warning = "No document uses these words. These are the nearest, and may be about something else."
    elif share < 0.5:
        warning = "Most of them use no keyword. Read them before you add it."
    else:
        warning = "Few documents match these keywords." * (using < _FEW_MATCHES)
    if warning:
        show_warning(warning)
    sources = pd.Series(topics.assignment[rows]).value_counts().head(3)
    taken = "; ".join(
        f"{size:,} from {f'“{names[own]}”' if own in names else 'no topic'}" for own, size in sources.items()
    )
    st.caption(literal(f"Most come from these: {taken}."))
    ends = {"The most typical": rows[:_PREVIEWED], "The least typical": rows[_PREVIEWED:][-_PREVIEWED:]}
    for column, (title, rows) in zip(st.columns(2), ends.items(), strict=True):
        with column.container(gap="xsmall"):
            if len(rows):
                st.markdown(f"**{title}**")
            for row in rows:
                show_text(workspace.corpus.own_texts.iat[row], limit=110, muted=True)


@st.dialog("Find the topics again")
def _settings_dialog(workspace: Workspace, topics: Topics) -> None:
    start, found = topics.codebook.start, len(topics.numbers)
    count, correct, most = found, start.space.correction != "none", max(most_topics(topics), found)
    with st.form("topic-settings", border=False):
        if most > 1:
            count = st.slider("Number of topics", 1, most, count)
        suggested = st.checkbox("Let the documents decide the number")
        methods = list(_METHODS)
        method = st.radio(
            "Method",
            methods,
            methods.index(start.method),
            format_func=_METHODS.__getitem__,
            help=_METHOD_HELP,
        )
        if len(workspace.document_languages) > 1:
            correct = st.toggle("Correct for language", correct, help=_CORRECTION_HELP)
        release = _choose_released(workspace, topics)
        apply = st.form_submit_button("Find topics", type="primary")
    if apply:
        wanted = 0 if suggested else None if count == found else count
        with errors_shown(), progress_bar() as progress:
            again = refit(topics, wanted, correct=correct, method=method, release=release, progress=progress)
            _save_found(workspace, topics, again)


def _choose_released(workspace: Workspace, topics: Topics) -> list[Group]:
    """List what the user has shaped, and return what is to be found again like the rest."""
    if lost := emptied_groups(workspace):
        show_warning(literal(f"No text is left in {listed(topics, lost)}, so that cannot be carried over."))
    if not (groups := [group for group in topics.codebook.shaped_groups if group not in lost]):
        return lost
    names = {level: topics.names(workspace.reader_language, level=level) for level in LEVELS}
    st.markdown("**What stays**")
    free = int((~topics.assigned["topic"].isin(topics.codebook.shaped("topic"))).sum())
    st.caption(
        "What you have named or edited keeps its documents. The other topics are found among "
        f"{counted(free, 'document')}. "
        "Untick one to find it again too. It then loses your name and edits, until you undo."
    )
    with st.container(height=200 if len(groups) > 6 else "content", border=False, gap="xsmall"):
        return lost + [
            (level, number)
            for level, number in groups
            if not st.checkbox(f"{level.capitalize()} {_title(number, names[level])}", value=True)
        ]


def _save_found(workspace: Workspace, before: Topics, topics: Topics) -> None:
    if topics is before:
        st.rerun()
    save_topics(workspace, topics, f"Found {counted(len(topics.numbers), 'topic')}")


def tidy_job(workspace: Workspace) -> str:
    return f"tidy-{workspace.project.id}"


@st.dialog("Tidy the texts", width="medium")
def _tidy_dialog(workspace: Workspace, topics: Topics) -> None:
    now, report = topics.units.preparation.tidying, tidying_report(topics)
    st.caption(
        "This changes what topics are found from. Your documents stay as they are, and each keeps its row."
    )
    with st.form("tidy", border=False):
        choices = {}
        for kind, label, meaning in (
            ("group_copies", "Group near-duplicates", "Copies of one story count once, and share its topic."),
            ("drop_footers", "Drop repeated footers", "Sentences that open or close many documents."),
            ("paragraphs", "Split long documents into paragraphs", "For documents on several subjects."),
            ("clauses", "Find topics among sentences and clauses", "For short lists of separate points."),
        ):
            if kind == "drop_footers" and not now.drop_footers:
                continue  # only topics of 0.1.0 have their own. The Overview has the stock text.
            with st.container(gap=None):
                choices[kind] = st.checkbox(label, getattr(now, kind))
                st.caption(f"{meaning} {report.get(kind, '')}")
        typed = st.text_input("Words to ignore", ", ".join(now.ignore), placeholder="Reuters, newsletter")
        st.caption(report.get("ignore", "Left out of every document, in every language."))
        release = _choose_released(workspace, topics)
        apply = st.form_submit_button("Apply and find topics again", type="primary")
    if apply:
        with errors_shown():
            _tidy(workspace, topics, replace(now, **choices, ignore=split_words(typed)), release)
    _show_tidied(workspace, topics)


def _tidy(workspace: Workspace, topics: Topics, tidying: Tidying, release: list[Group]) -> None:
    if tidying == topics.units.preparation.tidying and not release:
        st.rerun()
    if workspace.corpus.own_texts.str.len().sum() > _CHARACTERS_IN_SECONDS:
        run_in_background(
            tidy_job(workspace),
            "Tidying",
            clustering.retidy_project,
            project_id=workspace.project.id,
            tidying=asdict(tidying),
            release=release,
        )
    _ = workspace.model  # embedding text takes a sentence-transformer's weights
    with progress_bar() as progress:
        again = refit(topics, tidying=tidying, release=release, progress=progress)
        _save_found(workspace, topics, again)


def _show_tidied(workspace: Workspace, topics: Topics) -> None:
    if len(footers := topics.units.preparation.footers):
        with st.expander("The footers"):
            show_columns(footers, {"sentence": "Sentence", "documents": "Documents"})
    copies = pd.Series(topics.units.original).value_counts()
    if len(groups := copies[copies > 1].head(200)):
        with st.expander("The largest groups of copies"):
            texts = [shorten(text, 300) for text in workspace.corpus.own_texts.iloc[groups.index]]
            st.dataframe({"Documents": groups.to_numpy(), "Text": texts}, hide_index=True)


def announce_new_documents(workspace: Workspace, topics: Topics) -> None:
    """Say how the documents added since the topics were found fared, and what is new in the last batch."""
    added = topics.assignment[topics.codebook.start.fitted :]
    if not len(added):
        return
    recent = np.arange(len(workspace.project)) >= latest_wave(workspace)
    groups = new_groups(workspace, topics, recent, ~recent)
    where = " in the last addition" * (workspace.project.batch_sizes[-1] < len(added))
    verdict = f"**{len(groups)} group{'s are' if len(groups) > 1 else ' is'} new or growing{where}.**"
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"**{counted(len(added), 'document')} {'was' if len(added) == 1 else 'were'} added.** "
                f"{np.count_nonzero(added > 0):,} joined a topic, "
                f"and {np.count_nonzero(added == 0):,} fit none. "
                + (verdict if groups else f"No subject is new{where}."),
                width="stretch",
            )
            shown = bool(groups) and st.toggle(
                "Show what is new", value=True, key="show-new", persist_state="session"
            )
            again = st.button(
                "Find topics again", help="From all documents. What you have named or edited stays."
            )
        if again:
            with errors_shown(), progress_bar() as progress:
                _save_found(workspace, topics, refit(topics, progress=progress))
        if shown:
            show_groups(workspace, topics, groups, recent)


def show_misfits(workspace: Workspace, topics: Topics) -> None:
    rows = np.flatnonzero(workspace.mask & (topics.assignment == 0))
    if not len(rows):
        st.info("Every document fits a topic. Empty answers and spam would be listed here.")
        return
    show_offers(workspace, topics)
    st.subheader(f"Documents that fit no topic ({len(rows):,})", anchor=False)
    document_table(workspace, topics, rows)


def show_offers(workspace: Workspace, topics: Topics) -> bool:
    """Offer the groups among what fits no topic. Return whether there are any."""
    language = workspace.reader_language

    def find() -> tuple[list[Offer], pd.DataFrame]:
        with st.spinner("Looking for groups"):
            return (offers := offers_for_misfits(topics)), offers_table(topics, offers, language, quotes=True)

    offers, table = workspace.cached("offered topics", (workspace.revision("topics"), language), find)
    if offers:
        st.markdown("**Offered as new topics**")
    for offer, (index, name, size, example) in zip(offers, table.itertuples(), strict=True):
        misfits = np.count_nonzero(topics.assignment[offer.rows] == 0)
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container(key=f"name-offer-{index}", gap=None):
                show_text(name)
                st.caption(f"{counted(size, 'document')}, of which {misfits:,} have no topic now")
                show_text(example, limit=160, muted=True)
            if st.button("Add as a topic", key=f"offer-{index}", icon=":material/add:"):
                save_topics(workspace, offer.topics, f"Added topic {offer.topics.numbers[-1]}")
    return bool(offers)


def _title(number: int, names: dict[int, str]) -> str:
    """Return a topic's number and name as Markdown."""
    return literal(f"{number} · {names[number]}")
