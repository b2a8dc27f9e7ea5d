"""A text's sentences and clauses, in every script, as places in the text."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise

import regex

Span = tuple[int, int]

# Each pattern finds one of its marks, and only then looks around: trying every rule at every letter is slow.
_SENTENCE_MARKS = r"\r\n•…\p{Sentence_Terminal}\p{Thai}\p{Lao}"
_SENTENCE_END = (
    r"(?<=[\r\n•])[\r\n•]*"
    r"|(?<=\.)(?<!\b(?:\p{L}|\p{Lu}\p{Ll}|\d\d?)\.)[\p{Pe}\p{Pf}\"']*(?=\s)"  # not after "J", "Dr" or "3"
    r"|(?:(?<=[!?…])|(?<=\.)\.)[.!?…]*+[\p{Pe}\p{Pf}\"']*"
    r"|(?<=\p{Ll}{3}\.)(?=\p{Lu}\p{Ll})"  # typed without the space
    r"|(?<=(?![.!?])\p{Sentence_Terminal})(?!\p{Sentence_Terminal})[\p{Pe}\p{Pf}]*+"  # such as 。 and ।
    r"|(?= )(?<=\p{Thai}{12}|\p{Lao}{12}) (?=\p{Thai}|\p{Lao})"  # these scripts end a sentence with a space
)
_CLAUSE_MARKS = r",;،؛，；\-–—"
_CLAUSE_END = r"(?<=(?<!\d)[,;،؛，；])|(?<=[,;])(?!\d)|(?<=[^\S\r\n][-–—])[-–—]*\s"
_SENTENCES = regex.compile(f"[{_SENTENCE_MARKS}](?:{_SENTENCE_END})")
_CLAUSES = regex.compile(f"[{_SENTENCE_MARKS}{_CLAUSE_MARKS}](?:{_CLAUSE_END}|{_SENTENCE_END})")
_LETTER = regex.compile(r"\p{L}")


def sentence_spans(text: str) -> list[Span]:
    return list(_spans(text, _SENTENCES))


def clause_spans(text: str) -> list[Span]:
    """Sentences, cut further at commas, semicolons and dashes."""
    return list(_spans(text, _CLAUSES))


def passage_spans(text: str, most: int = 12) -> list[Span]:
    """Clauses, or in a long text `most` runs of sentences: a passing remark there is no point of its own."""
    if len(clauses := list(islice(_spans(text, _CLAUSES), most + 1))) <= most:
        return clauses
    if len(sentences := sentence_spans(text)) <= most:
        return sentences
    cuts = [round(len(sentences) * part / most) for part in range(most + 1)]
    return [(sentences[first][0], sentences[last - 1][1]) for first, last in pairwise(cuts)]


def run_spans(text: str, least: int) -> list[Span]:
    """Runs of whole sentences, of `least` characters or more. Quick, as it looks at few of the characters."""
    cuts = [0]
    while (end := _SENTENCES.search(text, cuts[-1] + least)) and len(text) - end.end() > least // 2:
        cuts.append(end.end())
    return list(_trimmed(text, cuts[1:]))


def _spans(text: str, ends: regex.Pattern) -> Iterator[Span]:
    return _trimmed(text, (found.end() for found in ends.finditer(text)))


def _trimmed(text: str, cuts: Iterable[int]) -> Iterator[Span]:
    """Without the space around them, and without those that have no letter."""
    for start, end in pairwise(chain([0], cuts, [len(text)])):
        piece = text[start:end]
        if _LETTER.search(piece):
            yield end - len(piece.lstrip()), start + len(piece.rstrip())
