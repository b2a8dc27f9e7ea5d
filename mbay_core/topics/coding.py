"""The codes of every answer: what was found, what the rules have learned since, and what the user decided."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit

from mbay_core.errors import Progress, silent
from mbay_core.topics.assignment import by_group
from mbay_core.topics.codebook import NO_TOPIC, SKIPPED, Level
from mbay_core.topics.lessons import ELSEWHERE, Kind, text_keys
from mbay_core.topics.passages import topics_at
from mbay_core.topics.rules import CUT, NEVER, Evidence, Rule, keyword_prior, log_odds, mention_prior

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics

_ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Coding:
    """The arrays have the shape (documents, codes), with the codes in the order of their numbers."""

    topics: Topics
    passages: list[np.ndarray]  # for each code, the log odds of every passage of the evidence
    odds: np.ndarray  # by the rules alone
    kind: np.ndarray  # the `Kind` of the decision, or 0 where the rule has the say
    given: np.ndarray

    @classmethod
    def of(cls, topics: Topics, progress: Progress = silent) -> Coding:
        evidence_of(topics, progress)
        _found_mentions(topics.found, progress)
        passages, best = zip(*_scored(topics), strict=True)
        odds = np.column_stack(best)
        kind, verdict = _decided(topics)
        return cls(topics, list(passages), odds, kind, np.where(kind > 0, verdict, odds > CUT))

    @cached_property
    def undecided(self) -> np.ndarray:
        """Where no person has had a say."""
        return np.isin(self.kind, (0, Kind.CARRIED))

    @cached_property
    def probability(self) -> np.ndarray:
        """The user's decisions are certain."""
        carried = np.where(self.given, np.maximum(self.odds, CUT), np.minimum(self.odds, CUT))
        return np.where(self.undecided, expit(carried), self.given)

    def codes(self) -> pd.DataFrame:
        """Return row, topic, probability, start and end for each code of each document."""
        rows, columns = np.nonzero(self.given)
        spans, best = evidence_of(self.topics).spans, np.zeros(len(rows), np.intp)
        for column in range(self.given.shape[1]):
            best[columns == column] = self._best_passages(column, rows[columns == column])
        table = {"row": rows, "topic": np.array(self.topics.numbers)[columns]}
        table |= {"probability": self.probability[rows, columns].astype(float).round(4)}
        return pd.DataFrame(table | {"start": spans[best, 1], "end": spans[best, 2]})

    def spans_of(self, row: int) -> list[tuple[int, int, int]]:
        """Return the start, end and topic of the best passage for each code of one document."""
        spans, columns = evidence_of(self.topics).spans, np.flatnonzero(self.given[row]).tolist()
        best = (spans[self._best_passages(column, np.array([row]))[0]] for column in columns)
        return [(own[1], own[2], self.topics.numbers[c]) for own, c in zip(best, columns, strict=True)]

    def mentions(self) -> pd.DataFrame:
        """Return the table of `Topics.own_mentions`. A topic that nobody has taught keeps those it had."""
        topics, spans = self.topics, evidence_of(self.topics).spans
        found, teaching = _found_mentions(topics.found), topics.codebook.teaching
        taught, parts = teaching.taught, []
        for column, number in enumerate(topics.numbers):
            own, given = found[found[:, 3] == number], self.given[:, column]
            if number in taught:
                first = next(iter(teaching.rules_of(number)), (len(given),))[0]
                anew = given & ((np.arange(len(given)) >= first) | (self.odds[:, column] <= CUT))
                chosen = anew[spans[:, 0]] & (self.passages[column] > CUT)
                chosen[self._best_passages(column, np.flatnonzero(anew))] = True
                parts.append(np.column_stack([spans[chosen], np.full(chosen.sum(), number)]))
                own = own[(given & ~anew)[own[:, 0]]]
            parts.append(own)
        table = np.concatenate(parts)
        return pd.DataFrame(
            table[np.lexsort(table[:, [3, 1, 0]].T)], columns=["row", "start", "end", "topic"]
        )

    @cached_property
    def moved(self) -> np.ndarray:
        """Mark the documents that lack the main topic that was found, and those that had none."""
        column = pd.Index(self.topics.numbers).get_indexer(self.topics.found.assignment)
        return (column < 0) | ~self.given[np.arange(len(column)), column]

    def main_probabilities(self, rows: np.ndarray, level: Level) -> np.ndarray:
        """Return those of `Topics.probabilities`."""
        topics, found = self.topics, self.topics.found
        shares = pd.DataFrame(found.probabilities(rows), columns=found.numbers)
        shares = shares.reindex(columns=topics.numbers, fill_value=0)
        shares = np.where(self.moved[rows, None], self._shares(rows), shares)
        return by_group(topics.codebook, shares, topics.assignment[rows], level)

    def _shares(self, rows: np.ndarray) -> np.ndarray:
        """Divide some documents among their codes by the rules, so that an added one does not lead."""
        chances = expit(self.odds[rows]).clip(min=1e-6) * self.given[rows]
        return chances / np.maximum(chances.sum(axis=1, keepdims=True), 1e-9)

    def assigned(self) -> pd.DataFrame:
        """Return the table of `assign_documents`. Where the main topic has gone, the likeliest code leads."""
        table, numbers = self.topics.found.assigned.copy(), np.array([*self.topics.numbers, NO_TOPIC])
        column = pd.Index(numbers).get_indexer(table["second_topic"])
        stands = np.pad(self.given, ((0, 0), (0, 1)))[np.arange(len(table)), column]
        was_given = np.pad(self.odds > CUT, ((0, 0), (0, 1)))[np.arange(len(table)), column]
        table.loc[(column < 0) | (was_given & ~stands), "second_topic"] = NO_TOPIC
        rows = np.flatnonzero(self.moved)
        shares = np.pad(self._shares(rows), ((0, 0), (0, 1))).astype(np.float32)
        order, skipped = np.argsort(-shares, kind="stable"), table["topic"].to_numpy()[rows] == SKIPPED
        for rank, prefix in enumerate(("", "second_")):
            share = shares[np.arange(len(rows)), order[:, rank]]
            without = np.where(skipped & (rank == 0), SKIPPED, NO_TOPIC)
            chosen = np.where(share > 0, numbers[order[:, rank]], without)
            table.loc[rows, f"{prefix}topic"] = chosen.astype(table[f"{prefix}topic"].dtype)
            table.loc[rows, f"{prefix}probability"] = share
        # They come after the documents that a topic was found with, the surest first.
        table.loc[rows, "fit"] = -expit(-self.odds[rows].max(axis=1)).astype(table["fit"].dtype)
        return table.assign(theme=self.topics.codebook.group_of(table["topic"].to_numpy(), "theme"))

    def _best_passages(self, column: int, documents: np.ndarray) -> np.ndarray:
        evidence = evidence_of(self.topics)
        own = evidence.of_documents(documents)
        own = own[np.lexsort((-self.passages[column][own], evidence.spans[own, 0]))]
        return own[np.diff(evidence.spans[own, 0], prepend=-1) > 0]


def evidence_of(topics: Topics, progress: Progress = silent) -> Evidence:
    if "evidence" not in (cache := topics.units.cache):
        cache["evidence"] = Evidence.of(topics.model, topics.units, progress)
    return cache["evidence"]


def keys_of(topics: Topics) -> np.ndarray:
    """Return the documents' `text_keys`."""
    if "text keys" not in (cache := topics.units.cache):
        cache["text keys"] = text_keys(topics.corpus.table["text"].tolist())
    return cache["text keys"]


def latest_rule(topics: Topics, number: int) -> Rule:
    """Return a topic's rule. One that nobody has taught gives it the passages that it was found with."""
    return _rules(topics, number)[-1][1]


def priors(
    found: Topics, rules: Sequence[tuple[int, Rule]], passages: np.ndarray | slice = _ALL
) -> np.ndarray:
    """Return the log odds (passages, codes) that these topics' rules start from."""
    known, evidence = found.cache.setdefault("priors", {}), evidence_of(found)
    keys = [(number, rule.keywords, rule.direction.tobytes()) for number, rule in rules]
    for key, (number, rule) in zip(keys, rules, strict=True):
        if key in known:
            continue
        prior = np.full(len(evidence.spans), NEVER, np.float32)
        if number in found.numbers or not rule.keywords:
            prior = mention_prior(evidence, rule, _mentioned(found, number, rule))
        if rule.keywords:
            centre = found.codebook.space.offsets.centre
            prior = np.maximum(prior, keyword_prior(found.model, evidence, rule.keywords, centre))
        known[key] = np.where(found.units.embedded_documents[evidence.spans[:, 0]], prior, NEVER)
        if rule.keywords:  # a placeholder such as "n/a" is skipped, but a codebook may have a code for it
            skipped = _skipped_texts(found)
            same = skipped.index[skipped.isin([_bare(keyword.text) for keyword in rule.keywords])]
            known[key][evidence.starts[same]] = -NEVER
    return np.column_stack([known[key][passages] for key in keys]).astype(np.float32)


def _rules(topics: Topics, number: int) -> tuple[tuple[int, Rule], ...]:
    """Return a topic's rules from row 0 on, each with its first row."""
    rules = topics.codebook.teaching.rules_of(number)
    if rules and not rules[0][0]:
        return rules
    untaught = Rule.untaught((), topics.codebook.topics[number].centroid)
    return ((0, topics.found.cache.setdefault("untaught", {}).setdefault(number, untaught)), *rules)


def _scored(topics: Topics) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each code's log odds, of passages and of documents. Those of unchanged rules are remembered."""
    known, evidence = topics.found.cache.setdefault("log odds", {}), evidence_of(topics)
    rules = {number: _rules(topics, number) for number in topics.numbers}
    scored = {n: own[1] for n in rules if (own := known.get(n)) and own[0] == rules[n]}
    if wanted := [(n, since, rule) for n in rules if n not in scored for since, rule in rules[n]]:
        prior = priors(topics.found, [(number, rule) for number, _, rule in wanted])
        odds = log_odds(evidence, prior, [rule for _, _, rule in wanted]).T.copy()
        passages: dict[int, np.ndarray] = {}
        for (number, since, _), own in zip(wanted, odds, strict=True):
            passages.setdefault(number, own)[evidence.starts[since] :] = own[evidence.starts[since] :]
        for number, own in passages.items():
            best = evidence.of_best_passage(own[:, None])[:, 0]
            scored[number] = own.copy(), best
            known[number] = rules[number], scored[number]
    return [scored[number] for number in topics.numbers]


def _decided(topics: Topics) -> tuple[np.ndarray, np.ndarray]:
    """Return the kind and the verdict of each decision. One on the answer itself outranks any on its like."""
    decisions, shape = topics.codebook.teaching.decisions, (len(topics.corpus), len(topics.numbers))
    kind, verdict = np.zeros(shape, np.int8), np.zeros(shape, bool)
    if not len(decisions):
        return kind, verdict
    table = pd.DataFrame(decisions)
    table = table.assign(column=pd.Index(topics.numbers).get_indexer(table["topic"])).query("column >= 0")
    own, carried = table["row"] != ELSEWHERE, table["kind"] == Kind.CARRIED
    documents = pd.DataFrame({"text": keys_of(topics), "row": np.arange(shape[0])})
    alike = table[~(own & carried)].drop(columns="row").merge(documents, on="text")
    alike = alike[alike["row"] >= alike["since"]]
    rank = {Kind.CARRIED: 0, Kind.LOADED: 1}  # and above those, the user's
    ranked = pd.concat([alike, table[own]]).sort_values(
        "kind", key=lambda k: k.map(rank).fillna(2), kind="stable"
    )
    last = ranked.drop_duplicates(["row", "column"], keep="last")
    kind[last["row"], last["column"]], verdict[last["row"], last["column"]] = last["kind"], last["given"]
    return kind, verdict


def _skipped_texts(topics: Topics) -> pd.Series:
    if "skipped texts" not in (cache := topics.units.cache):
        cache["skipped texts"] = topics.corpus.table["text"][~topics.units.embedded_documents].map(_bare)
    return cache["skipped texts"]


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold())) or text.strip()


def _found_mentions(found: Topics, progress: Progress = silent) -> np.ndarray:
    if "found mentions" not in found.cache:
        found.cache["found mentions"] = found.own_mentions(progress).to_numpy(np.int64)
    return found.cache["found mentions"]


def _mentioned(found: Topics, number: int, rule: Rule) -> np.ndarray:
    """Mark a found topic's passages. In a document that has the topic but no such passage, the nearest."""
    evidence, mentions = evidence_of(found), _found_mentions(found)
    mentions, document = mentions[mentions[:, 3] == number], evidence.spans[:, 0]
    has = found.assignment == number
    has[mentions[:, 0]] = True
    own, marked = evidence.of_documents(np.flatnonzero(has)), np.zeros(len(document), bool)
    marked[own] = topics_at(evidence.spans[own], mentions[:, :3], mentions[:, 3]) == number
    own = own[np.lexsort((-(evidence.means[own] @ rule.direction), ~marked[own], document[own]))]
    marked[own[np.diff(document[own], prepend=-1) > 0]] = True
    return marked
