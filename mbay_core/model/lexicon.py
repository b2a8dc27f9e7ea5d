"""A word's nearest words in other languages."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.errors import MBayError
from mbay_core.model.base import has_word_parameters
from mbay_core.posteriors import lengths, unit
from mbay_core.text.languages import language_name

if TYPE_CHECKING:
    from mbay_core.model.base import Model
    from mbay_core.model.mbay import MBay


# A translation is about as frequent as the word itself. Without this, rare inflections and typos win.
_FREQUENCY_GAP_COST = 0.02  # of cosine, for each factor of e
_CHUNK = 256


def nearest_words(
    model: Model, word: str, source: str, targets: Sequence[str] | None = None, top: int = 5
) -> pd.DataFrame:
    """Columns language, rank, word, similarity. `targets` defaults to all of the model's other languages."""
    if not has_word_parameters(model):
        raise MBayError("Only an MBay model can list a word's nearest words. Choose one to see them.")
    directions, log_frequencies = _look_up(model, [word], source)
    if not directions.any():
        raise MBayError(
            f"The model does not know {word!r} in {language_name(source)}. Check its spelling and language."
        )
    found = []
    for target in [code for code in model.languages if code != source] if targets is None else targets:
        (scores,) = _scores(model, directions, log_frequencies, target)
        spellings = model._language(target).vocabulary.spellings
        best = np.argsort(-scores, kind="stable")[:top]
        found += [(target, rank, spellings[i], float(scores[i])) for rank, i in enumerate(best, 1)]
    return pd.DataFrame(found, columns=["language", "rank", "word", "similarity"])


def glosses(model: MBay, words: Sequence[str], source: str, target: str) -> list[str]:
    """The nearest word in `target` for each of `words`; "" for one that the model does not know."""
    spellings = model._language(target).vocabulary.spellings
    found = []
    for start in range(0, len(words), _CHUNK):
        directions, log_frequencies = _look_up(model, words[start : start + _CHUNK], source)
        best = _scores(model, directions, log_frequencies, target).argmax(axis=1)
        found += [
            spellings[i] if known else "" for i, known in zip(best, map(np.any, directions), strict=True)
        ]
    return found


def _look_up(model: MBay, words: Sequence[str], code: str) -> tuple[NDArray, NDArray]:
    """Each word's direction (zero if unknown) and log frequency. A compound is the sum of its parts."""
    language = model._language(code)
    counts = model._count(list(words), code).matrix
    total = np.asarray(counts.sum(axis=1)).ravel()
    return unit(counts @ language.rows), counts @ language.bias / np.maximum(total, 1e-9)


def _scores(model: MBay, directions: NDArray, log_frequencies: NDArray, code: str) -> NDArray:
    language = model._language(code)
    cosines = directions.astype(np.float32) @ language.rows.T / lengths(language.rows).T
    return cosines - _FREQUENCY_GAP_COST * np.abs(log_frequencies[:, None].astype(np.float32) - language.bias)
