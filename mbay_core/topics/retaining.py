"""Lessons that keep what was taught through a merge, a split, a new clustering or model, and an export."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mbay_core.model.posteriors import unit
from mbay_core.topics.codebook import Group, Merge, Split
from mbay_core.topics.coding import evidence_of, keys_of, latest_rule
from mbay_core.topics.lessons import ELSEWHERE, Kind, Lesson, decisions_of
from mbay_core.topics.rules import CUT, Rule
from mbay_core.topics.teaching import (
    direction_of,
    document_odds,
    earlier_waves,
    examples_among,
    learned,
    placed,
)

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics

_IMITATED = 2000  # answers from which a rule learns to do as an earlier one did


def after_reshaping(before: Topics, after: Topics, step: Merge | Split) -> list[Lesson]:
    """Return the lesson, if one is needed, by which a merged or split topic keeps just its answers."""
    parts, made = step.numbers if isinstance(step, Merge) else (step.number,), [t.number for t in step.topics]
    teaching = before.codebook.teaching.only(parts)
    if not teaching.taught:
        return []
    coding, columns = before.coding(), np.searchsorted(before.numbers, parts)
    chances, given = (
        own[:, columns].max(axis=1, keepdims=True) for own in (coding.probability, coding.given)
    )
    keywords = list(dict.fromkeys(own for number in parts for own in latest_rule(before, number).keywords))
    rules = {topic.number: Rule.untaught((), topic.centroid) for topic in step.topics}
    rules[made[0]] = replace(rules[made[0]], keywords=tuple(keywords))
    odds = document_odds(after, rules)
    # An answer goes to the children that were found in it, or else to the nearest.
    takes = (odds > CUT) | (odds == odds.max(axis=1, keepdims=True))
    table = pd.DataFrame(teaching.decisions).query(f"kind != {Kind.CARRIED}")
    answers = table.groupby(["row", "text"], as_index=False, sort=False).agg(
        given=("given", "max"), kind=("kind", "min"), since=("since", "min"), parts=("topic", "size")
    )
    here, rows = (answers["row"] != ELSEWHERE).to_numpy(), answers["row"].to_numpy()
    verdicts = np.where(here[:, None], given[rows] & takes[rows], answers[["given"]])
    known = here | np.where(answers["given"], len(made) == 1, answers["parts"] == len(parts))
    fields = {name: answers[[name]][known] for name in ("row", "text", "kind", "since")}
    lesson = Lesson(
        follows=1, forgotten=parts, decisions=decisions_of(**fields, topic=made, given=verdicts[known])
    )
    return [_imitating(after, lesson, rules, chances * takes, given & takes)]


def after_clustering(old: Topics, new: Topics, release: Collection[Group], held: Collection[Group]) -> Lesson:
    """Return the lesson by which the user's topics keep just their answers, once the others are found again.

    `held` are the groups that `new` has kept.
    """
    lesson = replace(_restated(old, new, release, held), follows=1)
    numbers = [number for number in old.codebook.shaped("topic") if ("topic", number) not in release]
    now, before = (own.coding() for own in (new.after(lesson), old))
    # Texts that are cut otherwise can lose or gain a mention.
    now_given, given = (own.given[:, np.searchsorted(own.topics.numbers, numbers)] for own in (now, before))
    return replace(
        lesson, decisions=np.concatenate([lesson.decisions, _carried(old, numbers, now_given, given)])
    )


def _restated(old: Topics, new: Topics, release: Collection[Group], held: Collection[Group]) -> Lesson:
    """Return all that `old` was taught as one lesson. What `new` lacks goes on without found passages."""
    codebook = old.codebook
    kept = [n for n in codebook.topics if n in codebook.teaching.taught and ("topic", n) not in release]
    topics = tuple(placed(new, codebook.topics[n]) for n in kept if n not in new.numbers)
    themes, deleted = {topic.theme for topic in topics}, set(old.found.numbers) - set(codebook.topics)
    names = [(n, name) for n, name in codebook.given_names("theme").items() if ("theme", n) not in release]
    return replace(
        codebook.teaching.only(kept),
        topics=topics,
        theme_names=[(number, name) for number, name in names if number in themes],
        deleted=[number for number in sorted(deleted) if ("topic", number) in held],
    )


def under_another_model(old: Topics, new: Topics) -> Lesson:
    """Return what `_restated` does, with rules that were fitted to code the documents as the old ones did."""
    codebook, coding, evidence = old.codebook, old.coding(), evidence_of(new)
    numbers, rules = [n for n in old.numbers if n in codebook.teaching.taught], {}
    columns = np.searchsorted(old.numbers, numbers).astype(np.intp)
    for number, column in zip(numbers, columns, strict=True):
        keywords = latest_rule(old, number).keywords
        if number in new.numbers:
            direction = new.codebook.topics[number].centroid
        elif keywords:
            direction = direction_of(new, keywords)
        else:
            direction = unit(coding.given[evidence.spans[:, 0], column] @ evidence.means)
        rules[number] = Rule.untaught(keywords, direction)
    added = (placed(new, codebook.topics[n], rules[n].direction) for n in numbers if n not in new.numbers)
    teaching = codebook.teaching
    lesson = replace(
        teaching,
        follows=len(new.steps),
        topics=tuple(added),
        theme_names=list(codebook.given_names("theme").items()),
        deleted=sorted(set(new.numbers) - set(old.numbers)),
        rules={},
        decisions=teaching.decisions[teaching.decisions["kind"] != Kind.CARRIED],
    )
    return _imitating(new, lesson, rules, coding.probability[:, columns], coding.given[:, columns])


def for_other_documents(topics: Topics) -> Lesson:
    """Return all that was taught, without texts and rows. The same answers still get the same codes."""
    lesson = _restated(topics, topics.found, (), [("topic", number) for number in topics.found.numbers])
    lesson = replace(lesson, theme_names=list(topics.codebook.given_names("theme").items()))
    rules = {(n, 0): replace(rule, start=rule.weights) for (n, _), rule in lesson.rules.items()}
    decisions = lesson.decisions
    if earlier_waves(topics):
        numbers, coding = [number for number, _ in rules], topics.coding()
        odds = document_odds(topics, {number: rule for (number, _), rule in rules.items()})
        given = coding.given[:, np.searchsorted(topics.numbers, numbers)]
        decisions = np.concatenate([_carried(topics, numbers, odds > CUT, given), decisions])
    decisions = decisions[np.argsort(decisions["row"] != ELSEWHERE, kind="stable")]
    decisions["row"], decisions["since"] = ELSEWHERE, 0
    decisions = decisions[np.argsort(decisions["kind"] != Kind.CARRIED, kind="stable")]
    return replace(lesson, rules=rules, decisions=decisions, examples=None, wave=())


def _imitating(
    topics: Topics, lesson: Lesson, rules: Mapping[int, Rule], chances: np.ndarray, given: np.ndarray
) -> Lesson:
    """Add rules that are fitted to these probabilities, and carry over the verdicts that they miss."""
    if not rules:
        return lesson
    rows = np.argsort(topics.units.lots)[:_IMITATED]
    rows = rows[topics.units.embedded_documents[rows]]
    rules = learned(rules, [examples_among(topics, rules, rows, chances[rows])])
    carried = _carried(topics, list(rules), document_odds(topics, rules) > CUT, given)
    return replace(
        lesson,
        rules={(number, 0): replace(rule, start=rule.weights) for number, rule in rules.items()},
        decisions=np.concatenate([carried, lesson.decisions]),
    )


def _carried(topics: Topics, numbers: Sequence[int], now: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Return the decisions that turn the codes of the mask `now` into those `given`."""
    rows, columns = np.nonzero(now != given)
    own = {"text": keys_of(topics)[rows], "topic": np.array(numbers)[columns], "given": given[rows, columns]}
    return decisions_of(row=rows, kind=Kind.CARRIED, **own)
