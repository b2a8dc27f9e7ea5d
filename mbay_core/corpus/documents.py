"""The text of PDF, Word, HTML and plain text files, as one document or as one a line or paragraph."""

from __future__ import annotations

import io
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import pairwise

from mbay_core.corpus import limits
from mbay_core.corpus.corpus import Layout, Log
from mbay_core.corpus.markup import html_text, word_text, xml_elements
from mbay_core.corpus.options import TextUnit
from mbay_core.corpus.sources import Source, open_member, open_zip
from mbay_core.corpus.tables import Record, Table, grid_table
from mbay_core.corpus.text_file import TextFile, open_text
from mbay_core.errors import MBayError, listing

_PDFIUM = threading.Lock()  # the library crashes when two threads use it
_FRONT_MATTER = re.compile(r"---\n(?:[\w-]+:.*\n)(?:.*\n){0,100}?---\n")

_SAMPLE = 200_000


def document_text(source: Source, format: str, encoding: str | None, log: Log) -> str:
    if format == "pdf":
        with _PDFIUM:
            return _pdf_text(source, log)
    if format == "docx":
        return _joined(_docx_pieces(source))
    text = whole_text(open_text(source, encoding, log))
    if format == "markdown":
        from markdown_it import MarkdownIt

        front = _FRONT_MATTER.match(text)
        text = MarkdownIt().enable(["table", "strikethrough"]).render(text[front.end() if front else 0 :])
    return text if format == "text" else html_text(text)


def whole_text(file: TextFile) -> str:
    return re.sub(r"\r\n?", "\n", _joined([file.read(limits.DOCUMENT_CHARACTERS + 2)]))


def _joined(pieces: Iterable[str]) -> str:
    text = io.StringIO()
    for piece in pieces:
        text.write(piece)
        if text.tell() > limits.DOCUMENT_CHARACTERS:
            raise limits.too_long("Its text")
    return text.getvalue()


def _docx_pieces(source: Source) -> Iterator[str]:
    """Paragraphs, tables and text boxes, then footnotes, as they read with tracked changes accepted."""
    archive = open_zip(io.BytesIO(source.whole()))
    pattern = re.compile(r"word/(document\d?|footnotes|endnotes)\.xml")
    members = [member for member in archive.infolist() if pattern.fullmatch(member.filename)]
    if not members:
        raise MBayError("It is damaged: its text is missing. Open it and save it again.")
    for member in sorted(members, key=lambda member: member.filename):
        if member.file_size > limits.WHOLE_FILE_BYTES:
            raise limits.too_long("It")
        with open_member(archive, member) as stream:
            yield from map(word_text, xml_elements(stream, re.sub(r"word/|\d?\.xml", "", member.filename)))


def _pdf_text(source: Source, log: Log) -> str:
    import pypdfium2 as pdfium

    blank: list[int] = []

    def pages(pdf: pdfium.PdfDocument) -> Iterator[str]:
        for number in range(len(pdf)):
            with closing(pdf[number]) as page, closing(page.get_textpage()) as layer:
                text = layer.get_text_range()
            if not text.strip():
                blank.append(number + 1)
            # The library marks a hyphen that only breaks a word at the end of a line.
            yield re.sub("[\x02\ufffe]", "", text).replace("\r\n", "\n") + "\n"

    try:
        with closing(pdfium.PdfDocument(source.whole())) as pdf:
            text = _joined(pages(pdf))
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise MBayError("It is protected by a password. Save a copy without one.") from error
        raise MBayError("It is not a PDF, or it is damaged or cut short. Get a new copy.") from error
    if not text.strip():
        raise MBayError("It has no text layer, so it is probably scanned. Run it through OCR first.")
    if blank:
        log.warn(source.name, f"Some pages have no text and may be scanned ({listing(blank)}).")
    return text


def text_table(file: TextFile, unit: TextUnit, log: Log) -> Table:
    if unit == "auto":
        sample = file.read(_SAMPLE).strip()
        unit = "paragraph" if _has_paragraphs(sample) else "line"
        if len(sample.splitlines()) > 1:
            log.warn(
                file.source.name, f"Each {unit} was taken for one document. You can choose (--text-unit)."
            )
    records = _lines if unit == "line" else _paragraphs
    return grid_table(
        lambda: records(file), log.begin(Layout(file.source.name, "text", file.encoding)), 0, log
    )


def _has_paragraphs(sample: str) -> bool:
    """Whether empty lines separate documents: they are frequent, or lines break within sentences."""
    lines = [line.strip() for line in re.split(r"\r*\n|\r", sample)]
    gaps = sum(bool(line) and not following for line, following in pairwise(lines))
    breaks = [line for line, following in pairwise(lines) if line and following]
    if not gaps or not breaks:
        return False
    wrapped = sum(55 <= len(line) <= 100 and line[-1] not in '.!?。！？"”' for line in breaks)
    return (gaps >= 3 and len(breaks) <= 8 * gaps) or (
        wrapped > 0.7 * len(breaks) and len(breaks) <= 30 * gaps
    )


def _lines(file: TextFile) -> Iterator[Record]:
    return ((number, [line]) for number, line in enumerate(file.lines(), 1))


def _paragraphs(file: TextFile) -> Iterator[Record]:
    lines: list[str] = []
    number = size = 0
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            lines.append(line.rstrip())
            size += len(line)
            if size > limits.DOCUMENT_CHARACTERS:
                raise limits.too_long(f"The paragraph at line {number:,}")
        elif lines:
            yield number, ["\n".join(lines)]
            lines, size = [], 0
    yield number, ["\n".join(lines)]
