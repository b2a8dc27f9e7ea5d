"""From the parts of a name to its text, in the reader's language."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from babel import UnknownLocaleError
from babel.lists import format_list

from mbay_core.text.tokens import tokenize
from mbay_core.text.word_lists import word_list
from mbay_core.topics import grammar
from mbay_core.topics.name_parts import Part
from mbay_core.topics.translation import SUITS, Source, is_shared_name, translate
from mbay_core.topics.usage import SYNONYMS, Usage

Form = Literal["alone", "broad", "and", "compound", "qualified", "negated"]

_PIECED = 0.8  # the weight of a phrase that has to be translated word by word
_UNTRANSLATED = 0.4  # the weight of a part that stays foreign, and the least of a doubtful translation


class StockNames(NamedTuple):
    verdicts: str
    miscellaneous: str
    broad: str  # a pattern


@dataclass(frozen=True, eq=False)
class Name:
    parts: tuple[Part, ...]  # a qualifier comes before its noun
    form: Form
    score: float
    coverage: float  # the share of its group's units that it finds


def stock_names(language: str) -> StockNames:
    return StockNames(*word_list("names").get(language, word_list("names")["en"]))


def translated(usage: Usage, options: list[list[Name]], language: str) -> list[list[Name]]:
    """Translate each group's names. One loses score if a word stays foreign, or may have the wrong sense."""
    foreign = {
        (p, group)
        for group, own in enumerate(options)
        for name in own
        for p in name.parts
        if p.language != language
    }
    wanted = list(
        {(text, part.language, group) for part, group in foreign for text in (part.text, *part.keys)}
    )
    sources = [Source(text, code, usage.context(group)) for text, code, group in wanted]
    found = dict(zip(wanted, translate(usage, sources, language), strict=True))

    def translation(part: Part, group: int) -> tuple[Part, float]:
        if (part, group) not in foreign or is_shared_name(usage.model, part.text, part.language, language):
            return part, 1
        whole, words = (
            found[part.text, part.language, group],
            [found[k, part.language, group] for k in part.keys],
        )
        if len(words) < len(tokenize(part.text, part.language)) or not (whole.text or len(words) > 1):
            return part, _UNTRANSLATED  # an idiom, or an unknown word
        if is_pieced := len(words) > 1 and whole.cosine < SYNONYMS:
            if not all(word.text for word in words):
                return part, _UNTRANSLATED
            whole = words[-1]._replace(
                text=f"{words[-1].text} ({' '.join(word.text for word in words[:-1])})"
            )
        weight = np.clip(whole.fit / SUITS, _UNTRANSLATED, 1) if part.kind == "noun" else 1
        weight *= _PIECED**is_pieced
        return replace(
            part, text=whole.text, language=language, keys=tuple(tokenize(whole.text, language))
        ), weight

    def in_language(name: Name, group: int) -> Name:
        parts, weights = zip(*(translation(part, group) for part in name.parts), strict=True)
        return replace(name, parts=parts, score=name.score * np.prod(weights))

    named = (
        [in_language(name, group) for name in own if name.form != "negated" or language == "en"]
        for group, own in enumerate(options)
    )
    return [
        [name for name in own if len({part.text for part in name.parts}) == len(name.parts)] for own in named
    ]


def written(usage: Usage, name: Name, language: str) -> str:
    first, last = name.parts[0], name.parts[-1]
    english = language == "en" == first.language
    text = grammar.gerund(first.keys[0]) if first.kind == "verb" and english else first.text
    match name.form:
        case "broad":
            return stock_names(language).broad.format(text)
        case "compound" | "qualified" if not english:  # this needs no grammar
            return f"{last.text} ({text})"
        case "compound":
            return f"{_as_modifier(text)} {last.text}"
        case "qualified":
            action = grammar.action(usage, first.keys[0])
            return f"{_as_modifier(last.text)} {action}" if action else f"{text} {last.text}"
        case "negated":
            return f"{last.text} not {text}"
        case "and":
            try:
                return format_list([text, last.text], locale=language)
            except UnknownLocaleError:
                return f"{text} & {last.text}"
    return text


def capitalised(text: str) -> str:
    """Begin with a capital, but leave "iPhone" as it is."""
    return text[:1].title() + text[1:] if text.split(" ")[0].islower() else text


def _as_modifier(text: str) -> str:
    """Put an English noun into the singular, and keep its capitals."""
    *first, last = text.split()
    lemma = grammar.singular(last.lower())
    return " ".join([*first, last[: len(lemma)] if last.lower().startswith(lemma) else lemma])
