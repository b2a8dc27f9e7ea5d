"""The terms under a name: the best keywords that differ in meaning, each with its evidence.

A keyword grows into the phrase that it mostly stands in. Where a group has few units in the reader's
language, terms are translated from the others.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mbay_core.model.base import Model
from mbay_core.text.tokens import is_unspaced, tokenize
from mbay_core.topics.keywords import LEAST_SHARE, Keywords
from mbay_core.topics.phrases import LEAST_USES, grow_phrase
from mbay_core.topics.translation import Source, is_shared_name, translate
from mbay_core.topics.usage import SYNONYMS, Usage, directions
from mbay_core.topics.verdicts import are_verdicts
from mbay_core.topics.words import RELEVANCE, inflections, rank_words

_TERMS, _SPARE_TERMS = 3, 2  # two terms may be translated to one
_LEAST_TRANSLATED_PHRASE = 8  # uses, since a phrase is translated word by word
_WEAKEST = 0.1  # of the best score, below which a term is left out
_COMPOUND = 0.6  # of the letters of its words, which one word must have to stand for a phrase


Word = tuple[str, np.ndarray]  # folded, and its row


class Term(NamedTuple):
    text: str
    documents: int  # how many units use it, or the term that it was translated from,
    among: int  # of the group's units
    language: str  # in this language
    source: str = ""  # the term that it was translated from


def choose_terms(usage: Usage, keywords: Keywords, filler: np.ndarray, language: str) -> list[list[Term]]:
    """Return each group's terms for a reader of `language`.

    Only `filler` groups are described by verdicts.
    """
    barred = are_verdicts(usage, keywords.keys, keywords.rows) & ~filler[:, None]
    chosen = [_best_terms(usage, group, keywords, own, language) for group, own in enumerate(barred)]
    if usage.model.lexicon:
        chosen = _translated(usage, chosen, language)
    found = [_distinct(usage.model, own, language)[:_TERMS] for own in chosen]
    unreadable = [group for group, own in enumerate(found) if own and not _is_readable(own[0], language)]
    if unreadable and usage.model.lexicon:  # the centroid has words in every language
        rankings = rank_words(usage, language, 1, RELEVANCE)
        for group in unreadable:
            first = found[group][0]
            found[group] = [first._replace(text=word, source=first.text) for word, _ in rankings[group]] or [
                first
            ]
    return found


def _best_terms(
    usage: Usage, group: int, keywords: Keywords, barred: np.ndarray, language: str
) -> list[Term]:
    """Return the best keywords that differ in meaning, each grown into its phrase."""
    telling, scores = [at for at in keywords.best[group] if not barred[at]], keywords.scores[group]
    strong = [
        at
        for at in telling
        if scores[at] >= _WEAKEST * scores[telling[0]] and _is_common(usage, group, keywords, at)
    ]
    terms: list[Term] = []
    named: list[Word] = []
    for at in strong or keywords.best[group][:1]:
        code, word = keywords.languages[at], keywords.words[at]
        own = usage.languages[code]
        if is_among(keywords.keys[at], keywords.rows[at], named) or own.tokens.is_contracted(word):
            continue
        least = LEAST_USES if code == language else _LEAST_TRANSLATED_PHRASE
        phrase = grow_phrase(own, group, word, {key for key, _ in named}, least, LEAST_SHARE)
        named += zip(own.tokens.words[phrase.words], own.directions(phrase.words), strict=True)
        terms.append(Term(phrase.text, phrase.uses, int(own.sizes[group]), code))
        if len(terms) == _TERMS + _SPARE_TERMS:
            break
    return terms


def _is_common(usage: Usage, group: int, keywords: Keywords, at: int) -> bool:
    """Return whether enough of the group's units, and of its documents, bear the word out."""
    own, least = usage.languages[keywords.languages[at]], min(LEAST_USES / max(usage.sizes[group], 1), 0.5)
    if keywords.shares[group, at] < max(LEAST_SHARE, least):
        return False
    return own.document_share(group, own.tokens.positions(keywords.words[at])) >= LEAST_SHARE


def _translated(usage: Usage, chosen: list[list[Term]], language: str) -> list[list[Term]]:
    """A phrase becomes one word if the language has one for it, and is otherwise translated word by word."""
    foreign = [(term, group) for group, own in enumerate(chosen) for term in own if term.language != language]
    wanted = [
        (text, t.language, group) for t, group in foreign for text in (t.text, *tokenize(t.text, t.language))
    ]
    sources = [Source(text, code, usage.context(group)) for text, code, group in wanted]
    found = dict(zip(wanted, translate(usage, sources, language), strict=True))

    def translated(term: Term, group: int) -> Term | None:
        own, keys = usage.languages[term.language], tokenize(term.text, term.language)
        if is_shared_name(usage.model, term.text, term.language, language):
            return term._replace(source=term.text)
        content = own.are_content(own.tokens.words.get_indexer(keys))
        parts = [
            found[key, term.language, group].text for key, kept in zip(keys, content, strict=True) if kept
        ]
        if not content[-1] or not (all(parts) or term.text.islower()):
            return term  # an idiom or a name
        if not (parts := [*filter(None, parts)]):
            return None
        words = [
            w for at, w in enumerate(parts) if not any(w == o or inflections(w, o, None) for o in parts[:at])
        ]
        text, cosine, _ = found[term.text, term.language, group]
        if content.sum() > 1 and (cosine < SYNONYMS or len(text) < _COMPOUND * len("".join(words))):
            text = ("" if is_unspaced(words[0]) else " ").join(words)
        return _as_used(usage, group, text, language) or term._replace(text=text, source=term.text)

    return [
        [*filter(None, (term if term.language == language else translated(term, group) for term in own))]
        or own
        for group, own in enumerate(chosen)
    ]


def _as_used(usage: Usage, group: int, text: str, language: str) -> Term | None:
    """A translation that the group's own documents use is more than a suggestion."""
    own, keys = usage.languages.get(language), tokenize(text, language)
    if own and len(keys) == 1 and keys[0] in own.tokens.words:
        uses = own.uses(group, own.tokens.words.get_loc(keys[0]))
        return Term(text, uses, int(own.sizes[group]), language) if uses else None
    return None


def _distinct(model: Model, terms: list[Term], language: str) -> list[Term]:
    """Drop the terms that were translated to a word that the name has already, or that could not be."""
    kept: list[Term] = []
    named: list[Word] = []
    for term in [term for term in terms if _is_readable(term, language)] or terms:
        code = language if term.source else term.language
        keys = tokenize(term.text, code)
        words = list(zip(keys, directions(model, keys, code), strict=True))
        if not all(is_among(key, row, named) for key, row in words):
            kept.append(term)
            named += words
    return kept


def _is_readable(term: Term, language: str) -> bool:
    return bool(term.source) or term.language in (language, "en")


def is_among(key: str, row: np.ndarray, named: Sequence[Word]) -> bool:
    """Return whether a word is one of those named, an inflection of one, or a synonym."""
    for other, other_row in named:
        cosine = float(row.dot(other_row)) or None  # an unknown word has a row of zeros
        if key == other or (cosine or 0) >= SYNONYMS or inflections(key, other, cosine):
            return True
    return False
