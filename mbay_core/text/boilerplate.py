"""The sentences that a system or a company puts into many texts: banners, disclaimers and canned replies.

People do not type the same long sentence by chance. One that comes with many unrelated texts, hardly ever
stands by itself and does not say "I" is boilerplate. Beyond that, a repeated sentence must have one of the
formulas in `assets/words/stock.toml`.
"""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import compress, pairwise
from os.path import commonprefix
from statistics import median
from typing import NamedTuple

from mbay_core.text.clauses import Span, blanked, length, sentence_spans
from mbay_core.text.signatures import is_name, signature_spans, without_addressee
from mbay_core.text.tokens import is_unspaced
from mbay_core.text.word_lists import bare, phrases

_SAMPLE, _SAMPLE_CHARACTERS, _EDGE = 2_500, 1_000_000, 1_000  # texts, and what is read at each end of one
_LEAST_REPEATS = 4
_LONG = 50  # by `length`, of sentences that always come together
_ALONE = 0.05  # the share of its documents that may have nothing else
_COMMONER, _MOSTLY = 3, 0.8  # it is so many times as common as a sentence beside it, in this share of them
_RELATED = 0.15  # texts that share so many of their runs of letters are versions of one
_WIDESPREAD = 0.02  # in fewer of the documents, boilerplate without a formula must be a long footer
_END = 15  # characters by which sentences that begin or end alike are found

_ADDRESS, _NUMBER = re.compile(r"(?<![!-~])[!-~]*(?:@|://)[!-~]*"), re.compile(r"\d+")
_TAG = re.compile(r"\[[^\]\n]{1,200}\]|\*{2,}[^*\n]{1,200}\*{2,}")  # such as [EXTERNAL]

_Document = tuple[str, ...]  # the keys of its sentences


def find_boilerplate(texts: Sequence[str]) -> list[str]:
    """Return an example of each such sentence."""
    if len(texts) < _LEAST_REPEATS:
        return []
    written: dict[str, str] = {}
    copies: Counter[_Document] = Counter()
    for sentences, count in _sample(texts):
        keys = {sentence_key(sentence): sentence for sentence in sentences}
        written |= keys
        copies[tuple(keys)] += count
    holders = defaultdict(list)
    for document in copies:
        for key in document:
            holders[key].append(document)
    # In a file whose every text comes several times, a repeat says nothing.
    least = _LEAST_REPEATS * (median(copies.values()) if len(copies) > 1 else 1)
    together = defaultdict(list)
    for key, documents in holders.items():
        if len(documents) >= _LEAST_REPEATS or sum(copies[document] for document in documents) >= least:
            together[tuple(documents)].append(written[key])
    blocks = (_Block(own, held_by, [copies[each] for each in held_by]) for held_by, own in together.items())
    return [sentence for block in blocks for sentence in block.boilerplate(holders, copies.total())]


def fixed_part(sentence: str) -> str:
    """Return the sentence without what a template fills in: numbers, addresses and whom it greets."""
    sentence = without_addressee(sentence)
    if "@" in sentence or "://" in sentence:
        sentence = _ADDRESS.sub("0", sentence)
    return _NUMBER.sub("0", " ".join(sentence.split())).lstrip("> ")


def sentence_key(sentence: str) -> str:
    return fixed_part(sentence).casefold()


def says(sentence: str, *kinds: str) -> bool:
    """Return whether it has a phrase of one of these lists in `stock.toml`."""
    words = bare(sentence)
    return any(_pattern(kind).search(words) for kind in kinds)


def is_telling(sentence: str) -> bool:
    """Return whether this boilerplate can be known inside another sentence too."""
    return length(sentence) >= _LONG or says(sentence, "notices", "replies")


def cut_sentences(text: str, glued: Sequence[str] = ()) -> Iterator[Span]:
    """Cut a text into sentences. A tag, or one of `glued` at either end of one, counts as one of its own."""
    for start, end in sentence_spans(text):
        tag = _TAG.match(text, start, end)
        if not (tag or glued):
            yield start, end
            continue
        cuts = {start, end, tag.end() if tag else end}
        cuts.update(start + len(own) for own in glued if text.startswith(own + " ", start, end))
        cuts.update(end - len(own) for own in glued if text.endswith(own, start, end))
        for first, last in pairwise(sorted(cuts)):
            if (part := text[first:last]).strip():
                yield last - len(part.lstrip()), first + len(part.rstrip())


class _Block(NamedTuple):
    """Sentences that are in the very same documents, and so are judged together."""

    sentences: list[str]
    documents: Sequence[_Document]
    copies: list[int]  # of each document

    def boilerplate(self, holders: Mapping[str, list[_Document]], total: int) -> list[str]:
        """`holders` has every sentence's documents, of `total` in all."""
        size = length(" ".join(self.sentences))
        alone = self._share([len(own) == len(self.sentences) for own in self.documents])
        if size < _LONG and alone >= 1 / 2:
            return []
        if any(says(own, "replies") for own in self.sentences):
            return self.sentences
        notices = [own for own in self.sentences if says(own, "notices")]
        if len(self.documents) < _LEAST_REPEATS or not (notices or size >= _LONG):
            return notices
        rare = len(self.documents) / _COMMONER
        beside = [" ".join(key for key in own if len(holders[key]) <= rare) for own in self.documents]
        if self._share(beside) < (1 / 2 if notices else _MOSTLY) or _are_versions(list(filter(None, beside))):
            return notices
        # Something rare may be one story under several headlines, or what remains of an edited review.
        is_rare = sum(self.copies) < _WIDESPREAD * total
        is_footer = 2 * _LONG <= size <= median(map(length, beside))
        is_answer = alone > _ALONE or any(says(own, "first_person") for own in self.sentences)
        return self.sentences if notices or ((is_footer or not is_rare) and not is_answer) else []

    def _share(self, chosen: Sequence[object]) -> float:
        return sum(compress(self.copies, chosen)) / sum(self.copies)


def _are_versions(texts: list[str]) -> bool:
    runs = [{text[at : at + 5] for at in range(min(len(text), 200))} for text in texts[:40]]
    alike = [len(one & other) / len(one | other) for one, other in pairwise(runs)]
    return not alike or median(alike) >= _RELATED


def _sample(texts: Sequence[str]) -> Iterator[tuple[list[str], int]]:
    """Yield some texts' sentences, and their copies. They are the same however the corpus is ordered."""
    size = sum(min(len(text), 2 * _EDGE) for text in texts)
    step = 1 + max(len(texts) // _SAMPLE, size // _SAMPLE_CHARACTERS)
    ordered = sorted(texts, key=lambda text: (zlib.crc32(text[-_EDGE:].encode(errors="replace")), text))
    drawn = Counter(ordered[::step])
    edges = [text if len(text) <= 2 * _EDGE else f"{text[:_EDGE]}\n{text[-_EDGE:]}" for text in drawn]
    # Copies of one letter are not made different by who signs them.
    edges = [blanked(text, signature_spans(text)) if "\n" in text else text for text in edges]
    cut = [[text[slice(*span)] for span in cut_sentences(text)] for text in edges]
    if glued := list(_glued({sentence for own in cut for sentence in own})):
        cut = [[text[slice(*span)] for span in cut_sentences(text, glued)] for text in edges]
    for sentences, count in zip(cut, drawn.values(), strict=True):
        last = sentences[-1] if sentences[1:] else ""
        is_signed = is_name(last) and " " in last and last[-1].isalpha()
        yield sentences[:-1] if is_signed else sentences, count


def _glued(sentences: Collection[str]) -> Iterator[str]:
    """Find formulas that no full stop parts from the text: what many sentences begin or end with."""
    for way in (1, -1):
        alike = defaultdict(list)
        for sentence in sentences:
            alike[sentence[:_END] if way > 0 else sentence[-_END:]].append(sentence)
        for same in (own for own in alike.values() if len(own) >= _LEAST_REPEATS):
            common = commonprefix([own[::way] + " " for own in same]).rpartition(" ")[0][::way]  # noqa: RUF071
            # Both it and what follows it must begin as a sentence does.
            go_on = way > 0 and 2 * sum(own[len(common) + 1 :][:1].islower() for own in same) >= len(same)
            if not (common[:1].islower() or go_on) and says(common, "notices", "replies"):
                yield common


@cache
def _pattern(kind: str) -> re.Pattern[str]:
    entries: Collection[str] = phrases("stock", kind)
    if kind == "first_person":  # whole words; in Chinese and Japanese, "we" begins with "I"
        entries = [f"{own}(?![们們た])" if is_unspaced(own) else rf"\b{own}\b" for own in entries]
    return re.compile("|".join(entries))
