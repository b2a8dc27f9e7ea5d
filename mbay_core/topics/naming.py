"""Names: for each group, the short phrase that would best find its documents and no others.

A name has one part or two. "Showers and toilets" finds the units that are about either, and "Pending
transfers" those that are about both. It is scored by the F-measure of what it finds, times its cosine with
the group's centroid.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import islice

import numpy as np

from mbay_core.io.corpus import label_key
from mbay_core.model.posteriors import unit
from mbay_core.text.tokens import fold
from mbay_core.topics import grammar
from mbay_core.topics.coverage import Coverage
from mbay_core.topics.keywords import FEW_UNITS, Keywords
from mbay_core.topics.name_parts import Part, name_parts
from mbay_core.topics.name_texts import Form, Name, capitalised, stock_names, translated, written
from mbay_core.topics.terms import Word, choose_terms, is_among
from mbay_core.topics.tokens import BREAK
from mbay_core.topics.usage import Usage

# Words that the texts put together say more than their overlap shows, as a text need not repeat both.
_WEIGHTS: dict[Form, float] = {
    "alone": 1,
    "broad": 0.8,
    "and": 0.9,
    "compound": 1.25,
    "qualified": 1.15,
    "negated": 1.15,
}
_BROAD, _NO_NOUN = 1.08, 0.45  # the weights of one word like "politics", and of an adjective or a verb alone
_SECOND_PART = 0.015  # what it must add to the score, or any stray word would help a poor name
_LEAST_COSINE, _USUAL_COSINE = 0.2, 0.6  # with the centroid; the second stands in for unknown words
_SAYS_THE_SAME = 0.7  # the cosine of "elevator" and "lift"
_LONGEST = 32  # characters; a longer name loses in proportion
_PAIRS, _OPTIONS = 70, 12  # so many are tried for a group, and it gets the best of so many that no other has
_NEAR, _ATTESTED = 4, 0.12  # a qualifier stands within so many words of its noun, in this share of the units
_STEPS = np.arange(-_NEAR, _NEAR + 1)
_NEGATED = 0.4  # the share of its uses beside a "not", from which a word would say the opposite of the texts
_NEARLY_AS_GOOD = 0.7  # of the score of a group's best name
_POOR, _MOST = 0.05, 0.5  # a name with a lower score is a mere example, unless it covers so much of its group


def choose_names(
    usage: Usage, keywords: Keywords, filler: np.ndarray, language: str, fallbacks: Sequence[str]
) -> list[str]:
    """Return each group's name for a reader of `language`. No two are alike.

    A group with few units in that language is named in English, whose grammar is known, and then translated.
    One that has no word to itself gets its fallback.
    """
    groups, stock = range(len(filler)), stock_names(language)
    codes, parts = [_naming_language(usage, group, language) for group in groups], dict[int, list[Part]]()
    for code in sorted(set(codes)):
        some = [group for group in groups if codes[group] == code]
        parts |= zip(some, name_parts(usage, keywords, some, code), strict=True)
    coverage, commonest = (
        Coverage.of(usage, [part for own in parts.values() for part in own]),
        _commonest_nouns(usage),
    )
    options = [_options(usage, coverage, parts[group], group, commonest) for group in groups]
    mixed = ~filler & [
        bool(own) and all(n.score < _POOR and n.coverage < _MOST for n in own) for own in options
    ]
    mixed &= usage.model.lexicon is not None  # without rows, a word covers only itself
    options = translated(usage, options, language)
    names, taken = [""] * len(filler), list[list[Word]]()
    for kind, text in ((filler, stock.verdicts), (mixed, stock.miscellaneous)):
        if kind.any():
            names[int(np.argmax(kind * (usage.sizes + 1)))] = text
    ranked = [(name, group) for group in groups if not filler[group] for name in options[group]]
    ranked.sort(key=lambda own: -own[0].score)
    best = {group: name.score for name, group in reversed(ranked)}
    good = [(name, group) for name, group in ranked if name.score >= _NEARLY_AS_GOOD * best[group]]
    # A synonym of another's name is better than a poor name.
    for offered, are_alike in ((good, _are_alike), (ranked, _are_the_same)):
        for name, group in offered:
            words = [] if names[group] else [word for part in name.parts for word in part.words(usage.model)]
            if words and not any(are_alike(words, other) for other in taken):
                text = written(usage, name, language)
                names[group] = f"{stock.miscellaneous}: {text}, …" if mixed[group] else capitalised(text)
                taken.append(words)
    if all(names) and len(set(map(label_key, names))) == len(names):
        return names
    # Further verdicts, and twins that the user has kept apart, are told by their terms.
    for group, terms in enumerate(choose_terms(usage, keywords, filler, language)):
        others = {label_key(name) for at, name in enumerate(names) if at != group}
        listed = [", ".join(term.text for term in terms[:size]) for size in range(1, len(terms) + 1)]
        listed = [stock.broad.format(text) if fold(text) in dict(commonest) else text for text in listed]
        choices = (text for text in (names[group], *map(capitalised, listed)) if text)
        names[group] = next((text for text in choices if label_key(text) not in others), fallbacks[group])
    return names


def _naming_language(usage: Usage, group: int, language: str) -> str:
    sizes = {code: own.sizes[group] for code, own in usage.languages.items()}
    if sizes.get(language, 0) >= min(FEW_UNITS, max(sizes.values(), default=0)):
        return language
    return (
        "en" if usage.model.lexicon and "en" in usage.model.languages else max(sizes, key=sizes.__getitem__)
    )


def _commonest_nouns(usage: Usage) -> list[Word]:
    """Return the corpus's commonest noun as its largest languages have it. Alone, it names nothing."""
    found, largest = list[Word](), max((own.total for own in usage.languages.values()), default=0)
    for code, own in usage.languages.items():
        if 2 * own.total >= largest:
            keys = own.tokens.words[own.common[0][:20]].tolist()
            described = zip(
                keys, own.common[1], grammar.word_classes(usage.model, keys, code).to_numpy(), strict=False
            )
            found += islice(
                (
                    (key, row)
                    for key, row, odds in described
                    if grammar.used_as(own, key, *odds[:3]) == "noun"
                ),
                1,
            )
    return found


def _options(
    usage: Usage, coverage: Coverage, parts: list[Part], group: int, commonest: list[Word]
) -> list[Name]:
    """Return a group's best names, in the language that it is named in."""
    if not parts:
        return []
    words = [part.words(usage.model) for part in parts]
    meanings = unit(np.array([sum(row for _, row in own) for own in words]))
    cosines = (unit(meanings[:, None] + meanings) @ usage.centroids[group]).clip(_LEAST_COSINE)
    known, weights = meanings.any(axis=1), np.array([part.weight for part in parts])
    worth = np.where(np.outer(known, known), cosines, _USUAL_COSINE) * np.sqrt(np.outer(weights, weights))
    (both, both_cover), (either, either_cover) = coverage.measured(parts, group)
    both, either, options = both * worth, either * worth, []

    def add(form: Form, first: int, second: int, score: float, recall: np.ndarray) -> None:
        own = tuple(dict.fromkeys((parts[first], parts[second])))
        score *= _WEIGHTS[form] * min(_LONGEST / sum(len(part.text) for part in own), 1)
        options.append(Name(own, form, score - _SECOND_PART * (form == "and"), recall[first, second]))

    for at, part in enumerate(parts):
        form: Form = "broad" if _is_within(words[at], commonest) else "alone"
        add(
            form,
            at,
            at,
            both[at, at] * (_BROAD**part.is_broad if part.kind == "noun" else _NO_NOUN),
            both_cover,
        )
    best, around = np.maximum(both, either), cache(partial(_words_around, usage, group))
    for first, second in zip(
        *np.unravel_index(np.argsort(-best, axis=None, kind="stable")[:_PAIRS], best.shape), strict=True
    ):
        one, other = parts[first], parts[second]
        if other.kind != "noun" or any(is_among(key, row, words[second]) for key, row in words[first]):
            continue
        if joined := _construction(usage, group, one, other, around):
            add(joined, first, second, both[first, second], both_cover)
        elif (
            one.kind == "noun"
            and meanings[first] @ meanings[second] < _SAYS_THE_SAME
            and " and " not in one.text + other.text
            and (both[first, first], second) > (both[second, second], first)
        ):
            add("and", first, second, best[first, second], either_cover)
    return sorted(options, key=lambda option: -option.score)[:_OPTIONS]


def _words_around(usage: Usage, group: int, code: str, key: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the tokens near each of a group's uses of a word, and their words: -1 beyond the unit."""
    own, tokens = usage.languages[code], usage.languages[code].tokens
    at = np.concatenate([np.zeros(0, np.intp), *map(tokens.positions, grammar.forms_in(tokens, key))])
    at = at[own.group[tokens.holder[at]] == group]
    near = np.clip(at[:, None] + _STEPS, 0, len(tokens.word) - 1)
    return near, np.where(tokens.holder[near] == tokens.holder[at, None], tokens.word[near], -1)


def _construction(
    usage: Usage,
    group: int,
    one: Part,
    noun: Part,
    around: Callable[[str, str], tuple[np.ndarray, np.ndarray]],
) -> Form | None:
    """Return how the group's texts put a word together with a noun, if enough of them do."""
    if (own := usage.languages.get(one.language)) is None:
        return None
    tokens, english = own.tokens, one.language == "en"
    (near, words), least = around(one.language, one.keys[-1]), _ATTESTED * (own.sizes[group] + 1)
    if len(words) < least:
        return None
    found = (words[..., None] == grammar.forms_in(tokens, noun.keys[0])).any(axis=2)

    def are_enough(places: np.ndarray) -> bool:
        return bool(np.count_nonzero(found @ places) >= least)

    if one.kind == "noun":
        found &= tokens.link[near] != BREAK
        return "compound" if english and are_enough(_STEPS == 1) else None
    if not are_enough((_STEPS != 0) & (_STEPS <= 2)):
        return None
    if np.isin(words[found.any(axis=1)], own.negations).any(axis=1).mean() > _NEGATED:
        return "negated" if english and are_enough(_STEPS < 0) else None
    # "Changing PIN" needs the noun as its object, and "Card expiration" does not.
    needs_object = english and one.kind == "verb" and not grammar.action(usage, one.keys[0])
    return "qualified" if not needs_object or are_enough(_STEPS > 0) else None


def _are_alike(one: list[Word], other: list[Word]) -> bool:
    return _is_within(one, other) and _is_within(other, one)


def _are_the_same(one: list[Word], other: list[Word]) -> bool:
    return dict(one).keys() == dict(other).keys()


def _is_within(one: list[Word], other: list[Word]) -> bool:
    return all(is_among(key, row, other) for key, row in one)
