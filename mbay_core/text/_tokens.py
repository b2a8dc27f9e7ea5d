"""Text to words, in every script.

A text is cut into pieces at white space (and by ICU's dictionaries where a script has no spaces). Each piece
holds zero or more words, and each word is folded to a key. Pieces repeat, so callers cache the work on them.
"""

import html
import unicodedata
from functools import cache

import regex
from icu4py.breakers import WordBreaker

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
_SIGNS_OF_MARKUP = ("<", "://", "@", "ww.", "WW.")
# Only entities closed by a semicolon: "R&D&copy" is not markup.
_ENTITY = regex.compile(r"&(?:amp;)*(?:[a-zA-Z][a-zA-Z0-9]{1,30}|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});")
_UNSPACED = regex.compile(
    r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u2fdf\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
    r"\uff66-\uff9f\U00020000-\U000323af]"
)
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
_ASCII_PUNCTUATION = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"


def tokenize(text: str, language: str = "") -> list[str]:
    """The folded words of a text, in order."""
    return [key for piece in pieces(text, language) for word in words_in(piece) if (key := fold(word))]


def pieces(text: str, language: str = "") -> list[str]:
    text = unescaped(text)
    if any(sign in text for sign in _SIGNS_OF_MARKUP):
        text = _MARKUP.sub(" ", text)
    if text.isascii() or not _UNSPACED.search(text):
        return text.split()
    # NFKC takes the Thai and Lao vowel "am" apart, and ICU's dictionaries know it only whole.
    text = _normalise(text).replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")
    return list(WordBreaker(_simplify(text, language), "und"))


def unescaped(text: str) -> str:
    """With HTML entities decoded."""
    return _ENTITY.sub(_unescape, text) if "&" in text else text


def words_in(piece: str) -> list[str]:
    """The words of one piece, as spelled."""
    if piece.isascii():
        bare = piece.strip(_ASCII_PUNCTUATION)
        return [bare] if bare.isalpha() else _WORD.findall(piece)
    return _WORD.findall(_normalise(piece))


def fold(word: str) -> str:
    """The key that all spellings of a word share."""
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
    """Where each of `tokenize(text)` stands in the original text, as (start, end)."""
    blanked = _MARKUP.sub(lambda match: " " * len(match[0]), text)
    folded: list[str] = []
    origins: list[tuple[int, int]] = []
    for match in regex.finditer(rf"{_ENTITY.pattern}|\X", blanked):
        character = _simplify(_normalise(_ENTITY.sub(_unescape, match[0])), language)
        key = _bare(fold(character))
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


def _bare(key: str) -> str:
    """Without the characters whose folding depends on their neighbours."""
    return key.replace("\u200c", "").replace("'", "")


def _unescape(match: regex.Match[str]) -> str:
    return html.unescape("&" + (match[0][1:].replace("amp;", "") or "amp;"))


def _normalise(text: str) -> str:
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))


def _simplify(text: str, language: str) -> str:
    return text.translate(_simplified_characters()) if language == "zh" else text


@cache
def _simplified_characters() -> dict[int, str]:
    """Traditional to simplified, a character at a time, so that positions in the text stay as they are."""
    from opencc import OpenCC

    traditional = [chr(point) for point in range(0x3400, 0xA000)]
    simplified = OpenCC("t2s").convert(" ".join(traditional)).split(" ")
    return {ord(old): new for old, new in zip(traditional, simplified, strict=True) if old != new}
