"""Stock text: the banners, disclaimers, signatures, canned replies and placeholders among people's own words.

People do not type the same long sentence by chance. One that comes with many unrelated texts, hardly ever
stands by itself and does not say "I" was put there by a system. Beyond that, a repeated sentence is stock
only if it has one of the formulas in `assets/words/stock.toml`.
"""

import hashlib
import re
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import compress, islice, pairwise
from os.path import commonprefix
from statistics import median
from typing import NamedTuple

import regex

from mbay_core.text.bulk import candidates
from mbay_core.text.clauses import Span, length, sentence_spans
from mbay_core.text.tokens import is_unspaced
from mbay_core.text.word_lists import word_list

SIGNATURE = "signature"  # the one key of all greetings and signatures

_SAMPLE, _SAMPLE_CHARACTERS, _EDGE = 2_500, 1_000_000, 1_000  # texts, and what is read at each end of one
_LEAST_REPEATS = 4
_LONG = 50  # by `length`, of sentences that always come together
_ALONE = 0.05  # the share of its documents that may have nothing else
_COMMONER, _MOSTLY = 3, 0.8  # it is so many times as common as a sentence beside it, in this share of them
_RELATED = 0.15  # texts that share so many of their runs of letters are versions of one
_WIDESPREAD = 0.02  # the share of documents below which stock without a formula must be a long footer
_END = 15  # characters by which sentences that begin or end alike are found
_LINE = 80  # characters of a placeholder, or of a line of a signature
_SIGNATURE_LINES, _CLOSING_WORDS, _JOINED_LINES = 8, 4, 12

_ADDRESS, _NUMBER = re.compile(r"(?<![!-~])[!-~]*(?:@|://)[!-~]*"), re.compile(r"\d+")
_TAG = regex.compile(r"^\s*(?:\[[^\]\n]{1,200}\]|\*{2,}[^*\n]{1,200}\*{2,})")
# A note in brackets, a spreadsheet's error, a survey's code for a missing answer, or mere punctuation.
_NO_ANSWER = regex.compile(
    r"[\[<] ?(?:\p{L}+|.*\b(?i:deleted|removed|omitted|redacted|unavailable|hidden|withdrawn)\b.*) ?[\]>]"
    r"|#[¿¡]?(?:N/?[ADV]|NAME|NOM|NOMBRE|NOME|NAAM|VALUE|VALEUR|VALOR|VALORE|WERT|REF|BEZUG|DIV/0|NUM|ERROR)[?!]?"
    r"|-\d{1,3}(?:\.0)?|9{2,4}|[\p{Pd}.,…。_/\\?？*=\s]+"
)
_SENTENCE_END = regex.compile(r"[!?。！？।؟]|^(?i:p\.? ?s)\b|\p{Lo}(?: ?\p{Lo}\p{M}*){20}")
_FEW_WORDS = re.compile(r"[^\W\d]+(?: [^\W\d]+){0,2}")
_LAST_NAME = regex.compile(r",(?: \p{Lu}\p{Ll}+){1,2}(?=[.!]$)")
_CLOSING = re.compile(
    r"(?:(\n)|[.!?] )[^\S\n]*+([^\n.,!?。]{2,40}[.,!。]?)(?<=\S)(?:(?=[^\S\n]*$)|(?<=,))", re.M
)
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
    known = [sentence for sentence in known if not _placeholders(sentence) or _has_formula(sentence)]
    stock = {_key(sentence): sentence for sentence in [*known, *_repeated(texts)]}
    glued = [sentence for sentence in stock.values() if length(sentence) >= _LONG or _has_formula(sentence)]
    # A few words of each sentence tell at once which texts are worth cutting.
    signs = {max(_FEW_WORDS.findall(_fixed(own)), key=len, default="") for own in stock.values()}
    worded = set(candidates(texts, "(?i)" + "|".join(signs).replace(" ", r"[\s\pZ]+"))[0] if signs else ())
    signed = set(candidates(texts, r"\n|, \p{Lu}")[0])
    replies, found = {key for key, own in stock.items() if _says("replies", own)}, {}
    for row, text in enumerate(texts):
        pieces = _stock_sentences(text, stock, glued, replies) if row in worded else []
        if row in signed:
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


def _stock_sentences(text: str, stock: Collection[str], glued: list[str], replies: set[str]) -> list[Piece]:
    sentences = {start: text[start:end] for start, end in _sentences(text, glued)}
    keys = {start: _key(sentence) for start, sentence in sentences.items()}
    is_reply = not replies.isdisjoint(keys.values())  # then the names around it are filled in too
    return [
        _piece(start, sentence) if keys[start] in stock else Piece(start, sentence, SIGNATURE)
        for start, sentence in sentences.items()
        if keys[start] in stock or (is_reply and _is_names(sentence))
    ]


def _repeated(texts: Sequence[str]) -> list[str]:
    """Return the stock sentences of a sample, which is the same however the corpus is ordered."""
    if len(texts) < _LEAST_REPEATS:
        return []
    size = sum(min(len(text), 2 * _EDGE) for text in texts)
    step = 1 + max(len(texts) // _SAMPLE, size // _SAMPLE_CHARACTERS)
    drawn = Counter(sorted(texts, key=lambda text: (zlib.crc32(_bytes(text[-_EDGE:])), text))[::step])
    edges = [text if len(text) <= 2 * _EDGE else f"{text[:_EDGE]}\n{text[-_EDGE:]}" for text in drawn]
    # Copies of one letter are not made different by who signs them.
    edges = [_blanked(text, _with_signatures(text, [])) if "\n" in text else text for text in edges]
    cut = [[text[slice(*span)] for span in _sentences(text)] for text in edges]
    if glued := list(_glued({sentence for own in cut for sentence in own})):
        cut = [[text[slice(*span)] for span in _sentences(text, glued)] for text in edges]

    written: dict[str, str] = {}
    copies: Counter[_Document] = Counter()
    for sentences, count in zip(cut, drawn.values(), strict=True):
        keys = {_key(sentence): sentence for sentence in sentences}
        if (
            sentences[1:]
            and _is_names(sentences[-1])
            and sentences[-1][-1].isalpha()
            and " " in sentences[-1]
        ):
            keys.popitem()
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
    found = []
    for documents, keys in blocks.items():
        block = _Block([written[key] for key in keys], documents, [copies[own] for own in documents])
        found += block.stock(holders, copies.total())
    return found


class _Block(NamedTuple):
    """Sentences that always come together."""

    sentences: list[str]
    documents: Sequence[_Document]
    copies: list[int]  # of each document

    def stock(self, holders: Mapping[str, list[_Document]], total: int) -> list[str]:
        """Return those that are stock. `holders` has every sentence's documents, of `total` in all."""
        size = length(" ".join(self.sentences))
        alone = self._share([len(own) == len(self.sentences) for own in self.documents])
        if size < _LONG and alone >= 1 / 2:
            return []
        if any(_says("replies", own) for own in self.sentences):
            return self.sentences
        notices, rare = (
            [own for own in self.sentences if _says("notices", own)],
            len(self.documents) / _COMMONER,
        )
        if len(self.documents) < _LEAST_REPEATS or not (notices or size >= _LONG):
            return notices
        beside = [" ".join(key for key in own if len(holders[key]) <= rare) for own in self.documents]
        if self._share(beside) < (1 / 2 if notices else _MOSTLY) or _are_versions(list(filter(None, beside))):
            return notices
        # What is rare may be one story under several headlines, or what remains of an edited review.
        is_story = sum(self.copies) < _WIDESPREAD * total and not 2 * _LONG <= size <= median(
            map(length, beside)
        )
        is_answer = alone > _ALONE or any(_says("first_person", own) for own in self.sentences)
        return self.sentences if notices or not (is_story or is_answer) else []

    def _share(self, chosen: Sequence[object]) -> float:
        return sum(compress(self.copies, chosen)) / sum(self.copies)


def _are_versions(texts: list[str]) -> bool:
    runs = [{text[at : at + 5] for at in range(min(len(text), 200))} for text in texts[:40]]
    alike = [len(one & other) / len(one | other) for one, other in pairwise(runs)]
    return not alike or median(alike) >= _RELATED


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
        same_line, _, below = text[greeting.end() :].partition("\n")
        spans += [greeting.span()] * (not same_line.strip() and bool(below.strip()))
    for closing in _CLOSING.finditer(text, max(len(text) - 2 * _EDGE, 0)):
        start, end = closing.span(2)
        if (spans and start < spans[-1][1]) or not _is_closing(closing[2], opens_line=bool(closing[1])):
            continue
        for line in islice(_SAID.finditer(text, end), _SIGNATURE_LINES):
            if not _is_details(line[0]):
                break
            end = line.end()
        if not text[end:].partition("\n")[0].strip():
            spans.append((start, end))
    others = [
        own for own in pieces if not any(a < own.start + len(own.text) and own.start < b for a, b in spans)
    ]
    return others + [Piece(start, text[start:end], SIGNATURE) for start, end in spans]


def _is_closing(line: str, opens_line: bool) -> bool:
    """A few words may lead up to "regards". A mere "Thanks" needs its comma, and a new line."""
    words = _bare(line).split()
    endings = [" ".join(words[at:]) for at in range(len(words))] if len(words) <= _CLOSING_WORDS else []
    kinds = ("sure", "likely") if opens_line and line.endswith(",") else ("sure",)
    return any(not _listed("around_names", kind).isdisjoint(endings) for kind in kinds)


def _is_details(line: str) -> bool:
    """Return whether a line is a name, a post, a company or an address, and no sentence."""
    words = [word for word in line.split() if word.isalpha()]
    small = sum(map(str.islower, words))
    is_prose = (small and 2 * small >= len(words)) or (line.isupper() and len(words) > 2)
    return len(line) <= 2 * _LINE and not is_prose and not _SENTENCE_END.search(line)


def _is_names(sentence: str) -> bool:
    return sentence.istitle() and len(sentence.split()) <= _CLOSING_WORDS


def _placeholders(text: str) -> list[Piece]:
    """Find the lines that stand for an answer. There are several where columns were joined."""
    lines = list(islice(_SAID.finditer(text), _JOINED_LINES + 1))
    if len(lines) > _JOINED_LINES:
        return []
    listed = [line for line in lines if len(line[0]) <= _LINE and _is_placeholder(line[0])]
    if not all(line in listed or (len(line[0]) <= _LINE and _NO_ANSWER.fullmatch(line[0])) for line in lines):
        # Among other lines, a sentence or what follows a colon is part of the prose.
        lines = [line for line in listed if line[0][-1] != "." and text[: line.start()].rstrip()[-1:] != ":"]
    return [_piece(line.start(), line[0]) for line in lines]


@lru_cache(maxsize=4096)
def _is_placeholder(line: str) -> bool:
    words = _bare(line)
    return words in _listed("stock", "placeholders") or bool(_open_placeholders().fullmatch(words))


def _has_formula(sentence: str) -> bool:
    return _says("notices", sentence) or _says("replies", sentence)


def _says(kind: str, sentence: str) -> bool:
    return bool(_formulas(kind).search(_bare(sentence)))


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
    sentence = _LAST_NAME.sub("", sentence) if "," in sentence else sentence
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
def _formulas(kind: str) -> re.Pattern[str]:
    entries = _listed("stock", kind)
    if kind == "first_person":  # whole words; in Chinese and Japanese, "we" begins with "I"
        return re.compile(
            "|".join(f"{own}(?![们們た])" if is_unspaced(own) else rf"\b{own}\b" for own in entries)
        )
    return re.compile("|".join(entries))


@cache
def _open_placeholders() -> re.Pattern[str]:
    return re.compile("|".join(entry for entry in _listed("stock", "placeholders") if "." in entry))


@cache
def _greeting() -> regex.Pattern:
    cues = [cue.strip(" \n,") for cue in "|".join(word_list("around_names")["likely"].values()).split("|")]
    return regex.compile(r"(?i:(?:sehr )?\L<cues>)(?: (?:\p{Lu}[\p{L}.\-]*|or|und)){0,4} ?,", cues=cues)
