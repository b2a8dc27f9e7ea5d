"""Labelled examples: labels as people type them, and the checks before training."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mbay_core.classify.adaptation import sample_languages
from mbay_core.classify.splits import Rows, shuffled, stratified_sample
from mbay_core.errors import MBayError, listing
from mbay_core.io.corpus import label_key
from mbay_core.model.posteriors import Posteriors

Labels = NDArray[np.object_]

NO_LABEL = "(none of these)"  # an answer in Review. It is never learned as a class.

_MOST_EXAMPLES = 50_000
_MOST_CLASSES = 500


def tidy_labels(labels: ArrayLike, separator: str | None = None) -> Labels:
    """Give each label its commonest spelling, and "" where there is none. Several in a cell are sorted."""
    cells = pd.Series(np.asarray(labels, dtype=object), dtype=object)
    codes, distinct = pd.factorize(cells.where(cells.notna(), "").astype(str))
    parts = [split_labels(cell, separator) for cell in distinct]
    uses: dict[str, int] = {}
    for names, count in zip(parts, np.bincount(codes), strict=True):
        for name in names:
            uses[name] = uses.get(name, 0) + count
    spelling: dict[str, str] = {}
    for name in sorted(uses, key=lambda name: (-uses[name], name)):
        spelling.setdefault(label_key(name), name)
    tidy = [(separator or "").join(sorted({spelling[label_key(n)] for n in names})) for names in parts]
    return np.array(tidy, dtype=object)[codes]


def split_labels(cell: str, separator: str | None) -> list[str]:
    parts = cell.split(separator) if separator else [cell]
    return [part.strip() for part in parts if part.strip()]


def distinct_labels(labels: Labels, separator: str | None) -> list[str]:
    return sorted({name for cell in set(labels) for name in split_labels(cell, separator)})


def membership(labels: Labels, classes: Sequence[str], separator: str | None) -> NDArray[np.bool_]:
    """Return a table (documents, classes) of which of the classes each document has."""
    codes, distinct = pd.factorize(labels)
    column = {name: index for index, name in enumerate(classes)}
    table = np.zeros((len(distinct), len(classes)), dtype=bool)
    for row, cell in enumerate(distinct):
        table[row, [column[name] for name in split_labels(cell, separator) if name in column]] = True
    return table[codes]


def listed(names: Iterable[str], most: int = 8) -> str:
    """Quote names for a message."""
    return listing((f'"{name[:60]}"' for name in names), most)


@dataclass(frozen=True, eq=False)
class Examples:
    posteriors: Posteriors
    classes: list[str]
    member: NDArray[np.bool_]  # (examples, classes)
    notes: list[str]


def gather_examples(documents: Posteriors, labels: Labels, separator: str | None, seed: int) -> Examples:
    """Return the documents that have both a label and a posterior."""
    if len(labels) != len(documents):
        raise MBayError(f"There are {len(documents)} documents but {len(labels)} labels. Use '' for none.")
    check_labelled(labels)
    labelled = labels != ""
    rows = np.flatnonzero(labelled & documents.placed)
    classes = distinct_labels(labels[rows], separator)
    notes = skipped_notes(documents, labelled)
    if lost := sorted(set(distinct_labels(labels, separator)) - set(classes)):
        notes.append(f"No example of {listed(lost)} could be used, so it is never predicted.")
    if len(classes) < 2:
        found = f"only {listed(classes)}" if classes else "none"
        problem = f"A classifier needs examples of at least two labels, and has {found}. Add more."
        raise MBayError(" ".join([problem, *notes]))
    check_class_count(classes)
    rows, sampling = _sampled(documents, labels, seed)
    notes += sampling
    member = membership(labels[rows], classes, separator)
    if lone := [name for name, count in zip(classes, member.sum(axis=0), strict=True) if count == 1]:
        notes.append(f"There is only one example of {listed(lone)}, too few to learn it well. Add more.")
    return Examples(documents[rows], classes, member, notes)


def thinned_examples(documents: Posteriors, labels: Labels, seed: int) -> tuple[NDArray[np.bool_], list[str]]:
    """Return a mask of as many documents as `Classifier.fit` uses, and a note if examples are left out.

    A document without a posterior stays if it has a label, to be counted.
    """
    rows, notes = _sampled(documents, labels, seed)
    kept = (labels != "") & ~documents.placed
    kept[rows] = kept[sample_languages(documents, seed, among=labels == "")] = True
    return kept, notes


def _sampled(documents: Posteriors, labels: Labels, seed: int) -> tuple[Rows, list[str]]:
    rows = shuffled(documents, seed, labels)
    rows = rows[labels[rows] != ""]
    # A sample may come out a little larger than asked, and is not to be sampled again.
    if len(rows) <= 1.1 * _MOST_EXAMPLES:
        return rows, []
    note = f"Trained on a sample of about {_MOST_EXAMPLES:,} of the {len(rows):,} examples."
    return rows[stratified_sample(labels[rows], _MOST_EXAMPLES, seed)], [note]


def check_labelled(labels: Labels) -> None:
    if (labels == "").all():
        raise MBayError("No document has a label. Add a label column, or name it (--label-column).")


def check_class_count(classes: list[str]) -> None:
    if len(classes) > _MOST_CLASSES:
        raise MBayError(
            f"There are {len(classes):,} different labels, such as {listed(classes[:3])}, and the limit is "
            f"{_MOST_CLASSES}. Check the label column, or say what parts several labels in a cell."
        )


def skipped_notes(documents: Posteriors, among: NDArray[np.bool_]) -> list[str]:
    reasons = pd.Series(documents.note[among & ~documents.placed]).value_counts()
    notes = [f"Labelled documents left out ({note}): {count:,}." for note, count in reasons[:8].items()]
    if len(reasons) > 8:
        notes.append(f"Labelled documents left out for other reasons: {reasons[8:].sum():,}.")
    return notes
