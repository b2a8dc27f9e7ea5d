"""The English passages that the network learns from, and their tones as two large teachers read them."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from mbay_core.errors import Progress
from mbay_core.text.clauses import passage_spans
from mbay_core.tone.pooling import TONES
from mbay_core.training.teacher import Teacher

# The first was trained on stars, and knows no neutral. The second tells a question from a statement.
TEACHERS = ("nlptown/bert-base-multilingual-uncased-sentiment", "sentence-transformers/all-mpnet-base-v2")
REPORTING = "reporting"  # the source that is no feedback

_NEUTRAL_REPORTS = (
    50  # sentences of news and the like among the examples. With more, any long one is neutral.
)
_REPORTS_ODDS = 8.0  # for neutral: a bad event is no complaint, though the teachers tend to think so
_LOOSENESS = 5.0  # of the regression
_SHARPENING = 1.5


def clauses_of(texts: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(text[start:end] for text in texts for start, end in passage_spans(text)))


def examples() -> pd.DataFrame:
    listed = _listed()
    rows = [(text.strip(), tone) for tone in TONES for text in re.split(r"[|\n]", listed[tone].strip())]
    return pd.DataFrame(rows, columns=["text", "tone"])


def patterns() -> pd.DataFrame:
    listed, rows = _listed()["patterns"], []
    things = cycle(listed["things"])
    for kind, tones in (("good", ("positive", "negative")), ("bad", ("negative", "positive"))):
        for frames, tone in zip((listed["plain"], listed["negated"]), tones, strict=True):
            rows += [
                (frame.format(next(things), own), tone) for frame in frames for own in listed[kind].split()
            ]
    return pd.DataFrame(rows, columns=["text", "tone"])


def _listed() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("examples.toml").read_text(encoding="utf-8"))


def labelled_passages(
    unlabelled: Mapping[str, Sequence[str]],
    labelled: Mapping[str, pd.DataFrame],
    more_examples: pd.DataFrame,
    teachers: Sequence[Teacher],
    progress: Progress,
) -> pd.DataFrame:
    """Return text, source and the three probabilities. The first two arguments give texts by their source.

    The tables of `labelled` have a text and a tone. The others are labelled by a regression on the teachers'
    vectors, which is fitted to `examples` and `more_examples`.
    """
    reports = pd.DataFrame({"text": unlabelled[REPORTING][:_NEUTRAL_REPORTS], "tone": "neutral"})
    known = pd.concat([examples(), more_examples, reports])

    def vectors(texts: Sequence[str], source: str) -> list[np.ndarray]:
        return [teacher.encode(texts, progress, f"Labelling: {source}") for teacher in teachers]

    fitted = vectors(known["text"].tolist(), "examples")
    sizes = [np.sqrt(own.var(axis=0).sum()) for own in fitted]

    def joined(parts: list[np.ndarray]) -> np.ndarray:
        return np.hstack([own / size for own, size in zip(parts, sizes, strict=True)])

    head = LogisticRegression(C=_LOOSENESS, max_iter=1000, class_weight="balanced")
    head.fit(joined(fitted), known["tone"])
    tables = {}
    for source, texts in unlabelled.items():
        if len(texts):
            chances = head.predict_proba(joined(vectors(texts, source))) ** _SHARPENING
            chances[:, head.classes_ == "neutral"] *= _REPORTS_ODDS if source == REPORTING else 1
            tables[source] = pd.DataFrame(chances / chances.sum(axis=1, keepdims=True), texts, head.classes_)
    for source, table in {"examples": examples(), **labelled}.items():
        tables[source] = pd.DataFrame(table[["tone"]].to_numpy() == np.array(TONES), table["text"], TONES)
    return pd.concat(tables, names=["source", "text"]).astype(np.float32).reset_index()
