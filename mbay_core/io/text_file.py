"""A file read as text."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

from mbay_core.errors import MBayError, quoted
from mbay_core.io import limits
from mbay_core.io.corpus import Log, Question
from mbay_core.io.options import ENCODINGS
from mbay_core.io.sources import Source

_PIECE = 65_536
_KEPT = 2_000  # characters at each end of a line that is too long
_UNICODE = ("utf-8-sig", "utf-16-le", "utf-16-be", "utf-32")
_ASCII_LINES = re.compile(rb"(?m)(?:^(?!.*charset)[\t\r -~]*(?:[ -~]\0\r?)?$\n?)++")


@dataclass(frozen=True)
class TextFile:
    source: Source
    encoding: str
    errors: str

    def read(self, characters: int) -> str:
        """At most so many characters from the start, with line ends as they are."""
        with self.source.open() as stream:
            text = io.TextIOWrapper(stream, self.encoding, self.errors, newline="")
            # In pieces, as a buffer of the full size would be allocated for every small file.
            pieces = iter(partial(text.read, _PIECE), "")
            return "".join(islice(pieces, characters // _PIECE + 1))[:characters].lstrip("\ufeff")

    def lines(self, cut: bool = False) -> Iterator[str]:
        """Lines with their ends. A lone carriage return ends one only where the first line ends so.

        A line past the limit is an error. With `cut`, it loses its middle, and so keeps the cells around it.
        """
        newline = "" if re.match(r"[^\r\n]*\r+[^\r\n]", self.read(_PIECE)) else "\n"
        with self.source.open() as stream:
            text = io.TextIOWrapper(stream, self.encoding, self.errors, newline=newline)
            pieces = iter(partial(text.readline, limits.DOCUMENT_CHARACTERS + 1), "")
            for number, line in enumerate(pieces, 1):
                if len(line) > limits.DOCUMENT_CHARACTERS:
                    if not cut:
                        raise limits.too_long(f"Line {number:,}")
                    end = line
                    while not end.endswith(("\n", "\r")) and (piece := next(pieces, "")):
                        end = end[-_KEPT:] + piece
                    line = line[:_KEPT].rstrip('"\\') + limits.CUT_MARK + end[-_KEPT:].lstrip('"')
                # Files that were joined end to end keep their byte-order marks.
                yield line.lstrip("\ufeff")


def open_text(source: Source, encoding: str | None, log: Log) -> TextFile:
    """In the given encoding, or else in the one that chardet names."""
    import chardet

    source.check_unpacked_size()
    if encoding:
        return TextFile(source, _codec(encoding), "strict")
    # Lines of plain ASCII say nothing about an encoding, and the first accent may come late. They are taken
    # out by fours of bytes, which keeps wide characters whole.
    blocks = (block for place, block in enumerate(source.blocks()) if not (place and block.isascii()))
    sample = b"".join(
        _ASCII_LINES.sub(lambda run: b"\n" * (len(run[0]) % 4), block) for block in islice(blocks, 2)
    )
    found = chardet.detect(sample, include_encodings=["ascii", *ENCODINGS, *_UNICODE], compat_names=False)
    if not (name := found["encoding"]):
        raise MBayError("It holds binary data, not text. Export it as CSV, xlsx or plain text.")
    if name in ("ascii", "utf-8-sig"):
        name = "utf-8"
    if name not in ("utf-8", "utf-16", "utf-32"):  # the last two have a byte-order mark
        example = re.search(r"\w{0,20}[^\0-\x7f].*", sample[:_PIECE].decode(name, "replace") + "…")
        log.warn(
            source.name,
            f"It is not UTF-8 and was read as {name}. If {quoted(example[0].strip() if example else '')} "
            "looks wrong, set the encoding (--encoding).",
        )
    return TextFile(source, name, "replace")


def _codec(encoding: str) -> str:
    try:
        b"    ".decode(encoding, errors="replace")
    except (LookupError, ValueError) as error:
        message = f"There is no encoding {encoding!r}. Try utf-8, cp1252, cp1251, shift_jis or gb18030."
        raise Question(message, "encoding") from error
    return codecs.lookup(encoding).name
