"""The greeting and the signature of a letter: its first line, and a closing with the names under it."""

import re
from functools import cache
from itertools import islice

import regex

from mbay_core.text.clauses import Span
from mbay_core.text.word_lists import bare, phrases, word_list

LINE = re.compile(r"\S(?:.*\S)?")  # trimmed

_REACH = 2_000  # characters at the end of a text, in which closings are sought
_MOST_LINES, _LONGEST_LINE = 8, 160  # under a closing
_FEW_WORDS = 4  # of a closing or a name

# A few words that open a line or a sentence, up to the end of the line or a comma.
_MAY_CLOSE = re.compile(
    r"(?m)[\n.!?](?:(?<=\n)|(?<!\n) )[^\S\n]*+"  # `re` skips quickly to a first mark, but not to a choice
    r"(?P<words>[^\n.,!?。]{2,40}[.,!。]?)(?<=\S)(?:(?=[^\S\n]*$)|(?<=,))"
)
# The marks of a sentence, a postscript, or a long run in a script without capitals.
_PROSE = regex.compile(r"[!?。！？।؟]|^(?i:p\.? ?s)\b|\p{Lo}(?: ?\p{Lo}\p{M}*){20}")
_NAME_AT_END = regex.compile(r",(?: \p{Lu}\p{Ll}+){1,2}(?=[.!]$)")


def signature_spans(text: str, start: int = 0) -> list[Span]:
    """Find a line of greeting at `start`, and each closing such as "Best regards" with its details."""
    spans = []
    if greeting := _greeting().match(text, start):
        same_line, _, below = text[greeting.end() :].partition("\n")
        if below.strip() and not same_line.strip():
            spans.append(greeting.span())
    for closing in _MAY_CLOSE.finditer(text, max(len(text) - _REACH, 0)):
        first, end = closing.span("words")
        if (spans and first < spans[-1][1]) or not _closes(closing["words"], closing[0][0] == "\n"):
            continue
        for line in islice(LINE.finditer(text, end), _MOST_LINES):
            if not _is_details(line[0]):
                break
            end = line.end()
        goes_on = text[end:].partition("\n")[0].strip()
        if not goes_on and bare(text[first:end]):  # dashes alone may part two thoughts
            spans.append((first, end))
    return spans


def without_addressee(sentence: str) -> str:
    """Drop the name from "Hi Ann, thanks for writing" or "Thanks for writing, Ann!"."""
    if "," not in sentence:
        return sentence
    greeting = _greeting().match(sentence)
    return _NAME_AT_END.sub("", (greeting and sentence[greeting.end() :]) or sentence)


def is_name(sentence: str) -> bool:
    """Return whether it is a few words that all have capitals, such as "Ann Lee" or "Best, Tom"."""
    return sentence.istitle() and len(sentence.split()) <= _FEW_WORDS


def _closes(line: str, is_new_line: bool) -> bool:
    """A few words may lead up to "regards". A mere "Thanks" needs its comma, and a new line."""
    if len(words := bare(line).split()) > _FEW_WORDS:
        return False
    if line.partition(" ")[0] == "--":  # the mark of mail programs
        return is_name(line) or (is_new_line and not words)
    endings = [" ".join(words[at:]) for at in range(len(words))]
    kinds = ("sure", "likely") if is_new_line and line.endswith(",") else ("sure",)
    return any(not phrases("around_names", kind).isdisjoint(endings) for kind in kinds)


def _is_details(line: str) -> bool:
    """Return whether a line is a name, a post, a company or an address, and no sentence."""
    words = [word for word in line.split() if word.isalpha()]
    is_lower_case = bool(words) and 2 * sum(map(str.islower, words)) >= len(words)
    is_shouted = line.isupper() and len(words) > 2
    return len(line) <= _LONGEST_LINE and not (is_lower_case or is_shouted or _PROSE.search(line))


@cache
def _greeting() -> regex.Pattern:
    cues = [cue.strip(" \n,") for cue in "|".join(word_list("around_names")["likely"].values()).split("|")]
    return regex.compile(r"(?i:(?:sehr )?\L<cues>)(?: (?:\p{Lu}[\p{L}.\-]*|or|und)){0,4} ?,", cues=cues)
