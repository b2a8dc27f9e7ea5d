"""What a user has decided about labels, as a log of answers and renames, and what follows from it.

An entry is never rewritten, so taking it away gives the state before it. Each belongs to the *scheme*, or set
of labels, under which it was made. A label's *original* is what it was called before any renaming; a merged
label has several. Nothing here needs a classifier or an embedding. Documents are known by their row numbers.
"""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.classify import (
    DEFAULT_METHOD,
    DEFAULT_THRESHOLD,
    NO_LABEL,
    Names,
    distinct_labels,
    split_labels,
    tidy_labels,
)
from mbay_core.errors import MBayError
from mbay_core.io import label_key

LEAST_ANSWERS = 3  # for a new label to be learned: from fewer, it would take documents that are merely odd


@dataclass(frozen=True)
class Recipe:
    origin: Literal["column", "names", "topics"]
    detail: str = ""  # the column's name, or the label names as typed
    method: str = DEFAULT_METHOD
    centre: bool = True
    self_train: bool = True
    label_separator: str | None = None
    threshold: float = DEFAULT_THRESHOLD
    languages: Sequence[str] = ()  # chosen for the examples, or the one of the names; empty if not chosen
    every_split: bool = False  # rows that a split column holds out are examples too


@dataclass(frozen=True)
class Offer:
    """The labels that there were to choose from."""

    scheme: str
    trained: tuple[str, ...]  # the originals that came from examples or names, and not from Review
    names: tuple[tuple[str, str], ...]  # every original, and what it was called

    def originals(self, name: str) -> list[str]:
        """Return what a name stood for. One that was not on offer is a new label."""
        return [own for own, called in self.names if label_key(called) == label_key(name)] or [name]


@dataclass(frozen=True)
class Answer:
    row: int
    label: str  # as chosen. With "", the row's earlier answers count in their own schemes only.
    sampled: bool  # drawn at random, and so kept from training, to measure with
    offer: Offer


@dataclass(frozen=True)
class Rename:
    scheme: str
    originals: tuple[str, ...]
    name: str


@dataclass(frozen=True, eq=False)
class LabelDecisions:
    recipe: Recipe
    examples: pd.Series  # label by row
    names: Names | None
    trained: tuple[str, ...]  # the labels of the examples or names. They stay if their documents are removed.
    log: tuple[Answer | Rename, ...] = ()  # of every scheme, oldest first

    @classmethod
    def of(cls, recipe: Recipe, examples: pd.Series, names: Names | None) -> Self:
        separator = recipe.label_separator
        trained = names.labels if names else distinct_labels(tidy_labels(examples, separator), separator)
        return cls(recipe, examples, names, tuple(trained))

    @cached_property
    def scheme(self) -> str:
        if self.recipe.origin == "column":
            return f"column {self.recipe.detail}"
        keys = "\n".join(sorted(map(label_key, self.trained)))
        return f"{self.recipe.origin} {hashlib.sha256(keys.encode()).hexdigest()[:16]}"

    @cached_property
    def renames(self) -> dict[str, str]:
        """The present name of each original that was renamed, by its key."""
        return self._renames.get(self.scheme, {})

    @cached_property
    def offer(self) -> Offer:
        names = tuple((own, self.present_name(own)) for own in self._originals.values())
        return Offer(self.scheme, self.trained, names)

    @property
    def labels(self) -> list[str]:
        return sorted(self._spelling.values())

    @cached_property
    def answers(self) -> pd.DataFrame:
        """The answer in force for each row, oldest first, as it reads under the present labels.

        `unoffered` has the labels that it says nothing about. It is `open` if it no longer decides the row's
        label: it named a merged label that has been parted since, or none of fewer labels than there are now.
        """
        kinds = {(answer.label, answer.offer) for answer in self._in_force.values()}
        readings = {kind: reading for kind in kinds if (reading := self._read(*kind))}
        rows = [(a.row, at, a.sampled, *readings[a.label, a.offer]) for at, a in self._in_force.items()]
        types = {"row": "int64", "entry": "int64", "sampled": bool, "label": "str", "open": bool}
        return pd.DataFrame(rows, columns=[*types, "unoffered"]).astype(types).set_index("row")

    @cached_property
    def corrected(self) -> pd.Series:
        """The label of each row that an answer decides, the oldest answer first."""
        return self.answers["label"][~self.answers["open"]]

    @property
    def given(self) -> pd.Series:
        """The examples whose labels are the user's own."""
        return self.in_present_names(self.examples) if self.recipe.origin == "column" else self.examples[:0]

    @cached_property
    def taught(self) -> pd.Series:
        """The answers that the classifier may learn from."""
        return self.answers["label"][~self.answers["open"] & ~self.answers["sampled"]]

    @cached_property
    def lesson(self) -> str:
        """A digest of all that the log tells the classifier."""
        told = sorted(self.taught.to_dict().items()), sorted(self.renames.items())
        return hashlib.sha256(repr(told).encode()).hexdigest()

    @property
    def too_rare(self) -> list[str]:
        """The new labels that too few answers have used for the classifier to learn them."""
        known = {NO_LABEL, *map(self._spelled, self.trained)}
        uses = Counter(name for cell in self.taught for name in self._split(cell))
        return sorted(name for name, count in uses.items() if count < LEAST_ANSWERS and name not in known)

    def present_name(self, original: str) -> str:
        return self.renames.get(label_key(original), original)

    def in_present_names(self, labels: pd.Series) -> pd.Series:
        return relabelled(labels, self.renames, self.recipe.label_separator)

    def answered(self, row: int, label: str, sampled: bool = False, offer: Offer | None = None) -> Self:
        """`offer` is what was shown, if the labels may have changed since."""
        answer = Answer(int(row), label, sampled, offer or self.offer)
        return self if self.log[-1:] == (answer,) else replace(self, log=(*self.log, answer))

    def without_answer(self, row: int) -> Self:
        """Undo the answer in force. One that was given under another scheme stays there."""
        if row not in self.answers.index:
            return self
        at = int(self.answers["entry"][row])
        if self._in_force[at].offer.scheme != self.scheme:
            return self.answered(row, "")
        return replace(self, log=self.log[:at] + self.log[at + 1 :])

    def without_answers(self) -> Self:
        """Undo every answer that counts under this scheme."""
        own = {at for at, answer in self._all_answers if answer.label and answer.offer.scheme == self.scheme}
        left = replace(self, log=tuple(entry for at, entry in enumerate(self.log) if at not in own))
        return replace(left, log=(*left.log, *(Answer(r, "", False, left.offer) for r in left.answers.index)))

    def renamed(self, old: str, new: str) -> Self:
        """Rename a label. If `new` is another label, the two are merged."""
        separator = self.recipe.label_separator
        if label_key(new) != label_key(old):
            new = self._spelling.get(label_key(new), new)
        if not (new := new.strip()) or label_key(new) == NO_LABEL or (separator and separator in new):
            raise MBayError(f'"{new}" cannot be the name of a label. Choose another.')
        return replace(self, log=(*self.log, Rename(self.scheme, tuple(self.offer.originals(old)), new)))

    def without_renames(self) -> Self:
        return replace(self, log=tuple(entry for entry in self.log if entry not in self._own_renames))

    def with_renames_of(self, other: Self) -> Self:
        """Make the renames of another scheme in this one too."""
        repeated = (replace(rename, scheme=self.scheme) for rename in other._own_renames)
        return replace(self, log=(*self.log, *repeated))

    def among(self, kept: NDArray[np.bool_]) -> Self:
        """Keep the decisions about the documents in this mask, under their new row numbers."""
        new_row, rows = np.cumsum(kept) - 1, self.examples.index.to_numpy(dtype=np.intp)
        log = tuple(
            entry if isinstance(entry, Rename) else replace(entry, row=int(new_row[entry.row]))
            for entry in self.log
            if isinstance(entry, Rename) or kept[entry.row]
        )
        return replace(self, examples=self.examples.set_axis(new_row[rows])[kept[rows]], log=log)

    @cached_property
    def _renames(self) -> dict[str, dict[str, str]]:
        schemes: dict[str, dict[str, str]] = {}
        for entry in self.log:
            if isinstance(entry, Rename):
                own = schemes.setdefault(entry.scheme, {})
                own |= dict.fromkeys(map(label_key, entry.originals), entry.name)
        return schemes

    @cached_property
    def _own_renames(self) -> list[Rename]:
        return [entry for entry in self.log if isinstance(entry, Rename) and entry.scheme == self.scheme]

    @cached_property
    def _all_answers(self) -> list[tuple[int, Answer]]:
        return [(at, entry) for at, entry in enumerate(self.log) if isinstance(entry, Answer)]

    @cached_property
    def _candidates(self) -> list[tuple[int, Answer]]:
        """The answers, with their places in the log, but for those of other schemes that were undone."""
        undone = {answer.row: at for at, answer in self._all_answers if not answer.label}
        return [
            (at, answer)
            for at, answer in self._all_answers
            if answer.label and (answer.offer.scheme == self.scheme or at > undone.get(answer.row, -1))
        ]

    @cached_property
    def _originals(self) -> dict[str, str]:
        """By key: the trained labels, and those typed in Review under this scheme or under a part of it."""
        found = {label_key(name): name for name in self.trained}
        trained = set(found)
        for label, offer in dict.fromkeys((answer.label, answer.offer) for _, answer in self._candidates):
            if offer.scheme == self.scheme or (offer.trained and trained >= {*map(label_key, offer.trained)}):
                for name in self._split(label):
                    found = {label_key(own): own for own in offer.originals(name)} | found
        return {key: found[key] for key in sorted(found) if key != NO_LABEL}

    @cached_property
    def _spelling(self) -> dict[str, str]:
        """The present labels by key."""
        return {label_key(name): name for _, name in self.offer.names}

    @cached_property
    def _in_force(self) -> dict[int, Answer]:
        """By place in the log: each row's last answer under this scheme, or else its last that fits it."""
        fits = {kind: self._read(*kind) for kind in {(a.label, a.offer) for _, a in self._candidates}}
        own_last = sorted(self._candidates, key=lambda each: each[1].offer.scheme == self.scheme)
        chosen = {answer.row: (at, answer) for at, answer in own_last if fits[answer.label, answer.offer]}
        return dict(sorted(chosen.values()))

    def _read(self, label: str, offer: Offer) -> tuple[str, bool, frozenset[str]] | None:
        """Return an answer's label, `open` and `unoffered`; or None if it is about other labels."""
        offered = {self._now(own, offer) for own, _ in offer.names}
        unoffered = {self._spelled(own) for own in self._originals.values()} - offered
        if label == NO_LABEL:
            foreign = offer.scheme != self.scheme
            return (
                None
                if foreign and not any(offered)
                else (label, foreign and bool(unoffered), frozenset(unoffered))
            )
        parts = [{self._now(own, offer) for own in offer.originals(name)} for name in self._split(label)]
        if not parts or any("" in part for part in parts):
            return None
        undecided = set().union(*parts) if any(len(part) > 1 for part in parts) else set()
        cell = (self.recipe.label_separator or "").join(sorted({" or ".join(sorted(part)) for part in parts}))
        return cell, bool(undecided), frozenset(unoffered.difference(*parts) | undecided)

    def _now(self, original: str, offer: Offer) -> str:
        """Return the present label for an original of that offer, or "" if there is none."""
        if (key := label_key(original)) in self._originals:
            return self._spelled(original)
        there = label_key(self._renames.get(offer.scheme, {}).get(key, original))
        return self._spelled(there) if there in self._originals else self._spelling.get(there, "")

    def _spelled(self, original: str) -> str:
        return self._spelling[label_key(self.present_name(original))]

    def _split(self, cell: str) -> list[str]:
        return split_labels(cell, self.recipe.label_separator)


def relabelled(labels: pd.Series, renames: Mapping[str, str], separator: str | None) -> pd.Series:
    """Apply `renames`, which is by label key. A label that is renamed to "" is dropped."""
    if not renames:
        return labels

    def rename(cell: str) -> str:
        names = {renames.get(label_key(name), name) for name in split_labels(cell, separator)}
        return (separator or "").join(sorted(names - {""}))

    return labels.map({cell: rename(cell) for cell in labels.unique()}).astype("str")
