"""The text of a PDF's pages, with a warning where its text layer cannot be trusted.

PDFium is fast and reads most scripts. It reverses or cuts the words of those that are shaped or run from
right to left, so such pages are put together from their glyphs.
"""

import ctypes
import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing

import pypdfium2 as pdfium

from mbay_core.errors import MBayError, listing, quoted
from mbay_core.io.formats.isolated.glyphs import ShapedPages

_PROBES = 60  # characters of a page whose font is looked at
_DAMAGED = 0.02  # the share of lost letters or impossible words from which a page is reported
_UNREADABLE = 0.5  # the share of lost letters from which a page is left out
# Hebrew and Arabic up to Myanmar, then Khmer, and the presentation forms.
_SHAPED = re.compile("[\u0590-\u109f\u1780-\u17ff\ufb1d-\ufdff\ufe70-\ufefc]")
_LOST = re.compile("[\0\ufffd\ue000-\uefff]")
# These paint Indic letters in the places of Latin ones.
_LEGACY_FONT = re.compile(rb"(?i)kruti|devlys|chanakya|shree-?[a-z]{3}|sutonny|bamini|preeti|shusha")
_WAY_OUT = "Use the file that it was made from, or run it through OCR."


def pdf_pages(content: bytes) -> Iterator[object]:
    blank, damaged, lost = [], [], []
    example, pages, shaped = "", 0, None
    for pages, (text, unmapped) in enumerate(_pdfium_pages(content), 1):
        doubtful = False
        if _SHAPED.search(text):
            shaped = shaped or ShapedPages(content)
            rebuilt, doubtful = shaped.text(pages - 1)
            text = rebuilt or text
            unmapped = (len(_LOST.findall(text)) / len(text)) if rebuilt else unmapped
            doubtful |= _impossible_share(text) > _DAMAGED
        if not text.strip():
            blank.append(pages)
        elif unmapped > _UNREADABLE:
            lost.append(pages)
        else:
            text = _LOST.sub("", text)
            if doubtful or unmapped > _DAMAGED:
                damaged.append(pages)
                example = example or " ".join(text[:200].split())
            yield text
    if len(blank) == pages:
        raise MBayError("It has no text layer, so it is probably scanned. Run it through OCR first.")
    if len(blank) + len(lost) == pages:
        raise MBayError(
            f"Its text layer cannot be recovered: the fonts do not name their letters. {_WAY_OUT}"
        )
    if blank:
        yield {"warning": f"Some pages have no text and may be scanned ({listing(blank)})."}
    if lost:
        yield {"warning": f"Pages whose text cannot be recovered were left out ({listing(lost)}). {_WAY_OUT}"}
    if damaged:
        finding = f"The text layer of some pages looks damaged ({listing(damaged)}), as in {quoted(example)}."
        yield {"warning": f"{finding} {_WAY_OUT}"}


def _pdfium_pages(content: bytes) -> Iterator[tuple[str, float]]:
    """Yield each page's text, and the share of its characters that stand for no known letter."""
    try:
        pdf = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise MBayError("It is protected by a password. Save a copy without one.") from error
        raise
    with closing(pdf):
        for number in range(len(pdf)):
            with closing(pdf[number]) as page, closing(page.get_textpage()) as layer:
                count = layer.count_chars()
                probes = range(0, count, 1 + count // _PROBES)
                unmapped = sum(_is_unmapped(layer, index) for index in probes) / max(len(probes), 1)
                # The library marks a hyphen that only breaks a word at the end of a line.
                text = re.sub("[\x02\ufffe]", "", layer.get_text_range()).replace("\r\n", "\n")
            yield text, max(unmapped, len(_LOST.findall(text)) / max(len(text), 1))


def _is_unmapped(layer: pdfium.PdfTextPage, index: int) -> bool:
    font = ctypes.create_string_buffer(128)
    pdfium.raw.FPDFText_GetFontInfo(layer, index, font, len(font), None)
    return pdfium.raw.FPDFText_HasUnicodeMapError(layer, index) == 1 or bool(_LEGACY_FONT.search(font.value))


def _impossible_share(text: str) -> float:
    """Return the share of words that start with a vowel sign, or with a letter that only ends words."""
    starts = [word[0] for word in text.split() if len(word) > 1 and _SHAPED.match(word)]
    wrong = sum(start in "ةىےךםןףץ" or unicodedata.category(start)[0] == "M" for start in starts)
    return wrong / max(len(starts), 1)
