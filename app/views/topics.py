"""The themes of the open project, a theme's topics, and a topic's documents. The first visit finds them."""

from collections.abc import Callable
from functools import partial

import numpy as np
import streamlit as st

from mbay_core.errors import counted
from mbay_core.text import language_name
from mbay_core.threads import meanwhile
from mbay_core.tone import TONES
from mbay_core.topics import RELEVANCE, Level, Topics, centres, name_documents, qualities, wording

from ..analysis.breakdown import Breakdown
from ..analysis.history import tidying_report
from ..analysis.tones import TONE_PART
from ..browser import start_at_top
from ..colours import GREY, topic_colour
from ..figures.tones import tone_bar_html
from ..figures.topics import STYLES, Card, card_html, name_html, tree_figure, words_html
from ..figures.treemap import WIDTH, Box, Tile, lay_out, treemap_html
from ..notices import progress_bar
from ..safe_text import literal, shorten
from ..session import this_tab
from ..state.topics import Opened, counting, current_breakdown, current_topics, save_memo, save_topics
from ..state.workspace import Workspace, require_workspace
from ..widgets.choices import kept
from ..widgets.documents import document_table, list_documents
from ..widgets.elements import choose_page, nothing_passes, page_title, show_chart, switch
from ..widgets.jobs import watch_job
from ..widgets.levels import choose_level, choose_weights, offer_mentions
from ..widgets.sidebar import word_languages_help
from ..widgets.small_groups import show_small_groups
from ..widgets.tones import offer_undo
from . import topic_edits as edits

_VIEWS = ("Cards", "Words", "Tree", "Small groups", "No topic")
_CARDS_A_PAGE, _CARDS_A_ROW = 15, 3
_CARD_LANGUAGES, _TABLE_LANGUAGES = 3, 5
_RELEVANCE_HELP = (
    "At 0, words are ranked by the centre alone, as in the paper, which favours rare words. "
    "Toward 1, words that the documents use often move up."
)
_TF_IDF_HELP = (
    "This encoder has no word parameters, so words are ranked by class TF-IDF: common in the topic's "
    "documents and rare in the others. Toward 1, common words move up."
)


def render() -> None:
    st.html(STYLES)
    header = page_title("Topics")
    workspace = require_workspace("This page sorts your documents by subject, whatever their language.")
    topics = current_topics(workspace) or _find(workspace)
    job = watch_job(edits.tidy_job(workspace))
    if job and job.state == "running":
        return
    opened = _opened(topics)
    start_at_top("topic", (opened.theme, opened.topic, bool(opened.tone)))
    with header:
        edits.show_actions(workspace, topics, opened.theme)
    if not workspace.mask.any():
        nothing_passes()
    with st.container(key="topic-news"):
        if doubt := topics.doubt():
            st.warning(doubt)
        edits.announce_new_documents(workspace, topics)
    opened.tone *= bool(opened.theme or opened.topic) and _breakdown(workspace).tones is not None
    if opened.theme or opened.topic:
        _show_path(workspace, topics, opened)
    if opened.topic or opened.tone:
        _show_documents(workspace, topics, opened)
    else:
        _show_level(workspace, topics, opened.theme)


def prepare(workspace: Workspace) -> None:
    if breakdown := current_breakdown(workspace):
        _cards(workspace, breakdown, _listed(breakdown, 0)[:_CARDS_A_PAGE])
        _tiles(workspace, breakdown, 0)
        save_memo(workspace)


def _find(workspace: Workspace) -> Topics:
    with progress_bar() as progress:
        topics = Topics.fit(
            workspace.stored_model,
            workspace.corpus,
            posteriors=workspace.posteriors,
            inference=workspace.inference,
            progress=progress,
        )
    save_topics(workspace, topics)


def _breakdown(workspace: Workspace, level: Level | None = None) -> Breakdown:
    breakdown = current_breakdown(workspace, level)
    assert breakdown is not None
    return breakdown


def _opened(topics: Topics) -> Opened:
    """Return what is open, which an edit may have moved or removed."""
    opened = this_tab().page(Opened)
    if opened.topic not in topics.numbers:
        opened.topic = 0
    if opened.topic and opened.theme:
        opened.theme = topics.codebook.topics[opened.topic].theme
    if opened.theme not in topics.codebook.groups("theme"):
        opened.theme = 0
    return opened


def _opener(topics: Topics, kind: str, number: int) -> Callable[[], None]:
    """Return a button's callback. It must not hold the topics, or a closed tab keeps them in memory."""
    opened = this_tab().page(Opened)
    if kind == "topic":
        return partial(opened.show, "topic", number)
    inside = topics.codebook.groups("theme").get(number, ())
    return partial(vars(opened).update, theme=number, topic=inside[0] if len(inside) == 1 else 0, tone="")


def _show_path(workspace: Workspace, topics: Topics, opened: Opened) -> None:
    with st.container(horizontal=True, vertical_alignment="center", key="topic-path"):
        everything = f"All {counting().level}s"
        st.button(everything, icon=":material/arrow_back:", on_click=_opener(topics, "theme", 0))
        if opened.theme and not (opened.topic or opened.tone):
            st.html(name_html(opened.theme, _breakdown(workspace, "theme").names[opened.theme]))
        elif opened.theme and len(topics.codebook.groups("theme")[opened.theme]) > 1:
            name = topics.names(workspace.reader_language, level="theme")[opened.theme]
            label = literal(f"Theme {opened.theme} · {shorten(name, 60)}")
            st.button(label, on_click=_opener(topics, "theme", opened.theme))
        if opened.topic or opened.tone:
            st.space("stretch")
            offer_undo(workspace)
        kind: Level = "topic" if opened.topic else "theme"
        only = ((kind, opened.topic or opened.theme),)
        if counting().only != only and st.button(
            f"Filter to this {kind}",
            icon=":material/filter_list:",
            type="tertiary",
            help="Every page then shows only its documents, by topic.",
        ):
            counting().only, counting().level = only, "topic"
            st.rerun()


def _show_level(workspace: Workspace, topics: Topics, theme: int) -> None:
    """Show all themes, all topics, or the topics of one theme."""
    bar = st.container(horizontal=True, vertical_alignment="center")
    with meanwhile(partial(qualities, topics, "topic")):  # on a first visit, each of these takes seconds
        breakdown = _breakdown(workspace, "topic" if theme else None)
        topics.names(workspace.reader_language)
    numbers = _listed(breakdown, theme)
    with bar:
        if not theme:
            choose_level()
        st.caption(_census(breakdown, numbers, theme), width="stretch")
        offer_mentions(workspace)
        choose_weights(workspace)
        shown = switch("View", _VIEWS, **kept(workspace, "topic view"))
    if shown == "Words":
        _show_words(workspace, breakdown, numbers)
    elif shown == "Tree":
        st.caption(f"{breakdown.level.capitalize()}s that join far to the left are alike.")
        sizes = breakdown.shares["documents"].to_dict()
        tree = tree_figure(centres(topics, breakdown.level)[0], breakdown.names, sizes)
        show_chart(tree, tools="hover")
    elif shown == "Small groups":
        show_small_groups(workspace, breakdown)
    elif shown == "No topic":
        edits.show_misfits(workspace, topics)
    else:
        _show_treemap(topics, _tiles(workspace, breakdown, theme), 190 if theme else 300)
        if not theme and (report := tidying_report(topics)):
            st.caption(literal(" ".join(report.values())))
        grid = st.container()
        page = choose_page(len(numbers), _CARDS_A_PAGE, f"{breakdown.level}-{theme}")
        cards = _cards(workspace, breakdown, numbers[page])
        for start in range(0, len(cards), _CARDS_A_ROW):
            for column, card in zip(grid.columns(_CARDS_A_ROW), cards[start:], strict=False):
                with column.container(border=True, key=f"topic-card-{card.number}", height="stretch"):
                    _show_card(workspace, topics, card)


def _listed(breakdown: Breakdown, theme: int) -> list[int]:
    """Return the numbers to show, the largest first and those without a subject last."""
    theme_of = breakdown.topics.codebook.theme_of
    return [number for number in breakdown.shares.index.tolist() if not theme or theme_of[number] == theme]


def _census(breakdown: Breakdown, numbers: list[int], theme: int) -> str:
    size, kind = breakdown.shares["documents"][numbers].sum(), breakdown.level
    parts = [f"{counted(size, 'document')} in {counted(len(numbers), kind)}"]
    if kind == "theme":
        parts[0] += f" and {counted(len(breakdown.topics.numbers), 'topic')}"
    if not theme:
        parts.append(f"{len(breakdown.rows) - size:,} fit none" * bool(len(breakdown.rows) - size))
        if skipped := np.count_nonzero(breakdown.mask) - len(breakdown.rows):
            parts.append(f"{skipped:,} skipped (see Overview)")
    return " · ".join(filter(None, parts))


def _tiles(workspace: Workspace, breakdown: Breakdown, theme: int) -> list[Tile]:
    finer = _breakdown(workspace, "topic")
    shares = finer.shares["share"].fillna(0)

    def topic_tile(number: int) -> Tile:
        return Tile(finer.names[number], shares[number], topic_colour(number - 1), "topic", number)

    if theme:
        # The children of a split lie inside the topic that they came from.
        find = partial(_families, breakdown.topics, breakdown.language)
        families = workspace.cached("families", (workspace.revision("topics"), breakdown.language), find)
        groups: dict[tuple[int, str], list[Tile]] = {}
        for number in _listed(finer, theme):
            groups.setdefault(families.get(number, (-number, "")), []).append(topic_tile(number))
        tiles = [
            Tile(key[1], sum(tile.share for tile in own), GREY, parts=own) if len(own) > 1 else own[0]
            for key, own in groups.items()
        ]
        return sorted(tiles, key=lambda tile: (tile.number in finer.without_subject, -tile.share))
    themes, tiles = _breakdown(workspace, "theme"), []
    for number, share in themes.shares["share"].fillna(0).items():
        name, colour, inside = themes.names[number], topic_colour(number - 1), _listed(finer, number)
        if breakdown.level == "topic":
            tiles.append(Tile(name, share, GREY, parts=[topic_tile(own) for own in inside]))
        else:
            parts = [Tile(finer.names[own], shares[own], colour) for own in inside]
            tiles.append(Tile(name, share, colour, "theme", number, parts))
    return tiles


def _families(topics: Topics, language: str) -> dict[int, tuple[int, str]]:
    """Map each child of a split to a key that its siblings share, and the name of their parent."""
    parent_of = topics.codebook.parents
    children = {parent: [n for n in parent_of if parent_of[n] is parent] for parent in parent_of.values()}
    rows = [np.flatnonzero(np.isin(topics.assignment, own)) for own in children.values()]
    names = dict(zip(children, name_documents(topics, rows, language), strict=True))
    return {child: (parent.number, parent.name or names[parent]) for child, parent in parent_of.items()}


def _show_treemap(topics: Topics, tiles: list[Tile], height: int) -> None:
    """Unseen buttons lie over the tiles, so that they also work by keyboard and with a screen reader."""
    laid_out = list(lay_out(tiles, Box(0, 0, WIDTH, height)))
    with st.container(key="treemap", gap=None):
        st.html(treemap_html(laid_out, height))
        for tile, _ in laid_out:
            if tile.kind:
                label = literal(f"{tile.kind.capitalize()} {tile.number}: {tile.name} ({tile.share:.1%})")
                key = f"tile-{tile.kind}-{tile.number}"
                st.button(label, key=key, help=label, on_click=_opener(topics, tile.kind, tile.number))


def _cards(workspace: Workspace, breakdown: Breakdown, numbers: list[int]) -> list[Card]:
    """Sizes, language mixes and quotes follow the filters."""
    topics, level, language = breakdown.topics, breakdown.level, breakdown.language
    tidying = topics.units.preparation.tidying
    others = [code for code in workspace.document_languages if code != language][:_CARD_LANGUAGES]

    def describe() -> list[Card]:
        stability = qualities(topics, level)["stability"]
        terms = {code: topics.terms(code, level=level) for code in (language, *others)}
        cards, worded = [], wording(topics, level, language)
        for number in numbers:
            codes = workspace.posteriors.language[breakdown.rows[breakdown.main.under(number)]]
            own = {code: table[table[level] == number] for code, table in terms.items()}
            cards.append(
                Card(
                    level,
                    number,
                    breakdown.names[number],
                    own[language],
                    breakdown.shares.loc[number],
                    stability[number],
                    number in breakdown.without_subject,
                    {code: (np.mean(codes == code) if len(codes) else 0, own[code]) for code in others},
                    breakdown.card_quotes(number),
                    worded.loc[number],
                    len(topics.codebook.groups(level)[number]),
                    "passages" if tidying.clauses or tidying.paragraphs else "documents",
                )
            )
        return cards

    version = (workspace.revision("topics"), workspace.filters, language, breakdown.weights, numbers)
    counted_by = (breakdown.mentions is None, workspace.revision(TONE_PART))
    return workspace.cached(f"{level} cards", (*version, *counted_by), describe)


def _show_card(workspace: Workspace, topics: Topics, card: Card, is_open: bool = False) -> None:
    st.html(card_html(card))
    key, foot = f"{card.level}-{card.number}", st.container(gap=None)
    if "negative_share" in card.shares:
        with foot:
            _show_tones(card, key)
    with foot.container(horizontal=True, gap="small", key=f"card-actions-{key}"):
        if not is_open:
            label = "Its topics" if card.parts > 1 else "Documents"
            st.button(
                label, key=f"open-{key}", type="tertiary", on_click=_opener(topics, card.level, card.number)
            )
        if st.button("Rename", key=f"rename-{key}", type="tertiary"):
            edits.rename_dialog(workspace, topics, card.level, card.number)
        if card.level == "topic" and st.button("Split", key=f"split-{key}", type="tertiary"):
            edits.split_dialog(workspace, topics, card.number)
        if card.level == "topic" and st.button("Move", key=f"move-{key}", type="tertiary"):
            edits.move_dialog(workspace, topics, card.number)
        if card.level == "topic" and st.button(
            "Delete", key=f"delete-{key}", type="tertiary", disabled=len(topics.numbers) < 2
        ):
            with progress_bar() as progress:
                (without := topics.delete(card.number)).coding(progress)
            save_topics(workspace, without, f"Deleted topic {card.number}. Undo brings it back.")


def _show_tones(card: Card, key: str) -> None:
    st.html(tone_bar_html({tone: card.shares[f"{tone}_share"] for tone in TONES}))
    with st.container(horizontal=True, horizontal_alignment="distribute", key=f"card-tones-{key}"):
        for tone in TONES:
            size = int(card.shares[f"{tone}_documents"])
            show = partial(this_tab().page(Opened).show, card.level, card.number, tone)
            st.button(f"{size:,} {tone}", f"{tone}-{key}", on_click=show, type="tertiary", disabled=not size)


def _show_documents(workspace: Workspace, topics: Topics, opened: Opened) -> None:
    number, breakdown = (
        opened.topic or opened.theme,
        _breakdown(workspace, "topic" if opened.topic else "theme"),
    )
    left, right = st.columns([1, 2], gap="medium")
    with left.container(border=True, key=f"topic-card-{number}"):
        _show_card(workspace, topics, _cards(workspace, breakdown, [number])[0], is_open=True)
    with right:
        if opened.tone:
            _list_by_tone(workspace, breakdown, number, opened)
        else:
            _list_by_fit(workspace, breakdown, number)


def _list_by_tone(workspace: Workspace, breakdown: Breakdown, number: int, opened: Opened) -> None:
    passages, rows = breakdown.toned_passages(number, opened.tone), breakdown.rows
    rows = rows[breakdown.toned(opened.tone).under(number)]
    rows = rows[np.argsort(-passages.groupby("row")[opened.tone].max().reindex(rows), kind="stable")]
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        st.markdown(
            f"**{opened.tone.capitalize()} about it: {counted(len(rows), 'document')}**, the surest first"
        )
        if opened.topic:
            st.button("All tones", type="tertiary", on_click=partial(opened.show, "topic", number))
    list_documents(workspace, rows, "tone", stressed=passages)


def _list_by_fit(workspace: Workspace, breakdown: Breakdown, number: int) -> None:
    main = breakdown.main.under(number)
    lists = {f"Mainly about it ({main.sum():,})": main}
    if (elsewhere := breakdown.mentioned.under(number) & ~main).any():
        lists[f"Also mention it ({elsewhere.sum():,})"] = elsewhere
    first = next((name for name, own in lists.items() if own.any()), None)
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        chosen = switch("Documents", lists, first)
        as_table = st.toggle("Table with probabilities", **kept(workspace, "as table"))
    rows = breakdown.rows[lists[chosen]]
    rows = rows[np.argsort(-breakdown.topics.assigned["fit"].to_numpy()[rows], kind="stable")]
    if not len(rows):
        st.info("None of its documents passes the filters.")
    elif as_table:
        document_table(workspace, breakdown.topics, rows)
    else:
        list_documents(workspace, rows, "topic", topic=number)


def _show_words(workspace: Workspace, breakdown: Breakdown, numbers: list[int]) -> None:
    left, right = st.columns([2, 1], gap="medium")
    key = f"side by side:{workspace.project.id}"
    usual = list(dict.fromkeys([breakdown.language, *workspace.document_languages]))
    chosen = [code for code in this_tab().preferences.get(key, ()) if code in workspace.word_languages]
    # Until the user has chosen, they follow the reader's language.
    st.session_state[key] = chosen if key in this_tab().preferences else usual[:_TABLE_LANGUAGES]
    languages = left.multiselect(
        "Languages side by side",
        sorted(workspace.word_languages, key=language_name),
        format_func=language_name,
        help=word_languages_help(workspace),
        key=key,
        on_change=lambda: this_tab().prefer(key, st.session_state[key]),
    ) or [breakdown.language]
    explanation = _RELEVANCE_HELP if workspace.is_mbay else _TF_IDF_HELP
    label = (
        "Ranking: the paper's (0) to common words (1)" if workspace.is_mbay else "Rare words to common ones"
    )
    relevance = right.slider(
        label, 0.0, 1.0, RELEVANCE, 0.1, help=explanation, **kept(workspace, "relevance")
    )
    words = breakdown.topics.words(languages, relevance=relevance, level=breakdown.level)
    st.html(words_html({number: breakdown.names[number] for number in numbers}, words, languages))
