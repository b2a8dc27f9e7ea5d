"""Function words and obscenities among plain words, by the lists in `assets/words`. No model is needed."""

import re
import tomllib
import unicodedata
from functools import cache
from typing import Any

import regex

from mbay_core.assets import assets_folder
from mbay_core.text.tokens import fold

ROMANISED = "romanised"  # the list for Hindi, Arabic and the like in Latin letters

# What is left of addresses and markup in any language's web text.
_WEB_DEBRIS = frozenset(("http", "https", "www", "com", "htm", "aspx", "href", "nbsp", "quot", "utm", "rt"))
# A letter of an alphabet, or a number with its ending or unit.
_LETTER_OR_NUMBER = regex.compile(r"(?V1)[\p{L}--\p{Han}--\p{Hangul}]|\p{N}+\p{Ll}*")
_ACCENT, _WORD = re.compile("[\u0300-\u036f'’]"), regex.compile(r"[^\s\p{P}=+<>~]+")


def has_word_lists(code: str) -> bool:
    return code in word_list("function_words")


def is_function_word(word: str, code: str) -> bool:
    """Look up a word in any spelling. Numbers, lone letters and bits of web addresses count too."""
    return fold(word) in _function_words(code) or word.isnumeric() or bool(_LETTER_OR_NUMBER.fullmatch(word))


def is_obscene(word: str, code: str) -> bool:
    """Look up a word in any spelling."""
    whole, stems = _obscenities(code)
    key = fold(word)
    return key in whole or key.startswith(stems)


def romanised_words() -> list[str]:
    return word_list("function_words")[ROMANISED].split()


@cache
def _function_words(code: str) -> frozenset[str]:
    own = frozenset(map(fold, word_list("function_words").get(code, "").split()))
    # In another alphabet, no English word can be mistaken for one of the language's own.
    english = _function_words("en") if own and not any(map(str.isascii, own)) else {"the"}
    return own.union(english, _WEB_DEBRIS, romanised_words() if code == "en" else ())


@cache
def _obscenities(code: str) -> tuple[frozenset[str], tuple[str, ...]]:
    lists = word_list("obscenities")
    entries = [fold(entry) for entry in f"{lists.get(code, '')} {lists['borrowed']}".split()]
    return frozenset(entries), tuple(entry[:-1] for entry in entries if entry.endswith("*"))


def bare(text: str) -> str:
    """Return the words without case, accents and punctuation, as `phrases` has them."""
    return " ".join(_WORD.findall(_ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold()))))


@cache
def phrases(name: str, kind: str) -> frozenset[str]:
    """Return those of one kind in all languages. Each is a pattern, in which * has become a short gap."""
    entries = "|".join(word_list(name)[kind].values()).split("|")
    return frozenset(".{0,40}".join(map(bare, entry.split("*"))) for entry in entries)


@cache
def word_list(name: str) -> dict[str, Any]:
    return tomllib.loads((assets_folder() / "words" / f"{name}.toml").read_text(encoding="utf-8"))
