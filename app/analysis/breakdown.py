"""The themes or the topics of some documents, ready to be counted. Pages, tables and the report share it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mbay_core.errors import counted, listing
from mbay_core.io import Corpus
from mbay_core.tone import TONES, stances
from mbay_core.topics import Level, Quote, Topics, generality, passage_quotes, qualities, quotes, with_main

from .mentions import at_level, mention_matrix
from .ratings import Rating, survey_weights
from .shares import Membership, overall_shares
from .tones import SIDES, document_tones, passages_in
from .trends import MOST_GROUPS, by_language, by_value, without_strays

_EXTREME = 0.15  # the share of a topic's documents, at each end of the rating, that quotes are taken from
_QUOTED_FROM, _SURE = 500, 25  # passages, the surest of their tone, and its least odds
_VERBS = {"negative": "complain about", "positive": "praise"}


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
    tones: pd.DataFrame | None = None  # of the passages, as `ToneDecisions.applied` gives them
    tone: str = ""  # comparisons count only the mentions of this tone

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

    @property
    def languages(self) -> NDArray:
        return self.topics.units.document_languages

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
        if self.tone:
            return self.toned(self.tone)
        return self.mentioned if self.by_mentions else self.main

    @property
    def verb(self) -> str:
        """The words for how `members` counts, to follow "documents that"."""
        return _VERBS.get(self.tone, "mention" if self.by_mentions else "are mainly about")

    @cached_property
    def stances(self) -> pd.DataFrame:
        """The row, topic and tone of everything that `mentioned` counts."""
        return stances(self._spans, self.tones)

    def toned(self, tone: str) -> Membership:
        """Return each counted document under the topics that it mentions in this tone."""
        own = self.stances[self.stances["tone"] == tone]
        members = self._membership(np.searchsorted(self.rows, own["row"]), own["topic"].to_numpy())
        return replace(members, by_tone=True)

    @cached_property
    def tone_shares(self) -> dict[str, pd.DataFrame]:
        return {tone: overall_shares(self.toned(tone)) for tone in TONES}

    @cached_property
    def overall_tone(self) -> pd.DataFrame:
        """The share of each tone among the documents as wholes."""
        codes = document_tones(self.tones, len(self.corpus)).codes[self.rows]
        members = Membership.of(np.arange(len(codes)), codes, range(len(TONES)), self.languages[self.rows])
        return overall_shares(members.weighted(self.main.weights)).set_axis(TONES)

    def ranking(self, tone: str) -> pd.DataFrame:
        """Return the shares of a tone, the largest first. `general` topics come last."""
        table = self.tone_shares[tone].join(generality(self.topics, self.level))
        return table[table["share"] > 0].sort_values(["general", "share"], ascending=[True, False])

    def toned_passages(self, number: int, tone: str) -> pd.DataFrame:
        """Return the passages of this tone, in the documents that take that stance on a topic."""
        taking = (self.stances["topic"] == number) & (self.stances["tone"] == tone)
        passages = passages_in(self._spans_on(number, self.stances["row"][taking]), self.tones)
        return passages[passages["tone"] == tone]

    def tone_quote(self, number: int, tone: str) -> Quote | None:
        if (number, tone) not in self._tone_quotes:
            self._tone_quotes[number, tone] = self._quotes_in(tone, number, 1, self.counted)
        return next(iter(self._tone_quotes[number, tone]), None)

    @cached_property
    def shares(self) -> pd.DataFrame:
        """The shares by number, with the largest first and those without a subject last.

        `documents, share, low, high` count main topics. `mentions, mention_share, mention_low, mention_high`
        follow if mentions are known, and the like for each tone, such as `negative_share`.
        """
        table = overall_shares(self.main).drop(columns="total")
        if self.mentions is not None:
            mentioned = overall_shares(self.mentioned).drop(columns="total").add_prefix("mention_")
            table = table.join(mentioned.rename(columns={"mention_documents": "mentions"}))
        for tone, own in self.tone_shares.items() if self.tones is not None else ():
            table = table.join(own.drop(columns="total").add_prefix(f"{tone}_"))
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
        if self.tone:
            return self._quotes_in(self.tone, number, top, mask)
        found = quotes(self.topics, self.level, number, self.language, top, mask)
        if found or self.mentions is None:
            return found
        # No document has it as its main topic, so the passages that mention it speak for it.
        spans = self._spans_on(number, self.rows[mask[self.rows]])
        return passage_quotes(self.topics, self.level, number, self.language, top, spans.assign(weight=1.0))

    def card_quotes(self, number: int) -> list[tuple[Quote, str]]:
        """Quote a complaint and a praise, as far as there are any, and then each other large language."""
        sides = SIDES if self.tones is not None else {}
        found = [(quote, tone) for tone in sides if (quote := self.tone_quote(number, tone))]
        if heard := {quote.language for quote, _ in found}:
            others = self.quotes(number, 2) if len(self.topics.units.languages) > 1 else []
            return found + [(quote, "") for quote in others if quote.language not in heard]
        return [(quote, "") for quote in self.quotes(number, 2)]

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

    @cached_property
    def _spans(self) -> pd.DataFrame:
        main = pd.Series(self.assignment[self.rows], self.rows)
        return with_main(at_level(self.topics, self.mentions, self.level), main)

    @cached_property
    def _tone_quotes(self) -> dict[tuple[int, str], list[Quote]]:
        return {}

    def _spans_on(self, number: int, rows: ArrayLike) -> pd.DataFrame:
        return self._spans[(self._spans["topic"] == number) & self._spans["row"].isin(rows)]

    def _quotes_in(self, tone: str, number: int, top: int, mask: NDArray[np.bool_]) -> list[Quote]:
        passages = self.toned_passages(number, tone)
        # A quote of the wrong tone is worse than none, and a topic's rarer side has most of the mistakes.
        sizes = {side: self.tone_shares[side]["documents"][number] for side in SIDES}
        odds = _SURE * max(sizes.values()) / max(sizes[tone], 1)
        passages = passages[mask[passages["row"]] & (passages[tone] >= odds / (1 + odds))]
        passages = passages.nlargest(_QUOTED_FROM, tone)
        passages = passages.assign(weight=passages[tone] ** 4)
        return passage_quotes(self.topics, self.level, number, self.language, top, passages)

    def _membership(self, rows: NDArray, topics: NDArray) -> Membership:
        members = Membership.of(rows, topics, self.numbers, self.languages[self.rows])
        if self.level == "topic":
            themes = self.topics.codebook.group_of(np.array(self.numbers, dtype=int), "theme")
            members = replace(members, themes=tuple(themes.tolist()))
        if not self.weights:
            return members
        return members.weighted(survey_weights(self.corpus.table, self.weights)[self.rows])
