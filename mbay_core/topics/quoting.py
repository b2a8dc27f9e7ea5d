"""Sentences from a group's documents that say what it is about, with their personal data masked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex

from mbay_core.io.corpus import Corpus
from mbay_core.text.clauses import sentence_spans
from mbay_core.text.personal import masked
from mbay_core.text.tokens import tokenize
from mbay_core.text.word_lists import is_obscene
from mbay_core.topics.naming import Keyword, distinctive_words
from mbay_core.topics.private import own_masks
from mbay_core.topics.translation import translate
from mbay_core.topics.usage import Usage

_DOCUMENTS, _SENTENCES = 15, 12  # the most typical documents of a language are read, this far
_SHORTEST, _LONGEST = 7, 30  # words; a sentence that is shorter or longer loses in proportion
_KEY_WORDS = 12  # of the group, which a sentence is scored by
_ENGLISH, _OTHER_LANGUAGE = 0.25, 0.08  # the weight of a sentence that is not in the reader's language
_REPEATS = 0.5  # the share of its words that a second quote may have in common with the first
_MASKED = 0.3  # the weight of a sentence with personal data, which may have more than was found
_GLOSSES = 3
_JUNK = regex.compile(r"[^\w\s]{3}|(\p{L})\1{3}|[<>{}|\\]|://|\p{Lu}{4}\W+\p{Lu}{2}")


class Quote(NamedTuple):
    row: int
    text: str
    language: str
    glosses: Sequence[Sequence[str]] = ()  # key words, each with its like in the reader's language


def choose_quotes(
    usage: Usage,
    group: int,
    keywords: Sequence[Keyword],
    documents: pd.DataFrame,
    corpus: Corpus,
    language: str,
    top: int,
) -> list[Quote]:
    """`documents` are the group's, by row, with their `language` and their `fit` with its centre.

    If they also have a `start` and an `end`, those passages are quoted, and not any of their sentences.
    """
    documents = documents.sort_values("fit", ascending=False, kind="stable")
    early = documents.groupby("language").cumcount() < _DOCUMENTS
    readable = early & documents["language"].isin([language, "en"])
    documents = documents[readable.to_numpy() | (np.arange(len(documents)) < _DOCUMENTS)]
    weights = {code: _key_words(usage, group, keywords, code) for code in set(documents["language"])}
    scored = []
    for (row, code, fit, *span), own in zip(
        documents.itertuples(), own_masks(corpus, documents.index), strict=True
    ):
        text = masked(*own, *span)
        for start, end in [(0, len(text))] if span else sentence_spans(text[:3000])[:_SENTENCES]:
            sentence = " ".join(text[start:end].split()).rstrip(",;،，、；-–— ")
            words = tokenize(sentence, code)
            score = max(fit, 0.05) * _quality(sentence, words, code)
            # A whole document is about the group, but a passage may be there by mistake.
            score *= (0 if span else 0.1) + sum(weights[code].get(word, 0) for word in set(words))
            score *= 1 if text[start:end] in corpus.own_texts.iat[row] else _MASKED
            score *= 1 if code == language else _ENGLISH if code == "en" else _OTHER_LANGUAGE
            scored.append((score, Quote(row, sentence, code), set(words)))
    chosen: list[tuple[Quote, set[str]]] = []
    for score, quote, said in sorted(scored, key=lambda entry: -entry[0]):
        if len(chosen) == top or not score:
            break
        if all(quote.row != q.row and len(said & w) <= _REPEATS * len(said | w) for q, w in chosen):
            chosen.append((quote, said))
    return [_glossed(usage, quote, weights[quote.language], language) for quote, _ in chosen]


def _key_words(usage: Usage, group: int, keywords: Sequence[Keyword], code: str) -> dict[str, float]:
    """Return the group's words in `code`, the best first, with falling weights."""
    keys = [word.key for word in keywords if word.language == code]
    if not keys and (own := usage.languages.get(code)):
        keys = own.tokens.words[distinctive_words(own, group, _KEY_WORDS)].tolist()
    return {key: 1 / rank for rank, key in enumerate(keys[:_KEY_WORDS], start=1)}


def _quality(sentence: str, words: list[str], code: str) -> float:
    """Rate from 0 to 1 whether it is a whole sentence that can be shown to a client."""
    if not words or any(is_obscene(word, code) for word in words):
        return 0
    length = min(len(words) / _SHORTEST, _LONGEST / len(words), 1) ** 2
    return length * (len(set(words)) / len(words)) ** 2 * (0.05 if _JUNK.search(sentence) else 1)


def _glossed(usage: Usage, quote: Quote, key_words: Mapping[str, float], language: str) -> Quote:
    if quote.language == language or not key_words:
        return quote
    tokens, words = usage.languages[quote.language].tokens, tokenize(quote.text, quote.language)
    keys = sorted([key for key in key_words if key in words][:_GLOSSES], key=words.index)
    spelled = [tokens.spelling(word) for word in np.asarray(tokens.words.get_indexer(keys))]
    found = translate(usage, [(key, quote.language) for key in keys], language)
    pairs = zip(spelled, found, strict=True)
    glosses = [(word, gloss) for word, (gloss, _) in pairs if gloss]
    return quote._replace(glosses=[pair for pair in glosses if pair[0].lower() != pair[1].lower()])
