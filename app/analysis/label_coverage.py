"""The subjects of a corpus that no label covers. Their documents swell whichever label is nearest."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mbay_core.classify import NAMING, Names, Pipeline, covered, group_documents
from mbay_core.geometry import sample, sums
from mbay_core.model import Posteriors, unit

if TYPE_CHECKING:
    from mbay_core.model import Lexicon

_COMMON_WORDS = 8000  # among which a group's words are looked for
_WORDS = 4
_LEAST_SHARE = 0.03  # of the documents, for a group to be worth a note


def uncovered_topics(
    pipeline: Pipeline, documents: Posteriors, topics: np.ndarray, names: Names | None
) -> pd.DataFrame:
    """By topic number, largest first: its `share` of the documents and the `label` that most of them get.

    `topics` has each document's number from 1, or 0 for none. `names` are those that it learned from, if any.
    """
    rows = sample(np.flatnonzero((topics > 0) & documents.placed), NAMING.most_documents, 0)
    if not len(rows):
        return pd.DataFrame(columns=["share", "label"])
    numbers, topic, sizes = np.unique(topics[rows], return_inverse=True, return_counts=True)
    judged, _ = pipeline.judge(documents[rows])
    centres = sums(pipeline.centred(documents[rows]), topic, len(numbers))
    fitting = judged["fits"].groupby(topic).mean().to_numpy() > 0.5
    labels = judged["closest"].groupby(topic).agg(lambda own: own.mode().iloc[0]).to_numpy()
    table = pd.DataFrame({"share": sizes / len(rows), "label": labels}, numbers)
    # The names themselves are the better test: a few classes around their own centre point every way.
    if names and len(names.labels) >= len(pipeline.classes):
        near = covered(centres, names.vectors, NAMING.covered_by_name)
    else:
        near = covered(centres, pipeline.alignment.prototypes.means, NAMING.covered)
    missed = ~(near & fitting)
    return table[missed].sort_values("share", ascending=False)


def coverage_notes(pipeline: Pipeline, documents: Posteriors, lexicon: Lexicon, names: Names) -> list[str]:
    """For documents without topics: they are grouped here, and each group is named by its nearest words."""
    documents = documents[sample(np.flatnonzero(documents.placed), NAMING.most_documents, 0)]
    if pipeline.alignment.agreement is None:
        return []
    points = pipeline.centred(documents)
    group = 1 + next(group_documents(points, len(pipeline.classes), pipeline.options.seed))
    words, notes = lexicon[names.language], []
    found = uncovered_topics(pipeline, documents, group, names)
    for number, share, label in found[found["share"] >= _LEAST_SHARE].itertuples():
        centre = unit(documents.mean[group == number]).mean(axis=0) - unit(documents.mean).mean(axis=0)
        nearest = np.argsort(-unit(words.rows[:_COMMON_WORDS]) @ centre)[:_WORDS]
        about = ", ".join(words.vocabulary.spellings[index] for index in nearest)
        notes.append(f'No label seems to cover {share:.0%} of the documents ({about}). Most get "{label}".')
    return notes
