"""Bytes to text."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

from mbay_core.corpus import limits
from mbay_core.corpus.corpus import Log, Question
from mbay_core.corpus.sources import Source
from mbay_core.errors import MBayError, quoted

# What Windows, Excel and old Macs write. A short list keeps short files from being taken for exotic ones.
_LEGACY = {
    "cp1252": "Western (Windows)",
    "cp1250": "Central European (Windows)",
    "cp1251": "Cyrillic (Windows)",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp874": "Thai",
    "cp932": "Japanese (Shift-JIS)",
    "euc_jis_2004": "Japanese (EUC)",
    "gb18030": "Chinese (GB18030)",
    "big5hkscs": "Chinese (Big5)",
    "cp949": "Korean",
    "iso8859-2": "Central European (ISO)",
    "iso8859-5": "Cyrillic (ISO)",
    "koi8-r": "Cyrillic (KOI8)",
    "cp866": "Cyrillic (DOS)",
    "cp850": "Western (DOS)",
    "mac_roman": "Western (Mac)",
}
ENCODING_NAMES = {"utf-8": "UTF-8", "utf-16": "UTF-16", **_LEGACY}
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_SAMPLE = 65_536
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1e]")
_FOREIGN_STRETCH = re.compile(rb"[\x80-\xff][^\r\n]*")
_DECLARED = re.compile(rb"""(?i)<meta[^>]+charset=["']?([\w-]+)""")
_DOUBLY_ENCODED = re.compile("Ã[¤¶¼©¨§±³¡Ÿ]|â€[™œ“”]|Ð[°µ¸¾]Ð")
_STRAY_BYTES = "mbay-stray-bytes"


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return bytes(error.object[error.start : error.end]).decode("cp1252", errors="replace"), error.end


codecs.register_error(_STRAY_BYTES, _as_cp1252)


@dataclass(frozen=True)
class TextFile:
    source: Source
    encoding: str
    errors: str = "strict"

    def read(self, characters: int) -> str:
        """At most so many characters from the start, with line ends as they are."""
        with self.source.open() as stream:
            text = io.TextIOWrapper(stream, self.encoding, self.errors, newline="")
            # In pieces, as a buffer of the full size would be allocated for every small file.
            pieces = iter(partial(text.read, _SAMPLE), "")
            return "".join(islice(pieces, characters // _SAMPLE + 1))[:characters].lstrip("\ufeff")

    def lines(self) -> Iterator[str]:
        """Lines with their ends. A lone carriage return ends one only where the first line ends so."""
        newline = "" if re.match(r"[^\r\n]*\r+[^\r\n]", self.read(_SAMPLE)) else "\n"
        with self.source.open() as stream:
            text = io.TextIOWrapper(stream, self.encoding, self.errors, newline=newline)
            for number, line in enumerate(
                iter(partial(text.readline, limits.DOCUMENT_CHARACTERS + 1), ""), 1
            ):
                if len(line) > limits.DOCUMENT_CHARACTERS:
                    raise limits.too_long(f"Line {number:,}")
                # Files that were joined end to end keep their byte-order marks.
                yield line.lstrip("\ufeff")


def open_text(source: Source, encoding: str | None, log: Log) -> TextFile:
    """Find the encoding and check it against the whole file, so that reading cannot fail halfway."""
    head = source.head(_SAMPLE)
    known = _marked(head) or (_codec(encoding) if encoding else _unmarked_utf16(head))
    if _CONTROL.subn("", start := head.decode(known or "latin-1", errors="replace"))[1] > 1 + len(start) / 20:
        raise MBayError("It holds binary data, not text. Export it as CSV, xlsx or plain text.")
    fault = _first_fault(source, known or "utf-8")
    if fault is None:
        file = TextFile(source, known or "utf-8")
    elif encoding:
        message = f"It is not valid {known} at byte {fault:,}. Set another encoding (--encoding)."
        raise Question(message, "encoding")
    elif known not in (None, "utf-8"):
        raise MBayError(
            f"It is not valid {known} at byte {fault:,}, so damaged or cut short. Get a new copy."
        )
    else:
        file = _guess(source, head, log)
    if garbled := _DOUBLY_ENCODED.search(head.decode(file.encoding, errors="replace")):
        log.warn(
            source.name,
            f"Letters look garbled, as in {quoted(garbled[0])}. The file may have been opened in the wrong "
            "encoding and saved again; the original would give better results.",
        )
    return file


def _marked(head: bytes) -> str | None:
    if head.startswith(codecs.BOM_UTF8):
        return "utf-8"
    return next((name for mark, name in _MARKS.items() if head.startswith(mark)), None)


def _codec(encoding: str) -> str:
    try:
        b"    ".decode(encoding, errors="replace")
    except (LookupError, ValueError) as error:
        message = f"There is no encoding {encoding!r}. Try utf-8, cp1252, cp1251, shift_jis or gb18030."
        raise Question(message, "encoding") from error
    name = codecs.lookup(encoding).name
    return {"utf-16": "utf-16-le", "utf-32": "utf-32-le", "shift_jis": "cp932"}.get(name, name)


def _unmarked_utf16(head: bytes) -> str | None:
    # Spaces, digits and line ends have a zero byte, always on the same side.
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) < 2 + len(head) / 100 or min(even, odd) > max(even, odd) / 3:
        return None
    return "utf-16-be" if even > odd else "utf-16-le"


def _first_fault(source: Source, encoding: str) -> int | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    done = 0
    try:
        for block in source.blocks():
            decoder.decode(block)
            done += len(block)
        decoder.decode(b"", final=True)
    except UnicodeError as error:
        return done + getattr(error, "start", 0)
    return None


def _guess(source: Source, head: bytes, log: Log) -> TextFile:
    import chardet

    proper = stray = 0
    sample = bytearray()
    for block in source.blocks():
        text = block.decode(errors="replace")
        stray += (faults := text.count("\ufffd"))
        proper += len(text) - len(text.encode("ascii", errors="ignore")) - faults
        if len(sample) < _SAMPLE and not block.isascii():
            sample += b"\n".join(line for line in block.splitlines() if not line.isascii())
    # Chinese and Japanese encodings form valid UTF-8 by chance for a third of their bytes.
    if _marked(head) or proper >= 2 * stray or _has_utf8_lines(bytes(sample)):
        log.warn(
            source.name, "It is UTF-8 with some invalid bytes, which were read as cp1252. Check its accents."
        )
        return TextFile(source, "utf-8", _STRAY_BYTES)
    guesses = chardet.detect_all(
        bytes(sample[:_SAMPLE]), ignore_threshold=True, include_encodings=_LEGACY, compat_names=False
    )
    names = [guess["encoding"] for guess in guesses if guess["encoding"]]
    for name in [*_declared(head), *names[:3]]:
        if _first_fault(source, name) is None:
            stretch = _FOREIGN_STRETCH.search(sample)
            start = sample.rfind(b" ", 0, stretch.start()) + 1 if stretch else 0
            example = sample[start : start + 200].decode(name, errors="ignore").split("\n")[0]
            log.warn(
                source.name,
                f"It is not UTF-8 and was read as {name}. If {quoted(example)} looks wrong, set the encoding "
                "(--encoding).",
            )
            return TextFile(source, name)
    raise MBayError("Its encoding cannot be told. Set the encoding (--encoding), or save the file as UTF-8.")


def _has_utf8_lines(sample: bytes) -> bool:
    """Whether a good share of the lines is clean UTF-8, as when two exports were joined."""
    lines = sample[:_SAMPLE].decode(errors="replace").split("\n")
    clean = sum("\ufffd" not in line and len(line) > 20 for line in lines)
    return clean > len(lines) / 5


def _declared(head: bytes) -> list[str]:
    found = _DECLARED.search(head)
    try:
        name = _codec(found[1].decode()) if found else "utf-8"
    except Question:
        return []
    # Browsers take these names for their larger successors, and pages rely on it.
    wider = {"iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030", "gbk": "gb18030"}
    return [] if name.startswith("utf") else [wider.get(name, name)]
