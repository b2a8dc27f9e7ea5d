"""The words that a group's units use, and that set it apart from its siblings.

A word is scored by the share of the group's units that use it, or an equivalent in their own language, times
the log of how much larger that share is than elsewhere.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mbay_core.topics.usage import LanguageUsage, Usage
from mbay_core.topics.words import LONE_CHARACTER

LEAST_SHARE = 0.1  # of a group's units, which must use a word
FEW_UNITS = 5  # with fewer in the reader's language, other languages are asked too,
_OTHER_LANGUAGES = 3  # and this many if none of them has more
_CANDIDATES = 25  # words of each group and language
_RARE_SHARE = 0.02  # added to both shares in the logarithm
_SIBLINGS, _SPLIT_SIBLINGS = 0.5, 0.95  # their weight in the share elsewhere, beside the rest of the corpus
_CENTROID_WEIGHT = 0.5  # a score gains this share of the word's cosine with the centroid
_FOREIGN = 0.6  # the weight of a word that would have to be translated


@dataclass(frozen=True, eq=False)
class Keywords:
    """Words that could describe some groups. Every group has a score for each, from all languages."""

    languages: list[str]
    words: np.ndarray  # each one's index among the words of its language
    keys: list[str]  # folded
    rows: np.ndarray  # of length 1, or zero
    scores: np.ndarray  # (groups, keywords)
    shares: np.ndarray  # likewise: of the group's units, which have it or an equivalent
    best: list[list[int]]  # each group's own keywords, the best first


def score_keywords(usage: Usage, language: str) -> Keywords:
    """Return the words that could describe each group to a reader of `language`."""
    candidates = [_candidates(usage, language, group) for group in range(len(usage.centroids))]
    pairs = sorted({pair for own in candidates for pair in own})
    codes, words = np.array([code for code, _ in pairs]), np.array([word for _, word in pairs], np.intp)
    keys = [usage.languages[code].tokens.words[word] for code, word in pairs]
    rows = np.zeros((len(pairs), usage.model.dim), dtype=np.float32)
    for code in set(codes):
        rows[codes == code] = usage.languages[code].directions(words[codes == code])
    scores, shares = _scores(usage, keys, rows)
    # Among the words of a few units many are level, and the model then knows which belong together.
    scores *= 1 + _CENTROID_WEIGHT * usage.centroids @ rows.T
    scores *= np.where([code == language for code in codes], 1, _FOREIGN)
    scores *= np.where([len(key) == 1 for key in keys], LONE_CHARACTER, 1)
    column = {pair: index for index, pair in enumerate(pairs)}
    best = [
        sorted((column[pair] for pair in own), key=lambda at: -scores[group, at])
        for group, own in enumerate(candidates)
    ]
    return Keywords(codes.tolist(), words, keys, rows, scores, shares, best)


def distinctive_words(own: LanguageUsage, group: int, most: int, least_share: float = 0) -> list[int]:
    """Return a group's most distinctive content words, by the units of one language alone."""
    span = slice(own.counts.indptr[group], own.counts.indptr[group + 1])
    words, uses, size = own.counts.indices[span], own.counts.data[span], own.sizes[group]
    rest = (own.totals[words] - uses) / max(own.total - size, 1)
    scores = _distinctiveness(uses / max(size, 1), rest) + 1e-6 * uses
    kept = np.flatnonzero(uses >= least_share * size)
    words = words[kept[np.lexsort((words[kept], -scores[kept]))]][: 50 + 2 * most]
    return words[own.are_content(words)][:most].tolist()


def _candidates(usage: Usage, language: str, group: int) -> list[tuple[str, int]]:
    """Return words of the reader's language, and of others where the group has little of that."""
    sizes = {code: own.sizes[group] for code, own in usage.languages.items() if own.sizes[group]}
    codes, others = (
        [language] * (language in sizes),
        sorted(set(sizes) - {language}, key=lambda c: (-sizes[c], c)),
    )
    if others and sizes.get(language, 0) < FEW_UNITS:
        if usage.model.lexicon:
            codes += others[: 1 if sizes[others[0]] >= FEW_UNITS else _OTHER_LANGUAGES]
        elif sizes.get(language, 0) < sizes[others[0]]:  # nothing could translate them
            codes = others[:1]
    return [
        (code, word)
        for code in codes
        for word in distinctive_words(usage.languages[code], group, _CANDIDATES, LEAST_SHARE)
        or distinctive_words(usage.languages[code], group, 1)
    ]


def _scores(usage: Usage, keys: list[str], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores and shares, each of shape (groups, words), from all languages together."""
    uses, totals, total = np.zeros((len(usage.centroids), len(keys))), np.zeros(len(keys)), 0
    for own in usage.languages.values():
        using = own.using(keys, rows)
        uses, totals, total = (
            uses + (own.members @ using).toarray(),
            totals + own.counted @ using,
            total + own.total,
        )
    peers = (usage.family[:, None] == usage.family) & ~np.eye(len(uses), dtype=bool)
    beside = peers @ usage.sizes
    weight = (np.where(usage.family < 0, _SPLIT_SIBLINGS, _SIBLINGS) * (beside > 0))[:, None]
    among_siblings = peers @ uses / np.maximum(beside, 1)[:, None]
    among_the_rest = (totals - uses) / np.maximum(total - usage.sizes, 1)[:, None]
    share = uses / np.maximum(usage.sizes, 1)[:, None]
    return _distinctiveness(share, weight * among_siblings + (1 - weight) * among_the_rest), share


def _distinctiveness(share: np.ndarray, elsewhere: np.ndarray) -> np.ndarray:
    return share * np.maximum(np.log((share + _RARE_SHARE) / (elsewhere + _RARE_SHARE)), 0.05)
