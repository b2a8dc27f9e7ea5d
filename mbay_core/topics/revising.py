"""What the dashboard does to topics beyond the public edits. Every action here is one step of undo."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.geometry.offsets import Correction
from mbay_core.io.corpus import Corpus
from mbay_core.model.posteriors import Posteriors
from mbay_core.topics import editing, seeding
from mbay_core.topics.passages import tidy_and_place
from mbay_core.topics.steps import NO_TOPIC, Cluster, Layout, Method, Regroup, Step
from mbay_core.topics.tidying import Tidying
from mbay_core.topics.topics import Topics, view_of, with_steps
from mbay_core.topics.view import TopicView

if TYPE_CHECKING:
    from collections.abc import Sequence

# Undo reaches back this far. An embedding takes as much room as the posteriors do.
_CLUSTERINGS_KEPT, _EMBEDDINGS_KEPT = 30, 6
_FEW_MENTIONS = 5


@dataclass(frozen=True, eq=False)
class SeedPreview:
    rows: np.ndarray  # the documents that the topic would take, the most typical first
    mentions: int  # how many of them use a keyword or its translation
    taken_from: dict[int, int]  # documents from each topic, the most first; 0 stands for no topic
    terms_name: str  # its automatic name
    warning: str  # empty, unless little matches


@dataclass(frozen=True, eq=False)
class Offer:
    """A topic that could be added."""

    examples: np.ndarray  # the passages that it starts from
    name: str
    rows: np.ndarray  # the documents that it would hold, the most typical first
    misfits: int  # how many of them fit no topic now


def refit(
    topics: Topics,
    count: int | None = None,
    *,
    correct: bool | None = None,
    method: Method | None = None,
    tidying: Tidying | None = None,
    posteriors: Posteriors | None = None,
    progress: Progress = silent,
) -> Topics:
    """Find the topics again with other settings. None keeps one; a `count` of 0 is the suggested one.

    Settings that were used before bring back the topics that they had, with every edit. `posteriors` are
    those of the documents before any tidying, which saves placing them again.
    """
    view = view_of(topics)
    start = view.layout.start
    if count is None:
        count = 0 if start.suggested else view.found_count
    correction: Correction = view.correction if correct is None else "shared" if correct else "none"
    method, tidying = method or view.method, tidying or view.tidying

    def same_space(other: Cluster) -> bool:
        embedding = other.embedding
        return (other.method, embedding.space.correction, embedding.passages.tidying) == (
            method,
            correction,
            tidying,
        )

    def same(other: Cluster) -> bool:
        return same_space(other) and (len(other.topics) == count if count else other.suggested)

    grown = view.fitted_documents < len(view.passages)
    if same(start) and not grown:
        return topics
    earlier = [layout for layout in Layout.history(view.steps) if same(layout.start)]
    if earlier and not same(start):
        return _continued(
            view, [replace(earlier[-1].start, restored=len(earlier[-1].edits)), *earlier[-1].edits]
        )
    embedding = start.embedding
    if grown or not same_space(start):
        passages = view.passages
        if tidying != view.tidying:
            if not view.tidying.changes_text:
                posteriors = passages.posteriors
            corpus = Corpus(passages.documents)
            passages = tidy_and_place(
                view.model, corpus, posteriors, tidying, passages.inference, progress=progress
            )
        embedding = editing.embed(passages, method, correction, start.seed, progress)
    found = editing.cluster(embedding, count or None, method, start.seed, progress)
    return _continued(view, [_as_heir(found, view)])


def merge_themes(topics: Topics, *themes: int) -> Topics:
    """Their topics all go to the largest."""
    view = view_of(topics)
    sizes = view.level("theme").sizes
    if not view.has_themes or len(set(themes)) < 2 or not set(themes) <= set(sizes):
        raise MBayError("Choose at least two different themes to merge.")
    largest = max(sorted(themes), key=sizes.__getitem__)
    moved = [(number, largest) for number, theme in view.theme_of.items() if theme in set(themes) - {largest}]
    return with_steps(topics, Regroup(tuple(moved)))


def preview_seed(
    topics: Topics, keywords: str | Sequence[str], language: str | None = None, reader: str | None = None
) -> SeedPreview:
    """What `topics.seed` would take. `reader` is the language of the name."""
    view = view_of(topics)
    step, mentioning = seeding.seed(view, keywords, language, "")
    rows = _rows_of(view_of(with_steps(topics, step)), step.topics[0].number)
    users = view.passages.owner[mentioning]
    mentions = int(np.isin(view.original[rows], users).sum())
    counted = int(np.isin(view.original[rows], view.passages.owner[seeding.searched(view)]).sum())
    if not len(users):
        warning = "No document uses these words. These are the nearest, and may be about something else."
    elif 2 * mentions < counted:
        warning = (
            f"Only {mentions:,} of these {counted:,} documents use a keyword. Read them before you add it."
        )
    else:
        warning = "Few documents match these keywords." if mentions < _FEW_MENTIONS else ""
    taken_from = pd.Series(topics.assignment[rows]).value_counts().to_dict()
    estimate = round(mentions * len(rows) / max(counted, 1))  # in a large corpus, only a sample is searched
    return SeedPreview(rows, estimate, taken_from, view.name_rows([rows], reader)[0], warning)


def add_rows(topics: Topics, rows: np.ndarray, name: str = "") -> Topics:
    """Add a topic of these documents, as far as they can be told from the others, and of those like them."""
    view = view_of(topics)
    own = view.passages.of_documents(np.unique(view.original[np.asarray(rows, dtype=np.intp)]))
    return with_steps(
        topics, seeding.claim(view.layout, own[view.passages.usable[own]], " ".join(name.split()))
    )


def offered_topics(topics: Topics, language: str | None = None) -> list[Offer]:
    """Groups among the documents that fit no topic, the largest first."""
    view, offers = view_of(topics), []
    for examples in seeding.misfit_groups(view.layout):
        step = seeding.claim(view.layout, examples, "")
        rows = _rows_of(view_of(with_steps(topics, step)), step.topics[0].number)
        if misfits := np.count_nonzero(topics.assignment[rows] == NO_TOPIC):
            offers.append(Offer(examples, view.name_rows([rows], language)[0], rows, int(misfits)))
    return sorted(offers, key=lambda offer: -offer.misfits)


def accept(topics: Topics, offer: Offer) -> Topics:
    return with_steps(topics, seeding.claim(view_of(topics).layout, offer.examples, ""))


def _rows_of(view: TopicView, number: int) -> np.ndarray:
    rows = np.flatnonzero(view.topics.assignment == number)
    return rows[np.argsort(-view.topics.fit[rows], kind="stable")]


def _as_heir(found: Cluster, before: TopicView) -> Cluster:
    """With the numbers and the user's names of the topics and themes that are much as they were."""
    after, kept = TopicView(before.model, [found]), {}
    for new, old in ((after.topics, before.topics), (after.level("theme"), before.themes)):
        if old is None:
            kept[new.kind] = {number: (number, "") for number in new.numbers}
        else:
            kept[new.kind] = editing.inherited(new.assignment, old.assignment, new.numbers, old.given_names)
    topics = [
        replace(
            t,
            number=kept["topic"][t.number][0],
            name=kept["topic"][t.number][1],
            theme=kept["theme"][t.theme][0],
        )
        for t in found.topics
    ]
    return replace(found, topics=tuple(topics), theme_names=tuple(p for p in kept["theme"].values() if p[1]))


def _continued(view: TopicView, added: Sequence[Step]) -> Topics:
    layouts = Layout.history([*view.steps, *added])[-_CLUSTERINGS_KEPT:]
    while len({layout.embedding for layout in layouts}) > _EMBEDDINGS_KEPT:
        del layouts[0]
    return Topics(view.model, [step for layout in layouts for step in (layout.start, *layout.edits)])
