"""WhatsApp chats, a message a row, and subtitles, a cue a row."""

import html
import re
from collections.abc import Iterator

from mbay_core.errors import MBayError
from mbay_core.io.sources import Source

# The phone's locale sets the form: "13/03/2024, 09:10 - ", "[3/13/24, 9:10:05 PM] ", "2024/3/13 下午9:10 - ".
_DAY = r"(?P<day>\d{1,4} ?[./-] ?\d\d? ?[./-] ?\d{1,4})\.?"
_WORDS = r"[^\d\[\]:]{0,12}?"
_CLOCK = rf"(?P<before>{_WORDS})(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.]\d\d)?(?P<after>{_WORDS})"
_STAMPS = [
    re.compile(f" *{form} ")
    for form in (rf"\[ ?{_DAY}{_CLOCK}\]", rf"{_DAY}{_CLOCK} [-–]", rf"\[{_CLOCK}, {_DAY}\]")
]
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_PLACEHOLDER = re.compile(
    r"<[^<>\n]{3,80}>|null|(?:This message was deleted|You deleted this message)\.?"
    r"|\S+\.\w{3,4} \([^()]{3,25}\)"  # "IMG-1.jpg (file attached)"
)
_AFTER_SENDER = re.compile(r":\s")
_EDITED = re.compile(r" ?<[^<>\n]{15,45}>$")

_TIME = r"(?:\d+:)?\d\d?:\d\d[.,]\d+"
# A cue's times, with any number that SubRip puts before them.
_TIMING = re.compile(rf"(?m)^(?: *\d+ *\n+(?=.*-->))? *({_TIME}) *(?:-->|,) *{_TIME}.*")
_DIALOGUE = re.compile(r"(?m)^Dialogue:[^,\n]*,([^,\n]*),(?:[^,\n]*,){7}(.*)")
_STYLING = re.compile(r"</?[a-zA-Z\d][^<>\n]*>|\{\\[^{}\n]*\}")


def is_chat(start: str) -> bool:
    stamped = [_stamp(line) for line in start.strip().splitlines()[:20]]
    return bool(stamped and stamped[0]) and any(_AFTER_SENDER.search(found[1]) for found in stamped if found)


def messages(source: Source) -> Iterator[dict[str, str]]:
    for number, date, content in _entries(source):
        sender, text, *_ = *_AFTER_SENDER.split(content, maxsplit=1), ""
        # An iPhone starts its own notices with a mark of direction.
        is_notice = not text or "\n" in sender or (text.startswith("\u200e") and "\n" not in text)
        text = _DIRECTION_MARKS.sub("", text).strip()
        if is_notice or _PLACEHOLDER.fullmatch(text):
            source.log.odd(source.name, "WhatsApp's notices and stand-ins for media were skipped", number)
        else:
            sender = _DIRECTION_MARKS.sub("", sender).strip("~ \u202f")
            yield {"text": _EDITED.sub("", text), "date": date, "sender": sender}


def _entries(source: Source) -> Iterator[tuple[int, str, str]]:
    start, date, lines = 0, "", [""]
    for number, line in enumerate(source.lines(), 1):
        if stamped := _stamp(line):
            if start:
                yield start, date, "\n".join(lines).strip()
            start, date, lines = number, stamped[0], [stamped[1].rstrip()]
        else:
            lines.append(line.rstrip())
    yield start, date, "\n".join(lines).strip()


def _stamp(line: str) -> tuple[str, str] | None:
    """Return the date and time with which a line begins, and the rest of it."""
    plain = re.sub(r"\s", " ", _DIRECTION_MARKS.sub(" ", line[:60]))
    if not (found := next(filter(None, (form.match(plain) for form in _STAMPS)), None)):
        return None
    date = "{day} {before} {hour}:{minute} {after}".format_map(found.groupdict())
    return " ".join(date.split()), line[found.end() :]


def cues(source: Source) -> Iterator[dict[str, str]]:
    """Yield the cues of SubRip, WebVTT, SubViewer or SubStation Alpha."""
    shown: list[str] = []
    rolling = False
    for start, styled in _timed_texts(source.text()):
        voice = re.search(r"<v(?:\.\S+)? ([^<>]+)>", styled)
        lines = list(filter(None, map(str.strip, html.unescape(_STYLING.sub("", styled)).split("\n"))))
        # Automatic captions time each word, and each cue repeats the last line of the one before.
        rolling = rolling or "><c>" in styled
        fresh = lines[1:] if rolling and lines[:1] == shown[-1:] else lines
        shown = lines or shown
        if fresh:
            yield {"text": " ".join(fresh), "start": start, **({"speaker": voice[1]} if voice else {})}
    if not shown:
        raise MBayError("It holds no subtitles. Save it as SRT or WebVTT.")


def _timed_texts(text: str) -> Iterator[tuple[str, str]]:
    """Yield each cue's start, and its text with all styling."""
    for start, styled in _DIALOGUE.findall(text):
        yield start, re.sub(r"\\[Nnh]", "\n", styled)
    _, *parts = _TIMING.split(text)
    has_notes = text.lstrip().startswith("WEBVTT")  # after an empty line come a cue's name, notes and styles
    for start, styled in zip(parts[::2], parts[1::2], strict=True):
        yield start, re.split(r"\n\s*\n", styled.strip())[0] if has_notes else styled
