"""Which words are nouns, verbs or adjectives, and the forms of English ones.

A table from WordNet has the English words. Another language's word is what the nearest English ones are.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import softmax

from mbay_core.assets import assets_folder
from mbay_core.geometry.neighbours import largest
from mbay_core.model.base import Model
from mbay_core.topics.tokens import BREAK, Tokens
from mbay_core.topics.usage import SYNONYMS, LanguageUsage, Usage, directions, english_rows
from mbay_core.topics.words import inflections

Kind = Literal["noun", "verb", "adjective"]

_CLASSES = ["noun", "verb", "adjective", "measure", "broad", "ambiguous"]
_UNKNOWN = (1.0, 0.0, 0.0, 0.0, 0.0, 0.0)  # most words that no dictionary has are names of things
_SHARPNESS = 20  # how much more the nearest English words count
_AT_ONCE = 256  # words
_DETERMINERS = "the a an my your his her its our their this these those some any no"
_BE = "is are was were be been being get gets got getting"
_LIKELY = 0.4  # the probability from which a word is a noun, unless the corpus shows otherwise
_SAME_SENSE = 0.72  # the least cosine between a verb and its noun
_STATE = 0.3  # the share of a participle's uses that are passive
_COUNTED = 0.12  # the share of a noun's uses that are plurals or follow "a", from which it is countable
_BARE = 0.15  # what any use counts against a word that is seldom a noun
_PRIOR_USES = 3  # that the dictionary is worth, beside a word's uses in the corpus


def word_classes(model: Model, keys: Sequence[str], code: str) -> pd.DataFrame:
    """Give folded words their probabilities of being a noun, a verb and an adjective, in this order.

    Further columns say whether the noun is a `measure` (a time or a quantity), `broad` as "sport" is, or
    `ambiguous` as "balance" is.
    """
    found = _english_classes(keys if code == "en" else [""] * len(keys))
    if len(keys) and code != "en" and model.lexicon and "en" in model.languages:
        english, rows = model.lexicon["en"], directions(model, keys, code)
        common, blocks = english.common_directions, np.array_split(rows, len(rows) // _AT_ONCE + 1)
        nearest = np.vstack([largest(block @ common.T, min(5, len(common))) for block in blocks])
        weights = softmax(_SHARPNESS * np.einsum("wk,wnk->wn", rows, common[nearest]), axis=1)
        theirs = _english_classes([english.vocabulary.words[word] for word in nearest.ravel()])
        theirs = np.einsum("wn,wnc->wc", weights, theirs.reshape(*nearest.shape, len(_CLASSES)))
        found[rows.any(axis=1)] = theirs[rows.any(axis=1)]
    return pd.DataFrame(
        {
            name: own > 0.5 if at > 2 else own
            for at, (name, own) in enumerate(zip(_CLASSES, found.T, strict=True))
        }
    )


def used_as(own: LanguageUsage | None, key: str, noun: float, verb: float, adjective: float) -> Kind | None:
    """Return what a word such as "transfer" is in this corpus, given its probabilities elsewhere.

    A participle counts as an adjective if it tells a state, as "declined" does. An adverb gets None.
    """
    if own and own.tokens.language == "en" and _english_classes([singular(key)])[0, :3].sum() < 0.5:
        return None  # "the back" does not make a noun of "come back"
    other: Kind | None = None if verb + adjective < 0.5 else "adjective" if adjective > verb else "verb"
    if own is None or not len(at := _positions(own.tokens, key)):
        return "noun" if noun > _LIKELY else other
    tokens = own.tokens
    if tokens.language == "de":
        return other if own.spelling(tokens.words.get_loc(key)).islower() else "noun"
    if tokens.language != "en":
        return "noun" if noun > _LIKELY else other

    def beside(step: int, words: str) -> np.ndarray:
        joined = tokens.link.take(at + (step > 0), mode="wrap") != BREAK
        return joined & tokens.are(at + step, words.split())

    determined = beside(-1, _DETERMINERS)
    as_verb = np.sum(~determined & (beside(-1, "to i we") | beside(1, _DETERMINERS)))
    # In "the cold food", the article belongs to another word.
    last = (tokens.link.take(at + 1, mode="wrap") == BREAK) | ~own.are_content(
        tokens.word.take(at + 1, mode="wrap")
    )
    as_noun = np.sum(determined & (last | (adjective < _LIKELY / 2)))
    # A noun often goes without an article, so less is asked of it.
    if noun and 2 * (as_noun + _PRIOR_USES * noun) > as_verb + (_PRIOR_USES + _BARE * len(at)) * (1 - noun):
        return "noun"
    if other != "verb" or (adjective and determined.sum() > as_verb):
        return other and "adjective"
    is_participle = infinitive(key) != key and not key.endswith(("s", "ing"))
    is_state = adjective >= _STATE or np.mean(beside(-1, _BE) | beside(-2, _BE)) >= _STATE
    return "adjective" if is_participle and is_state else "verb"


def in_number(own: LanguageUsage, key: str) -> str:
    """Return an English noun in the plural if the corpus counts such things, and else in the singular."""
    tokens, forms = own.tokens, [singular(key), plural(singular(key))]
    one, many = (_positions(tokens, form) for form in forms)
    if key not in forms or not len(many):  # "media" are no "mediums"
        return forms[0] if len(one) and key in forms else key
    counted = tokens.are(one - 1, ["a", "an"])
    counted &= ~own.are_content(tokens.word.take(one + 1, mode="clip"))
    return forms[int(counted.sum() + len(many) > _COUNTED * (len(one) + len(many)))]


def citation_form(own: LanguageUsage, word: int) -> int:
    """Return the inflection of a noun that most often begins a clause. That is mostly its nominative."""
    tokens, (common, rows) = own.tokens, own.common
    cosines = rows @ own.directions(np.array([word]))[0]
    alike = np.flatnonzero(cosines >= SYNONYMS)
    forms = [
        common[at] for at in alike if inflections(tokens.words[word], tokens.words[common[at]], cosines[at])
    ]
    return int(max([word, *forms], key=lambda form: np.sum(tokens.link[tokens.positions(form)] == BREAK)))


def forms_in(tokens: Tokens, key: str) -> list[int]:
    """Return the indices of a word among some tokens' words and, in English, of its plural."""
    forms = dict.fromkeys([key, plural(key)] if tokens.language == "en" else [key])
    return [tokens.words.get_loc(form) for form in forms if form in tokens.words]


def singular(key: str) -> str:
    return _lemmas("singular").get(key, key)


def infinitive(key: str) -> str:
    return _lemmas("infinitive").get(key, key)


def plural(key: str) -> str:
    """Return the plural of an English noun, or the word itself if it has none."""
    return _forms("singular", ("s", "men", "ren")).get(key, key)


def gerund(key: str) -> str:
    return _forms("infinitive", ("ing",)).get(infinitive(key), key)


def action(usage: Usage, key: str) -> str:
    """Return the corpus's noun for what an English verb does, such as "activation", or ""."""
    noun, own = _lemmas("action").get(verb := infinitive(key), ""), usage.languages.get("en")
    if (
        own is None
        or noun not in own.tokens.words
        or len(rows := english_rows(usage.model, [verb, noun])) < 2
    ):
        return ""
    return noun * bool(rows[0] @ rows[1] >= _SAME_SENSE)  # a "trial" is not "trying"


def _positions(tokens: Tokens, key: str) -> np.ndarray:
    return tokens.positions(tokens.words.get_loc(key)) if key in tokens.words else np.zeros(0, np.intp)


def _english_classes(keys: Sequence[str]) -> np.ndarray:
    index, classes = _class_table()
    return classes[[index.get(key, -1) for key in keys]]


@cache
def _class_table() -> tuple[dict[str, int], np.ndarray]:
    """Its last row is that of an unknown word."""
    index = {word: at for at, word in enumerate(_english().index.tolist())}
    return index, np.vstack([_english()[_CLASSES].to_numpy(float), _UNKNOWN])


@cache
def _lemmas(column: str) -> dict[str, str]:
    lemmas = _english()[column]
    lemmas = lemmas[(lemmas != "") & (lemmas != lemmas.index)]
    return dict(zip(lemmas.index.tolist(), lemmas.tolist(), strict=True))


@cache
def _forms(column: str, endings: tuple[str, ...]) -> dict[str, str]:
    """Return each lemma's commonest form with one of these endings."""
    return {lemma: word for word, lemma in reversed(_lemmas(column).items()) if word.endswith(endings)}


@cache
def _english() -> pd.DataFrame:
    return pd.read_parquet(assets_folder() / "words" / "english.parquet").set_index("word")
