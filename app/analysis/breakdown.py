"""The themes or the topics of some documents, ready to be counted. Pages, tables and the report share it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.errors import counted, listing
from mbay_core.io import Corpus
from mbay_core.text import masked
from mbay_core.topics import Level, Quote, Topics, own_masks, qualities, quotes

from .mentions import mention_matrix, mention_spans
from .ratings import Rating, survey_weights
from .shares import Membership, overall_shares
from .trends import MOST_GROUPS, by_language, by_value, without_strays

_EXTREME = 0.15  # the share of a topic's documents, at each end of the rating, that quotes are taken from
_FRAGMENT = 25  # bytes, under which a passage is too short to quote
_READ, _LENGTH = 30, 80  # documents searched for a passage to quote, and its best length in characters


@dataclass(frozen=True, eq=False)
class Breakdown:
    corpus: Corpus
    topics: Topics
    level: Level
    language: str  # of names and glosses
    mask: NDArray[np.bool_]  # the documents that pass the filters
    mentions: pd.DataFrame | None = None  # as `Topics.own_mentions` gives them
    main_only: bool = False  # comparisons count main topics, though mentions are known
    weights: str = ""  # the column of survey weights

    @property
    def numbers(self) -> tuple[int, ...]:
        return tuple(self.topics.codebook.groups(self.level))

    @property
    def assignment(self) -> NDArray:
        """Each document's theme or topic: 0 if it fits none, and -1 if it was skipped."""
        return self.topics.assigned[self.level].to_numpy()

    @property
    def without_subject(self) -> list[int]:
        """The themes or topics without a subject."""
        table = qualities(self.topics, self.level)
        return table.index[table["filler"]].tolist()

    @cached_property
    def languages(self) -> NDArray:
        """Each document's language."""
        return self.topics.units.posteriors.language[self.topics.units.starts[:-1]]

    @cached_property
    def counted(self) -> NDArray[np.bool_]:
        """The documents that shares are of: those that pass and were not skipped, with a topic or without."""
        return self.mask & (self.assignment >= 0)

    @cached_property
    def rows(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.counted)

    @cached_property
    def names(self) -> dict[int, str]:
        return self.topics.names(self.language, level=self.level)

    @cached_property
    def main(self) -> Membership:
        """Each counted document under the one topic that it is mainly about."""
        return self._membership(np.arange(len(self.rows)), self.assignment[self.rows])

    @cached_property
    def mentioned(self) -> Membership:
        """Each counted document under every topic that it mentions, the main one included."""
        if self.mentions is None:
            return self.main
        rows, columns = np.nonzero(mention_matrix(self.topics, self.mentions, self.level)[self.rows])
        return self._membership(rows, np.array(self.numbers)[columns])

    @property
    def by_mentions(self) -> bool:
        return self.mentions is not None and not self.main_only

    @property
    def members(self) -> Membership:
        """The membership that trends, comparisons and ratings count."""
        return self.mentioned if self.by_mentions else self.main

    @property
    def verb(self) -> str:
        """The words for how `members` counts, to follow "documents that"."""
        return "mention" if self.by_mentions else "are mainly about"

    @cached_property
    def shares(self) -> pd.DataFrame:
        """The shares by number, with the largest first and those without a subject last.

        `documents, share, low, high` count main topics. `mentions, mention_share, mention_low, mention_high`
        follow if mentions are known.
        """
        table = overall_shares(self.main).drop(columns="total")
        if self.mentions is not None:
            mentioned = overall_shares(self.mentioned).drop(columns="total").add_prefix("mention_")
            table = table.join(mentioned.rename(columns={"mention_documents": "mentions"}))
        sizes = [-table[name].fillna(0) for name in ("mention_share", "share") if name in table]
        order = np.lexsort([*sizes, table.index.isin(self.without_subject)])
        return table.iloc[order]

    def groups(self, column: str, most: int = MOST_GROUPS) -> pd.Categorical:
        """Return each counted document's group."""
        if column == "language":
            return by_language(self.languages[self.rows], most)
        return by_value(self.corpus.table[column].iloc[self.rows], most)

    @property
    def given_dates(self) -> pd.Series:
        return self.corpus.table["date"].iloc[self.rows]

    @cached_property
    def dates(self) -> pd.Series:
        """The dates that trends rest on, which leave out strays."""
        return without_strays(self.given_dates)

    @property
    def strays_notice(self) -> str:
        if (strays := self.given_dates[self.dates.isna()].dropna()).empty:
            return ""
        days = listing(map(str, sorted(set(strays.dt.date))), 3)
        return f"Trends leave out {counted(len(strays), 'document')} dated far from the rest: {days}."

    def quotes(self, number: int, top: int, among: NDArray[np.bool_] | None = None) -> list[Quote]:
        """Return sentences that say what a topic is about. `among` marks some of the counted documents."""
        mask = self.counted.copy()
        if among is not None:
            mask[self.rows] = among
        found = quotes(self.topics, self.level, number, self.language, top, mask)
        if found or self.mentions is None:
            return found
        # No document has it as its main topic, so the passages that mention it speak for it.
        languages = self.languages
        rows = self.rows[self.mentioned.under(number) & mask[self.rows]]
        rows = rows[np.argsort(languages[rows] != self.language, kind="stable")[:_READ]]
        passages = [
            Quote(int(row), passage, languages[row])
            for row, (text, masks) in zip(rows, own_masks(self.corpus, rows), strict=True)
            for start, end, own in mention_spans(self.topics, self.mentions, row, self.level)
            if own == number and len((passage := masked(text, masks, start, end)).encode()) >= _FRAGMENT
        ]
        passages.sort(key=lambda quote: (quote.language != self.language, abs(len(quote.text) - _LENGTH)))
        return passages[:top]

    def quote(self, number: int, among: NDArray[np.bool_] | None = None) -> Quote | None:
        return next(iter(self.quotes(number, 1, among)), None)

    def extreme_quotes(self, number: int, rating: Rating) -> tuple[Quote | None, Quote | None]:
        """Quote one of a topic's documents with the lowest ratings, and one of those with the highest."""
        values = rating.values[self.rows]
        inside = self.main.under(number)
        own = values[(inside if inside.any() else self.members.under(number)) & np.isfinite(values)]
        if not len(own):
            return None, None
        low, high = np.quantile(own, [_EXTREME, 1 - _EXTREME], method="nearest")
        if low == high:
            low, high = own.min(), own.max()
        if low == high:  # all agree, so there is only one end
            quote = self.quote(number, values == low)
            return (quote, None) if low < np.nanmean(values) else (None, quote)
        return self.quote(number, values <= low), self.quote(number, values >= high)

    def _membership(self, rows: NDArray, topics: NDArray) -> Membership:
        members = Membership.of(rows, topics, self.numbers, self.languages[self.rows])
        if self.level == "topic":
            themes = self.topics.codebook.group_of(np.array(self.numbers, dtype=int), "theme")
            members = replace(members, themes=tuple(themes.tolist()))
        if not self.weights:
            return members
        return members.weighted(survey_weights(self.corpus.table, self.weights)[self.rows])
