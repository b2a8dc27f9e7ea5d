"""What the numbers say, in sentences: the largest themes, changes, differences, and what moves a rating.

Each column is one family of tests, over all its groups and all topics, and over their mentions and their
complaints. Bonferroni's correction holds the chance of any false finding about a column to 5%, which is
stricter than the pages' false discovery rate: a finding gets quoted by itself.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from itertools import chain
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from mbay_core.topics import Quote, lacks_structure

from .breakdown import Breakdown
from .ratings import Rating, topic_ratings
from .shares import CONFIDENCE, compare_groups, overall_shares
from .tone_effects import tone_effects
from .tones import SIDES
from .trends import BLANK, OTHERS, halves

P = ParamSpec("P")
T = TypeVar("T")
_LARGEST = 3


@dataclass(frozen=True)
class Finding:
    kind: str  # a heading of a word or two
    column: str  # what was tested: "date" for a change, "" for sizes
    topic: int
    claim: str  # a sentence without numbers
    evidence: str  # its numbers and their interval
    quote: Quote | None


def _given_structure(
    find: Callable[Concatenate[Breakdown, P], list[T]],
) -> Callable[Concatenate[Breakdown, P], list[T]]:
    """In a corpus without structure the topics are arbitrary, so nothing is tested or claimed."""

    @wraps(find)
    def checked(breakdown: Breakdown, /, *arguments: P.args, **keywords: P.kwargs) -> list[T]:
        return [] if lacks_structure(breakdown.topics) else find(breakdown, *arguments, **keywords)

    return checked


@_given_structure
def findings(breakdown: Breakdown, by: Sequence[str], rating: Rating | None = None) -> list[Finding]:
    """Report the largest topics, a rating's two ends, a rise, a fall, and a difference for each of `by`."""
    found = _largest(breakdown)
    if rating is not None:
        found += rating_findings(breakdown, rating)
    # Complaints come first, as a change in them says more than the same in mentions.
    countings = [*[replace(breakdown, tone="negative")] * (breakdown.tones is not None), breakdown]
    found += _one_a_topic([_changes(own) for own in countings])
    for column in by:
        if rating is None or column != rating.column:
            reported = {own.topic for own in found if own.column}
            found += _one_a_topic([_difference(own, column, reported) for own in countings])
    return found


@_given_structure
def tested_in_vain(breakdown: Breakdown, columns: Sequence[str], found: list[Finding]) -> list[str]:
    """Return those of the columns that `findings` tested without a result."""
    return [column for column in dict.fromkeys(columns) if all(own.column != column for own in found)]


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


@_given_structure
def rating_findings(breakdown: Breakdown, rating: Rating) -> list[Finding]:
    if not breakdown.members.weights[np.isfinite(rating.values[breakdown.rows])].any():
        return []
    if breakdown.tones is not None and (by_tone := _costliest(breakdown, rating)):
        return by_tone
    table = _supported(breakdown, topic_ratings(breakdown.members, rating, breakdown.rows))
    # How far a topic's documents move the mean of all.
    table = table.assign(pull=table["effect"] * table["share"]).sort_values("pull")
    found = []
    for end, rows in enumerate([table[table["pull"] < 0].head(1), table[table["pull"] > 0].tail(1)]):
        for row in rows.itertuples():
            direction, unit = ("lower", "higher")[end], " points" * bool(rating.counted)
            how = f"average {direction} on {rating.column}"
            if rating.counted:
                how = f"{('less', 'more')[end]} often have {rating.column} “{rating.counted}”"
            found.append(
                Finding(
                    f"{direction.capitalize()} {rating.column}",
                    rating.column,
                    row.topic,
                    f"Documents that {breakdown.verb} {_name(breakdown, row.topic)} {how}.",
                    f"It is {rating.spell(row.mean)} in these {row.documents:,} documents and "
                    f"{rating.spell(row.others)} in the rest: {rating.spell_change(row.effect)}{unit} "
                    f"{_interval(*map(rating.spell_change, (row.effect_low, row.effect_high)))}.",
                    breakdown.extreme_quotes(row.topic, rating)[end],
                )
            )
    return found


def _one_a_topic(lists: list[list[Finding]]) -> list[Finding]:
    first: dict[int, Finding] = {}
    for finding in chain.from_iterable(lists):
        first.setdefault(finding.topic, finding)
    return list(first.values())


def _costliest(breakdown: Breakdown, rating: Rating) -> list[Finding]:
    """Find the complaint, and the praise, that moves the mean of all documents most."""
    table, found = _supported(breakdown, tone_effects(breakdown, rating)), []
    for tone, side in SIDES.items():
        own, unit = table[(table["tone"] == tone) & ~table["general"]], " points" * bool(rating.counted)
        for row in own.head(1).itertuples():
            subject = "Complaints about" if tone == "negative" else "Praise of"
            verb = ("lower" if row.effect < 0 else "raise") + "s" * (tone == "positive")
            found.append(
                Finding(
                    f"{side.capitalize()} and {rating.column}",
                    rating.column,
                    row.topic,
                    f"{subject} {_name(breakdown, row.topic)} {verb} the {rating.measure} most.",
                    f"With all other complaints and praise held fixed, these {row.documents:,} documents "
                    f"({percent(row.share)}) differ by {rating.spell_change(row.effect)}{unit} "
                    f"{_interval(*map(rating.spell_change, (row.low, row.high)))}. "
                    f"That moves the whole by {rating.spell_change(row.pull)}{unit}.",
                    breakdown.tone_quote(row.topic, tone),
                )
            )
    return found


def _largest(breakdown: Breakdown) -> list[Finding]:
    shares = overall_shares(breakdown.members).drop(index=breakdown.without_subject)
    largest = shares[shares["share"] > 0].nlargest(_LARGEST, "share")
    if largest.empty:
        return []
    names = [_name(breakdown, number) for number in largest.index]
    sizes = [
        f"{percent(row.share)} {_interval(percent(row.low), percent(row.high), named=not index)}"
        for index, row in enumerate(largest.itertuples())
    ]
    first = int(largest.index[0])
    claim = f"Documents most often {breakdown.verb} {_joined(names)}."
    if not breakdown.by_mentions:
        claim = f"The largest {breakdown.level}{'s are' if len(names) > 1 else ' is'} {_joined(names)}."
    evidence = f"That is {_joined(sizes)} of the {len(breakdown.rows):,} documents."
    return [Finding("Largest", "", first, claim, evidence, breakdown.quote(first))]


def _changes(breakdown: Breakdown) -> list[Finding]:
    """Compare the later half of the dated documents with the earlier."""
    days = breakdown.dates.dt.normalize()
    if days.nunique() < 2:
        return []
    periods = halves(days)
    earlier, later = (days.between(*period).to_numpy() for period in periods)
    if not (breakdown.members.weights[earlier].any() and breakdown.members.weights[later].any()):
        return []
    table = _supported(breakdown, compare_groups(breakdown.members, earlier, later))
    ends = (
        ("Rose", table[table["difference"] > 0].head(1), later),
        ("Fell", table[table["difference"] < 0].tail(1), earlier),
    )
    start = periods[1][0]
    return [
        Finding(
            f"Complaints {kind.lower()}" if breakdown.tone else kind,
            "date",
            row.topic,
            f"The share of documents that {breakdown.verb} {_name(breakdown, row.topic)} "
            f"{'at least doubled' if 0 < row.first_share <= row.low else kind.lower()}.",
            f"It was {percent(row.first_share)} before {start.day} {start:%B %Y} and "
            f"{percent(row.second_share)} from then on: {_points(row.difference, row.low, row.high)}.",
            breakdown.quote(row.topic, side),
        )
        for kind, rows, side in ends
        for row in rows.itertuples()
    ]


def _difference(breakdown: Breakdown, column: str, reported: set[int]) -> list[Finding]:
    """Find the surest difference between one of a column's groups and the others."""
    groups, members = breakdown.groups(column), breakdown.members
    known = ~groups.isin([BLANK]) & (members.weights > 0)
    names = [name for name in groups.categories if (known & (groups == name)).any()]
    if len(names) < 2:
        return []
    tests = pd.concat(
        compare_groups(members, known & (groups != name), known & (groups == name)).assign(group=name)
        for name in names
        if name != OTHERS
    )
    table = _supported(breakdown, tests)
    if len(names) == 2:  # one comparison, seen from both sides
        table = _supported(breakdown, tests[tests["difference"] > 0], len(members.numbers))
    if table.empty:
        return []
    # A topic that has a finding already gives way to one that is nearly as sure.
    surprise = -np.log(table["p_value"] + 1e-300) * np.where(table["topic"].isin(reported), 0.5, 1)
    row = table.iloc[surprise.argmax()]
    higher, topic = row.difference > 0, int(row.topic)
    who = f"in {row.group}" if column == "language" else f"with {column} “{row.group}”"
    claim = (
        f"Documents {who} {'more' if higher else 'less'} often {breakdown.verb} {_name(breakdown, topic)}."
    )
    evidence = (
        f"The share is {percent(row.second_share)} there and {percent(row.first_share)} in the rest: "
        f"{_points(row.difference, row.low, row.high)}."
    )
    quote = breakdown.quote(topic, known & ((groups == row.group) == higher))
    return [
        Finding(
            f"{'Complaints by' if breakdown.tone else 'By'} {column}", column, topic, claim, evidence, quote
        )
    ]


def _supported(breakdown: Breakdown, tests: pd.DataFrame, family: int | None = None) -> pd.DataFrame:
    """Keep the tests that pass after Bonferroni's correction, but for topics without a subject."""
    countings = 1 if breakdown.tones is None else 2
    passing = tests["p_value"] * (family or len(tests)) * countings <= 1 - CONFIDENCE
    return tests[passing & tests["clear"] & ~tests["topic"].isin(breakdown.without_subject)]


def _name(breakdown: Breakdown, number: int) -> str:
    # The isolates keep a name in Arabic or Hebrew from turning the sentence around.
    return f"“\u2068{breakdown.names[number]}\u2069”"


def _points(difference: float, low: float, high: float) -> str:
    decimals = 0 if min(abs(low), abs(high)) >= 0.01 else 1
    spelled = [f"{100 * value:+.{decimals}f}".replace("-", "−") for value in (difference, low, high)]
    return f"{spelled[0]} points {_interval(*spelled[1:])}"


def _interval(low: str, high: str, *, named: bool = True) -> str:
    return f"({f'{CONFIDENCE:.0%} interval ' * named}{low} to {high})"


def _joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
