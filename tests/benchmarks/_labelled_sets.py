"""Labelled corpora with their posteriors, and harder ones made from news4."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mbay_core import Model, Posteriors


@dataclass(frozen=True)
class LabelledSet:
    """Only the documents that the model embedded."""

    table: pd.DataFrame
    posteriors: Posteriors
    left_out: int

    @classmethod
    def of(cls, table: pd.DataFrame, model: Model, inference: str = "fast") -> "LabelledSet":
        posteriors = model.infer(table["text"].tolist(), table["language"].tolist(), inference=inference)
        placed = posteriors.placed
        return cls(table[placed].reset_index(drop=True), posteriors[placed], int((~placed).sum()))

    @property
    def training(self) -> np.ndarray:
        return (self.table["split"] == "train").to_numpy()


def short_and_long(news: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Half of the articles, cut to their first 3 to 12 words. Two Chinese characters count as a word."""
    random = np.random.default_rng(seed)
    texts = []
    for text, language in zip(news["text"], news["language"], strict=True):
        words = random.integers(3, 13)
        start = text[: 2 * words] if language == "zh" else " ".join(text.split()[:words])
        texts.append(start if random.random() < 0.5 else text)
    return news.assign(text=texts)


def joined_pairs(news: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Each article joined to another of its language and split, with the labels of both."""
    parts = []
    for _, rows in news.sample(frac=1, random_state=seed).groupby(["language", "split"]):
        others = rows.iloc[np.roll(np.arange(len(rows)), 1)].set_axis(rows.index)
        parts.append(
            rows.assign(
                text=rows["text"] + "\n" + others["text"], label=rows["label"] + ";" + others["label"]
            )
        )
    return pd.concat(parts, ignore_index=True)
