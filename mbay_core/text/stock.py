"""Stock text: the boilerplate, signatures and placeholders among people's own words."""

import hashlib
import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple

import regex

from mbay_core.text.boilerplate import (
    cut_sentences,
    find_boilerplate,
    fixed_part,
    is_telling,
    says,
    sentence_key,
)
from mbay_core.text.bulk import candidates
from mbay_core.text.clauses import blanked
from mbay_core.text.signatures import LINE, is_name, signature_spans
from mbay_core.text.word_lists import bare, phrases

SIGNATURE = "signature"  # the one key of all greetings and signatures

_LONGEST_PLACEHOLDER = 80  # characters
_JOINED_LINES = 12  # a longer text is no row of joined answers

# A note in brackets, a spreadsheet's error, a survey's code for a missing answer, or mere punctuation.
_NO_ANSWER = regex.compile(
    r"[\[<] ?(?:\p{L}+|.*\b(?i:deleted|removed|omitted|redacted|unavailable|hidden|withdrawn)\b.*) ?[\]>]"
    r"|#[¿¡]?(?:N/?[ADV]|NAME|NOM|NOMBRE|NOME|NAAM|VALUE|VALEUR|VALOR|VALORE|WERT|REF|BEZUG|DIV/0|NUM|ERROR)[?!]?"
    r"|-\d{1,3}(?:\.0)?|9{2,4}|[\p{Pd}.,…。_/\\?？*=\s]+"
)
_FEW_WORDS = re.compile(r"[^\W\d]+(?: [^\W\d]+){0,2}")


class Piece(NamedTuple):
    """One stretch of stock in a text."""

    start: int
    text: str
    key: str  # the same for all pieces that differ only in numbers, addresses or whom they greet
    aside: bool = True  # false if the user has taken it back

    @classmethod
    def of(cls, start: int, text: str) -> "Piece":
        return cls(start, text, hashlib.sha256(sentence_key(text).encode(errors="replace")).hexdigest()[:12])

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def find_stock(texts: Sequence[str], known: Iterable[str] = ()) -> dict[int, list[Piece]]:
    """Return the stock in each text that has some, by row. `known` are pieces of other documents."""
    # "Nothing" is a placeholder only as a line of its own.
    known = [sentence for sentence in known if not _placeholders(sentence) or says(sentence, "notices")]
    examples = {sentence_key(sentence): sentence for sentence in [*known, *find_boilerplate(texts)]}
    glued = list(filter(is_telling, examples.values()))
    replies = {key for key, sentence in examples.items() if says(sentence, "replies")}
    # A few words of each sentence tell at once which texts are worth cutting.
    signs = {max(_FEW_WORDS.findall(fixed_part(own)), key=len, default="") for own in examples.values()}
    worded = set(candidates(texts, "(?i)" + "|".join(signs).replace(" ", r"[\s\pZ]+"))[0] if signs else ())
    signed, found = set(candidates(texts, r"\n|, \p{Lu}")[0]), {}
    for row, text in enumerate(texts):
        pieces = _boilerplate(text, examples, glued, replies) if row in worded else []
        if row in signed:
            pieces = _with_signatures(text, pieces)
        if pieces := pieces + _placeholders(_without(text, pieces)):
            found[row] = sorted(pieces)
    return found


def own_words(text: str, pieces: Iterable[Piece]) -> tuple[int, str]:
    """Return where what is left of a text starts, and that. Stock in between becomes spaces."""
    rest = _without(text, pieces)
    return (0, text) if rest is text else (len(rest) - len(rest.lstrip()), rest.strip())


def _without(text: str, pieces: Iterable[Piece]) -> str:
    # A program may have changed the text since.
    present = (own for own in pieces if own.aside and text.startswith(own.text, own.start))
    return blanked(text, ((own.start, own.end) for own in present))


def _boilerplate(text: str, keys: Collection[str], glued: list[str], replies: set[str]) -> list[Piece]:
    """Find the sentences with these `keys`, and the names that are filled in around a canned reply."""
    cut = ((start, text[start:end]) for start, end in cut_sentences(text, glued))
    sentences = [(start, sentence, sentence_key(sentence)) for start, sentence in cut]
    reply = next((start for start, _, key in sentences if key in replies), None)
    pieces = []
    for start, sentence, key in sentences:
        if key in keys:
            pieces.append(Piece.of(start, sentence))
        elif reply is not None and is_name(sentence) and (start > reply or sentence.endswith(",")):
            pieces.append(Piece(start, sentence, SIGNATURE))
    return pieces


def _with_signatures(text: str, pieces: list[Piece]) -> list[Piece]:
    """A signature takes in the boilerplate among its lines."""
    spans = signature_spans(text, own_words(text, pieces)[0])
    others = [own for own in pieces if not any(start < own.end and own.start < end for start, end in spans)]
    return others + [Piece(start, text[start:end], SIGNATURE) for start, end in spans]


def _placeholders(text: str) -> list[Piece]:
    """Find the lines that stand for an answer. There are several where columns were joined."""
    lines = list(islice(LINE.finditer(text), _JOINED_LINES + 1))
    short = [line for line in lines if len(line[0]) <= _LONGEST_PLACEHOLDER]
    if not short or len(lines) > _JOINED_LINES:
        return []
    if short != lines or not all(_is_listed(line[0]) or _NO_ANSWER.fullmatch(line[0]) for line in lines):
        # Among other lines, a sentence or what follows a colon is part of the prose.
        listed = (line for line in short if _is_listed(line[0]) and not line[0].endswith("."))
        lines = [line for line in listed if not text[: line.start()].rstrip().endswith(":")]
    return [Piece.of(line.start(), line[0]) for line in lines]


@lru_cache(maxsize=4096)
def _is_listed(line: str) -> bool:
    words = bare(line)
    return words in phrases("stock", "placeholders") or bool(_with_gaps().fullmatch(words))


@cache
def _with_gaps() -> re.Pattern[str]:
    return re.compile("|".join(entry for entry in phrases("stock", "placeholders") if "." in entry))
