"""Plain text as a document a line or a paragraph."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from mbay_core.errors import quoted
from mbay_core.io.corpus import Layout, Log
from mbay_core.io.options import TextUnit
from mbay_core.io.tables.grid import Record, Table, grid_table
from mbay_core.io.text_file import TextFile

_SAMPLE_CHARACTERS = 200_000
_FIELD = re.compile(r"""\W?\d[\d./-]{5,9}\b|\W?\d\d?:\d\d|[\w"-]{1,20} ?[:=]\s?\S|[<{}\[\]]|%\w """)


def text_table(file: TextFile, unit: TextUnit, log: Log) -> Table:
    name = file.source.name
    if unit == "auto":
        lines = [line.strip() for line in file.read(_SAMPLE_CHARACTERS).strip().split("\n")]
        unit = "paragraph" if _has_paragraphs(lines) else "line"
        if len(lines) > 1:
            log.warn(name, f"Each {unit} was taken for one document. You can choose (--text-unit).")
        if len(fields := list(filter(_FIELD.match, lines))) > max(2, sum(map(bool, lines)) / 2):
            log.warn(
                name,
                f"It looks like records in a format that is not known, as in {quoted(fields[0])}: times and "
                "names of fields will count as text. Export it as CSV, or name a separator (--separator).",
            )

    def records() -> Iterator[Record]:
        texts: Iterator[str] = map(str.rstrip, file.lines())
        if unit == "paragraph":
            texts = ("\n".join(run) for _, run in groupby(texts, bool))
        return enumerate(([text] for text in texts), 1)

    return grid_table(records, log.begin(Layout(name, "text", file.encoding)), 0, log)


def _has_paragraphs(lines: list[str]) -> bool:
    """Return whether empty lines separate documents: they are frequent, or lines break within sentences."""
    gaps = sum(bool(line) and not following for line, following in pairwise(lines))
    breaks = [line for line, following in pairwise(lines) if line and following]
    wrapped = sum(55 <= len(line) <= 100 and line[-1] not in '.!?。！？"”' for line in breaks)
    are_frequent = gaps >= 3 and 0 < len(breaks) <= 8 * gaps
    return are_frequent or (wrapped > 0.7 * len(breaks) and len(breaks) <= 30 * gaps)
