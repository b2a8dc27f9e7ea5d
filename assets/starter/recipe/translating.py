"""Carries the English rows to every other language, by LaBSE's word vectors and by translated sentences."""

from collections.abc import Iterator, Mapping

import numpy as np

from mbay_core.errors import Progress
from mbay_core.model.posteriors import unit
from mbay_core.training.alignment import Sentences
from mbay_core.training.shaping import nearest_rows, regress, standardised
from mbay_core.training.teacher import Teacher
from mbay_core.training.text import WordList

from .english import aligned, flattening
from .words import loans

_SENTENCES_FOR_THE_MAP = 5000  # of each language
_SHRINKAGE = 0.05  # of that map
_ENGLISH_WORDS = 20_000  # those among which a word's translations are sought
_SEARCH_DIM = 320  # LaBSE's principal directions, in which the search is quicker
_NEAREST_WEIGHT = 2.0  # of the translations' rows, beside the mapped row
_STIFFNESS = 2.0  # against moving a single word to fit the parallel text


def translated_rows(
    english: np.ndarray,
    words: Mapping[str, WordList],
    sides: Mapping[str, Sentences],
    labse: Teacher,
    progress: Progress,
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the other languages' rows, of about unit length. A language needs no parallel text."""
    meaning = np.zeros((max(side.rows.max(initial=0) for side in sides.values()) + 1, english.shape[1]), "f4")
    meaning[sides["en"].rows] = sides["en"].vectors(english)
    has_english = np.isin(np.arange(len(meaning)), sides["en"].rows)
    pairs = {code: side.among(has_english) for code, side in sides.items() if code != "en"}
    # Common words decide what a text is about, but there are few of them.
    weights = {code: np.sqrt(side.frequency) / np.sqrt(side.frequency).sum() for code, side in sides.items()}

    def taught(code: str) -> np.ndarray:
        vectors = labse.encode(words[code][0].spellings, progress, f"Encoding words: {code}")
        return unit(vectors - weights[code] @ vectors)

    # One linear map serves all languages. English words and translated sentences weigh the same in it.
    known = taught("en")
    weighted = known * weights["en"][:, None]
    gram, cross = weighted.T @ known, weighted.T @ english
    for code, side in pairs.items():
        sample = np.random.default_rng(0).permutation(len(side.rows))[:_SENTENCES_FOR_THE_MAP]
        summed, share = side.vectors(taught(code))[sample], 1 / max(len(sample), 1) / len(pairs)
        gram, cross = gram + share * summed.T @ summed, cross + share * summed.T @ meaning[side.rows[sample]]
    mapping = regress(gram, cross, _SHRINKAGE)

    search = flattening(known, weights["en"], _SEARCH_DIM, 0)
    candidates = known[:_ENGLISH_WORDS] @ search
    for done, (code, side) in enumerate(pairs.items()):
        progress("Aligning languages", done, len(pairs))
        vectors, own = taught(code), side.frequency
        nearest = nearest_rows(vectors @ search, candidates, english[:_ENGLISH_WORDS])
        rows = standardised(
            standardised(vectors @ mapping, own) + _NEAREST_WEIGHT * standardised(nearest, own), own
        )
        borrowed = loans(words[code][0], words["en"][0])
        rows[list(borrowed)] = english[list(borrowed.values())]
        yield code, aligned(rows, side, meaning[side.rows], _STIFFNESS) if len(side.rows) else rows
