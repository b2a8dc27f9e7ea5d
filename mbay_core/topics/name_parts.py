"""The words and phrases that a group's name can be made of.

They are the group's own, and nouns near its meaning that it seldom uses, such as "sport" for match reports.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mbay_core.model.base import Model
from mbay_core.model.posteriors import unit
from mbay_core.text.tokens import tokenize
from mbay_core.topics import grammar
from mbay_core.topics.keywords import Keywords, distinctive_words
from mbay_core.topics.phrases import LEAST_USES, Phrase, grow_phrase, particle_of
from mbay_core.topics.terms import Word
from mbay_core.topics.tokens import barred_words, model_spellings
from mbay_core.topics.translation import SUITS, Source, fit_with, translate
from mbay_core.topics.usage import LanguageUsage, Usage, directions, english_rows
from mbay_core.topics.verdicts import are_judged, are_verdicts
from mbay_core.topics.words import LONE_CHARACTER

_OWN, _NEAR = 12, 12  # so many of a group's own words, and of the nouns near it
_LEAST_SHARE = 0.04  # of the group's units in the language, which use a word of its own
_KNOWN_WORDS = 12_000  # the commonest in English, which any reader knows
_BOUND = 0.6  # of a word's uses, which lie in its phrase if it means little by itself
_SAYS_THE_SAME = 0.7  # the cosine from which a word gives way to one that the group uses far more
_LIGHT_VERBS = ("need", "want", "try", "think", "know", "use", "seem", "like")
_COMPOUND = 1.15  # its weight, as it is more exact than its words
_UNUSED, _WELL_USED = 0.8, 0.15  # the weight of a word that no unit has, and the share from which it is 1
_VAGUE = 0.6  # the weight of a time, a quantity, or what the documents review as a whole


@dataclass(frozen=True)
class Part:
    text: str
    language: str
    keys: tuple[str, ...]  # its content words: folded, and English nouns in the singular
    kind: grammar.Kind
    weight: float
    is_broad: bool = False

    def words(self, model: Model) -> list[Word]:
        return list(zip(self.keys, directions(model, self.keys, self.language), strict=True))


def name_parts(usage: Usage, keywords: Keywords, groups: list[int], code: str) -> list[list[Part]]:
    """Return the parts for some groups that are named in this language."""
    own = usage.languages.get(code)
    found = [_own_words(own, group) if own else [] for group in groups]
    if usage.model.lexicon:
        found = [a + b for a, b in zip(found, _suggested(usage, keywords, groups, code), strict=True)]
    known, parts = _described(usage, sorted({key for keys in found for key in keys}), code), []
    for group, keys in zip(groups, found, strict=True):
        words = _weighed(usage, group, list(dict.fromkeys(known[key] for key in keys if key in known)))
        parts.append(_with_phrases(usage, own, group, words) if own else words)
    return parts


def _own_words(own: LanguageUsage, group: int) -> list[str]:
    twice = min(1.5 / max(own.sizes[group], 1), 0.3)  # unless the group has hardly any units
    words = distinctive_words(own, group, _OWN, max(_LEAST_SHARE, twice))
    return [own.tokens.words[word] for word in words if not own.tokens.is_contracted(word)]


def _suggested(usage: Usage, keywords: Keywords, groups: list[int], code: str) -> list[list[str]]:
    """Return more words in this language: each group's foreign keywords, and nouns near its meaning."""
    nouns, rows = _english_nouns(usage.model)
    wanted: list[tuple[int, str, str]] = []
    for group in groups:
        best = keywords.best[group]
        meaning = unit(keywords.scores[group, best] @ keywords.rows[best]) + usage.centroids[group]
        near = np.argsort(-(rows @ meaning.astype(np.float32)), kind="stable")[:_NEAR]
        wanted += [
            (group, keywords.keys[at], keywords.languages[at])
            for at in best[:_NEAR]
            if keywords.languages[at] != code
        ]
        wanted += [(group, nouns[at], "en") for at in near]
    sources = [Source(key, other, usage.context(group)) for group, key, other in wanted if other != code]
    translations, found = iter(translate(usage, sources, code)), {group: list[str]() for group in groups}
    for group, key, other in wanted:
        found[group] += [key] if other == code else tokenize(next(translations).text, code)[:1]
    return list(found.values())


def _english_nouns(model: Model) -> tuple[list[str], np.ndarray]:
    """Return the common ones that are no names, and their rows."""
    if not (model.lexicon and "en" in model.languages):
        return [], english_rows(model, [])
    spellings = model.lexicon["en"].vocabulary.spellings[:_KNOWN_WORDS]
    nouns = grammar.word_classes(model, spellings, "en")["noun"].to_numpy() > 0.5
    words = np.flatnonzero(nouns & [word.islower() for word in spellings])
    words = words[~barred_words(model.lexicon, "en", words)]
    return [model.lexicon["en"].vocabulary.words[word] for word in words], unit(
        model.lexicon["en"].rows[words]
    )


def _described(usage: Usage, keys: list[str], code: str) -> dict[str, Part]:
    """Return those of the words that may stand in a name. Each is judged once."""
    known: dict[str, Part | None] = usage.shared.setdefault(("parts", code), {})
    if new := [key for key in keys if key not in known]:
        known |= dict.fromkeys(new) | _judged(usage, new, code)
    return {key: part for key in keys if (part := known[key])}


def _judged(usage: Usage, keys: list[str], code: str) -> dict[str, Part]:
    own, rows = usage.languages.get(code), directions(usage.model, keys, code)
    barred, ignored = are_verdicts(usage, keys, rows), tokenize(" ".join(usage.ignored), code)
    classes = grammar.word_classes(usage.model, keys, code)
    vague = classes["measure"].to_numpy() | are_judged(usage, keys, rows)
    odds, broad, found = classes.to_numpy()[:, :3], classes["broad"].tolist(), {}
    for at, (key, text) in enumerate(zip(keys, model_spellings(usage.model, keys, code), strict=True)):
        kind = grammar.used_as(own, key, *odds[at])
        is_light = code == "en" and kind != "noun" and grammar.infinitive(key) in _LIGHT_VERBS
        if kind and not (barred[at] or is_light or {key, grammar.singular(key)} & set(ignored)):
            lemma = grammar.singular(key) if (kind, code) == ("noun", "en") else key
            part = Part(text, code, (lemma,), kind, _VAGUE ** vague[at] * LONE_CHARACTER ** (len(key) == 1))
            part = replace(part, is_broad=broad[at])
            found[key] = _as_written(own, key, part) if own else part
    return found


def _as_written(own: LanguageUsage, key: str, part: Part) -> Part:
    """Give a word the spelling and the form that suit it in this corpus."""
    tokens, text = own.tokens, part.text
    if key in tokens.words and len(tokens.positions(word := tokens.words.get_loc(key))):
        if part.language == "en" and (particle := particle_of(own, word)) is not None:
            return Part(f"{key}-{tokens.words[particle]}", "en", (key,), "noun", 1)
        if part.kind == "noun" and part.language != "en":
            word = grammar.citation_form(own, word)
        text = own.spelling(word)
    is_plain_noun = (part.kind, part.language, text) == ("noun", "en", key)
    return replace(part, text=grammar.in_number(own, key) if is_plain_noun else text)


def _weighed(usage: Usage, group: int, parts: list[Part]) -> list[Part]:
    """Favour the words that the group uses. Another may have the wrong sense, unless it suits them."""
    if not parts:
        return []
    own, found = usage.languages.get(parts[0].language), []
    rows = np.array([part.words(usage.model)[0][1] for part in parts])
    uses = np.array([_uses(own, group, part.keys[0]) if own else 0 for part in parts])
    is_diverse = own is None or 2 * uses.max() <= own.sizes[group]  # no word of its own would do
    for part, row, used in zip(parts, rows, uses, strict=True):
        rivals = (rows @ row >= _SAYS_THE_SAME) & [other.kind == part.kind for other in parts]
        if uses[rivals].max(initial=0) > 3 * used + 1:
            continue
        least = 1 if part.is_broad and is_diverse else _UNUSED
        if own and used:
            weight = np.interp(used / own.sizes[group], [0, _WELL_USED], [least, 1])
        else:
            weight = least * np.clip(fit_with(usage.context(group), row, row) / SUITS, 0.01, 1)
        found.append(replace(part, weight=part.weight * weight))
    return found


def _with_phrases(usage: Usage, own: LanguageUsage, group: int, parts: list[Part]) -> list[Part]:
    """Add the phrases that the group's words grow into, and drop the words that are bound in them."""
    for part in parts[:_OWN]:
        if part not in parts or _uses(own, group, part.keys[0]) < LEAST_USES:
            continue
        word = max(grammar.forms_in(own.tokens, part.keys[0]), key=lambda form: own.uses(group, form))
        phrase = grow_phrase(own, group, word, set(), LEAST_USES, _LEAST_SHARE)
        if len(phrase.words) > 1 and (grown := _as_noun(usage, own, phrase)):
            shares = {key: phrase.uses / max(_uses(own, group, key), 1) for key in grown.keys}
            bound = [(key,) for key, share in shares.items() if share >= _BOUND]
            parts = [other for other in parts if other.keys not in [*bound, grown.keys]]
            parts.append(replace(grown, weight=part.weight * grown.weight * max(shares.values()) ** 0.25))
    return parts


def _as_noun(usage: Usage, own: LanguageUsage, phrase: Phrase) -> Part | None:
    """Return a phrase as a part if it names a thing, as "exchange rate" does and "tried to buy" does not."""
    code, content = own.tokens.language, own.are_content(phrase.words)
    parts = _described(usage, own.tokens.words[phrase.words[content]].tolist(), code).values()
    kinds = [part.kind for part in parts]
    if len(parts) < content.sum() or not content[-1] or "noun" not in kinds:
        return None
    if code == "en" and (kinds[-1] != "noun" or kinds[0] == "verb"):
        return None
    if not content.all() and (kinds[0], kinds[-1]) != ("noun", "noun"):
        return None
    weight = _COMPOUND if kinds[0] == "noun" or not phrase.text.islower() else 1
    return Part(phrase.text, code, tuple(part.keys[0] for part in parts), "noun", weight)


def _uses(own: LanguageUsage, group: int, key: str) -> int:
    return sum(own.uses(group, form) for form in grammar.forms_in(own.tokens, key))
