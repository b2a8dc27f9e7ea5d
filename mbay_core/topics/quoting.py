"""Sentences from a group's documents that say what it is about, with their personal data masked."""

from __future__ import annotations

from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex

from mbay_core.io.corpus import Corpus
from mbay_core.text.clauses import sentence_spans
from mbay_core.text.personal import masked
from mbay_core.text.tokens import tokenize
from mbay_core.text.word_lists import is_obscene
from mbay_core.topics.glossing import gloss
from mbay_core.topics.keywords import Keywords, distinctive_words
from mbay_core.topics.private import own_masks
from mbay_core.topics.usage import Usage

_DOCUMENTS, _SENTENCES = 15, 12  # the most typical documents of a language are read, this far
_SHORTEST, _LONGEST = 7, 30  # words; a sentence that is shorter or longer loses in proportion
_KEY_WORDS = 12  # of the group, which a sentence is scored by
_ENGLISH, _OTHER_LANGUAGE = 0.25, 0.08  # the weight of a sentence that is not in the reader's language
_REPEATS = 0.5  # the share of its words that a second quote may have in common with the first
_MASKED = 0.3  # the weight of a sentence with personal data, which may have more than was found
_LARGE = 0.08  # the share of a group's documents from which their language is quoted
_JUNK = regex.compile(r"[^\w\s]{3}|(\p{L})\1{3}|[<>{}|\\]|://|\p{Lu}{4}\W+\p{Lu}{2}")


class Quote(NamedTuple):
    row: int
    text: str
    language: str
    gloss: str = ""  # word by word, if it is not in the reader's language
    translation: str = ""  # by the user's language model


def choose_quotes(
    usage: Usage,
    group: int,
    keywords: Keywords,
    documents: pd.DataFrame,
    corpus: Corpus,
    language: str,
    top: int,
) -> list[Quote]:
    """`documents` are the group's, by row, with their `language` and their `fit` with its centre.

    If they also have a `start` and an `end`, those passages are quoted, and not any of their sentences.
    Unless `top` is 1, each large language gets a quote, though that makes more.
    """
    shares = (
        documents["language"]
        .value_counts(normalize=True)
        .sort_index()
        .sort_values(ascending=False, kind="stable")
    )
    large = shares.index[shares >= _LARGE].tolist() if top > 1 else []
    documents = documents.sort_values("fit", ascending=False, kind="stable")
    early = documents.groupby("language").cumcount() < _DOCUMENTS
    readable = early & documents["language"].isin([language, "en", *large])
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
            score *= 1 if text[start:end] in own[0] else _MASKED
            score *= 1 if code == language else _ENGLISH if code == "en" else _OTHER_LANGUAGE
            scored.append((score, Quote(row, sentence, code), set(words)))
    chosen = _best(sorted(scored, key=lambda entry: -entry[0]), top, large)
    foreign = [quote for quote in chosen if quote.language != language]
    glosses = dict(
        zip(
            foreign, gloss(usage, group, [(own.text, own.language) for own in foreign], language), strict=True
        )
    )
    return [quote._replace(gloss=glosses.get(quote, "")) for quote in chosen]


def _best(scored: list[tuple[float, Quote, set[str]]], top: int, large: list[str]) -> list[Quote]:
    """Return the best of all, the best of each `large` language, and others that differ, up to `top`."""
    chosen: list[tuple[Quote, set[str]]] = []
    for code in (None, *large, *[None] * top):
        if any(quote.language == code for quote, _ in chosen) or (code is None and len(chosen) >= top):
            continue
        fresh = (
            (quote, said)
            for score, quote, said in scored
            if score and code in (None, quote.language)
            if all(quote.row != q.row and len(said & w) <= _REPEATS * len(said | w) for q, w in chosen)
        )
        chosen += islice(fresh, 1)
    return [quote for quote, _ in chosen]


def _key_words(usage: Usage, group: int, keywords: Keywords, code: str) -> dict[str, float]:
    """Return the group's words in `code`, the best first, with falling weights."""
    keys = [keywords.keys[at] for at in keywords.best[group] if keywords.languages[at] == code]
    if not keys and (own := usage.languages.get(code)):
        keys = own.tokens.words[distinctive_words(own, group, _KEY_WORDS)].tolist()
    return {key: 1 / rank for rank, key in enumerate(keys[:_KEY_WORDS], start=1)}


def _quality(sentence: str, words: list[str], code: str) -> float:
    """Rate from 0 to 1 whether it is a whole sentence that can be shown to a client."""
    if not words or any(is_obscene(word, code) for word in words):
        return 0
    length = min(len(words) / _SHORTEST, _LONGEST / len(words), 1) ** 2
    return length * (len(set(words)) / len(words)) ** 2 * (0.05 if _JUNK.search(sentence) else 1)
