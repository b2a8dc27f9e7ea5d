"""Why a document got its label."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mbay_core.classify import Classifier
from mbay_core.model import MBay, Posteriors

_MOST_WORDS = 12


@dataclass(frozen=True, eq=False)
class Explanation:
    spans: pd.DataFrame  # start and end in the text, and that occurrence's contribution
    words: pd.DataFrame  # word, contribution, gloss: the weightiest, from most for to most against


def explain(
    classifier: Classifier,
    model: MBay,
    text: str,
    posterior: Posteriors,
    label: str,
    reader_language: str,
    inference: str = "fast",
) -> Explanation:
    """A word's contribution is its share of the mean, times the slope of the label's log odds.

    With two classes and a linear classifier, the contributions and a constant add up to the log odds.
    """
    language = posterior.language[0]
    attribution = model.attribute(text, language, inference)
    slope = classifier.pipeline_.slope(posterior, list(classifier.classes_).index(label))
    spans = pd.DataFrame(attribution.spans, columns=["start", "end"], dtype=np.intp)
    spans["contribution"] = attribution.shares @ slope
    words = spans.groupby(np.array(attribution.words, dtype=object)).agg(
        start=("start", "first"), end=("end", "first"), contribution=("contribution", "sum")
    )
    words = words[words["contribution"] != 0].sort_values("contribution", key=abs, ascending=False)
    words = words.head(_MOST_WORDS).sort_values("contribution", ascending=False)
    words["word"] = [text[start:end] for start, end in zip(words["start"], words["end"], strict=True)]
    foreign = language != reader_language and len(words)
    words["gloss"] = model.lexicon.glosses(list(words.index), language, reader_language) if foreign else ""
    return Explanation(spans, words[["word", "contribution", "gloss"]].reset_index(drop=True))
