"""The names of those who write and are written to: in a signature, a greeting or an introduction.

A name is told by its place, so one in the middle of a sentence, such as a minister's in the news, is none of
these. The less sure the place, the more the words must look like a name, by Faker's lists of common ones.
"""

import importlib
import pkgutil
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import regex

from mbay_core.text.bulk import candidates, is_little, match_starts
from mbay_core.text.clauses import Span
from mbay_core.text.tokens import fold, is_unspaced
from mbay_core.text.word_lists import is_function_word, word_list
from mbay_core.threads import ignoring, once

_LONGEST = 4  # words of a name, beside its particles
_SIGNATURE = 250  # characters at the end of a text, in which a name may stand without a closing
_GREETING = 20  # characters at the start of a text, in which a greeting begins

_EAST_ASIAN = r"\p{Han}\p{Hangul}\p{Katakana}々ー・"
_LETTERS = rf"[[\p{{L}}\p{{M}}\u200c]--[{_EAST_ASIAN}]]++"
_WORD = regex.compile(
    rf"(?V1)(?:[^\S\r\n]|&nbsp;){{0,2}}(\p{{Lu}}\.|{_LETTERS}(?:[\-'’]{_LETTERS})*+)(?![\d@])"
)
_EAST_ASIAN_NAME = regex.compile(
    rf"[{_EAST_ASIAN}]{{1,8}}+(?:[ \u3000][{_EAST_ASIAN}]{{1,3}}+)?(?: ?\p{{Hiragana}}{{2,3}}$)?"
)
_EAST_ASIAN_ENDING = regex.compile("(?:입니다|예요|이에요|이고|드림|先生|女士|您好|你好|様|です|より)+$")
_GAP = regex.compile(
    r"(?: (?:from|aus|uit|desde) \p{Lu}\w+[,\n])?(?:[\s,，、،;:：.。!！~\-–—>*_]|<br ?/?>|&nbsp;){0,16}"
)
_STOP = regex.compile("[.。!！]")
_LINE_END = regex.compile(r"[^\S\r\n]*[.。]?[^\S\r\n]*(?:$|[\r\n]|<br|</)")
_CLOSED = regex.compile(r"\s*(?:$|[^\s\p{L}'’]|\S{1,64}@)|[^\S\r\n]*[\r\n]|です|と申| (?:است|है|हूँ)")
# What follows a signature on its line is no sentence, but a post, a company, a place or a number.
_DETAILS = regex.compile(r"\s*(?:[,|/(–—-]\s*[\p{Lu}\d+]|[,|]?\s*(?:[+<]|\(?\d[\d ()./-]{6}|\S{1,64}@))")
_CONTACT = regex.compile(
    r"(?:\s*[,|\n][\p{L} &]{1,40}){0,3}[\s,|]*(?:\+\d|\S{1,64}@|(?i:tel|phone|mobile?)\b)"
)
_OPENING = regex.compile(
    r"(?:(?<dash>--|—|[-–~](?<!\S.))|[.!?。！？\r\n>](?<!\b\p{L}\.))\s*+(?=[\p{Lu}\p{Lo}]|(?<=-- ?)\p{L})"
)
# For RE2: the end of a text that `_signatures` may find something in.
_SIGN_OF_SIGNATURE = (
    r"(?:--|—|\s[-–~])\s*\pL|[.!?。！？\r\n>]\s*(?:\p{Lu}[\pL\pM.'’-]*\s{1,2}(?:\p{Ll}{1,5}\s){0,2}\p{Lu}"
    r"|(?:[\p{Lo}\pM]+\s){0,3}[\p{Lo}\pM]+\s*(?:[,|/(\r\n+<\d–—-]|[.。]?\s*$))"
).replace(r"\s", r"(?:[\s\pZ\v\x85]|&nbsp;)")  # its own \s is ASCII
_MAILBOX = regex.compile(r"(?<=([\w.\-]{1,64}))@")
_TWO_WORDS = regex.compile(r"\b(\p{Lu}\p{Ll}++) (\p{Lu}\p{Ll}{2,}+)")
_SUBJECT = regex.compile(r"(?<=(?:^|\p{P}|\n|저는)\s{0,9})")
_CLAUSE_START = regex.compile(r"(?<=(?:^|[^\p{L}\s]|[\r\n])\s{0,9})")


class _Run(NamedTuple):
    """Words that could be a name."""

    start: int
    end: int
    first: str  # its first letter, which tells whether it has a capital or its script has none
    full: bool  # it has several words
    given: bool  # it has a common given name where one belongs
    family: bool  # it is full, and has a common family name where one belongs
    closed: bool  # no further word follows it
    ends_line: bool


def name_spans(texts: Sequence[str]) -> list[list[Span]]:
    """Return where the names stand in each text. They may overlap."""
    found = []
    cues = map(_cue_starts, texts) if is_little(texts) else match_starts(texts, _sign_of_cue())
    for text, starts in zip(texts, cues, strict=True):
        spans = [span for start in starts if (span := _after_cue(text, start) or _before_cue(text, start))]
        spans += _owners_of_addresses(text) if "@" in text else ()
        found.append([*spans, *_repeats(text, spans)] if spans else spans)
    for row in candidates([text[-_SIGNATURE:] for text in texts], _SIGN_OF_SIGNATURE)[0]:
        found[row] += _signatures(texts[row])
    return found


def _cue_starts(text: str) -> list[int]:
    finders = [_cue_finder()] if text.isascii() else [_cue_finder(), _before_finder()]
    return [found.start() for finder in finders for found in finder.finditer(text)]


def _after_cue(text: str, start: int) -> Span | None:
    """Find the name after a phrase such as "Best regards", "Dear" or "my name is"."""
    if not (cue := _cue_finder().match(text, start)):
        return None
    kind, code = _cues().get(cue[0].lower(), ("likely", "en"))
    at = _past(_GAP, text, cue.end())
    gap, past_titles = "," * cue[0].endswith(",") + text[cue.end() : at], _past(_titles(), text, at)
    if past_titles > at and kind != "possible":
        kind, gap = "sure", ""
    if not (run := _run(text, past_titles, code)):
        return None
    stands_apart = run.ends_line or bool(_DETAILS.match(text, run.end))
    if _STOP.search(gap) and not stands_apart:
        return None  # a new sentence
    if kind == "likely" and cue[0].islower() and not _CLAUSE_START.match(text, start):
        is_name = run.given and (run.family or (run.ends_line and not run.full))
    elif kind == "possible":
        is_name = run.first.isupper() and run.given and (run.family or (run.full and run.closed))
    elif run.first.islower():
        is_name = run.given and (run.family or kind == "sure" or (run.closed and not run.full))
    elif kind == "sure":
        is_name = run.first.isupper() or run.given or run.closed
    else:
        signs = stands_apart and ("\n" in gap or (run.full and "," in gap and run.first.isupper()))
        greets = (
            start < _GREETING and run.full and not gap.strip() and text[run.end : run.end + 1] in ",،!:\r\n"
        )
        is_whole = run.closed or run.family or (run.first.isupper() and (run.full or not gap.strip()))
        is_name = signs or greets or (run.given and is_whole) or (run.family and run.closed)
    return (run.start, run.end) if is_name else None


def _before_cue(text: str, start: int) -> Span | None:
    """In Chinese, Japanese and Korean the name comes first, as in 山田と申します."""
    if not (found := _before_finder().match(text, start)) or found["name"] in _phrases("nobody"):
        return None
    name, cue = found["name"], found[0]
    # Faker has few Japanese names, and a single character begins Chinese ones.
    is_listed = _has_family_name(name) and (len(name) > 1 or cue not in ("です", "より", "様", "님"))
    if cue in ("です", "より"):
        is_listed = name[:2] in _lists()[1] or name[:3] in _lists()[1]
    if cue == "입니다":  # it ends any sentence
        is_listed &= len(name) == 3 and bool(_SUBJECT.match(text, found.start("name")))
    is_listed |= cue in ("드림", "올림") and len(name) == 3
    is_sure = cue in ("と申します", "敬上") or (
        cue == "様" and len(name) > 1 and name[-1] not in "者客仕模同多"
    )
    return found.span("name") if is_listed or is_sure else None


def _signatures(text: str) -> Iterator[Span]:
    """Find a full name that stands by itself near the end, or any name there after a dash."""
    for opening in _OPENING.finditer(text, max(len(text) - _SIGNATURE, 1)):
        run, dash = _run(text, _past(_titles(), text, opening.end()), "en"), opening["dash"]
        if not run or not (run.ends_line or _DETAILS.match(text, run.end)):
            continue
        if not run.first.isupper():
            is_name = (
                (run.given and run.family)
                or (dash == "—" and run.given)
                or (dash == "--" and (run.given or not run.first.islower()))
            )
        elif dash:
            is_name = (run.given and (run.full or run.ends_line)) or run.family or (run.full and dash == "--")
        else:
            is_name = (run.full and (run.given or bool(_CONTACT.match(text, run.end)))) or (
                run.family and "\n" in opening[0]
            )
        if is_name:
            yield run.start, run.end


def _owners_of_addresses(text: str) -> Iterator[Span]:
    """Find a full name anywhere, if its family name is in an e-mail address of the same text."""
    mailboxes = " ".join(_MAILBOX.findall(text)).lower()
    for found in _TWO_WORDS.finditer(text, overlapped=True) if mailboxes else ():
        if fold(found[2]) in mailboxes and fold(found[1]) in _lists()[0]:
            yield found.span()


def _repeats(text: str, spans: list[Span]) -> Iterator[Span]:
    """Who has signed is masked in the rest of the text too. One unlisted word may be a company."""
    names = {text[start:end] for start, end in spans}
    words = {word for name in names for word in name.split() if word.istitle() and _is_listed(word)}
    whole = {name for name in names if " " in name or (is_unspaced(name) and len(name) > 1)}
    for name in whole | {word for word in words if not _is_function_word(word, "en")}:
        start = text.find(name)
        while start >= 0:
            end = start + len(name)
            if (beside := text[max(start - 1, 0) : start] + text[end : end + 1]).upper() == beside.lower():
                yield start, end  # it is no part of a longer word
            start = text.find(name, end)


def _run(text: str, start: int, code: str) -> _Run | None:
    if found := _EAST_ASIAN_NAME.match(text, start):
        return _east_asian_run(text, found)
    words: list[tuple[str, int]] = []  # each with its end
    at = start
    while len(words) < _LONGEST and (found := _WORD.match(text, at)):
        word, at = found[1], found.end()
        if words and text[start].isupper() and word in _phrases("particles"):
            continue
        if regex.sub("^l['’]", "", word.lower()) in _phrases("nobody") and not (words and _is_listed(word)):
            if len(words) < 2:  # as in "Dear Lufthansa team"
                return None
            break
        same_case = (word[0].isupper(), word[0].islower()) == (text[start].isupper(), text[start].islower())
        is_plain = _is_function_word(word, code) and not (word[0].isupper() and _is_listed(word))
        if is_plain or not same_case or (not words and word.lower() in _cues()):
            break
        words.append((word, at))
    # Where more words follow, a name ends in no function word, and only a listed word is its third.
    while len(words) > 1 and not (len(last := words[-1][0]) > 1 and _CLOSED.match(text, words[-1][1])):
        may_end = len(words) == 2 or words[-2][0].endswith(".") or _is_listed(last)
        if may_end and not _is_function_word(last, code):
            break
        words.pop()
    keys = [fold(word).split("-")[0] for word, _ in words if not word.endswith(".")]
    if not keys or (
        len(words) == 1 and _is_function_word(words[0][0], code) and not _LINE_END.match(text, words[0][1])
    ):
        return None
    (given, families), first, end, full = _lists(), words[0][0], words[-1][1], len(words) > 1
    family = full and keys[-1] in families
    # The family name comes first in Hungary and Vietnam, and often in Russia.
    is_given = keys[0] in given or (
        not first.islower() and keys[0] in families and not given.isdisjoint(keys[1:])
    )
    is_given = (is_given or first.endswith(".")) and (family or not _is_function_word(first, code))
    closed, ends_line = bool(_CLOSED.match(text, end)), bool(_LINE_END.match(text, end))
    return _Run(start, end, first[0], full, is_given, family, closed, ends_line)


def _east_asian_run(text: str, found: regex.Match[str]) -> _Run | None:
    """The family name comes first and is the common part, so here it counts as a given one does elsewhere."""
    name = _EAST_ASIAN_ENDING.sub("", found[0]).rstrip()
    if (
        not 2 <= len(name) <= (8 if "・" in name or " " in name else 5)
        or name in _phrases("nobody")
        or name[:2] in _cues()
    ):
        return None
    if not _CLOSED.match(text, found.end()):
        return None
    known, ends_line = _has_family_name(name), bool(_LINE_END.match(text, found.end()))
    both = known and any(name[cut:].strip() in _lists()[0] for cut in (1, 2, 3))
    return _Run(found.start(), found.start() + len(name), name[0], both, known, both, True, ends_line)


def _past(pattern: regex.Pattern, text: str, at: int) -> int:
    return found.end() if (found := pattern.match(text, at)) else at


@lru_cache(maxsize=2**14)
def _is_function_word(word: str, code: str) -> bool:
    return not word.endswith(".") and (is_function_word(word, code) or is_function_word(word, "en"))


def _is_listed(word: str) -> bool:
    return any(fold(word) in names for names in _lists())


def _has_family_name(name: str) -> bool:
    """A Chinese or Korean one is the first character of at most three. A Japanese one is longer."""
    families = _lists()[1]
    return (name[0] in families and len(name) <= 3) or name[:2] in families or name[:3] in families


@once
def _lists() -> tuple[frozenset[str], frozenset[str]]:
    """Return the common given names and family names of all of Faker's countries, folded."""
    from faker import Generator  # this takes a third of a second, which many corpora can do without
    from faker.providers import person

    found: dict[str, set[str]] = {"first": set(), "last": set()}
    for locale in pkgutil.iter_modules(person.__path__):
        with ignoring(Warning):  # of a locale that is deprecated
            provider = importlib.import_module(f"{person.__name__}.{locale.name}").Provider(Generator())
        for field in dir(provider):
            for part, names in found.items():
                if part in field and "names" in field and not callable(own := getattr(provider, field)):
                    names.update(own)
    given, families = (frozenset(fold("\n".join(names)).split("\n")) for names in found.values())
    return given, families


@cache
def _tables() -> dict[str, dict[str, list[str]]]:
    return {
        kind: {code: [phrase.strip() for phrase in own.split("|")] for code, own in table.items()}
        for kind, table in word_list("around_names").items()
    }


@cache
def _phrases(kind: str) -> frozenset[str]:
    return frozenset(phrase for own in _tables()[kind].values() for phrase in own)


@cache
def _cues() -> dict[str, tuple[str, str]]:
    """Return the kind and the language of each phrase that a name may follow."""
    tables = ((kind, _tables()[kind]) for kind in ("possible", "likely", "sure"))
    return {cue: (kind, code) for kind, table in tables for code, own in table.items() for cue in own}


@cache
def _sign_of_cue() -> str:
    """Return a pattern for RE2, which knows a word's border only in ASCII."""
    cues = sorted([*_cues(), *_phrases("after")], key=lambda cue: (-len(cue), cue))
    return "(?i)" + "|".join(
        r"\b" * cue[0].isascii() + cue + r"\b" * (cue[-1].isascii() and cue[-1].isalpha()) for cue in cues
    )


@cache
def _cue_finder() -> regex.Pattern:
    unspaced = [cue for cue in _cues() if is_unspaced(cue)]
    spaced = [cue for cue in _cues() if not is_unspaced(cue)]
    return regex.compile(r"(?i)\m\L<spaced>(?:(?<=[,:])|\M)|\L<unspaced>", spaced=spaced, unspaced=unspaced)


@cache
def _titles() -> regex.Pattern:
    return regex.compile(r"(?i)(?:\L<titles>(?:\. ?| ))+(?=\p{L})", titles=_phrases("titles"))


@cache
def _before_finder() -> regex.Pattern:
    letter = f"[{_EAST_ASIAN}]"
    name = rf"(?<name>(?:\p{{Han}}{{1,3}}[ \u3000])?{letter}{{1,8}}(?:(?<=\p{{Han}})\p{{Hiragana}}{{2,3}})??)"
    return regex.compile(
        rf"(?=\L<after>)(?<=(?:^|[\s\p{{P}}のは]){name} ?)\L<after>(?=$|[\s\p{{P}}がへ您你])",
        after=_phrases("after"),
    )
