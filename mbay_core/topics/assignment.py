"""From the topics of passages to the topics of documents."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd
from scipy import sparse

from mbay_core.topics.passages import Material
from mbay_core.topics.steps import NO_TOPIC, UNPLACED, Layout

FITS_NONE = "fits no topic"
SAYS_NOTHING = "fits no topic: it says too little"
_CHUNK = 10_000


@dataclass(frozen=True, eq=False)
class Outcome:
    """One entry a document."""

    topic: np.ndarray  # a number, NO_TOPIC or UNPLACED
    probability: np.ndarray
    second_topic: np.ndarray
    second_probability: np.ndarray
    fit: np.ndarray  # the cosine with its topic's centre
    blank: np.ndarray


def outcome(layout: Layout, material: Material) -> Outcome:
    parts = [_weigh(layout, material, rows)[0] for rows in _chunks(np.arange(len(material)))]
    return Outcome(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Outcome)))


def probabilities(layout: Layout, material: Material, rows: np.ndarray) -> np.ndarray:
    return np.concatenate([_weigh(layout, material, some)[1] for some in _chunks(rows)])


def passage_topics(layout: Layout, material: Material, passages: np.ndarray) -> np.ndarray:
    """The topics of some placed passages."""
    return np.concatenate(
        [layout.place(layout.points(material.passages[some])).topic for some in _chunks(passages)]
    )


def as_table(found: Outcome, material: Material) -> pd.DataFrame:
    first = material.starts[:-1]
    note = np.where(found.topic == UNPLACED, material.passages.note[first], "")
    note[found.topic == NO_TOPIC] = FITS_NONE
    note[(found.topic == NO_TOPIC) & found.blank] = SAYS_NOTHING
    table = pd.DataFrame({"language": pd.array(material.passages.language[first], dtype="str")})
    for prefix in ("", "second_"):
        topic, probability = getattr(found, f"{prefix}topic"), getattr(found, f"{prefix}probability")
        table[f"{prefix}topic"] = pd.arrays.IntegerArray(topic.astype(np.int64), topic <= NO_TOPIC)
        table[f"{prefix}probability"] = np.where(topic > NO_TOPIC, probability.astype(float).round(4), np.nan)
    table["note"] = pd.array(note, dtype="str")
    return table


def typical(found: Outcome, material: Material, top: int, among: np.ndarray | None) -> pd.DataFrame:
    rows = np.flatnonzero((found.topic > NO_TOPIC) & (True if among is None else among))
    language = material.passages.language[material.starts[rows]]
    table = pd.DataFrame({"topic": found.topic[rows], "language": language, "row": rows})
    # Equal fits come from equal texts or grouped copies, and one of those is enough.
    table = table.assign(fit=found.fit[rows].round(6)).drop_duplicates(["topic", "language", "fit"])
    table = table.sort_values("fit", ascending=False, kind="stable").groupby(["topic", "language"]).head(top)
    table["rank"] = table.groupby(["topic", "language"]).cumcount() + 1
    return table.sort_values(["topic", "language", "rank"], ignore_index=True)[
        ["topic", "language", "rank", "row"]
    ]


def _chunks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + _CHUNK] for start in range(0, max(len(rows), 1), _CHUNK)]


def _weigh(layout: Layout, material: Material, rows: np.ndarray) -> tuple[Outcome, np.ndarray]:
    """A document's passages vote, each by its length. A copy votes as its original does."""
    rows = material.original[rows]
    sizes = material.starts[rows + 1] - material.starts[rows]
    owner = np.repeat(np.arange(len(rows)), sizes)
    passages = np.arange(sizes.sum()) + (material.starts[rows] - (np.cumsum(sizes) - sizes))[owner]
    posteriors = material.passages[passages]
    placed = posteriors.placed
    owner, blank, posteriors = owner[placed], material.blank[passages][placed], posteriors[placed]

    points = layout.points(posteriors)
    placement = layout.place(points)
    weight = np.maximum(posteriors.tokens, 1) * (placement.fits & ~blank)
    total = np.bincount(owner, weight, len(rows))
    weight = (weight / np.maximum(total, 1)[owner]).astype(np.float32)
    average = sparse.csr_matrix((weight, (owner, np.arange(len(owner)))), shape=(len(rows), len(owner)))

    numbers = np.array(list(layout.topics), dtype=np.int32)
    shares = average @ np.column_stack([placement.shares[number] for number in layout.topics])
    best = (average @ (placement.nearest[:, None] == numbers)).argmax(axis=1)
    each = np.arange(len(rows))
    others = shares.copy()
    others[each, best] = 0
    second = others.argmax(axis=1)
    without = np.where(np.bincount(owner, minlength=len(rows)) > 0, NO_TOPIC, UNPLACED).astype(np.int32)
    found = Outcome(
        topic=np.where(total > 0, numbers[best], without),
        probability=shares[each, best],
        second_topic=np.where(others[each, second] >= 0.01, numbers[second], NO_TOPIC),
        second_probability=others[each, second],
        fit=np.einsum("dk,dk->d", average @ points.mean, layout.centres[best]),
        blank=np.bincount(owner, ~blank, len(rows)) == 0,
    )
    return found, shares
