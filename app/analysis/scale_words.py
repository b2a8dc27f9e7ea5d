"""The order of answers in words, such as "very satisfied" or ★★★☆☆.

An answer's strength is that of its judgement ("satisfied") times that of its word of degree ("very"), and a
negation turns it round. The words are in `assets/words/scales.toml`.
"""

import tomllib
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache

import regex

from mbay_core.assets import assets_folder

_TONES = {"negative": -1.0, "neutral": 0.0, "mixed": 0.0, "positive": 1.0}
_STARS = regex.compile(r"(?P<full>[★⭐🌟*]*)(?P<half>[½⯨⯪]?)(?P<hollow>[☆✩]*)")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{So}]")
_LONGEST = 60  # characters of an answer


def is_no_answer(cell: str) -> bool:
    """Say whether a cell is like "don't know", "n/a" or "-"."""
    folded = _folded(cell)
    return not _STARS.fullmatch(cell) and (not folded or bool(_no_answer().match(folded)))


def is_understood(cell: str) -> bool:
    """Say whether an answer has a judgement or a word of degree that is known."""
    return _parse(cell)[:2] != (None, 1)


def stars(answers: Sequence[str]) -> dict[str, float]:
    """Count the stars of the answers that consist of them."""
    signs = {cell: _STARS.fullmatch(regex.sub(r"[\s\ufe0f]", "", cell)) for cell in answers}
    found = {cell: own for cell, own in signs.items() if own and own[0]}
    kind = "full" if any(own["full"] for own in found.values()) else "hollow"
    return {cell: len(own[kind]) + len(own["half"]) / 2 for cell, own in found.items()}


def ranked(answers: Sequence[str]) -> dict[str, float]:
    """Number the answers that are understood, from 1 for the lowest. Equally strong ones share a number."""
    if all(cell.casefold() in _TONES for cell in answers):
        return {cell: _TONES[cell.casefold()] for cell in answers}
    known = strengths(answers)
    steps = set(known.values())
    # A step that nobody chose still counts, if its opposite shows that it was there.
    below, above = {-step for step in steps if step < 0}, {step for step in steps if step > 0}
    if below < above and {_parse(cell)[0] for cell in known} - {0} == {-1, 1}:
        steps |= {-step for step in above}
    return {cell: sorted(steps).index(own) + 1.0 for cell, own in known.items()}


def strengths(answers: Sequence[str]) -> dict[str, float]:
    """Return the strength of each answer that is understood. Below 0 is the low end of a scale."""
    parsed = {cell: _parse(cell) for cell in answers if len(cell) <= _LONGEST}
    # "Very clean" and "not clean" are in order whatever "clean" means, if all speak of the same.
    subjects = {rest for judgement, _, rest in parsed.values() if judgement is None}
    is_graded = len(subjects - {""}) <= 1 and all(
        judgement in (None, 0) for judgement, _, _ in parsed.values()
    )
    return {
        cell: (1.0 if judgement is None else judgement) * degree
        for cell, (judgement, degree, rest) in parsed.items()
        if judgement is not None or is_graded or (not rest and degree != 1)
    }


@lru_cache(maxsize=1024)
def _parse(cell: str) -> tuple[float | None, float, str]:
    """Return an answer's judgement, what multiplies it, and the words that are not known."""
    folded, (pattern, meanings) = _folded(cell), _terms()
    if folded == "nie":  # "never" in German, but "not" before a Polish word
        return -3.0, 1.0, ""
    found: dict[str, list[float]] = {"judgements": [], "degrees": [], "negations": []}
    for match in pattern.finditer(folded):
        kind, strength = meanings[match.lastindex - 1]
        found[kind].append(strength)
    judgements, degree = found["judgements"], next(iter(found["degrees"]), 1.0)
    # "Neither good nor bad" and "not good, not bad" are the middle. The first judgement counts.
    judgement = 0.0 if len(found["negations"]) > 1 else next(iter(judgements), None)
    return (
        judgement,
        -abs(degree) if found["negations"] else degree,
        " ".join(pattern.sub("", folded).split()),
    )


def _folded(text: str) -> str:
    text = regex.sub(r"_|(?<=\p{Ll}{2})(?=\p{Lu})", " ", text)  # very_good, VeryGood
    bare = regex.sub(r"['’\u0300-\u036f\ufe0f]", "", unicodedata.normalize("NFKD", text.casefold()))
    bare = unicodedata.normalize("NFC", bare).replace("ı", "i").replace("ł", "l")
    return " ".join(regex.findall(r"[\w\p{So}]+", bare))


@cache
def _lists() -> dict:
    return tomllib.loads((assets_folder() / "words" / "scales.toml").read_text("utf-8"))


def _pattern(entry: str) -> str:
    word = regex.escape(_folded(entry))
    return word if _UNSPACED.match(entry) else rf"\b{word}" + (r"\w*" if entry.endswith("*") else r"\b")


def _entries(listed: str) -> list[str]:
    return [entry.strip() for entry in listed.split(",")]


@cache
def _no_answer() -> regex.Pattern:
    entries = _entries(_lists()["no_answer"])
    return regex.compile(
        "|".join(_pattern(own) + "$" * (own.isascii() and " " not in own) for own in entries)
    )


@cache
def _terms() -> tuple[regex.Pattern, list[tuple[str, float]]]:
    """Return a pattern with a group for each term, the longest first, and each one's kind and strength."""
    terms = dict.fromkeys(_entries(_lists()["negations"]), ("negations", -1.0))
    for kind in ("judgements", "degrees"):
        for strength, listed in _lists()[kind].items():
            terms |= dict.fromkeys(_entries(listed), (kind, float(strength)))
    order = sorted(terms, key=len, reverse=True)
    return regex.compile("|".join(f"({_pattern(term)})" for term in order)), [terms[term] for term in order]
