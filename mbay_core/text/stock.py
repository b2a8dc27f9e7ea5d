"""Stock text: the banners, disclaimers, signatures, canned replies and placeholders among people's own words.

People do not type the same long sentence by chance. One that comes with many unrelated texts, and hardly ever
by itself, was put there by a system. An answer that many give stands alone too, or is short. Beyond that, a
repeated sentence is stock only if it has one of the formulas in `assets/words/stock.toml`.
"""

import hashlib
import re
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import islice, pairwise
from os.path import commonprefix
from statistics import median
from typing import NamedTuple

import regex

from mbay_core.text.bulk import candidates
from mbay_core.text.clauses import Span, length, sentence_spans
from mbay_core.text.word_lists import word_list

SIGNATURE = "signature"  # the one key of all greetings and signatures

_SAMPLE, _SAMPLE_CHARACTERS, _EDGE = 2_500, 1_000_000, 1_000  # texts, and what is read at each end of one
_LEAST_REPEATS = 4
_LONG = 50  # by `length`, of sentences that always come together
_COMMONER = 3  # stock is in so many times as many texts as the rarest sentence beside it,
_NEARLY_ALWAYS = 0.9  # in this share of its documents
_RELATED = 0.15  # texts that share so many of their runs of letters are versions of one
_WIDESPREAD = 0.02  # the share of documents from which stock may be longer than what it comes with
_END = 15  # characters by which sentences that begin or end alike are found
_LINE = 80  # characters of a placeholder, or of a line of a signature
_SIGNATURE_LINES, _CLOSING_WORDS, _JOINED_LINES = 8, 4, 12

_ADDRESS, _NUMBER = re.compile(r"(?<![!-~])[!-~]*(?:@|://)[!-~]*"), re.compile(r"\d+")
_TAG = regex.compile(r"^\s*(?:\[[^\]\n]{1,200}\]|\*{2,}[^*\n]{1,200}\*{2,})")
# A note in brackets, a spreadsheet's error, a survey's code for a missing answer, or mere punctuation.
_NO_ANSWER = regex.compile(
    r"\[ ?\p{L}+(?: \p{L}+){0,3} ?\]|<\p{L}+(?: \p{L}+){0,3}>"
    r"|#[¿¡]?(?:N/?[ADV]|NAME|NOM|NOMBRE|NOME|NAAM|VALUE|VALEUR|VALOR|VALORE|WERT|REF|BEZUG|DIV/0|NUM|ERROR)[?!]?"
    r"|-\d{1,3}(?:\.0)?|9{2,4}|[\p{Pd}.,…。_/\\?？*=\s]+"
)
_SENTENCE_END = regex.compile(r"[!?。！？।؟]|^(?i:p\.? ?s)\b|\p{Lo}(?: ?\p{Lo}\p{M}*){20}")
_FEW_WORDS = re.compile(r"[^\W\d]+(?: [^\W\d]+){0,2}")
_SHORT_LINE = re.compile(r"\n[^\S\n]*+([^\n.,!?。]{2,40}[.,!。]?)(?<=\S)(?=[^\S\n]*$)", re.MULTILINE)
_SAID = re.compile(r"\S(?:.*\S)?")  # a line, trimmed
_ACCENT, _WORD = re.compile("[\u0300-\u036f'’]"), regex.compile(r"[^\s\p{P}=+<>~]+")

_Document = tuple[str, ...]  # the keys of its sentences


class Piece(NamedTuple):
    """One stretch of stock in a text."""

    start: int
    text: str
    key: str  # the same for all pieces that differ only in numbers, addresses or whom they greet
    aside: bool = True  # false if the user has taken it back


def find_stock(texts: Sequence[str], known: Iterable[str] = ()) -> dict[int, list[Piece]]:
    """Return the stock in each text that has some, by row. `known` are pieces of other documents."""
    # "Nothing" is a placeholder only as a line of its own.
    known = [sentence for sentence in known if not _is_placeholder(sentence) or _has_formula(sentence)]
    stock = {_key(sentence): sentence for sentence in [*known, *_repeated(texts)]}
    glued = [sentence for sentence in stock.values() if length(sentence) >= _LONG or _has_formula(sentence)]
    # A few words of each sentence tell at once which texts are worth cutting.
    signs = {max(_FEW_WORDS.findall(_fixed(own)), key=len, default="") for own in stock.values()}
    worded = set(candidates(texts, "(?i)" + "|".join(signs).replace(" ", r"[\s\pZ]+"))[0] if signs else ())
    found = {}
    for row, text in enumerate(texts):
        pieces = []
        if row in worded:
            sentences = ((start, text[start:end]) for start, end in _sentences(text, glued))
            pieces = [_piece(start, sentence) for start, sentence in sentences if _key(sentence) in stock]
        if "\n" in text:
            pieces = _with_signatures(text, pieces)
        if pieces := pieces + _placeholders(_blanked(text, pieces)):
            found[row] = sorted(pieces)
    return found


def own_words(text: str, pieces: Iterable[Piece]) -> tuple[int, str]:
    """Return what is left of a text, and where that starts in it. Stock in between becomes spaces."""
    rest = _blanked(text, pieces)
    return (0, text) if rest is text else (len(rest) - len(rest.lstrip()), rest.strip())


def _blanked(text: str, pieces: Iterable[Piece]) -> str:
    for start, piece, _, aside in pieces:
        if aside and text.startswith(piece, start):  # a program may have changed the text since
            text = text[:start] + " " * len(piece) + text[start + len(piece) :]
    return text


def _repeated(texts: Sequence[str]) -> list[str]:
    """Return the stock sentences of a sample, which is the same however the corpus is ordered."""
    if len(texts) < _LEAST_REPEATS:
        return []
    size = sum(min(len(text), 2 * _EDGE) for text in texts)
    step = 1 + max(len(texts) // _SAMPLE, size // _SAMPLE_CHARACTERS)
    drawn = Counter(sorted(texts, key=lambda text: (zlib.crc32(_bytes(text[-_EDGE:])), text))[::step])
    edges = [text if len(text) <= 2 * _EDGE else f"{text[:_EDGE]}\n{text[-_EDGE:]}" for text in drawn]
    cut = [[text[slice(*span)] for span in _sentences(text)] for text in edges]
    if glued := list(_glued({sentence for own in cut for sentence in own})):
        cut = [[text[slice(*span)] for span in _sentences(text, glued)] for text in edges]

    written: dict[str, str] = {}
    copies: Counter[_Document] = Counter()
    for sentences, count in zip(cut, drawn.values(), strict=True):
        keys = {_key(sentence): sentence for sentence in sentences}
        written |= keys
        copies[tuple(keys)] += count
    holders = defaultdict(list)
    for document in copies:
        for key in document:
            holders[key].append(document)
    # Sentences that are in the very same documents are judged together.
    blocks = defaultdict(list)
    least = _LEAST_REPEATS * median(copies.values()) if len(copies) > 1 else _LEAST_REPEATS
    for key, documents in holders.items():
        if len(documents) >= _LEAST_REPEATS or sum(copies[document] for document in documents) >= least:
            blocks[tuple(documents)].append(key)
    return [
        written[key]
        for documents, keys in blocks.items()
        if _is_stock(keys, any(_has_formula(written[key]) for key in keys), documents, copies, holders)
        for key in keys
    ]


def _is_stock(
    keys: list[str],
    has_formula: bool,
    documents: Sequence[_Document],
    copies: Counter[_Document],
    holders: Mapping[str, list[_Document]],
) -> bool:
    """Judge some sentences by the documents that have them."""
    size, uses = length(" ".join(keys)), [copies[document] for document in documents]
    if has_formula:
        return size >= _LONG or 2 * sum(copies[own] for own in documents if len(own) == len(keys)) < sum(uses)
    if len(documents) < _LEAST_REPEATS or size < _LONG:
        return False
    rare = len(documents) / _COMMONER
    beside = [" ".join(key for key in own if len(holders[key]) <= rare) for own in documents]
    if sum(count for count, own in zip(uses, beside, strict=True) if own) < _NEARLY_ALWAYS * sum(uses):
        return False
    # One story under several headlines is no stock, and neither is a review of which there are versions.
    if sum(uses) < _WIDESPREAD * copies.total() and size > median(map(length, beside)):
        return False
    runs = [{own[at : at + 5] for at in range(min(len(own), 200))} for own in beside[:40] if own]
    return median(len(one & other) / len(one | other) for one, other in pairwise(runs)) < _RELATED


def _glued(sentences: Collection[str]) -> Iterator[str]:
    """Find formulas that no full stop parts from the text: what many sentences begin or end with."""
    for step in (1, -1):
        alike = defaultdict(list)
        for sentence in sentences:
            alike[sentence[:_END] if step > 0 else sentence[-_END:]].append(sentence)
        for same in alike.values():
            if len(same) >= _LEAST_REPEATS:
                group = [sentence[::step] + " " for sentence in same]
                common = commonprefix(group).rpartition(" ")[0][::step]  # noqa: RUF071
                if not common[:1].islower() and _has_formula(common) and _starts_anew(group, common, step):
                    yield common


def _starts_anew(group: list[str], common: str, step: int) -> bool:
    """Return whether the sentences do not simply go on after their common start."""
    return step < 0 or 2 * sum(own[len(common) + 1 :][:1].islower() for own in group) < len(group)


def _sentences(text: str, glued: Sequence[str] = ()) -> Iterator[Span]:
    for start, end in sentence_spans(text):
        if not glued and text[start] not in "[*":
            yield start, end
            continue
        sentence, cuts = text[start:end], {0, end - start}
        if tag := _TAG.match(sentence):
            cuts.add(tag.end())
        for stock in glued:
            if sentence.startswith(stock + " "):
                cuts.add(len(stock))
            if sentence.endswith(stock):
                cuts.add(len(sentence) - len(stock))
        for first, last in pairwise(sorted(cuts)):
            if (part := sentence[first:last]).strip():
                yield start + last - len(part.lstrip()), start + first + len(part.rstrip())


def _with_signatures(text: str, pieces: list[Piece]) -> list[Piece]:
    """Add a line of greeting, and a closing such as "Best regards" with the names and numbers under it."""
    spans, rest = [], _blanked(text, pieces)
    if greeting := _greeting().match(rest, len(rest) - len(rest.lstrip())):
        line = text[greeting.end() :].partition("\n")
        spans += [greeting.span()] * (not line[0].strip() and bool(line[2].strip()))
    for closing in _SHORT_LINE.finditer(text, max(len(text) - 2 * _EDGE, 0)):
        start, end = closing.span(1)
        if start < max((end for _, end in spans), default=0) or not _is_closing(closing[1]):
            continue
        for line in islice(_SAID.finditer(text, end), _SIGNATURE_LINES):
            if not _is_details(line[0]):
                break
            end = line.end()
        spans.append((start, end))
    others = [
        own for own in pieces if not any(a < own.start + len(own.text) and own.start < b for a, b in spans)
    ]
    return others + [Piece(start, text[start:end], SIGNATURE) for start, end in spans]


def _is_closing(line: str) -> bool:
    """A few words may lead up to "regards". A mere "Thanks" needs its comma."""
    words = _bare(line).split()
    endings = [" ".join(words[at:]) for at in range(len(words))] if len(words) <= _CLOSING_WORDS else []
    kinds = ("sure", "likely") if line.endswith(",") else ("sure",)
    return any(not _listed("around_names", kind).isdisjoint(endings) for kind in kinds)


def _is_details(line: str) -> bool:
    """Return whether a line is a name, a post, a company or an address, and no sentence."""
    words = [word for word in line.split() if word.isalpha()]
    small = sum(map(str.islower, words))
    return len(line) <= _LINE and (not small or 2 * small < len(words)) and not _SENTENCE_END.search(line)


def _placeholders(text: str) -> list[Piece]:
    """Find the lines that stand for an answer. There are several where columns were joined."""
    lines = list(islice(_SAID.finditer(text), _JOINED_LINES + 1))
    found = [line for line in lines if len(line[0]) <= _LINE and _is_placeholder(line[0])]
    if len(found) < len(lines):  # a rule of dashes between two lines is not worth a mention
        found = [line for line in found if line[0].upper() != line[0].lower() or line[0].isalpha()]
    return [_piece(line.start(), line[0]) for line in found] if len(lines) <= _JOINED_LINES else []


@lru_cache(maxsize=4096)
def _is_placeholder(line: str) -> bool:
    if _NO_ANSWER.fullmatch(line) or (words := _bare(line)) in _listed("stock", "placeholders"):
        return True
    return bool(_open_placeholders().fullmatch(words))


def _has_formula(sentence: str) -> bool:
    return bool(_formulas().search(_bare(sentence)))


def _piece(start: int, text: str) -> Piece:
    return Piece(start, text, hashlib.sha256(_bytes(_key(text))).hexdigest()[:12])


def _key(sentence: str) -> str:
    return _fixed(sentence).casefold()


def _fixed(sentence: str) -> str:
    """Return the part of a sentence that a template does not fill in."""
    if "," in sentence[:_LINE] and (greeting := _greeting().match(sentence)):
        sentence = sentence[greeting.end() :] or sentence
    if "@" in sentence or "://" in sentence:
        sentence = _ADDRESS.sub("0", sentence)
    return _NUMBER.sub("0", " ".join(sentence.split())).lstrip("> ")


def _bare(text: str) -> str:
    """Return the words without case, accents and punctuation."""
    return " ".join(_WORD.findall(_ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold()))))


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


@cache
def _listed(name: str, kind: str) -> frozenset[str]:
    entries = "|".join(word_list(name)[kind].values()).split("|")
    return frozenset(".{0,40}".join(map(_bare, entry.split("*"))) for entry in entries)


@cache
def _formulas() -> re.Pattern[str]:
    return re.compile("|".join(_listed("stock", "formulas")))


@cache
def _open_placeholders() -> re.Pattern[str]:
    return re.compile("|".join(entry for entry in _listed("stock", "placeholders") if "." in entry))


@cache
def _greeting() -> regex.Pattern:
    cues = [cue.strip(" \n,") for cue in "|".join(word_list("around_names")["likely"].values()).split("|")]
    return regex.compile(r"(?i:(?:sehr )?\L<cues>)(?: (?:\p{Lu}[\p{L}.\-]*|or|und)){0,4} ?,", cues=cues)
