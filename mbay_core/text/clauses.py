"""A text's sentences and clauses, in every script, as places in the text."""

from itertools import pairwise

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
    return _spans(text, _SENTENCES)


def clause_spans(text: str) -> list[Span]:
    """Sentences, cut further at commas, semicolons and dashes."""
    return _spans(text, _CLAUSES)


def passage_spans(text: str, most: int = 12) -> list[Span]:
    """Clauses, or in a long text `most` runs of sentences: a passing remark there is no point of its own."""
    sentences = sentence_spans(text)
    if len(sentences) <= most:
        clauses = clause_spans(text)
        return clauses if len(clauses) <= most else sentences
    cuts = [round(len(sentences) * part / most) for part in range(most + 1)]
    return [(sentences[first][0], sentences[last - 1][1]) for first, last in pairwise(cuts)]


def run_spans(text: str, least: int) -> list[Span]:
    """Runs of whole sentences, of `least` characters or more. Quick, as it looks at few of the characters."""
    cuts = [0]
    while (end := _SENTENCES.search(text, cuts[-1] + least)) and len(text) - end.end() > least // 2:
        cuts.append(end.end())
    return _trimmed(text, [*cuts[1:], len(text)])


def _spans(text: str, ends: regex.Pattern) -> list[Span]:
    return _trimmed(text, [*(found.end() for found in ends.finditer(text)), len(text)])


def _trimmed(text: str, ends: list[int]) -> list[Span]:
    """Without the space around them, and without those that have no letter."""
    spans, start = [], 0
    for end in ends:
        piece = text[start:end]
        if _LETTER.search(piece):
            spans.append((end - len(piece.lstrip()), start + len(piece.rstrip())))
        start = end
    return spans
