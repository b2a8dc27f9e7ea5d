"""References with a tag before each field: RIS, Web of Science, PubMed and EndNote."""

import re
from collections.abc import Iterator
from itertools import chain

from mbay_core.errors import MBayError
from mbay_core.io.sources import Source

# Each dialect's line with a tag, and the tag that opens a record.
_DIALECTS = {
    "TY": re.compile(r"([A-Z][A-Z0-9])  ?-(?:\s|$)(.*)"),
    "PMID": re.compile(r"([A-Z]{2,4}) {0,2}- (.*)"),
    "PT": re.compile(r"([A-Z][A-Z0-9])(?:\s|$)(.*)"),
    "%0": re.compile(r"(%\S) (.*)"),
}
# The first of the tags that a record has gives the column.
_COLUMNS = {
    "title": "TI T1 %T",
    "abstract": "AB N2 %X",
    "date": "PY Y1 %D EY DP DA",
    "authors": "AU A1 %A",
    "publication": "JF JT T2 JO %J SO",
    "keywords": "KW DE OT MH %K",
    "doi": "DO DI %R",
    "record": "UT PMID AN ID",
}
_LISTS = ("AU", "A1", "%A", "KW", "OT", "MH", "%K")  # each of their lines is an item


def references(source: Source) -> Iterator[dict[str, str]]:
    """Yield each reference. Its text is the title with the abstract."""
    for fields in _records(source):
        row = {}
        for column, tags in _COLUMNS.items():
            tag = next((tag for tag in tags.split() if any(fields.get(tag, ()))), "")
            row[column] = ("; " if tag in _LISTS else " ").join(fields.get(tag, ()))
        year = re.search(r"\d{4}", row["date"])
        yield {"text": f"{row['title']}\n{row.pop('abstract')}", **row, "date": year[0] if year else ""}


def _records(source: Source) -> Iterator[dict[str, list[str]]]:
    lines = (line.rstrip() for line in source.lines() if line.strip())
    for first in lines:
        if first.startswith("PT\t"):  # Web of Science's other export: a table whose header has the tags
            rows = (zip(first.split("\t"), line.split("\t"), strict=False) for line in lines)
            return ({tag: [cell] for tag, cell in row} for row in rows)
        for opening, tagged in _DIALECTS.items():
            if (found := tagged.fullmatch(first)) and found[1] == opening:
                return _tagged_records(chain([first], lines), tagged, opening)
    raise MBayError("It holds no references in RIS or in Web of Science's format. Export it again as RIS.")


def _tagged_records(
    lines: Iterator[str], tagged: re.Pattern[str], opening: str
) -> Iterator[dict[str, list[str]]]:
    fields: dict[str, list[str]] = {}
    tag = ""
    for line in lines:
        if found := tagged.fullmatch(line):
            tag, line = found.groups()
            if tag == opening and fields:
                yield fields
                fields = {}
        fields.setdefault(tag, []).append(line.strip())
    yield fields
