"""The words of topics: by equation (9) from the model's word parameters, or else by class TF-IDF."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np
import regex

from mbay_core.errors import MBayError
from mbay_core.model.base import Model, lacks
from mbay_core.text.languages import language_code
from mbay_core.topics.tokens import barred_words, function_words, vocabulary_indices
from mbay_core.topics.usage import LanguageUsage, Usage

if TYPE_CHECKING:
    from mbay_core.model.lexicon import Lexicon

RELEVANCE = 0.6
Ranking = list[tuple[str, float]]


LONE_CHARACTER = 0.6  # the weight of a Han character by itself, which is often a piece of a word
_GENERAL_USE = 0.25  # the documents that a common word is credited with before any is counted
_COMMON_WORD = 5e-4  # the frequency from which a word gets all of that credit
# In a language that the corpus lacks, a word is too rare to be read if its frequency gives it less than this
# share of a common word's weight.
_LEAST_WEIGHT = 0.1
_LONGEST_ENDING = 5  # letters
_RELATED = 0.3  # the least cosine between the rows of two inflections
_LIKE_A_NAME = 0.45  # the cosine with a signer's name, from which only a word in use is listed
_SPARE_WORDS = 500  # looked at beyond ten for each word wanted
# Under class TF-IDF: how many times as often as the other topics a topic must use a word, and how many times
# if the word has more than the share `_VERY_COMMON` of all uses.
_LEAST_LIFT, _VERY_COMMON_LIFT, _VERY_COMMON = 1.5, 6, 0.002
_HAN = regex.compile(r"\p{Han}")
_ARABIC_ARTICLE = regex.compile(r"^(?:[وب]?ال|لل)(?=...)")


@dataclass(frozen=True, eq=False)
class _Candidates:
    """The words of one language that a ranking chooses from."""

    words: list[str]
    rows: np.ndarray | None
    spelling: Callable[[int], str]
    is_barred: Callable[[np.ndarray], np.ndarray]


def rank_words(usage: Usage, code: str, top: int, relevance: float) -> list[Ranking]:
    """Return each group's best words as people spell them, with weights that fall from 1."""
    model = usage.model
    if lexicon := model.lexicon:
        if code not in usage.languages and (least := _least_frequency(relevance)):
            lexicon = lexicon.commonest(code, least)
        part = lexicon[code]
        words, spelling = part.vocabulary.words, part.vocabulary.spellings.__getitem__
        candidates = _Candidates(words, part.rows, spelling, partial(barred_words, lexicon, code))
        scores = _scores_by_rows(usage, lexicon, code, relevance)
    elif own := usage.languages.get(code):
        words = own.tokens.words.tolist()
        found = function_words(model, words, code)
        candidates = _Candidates(words, None, own.tokens.spelling, found.__getitem__)
        scores = _class_tf_idf(own, relevance)
    else:
        return [[] for _ in usage.centroids]
    scores[:, np.fromiter(map(len, candidates.words), np.intp) == 1] *= LONE_CHARACTER
    # Most rankings end within their first words. Words are judged for all groups at once, as that is quicker.
    rankings, barred = [Ranking() for _ in scores], dict[int, bool]()
    for most in (2 * top, 6 * top, 10 * top + _SPARE_WORDS):
        firsts = {at: _descending(own, most) for at, own in enumerate(scores) if len(rankings[at]) < top}
        new = np.array([*{word for own in firsts.values() for word in own.tolist()} - barred.keys()], np.intp)
        barred.update(zip(new.tolist(), candidates.is_barred(new).tolist(), strict=True))
        for at, first in firsts.items():
            chosen = _best(candidates, [word for word in first.tolist() if not barred[word]], top)
            weights = scores[at, chosen] / scores[at, chosen[:1]]
            rankings[at] = list(zip(map(candidates.spelling, chosen), weights.tolist(), strict=True))
    return rankings


def checked_language(model: Model, language: str) -> str:
    """Return the code of a language that the model can list words in."""
    code = language_code(language) or language
    if not (code in model.languages or (not model.languages and language_code(code))):
        known = f"It has: {', '.join(model.languages)}." if model.languages else "Give a code such as de."
        raise MBayError(f"Cannot list words: {lacks(code)}. {known}")
    return code


def inflections(first: str, second: str, cosine: float | None, is_name: bool = False) -> bool:
    """Return whether two folded words differ only in their endings, and have similar rows if any."""
    short, long = sorted((_without_article(first), _without_article(second)), key=len)
    if _HAN.match(short):
        return len(long) - len(short) <= 1 and short in long
    if cosine is None:  # nothing would then tell "police" from "policy"
        return long.startswith(short) and len(long) - len(short) <= min(2, len(short) - 3)
    stem = next((index for index, (a, b) in enumerate(zip(short, long, strict=False)) if a != b), len(short))
    # "Use" and "using" are one word, but Iran and Iraq are two.
    least, ending = (4, 2) if is_name else (2 if len(short) <= 3 else 3, 3)
    alike = stem >= max(min(least, len(short)), len(short) - ending, len(long) - _LONGEST_ENDING)
    return alike and cosine > _RELATED


def _least_frequency(relevance: float) -> float:
    """Return the frequency at which a word that no document uses has the least weight.

    0 if every word has more.
    """
    credit = np.log1p(_GENERAL_USE) * _LEAST_WEIGHT ** (1 / relevance) if relevance else 0
    return float(_COMMON_WORD * np.expm1(credit) / _GENERAL_USE)


def _scores_by_rows(usage: Usage, lexicon: Lexicon, code: str, relevance: float) -> np.ndarray:
    """Return the scores, of shape (groups, V).

    General frequencies stand in as far as a group lacks documents in the language.
    """
    model, part = usage.model, lexicon[code]
    scores = usage.centroids @ part.rows.T  # equation (9)
    general = _GENERAL_USE * np.minimum(np.exp(part.bias) / _COMMON_WORD, 1)
    groups = words = uses = np.zeros(0, dtype=np.intp)
    if own := usage.languages.get(code):
        counts = own.counts.tocoo()
        indices = vocabulary_indices(model, own.tokens.words.tolist(), code)[counts.col]
        groups, words, uses = counts.row[indices >= 0], indices[indices >= 0], counts.data[indices >= 0]
    used = scores[groups, words] * np.log1p(general[words] + uses) ** relevance
    scores *= np.log1p(general) ** relevance
    # A centroid lies near the names that its documents are signed with, and near their like in any script.
    scores[usage.are_signatures] = 0
    where, names = usage.signers
    if len(names):
        scores[where @ (names @ part.rows.T >= _LIKE_A_NAME * part.lengths).astype(np.float32) > 0] = 0
    if usage.personal_words:
        scores[:, lexicon.counter(code).resolve(usage.personal_words, known_only=True).indices] = 0
    scores[groups, words] = used
    if usage.ignored:
        scores[:, lexicon.counts(usage.ignored, code, known_only=True).matrix.indices] = 0
    return scores


def _class_tf_idf(own: LanguageUsage, relevance: float) -> np.ndarray:
    """Return the share of a group's units with a word, times the word's rarity."""
    inside, size = own.counts.toarray(), own.sizes[:, None]
    frequency = inside / np.maximum(size, 1)
    rarity = np.log((own.total + 1) / np.maximum(own.totals, 1))
    # Function words that no list has are told by being about as common in the other topics.
    very_common = own.totals > _VERY_COMMON * own.totals.sum()
    lift = np.where(very_common, _VERY_COMMON_LIFT, _LEAST_LIFT)
    distinctive = frequency >= lift * (own.totals - inside) / (own.total - size + 1)
    return np.where(distinctive, frequency * rarity ** (2 - relevance), 0)


def _descending(scores: np.ndarray, most: int) -> np.ndarray:
    # Not argpartition, whose choice among equal scores would change when words are added.
    least = np.partition(scores, -most - 1)[-most - 1] if len(scores) > most else 0
    words = np.flatnonzero(scores >= least if least > 0 else scores > 0)
    return words[np.argsort(-scores[words], kind="stable")]


def _best(candidates: _Candidates, words: list[int], top: int) -> list[int]:
    chosen: list[int] = []
    alike: defaultdict[str, list[int]] = defaultdict(list)
    for word in words:
        rivals = alike[_initial(candidates.words[word])]
        if not (rivals and any(_same_word(candidates, word, other) for other in rivals)):
            chosen.append(word)
            rivals.append(word)
            if len(chosen) == top:
                break
    return chosen


@lru_cache(maxsize=4096)
def _initial(word: str) -> str:
    """Return what all inflections of a word share. Han words may differ at either end."""
    return "" if _HAN.search(word) else _without_article(word)[0]


def _same_word(candidates: _Candidates, first: int, second: int) -> bool:
    one, other, rows = candidates.words[first], candidates.words[second], candidates.rows
    if rows is None:
        return inflections(one, other, None)
    is_name = not (candidates.spelling(first).islower() or candidates.spelling(second).islower())
    return inflections(one, other, _cosine(rows[first], rows[second]), is_name)


def _cosine(one: np.ndarray, other: np.ndarray) -> float:
    return float(one.dot(other)) / max(float(one.dot(one) * other.dot(other)) ** 0.5, 1e-18)


@lru_cache(maxsize=1024)
def _without_article(word: str) -> str:
    return _ARABIC_ARTICLE.sub("", word)
