"""Sentences from a group's documents that say what it is about."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import regex

from mbay_core.text.clauses import sentence_spans
from mbay_core.text.tokens import tokenize
from mbay_core.text.word_lists import is_obscene
from mbay_core.topics.naming import Namer


@dataclass(frozen=True)
class QuoteSettings:
    documents: int = 15  # the most typical of a language, which are read
    sentences: int = 12  # from the start of each
    words: tuple[int, int] = (7, 30)  # a sentence that is shorter or longer loses in proportion
    key_words: int = 12  # of the group, which a sentence is scored by
    other_language: float = 0.08  # the weight of a sentence that is not in the reader's language
    english: float = 0.25  # unless it is in English, which most readers can follow
    repeats: float = 0.5  # the share of its words that a second quote may have in common with the first
    glosses: int = 3


SETTINGS = QuoteSettings()
_JUNK = regex.compile(r"[^\w\s]{3}|(\p{L})\1{3}|[<>{}|\\]|://|\p{Lu}{4}\W+\p{Lu}{2}")


@dataclass(frozen=True)
class Quote:
    row: int
    text: str
    language: str
    glosses: tuple[tuple[str, str], ...] = ()  # key words, each with its like in the reader's language


def choose_quotes(
    namer: Namer, group: int, documents: Sequence[tuple[int, str, str, float]], language: str, top: int
) -> list[Quote]:
    """`documents` are typical ones: row, text, language, and the cosine with the group's centre."""
    weights = {
        code: _key_words(namer, group, code, language) for code in {code for _, _, code, _ in documents}
    }
    scored = []
    for row, text, code, fit in documents:
        for start, end in sentence_spans(text[:3000])[: SETTINGS.sentences]:
            sentence = " ".join(text[start:end].split())
            words = tokenize(sentence, code)
            score = max(fit, 0.05) * _quality(sentence, words, code)
            score *= 0.1 + sum(weights[code].get(word, 0) for word in set(words))
            score *= 1 if code == language else SETTINGS.english if code == "en" else SETTINGS.other_language
            scored.append((score, Quote(row, sentence, code), set(words)))
    chosen: list[tuple[Quote, set[str]]] = []
    for score, quote, own in sorted(scored, key=lambda entry: -entry[0]):
        if len(chosen) == top or not score:
            break
        if all(quote.row != q.row and len(own & w) <= SETTINGS.repeats * len(own | w) for q, w in chosen):
            chosen.append((quote, own))
    return [_glossed(namer, group, quote, weights[quote.language], language) for quote, _ in chosen]


def _key_words(namer: Namer, group: int, code: str, language: str) -> dict[str, float]:
    """The group's words in `code`, the best first, with falling weights."""
    keys = [word.key for word in namer.keywords(language)[group] if word.language == code]
    if not keys and code in namer.usage.languages:
        keys = (
            namer.usage.languages[code]
            .tokens.words[namer.own_words(code, group, SETTINGS.key_words)]
            .tolist()
        )
    return {key: 1 / rank for rank, key in enumerate(keys[: SETTINGS.key_words], start=1)}


def _quality(sentence: str, words: list[str], code: str) -> float:
    """From 0 to 1: whether it is a whole sentence that can be shown to a client."""
    if not words or any(is_obscene(word, code) for word in words):
        return 0
    shortest, longest = SETTINGS.words
    length = min(len(words) / shortest, longest / len(words), 1) ** 2
    return length * (len(set(words)) / len(words)) ** 2 * (0.05 if _JUNK.search(sentence) else 1)


def _glossed(namer: Namer, group: int, quote: Quote, key_words: Mapping[str, float], language: str) -> Quote:
    if quote.language == language or not key_words:
        return quote
    tokens, words = namer.usage.languages[quote.language].tokens, tokenize(quote.text, quote.language)
    keys = sorted([key for key in key_words if key in words][: SETTINGS.glosses], key=words.index)
    spelled = [tokens.spelling(word) for word in np.asarray(tokens.words.get_indexer(keys))]
    found = namer.usage.translations([(key, quote.language, group) for key in keys], language)
    pairs = zip(spelled, found, strict=True)
    glosses = [(word, gloss) for word, (gloss, _) in pairs if gloss]
    return replace(quote, glosses=tuple(pair for pair in glosses if pair[0].lower() != pair[1].lower()))
