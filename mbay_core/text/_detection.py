"""The language of each document: the one given, or else the likeliest in the light of the whole corpus.

The corpus is a mixture of languages whose shares are found by EM. A long text outweighs those shares, so a
few Swedish articles among German ones stay Swedish; a short one leans on them.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np

from mbay_core._errors import MBayError
from mbay_core._progress import Progress, silent
from mbay_core.text._evidence import NOT_LANGUAGE, detectable_languages, likelihoods
from mbay_core.text._languages import is_placeholder, language_code, speakers

_BATCH = 2_000
_MOST_TEXTS_TO_LEARN_FROM = 20_000
_EM_STEPS = 20
# What is expected of any corpus weighs as much as this many documents, plus this share of the corpus at hand.
_PRIOR_DOCUMENTS = 2.0
_PRIOR_SHARE = 0.2
_FEWEST_SPEAKERS = 100_000
_LEAST_CONFIDENCE = 0.1


def assign_languages(
    texts: Sequence[str], given: Sequence[str], progress: Progress = silent
) -> tuple[np.ndarray, np.ndarray]:
    """A language code [N] and the probability that it is right [N], for each text.

    A given language wins with confidence 1; if it is no known spelling, it is passed on as typed. The code
    is "" and the confidence 0 where there is nothing to tell from.
    """
    if len(texts) != len(given):
        raise MBayError(f"There are {len(texts)} texts but {len(given)} languages. Give one for each text.")
    code_of = {each: "" if is_placeholder(each) else language_code(each) or each for each in set(given)}
    codes = np.array([code_of[spelling] for spelling in given], dtype=object)
    confidence = (codes != "").astype(np.float32)
    missing = np.flatnonzero(confidence == 0)
    if len(missing):
        untold = [text for text, code in zip(texts, codes, strict=True) if not code]
        codes[missing], confidence[missing] = _detect(untold, Counter(codes), progress)
    return codes, confidence


def other_language(texts: Sequence[str], given: str) -> str | None:
    """The language that most of these texts are surely in, if that is not the one given for them."""
    codes, confidence = assign_languages(texts, [""] * len(texts))
    others = Counter(codes[(confidence > 0.95) & (codes != given)]).most_common(1)
    return others[0][0] if others and others[0][1] > len(texts) / 2 else None


def _detect(texts: list[str], given: Counter[str], progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    languages = np.array(detectable_languages(), dtype=object)
    # In shuffled order the first texts are a fair sample, however the corpus is sorted.
    order = np.random.default_rng(0).permutation(len(texts))
    batches = [order[start : start + _BATCH] for start in range(0, len(order), _BATCH)]
    first = batches[: _MOST_TEXTS_TO_LEARN_FROM // _BATCH]
    codes = np.empty(len(texts), dtype=object)
    confidence = np.empty(len(texts), dtype=np.float32)
    done = 0

    def evidence(rows: np.ndarray) -> np.ndarray:
        nonlocal done
        progress("Detecting languages", done, len(texts))
        done += len(rows)
        return likelihoods([texts[row] for row in rows])

    def decide(rows: np.ndarray, posterior: np.ndarray) -> None:
        best, sure = languages[posterior.argmax(axis=1)], posterior.max(axis=1)
        told = (best != NOT_LANGUAGE) & (sure >= _LEAST_CONFIDENCE)
        codes[rows], confidence[rows] = np.where(told, best, ""), np.where(told, sure, 0)

    sample = np.concatenate([evidence(rows) for rows in first])
    known = np.array([given[code] for code in languages], dtype=np.float32) * (len(sample) / len(texts))
    posterior, weights = _fit_mixture(sample, known)
    decide(np.concatenate(first), posterior)
    for rows in batches[len(first) :]:
        decide(rows, _normalised(evidence(rows) * weights))
    progress("Detecting languages", done, len(texts))
    return codes, confidence


def _fit_mixture(likelihood: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Posteriors [N, languages] and unnormalised shares; `known` counts the documents of given language."""
    documents = known.sum() + np.count_nonzero(likelihood.any(axis=1))
    base = known + _world_prior() * np.float32(_PRIOR_DOCUMENTS + _PRIOR_SHARE * documents)
    posterior = _normalised(likelihood * base)
    for _ in range(_EM_STEPS):
        # A text is left out of its own prior: otherwise a lone guess would confirm itself.
        posterior = _normalised(likelihood * (base + (posterior.sum(axis=0) - posterior)))
    return posterior, base + posterior.sum(axis=0)


@cache
def _world_prior() -> np.ndarray:
    """What to expect knowing nothing: Spanish before Aragonese, by the root of their numbers of speakers."""
    weights = np.sqrt([max(speakers(code), _FEWEST_SPEAKERS) for code in detectable_languages()])
    return (weights / weights.sum()).astype(np.float32)


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(np.float32).tiny)
