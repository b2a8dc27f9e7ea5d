"""The English rows, which decide the space. Each joins what a word means with what it is about."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from babel import Locale
from scipy import linalg

from mbay_core.errors import Progress
from mbay_core.model.card import Hyperparameters
from mbay_core.model.posteriors import lengths, unit
from mbay_core.model.thinning import thin, thinned_bias, word_weights
from mbay_core.text.vocabulary import Vocabulary, WordCounter
from mbay_core.training.alignment import Sentences
from mbay_core.training.shaping import regress, standardised
from mbay_core.training.teacher import LABSE, MINILM, Teacher
from mbay_core.training.text import WordList

MPNET = "sentence-transformers/all-mpnet-base-v2"
ENGLISH_MINILM = "sentence-transformers/all-MiniLM-L12-v2"
TEACHERS = (LABSE, MINILM, MPNET, ENGLISH_MINILM)

_FLATTENING = 0.1  # of the rows of T
_SUBJECT_WEIGHT = 0.9  # beside the meaning
_STIFFNESS = 3.0  # against moving a single word to fit sentences

_MEANING_DIM, _MEANING_FLATTENING = 256, 0.25  # weak directions tell one request from another
_COMMON_FREQUENCY = 5e-3  # the meaning is thinned as if by this, since "why" and "not" matter in a request
_SHRINKAGE = 0.01  # of the map from a teacher's sentence vectors

_SUBJECT_DIM, _SUBJECT_FLATTENING = 128, 0.15
_NEIGHBOURS = 3  # sentences on either side that make a sentence's context
_CONTEXT_WEIGHT = 3.0  # beside the sentence itself
_PLACE_DAMPING = 0.15
_SHARPENING = 0.5  # a row is multiplied by this power of its length


def english_rows(
    words: WordList,
    sentences: Sentences,
    continues: np.ndarray,
    everyday: Sequence[str],
    teachers: Mapping[str, Teacher],
    settings: Hyperparameters,
    progress: Progress,
) -> np.ndarray:
    """Return rows of about unit length. `continues` marks the parallel rows that follow on the one before."""
    (vocabulary, bias), frequency = words, sentences.frequency
    taught = {
        name: standardised(
            teachers[name].encode(vocabulary.spellings, progress, "Encoding words: en"), frequency
        )
        for name in (LABSE, MINILM, MPNET)
    }
    meaning = flattened(
        np.hstack([taught[MPNET], taught[LABSE]]), frequency, _MEANING_DIM, _MEANING_FLATTENING
    )
    meaning = standardised(unit(meaning), frequency)
    if everyday:
        vectors = teachers[ENGLISH_MINILM].encode(everyday, progress, "Encoding everyday texts")
        meaning = _as_used(meaning, _counted(everyday, words, settings), vectors)
    gentle = replace(settings, common_frequency=_COMMON_FREQUENCY)
    meaning *= (word_weights(bias, gentle) / word_weights(bias, settings))[:, None]

    progress("Finding the words' subjects", 0, 0)
    # Only MiniLM's vectors keep a length, which says how much a word tells.
    sized = [
        standardised(unit(taught[name]) * lengths(taught[MINILM]), frequency) for name in (MINILM, MPNET)
    ]
    subject = _subjects(np.hstack(sized), vocabulary, *_distinct(sentences, continues))
    halves = [standardised(meaning, frequency), _SUBJECT_WEIGHT * standardised(subject, frequency)]
    return standardised(flattened(np.hstack(halves), frequency, settings.dim, _FLATTENING), frequency)


def flattening(rows: np.ndarray, weights: np.ndarray, dim: int, power: float) -> np.ndarray:
    """Return a map to `dim` principal axes that weakens the strong ones. A `power` of 0.5 makes all equal."""
    strengths, axes = np.linalg.eigh(_scatter(rows, weights))
    strengths = strengths.clip(min=1e-4 * strengths[-1])
    return (axes * strengths**-power)[:, ::-1][:, :dim].astype(np.float32)


def flattened(rows: np.ndarray, weights: np.ndarray, dim: int, power: float) -> np.ndarray:
    return rows @ flattening(rows, weights, dim, power)


def aligned(rows: np.ndarray, sentences: Sentences, targets: np.ndarray, stiffness: float) -> np.ndarray:
    """Move single rows so that the sentences point where the `targets` do."""
    own = sentences.vectors(rows)
    # Only the direction is asked for: rows that the text never uses must stay on the same scale.
    moved = sentences.fit(targets * (own * own).sum() / (own * targets).sum(), rows, stiffness)
    return standardised(moved, sentences.frequency)


def _scatter(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (rows * weights[:, None]).T @ rows / weights.sum()


def _counted(texts: Sequence[str], words: WordList, settings: Hyperparameters) -> Sentences:
    counts = WordCounter(words[0], "en").count(texts, repeat_power=settings.repeat_power).matrix
    thin(counts, word_weights(words[1], settings))
    return Sentences.of(counts, thinned_bias(words[1], settings))


def _as_used(rows: np.ndarray, texts: Sentences, vectors: np.ndarray) -> np.ndarray:
    """Fit the rows to a teacher's `vectors` of whole texts, where "tip" is money and "cold" is about food."""
    own, vectors = texts.vectors(rows), vectors[texts.rows] - vectors[texts.rows].mean(axis=0)
    said = own.mean(axis=0) + vectors @ regress(vectors.T @ vectors, vectors.T @ own, _SHRINKAGE)
    return aligned(rows, texts, said, _STIFFNESS)


def _distinct(sentences: Sentences, continues: np.ndarray) -> tuple[Sentences, np.ndarray]:
    """Keep each sentence once, however many translations it has. Also return their documents' numbers."""
    keys = sentences.counts @ np.random.default_rng(0).random(len(sentences.frequency))
    first = np.zeros(len(continues), dtype=bool)
    first[sentences.rows[np.unique(keys, return_index=True)[1]]] = True
    return sentences.among(first), np.cumsum(~(continues & np.roll(first, 1)))[first]


def _subjects(rows: np.ndarray, vocabulary: Vocabulary, text: Sentences, document: np.ndarray) -> np.ndarray:
    """A subject is what a sentence shares with its neighbours. The rest is style, and is shortened."""
    rows = flattened(rows, text.frequency, _SUBJECT_DIM, 0)
    vectors = text.vectors(rows)
    rows = aligned(rows, text, vectors + _CONTEXT_WEIGHT * _context(vectors, document), _STIFFNESS)
    vectors = text.vectors(rows)
    lasting = vectors.T @ _context(vectors, document)
    persistence, axes = linalg.eigh(lasting + lasting.T, 2 * vectors.T @ vectors)
    energy = (rows @ axes) ** 2
    rows *= (energy @ persistence.clip(min=0) / energy.sum(axis=1))[:, None]
    rows = standardised(rows @ _place_damping(rows, vocabulary, text.frequency), text.frequency)
    rows = flattened(rows, text.frequency, _SUBJECT_DIM, _SUBJECT_FLATTENING)
    return rows * lengths(rows) ** _SHARPENING


def _context(vectors: np.ndarray, document: np.ndarray) -> np.ndarray:
    """Return the mean of each sentence's neighbours in its document."""
    total, count = np.zeros_like(vectors), np.zeros((len(vectors), 1), dtype=np.float32)
    for step in range(1, _NEIGHBOURS + 1):
        together = (document[step:] == document[:-step])[:, None]
        for one, other in ((np.s_[step:], np.s_[:-step]), (np.s_[:-step], np.s_[step:])):
            total[one] += vectors[other] * together
            count[one] += together
    return total / np.maximum(count, 1)


def _place_damping(rows: np.ndarray, vocabulary: Vocabulary, frequency: np.ndarray) -> np.ndarray:
    """Return a map that damps the directions in which countries differ.

    Each language's documents name their own part of the world, which would sort topics by language.
    """
    names = {name.lower() for code, name in Locale("en").territories.items() if code.isalpha()}
    countries = sorted(vocabulary.index[name] for name in names & vocabulary.index.keys())
    words = _scatter(rows, frequency)
    places = _scatter(rows[countries], np.sqrt(frequency[countries])) if countries else 0
    return np.linalg.solve(words + _PLACE_DAMPING * places, words).astype(np.float32)
