"""From the topics of units to the topics and themes of documents."""

from __future__ import annotations

import numpy as np
import pandas as pd

from mbay_core.threads import chunked
from mbay_core.topics.codebook import NO_TOPIC, SKIPPED, Codebook, Level
from mbay_core.topics.units import Units
from mbay_core.topics.voting import Ballot, main_topics, own_first

FITS_NONE = "fits no topic"
SAYS_NOTHING = "fits no topic: it says too little"
_LEAST_SECOND = 0.01  # a second topic that is less probable is not named
ROWS_AT_ONCE = 10_000


def assign_documents(codebook: Codebook, units: Units) -> pd.DataFrame:
    """Return one row a document: topic, probability, second_topic, second_probability, fit, blank, theme.

    A topic or theme can be `NO_TOPIC` or `SKIPPED`. `fit` is the cosine with the topic's centre, and `blank`
    says that the document has only function words.
    """
    parts = [_vote(codebook, units, rows)[0] for rows in chunked(np.arange(len(units.texts)), ROWS_AT_ONCE)]
    table = pd.concat(parts, ignore_index=True)
    return table.assign(theme=codebook.group_of(table["topic"].to_numpy(), "theme"))


def document_probabilities(codebook: Codebook, units: Units, rows: np.ndarray, level: Level) -> np.ndarray:
    """Return the probabilities, of shape (rows, topics or themes). A document without a topic has zeros."""
    votes = (_vote(codebook, units, some) for some in chunked(rows, ROWS_AT_ONCE))
    parts = [by_group(codebook, shares, table["topic"].to_numpy(), level) for table, shares in votes]
    return np.concatenate(parts)


def by_group(codebook: Codebook, shares: np.ndarray, main: np.ndarray, level: Level) -> np.ndarray:
    """Add up the probabilities of each group's topics. The group of the `main` topic stays first."""
    groups = codebook.groups(level)
    adding = np.array([[topic in own for own in groups.values()] for topic in codebook.topics], float)
    own = np.searchsorted(list(groups), codebook.group_of(main, level))
    return own_first((shares @ adding).astype(np.float32), own)


def unit_topics(codebook: Codebook, units: Units, rows: np.ndarray) -> np.ndarray:
    """Return the topics of some embedded units."""
    points = (codebook.points(units, some) for some in chunked(rows, ROWS_AT_ONCE))
    return np.concatenate([codebook.assign(own).topic for own in points])


def documents_for_export(assigned: pd.DataFrame, units: Units) -> pd.DataFrame:
    """Return the table of `assign_documents` as users get it: with languages, notes and gaps."""
    first, topic = units.starts[:-1], assigned["topic"].to_numpy()
    note = np.where(topic == SKIPPED, units.posteriors.note[first], "")
    note[topic == NO_TOPIC] = FITS_NONE
    note[(topic == NO_TOPIC) & assigned["blank"]] = SAYS_NOTHING
    table = pd.DataFrame({"language": pd.array(units.posteriors.language[first], dtype="str")})
    for prefix in ("", "second_"):
        number, probability = assigned[f"{prefix}topic"], assigned[f"{prefix}probability"]
        table[f"{prefix}topic"] = number.astype("Int64").where(number > NO_TOPIC)
        table[f"{prefix}probability"] = probability.astype(float).round(4).where(number > NO_TOPIC)
    table["note"] = pd.array(note, dtype="str")
    return table.assign(theme=assigned["theme"].astype("Int64").where(topic > NO_TOPIC))


def _vote(codebook: Codebook, units: Units, rows: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the documents' table, and their probabilities of all topics.

    A copy votes as its original does.
    """
    rows, size, numbers = units.original[rows], len(rows), np.array(list(codebook.topics), dtype=np.int32)
    voters = units.of_documents(rows)
    owner = np.repeat(np.arange(size), units.starts[rows + 1] - units.starts[rows])
    embedded = ~np.isnan(units.posteriors.mean[voters, 0])
    voters, owner = voters[embedded], owner[embedded]
    points = codebook.points(units, voters)
    ballot = Ballot(units, voters, owner, rows)
    main, choice = main_topics(codebook, points, ballot)
    weights = ballot.say * choice.fits * (main > NO_TOPIC)[owner]
    average = ballot.adding(weights / np.maximum(np.bincount(owner, weights, size), 1e-9)[owner])
    shares = np.column_stack([choice.shares[number] for number in codebook.topics])
    shares = average @ own_first(shares, np.searchsorted(numbers, choice.nearest))
    each, best = np.arange(size), np.searchsorted(numbers, main)

    others = own_first(shares.copy(), best)
    probability, others[each, best] = others[each, best], 0
    second, centres = others.argmax(axis=1), np.stack([topic.centre for topic in codebook.topics.values()])
    without = np.where(np.bincount(owner, minlength=size) > 0, NO_TOPIC, SKIPPED).astype(np.int32)
    table = {
        "topic": np.where(main > NO_TOPIC, main, without),
        "probability": probability,
        "second_topic": np.where(others[each, second] >= _LEAST_SECOND, numbers[second], NO_TOPIC),
        "second_probability": others[each, second],
        "fit": np.einsum("dk,dk->d", average @ points.mean, centres[best]),
        "blank": np.bincount(owner, ballot.say, size) == 0,
    }
    return pd.DataFrame(table), shares
