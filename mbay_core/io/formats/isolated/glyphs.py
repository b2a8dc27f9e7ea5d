"""A page's text from the glyphs that it paints, for scripts that are shaped or run from right to left.

pdfminer gives each glyph's position and letters. Where glyphs are merged or reordered, as in Indic syllables,
browsers and office programs wrap them in a span whose ActualText has the letters as typed.
"""

import io
import math
import re
import unicodedata
from bisect import bisect
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pdfminer.pdfdevice import PDFTextDevice
from pdfminer.pdffont import PDFUnicodeNotDefined
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.utils import decode_text

# Distances, in units of the font's size.
_WORD_GAP = 0.17  # a wider gap between glyphs is a space
_GAP_AMONG_SPACES = 0.4  # the same, in a line that paints its spaces
_STEP_BACK = 3.0  # further than a vowel sign reaches, so another word
_MARK_OFFSET = 0.15  # from where a right-to-left mark is painted to its middle
_LINE_GAP = 0.7  # a larger step up or down starts a new line

_INDIC = re.compile("[\u0900-\u0dff]")
_PRESENTATION_FORMS = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]+")
# Over a line's directions: R right to left, L left to right, N a digit, S what joins digits, - the rest.
_DIRECTIONS = {"R": "R", "AL": "R", "L": "L", "EN": "N", "AN": "N", "CS": "S", "ES": "S", "ET": "S"}
_LEFT_TO_RIGHT = re.compile(r"N*L(?:[^R]*[LN])?|N(?:S?N)*")
_RIGHT_TO_LEFT = re.compile(r"R(?:[^L]*R)?")
_INVISIBLE = 3  # how OCR paints its text


@dataclass
class _Cluster:
    text: str
    left: float
    right: float
    baseline: float
    size: float

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2


class ShapedPages(PDFTextDevice):
    def __init__(self, content: bytes) -> None:
        super().__init__(PDFResourceManager())
        self._pages = PDFPage.get_pages(io.BytesIO(content))
        self._next = 0
        self._outer: list[Any] = []

    def text(self, number: int) -> tuple[str, bool]:
        """Return a page's text, and whether its letters may be wrong. Pages must be asked for in order."""
        self._clusters: list[_Cluster] = []
        self._spans: list[tuple[int, Any]] = []
        self._spelled_out = False
        self._unmapped: set[int] = set()
        try:
            while self._next <= number:
                page, self._next = next(self._pages), self._next + 1
            PDFPageInterpreter(self.rsrcmgr, self).process_page(page)
        except MemoryError:
            raise
        except Exception:  # PDFium mends more faults in a file than pdfminer does
            return "", True
        text = _page_text(self._clusters)
        # One nameless glyph that is painted twice in a row is the stroke that stretches Arabic words.
        if len(self._unmapped) == 1 and re.search("[\u0620-\u06d3]\ufffd{2}", text):
            text = text.replace("\ufffd", "")
        return text, not text or (len(_INDIC.findall(text)) > 50 and not self._spelled_out)

    def render_string(self, textstate: Any, *arguments: Any) -> None:
        self._spelled_out |= textstate.render == _INVISIBLE
        super().render_string(textstate, *arguments)

    def render_char(
        self, matrix: Any, font: Any, size: float, scaling: float, rise: float, cid: int, *_: Any
    ) -> float:
        text = "\ufffd"
        with suppress(PDFUnicodeNotDefined):
            text = font.to_unichr(cid)
        advance = font.char_width(cid) * size * scaling
        if not advance and text in ("\0", "\ufffd"):
            text = ""  # some fonts paint a letter's dots apart from it
        elif text == "\ufffd":
            self._unmapped.add(cid)
        a, b, c, d, x, y = matrix
        # Measured along the line, however the page is turned.
        height = math.hypot(c, d) or 1
        start = (x * d - y * c) / height
        left, right = sorted((start, start + advance * (a * d - b * c) / height))
        self._clusters.append(_Cluster(text, left, right, (x * c + y * d) / height, abs(size) * height))
        return advance

    def begin_tag(self, tag: Any, props: Any = None) -> None:
        self._spans.append(
            (len(self._clusters), props.get("ActualText") if isinstance(props, dict) else None)
        )

    def end_tag(self) -> None:
        start, typed = self._spans.pop() if self._spans else (0, None)
        if isinstance(typed, bytes) and (glyphs := self._clusters[start:]):
            base = max(glyphs, key=lambda glyph: glyph.right - glyph.left)
            spacing = [glyph for glyph in glyphs if glyph.right > glyph.left] or glyphs
            left, right = min(glyph.left for glyph in spacing), max(glyph.right for glyph in spacing)
            self._clusters[start:] = [_Cluster(decode_text(typed), left, right, base.baseline, base.size)]
            self._spelled_out = True

    def begin_figure(self, name: str, bbox: Any, matrix: Any) -> None:
        self._outer = [*self._outer, self.ctm]

    def end_figure(self, name: str) -> None:
        self.ctm = self._outer.pop()  # pdfminer leaves a form's matrix in force


def _page_text(clusters: list[_Cluster]) -> str:
    """Lines stay in the order in which they were painted, which follows the columns."""
    lines: list[list[_Cluster]] = []
    for cluster in clusters:
        first = lines[-1][0] if lines else cluster
        steps = abs(cluster.baseline - first.baseline) > _LINE_GAP * max(cluster.size, first.size)
        if not lines or (steps and (_is_blank(cluster) or not _is_mark(cluster))):
            lines.append([])
        lines[-1].append(cluster)
    directions = [_direction(cluster.text) for cluster in clusters]
    from_right = directions.count("R") > directions.count("L")
    text = "\n".join(" ".join(_line_text(line, from_right).split()) for line in lines)
    text = _PRESENTATION_FORMS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]), text)
    return text.replace("\u0640", "").strip()  # the stroke that stretches Arabic words to fill a line


def _line_text(line: list[_Cluster], from_right: bool) -> str:
    # Spaces count by their position: where a font lacks some letters, each font's part is painted by itself.
    spaces = sorted(cluster.middle for cluster in line if cluster.text and _is_blank(cluster))
    line = [cluster for cluster in line if not _is_blank(cluster)]
    if not any(_direction(cluster.text) == "R" for cluster in line):
        return "".join(_spaced(line, spaces))
    letters = sorted((cluster for cluster in line if not _is_mark(cluster)), key=lambda each: each.middle)
    for mark in filter(_is_mark, line):
        middle = mark.middle + _MARK_OFFSET * mark.size
        min(letters, key=lambda letter: max(letter.left - middle, middle - letter.right)).text += mark.text
    pieces = _spaced(letters, spaces)
    directions = "".join(map(_direction, pieces))
    stretches = [found.span() for found in _RIGHT_TO_LEFT.finditer(directions)]
    for start, end in [(0, len(pieces))] if from_right else stretches:
        for run in _LEFT_TO_RIGHT.finditer(directions, start, end):
            pieces[run.start() : run.end()] = reversed(pieces[run.start() : run.end()])
        pieces[start:end] = reversed(pieces[start:end])
    return "".join(pieces)


def _spaced(line: list[_Cluster], spaces: list[float]) -> list[str]:
    gap = _GAP_AMONG_SPACES if spaces else _WORD_GAP
    pieces: list[str] = []
    last = None  # the cluster that reaches furthest in this word
    for cluster in line:
        if (
            last
            and not _is_mark(cluster)
            and (
                bisect(spaces, last.middle) < bisect(spaces, cluster.middle)
                or not -_STEP_BACK < (cluster.left - last.right) / (cluster.size or 1) < gap
            )
        ):
            pieces.append(" ")
            last = None
        pieces.append(cluster.text)
        last = last if last and last.right >= cluster.right else cluster
    return pieces


def _is_blank(cluster: _Cluster) -> bool:
    """A space with a mark is blank too: LibreOffice writes one where another font paints the mark."""
    return not cluster.text or (cluster.text[0].isspace() and _is_mark(cluster))


def _is_mark(cluster: _Cluster) -> bool:
    return all(unicodedata.category(letter)[0] == "M" for letter in cluster.text.strip())


def _direction(text: str) -> str:
    found = (_DIRECTIONS.get(unicodedata.bidirectional(letter)) for letter in text)
    return next(filter(None, found), "-")
