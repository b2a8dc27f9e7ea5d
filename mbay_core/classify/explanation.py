"""Why a document got its label."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import softmax

from mbay_core.classify.estimators import Floats
from mbay_core.posteriors import Posteriors, lengths

if TYPE_CHECKING:
    from mbay_core.classify.classifier import Classifier
    from mbay_core.model.base import Model


@dataclass(frozen=True, eq=False)
class Explanation:
    spans: pd.DataFrame  # start and end in the text, and that occurrence's contribution
    words: pd.DataFrame  # word, contribution, gloss: the weightiest, from most for to most against
    note: str = ""  # why both are empty


def explain(
    classifier: Classifier,
    model: Model,
    text: str,
    posterior: Posteriors,
    label: str,
    reader_language: str,
    inference: str = "fast",
    top: int = 12,
) -> Explanation:
    """A word's contribution is its share of the mean, times the slope of the label's log odds.

    With two classes and a linear classifier, the contributions and a constant add up to the log odds.
    """
    from mbay_core.model.mbay import MBay  # late, so that importing a page does not wait for torch

    if not isinstance(model, MBay):
        return Explanation(
            pd.DataFrame(columns=["start", "end", "contribution"]),
            pd.DataFrame(columns=["word", "contribution", "gloss"]),
            "Only an MBay model can show which words decided.",
        )
    language = posterior.language[0]
    attribution = model.attribute(text, language, inference)
    slope = _slope(classifier, posterior, list(classifier.classes_).index(label))
    spans = pd.DataFrame(attribution.spans, columns=["start", "end"], dtype=np.intp)
    spans["contribution"] = attribution.shares @ slope / lengths(posterior.mean).item()
    words = spans.groupby(np.array(attribution.words, dtype=object)).agg(
        start=("start", "first"), end=("end", "first"), contribution=("contribution", "sum")
    )
    words = words[words["contribution"] != 0].sort_values("contribution", key=abs, ascending=False).head(top)
    words = words.sort_values("contribution", ascending=False)
    words["word"] = [text[start:end] for start, end in zip(words["start"], words["end"], strict=True)]
    foreign = language != reader_language and len(words)
    words["gloss"] = model.lexicon.glosses(list(words.index), language, reader_language) if foreign else ""
    return Explanation(spans, words[["word", "contribution", "gloss"]].reset_index(drop=True))


def _slope(classifier: Classifier, posterior: Posteriors, index: int) -> Floats:
    """Of the log odds of one class against the rest. Finite differences serve every classifier alike."""
    step, dim = 0.01, posterior.shape[1]
    point = classifier._alignment.centred(posterior)[np.zeros(dim + 1, dtype=np.intp)]
    moved = replace(point, mean=point.mean + step * np.eye(dim + 1, dim, dtype=np.float32))
    scores = classifier._log_scores(classifier._alignment.adapt(moved))
    lead = scores[:, index]
    if not classifier.label_separator:
        rivals = np.delete(scores, index, axis=1)
        lead = lead - rivals @ softmax(rivals[-1])
    return (lead[:-1] - lead[-1]) / step
