"""Linear algebra that turns teachers' word vectors into rows of T."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import torch
from torch.nn import functional

from mbay_core.errors import Progress
from mbay_core.model.posteriors import unit
from mbay_core.training.alignment import Sentences
from mbay_core.training.teacher import Teacher

_WORDS_AT_ONCE = 1024


def covariance(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (rows * weights[:, None]).T @ rows / weights.sum()


def principal_axes(scatter: np.ndarray, dim: int) -> np.ndarray:
    """As columns, the strongest first."""
    return np.linalg.eigh(scatter)[1][:, ::-1][:, :dim].astype(np.float32)


def regress(gram: np.ndarray, cross: np.ndarray, shrinkage: float) -> np.ndarray:
    """Ridge regression from XᵀX and XᵀY. `shrinkage` is relative to the mean variance of X."""
    ridge = shrinkage * np.trace(gram) / len(gram) * np.eye(len(gram))
    return np.linalg.solve(gram + ridge, cross).astype(np.float32)


def standardised(rows: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """A word drawn by `frequency` then has a mean of zero, and a mean squared length of one."""
    centred = rows - frequency @ rows
    return (centred / np.sqrt(frequency @ (centred**2).sum(axis=1)).clip(min=1e-12)).astype(np.float32)


def flattening(rows: np.ndarray, frequency: np.ndarray, dim: int, power: float) -> np.ndarray:
    """A map to `dim` principal axes that weakens the strong ones. A `power` of 0.5 makes all equal."""
    axes = principal_axes(covariance(rows, frequency), dim)
    strengths = frequency @ (rows @ axes) ** 2
    return (axes * strengths.clip(min=1e-4 * strengths[0]) ** -power).astype(np.float32)


def aligned(rows: np.ndarray, side: Sentences, meaning: np.ndarray, stiffness: float) -> np.ndarray:
    """Move one language's rows so that its sentences point where `meaning` does."""
    own, target = side.vectors(rows), meaning[side.rows]
    # Only the direction is asked for: rows that the text never uses must stay on the same scale.
    return side.fit(target * (own * own).sum() / (own * target).sum(), rows, stiffness)


def teacher_map(
    teacher: Teacher,
    languages: Iterable[tuple[list[str], np.ndarray, np.ndarray]],
    progress: Progress,
    shrinkage: float = 0.02,
) -> np.ndarray:
    """The linear map from a teacher's centred vectors to rows of T, for words that come later.

    Each of `languages` is some words' spellings, their rows and their frequencies.
    """
    gram, cross = np.float32(0), np.float32(0)
    for spellings, rows, frequency in languages:
        vectors = teacher.encode(spellings, progress, "Matching the teacher to the model")
        weights = np.sqrt(frequency)
        vectors -= weights @ vectors / weights.sum()
        weighted = vectors * weights[:, None]
        gram, cross = gram + weighted.T @ vectors, cross + weighted.T @ rows
    return regress(np.asarray(gram), np.asarray(cross), shrinkage)


def nearest_rows(rows: np.ndarray, known: np.ndarray, count: int = 8, sharpness: float = 20) -> np.ndarray:
    """For each row, a mean of the `known` rows nearest to it, shortened where even the best is far.

    A linear map blurs which words tell much and which little. A word's likely translations still know.
    """
    table, directions = torch.from_numpy(known), torch.from_numpy(unit(known))
    found = []
    for block in torch.from_numpy(unit(rows)).split(_WORDS_AT_ONCE):
        cosines, nearest = (block @ directions.T).topk(min(count, len(known)))
        weights = (sharpness * cosines).softmax(dim=1) * cosines[:, :1]
        found.append(functional.embedding_bag(nearest, table, per_sample_weights=weights, mode="sum"))
    return torch.cat(found).numpy()
