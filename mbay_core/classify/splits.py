"""Which documents train and which test.

Lots are drawn by position, so callers first put the rows in an order that their content decides.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.geometry.sampling import draw
from mbay_core.model.posteriors import Posteriors

Rows = NDArray[np.intp]

_TRAIN_NAMES = ("train", "training")


@dataclass(frozen=True)
class Splits:
    test: list[NDArray[np.bool_]]  # one mask a split; the other rows train
    notes: list[str]


def shuffled(documents: Posteriors, seed: int, labels: np.ndarray | None = None) -> Rows:
    """Return the embedded rows in an order that depends on them and their labels, and not on the file's."""
    rows = np.flatnonzero(documents.placed)
    if labels is not None:  # copies of a text keep this order
        rows = rows[np.argsort(pd.factorize(labels[rows], sort=True)[0], kind="stable")]
    return draw(documents, rows, seed=seed)


def deal_folds(strata: np.ndarray, folds: int, seed: int, groups: Rows | None = None) -> Rows:
    """Return a fold for each row, dealing out each stratum evenly. A group follows its first row."""
    if groups is not None:
        _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
        return deal_folds(strata[first], folds, seed)[inverse]
    order = np.lexsort((np.random.default_rng(seed).random(len(strata)), pd.factorize(strata)[0]))
    fold = np.empty(len(strata), dtype=np.intp)
    fold[order] = np.arange(len(strata)) % folds
    return fold


def stratified_sample(strata: np.ndarray, size: int, seed: int) -> Rows:
    """Return about `size` rows in the strata's proportions, but ten of each stratum that has so many."""
    if len(strata) <= size:
        return np.arange(len(strata))
    codes = pd.factorize(strata)[0]
    quota = np.maximum(np.bincount(codes) * size // len(codes), 10)
    return np.flatnonzero(random_rank(codes, seed) < quota[codes])


def random_rank(strata: np.ndarray, seed: int) -> Rows:
    """Return each row's rank in a shuffle of its stratum."""
    draws = pd.Series(np.random.default_rng(seed).random(len(strata)))
    return draws.groupby(strata).rank(method="first").to_numpy(dtype=np.intp) - 1


def make_splits(
    table: pd.DataFrame, groups: pd.Series | None, resample: bool, count: int, seed: int
) -> Splits:
    """`table` has language and label, and may have id and split."""
    group = None if groups is None else _group_numbers(groups)
    splits = None if resample else _given_split(table, group)
    if splits is None:
        strata = (table["language"] + "\n" + table["label"]).to_numpy()
        fold = deal_folds(strata, count, seed, group)
        splits = Splits([fold == number for number in range(count)], [])
        if not resample and "split" in table and table["split"].ne("").any():
            splits.notes.append(
                f'The split column needs both "train" and other rows, so {count} splits were drawn instead.'
            )
    if group is None and "id" in table:
        splits.notes.extend(_translation_notes(table, splits.test[0]))
    return splits


def held_out(split: pd.Series) -> NDArray[np.bool_]:
    """Return the rows that a split column keeps from training: none, unless it names some "train"."""
    names = _split_names(split)
    training = names.isin(_TRAIN_NAMES)
    return (~training & names.ne("") & training.any()).to_numpy()


def _split_names(split: pd.Series) -> pd.Series:
    return split.astype("str").fillna("").str.strip().str.casefold()


def _group_numbers(groups: pd.Series) -> Rows:
    """A row without a value is a group of its own."""
    values = groups.astype("str").fillna("").str.strip().to_numpy()
    return np.where(values == "", -1 - np.arange(len(values)), pd.factorize(values)[0])


def _given_split(table: pd.DataFrame, group: Rows | None) -> Splits | None:
    if "split" not in table:
        return None
    names = _split_names(table["split"])
    test = ~names.isin(_TRAIN_NAMES).to_numpy()
    if test.all() or not test.any():
        return None
    notes = []
    if blank := int(names.eq("").sum()):
        notes.append(f"Documents with an empty split were used for testing: {blank:,}.")
    if group is not None and (crossing := ~test & np.isin(group, group[test])).any():
        test = test | crossing
        notes.append(
            f"Training documents that share a group with a test document were moved to the test side: "
            f"{crossing.sum():,}."
        )
    return Splits([test], notes)


def _translation_notes(table: pd.DataFrame, test: NDArray[np.bool_]) -> list[str]:
    """Ids look like translations when they recur across languages and keep their label."""
    rows = table.assign(test=test)[table["id"].ne("").to_numpy()]
    variety = rows.groupby("id")[["language", "label", "test"]].nunique()
    shared = variety[variety["language"] > 1]
    if len(shared) < max(2, 0.05 * len(variety)) or (shared["label"] == 1).mean() < 0.9:
        return []
    finding = f"{len(shared):,} ids recur in several languages with the same label, as translations do."
    if (shared["test"] == 1).all():
        return [f"{finding} The split keeps them together; when resampling, group by id (--group-column id)."]
    return [
        f"{finding} Training on one and testing on its translation flatters the result: "
        "group by id (--group-column id)."
    ]
