"""Plain text as a document a line or a paragraph."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from mbay_core.errors import quoted
from mbay_core.io import limits
from mbay_core.io.corpus import Layout, Log
from mbay_core.io.options import TextUnit
from mbay_core.io.tables.grid import Record, Table, grid_table
from mbay_core.io.text_file import TextFile

_SAMPLE = 200_000
_FIELD = re.compile(r"""\s*(?:\W?\d[\d./-]{5,9}\b|\W?\d\d?:\d\d|[\w"-]{1,20} ?[:=] |[<{}\[\]]|%\w )""")


def text_table(file: TextFile, unit: TextUnit, log: Log) -> Table:
    if unit == "auto":
        sample = file.read(_SAMPLE).strip()
        unit = "paragraph" if _has_paragraphs(sample) else "line"
        if len(sample.splitlines()) > 1:
            log.warn(
                file.source.name, f"Each {unit} was taken for one document. You can choose (--text-unit)."
            )
        lines = list(filter(str.strip, sample.splitlines()))
        if len(fields := list(filter(_FIELD.match, lines))) > max(2, len(lines) / 2):
            log.warn(
                file.source.name,
                f"It looks like records in a format that is not known, as in {quoted(fields[0])}: times and "
                "names of fields will count as text. Export it as CSV, or name a separator (--separator).",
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
    return ((number, [line]) for number, line in enumerate(file.lines(cut=True), 1))


def _paragraphs(file: TextFile) -> Iterator[Record]:
    lines: list[str] = []
    number = size = 0
    for number, line in enumerate(file.lines(cut=True), 1):
        if line.strip():
            if size <= limits.DOCUMENT_CHARACTERS:
                lines.append(line.rstrip())
                size += len(lines[-1])
        elif lines:
            yield number, ["\n".join(lines)]
            lines, size = [], 0
    yield number, ["\n".join(lines)]
