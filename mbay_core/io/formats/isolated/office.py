"""The text of Word, PowerPoint, OpenDocument and RTF files, with tracked changes accepted."""

import io
import re
from collections.abc import Iterator

from lxml import etree
from striprtf.striprtf import rtf_to_text

from mbay_core.errors import MBayError
from mbay_core.io import limits
from mbay_core.io.formats.isolated.markup import drop, xml_elements

_OFFICE_MARKS = {"p": "\n", "br": "\n", "cr": "\n", "tab": "\t", "noBreakHyphen": "-"}
_OPEN_DOCUMENT_MARKS = {"p": "\n", "h": "\n", "line-break": "\n", "tab": "\t", "s": " "}


def word_parts(content: bytes) -> Iterator[str]:
    """Yield the paragraphs, tables and text boxes, then endnotes and footnotes."""
    for part in _parts(content, r"word/(document\d?|footnotes|endnotes)\.xml"):
        yield _office_text(part)


def powerpoint_parts(content: bytes) -> Iterator[str]:
    """Yield the slides, then the speaker's notes."""
    for pattern in (r"ppt/slides/[^/]+\.xml", r"ppt/notesSlides/[^/]+\.xml"):
        yield from map(_office_text, _parts(content, pattern))


def open_document_parts(content: bytes) -> Iterator[str]:
    for part in _parts(content, r"content\.xml"):
        drop(part, "tracked-changes annotation note-citation binary-data scripts desc page-number")
        for mark in part.iter(*(f"{{*}}{name}" for name in _OPEN_DOCUMENT_MARKS)):
            mark.text = _OPEN_DOCUMENT_MARKS[etree.QName(mark).localname] + (mark.text or "")
        for note in part.iter("{*}note"):
            note.tail = f"\n{note.tail or ''}"
        yield "".join(part.itertext())


def rtf_parts(content: bytes) -> Iterator[str]:
    if not content.rstrip(b"\0\x1a \t\r\n").endswith(b"}"):
        raise MBayError("It is damaged or cut short. Get a new copy.")
    text = rtf_to_text(content.decode("cp1252", "replace"), errors="replace")
    # RTF writes an emoji as two halves, and the library ends each cell of a table with a bar.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    yield re.sub(r"(?m)^.*\|$", lambda row: row[0][:-1].replace("|", "\n"), text).strip("\0")


def _parts(content: bytes, pattern: str) -> Iterator[etree._Element]:
    archive = limits.open_zip(io.BytesIO(content))
    if "encrypted-package" in archive.namelist():
        raise MBayError("It is protected by a password. Save a copy without one.")
    for name in sorted(filter(re.compile(pattern).fullmatch, archive.namelist()), key=limits.natural_order):
        if archive.getinfo(name).file_size > limits.WHOLE_FILE_BYTES:
            raise limits.too_long("It")
        with limits.open_member(archive, archive.getinfo(name)) as stream:
            yield from xml_elements(stream)


def _office_text(part: etree._Element) -> str:
    drop(part, "Fallback moveFrom pPr lstStyle fld")  # second copies of text, tab stops, slide numbers
    pieces = part.iter("{*}t", *(f"{{*}}{name}" for name in _OFFICE_MARKS))
    text = "".join(_OFFICE_MARKS.get(etree.QName(piece).localname) or piece.text or "" for piece in pieces)
    return text.strip()
