"""Making lessons from corrections, coded answers and keywords, and choosing the answers to ask for."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit

from mbay_core.errors import MBayError, Warn, counted, listing, quoted
from mbay_core.io.corpus import Corpus, completed
from mbay_core.topics.codebook import Topic
from mbay_core.topics.coded_answers import coded_answers
from mbay_core.topics.coding import evidence_of, keys_of, latest_rule, priors
from mbay_core.topics.description import code_names
from mbay_core.topics.lessons import ELSEWHERE, Kind, Lesson, decisions_of, text_keys
from mbay_core.topics.rules import CUT, Examples, Keyword, Rule, keyword_direction, learn, log_odds

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics

_STEADYING, _AGREED = (150, 20), (500, 200)  # so many answers, together worth so many examples
_NEWS = 0.05  # the least error in a probability for which a code learns at once
_AS_OFTEN, _TELLING = 0.65, 10  # see `_are_uncoded`


def decide(topics: Topics, verdicts: Mapping[int, Mapping[int, bool]], kind: Kind, wave: int = 0) -> Lesson:
    """Return the lesson of some decisions, by row and topic. `wave` is the first row of the latest one."""
    rows, numbers, given = np.array([(row, *own) for row in verdicts for own in verdicts[row].items()]).T
    if (topics.corpus.table["text"].iloc[rows].str.strip() == "").any():
        raise MBayError("An answer without a text cannot have a code.")
    coding, cells = topics.coding(), (rows, np.searchsorted(topics.numbers, numbers))
    since, before = _open_wave(topics, wave), coding.kind[cells]
    # A second thought does not change how the answer was chosen, and a sample takes no example away.
    stays = {Kind.CORRECTED: (Kind.CODED, Kind.SAMPLED), Kind.SAMPLED: (Kind.CODED, Kind.CORRECTED)}
    kinds = np.where(np.isin(before, stays.get(kind, ())), before, kind)
    text = keys_of(topics)[rows]
    decisions = decisions_of(row=rows, text=text, topic=numbers, given=given, kind=kinds, since=since)
    what = "a correction" if kind == Kind.CORRECTED else f"coding {counted(len(verdicts), 'answer')}"
    lesson = Lesson(what, decisions=decisions, wave=(since, len(topics.corpus)))
    # Most codes were sure of an answer and right. To save time, they count it when they next learn.
    is_news = (np.abs(given - expit(coding.odds[cells])) > _NEWS) | (before > 0)
    return _with_rules(topics, lesson, set(numbers[is_news & (kinds != Kind.SAMPLED)].tolist()), since)


def from_examples(topics: Topics, coded: Corpus, language: str | None, warn: Warn, wave: int = 0) -> Lesson:
    """Return the lesson of answers that were coded elsewhere. Their labels are names in `language`."""
    names = code_names(topics, language)
    coded, given = coded_answers(coded, names, warn)
    if unused := [names[number] for number in given.columns[~given.any()]]:
        warn(f"No example has {listing(map(quoted, unused))}, so that is not taught.")
    given, others = given.loc[:, given.any()], topics.found.applied_to(coded)
    if _are_uncoded(topics, others, given, blank := (coded.table["label"] == "").to_numpy()):
        warn(
            f"The {blank.sum():,} examples without a label read like the others, so they are taken as not "
            "coded yet, and left out.",
        )
        given = given[~blank]
    keys, since = text_keys(coded.table["text"].tolist()), _open_wave(topics, wave)
    columns = {"key": keys, "text": coded.own_texts, "language": others.units.document_languages}
    decisions = decisions_of(
        row=ELSEWHERE,
        text=keys[given.index, None],
        topic=given.columns,
        given=given,
        kind=Kind.LOADED,
        since=since,
    )
    lesson = Lesson(
        f"loading {counted(len(given), 'example')}",
        decisions=decisions,
        examples=pd.DataFrame(columns).astype({"language": "str"}).iloc[given.index],
        wave=(since, len(topics.corpus)),
    )
    return _with_rules(topics, lesson, set(given.columns), since)


def with_keywords(topics: Topics, lesson: Lesson, keywords: Mapping[int, Sequence[Keyword]]) -> Lesson:
    """Give the lesson rules with these keywords, for its new codes or for others. They apply to all waves."""
    rules, added = {}, {topic.number: topic for topic in lesson.topics}
    for number, own in keywords.items():
        if number in topics.found.numbers:
            rules[number, 0] = replace(latest_rule(topics, number), keywords=tuple(own))
            continue
        rule = Rule.untaught(own, direction_of(topics, own))
        if number in added:
            added[number] = placed(topics, added[number], rule.direction)
        else:
            rule = replace(rule, start=latest_rule(topics, number).start)
        rules[number, 0] = rule
    return _with_rules(topics, replace(lesson, topics=tuple(added.values()), rules=rules), set(keywords), 0)


def recoding(topics: Topics) -> Lesson:
    """Return the lesson that gives the earlier waves the latest rules."""
    rules = {(n, 0): rule for (n, since), rule in topics.codebook.teaching.rules.items() if since}
    return Lesson("recoding the earlier waves", rules=rules, wave=(0, len(topics.corpus)))


def earlier_waves(topics: Topics) -> int:
    """Return how many of the first documents are coded by older rules than the rest."""
    return max((since for _, since in topics.codebook.teaching.rules), default=0)


def queue(topics: Topics) -> np.ndarray:
    """Return the rows that are worth coding, the most useful first: those with codes near the cut."""
    coding = topics.coding()
    doubt = (np.exp(-np.abs(coding.odds - CUT)) * coding.undecided).sum(axis=1)
    rows = np.lexsort((topics.units.lots, -doubt))
    rows = rows[(doubt[rows] > 0) & topics.units.embedded_documents[rows]]
    return rows[~pd.Series(keys_of(topics)[rows]).duplicated().to_numpy()]


def _open_wave(topics: Topics, latest: int) -> int:
    """Return the first row that teaching may change. Adding documents closes the waves before them."""
    since, documents = topics.codebook.teaching.wave or (0, topics.codebook.start.fitted)
    return since if documents == len(topics.corpus) else latest


def _with_rules(topics: Topics, lesson: Lesson, taught: Collection[int], since: int) -> Lesson:
    """Add the rules that these topics learn from all the decisions so far."""
    if not (numbers := sorted(taught)):
        return lesson
    draft = topics.after(lesson)
    rules = {number: latest_rule(draft, number) for number in numbers}
    table = pd.DataFrame(draft.codebook.teaching.only(numbers).decisions)
    whole, lone = (table[table["kind"].isin(own)] for own in ([Kind.CODED, Kind.LOADED], [Kind.CORRECTED]))
    # A few examples would swing a code's share widely, so some other answers keep the codes that they had.
    coded, rules = _examples(draft, rules, whole), learned(rules, [])
    rules = learned(rules, [*coded, _as_they_are(draft, rules, *_STEADYING)] if coded else [])
    # Corrections are made where a rule is wrong, so by themselves they would turn it upside down. Many more
    # answers then stand in for those that the user read and agreed with.
    if corrected := {n: replace(rules[n], start=rules[n].weights) for n in np.unique(lone["topic"]).tolist()}:
        examples = [*_examples(draft, corrected, lone), _as_they_are(draft, corrected, *_AGREED)]
        for number, rule in learned(corrected, examples).items():
            rules[number] = replace(rules[number], weights=rule.weights)
    return replace(lesson, rules={(number, since): rule for number, rule in rules.items()})


def _as_they_are(topics: Topics, rules: Mapping[int, Rule], size: int, worth: int) -> Examples:
    """Return some documents with the rules' own probabilities as their targets."""
    some = examples_among(topics, rules, np.argsort(topics.units.lots)[:size], np.zeros(0))
    odds = some.evidence.of_best_passage(log_odds(some.evidence, some.prior, list(rules.values())))
    return some._replace(targets=expit(odds), weight=worth / size)


def learned(rules: Mapping[int, Rule], examples: Sequence[Examples]) -> dict[int, Rule]:
    """Return the rules with the weights that these examples lead to, or without any at their start."""
    examples = [own for own in examples if len(own.targets)]
    weights = learn(examples, list(rules.values())) if examples else [own.start for own in rules.values()]
    return {n: replace(rule, weights=own) for (n, rule), own in zip(rules.items(), weights, strict=True)}


def _examples(topics: Topics, rules: Mapping[int, Rule], decisions: pd.DataFrame) -> list[Examples]:
    """Return the decided documents, and the decided answers that were loaded as examples."""
    here = decisions["row"] != ELSEWHERE
    sources = [(topics, decisions[here])]
    if (loaded := topics.codebook.teaching.examples) is not None and not here.all():
        if (key := ("examples", loaded["key"].to_numpy().tobytes())) not in topics.found.cache:
            topics.found.cache[key] = topics.found.applied_to(completed(loaded[["text", "language"]]))
        others = decisions[~here & ~decisions["text"].isin(decisions["text"][here])]
        others = others.sort_values("kind").drop_duplicates(["text", "topic"])  # the user's word comes first
        others = others.assign(row=pd.Index(loaded["key"]).get_indexer(others["text"]))
        sources.append((topics.found.cache[key], others[others["row"] >= 0]))
    found = []
    for source, own in sources:
        own = own[source.units.embedded_documents[own["row"]]]
        targets = own.pivot(index="row", columns="topic", values="given").reindex(columns=list(rules))
        found += [examples_among(source, rules, targets.index.to_numpy(), targets.to_numpy(float))] * bool(
            len(own)
        )
    return found


def examples_among(
    topics: Topics, rules: Mapping[int, Rule], rows: np.ndarray, targets: np.ndarray
) -> Examples:
    evidence = evidence_of(topics)
    prior = priors(topics.found, list(rules.items()), evidence.of_documents(rows))
    return Examples(evidence.take(rows), prior, targets)


def document_odds(topics: Topics, rules: Mapping[int, Rule]) -> np.ndarray:
    evidence, prior = evidence_of(topics), priors(topics.found, list(rules.items()))
    return evidence.of_best_passage(log_odds(evidence, prior, list(rules.values())))


def direction_of(topics: Topics, keywords: Sequence[Keyword]) -> np.ndarray:
    return keyword_direction(topics.model, keywords, topics.codebook.space.offsets.centre)


def placed(topics: Topics, topic: Topic, direction: np.ndarray | None = None) -> Topic:
    """Give a code its place in the space of these topics, where the tree and the quotes need it."""
    centroid = topic.centroid if direction is None else direction.astype(np.float32)
    centre = topics.codebook.space.place(centroid)
    return replace(topic, centre=centre, centroid=centroid, seen=len(topics.corpus), usual_fit=0.0)


def _are_uncoded(topics: Topics, examples: Topics, given: pd.DataFrame, blank: np.ndarray) -> bool:
    """An empty label means "none of the codes", unless the rules find codes there nearly as often."""
    if blank.sum() < _TELLING:
        return False
    found = (document_odds(examples, {n: latest_rule(topics, n) for n in given.columns}) > CUT).sum(axis=1)
    return found[blank].sum() >= _TELLING and found[blank].mean() > _AS_OFTEN * found[~blank].mean()
