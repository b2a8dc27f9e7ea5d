"""Growing a word into the phrase that it mostly stands in, such as "exchange rate" or "top up"."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mbay_core.text.tokens import is_unspaced
from mbay_core.topics.tokens import BREAK, HYPHEN
from mbay_core.topics.usage import LanguageUsage

LEAST_USES = 3  # in a group, for some words to be a phrase
_LONGEST = 3  # words
_PHRASE_SHARE = 0.4  # of the units with a word, which must have the phrase that it grows into
_INSEPARABLE = 0.8  # the share of a word's uses that have the same neighbour, as in "top up"
_LEAST_PARTICLE = 20  # uses of such a pair in the corpus
_CLAUSE_ENDS = 0.05  # the least share of them that end a clause


@dataclass(frozen=True, eq=False)
class Phrase:
    text: str
    words: np.ndarray
    uses: int  # the group's units that have it


def grow_phrase(
    own: LanguageUsage, group: int, word: int, named: set[str], least_uses: int, least_share: float
) -> Phrase:
    """The phrase must be in so many of the group's units, and so large a share. No `named` word joins it."""
    tokens = own.tokens
    firsts = tokens.positions(word)
    firsts = firsts[own.group[tokens.holder[firsts]] == group]
    size, uses = 1, len(np.unique(tokens.holder[firsts]))
    least = max(_PHRASE_SHARE * uses, least_share * own.sizes[group], least_uses)
    grown = True
    while grown:
        options = []
        for leftward in (True, False):
            for added in range(1, min(2, _LONGEST - size) + 1):
                starts = _commonest_span(own, firsts - added * leftward, size + added)
                if len(starts) < least:  # and no longer span is more common
                    break
                users = len(np.unique(tokens.holder[starts]))
                enough = users >= least and own.document_share(group, starts) >= least_share
                if enough and _is_phrase(own, starts, size + added, named):
                    options.append((users, -added, starts))
        if grown := bool(options):
            _, added, firsts = max(options, key=lambda option: option[:2])
            size -= added
    firsts, size = _with_whole_words(own, firsts, size, least_uses)
    words, text = tokens.word[firsts[0] : firsts[0] + size], ""
    for index, each in enumerate(words):
        spelled = own.spelling(each, firsts + index if size > 1 else None)
        if index and not (is_unspaced(text[-1]) or is_unspaced(spelled[0])):
            text += "-" if np.mean(tokens.link[firsts + index] == HYPHEN) > 0.5 else " "
        text += spelled
    return Phrase(text, words, len(np.unique(tokens.holder[firsts])))


def _with_whole_words(
    own: LanguageUsage, firsts: np.ndarray, size: int, least: int
) -> tuple[np.ndarray, int]:
    """Take in a neighbour that a lone Han character at either end nearly always has: 浪体育 lacks its 新."""
    for leftward in (True, False):
        edge = own.tokens.words[own.tokens.word[firsts[0] + (size - 1) * (not leftward)]]
        if len(edge) == 1 and is_unspaced(edge):
            starts = _commonest_span(own, firsts - leftward, size + 1)
            if len(starts) >= max(_INSEPARABLE * len(firsts), least):
                firsts, size = starts, size + 1
    return firsts, size


def _commonest_span(own: LanguageUsage, starts: np.ndarray, size: int) -> np.ndarray:
    """Return those of the starts where the commonest unbroken run of `size` words begins, unless two tie."""
    tokens = own.tokens
    starts = starts[(starts >= 0) & (starts + size <= len(tokens.word))]
    starts = starts[(tokens.link[starts[:, None] + np.arange(1, size)] != BREAK).all(axis=1)]
    if len(starts) < 2:
        return starts
    runs = tokens.word[starts[:, None] + np.arange(size)] @ (1 << 21) ** np.arange(size, dtype=np.int64)
    kinds, counts = np.unique(runs, return_counts=True)
    return starts[(runs == kinds[counts.argmax()]) & (np.count_nonzero(counts == counts.max()) == 1)]


def _is_phrase(own: LanguageUsage, starts: np.ndarray, size: int, named: set[str]) -> bool:
    """A phrase has content words at both ends, or ends in a word with its particle."""
    tokens = own.tokens
    words = tokens.word[starts[0] : starts[0] + size]
    content = own.are_content(words)
    if len(set(words)) < size:
        return False
    if content[0] and content[-2] and not content[-1] and particle_of(own, words[-2]) == words[-1]:
        return True
    if named.intersection(tokens.words[words]):
        return False
    if (tokens.link[starts[:, None] + np.arange(1, size)] == HYPHEN).all(axis=1).mean() > 0.5:
        return True
    return bool(content[0] and content[-1]) and particle_of(own, words[-1]) is None


def particle_of(own: LanguageUsage, word: int) -> int | None:
    """Return the function word that nearly always follows it and can end a clause, as in "top up"."""
    if (key := ("particle", word)) not in own.shared:
        own.shared[key] = _particle(own, word)
    return own.shared[key]


def _particle(own: LanguageUsage, word: int) -> int | None:
    tokens, everywhere = own.tokens, own.tokens.positions(word)
    pairs = _commonest_span(own, everywhere, 2) if len(everywhere) >= _LEAST_PARTICLE else everywhere
    if len(pairs) < max(_INSEPARABLE * len(everywhere), _LEAST_PARTICLE):
        return None
    particle = tokens.word[pairs[:1] + 1]
    ends_clauses = np.mean(tokens.link.take(pairs + 2, mode="wrap") == BREAK) >= _CLAUSE_ENDS
    return int(particle[0]) if ends_clauses and not own.are_content(particle)[0] else None
