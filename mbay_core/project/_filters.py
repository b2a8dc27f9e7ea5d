"""Narrowing a project to some of its documents."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core._posteriors import Posteriors
from mbay_core.corpus._corpus import Corpus

MOST_CHOICES = 200


@dataclass(frozen=True)
class Filters:
    """A document passes when it meets every condition that is set."""

    values: tuple[tuple[str, tuple[str, ...]], ...] = ()  # (column, the values allowed in it)
    days: tuple[date, date] | None = None  # both ends included
    phrase: str = ""

    def __len__(self) -> int:
        return len(self.values) + bool(self.days) + bool(self.phrase)

    def mask(self, corpus: Corpus, posteriors: Posteriors) -> NDArray[np.bool_]:
        keep = np.ones(len(corpus), dtype=bool)
        for name, allowed in self.values:
            keep &= _column(corpus, posteriors, name).isin(allowed).to_numpy()
        if self.days:
            keep &= corpus.table["date"].dt.normalize().between(*map(pd.Timestamp, self.days)).to_numpy()
        if self.phrase:
            keep &= corpus.table["text"].str.contains(self.phrase, case=False, regex=False).to_numpy()
        return keep


def filter_choices(corpus: Corpus, posteriors: Posteriors) -> dict[str, list[str]]:
    """The columns that divide the documents into a few groups, each with its values, the commonest first."""
    choices = {}
    for name in ("language", "label", "source", "split", *corpus.metadata_columns):
        counts = _column(corpus, posteriors, name).value_counts()
        if len(counts) > 1 and (name == "language" or (len(counts) <= MOST_CHOICES and counts.iloc[0] > 1)):
            choices[name] = counts.index.tolist()
    return choices


def _column(corpus: Corpus, posteriors: Posteriors, name: str) -> pd.Series:
    column = pd.Series(posteriors.language) if name == "language" else corpus.table[name]
    return column.astype("str").fillna("")
