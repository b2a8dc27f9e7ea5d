"""Names with evidence: terms that a group's units use, and that set it apart from its siblings.

A word is scored by the share of the group's units that use it, or an equivalent in their own language, times
the log of how much larger that share is than elsewhere. It then grows into the phrase that it mostly stands
in. Where a group has few units in the reader's language, terms are translated from the others.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import regex

from mbay_core.model.base import Model
from mbay_core.text.tokens import is_unspaced, tokenize
from mbay_core.topics.phrases import grow_phrase
from mbay_core.topics.tokens import vocabulary_indices
from mbay_core.topics.translation import translate
from mbay_core.topics.usage import LanguageUsage, Usage, directions
from mbay_core.topics.words import LONE_CHARACTER, RELEVANCE, inflections, rank_words

_TERMS, _SPARE_TERMS = 3, 2  # two terms may be translated to one
_CANDIDATES = 25  # words of each group and language
_LEAST_SHARE, _LEAST_USES = 0.1, 3  # of a group's units, which must use a term
_LEAST_TRANSLATED_PHRASE = 8  # uses, since a phrase is translated word by word
_FEW_UNITS = 5  # with fewer in the reader's language, other languages are asked too,
_OTHER_LANGUAGES = 3  # and this many if none of them has more
_RARE_SHARE = 0.02  # added to both shares in the logarithm
_SIBLINGS, _SPLIT_SIBLINGS = 0.5, 0.95  # their weight in the share elsewhere, beside the rest of the corpus
_CENTROID_WEIGHT = 0.5  # a score gains this share of the word's cosine with the centroid
_FOREIGN = 0.6  # the weight of a word that would have to be translated
_WEAKEST = 0.1  # of the best score, below which a term is left out of a name
_SYNONYMS = 0.8  # the cosine from which two words are not both named
_COMPOUND = 0.6  # of the letters of its words, which one word must have to stand for a phrase
_CONTRACTED = regex.compile(r"n['’]t\b")  # "won't" is no use of "won"

_FILLER_COSINE = 0.75  # with the row of an English word of praise or filler
_FILLER_SHARE = 0.3  # of a group's content words, from which it has no subject
_FILLER_BY_KIND = (
    "good great excellent nice perfect perfectly amazing awesome fantastic wonderful brilliant superb super",
    "best fine lovely love loved liked happy pleased satisfied satisfaction impressed recommend recommended",
    "bad terrible awful horrible worst disappointed disappointing okay expected expectations",
    "thanks thank hi hello dear regards hope comment comments overall highly absolutely",
)
_FILLER = [word for words in _FILLER_BY_KIND for word in words.split()]
_NEUTRAL = ("product", "item")  # "a good product" says no more than "good"
_GENERAL = (*_NEUTRAL, "experience", "problem", "issue", "purchase", "thing")
_FAINT = 0.15  # the score of a word in a tenth of a group's units, and in hardly any others


class Term(NamedTuple):
    text: str
    documents: int  # how many units use it, or the term that it was translated from,
    among: int  # of the group's units
    language: str  # in this language
    source: str = ""  # the term that it was translated from


@dataclass(frozen=True, eq=False)
class Keyword:
    """A word that could name a group."""

    language: str
    word: int  # its index among the words of that language
    key: str  # folded
    row: np.ndarray  # of length 1, or zero
    score: float
    uses: float  # the group's units that have it or an equivalent
    is_praise: bool


def score_keywords(usage: Usage, language: str) -> list[list[Keyword]]:
    """Return the words that could name each group for a reader of `language`, the best first."""
    candidates = [_candidates(usage, language, group) for group in range(len(usage.centroids))]
    pairs = sorted({pair for own in candidates for pair in own})
    codes, words = np.array([code for code, _ in pairs]), np.array([word for _, word in pairs], np.intp)
    keys = [usage.languages[code].tokens.words[word] for code, word in pairs]
    rows = np.zeros((len(pairs), usage.model.dim), dtype=np.float32)
    for code in set(codes):
        rows[codes == code] = usage.languages[code].directions(words[codes == code])
    scores, uses = _scores(usage, keys, rows)
    # Among the words of a few units many are level, and the model then knows which belong together.
    scores *= 1 + _CENTROID_WEIGHT * usage.centroids @ rows.T
    scores *= np.where([code == language for code in codes], 1, _FOREIGN)
    scores *= np.where([len(key) == 1 for key in keys], LONE_CHARACTER, 1)
    praise = (rows @ _english_rows(usage.model, _FILLER).T >= _FILLER_COSINE).any(axis=1)
    praise |= np.isin(np.array(keys, object), _FILLER)
    column = {pair: index for index, pair in enumerate(pairs)}
    return [
        [
            Keyword(*pairs[at], keys[at], rows[at], scores[group, at], uses[group, at], praise[at])
            for at in sorted((column[pair] for pair in own), key=lambda at: -scores[group, at])
        ]
        for group, own in enumerate(candidates)
    ]


def find_filler(usage: Usage, keywords: Sequence[Sequence[Keyword]]) -> np.ndarray:
    """Return which groups have no subject: signatures, or praise in many words or all common ones."""
    filler, content = np.zeros((2, len(usage.centroids)))
    filler_rows, neutral_rows = (_english_rows(usage.model, words) for words in (_FILLER, _NEUTRAL))
    for own in usage.languages.values():
        filler += own.uses_like(_FILLER, filler_rows, _FILLER_COSINE)
        content += own.content_uses - own.uses_like(_NEUTRAL, neutral_rows, _SYNONYMS)
    only_praise = [
        bool(own) and own[0].is_praise and all(k.is_praise or not _is_common(usage, group, k) for k in own)
        for group, own in enumerate(keywords)
    ]
    return (filler / np.maximum(content, 1) > _FILLER_SHARE) | only_praise | usage.are_signatures


def find_general(model: Model, keywords: Sequence[Sequence[Keyword]]) -> np.ndarray:
    """Return which groups are about nothing in particular: no word marks them, or one like "problem" does."""
    rows = _english_rows(model, _GENERAL)
    return np.array(
        [not own or own[0].score < _FAINT or (rows @ own[0].row >= _SYNONYMS).any() for own in keywords]
    )


def choose_terms(
    usage: Usage, keywords: Sequence[Sequence[Keyword]], filler: np.ndarray, language: str
) -> list[list[Term]]:
    """Return each group's terms for a reader of `language`.

    Only `filler` groups are named by words of praise.
    """
    chosen = [_best_terms(usage, group, own, filler[group], language) for group, own in enumerate(keywords)]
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


def join_terms(terms: Mapping[int, Sequence[str]], kind: str) -> dict[int, str]:
    """Return each number's name. A group whose terms another has already also gets its number."""
    names: dict[int, str] = {}
    for number, own in terms.items():
        name = ", ".join(own)
        names[number] = f"{name} ({number})" if name in names.values() else name or f"{kind.title()} {number}"
    return names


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
    if others and sizes.get(language, 0) < _FEW_UNITS:
        if usage.model.lexicon:
            codes += others[: 1 if sizes[others[0]] >= _FEW_UNITS else _OTHER_LANGUAGES]
        elif sizes.get(language, 0) < sizes[others[0]]:  # nothing could translate them
            codes = others[:1]
    return [
        (code, word)
        for code in codes
        for word in distinctive_words(usage.languages[code], group, _CANDIDATES, _LEAST_SHARE)
        or distinctive_words(usage.languages[code], group, 1)
    ]


def _scores(usage: Usage, keys: list[str], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores and counts, each of shape (groups, words), from all languages together."""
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
    return _distinctiveness(share, weight * among_siblings + (1 - weight) * among_the_rest), uses


def _distinctiveness(share: np.ndarray, elsewhere: np.ndarray) -> np.ndarray:
    return share * np.maximum(np.log((share + _RARE_SHARE) / (elsewhere + _RARE_SHARE)), 0.05)


def _best_terms(
    usage: Usage, group: int, keywords: Sequence[Keyword], is_filler: bool, language: str
) -> list[Term]:
    """Return the best keywords that differ in meaning, each grown into its phrase."""
    telling = [k for k in keywords if is_filler or not k.is_praise]
    strong = [k for k in telling if k.score >= _WEAKEST * telling[0].score and _is_common(usage, group, k)]
    terms: list[Term] = []
    named: list[tuple[str, np.ndarray]] = []
    for keyword in strong or keywords[:1]:
        own = usage.languages[keyword.language]
        if _is_among(keyword.key, keyword.row, named) or _CONTRACTED.search(own.tokens.written(keyword.word)):
            continue
        least = _LEAST_USES if keyword.language == language else _LEAST_TRANSLATED_PHRASE
        phrase = grow_phrase(own, group, keyword.word, {key for key, _ in named}, least, _LEAST_SHARE)
        named += zip(own.tokens.words[phrase.words], own.directions(phrase.words), strict=True)
        terms.append(Term(phrase.text, phrase.uses, int(own.sizes[group]), keyword.language))
        if len(terms) == _TERMS + _SPARE_TERMS:
            break
    return terms


def _is_common(usage: Usage, group: int, keyword: Keyword) -> bool:
    """Return whether enough of the group's units, and of its documents, bear the word out."""
    size, own = usage.sizes[group], usage.languages[keyword.language]
    if keyword.uses < max(_LEAST_SHARE * size, min(_LEAST_USES, size / 2)):
        return False
    return own.document_share(group, own.tokens.positions(keyword.word)) >= _LEAST_SHARE


def _translated(usage: Usage, chosen: list[list[Term]], language: str) -> list[list[Term]]:
    """A phrase becomes one word if the language has one for it, and is otherwise translated word by word."""
    foreign = [term for own in chosen for term in own if term.language != language]
    wanted = sorted({(text, t.language) for t in foreign for text in (t.text, *tokenize(t.text, t.language))})
    found = dict(zip(wanted, translate(usage, wanted, language), strict=True))

    def translated(term: Term, group: int) -> Term:
        own, keys = usage.languages[term.language], tokenize(term.text, term.language)
        # A name has a capital, which in German every noun has, and the reader's language knows it too.
        is_capital = term.language != "de" and not term.text[0].islower()
        if is_capital and (vocabulary_indices(usage.model, keys, language) >= 0).all():
            return term._replace(source=term.text)
        content = own.are_content(own.tokens.words.get_indexer(keys))
        parts = [found[key, term.language][0] for key, kept in zip(keys, content, strict=True) if kept]
        if not content[-1] or not all(parts):
            return term  # an idiom or a name
        words = [
            w for at, w in enumerate(parts) if not any(w == o or inflections(w, o, None) for o in parts[:at])
        ]
        text, cosine = found[term.text, term.language]
        if len(parts) > 1 and (cosine < _SYNONYMS or len(text) < _COMPOUND * len("".join(words))):
            text = ("" if is_unspaced(words[0]) else " ").join(words)
        return _as_used(usage, group, text, language) or term._replace(text=text, source=term.text)

    return [
        [term if term.language == language else translated(term, group) for term in own]
        for group, own in enumerate(chosen)
    ]


def _as_used(usage: Usage, group: int, text: str, language: str) -> Term | None:
    """A translation that the group's own documents use is more than a suggestion."""
    own, keys = usage.languages.get(language), tokenize(text, language)
    if own and len(keys) == 1 and keys[0] in own.tokens.words:
        uses = int(own.counts[group, own.tokens.words.get_loc(keys[0])])
        return Term(text, uses, int(own.sizes[group]), language) if uses else None
    return None


def _distinct(model: Model, terms: list[Term], language: str) -> list[Term]:
    """Drop the terms that were translated to a word that the name has already, or that could not be."""
    kept: list[Term] = []
    named: list[tuple[str, np.ndarray]] = []
    for term in [term for term in terms if _is_readable(term, language)] or terms:
        code = language if term.source else term.language
        keys = tokenize(term.text, code)
        words = list(zip(keys, directions(model, keys, code), strict=True))
        if not all(_is_among(key, row, named) for key, row in words):
            kept.append(term)
            named += words
    return kept


def _is_readable(term: Term, language: str) -> bool:
    return bool(term.source) or term.language in (language, "en")


def _is_among(key: str, row: np.ndarray, named: Sequence[tuple[str, np.ndarray]]) -> bool:
    """Return whether a word is one of those named, an inflection of one, or a synonym."""
    for other, other_row in named:
        cosine = float(row @ other_row) if row.any() and other_row.any() else None
        if key == other or (cosine or 0) >= _SYNONYMS or inflections(key, other, cosine):
            return True
    return False


def _english_rows(model: Model, words: Sequence[str]) -> np.ndarray:
    return directions(model, words if "en" in model.languages else [], "en")
