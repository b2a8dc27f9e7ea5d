"""Names with evidence: terms that a group's passages use, and that tell it from its siblings.

A word is scored by the share of the group's passages that use it, or an equivalent in their own language,
times the log of how much larger that share is than elsewhere. It then grows into the phrase that it mostly
stands in. Where a group has few passages in the reader's language, terms are carried over from the others.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import regex
from scipy import sparse

from mbay_core.geometry.kmeans import membership
from mbay_core.text.tokens import is_unspaced, tokenize
from mbay_core.topics.phrases import grow_phrase
from mbay_core.topics.tokens import vocabulary_places
from mbay_core.topics.usage import Usage, WordCounts, directions
from mbay_core.topics.words import RELEVANCE, inflections, rank_words


@dataclass(frozen=True)
class NamingSettings:
    terms: int = 3
    least_share: float = 0.1  # of the group's passages in a language, which a term must occur in
    few_passages: int = 5  # with fewer in the reader's language, terms may be carried over
    many_passages: int = 40  # with as many, the other languages are not consulted
    candidates: int = 25  # words of each group and language
    other_languages: int = 3  # that candidates are taken from, where the reader's has few passages
    rare_share: float = 0.02  # added to both shares in the logarithm
    sibling_weight: float = 0.5  # in the share elsewhere; the rest of the corpus has the remainder
    child_weight: float = 0.95  # the same, for the children of a split
    chance_uses: float = 0.7  # taken off each count, as one use is an accident
    centroid_weight: float = 0.5  # a score gains this share of the word's cosine with the centroid
    weakest: float = 0.1  # of the best score, below which a term is left out of a name
    overlap: float = 0.4  # the most that a word loses by occurring only beside those already chosen
    least_uses: int = 3  # passages with a phrase, or with any term but the first
    least_carried_phrase: int = 8  # passages with a phrase that is to be carried over
    carried_uses: float = 1.5  # how many times as many a word needs that is to be carried over
    carried_weight: float = 0.6  # of a word from another language than the reader's
    carried_subject: float = 0.9  # the same, when the word for the group's subject is chosen
    lone_character_weight: float = 0.5  # a Han character by itself is often a piece of a word
    filler_cosine: float = 0.75  # with the row of an English word of praise or filler
    filler_share: float = 0.3  # of a group's content words, from which it is filler
    compound: float = 0.6  # of the letters of its words, which one word must have to stand for a phrase
    synonyms: float = 0.8  # the cosine from which two words are not both named


SETTINGS = NamingSettings()
_SPARE_TERMS = 2  # as two terms may be carried over to one
_CONTRACTED = regex.compile(r"n['’]t\b")  # "won't" is no use of "won"
_FILLER_BY_KIND = (
    "good great excellent nice perfect perfectly amazing awesome fantastic wonderful brilliant superb super",
    "best fine lovely love loved liked happy pleased satisfied satisfaction impressed recommend recommended",
    "bad terrible awful horrible worst disappointed disappointing okay expected expectations",
    "thanks thank hi hello dear regards hope comment comments overall highly absolutely",
)
_FILLER = [word for words in _FILLER_BY_KIND for word in words.split()]
_NEUTRAL = ("product", "item")  # "a good product" says no more than "good"


@dataclass(frozen=True)
class Term:
    text: str
    documents: int  # how many passages use it, or the term that it was carried over from,
    among: int  # of the group's passages
    language: str  # in this language
    source: str = ""  # the term that it was carried over from

    @property
    def suggested(self) -> bool:
        return bool(self.source)


@dataclass(frozen=True, eq=False)
class Keyword:
    language: str
    word: int  # its place among the words of that language
    key: str
    row: np.ndarray  # of length 1, or zero
    score: float
    general: float  # the score against the rest of the corpus alone
    uses: float  # the group's passages with it or an equivalent
    praise: bool


class Namer:
    """`siblings` labels each group: those with one label are told apart from each other most of all.

    Groups in the mask `children` came of a split, and are told apart from their siblings alone.
    """

    def __init__(self, usage: Usage, main_language: str, siblings: np.ndarray, children: np.ndarray) -> None:
        self.usage, self._main_language = usage, main_language
        peers = membership(np.unique(siblings, return_inverse=True)[1], len(siblings))
        self._peers = (peers.T @ peers - sparse.identity(len(siblings))).tocsr()
        self._sibling_weight = np.where(children, SETTINGS.child_weight, SETTINGS.sibling_weight)
        self._keywords: dict[str, list[list[Keyword]]] = {}
        self._terms: dict[tuple[str, int], list[list[Term]]] = {}

    @cached_property
    def filler(self) -> np.ndarray:
        """Which groups are mere praise or filler: many of their words, or all that they have in common."""
        found, language = self._filler_shares > SETTINGS.filler_share, self._main_language
        for group, keywords in enumerate(self.keywords(language)):
            used = (
                k for k in keywords if not k.praise and self._is_used(group, k, language, self._sizes[group])
            )
            found[group] |= bool(keywords) and keywords[0].praise and not any(used)
        return found

    @cached_property
    def _sizes(self) -> np.ndarray:
        return sum(
            (own.sizes for own in self.usage.languages.values()), np.zeros(len(self.usage.centroids), int)
        )

    @cached_property
    def _filler_shares(self) -> np.ndarray:
        filler, content = np.zeros((2, len(self.usage.centroids)))
        rows = self._english_rows(_FILLER), self._english_rows(_NEUTRAL)
        for own in self.usage.languages.values():
            filler += own.uses_like(_FILLER, rows[0], SETTINGS.filler_cosine)
            content += own.content_uses - own.uses_like(_NEUTRAL, rows[1], SETTINGS.synonyms)
        return filler / np.maximum(content, 1)

    def _english_rows(self, words: Sequence[str]) -> np.ndarray:
        model = self.usage.model
        return directions(model, words if "en" in model.languages else [], "en")

    def keywords(self, language: str) -> list[list[Keyword]]:
        """For each group, the words that could name it for a reader of `language`, the best first."""
        if language not in self._keywords:
            self._keywords[language] = self._score(language)
        return self._keywords[language]

    def terms(self, language: str, top: int = SETTINGS.terms) -> list[list[Term]]:
        if (language, top) not in self._terms:
            chosen: dict[int, list[tuple[Term, Keyword]]] = {}
            for group in np.argsort(-self._sizes, kind="stable").tolist():
                leads = [chosen[peer][0][1] for peer in self._peers[group].indices if chosen.get(peer)]
                chosen[group] = self._choose(group, language, top + _SPARE_TERMS, leads, self._sizes[group])
            carried = self._carry_over([chosen[group] for group in range(len(chosen))], language)
            found = [self._distinct(own, language)[:top] for own in carried]
            unreadable = [
                group for group, own in enumerate(found) if own and not _is_readable(own[0], language)
            ]
            if unreadable and self.usage.model.lexicon:  # the centroid has words in every language
                rankings = rank_words(self.usage, language, 1, RELEVANCE)
                for group in unreadable:
                    first = found[group][0]
                    found[group] = [
                        replace(first, text=word, source=first.text) for word, _ in rankings[group]
                    ] or [first]
            self._terms[language, top] = found
        return self._terms[language, top]

    def own_words(self, code: str, group: int, most: int, least_share: float = 0) -> np.ndarray:
        """A group's most distinctive content words, by the passages of one language alone."""
        own = self.usage.languages[code]
        span = slice(own.counts.indptr[group], own.counts.indptr[group + 1])
        words, uses, size = own.counts.indices[span], own.counts.data[span], own.sizes[group]
        rest = (own.totals[words] - uses) / max(own.total - size, 1)
        scores = _distinctiveness(uses / max(size, 1), rest) + 1e-6 * uses
        kept = np.flatnonzero(uses >= least_share * size)
        words = words[kept[np.lexsort((words[kept], -scores[kept]))]][: 50 + 2 * most]
        return words[own.are_content(words)][:most]

    def _candidates(self, language: str, group: int) -> list[tuple[str, int]]:
        sizes = {code: own.sizes[group] for code, own in self.usage.languages.items() if own.sizes[group]}
        codes = [language] * (language in sizes)
        if sizes.get(language, 0) < min(
            SETTINGS.few_passages, max(sizes.values(), default=0) + bool(self.usage.model.lexicon)
        ):
            # The main language is the one that the model knows best, so it is the first to be asked.
            others = sorted(
                set(sizes) - {language},
                key=lambda code: (-sizes[code] * (1 + 2 * (code == self._main_language)), code),
            )
            if not self.usage.model.lexicon:
                codes = others[:1]
            else:
                codes += others[
                    : 1 if others and sizes[others[0]] >= SETTINGS.few_passages else SETTINGS.other_languages
                ]
        return [
            (code, word)
            for code in codes
            for word in (
                self.own_words(code, group, SETTINGS.candidates, SETTINGS.least_share).tolist()
                or self.own_words(code, group, 1).tolist()
            )
        ]

    def _score(self, language: str) -> list[list[Keyword]]:
        languages, groups = self.usage.languages, len(self.usage.centroids)
        candidates = [self._candidates(language, group) for group in range(groups)]
        pairs = sorted({pair for own in candidates for pair in own})
        column = {pair: place for place, pair in enumerate(pairs)}
        codes, words = np.array([code for code, _ in pairs]), np.array([word for _, word in pairs], np.intp)
        keys = [languages[code].tokens.words[word] for code, word in pairs]
        rows = np.zeros((len(pairs), self.usage.model.dim), dtype=np.float32)
        for code in set(codes):
            rows[codes == code] = languages[code].directions(words[codes == code])
        scores, general, uses = self._pooled_scores(codes, keys, rows)
        # Among the words of a few passages many are level, and the model then knows which belong together.
        scores *= 1 + SETTINGS.centroid_weight * self.usage.centroids @ rows.T
        scores *= np.where(codes == language, 1, SETTINGS.carried_weight) if len(pairs) else 1
        scores *= np.where([len(key) == 1 for key in keys], SETTINGS.lone_character_weight, 1)
        praise = np.isin(np.array(keys, object), _FILLER) | (
            rows @ self._english_rows(_FILLER).T >= SETTINGS.filler_cosine
        ).any(axis=1)
        found = []
        for group, own in enumerate(candidates):
            places = sorted((column[pair] for pair in own), key=lambda place: -scores[group, place])
            found.append(
                [
                    Keyword(
                        *pairs[at],
                        keys[at],
                        rows[at],
                        scores[group, at],
                        general[group, at],
                        uses[group, at],
                        praise[at],
                    )
                    for at in places
                ]
            )
        return found

    def _pooled_scores(self, codes: np.ndarray, keys: list[str], rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """Scores, general scores and counts, each of shape (groups, words), from all languages together."""
        shape = (len(self.usage.centroids), len(keys))
        own_scores, enough = np.zeros(shape), np.zeros(shape, dtype=bool)
        counts, sizes, totals, total = np.zeros(shape), np.zeros(shape[0]), np.zeros(shape[1]), 0
        for code, own in self.usage.languages.items():
            using, at = own.using(keys, rows), codes == code
            inside, everywhere = (own.members @ using).toarray(), own.counted @ using
            own_scores[:, at] = self._contrast(inside[:, at], own.sizes, everywhere[at], own.total)
            enough[:, at] = (own.sizes >= (SETTINGS.many_passages if rows.any() else 0))[:, None]
            counts, totals = counts + inside, totals + everywhere
            sizes, total = sizes + own.sizes, total + own.total
        rest = (totals - counts) / np.maximum(total - sizes, 1)[:, None]
        general = _distinctiveness(counts / np.maximum(sizes, 1)[:, None], rest)
        return np.where(enough, own_scores, self._contrast(counts, sizes, totals, total)), general, counts

    def _contrast(self, counts: np.ndarray, sizes: np.ndarray, totals: np.ndarray, total: int) -> np.ndarray:
        rest = (totals - counts) / np.maximum(total - sizes, 1)[:, None]
        beside = self._peers @ sizes
        weight = (self._sibling_weight * (beside > 0))[:, None]
        elsewhere = weight * (self._peers @ counts) / np.maximum(beside, 1)[:, None] + (1 - weight) * rest
        return _distinctiveness(
            np.maximum(counts - SETTINGS.chance_uses, 0) / np.maximum(sizes, 1)[:, None], elsewhere
        )

    def _choose(
        self, group: int, language: str, most: int, leads: list[Keyword], size: int
    ) -> list[tuple[Term, Keyword]]:
        """`leads` are the words that the names of larger siblings begin with, which this one should not."""
        keywords = self.keywords(language)[group]
        scores = {k: k.score if self.filler[group] or not k.praise else 0 for k in keywords}
        # Siblings share their subject, so it scores low. Yet a name must be understood without them.
        subject = max(
            keywords,
            key=lambda k: k.general * (not k.praise) * (k.language == language or SETTINGS.carried_subject),
            default=None,
        )
        weakest = SETTINGS.weakest * max(scores.values(), default=0) * (most <= SETTINGS.terms + _SPARE_TERMS)
        left = [
            k
            for k in keywords
            if (scores[k] >= weakest or k is subject) and self._is_used(group, k, language, size)
        ]
        left = [k for k in left if scores[k]] or left or keywords[:1]
        users = {k: _users(self.usage.languages[k.language], group, k.word) for k in left}
        lead_rows = np.array([lead.row for lead in leads]).reshape(len(leads), self.usage.model.dim)
        taken = {
            k
            for k in left
            if any(k.key == lead.key for lead in leads) or (lead_rows @ k.row >= SETTINGS.synonyms).any()
        }
        chosen: list[tuple[Term, Keyword]] = []
        named: list[tuple[str, np.ndarray]] = []
        covered: set[int] = set()

        def merit(keyword: Keyword) -> tuple[bool, float]:
            due = keyword not in taken if not chosen else len(chosen) > 1 or keyword is subject
            overlap = len(users[keyword] & covered) / len(users[keyword])
            return due, scores[keyword] * (1 - SETTINGS.overlap * overlap)

        while left and len(chosen) < most:
            left.remove(keyword := max(left, key=merit))
            own = self.usage.languages[keyword.language]
            if any(_same(keyword.key, keyword.row, *other) for other in named) or _CONTRACTED.search(
                own.tokens.written(keyword.word)
            ):
                continue
            least = SETTINGS.least_uses if keyword.language == language else SETTINGS.least_carried_phrase
            phrase = grow_phrase(
                own, group, keyword.word, {key for key, _ in named}, least, SETTINGS.least_share
            )
            named += zip(own.tokens.words[phrase.words], own.directions(phrase.words), strict=True)
            chosen.append((Term(phrase.text, phrase.uses, int(own.sizes[group]), keyword.language), keyword))
            covered |= users[keyword]
        return chosen

    def _is_used(self, group: int, keyword: Keyword, language: str, size: int) -> bool:
        """Whether enough of a group of `size` passages bear the word out."""
        least = max(SETTINGS.least_share * size, min(SETTINGS.least_uses, size / 2))
        if keyword.uses < least * (1 if keyword.language == language else SETTINGS.carried_uses):
            return False
        own = self.usage.languages[keyword.language]
        return own.document_share(group, own.tokens.positions(keyword.word)) >= SETTINGS.least_share

    def _carry_over(self, chosen: list[list[tuple[Term, Keyword]]], language: str) -> list[list[Term]]:
        """A phrase becomes one word if the language has one for it, and is otherwise carried word by word."""
        wanted = sorted(
            {
                (text, term.language, group)
                for group, own in enumerate(chosen)
                for term, _ in own
                if term.language != language
                for text in (term.text, *tokenize(term.text, term.language))
            }
        )
        found = dict(zip(wanted, self.usage.translations(wanted, language), strict=True))

        def carried(term: Term, group: int) -> Term:
            if term.language == language or not self.usage.model.lexicon:
                return term
            own, keys = self.usage.languages[term.language], tokenize(term.text, term.language)
            if self._is_name(term, keys, language):
                return replace(term, source=term.text)
            content = own.are_content(own.tokens.words.get_indexer(keys))
            parts = [
                found[key, term.language, group] for key, kept in zip(keys, content, strict=True) if kept
            ]
            if not content[-1] or not all(word for word, _ in parts):
                return term  # an idiom or a name
            text, cosine = found[term.text, term.language, group]
            words = [word for word, _ in parts]
            words = [
                w
                for at, w in enumerate(words)
                if not any(w == o or inflections(w, o, None) for o in words[:at])
            ]
            compound = cosine >= SETTINGS.synonyms and len(text) >= SETTINGS.compound * len("".join(words))
            if len(parts) > 1 and not compound:
                text = ("" if is_unspaced(words[0]) else " ").join(words)
            return self._attested(text, language, group) or replace(term, text=text, source=term.text)

        return [[carried(term, group) for term, _ in own] for group, own in enumerate(chosen)]

    def _distinct(self, terms: list[Term], language: str) -> list[Term]:
        """Without those that were carried over to a word that the name has already, or that could not be."""
        terms = [term for term in terms if _is_readable(term, language)] or terms
        kept: list[Term] = []
        named: list[tuple[str, np.ndarray]] = []
        for term in terms:
            code = language if term.suggested else term.language
            keys = tokenize(term.text, code)
            words = list(zip(keys, directions(self.usage.model, keys, code), strict=True))
            if not all(any(_same(*word, *other) for other in named) for word in words):
                kept.append(term)
                named += words
        return kept

    def _is_name(self, term: Term, keys: list[str], language: str) -> bool:
        """Whether it is written with a capital, and the reader's language has the same words."""
        capitals = term.language != "de" and not term.text[0].islower()  # German has them for every noun
        return capitals and bool((vocabulary_places(self.usage.model, keys, language) >= 0).all())

    def _attested(self, text: str, code: str, group: int) -> Term | None:
        own = self.usage.languages.get(code)
        if own and len(keys := tokenize(text, code)) == 1 and keys[0] in own.tokens.words:
            uses = int(own.counts[group, own.tokens.words.get_loc(keys[0])])
            return Term(text, uses, int(own.sizes[group]), code) if uses else None
        return None


def join_terms(terms: Mapping[int, Sequence[Term]], kind: str) -> dict[int, str]:
    """A group whose terms another has already is told from it by its number."""
    names: dict[int, str] = {}
    for number, own in terms.items():
        name = ", ".join(term.text for term in own)
        names[number] = f"{name} ({number})" if name in names.values() else name or f"{kind.title()} {number}"
    return names


def _is_readable(term: Term, language: str) -> bool:
    return term.suggested or term.language in (language, "en")


def _distinctiveness(share: np.ndarray, elsewhere: np.ndarray) -> np.ndarray:
    ratio = (share + SETTINGS.rare_share) / (elsewhere + SETTINGS.rare_share)
    return share * np.maximum(np.log(ratio), 0.05)


def _users(own: WordCounts, group: int, word: int) -> set[int]:
    """The group's passages that use a word."""
    holders = own.tokens.holder[own.tokens.positions(word)]
    return set(own.tokens.rows[holders[own.group[holders] == group]].tolist())


def _same(key: str, row: np.ndarray, other_key: str, other_row: np.ndarray) -> bool:
    cosine = float(row @ other_row)
    has_rows = bool(row.any() and other_row.any())
    return (
        key == other_key
        or cosine >= SETTINGS.synonyms
        or inflections(key, other_key, (lambda: cosine) if has_rows else None)
    )
