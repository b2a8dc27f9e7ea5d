"""Codes by segments and waves, counted over respondents: the table that an analyst hands on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from xlsxwriter.utility import xl_col_to_name

from mbay_core.errors import MBayError, counted, listing, quoted
from mbay_core.io import Corpus, free_name
from mbay_core.topics import Topics, code_names

from .ratings import survey_weights
from .respondents import questions_of, respondent_column, respondents_of
from .shares import Membership, higher_than, overall_shares, topic_shares
from .trends import BLANK, WAVE, by_language, by_period, by_value, period_name, without_strays

SMALL_BASE = 30
TOTAL, ANY_QUESTION = "Total", "Any question"
_MOST_COLUMNS = 30  # for one way of dividing the respondents


class Block(NamedTuple):
    """The table of one question."""

    columns: pd.DataFrame  # by, group, letter, base, weighted, effective, small
    lines: pd.DataFrame  # theme, code, leads: a theme's line leads, and has a code only if it is that alone
    documents: NDArray  # these three have the shape (lines, columns)
    share: NDArray
    letters: NDArray  # of the columns that this one is clearly above


@dataclass(frozen=True, eq=False)
class Crosstab:
    """The codes of some answers, ready to be counted by respondent. Get it from `Crosstab.of`."""

    corpus: Corpus
    names: pd.DataFrame  # by topic, in the order of the table: theme (its number), theme_name, code
    codes: pd.DataFrame  # row, topic and perhaps tone
    assigned: NDArray[np.bool_]  # the answers that were not skipped
    languages: NDArray
    by: tuple[str, ...] = ()
    weights: str = ""
    mask: NDArray[np.bool_] | None = None  # the answers that pass the filters
    waves: NDArray[np.intp] | None = None  # the addition that each answer came in, from 0

    @classmethod
    def of(
        cls,
        topics: Topics,
        by: str | Sequence[str] = (),
        *,
        weights: str = "",
        language: str | None = None,
        tone: bool = False,
    ) -> Crosstab:
        """Count the codes of `Topics.codes`.

        Args:
            topics: The coded documents.
            by: Columns of their corpus to set across the top. "date" is cut into periods.
            weights: A column of survey weights.
            language: That of the automatic names.
            tone: Also count each code's complaints and praise.
        """
        columns, allowed = (by,) if isinstance(by, str) else tuple(by), list(topics.corpus.table)
        for name in filter(lambda name: name not in allowed, (*columns, weights or "id")):
            raise MBayError(f"There is no column {quoted(name)} to use. Choose from: {listing(allowed, 30)}.")
        found = topics.codes(tone=tone), topics.assignment >= 0, topics.units.document_languages
        return cls(topics.corpus, names_table(topics, language), *found, columns, weights)

    @cached_property
    def questions(self) -> list[str]:
        """The blocks of the table. With several questions, the last counts a code in any of them."""
        asked = list(dict.fromkeys(self._question[self._passing]))
        return [*asked, ANY_QUESTION] if len(asked) > 1 else [""]

    def table(self, question: str | None = None, tone: str = "") -> pd.DataFrame:
        """Give one row for each cell: theme, code, by, group, base, documents, share, higher_than."""
        block = self.block(self.questions[-1] if question is None else question, tone)
        cells = block.lines[["theme", "code"]].merge(
            block.columns[["by", "group", "letter", "base"]], "cross"
        )
        values = {"documents": block.documents, "share": block.share, "higher_than": block.letters}
        return cells.assign(**{name: own.ravel() for name, own in values.items()})

    def block(self, question: str, tone: str = "") -> Block:
        if question not in self.questions:
            raise MBayError(f"There is no question {quoted(question)}. There are {listing(self.questions)}.")
        if tone and "tone" not in self.codes:
            raise MBayError("To count a tone, make the crosstab with tone=True.")
        answered = self._answered(question)
        parts: list[tuple[Any, ...]] = []
        codes, themes = (self._members(question, tone, by_theme) for by_theme in (False, True))
        everyone = pd.Categorical.from_codes(np.zeros(len(self._first), int), [TOTAL])
        lines, position = self._lines
        for by, groups in {"": everyone, **self._banner}.items():
            groups, first = groups[answered], sum(len(part[0]) for part in parts) - 1
            columns = _columns(groups, codes.weights).assign(by=by)
            columns["letter"] = [xl_col_to_name(first + n) if by else "" for n in range(len(columns))]
            cells = [_cells(members, groups, columns) for members in (codes, themes)]
            parts.append((columns, *(np.vstack(own)[position] for own in zip(*cells, strict=True))))
        tables, *values = zip(*parts, strict=True)
        return Block(pd.concat(tables, ignore_index=True), lines, *map(np.hstack, values))

    def members(self, tone: str = "") -> tuple[Membership, NDArray[np.intp]]:
        """Give those who answered any question under their codes, and a row of each. For mbay's own use."""
        return self._members(self.questions[-1], tone, False), self._first[self._answered(self.questions[-1])]

    def shares(self) -> pd.DataFrame:
        """Give each code's respondents and their share, with its 95% interval, in any question."""
        table = overall_shares(self.members()[0]).round(4)
        table = self.names[["code"]].join(table[["documents", "share", "low", "high"]])
        return table.assign(theme=self.names["theme_name"]).reset_index(drop=True)

    def respondents(self) -> pd.DataFrame:
        """Give one row for each respondent: id, source, the columns of the table, and 0 or 1 for each code.

        The codes of a question that was not answered, or whose answer was skipped, are empty.
        """
        given = self.corpus.table.iloc[self._first].reset_index(drop=True)
        columns = {"id": given[respondent_column(self.corpus, self._waves)], "source": given["source"]}
        for name, groups in self._banner.items():
            columns[name if name == "source" else free_name(name, list(columns))] = pd.Series(groups)
        if self.weights:
            columns[free_name(self.weights, list(columns))] = pd.Series(self._weights)
        for question in self.questions[:-1] or [""]:
            marks, answered = self._members(question, "", False).matrix.toarray(), self._answered(question)
            for code, own in zip(self.names["code"], marks.T, strict=True):
                title = free_name(f"{question}: {code}" if question else code, list(columns))
                columns[title] = pd.Series(own, np.flatnonzero(answered), "Int8").reindex(given.index)
        return pd.DataFrame(columns)

    def notes(self) -> list[str]:
        """Say who is counted."""
        wrote = self.corpus.own_texts.str.strip().to_numpy() != ""
        blank, skipped = (int((self._passing & ~self.assigned & own).sum()) for own in (~wrote, wrote))
        notes = [
            "Shares are of the respondents who answered, with a code or without. An answer can have several "
            "codes, so they add up to more than 100%. A theme counts each respondent once.",
            f"Left out as empty, or as stock text alone: {counted(blank, 'answer')}." * bool(blank),
            f"Left out as unreadable to the model: {counted(skipped, 'answer')}." * bool(skipped),
            f"Shares are weighted by {self.weights}, and counts are not." * bool(self.weights),
        ]
        if len(self.questions) > 1 and len(self._first) == self._passing.sum():
            notes.append("No id stands beside two questions, so each answer counts as a respondent.")
        return list(filter(None, notes))

    @cached_property
    def _passing(self) -> NDArray[np.bool_]:
        return np.ones(len(self.corpus), bool) if self.mask is None else self.mask

    @cached_property
    def _question(self) -> NDArray:
        return questions_of(self.corpus).to_numpy(object)

    @cached_property
    def _respondent(self) -> NDArray[np.intp]:
        """The number of each answer's respondent, or -1."""
        numbers = np.full(len(self.corpus), -1)
        numbers[self._passing] = pd.factorize(respondents_of(self.corpus, self._waves)[self._passing])[0]
        return numbers

    @property
    def _waves(self) -> NDArray[np.intp] | int:
        return 0 if self.waves is None else self.waves

    @cached_property
    def _first(self) -> NDArray[np.intp]:
        """The answer that stands for each respondent: the first that counts, if any does."""
        rows = np.flatnonzero(self._passing)
        rows = rows[np.argsort(~self.assigned[rows], kind="stable")]
        return rows[np.unique(self._respondent[rows], return_index=True)[1]]

    @cached_property
    def _weights(self) -> NDArray[np.float64]:
        if not self.weights:
            return np.ones(len(self._first))
        return survey_weights(self.corpus.table, self.weights)[self._first]

    @cached_property
    def _banner(self) -> Mapping[str, pd.Categorical]:
        return {name: self._groups(name) for name in self.by}

    @cached_property
    def _lines(self) -> tuple[pd.DataFrame, list[int]]:
        """The table's lines, and where each stands among the codes and then the themes."""
        lines = []
        for index, (_, own) in enumerate(self.names.reset_index().groupby("theme", sort=False)):
            theme = own["theme_name"].iat[0]
            if not (alone := own["code"].tolist() == [theme]):
                lines.append((theme, "", True, len(self.names) + index))
            lines += [(theme, code, alone, position) for position, code in own["code"].items()]
        table = pd.DataFrame(lines, columns=["theme", "code", "leads", "position"])
        return table, table.pop("position").tolist()

    def _groups(self, name: str) -> pd.Categorical:
        table = self.corpus.table
        if name == "language":
            return by_language(self.languages[self._first], _MOST_COLUMNS)
        if name == "date":
            return _periods(table["date"].iloc[self._first])
        if name == WAVE and self.waves is not None:
            return pd.Categorical(self.waves[self._first]).rename_categories(lambda wave: f"Wave {wave + 1}")
        cells = table[name].iloc[self._first]
        if name == "source" and cells.nunique() <= _MOST_COLUMNS:  # files are waves, in the order given
            return pd.Categorical(cells, cells.unique())
        return by_value(cells, _MOST_COLUMNS)

    def _asked(self, question: str) -> NDArray[np.bool_]:
        counts = self._passing & self.assigned
        return counts if question == self.questions[-1] else counts & (self._question == question)

    def _answered(self, question: str) -> NDArray[np.bool_]:
        return np.bincount(self._respondent[self._asked(question)], minlength=len(self._first)) > 0

    def _members(self, question: str, tone: str, by_theme: bool) -> Membership:
        """Return the respondents who answered, under their codes or themes."""
        codes = self.codes[self._asked(question)[self.codes["row"]]]
        codes = codes[codes["tone"] == tone] if tone else codes
        numbers = self.names["theme"].unique() if by_theme else self.names.index
        own = codes["topic"].map(self.names["theme"]) if by_theme else codes["topic"]
        members = Membership.of(self._respondent[codes["row"]], own, numbers, self.languages[self._first])
        members = replace(members, by_tone=bool(tone), themes=() if by_theme else tuple(self.names["theme"]))
        return members.weighted(self._weights)[np.flatnonzero(self._answered(question))]


def names_table(topics: Topics, language: str | None) -> pd.DataFrame:
    theme = pd.Series(topics.codebook.theme_of).sort_values(kind="stable")
    themes, names = topics.names(language, level="theme"), code_names(topics, language)
    return pd.DataFrame({"theme": theme, "theme_name": theme.map(themes), "code": theme.index.map(names)})


def _periods(dates: pd.Series) -> pd.Categorical:
    """Take the longest period that gives several columns."""
    known = without_strays(dates)
    for period in ("year", "quarter", "month", "day"):
        groups = by_period(known, period).remove_unused_categories()
        if len(groups.categories) > 1:
            break
    groups = groups.rename_categories([period_name(start, period) for start in groups.categories])
    return groups.add_categories(BLANK).fillna(BLANK).remove_unused_categories()


def _columns(groups: pd.Categorical, weights: NDArray) -> pd.DataFrame:
    """The effective base is Kish's: so many respondents of equal weight would be as precise."""
    base, weighted, squares = (
        np.bincount(groups.codes, weights**n, len(groups.categories)) for n in range(3)
    )
    effective = weighted**2 / np.maximum(squares, 1e-300)
    table = {
        "group": groups.categories,
        "base": base.astype(int),
        "weighted": weighted,
        "effective": effective,
    }
    return pd.DataFrame(table).assign(small=effective.round(6) < SMALL_BASE)


def _cells(members: Membership, groups: pd.Categorical, columns: pd.DataFrame) -> tuple[NDArray, ...]:
    """Return counts, shares and letters, each of shape (codes, groups)."""
    table, shape = topic_shares(members, groups), (len(columns), len(members.numbers))
    above, letters = higher_than(members, groups, ~columns["small"].to_numpy()), columns["letter"].to_numpy()
    marks = np.array([[" ".join(letters[own]) for own in code] for code in above], object)
    return table["documents"].to_numpy().reshape(shape).T, table["share"].to_numpy().reshape(shape).T, marks
