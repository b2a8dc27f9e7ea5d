"""The topics that a document mentions: those of its passages, beside the one that it is mainly about."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mbay_core.errors import Progress, silent
from mbay_core.model.base import Model
from mbay_core.threads import chunked
from mbay_core.tone.pooling import stances
from mbay_core.topics.assignment import ROWS_AT_ONCE
from mbay_core.topics.codebook import FREE, NO_TOPIC, Cluster, Codebook, Reshaping, Step
from mbay_core.topics.space import Points, Space
from mbay_core.topics.units import Units, embed_passages

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics

_LEAST_FIT = 0.7  # a passage's cosine with a topic, as a share of that of the topic's median document
_DOCUMENTS_AT_ONCE, _CHARACTERS_AT_ONCE = 5000, 20_000_000

_Embedded = tuple[np.ndarray, Points]  # spans, and their points


def find_mentions(
    model: Model,
    codebook: Codebook,
    units: Units,
    main: np.ndarray,
    usual_fit: pd.Series,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Return the passages that have a topic, in the order of the text: row, start, end, topic.

    `main` is each document's topic, and `usual_fit` the median cosine of each topic's documents.
    """
    if "passages" not in units.cache:
        units.cache["passages"] = _embed_whole_documents(model, codebook.space, units, progress)
    singles, embedded = units.cache["passages"]
    # A document of one passage mentions what it is about.
    found = [np.column_stack([singles, main[singles[:, 0]]])]
    holding = codebook.holding(units)
    for spans, points in chain(embedded, _cut_documents(codebook, units)):
        before = holding.of_mentions(spans) if holding else np.full(len(spans), FREE)
        holder = before if points.holder is None else points.holder
        choice = codebook.assign(replace(points, holder=holder))
        is_near = choice.fit >= _LEAST_FIT * usual_fit.reindex(choice.nearest).to_numpy()
        counts = (is_near & (main[spans[:, 0]] > NO_TOPIC)) | (choice.nearest == main[spans[:, 0]])
        counts = np.where(holder == FREE, counts, before != FREE)  # a kept group has the mentions that it had
        found.append(np.column_stack([spans, np.where(counts, choice.topic, NO_TOPIC)]))
    table = pd.DataFrame(np.concatenate(found), columns=["row", "start", "end", "topic"])
    return table[table["topic"] > NO_TOPIC].sort_values(["row", "start"], ignore_index=True)


def _cut_documents(codebook: Codebook, units: Units) -> Iterator[_Embedded]:
    """Where the units are passages, they have their points already."""
    several = units.is_cut[units.document]
    for rows in chunked(np.flatnonzero(several & units.posteriors.placed & ~units.blank), ROWS_AT_ONCE):
        yield units.spans[rows], codebook.points(units, rows)


def _embed_whole_documents(
    model: Model, space: Space, units: Units, progress: Progress
) -> tuple[np.ndarray, list[_Embedded]]:
    """Cut the documents that are one unit. Return the lone passages' spans, and the others with points."""
    whole = np.flatnonzero(~units.is_cut & units.posteriors.placed[units.starts[:-1]])
    if units.preparation.tidying.clauses:
        return units.spans[units.starts[whole]], []
    sizes = np.maximum(units.texts.str.len().to_numpy(int)[whole], _CHARACTERS_AT_ONCE // _DOCUMENTS_AT_ONCE)
    singles, embedded = [], []
    for documents in np.split(whole, np.flatnonzero(np.diff(np.cumsum(sizes) // _CHARACTERS_AT_ONCE)) + 1):
        progress("Finding mentions", int(documents.min(initial=len(units.texts))), len(units.texts))
        passages = units.passages_of(documents)
        spans = np.column_stack([documents[passages.document], passages.spans[:, 1:]])
        several = np.bincount(passages.document) > 1
        singles.append(spans[~several[passages.document]])
        parts = space.project(
            embed_passages(model, passages.take(np.flatnonzero(several)), space.preparation)
        )
        said = np.flatnonzero(parts.usable)
        points = space.points(parts, said)
        # These are kept for the next edit, in half the room. Only their most likely topic is asked for.
        small = Points(
            points.mean.astype(np.float16),
            np.zeros((len(said), 1), np.float32),
            points.plain.astype(np.float16),
            points.length,
        )
        embedded.append((spans[several[passages.document]][said], small))
    return np.concatenate(singles), embedded


def with_main(mentions: pd.DataFrame, main: pd.Series) -> pd.DataFrame:
    """Return the mentions of the documents whose `main` topics are given by row.

    Where no passage has a document's main topic, the whole text stands for it.
    """
    mentions = mentions[mentions["row"].isin(main.index)]
    shown = mentions["row"][mentions["topic"] == mentions["row"].map(main)]
    unseen = main[(main > 0) & ~main.index.isin(shown)]
    whole = pd.DataFrame({"row": unseen.index, "start": 0, "end": sys.maxsize, "topic": unseen.to_numpy()})
    return pd.concat([whole, mentions]).sort_values("row", kind="stable", ignore_index=True)


def with_stances(
    codes: pd.DataFrame, mentions: pd.DataFrame, main: pd.Series, tones: pd.DataFrame | None
) -> pd.DataFrame:
    """Give each code of a document the tone of all that it says on that, if there are `tones`."""
    if tones is None:
        return codes
    return codes.merge(stances(with_main(mentions, main), tones), "left", on=["row", "topic"])


def measured(topics: Topics) -> Topics:
    """Note the usual fit of the topics that the last step made, so that no later change moves a mention."""
    *earlier, step = topics.steps
    if not isinstance(step, Cluster | Reshaping):
        return topics
    step = with_fits(step, usual_fits(topics.found, len(topics.corpus)))
    noted = type(topics)(topics.model, topics.corpus, topics.untidied, [*earlier, step], topics.spaces)
    noted.found.cache = topics.found.cache
    return noted


def with_fits(step: Cluster | Reshaping, fits: pd.Series) -> Step:
    return replace(
        step, topics=tuple(replace(t, usual_fit=float(fits.get(t.number, 0))) for t in step.topics)
    )


def usual_fits(topics: Topics, documents: int) -> pd.Series:
    table = topics.assigned[:documents]
    fit = table[table["topic"] > NO_TOPIC].groupby("topic")["fit"].median()
    return fit.reindex(topics.numbers).fillna(fit.median()).fillna(0)  # some are no document's main topic
