"""The rule that says whether a passage has a code, and how it learns from whole answers.

A passage's log odds start from a prior: its likeness to the code's keywords, or whether a found topic took
it. To that are added a linear function of its embedding, and one of its most telling word. An answer has the
log odds of its best passage, so that codes of whole answers teach passages. Nothing here depends on the other
documents, so the next wave is coded as the first was.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import logit
from torch.nn import functional

from mbay_core.errors import Progress, silent
from mbay_core.model.base import Model
from mbay_core.model.posteriors import unit
from mbay_core.text.packed import runs
from mbay_core.text.tokens import tokenize
from mbay_core.threads import one_thread
from mbay_core.topics.passages import Passages
from mbay_core.topics.tidying import Preparation, Tidying
from mbay_core.topics.tokens import function_words
from mbay_core.topics.units import Units, embed_passages
from mbay_core.topics.usage import directions

LEAST_PROBABILITY = 0.4  # of a code that is given. Here about as many are given wrongly as are missed.
CUT = float(logit(LEAST_PROBABILITY))
NEVER = -20.0  # the log odds of a passage that cannot have the code
_SLOPE, _ENOUGH = 10.0, 0.62  # log odds for each unit of likeness to the keywords, and the likeness at `CUT`
_LITERAL = 0.67  # the least likeness of a passage that has a keyword itself
_WITHOUT_WORDS = 0.3  # added to the one cosine that an encoder without words has
# How far teaching may move the weights of the embedding, those of words, the bias, and that of the prior.
_DEVIATIONS = 3.0, 2.5, 0.7, 0.3
_ITERATIONS = 12


class Keyword(NamedTuple):
    text: str
    language: str


@dataclass(frozen=True, eq=False)
class Rule:
    keywords: tuple[Keyword, ...]
    direction: np.ndarray  # (K,): that of the code's typical words
    start: np.ndarray  # (2K + 2,): the weights that teaching starts from, in units of `_DEVIATIONS`
    weights: np.ndarray  # and where it has led

    @classmethod
    def untaught(cls, keywords: Sequence[Keyword], direction: np.ndarray) -> Rule:
        nothing = np.zeros(2 * len(direction) + 2, np.float16)
        return cls(tuple(keywords), direction.astype(np.float16), nothing, nothing)


@dataclass(frozen=True, eq=False)
class Evidence:
    """What rules read of some documents. Each has at least one passage."""

    spans: np.ndarray  # (passages, 3): the document, and where the passage starts and ends in its text
    means: np.ndarray  # (passages, K), of length 1, or 0 if the passage says nothing
    present: sparse.csr_matrix  # (passages, words)
    words: np.ndarray  # folded, of all languages
    rows: np.ndarray  # (words, K), of length 1, or 0 for function words and those that the model lacks

    @classmethod
    def of(cls, model: Model, units: Units, progress: Progress = silent) -> Evidence:
        note = np.where(units.embedded_documents, "", "skipped").astype(object)
        passages = Passages.of(units.texts, units.document_languages, note, False, progress)
        parts, size = units, len(passages.spans)
        if model.lexicon or units.preparation.tidying != Tidying(
            clauses=True
        ):  # a network need not run twice
            parts = embed_passages(model, passages, Preparation(), progress)
        means = np.where(parts.usable[:, None], unit(parts.posteriors.mean), 0).astype(np.float32)
        present, words, rows = [sparse.csr_matrix((size, 0))], [], [directions(model, [], "")]
        for code, own in passages.tokens.items():
            keys, places = own.words.tolist(), (own.rows, np.arange(len(own.rows)))
            placing = sparse.csr_matrix((np.ones(len(own.rows)), places), (size, len(own.rows)))
            present.append(placing @ own.present)
            words += keys
            rows.append(directions(model, keys, code) * ~function_words(model, keys, code)[:, None])
        matrix = sparse.hstack(present, format="csr", dtype=np.float32)
        return cls(passages.spans, means, matrix, np.array(words, object), np.vstack(rows, dtype=np.float32))

    @cached_property
    def starts(self) -> np.ndarray:
        """Document d has the passages from `starts[d]` up to `starts[d + 1]`."""
        return np.append(np.flatnonzero(np.diff(self.spans[:, 0], prepend=-1)), len(self.spans))

    def of_documents(self, documents: np.ndarray) -> np.ndarray:
        return runs(self.starts[documents], np.diff(self.starts)[documents])

    def take(self, documents: np.ndarray) -> Evidence:
        """Return that of some documents, which are numbered anew."""
        passages = self.of_documents(documents)
        spans, present = self.spans[passages], self.present[passages]
        spans[:, 0] = np.repeat(np.arange(len(documents)), np.diff(self.starts)[documents])
        used = np.unique(present.indices)
        return Evidence(spans, self.means[passages], present[:, used], self.words[used], self.rows[used])

    def best_word(self, scores: torch.Tensor) -> torch.Tensor:
        """From (words, codes) to (passages, codes)."""
        return _largest(scores, self.present.indices, self.present.indptr)

    def best_row(self, scores: torch.Tensor) -> torch.Tensor:
        """Do as `best_word` does, but faster, for scores that are linear in the rows."""
        return _largest(scores, self._different.indices, self._different.indptr)

    def best_passage(self, scores: torch.Tensor) -> torch.Tensor:
        """From (passages, codes) to (documents, codes)."""
        return _largest(scores, np.arange(len(scores)), self.starts)

    def of_best_passage(self, odds: np.ndarray) -> np.ndarray:
        return self.best_passage(_tensor(odds)).numpy()

    @cached_property
    def _different(self) -> sparse.csr_matrix:
        """As `present`, with one word for all that have no row. They are half of a text."""
        has_row, present = self.rows.any(axis=1), self.present.copy()
        standing_for = np.where(has_row, np.arange(len(self.rows)), np.flatnonzero(~has_row)[:1].sum())
        present.indices = standing_for[present.indices].astype(present.indices.dtype)
        present.has_canonical_format = present.has_sorted_indices = False
        present.sum_duplicates()
        return present


class Examples(NamedTuple):
    """Some documents to learn from."""

    evidence: Evidence
    prior: np.ndarray  # (passages, codes)
    targets: np.ndarray  # (documents, codes): from 0 to 1, or NaN where nobody has said
    weight: float = 1.0  # of each


def keyword_words(model: Model, keyword: Keyword) -> tuple[list[str], np.ndarray]:
    """Return the words that a passage needs, and their rows. Function words count only by themselves."""
    words = tokenize(keyword.text, keyword.language)
    known = not model.languages or keyword.language in model.languages
    if not (known and (content := ~function_words(model, words, keyword.language)).any()):
        return words, np.zeros((len(words), model.dim), np.float32)
    words = [word for word, kept in zip(words, content, strict=True) if kept]
    return words, directions(model, words, keyword.language)


def function_words_only(model: Model, keyword: Keyword) -> bool:
    known = not model.languages or keyword.language in model.languages
    return known and bool(
        function_words(model, tokenize(keyword.text, keyword.language), keyword.language).all()
    )


def keyword_direction(model: Model, keywords: Sequence[Keyword], centre: np.ndarray) -> np.ndarray:
    """`centre` is what all documents have in common. Only an encoder without words needs it."""
    if model.lexicon:
        return unit(np.sum([unit(keyword_words(model, own)[1].sum(axis=0)) for own in keywords], axis=0))
    texts, languages = zip(*keywords, strict=True)
    means = model.infer(list(texts), list(languages), drop_footers=False).mean
    return unit(np.nansum(unit(means) - centre, axis=0))


def keyword_prior(
    model: Model, evidence: Evidence, keywords: Sequence[Keyword], centre: np.ndarray
) -> np.ndarray:
    """Return each passage's log odds by the keywords alone.

    Its likeness is the mean of three cosines: of its embedding and of its nearest word with all keywords
    together, and of its nearest words with any one keyword.
    """
    direction, nearest = keyword_direction(model, keywords, centre), np.zeros(len(evidence.spans), np.float32)
    for keyword in keywords:
        words, rows = keyword_words(model, keyword)
        if words:
            cosines = np.maximum(evidence.rows @ rows.T, evidence.words[:, None] == np.array(words, object))
            own = evidence.best_word(_tensor(cosines)).numpy().mean(axis=1)
            if function_words_only(model, keyword):  # "nothing" is not meant to find "nothing works"
                own *= ~evidence.means.any(axis=1)
            nearest = np.maximum(nearest, own)
    if model.lexicon:
        word = evidence.best_word(_tensor(evidence.rows @ direction[:, None])).numpy()[:, 0]
        likeness = (evidence.means @ direction + word + nearest) / 3
    else:
        likeness = (unit(evidence.means - centre) @ direction + _WITHOUT_WORDS) * evidence.means.any(axis=1)
    return CUT + _SLOPE * (np.maximum(likeness, _LITERAL * nearest) - _ENOUGH)


def mention_prior(evidence: Evidence, rule: Rule, mentioned: np.ndarray) -> np.ndarray:
    """Return log odds that give a found topic just the passages in the mask. Likeness orders each side."""
    likeness = _SLOPE / 2 * (evidence.means @ rule.direction.astype(np.float32)).clip(0, 1)
    return CUT + np.where(mentioned, 0.5 + likeness, likeness - _SLOPE / 2 - 0.5)


@torch.no_grad()
def log_odds(evidence: Evidence, prior: np.ndarray, rules: Sequence[Rule]) -> np.ndarray:
    """Return those of the passages, in the shape (passages, codes) that the prior has."""
    return _Scores(evidence, prior, rules)(_tensor([rule.weights for rule in rules])).numpy()


def learn(examples: Sequence[Examples], rules: Sequence[Rule]) -> np.ndarray:
    """Return the likeliest weights of each rule, under a Gaussian prior around its start."""
    start = _tensor([rule.start for rule in rules])
    sets = [(_Scores(own.evidence, own.prior, rules), _tensor(own.targets), own.weight) for own in examples]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = _tensor(flat).view_as(start).requires_grad_()
        total = (weights - start).square().sum() / 2
        for scores, targets, weight in sets:
            odds, known = scores.evidence.best_passage(scores(weights)), targets.isfinite()
            errors = functional.binary_cross_entropy_with_logits(odds[known], targets[known], reduction="sum")
            total += weight * errors
        return total.item(), torch.autograd.grad(total, weights)[0].numpy().ravel()

    # Torch's own optimisers take seconds to import, which the first correction would wait for.
    with one_thread():
        found = minimize(
            loss, start.numpy().ravel(), method="L-BFGS-B", jac=True, options={"maxiter": _ITERATIONS}
        )
    return found.x.reshape(start.shape).astype(np.float16)


class _Scores:
    """The passages' log odds as a function of the weights. With weights of 0 they are the prior."""

    def __init__(self, evidence: Evidence, prior: np.ndarray, rules: Sequence[Rule]) -> None:
        self.evidence, self.prior = evidence, _tensor(prior)
        self.means, self.rows = _tensor(evidence.means), _tensor(evidence.rows)
        # The word that counts is at first the one that is nearest to the code.
        self.typical = _SLOPE / 2 * _tensor([rule.direction for rule in rules])
        self.at_first = evidence.best_row(self.rows @ self.typical.T)

    def __call__(self, weights: torch.Tensor) -> torch.Tensor:
        parts = weights.split([self.means.shape[1], self.means.shape[1], 1, 1], dim=1)
        passage, word, bias, trust = (own * scale for own, scale in zip(parts, _DEVIATIONS, strict=True))
        telling = self.evidence.best_row(self.rows @ (self.typical + word).T) - self.at_first
        return torch.addmm(telling + bias.T, self.means, passage.T).addcmul(self.prior, 1 + trust.T)


def _largest(values: torch.Tensor, members: np.ndarray, starts: np.ndarray) -> torch.Tensor:
    """Return the largest of the values in each run of members, or 0 for an empty run."""
    indices, offsets = (torch.as_tensor(own, dtype=torch.long) for own in (members, starts[:-1]))
    return functional.embedding_bag(indices, values.contiguous(), offsets, mode="max")


def _tensor(values: np.ndarray | Sequence[np.ndarray]) -> torch.Tensor:
    return torch.from_numpy(np.asarray(values, dtype=np.float32))
