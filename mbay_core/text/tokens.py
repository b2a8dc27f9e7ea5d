"""Text to words, in every script.

A text is cut into pieces at white space (and by ICU's dictionaries where a script has no spaces). Each piece
holds zero or more words, and each word is folded to a key.
"""

import html
import re
import string
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
import regex
from icu4py.breakers import WordBreaker
from opencc import OpenCC

from mbay_core.text.packed import code_points, text_of

TOKENISER = {"version": 1, "normal_form": "NFKC", "case": "folded", "segmenter": "ICU"}
"""Recorded in every model. A change to the keys that words get needs a new version beside this one."""


_TAGS = (
    "a|b|i|u|p|br|hr|em|strong|small|sub|sup|font|span|div|h[1-6]|ul|ol|li|table|tbody|thead|tr|td|th|img|"
    "blockquote|pre|code|html|head|body|meta|link|center|figure|section|article|iframe|o:p"
)

# Web and e-mail addresses, and HTML tags. Other words in angle brackets are text.
_MARKUP = regex.compile(
    rf"""(?ix) </?(?:{_TAGS}) (?: \s+ [\w:-]+ \s* = [^<>]{{0,2000}} )? \s*/?>
    | (?: https?:// | ftp:// | \bwww\. ) [!#-;=?-~]+
    | (?<![a-z0-9_.+-]) [a-z0-9_.+-]{{1,64}} @ [a-z0-9-]+ (?:\.[a-z0-9-]+)+"""
)

SIGN_OF_MARKUP = r"[<&@]|://|[wW][wW]\."
"""A text without a match needs no cleaning."""

# The same, as `re` finds it four times as fast.
_SIGN_OF_MARKUP = re.compile(r"[<&@:.](?:(?<=[<&@])|(?<=:)//|(?<=[wW][wW]\.))")

# Only entities closed by a semicolon: "R&D&copy" is not markup.
_ENTITY = regex.compile(r"&(?:amp;)*(?:[a-zA-Z][a-zA-Z0-9]{1,30}|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});")

UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u2fdf\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\uff66-\uff9f\U00020000-\U000323af]"
)
"""The characters of scripts without spaces, as a pattern that RE2 reads too."""

_UNSPACED = re.compile(UNSPACED)

# The joiners shape words and the zero-width space parts them; other invisible characters mean nothing.
# NFKC would glue the trademark signs to their word as letters.
_INVISIBLE = regex.compile(r"(?V1)[[\p{Default_Ignorable_Code_Point}™℠\ud800-\udfff]--[\u200b-\u200d]]")

_WORD = regex.compile(
    r"""(?V1x)
    \p{Hangul}+                                 # apart from the name or number that a particle follows
    | (?<!\p{N}) \p{N}*+ [\p{L}--\p{Hangul}]    # a bare number is no word
      (?: [[\p{L}\p{M}\p{N}\u200c\u200d]--\p{Hangul}]+
        | (?<=\p{Cyrillic}) ['’] (?=\p{Cyrillic}) )*+
    """
)

_MALAYALAM_CHILLUS = {"ണ": "ൺ", "ന": "ൻ", "ര": "ർ", "ല": "ൽ", "ള": "ൾ", "ക": "ൿ"}

_OLD_CHILLU = regex.compile("([ണനരലളക])്\u200d")

_SPARE_NON_JOINER = regex.compile(r"(?<!\p{Arabic})\u200c|\u200c$")

# Differences that writers of one language make freely.
_VARIANTS = str.maketrans(
    {"ı": "i", "ё": "е", "أ": "ا", "إ": "ا", "آ": "ا", "ٱ": "ا"}
    | dict.fromkeys("\u200d'’ʼـ\u0670" + "".join(map(chr, range(0x064B, 0x0653))), "")
)

_WIDE_PUNCTUATION = [(mark, unicodedata.normalize("NFKC", mark)) for mark in "，：；！？（）％…\u3000\xa0"]


def tokenize(text: str, language: str = "") -> list[str]:
    """Split a text into the words that a model counts.

    Args:
        text: Its web addresses, HTML tags and bare numbers are left out.
        language: Its code. It matters only for "zh", whose characters are simplified.

    Returns:
        The words in order, each folded to the key that all its spellings share.
    """
    return [key for piece in pieces(text, language) for word in words_in(piece) if (key := fold(word))]


def pieces(text: str, language: str = "") -> list[str]:
    text = cleaned(text)
    if is_unspaced(text):
        (text,) = spaced([text], language)
    return text.split()


def cleaned(text: str) -> str:
    """Return the text without its markup."""
    text = unescaped(text)
    if "<" in text:
        return _MARKUP.sub(" ", text)
    # The pattern is slow, and only tags reach across spaces.
    kept, done = [], 0
    while sign := _SIGN_OF_MARKUP.search(text, done):
        start, end = max(text.rfind(" ", done, sign.start()), done), text.find(" ", sign.end())
        end = len(text) if end < 0 else end
        kept += [text[done:start], _MARKUP.sub(" ", text[start:end])]
        done = end
    return "".join([*kept, text[done:]])


def is_unspaced(text: str) -> bool:
    return not text.isascii() and _UNSPACED.search(text) is not None


def spaced(texts: Sequence[str], language: str) -> list[str]:
    """Put a space between words. Starting ICU costs more than a short text does, so all go in as one."""
    # Chinese punctuation would send nearly every text down NFKC's slow path.
    joined = "\n".join(normalise(_narrowed(text).replace("\n", "\v")) for text in texts)
    # NFKC takes the Thai and Lao vowel "am" apart, and ICU's dictionaries know it only whole.
    joined = joined.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")
    return " ".join(WordBreaker(_simplify(joined, language), "und")).split("\n")


def unescaped(text: str) -> str:
    """Decode HTML entities."""
    return _ENTITY.sub(_unescape, text) if "&" in text else text


def words_in(piece: str) -> list[str]:
    """Return the words of one piece, as spelled."""
    if piece.isascii():
        bare = piece.strip(string.punctuation)
        return [bare] if bare.isalpha() else _WORD.findall(piece)
    return _WORD.findall(normalise(piece))


def fold(word: str) -> str:
    """Return the key that all spellings of a word share."""
    if word.isascii():
        return word.lower()
    key = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", word).casefold()).replace(
        "i\u0307", "i"
    )
    if "\u200d" in key:
        key = _OLD_CHILLU.sub(lambda match: _MALAYALAM_CHILLUS[match[1]], key)
    key = key.translate(_VARIANTS)
    return _SPARE_NON_JOINER.sub("", key) if "\u200c" in key else key


def locate(text: str, words: list[str], language: str = "") -> list[tuple[int, int]]:
    """Return where each of `tokenize(text)` stands in the original text, as (start, end)."""
    blanked = _MARKUP.sub(lambda match: " " * len(match[0]), text)
    folded: list[str] = []
    origins: list[tuple[int, int]] = []
    for match in regex.finditer(rf"{_ENTITY.pattern}|\X", blanked):
        key = _key_of_character(match[0], language)
        folded.append(key)
        origins.extend([match.span()] * len(key))
    haystack, cursor = "".join(folded), 0
    spans: list[tuple[int, int]] = []
    for word in map(_bare, words):
        start = haystack.find(word, cursor)
        if start < 0 or not word:
            end = spans[-1][1] if spans else 0
            spans.append((end, end))
            continue
        cursor = start + len(word)
        spans.append((origins[start][0], origins[cursor - 1][1]))
    return spans


@lru_cache(maxsize=2**14)
def _key_of_character(character: str, language: str) -> str:
    return _bare(fold(_simplify(normalise(unescaped(character)), language)))


def _bare(key: str) -> str:
    """Drop the characters whose folding depends on their neighbours."""
    return key.replace("\u200c", "").replace("'", "")


def _unescape(match: regex.Match[str]) -> str:
    return html.unescape("&" + (match[0][1:].replace("amp;", "") or "amp;"))


def normalise(text: str) -> str:
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))


def _narrowed(text: str) -> str:
    for wide, narrow in _WIDE_PUNCTUATION:
        text = text.replace(wide, narrow)
    return text


def _simplify(text: str, language: str) -> str:
    return text_of(_simplified_characters().take(code_points(text))) if language == "zh" else text


@cache
def _simplified_characters() -> np.ndarray:
    """Map traditional to simplified one character at a time, so that offsets in the text stay valid."""
    table = np.arange(0x110000, dtype=np.uint32)
    traditional = " ".join(text_of(table[0x3400:0xA000]))
    table[0x3400:0xA000] = code_points(OpenCC("t2s").convert(traditional))[::2]
    return table
