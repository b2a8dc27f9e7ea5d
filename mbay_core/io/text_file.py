"""A file read as text."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import chardet

from mbay_core.errors import MBayError, quoted
from mbay_core.io import limits
from mbay_core.io.corpus import Log, Question
from mbay_core.io.options import ENCODINGS
from mbay_core.io.sources import Source

_SAMPLE_LINES = 500
_CANDIDATES = ["ascii", *ENCODINGS, "utf-8-sig", "utf-16-le", "utf-16-be", "utf-32"]


@dataclass(frozen=True)
class TextFile:
    source: Source
    encoding: str
    errors: str

    def read(self, characters: int) -> str:
        """Return at most so many characters from the start, with all line ends made alike."""
        with self.source.open() as stream:
            return io.TextIOWrapper(stream, self.encoding, self.errors).read(characters).lstrip("\ufeff")

    def lines(self) -> Iterator[str]:
        """Yield the lines with their ends. A lone carriage return ends one only if it ends the first."""
        newline = "" if re.match(rb"[^\r\n]*\r+\0?[^\r\n\0]", self.source.head(limits.MEGABYTE)) else "\n"
        with self.source.open() as stream:
            text = io.TextIOWrapper(stream, self.encoding, self.errors, newline=newline)
            for number, line in enumerate(iter(partial(text.readline, limits.BUNDLE_CHARACTERS), ""), 1):
                if len(line) == limits.BUNDLE_CHARACTERS:
                    raise limits.too_long(f"Line {number:,}")
                yield line.lstrip("\ufeff")  # files that were joined end to end keep their marks


def open_text(source: Source, encoding: str | None, log: Log) -> TextFile:
    """Open a file in the given encoding, or else in the one that chardet detects."""
    source.check_unpacked_size()
    if encoding:
        try:
            b"    ".decode(encoding, errors="replace")
        except (LookupError, ValueError) as error:
            message = f"There is no encoding {encoding!r}. Try utf-8, cp1252, cp1251, shift_jis or gb18030."
            raise Question(message, "encoding") from error
        return TextFile(source, codecs.lookup(encoding).name, "strict")
    with source.open() as stream:
        # Lines of plain ASCII say nothing about an encoding, and would outweigh those that do.
        lines = iter(partial(stream.readline, 2**16), b"")
        telling = (line for line in lines if not line.isascii() or line.count(0) > 1)
        sample = b"".join(islice(telling, _SAMPLE_LINES))
    found = chardet.detect(sample, include_encodings=_CANDIDATES, compat_names=False)
    if not (name := found["encoding"]):
        kind = chardet.detect(source.head(2**16))["mime_type"]
        raise MBayError(
            f"It holds binary data ({kind}), not text. "
            "Give it the suffix of its format, or export it as CSV, xlsx or plain text."
        )
    name = "utf-8" if name in ("ascii", "utf-8-sig") else name
    if name not in ("utf-8", "utf-16", "utf-32"):  # the last two have a byte-order mark
        example = re.search(r"\w{0,20}[^\0-\x7f].*", sample.decode(name, "replace"))
        log.warn(
            source.name,
            f"It is not UTF-8 and was read as {name}. If {quoted(example[0].strip() if example else '…')} "
            "looks wrong, set the encoding (--encoding).",
        )
    return TextFile(source, name, "replace")
