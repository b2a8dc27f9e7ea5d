"""Linear algebra that turns teachers' word vectors into rows of T."""

from collections.abc import Iterable

import numpy as np
import torch
from torch.nn import functional

from mbay_core.errors import Progress
from mbay_core.model.posteriors import unit
from mbay_core.training.teacher import Teacher

_WORDS_AT_ONCE = 1024
_MAP_SHRINKAGE = 0.02
_NEAREST = 8  # known rows that a row is averaged with
_SHARPNESS = 20  # of their weights, as a factor on the cosines


def regress(gram: np.ndarray, cross: np.ndarray, shrinkage: float) -> np.ndarray:
    """Solve a ridge regression from XᵀX and XᵀY. `shrinkage` is relative to the mean variance of X."""
    ridge = shrinkage * np.trace(gram) / len(gram) * np.eye(len(gram))
    return np.linalg.solve(gram + ridge, cross).astype(np.float32)


def standardised(rows: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """Shift and scale rows so that, by `frequency`, their mean is zero and their mean square one."""
    centred = rows - frequency @ rows
    return (centred / np.sqrt(frequency @ (centred**2).sum(axis=1)).clip(min=1e-12)).astype(np.float32)


def teacher_map(
    teacher: Teacher, languages: Iterable[tuple[list[str], np.ndarray, np.ndarray]], progress: Progress
) -> np.ndarray:
    """Return the linear map from a teacher's centred vectors to rows of T, for words that come later.

    Each of `languages` is some words' spellings, their rows and their frequencies.
    """
    gram, cross = np.float32(0), np.float32(0)
    for spellings, rows, frequency in languages:
        vectors = teacher.encode(spellings, progress, "Matching the teacher to the model")
        weights = np.sqrt(frequency)
        vectors -= weights @ vectors / weights.sum()
        weighted = vectors * weights[:, None]
        gram, cross = gram + weighted.T @ vectors, cross + weighted.T @ rows
    return regress(np.asarray(gram), np.asarray(cross), _MAP_SHRINKAGE)


def nearest_rows(vectors: np.ndarray, known: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return a mean of the `rows` whose `known` vectors are nearest, shortened where even the best is far.

    A linear map blurs which words tell much and which little. A word's likely translations still know.
    """
    table, directions = torch.from_numpy(rows), torch.from_numpy(unit(known))
    found = []
    for block in torch.from_numpy(unit(vectors)).split(_WORDS_AT_ONCE):
        cosines, nearest = (block @ directions.T).topk(min(_NEAREST, len(known)))
        weights = (_SHARPNESS * cosines).softmax(dim=1) * cosines[:, :1]
        found.append(functional.embedding_bag(nearest, table, per_sample_weights=weights, mode="sum"))
    return torch.cat(found).numpy()
