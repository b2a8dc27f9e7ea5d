"""A text's sentences and passages, in every script, as spans of the text."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import regex

Span = tuple[int, int]

_MOST_PASSAGES = 12  # of a short text
_RUN = 800  # the least `length` of a passage of a long text, which is at least twice as long
_LONG_FOR_PARAGRAPHS, _PARAGRAPH, _UNBROKEN_PARAGRAPH = 1200, 250, 900  # bytes, which suit Chinese too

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
# Some languages must put a comma before "that", "which", "if" or "in order to", where English has none.
_SUBORDINATORS = "|".join(
    [
        r"dass|daß|ob|um|wenn|weil|da|damit|als|wie|was|wo|bevor|(?:d(?:er|ie|as|e[mn]))(?= \p{Ll})",  # de
        r"что|чтобы|котор\w+|как|когда|если|где|чем|потому|поскольку|так как",  # ru
        r"що|щоб|як|як(?:ий|а|е|і|ого|ої|их|у)|якщо|коли|ніж|че|ко(?:й|я|е|и|га)то|за да",  # uk, bg
        r"[żž]e|aby|żeby|kt(?:ór|er|or)\w+|jak|ako|gdy|když|keď|ki|ko|kot",  # pl, cs, sk, sl
        r"hogy|a?mely\w*|ami\w{0,3}|aki\w?|että|jo(?:ka|tka|ssa|nka)|kun|mis|mida|kui|kes",  # hu, fi, et
        r"kad|kai|kuri\w*|ka|kas|lai|som|hvis|når|hvor|რომ\w*",  # lt, lv, da, ka
    ]
)
# And some need none before "but", where the others have one.
_BUT = "but|mais|pero|però|mas|maar|ama|ancak|fakat|tetapi|tapi|nhưng|lakini|αλλά|و?لكن|اما|אבל|लेकिन"
_CLAUSE_MARKS = r",;،؛，；、\-–—"
_CLAUSE_END = (
    rf"(?<=[,;،؛，；])(?!(?<=\d.)\d|(?<=,) (?:{_SUBORDINATORS}) )"
    r"|(?<=(?<![はをにもとやばら])、)"  # not after a Japanese particle, which binds a phrase to its verb
    r"|(?<=[^\S\r\n][-–—])[-–—]*\s"
)
_SENTENCES = regex.compile(f"[{_SENTENCE_MARKS}](?:{_SENTENCE_END})")
_CLAUSES = regex.compile(
    f" (?=(?:{_BUT}) )|[{_SENTENCE_MARKS}{_CLAUSE_MARKS}](?:{_CLAUSE_END}|{_SENTENCE_END})"
)
_HAN, _SYLLABLES = regex.compile(r"\p{Han}+"), regex.compile(r"[\p{Hira}\p{Kana}\p{Hang}\p{Ethi}]+")
_LETTER = regex.compile(r"\p{L}")
_MARKUP = regex.compile(
    r"&(?:amp;)*#?\w{1,31};|</?[a-zA-Z][^<>]{0,2000}>|://[!-~]*[\w/]|(?:\.[\w.+-]{1,64})?@[\w.-]*\w",
    regex.ASCII,
)


def sentence_spans(text: str) -> list[Span]:
    return list(_spans(_masked(text), _SENTENCES))


def clause_spans(text: str) -> list[Span]:
    """However a text is cut into passages, each is one or more of these."""
    return list(_spans(_masked(text), _CLAUSES))


def passage_spans(text: str, paragraphs: bool = False) -> list[Span]:
    """Cut a text into the stretches that each make one point.

    A short text is cut into clauses. A long one is cut into runs of sentences, because a passing remark
    there is no point of its own, or with `paragraphs` at its line breaks.
    """
    text = _masked(text)
    if paragraphs and has_paragraphs(text):
        return list(_trimmed(text, _paragraph_ends(text)))
    if 3 * len(text) >= 2 * _RUN:
        run = _RUN * len(text[:_RUN]) // length(text[:_RUN])  # in characters of this text's script
        if len(text) >= 2 * run:
            return list(_trimmed(text, _run_ends(text, run)))
    clauses = list(_spans(text, _CLAUSES))
    return clauses if len(clauses) <= _MOST_PASSAGES else _joined(text, clauses)


def has_paragraphs(text: str) -> bool:
    """Return whether the text is long enough to be cut into paragraphs."""
    return _bytes(text) > _LONG_FOR_PARAGRAPHS


def blanked(text: str, spans: Iterable[Span]) -> str:
    """Put spaces in place of some spans, which keeps every other character where it is."""
    for start, end in spans:
        text = text[:start] + " " * (end - start) + text[end:]
    return text


def _joined(text: str, clauses: list[Span]) -> list[Span]:
    """Join the shortest pairs of too many clauses, and first those within a sentence."""
    sentences = {start for start, _ in _spans(text, _SENTENCES)}

    def cost(at: int) -> tuple[bool, int]:
        return clauses[at + 1][0] in sentences, clauses[at + 1][1] - clauses[at][0]

    costs = list(map(cost, range(len(clauses) - 1)))
    while len(clauses) > _MOST_PASSAGES:
        at = costs.index(min(costs))
        clauses[at : at + 2] = [(clauses[at][0], clauses[at + 1][1])]
        del costs[at]
        for near in range(max(at - 1, 0), min(at + 1, len(costs))):
            costs[near] = cost(near)
    return clauses


def length(text: str) -> int:
    """Translations are about as long if a Han character counts as three letters, and a syllable as two."""
    if text.isascii():
        return len(text)
    return len(text) + 2 * len("".join(_HAN.findall(text))) + len("".join(_SYLLABLES.findall(text)))


def _run_ends(text: str, run: int) -> Iterator[int]:
    """This is quick, as it looks at few of the characters."""
    start = 0
    while (end := _SENTENCES.search(text, start + run)) and len(text) - end.end() > run // 2:
        yield (start := end.end())


def _paragraph_ends(text: str) -> list[int]:
    """Short lines join the next, and text without line breaks is cut after a sentence."""
    cuts = [0]
    for end in _SENTENCES.finditer(text):
        if _bytes(text[cuts[-1] : end.end()]) >= (_PARAGRAPH if "\n" in end[0] else _UNBROKEN_PARAGRAPH):
            cuts.append(end.end())
    return cuts[1:] if _bytes(text[cuts[-1] :]) >= _PARAGRAPH else cuts[1:-1]


def _masked(text: str) -> str:
    """Hide the punctuation inside entities, tags, web and e-mail addresses, where it ends nothing."""
    if "&" in text or "<" in text or "@" in text or "://" in text:
        return _MARKUP.sub(lambda markup: "_" * len(markup[0]), text)
    return text


def _spans(text: str, ends: regex.Pattern) -> Iterator[Span]:
    return _trimmed(text, (found.end() for found in ends.finditer(text)))


def _trimmed(text: str, cuts: Iterable[int]) -> Iterator[Span]:
    """Return the spans between the cuts, trimmed, and without those that have no letter."""
    for start, end in pairwise(chain([0], cuts, [len(text)])):
        piece = text[start:end]
        if _LETTER.search(piece):
            yield end - len(piece.lstrip()), start + len(piece.rstrip())


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))
