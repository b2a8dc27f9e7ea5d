"""How well the model could read a corpus, and narrowing it to some of its documents."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.io import Corpus
from mbay_core.model import LOW_COVERAGE, USUAL_COVERAGE, Posteriors
from mbay_core.text import (
    UNCLEAR,
    are_unclear,
    assign_languages,
    embedding_language,
    language_name,
    other_language,
    stand_in_languages,
)

LOW_CONFIDENCE = 0.7
_SAMPLE = 30

MOST_CHOICES = 200


def document_report(corpus: Corpus, posteriors: Posteriors) -> pd.DataFrame:
    """Return a row for each document. `confidence` is NaN for a given language, `coverage` for no words."""
    codes = pd.Series(posteriors.language, dtype="str")
    names = {code: language_name(code) if code else "(unknown)" for code in codes.unique()}
    given = (corpus.table["language"] != "").to_numpy() & (posteriors.language_confidence == 1)
    return pd.DataFrame(
        {
            "language": codes.map(names).mask(_unclear(posteriors), UNCLEAR),
            "confidence": np.where(given | (codes == ""), np.nan, posteriors.language_confidence),
            "words": posteriors.tokens,
            "coverage": np.where(posteriors.tokens > 0, posteriors.coverage, np.nan),
            "embedded": posteriors.placed,
            "note": pd.Series(posteriors.note, dtype="str"),
        }
    )


def language_report(documents: pd.DataFrame) -> pd.DataFrame:
    """Sum up a `document_report` by language, the commonest first."""
    groups = documents.assign(
        unsure=documents["confidence"] < LOW_CONFIDENCE, poorly_covered=documents["coverage"] < LOW_COVERAGE
    ).groupby("language")
    table = groups.agg(
        documents=("embedded", "size"),
        embedded=("embedded", "sum"),
        detected=("confidence", "count"),
        confidence=("confidence", "mean"),
        unsure=("unsure", "sum"),
        coverage=("coverage", "mean"),
        poorly_covered=("poorly_covered", "sum"),
    )
    return table.sort_values("documents", ascending=False, kind="stable").reset_index()


def mistaken_languages(table: pd.DataFrame, posteriors: Posteriors) -> dict[str, str]:
    """Map each given language whose documents look like another to that other."""
    given = (table["language"] != "").to_numpy() & (posteriors.tokens > 0)
    mistaken = {}
    for code in dict.fromkeys(posteriors.language[given]):
        rows = np.flatnonzero(given & (posteriors.language == code))
        if posteriors.coverage[rows].mean() < USUAL_COVERAGE and (
            other := other_language(Corpus(table.iloc[rows[:_SAMPLE]]).own_texts.tolist(), code)
        ):
            mistaken[code] = other
    return mistaken


def embedded_as_neighbours(
    table: pd.DataFrame, posteriors: Posteriors, available: Collection[str]
) -> Counter[tuple[str, str]]:
    """Count the documents that were embedded as a close language, by (their own, that one).

    Their own is "" where it is unclear. Posteriors keep only the language that embedded a document, so a
    neighbour's is detected again.
    """
    rows = posteriors.placed & pd.Series(posteriors.language).isin(stand_in_languages(available)).to_numpy()
    own, _ = assign_languages(Corpus(table[rows]).own_texts.tolist(), table["language"][rows].tolist())
    hosts = {code: embedding_language(code, available) for code in set(own)}
    pairs = zip(own, posteriors.language[rows], strict=True)
    unclear = Counter({("", "en"): int((_unclear(posteriors) & posteriors.placed).sum())})
    return Counter((code, host) for code, host in pairs if code != host == hosts[code]) + unclear


def _unclear(posteriors: Posteriors) -> NDArray[np.bool_]:
    return are_unclear(posteriors.language, posteriors.language_confidence)


def neighbour_notice(code: str, host: str, documents: int) -> str:
    if not code:
        return (
            f"The language of {documents:,} document{'s' * (documents > 1)} is unclear, as with Hindi in "
            "Latin letters. Such a text is placed by its English words alone, and counted as English."
        )
    own, other = language_name(code), language_name(host)
    subject = f"{documents:,} documents in {own} were" if documents > 1 else f"1 document in {own} was"
    return f"{subject} embedded and counted as {other}, the nearest language that the model has."


def lacks_language(posteriors: Posteriors) -> NDArray[np.bool_]:
    """Mark the documents that were skipped only because the model lacks their language."""
    return pd.Series(posteriors.note, dtype="str").str.startswith("the model lacks").to_numpy()


@dataclass(frozen=True)
class Filters:
    """A document passes when it meets every condition that is set."""

    values: tuple[tuple[str, tuple[str, ...]], ...] = ()  # (column, the values allowed in it)
    days: tuple[date, date] | None = None  # both ends included
    phrase: str = ""
    topics: tuple[str, ...] = ()  # the titles of the themes or topics of which one must be the main one
    tones: tuple[str, ...] = ()  # of the documents as wholes
    revision: int = 0  # the later of the topics' and the tones', as caches go by the filters' `repr`
    among: NDArray[np.bool_] | bool = field(default=True, repr=False, compare=False)  # by these two

    def __len__(self) -> int:
        return len(self.conditions())

    def conditions(self) -> list[str]:
        """Put them in words, for a report or a download."""
        parts = [f"{name} ({', '.join(allowed)})" for name, allowed in self.values]
        parts += ["date ({} to {})".format(*self.days)] if self.days else []
        parts += [f"text that contains “{self.phrase}”"] * bool(self.phrase)
        parts += [f"tone ({', '.join(self.tones)})"] * bool(self.tones)
        return parts + [" or ".join(self.topics)] * bool(self.topics)

    def __str__(self) -> str:
        return " and ".join(self.conditions())

    def mask(self, corpus: Corpus, posteriors: Posteriors) -> NDArray[np.bool_]:
        keep = np.ones(len(corpus), dtype=bool)
        for name, allowed in self.values:
            keep &= _column(corpus, posteriors, name).isin(allowed).to_numpy()
        if self.days:
            keep &= corpus.table["date"].dt.normalize().between(*map(pd.Timestamp, self.days)).to_numpy()
        if self.phrase:
            keep &= corpus.own_texts.str.contains(self.phrase, case=False, regex=False).to_numpy()
        return keep & self.among


def filter_choices(corpus: Corpus, posteriors: Posteriors) -> dict[str, list[str]]:
    """Return the columns that divide the documents into a few groups, with their values by frequency."""
    choices = {}
    for name in ("language", *corpus.grouping_columns):
        counts = _column(corpus, posteriors, name).value_counts()
        if len(counts) > 1 and (name == "language" or (len(counts) <= MOST_CHOICES and counts.iloc[0] > 1)):
            choices[name] = counts.index.tolist()
    return choices


def _column(corpus: Corpus, posteriors: Posteriors, name: str) -> pd.Series:
    column = pd.Series(posteriors.language) if name == "language" else corpus.table[name]
    return column.astype("str").fillna("")
