"""The subjects of a corpus that no label covers. Their documents swell whichever label is nearest."""

import numpy as np
import pandas as pd

from mbay_core.classify import MOST_CLUSTERED, Names, Pipeline, covered, group_documents
from mbay_core.geometry import draw, sums
from mbay_core.model import Model, Posteriors, unit

_COVERED_BY_NAME = 0.3  # lower than `covered`'s own share, as bare names lie further from any topic
_COMMON_WORDS = 8000  # among which a group's words are looked for
_WORDS = 4
_LEAST_SHARE = 0.03  # of the documents, for a group to be worth a note


def uncovered_topics(
    pipeline: Pipeline, documents: Posteriors, topics: np.ndarray, names: Names | None
) -> pd.DataFrame:
    """Return the uncovered topics by number, largest first, with their `share` and commonest `label`.

    `topics` has each document's number from 1, or 0 for none. `names` are those that it learned from, if any.
    """
    rows = draw(documents, np.flatnonzero((topics > 0) & documents.placed), MOST_CLUSTERED, 0)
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
        near = covered(centres, names.vectors, _COVERED_BY_NAME)
    else:
        near = covered(centres, pipeline.alignment.prototypes.means)
    return table[~(near & fitting)].sort_values("share", ascending=False)


def coverage_notes(pipeline: Pipeline, documents: Posteriors, model: Model, names: Names) -> list[str]:
    """Warn of uncovered groups among documents without topics. Each is named by its nearest words."""
    documents = documents[draw(documents, np.flatnonzero(documents.placed), MOST_CLUSTERED, 0)]
    if model.lexicon is None or pipeline.alignment.agreement is None:
        return []
    points = pipeline.centred(documents)
    group = 1 + next(group_documents(points, len(pipeline.classes), pipeline.options.seed))
    words, notes = model.lexicon[names.language], []
    found = uncovered_topics(pipeline, documents, group, names)
    for number, share, label in found[found["share"] >= _LEAST_SHARE].itertuples():
        centre = unit(documents.mean[group == number]).mean(axis=0) - unit(documents.mean).mean(axis=0)
        nearest = np.argsort(-unit(words.rows[:_COMMON_WORDS]) @ centre)[:_WORDS]
        about = ", ".join(words.vocabulary.spellings[index] for index in nearest)
        notes.append(f'No label seems to cover {share:.0%} of the documents ({about}). Most get "{label}".')
    return notes
