"""Files whose lines are translations of each other, such as corpus.en and corpus.de."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import PurePosixPath

import pandas as pd

from mbay_core._errors import MBayError
from mbay_core.corpus import _limits
from mbay_core.corpus._encodings import TextFile, open_text
from mbay_core.corpus._log import Log
from mbay_core.corpus._sources import Source
from mbay_core.corpus._tables import text_frame
from mbay_core.text._languages import language_code

Group = dict[str, Source]  # by language


def group_aligned(sources: list[Source]) -> dict[str, Group]:
    """For each file that has partners, its group: the files whose paths differ only in the language."""
    by_path: dict[PurePosixPath, Group] = defaultdict(dict)
    for source in sources:
        folder = PurePosixPath(source.name).parent
        if named := _split_name(source.plain_name):
            stem, code = named
            # NTREX and WMT call the English side "src" and the others "ref".
            by_path[folder / re.sub(r"\b(src|ref)\b", "", stem)].setdefault(code, source)
        elif folder_code := language_code(folder.name):
            by_path[folder.parent / source.plain_name].setdefault(folder_code, source)
    return {source.name: group for group in by_path.values() if len(group) > 1 for source in group.values()}


def aligned_chunks(group: Group, wanted: set[str] | None, log: Log) -> Iterator[pd.DataFrame]:
    sources = {code: source for code, source in group.items() if wanted is None or code in wanted}
    if len(sources) < 2:
        return
    files = {code: open_text(source, None, log) for code, source in sources.items()}
    _check_lengths(list(files.values()))
    rows = zip_longest(*(map(str.strip, file.lines()) for file in files.values()), fillvalue="")
    while batch := list(islice(filter(any, rows), _limits.CHUNK_ROWS)):
        yield text_frame(dict(zip(files, zip(*batch, strict=True), strict=True)))


def _split_name(name: str) -> tuple[str, str] | None:
    name = re.sub(r"(?i)\.(txt|text)$", "", name)
    for separator in "._-":
        stem, _, last = name.rpartition(separator)
        if code := language_code(last):
            return stem, code
    return None


def _check_lengths(files: list[TextFile]) -> None:
    """Empty lines at the end may be gaps or mere leftovers, so either way of counting may agree."""
    counts = [_count_lines(file) for file in files]
    if len({total for total, _ in counts}) > 1 and len({last for _, last in counts}) > 1:
        lengths = ", ".join(
            f"{file.source.name} has {total:,}" for file, (total, _) in zip(files, counts, strict=True)
        )
        raise MBayError(
            f"Line-aligned files need the same number of lines, but {lengths}. "
            "Look for a missing line, or a line break inside a sentence."
        )


def _count_lines(file: TextFile) -> tuple[int, int]:
    """The number of lines, and that of the last one with text."""
    total = last = 0
    for total, line in enumerate(file.lines(), 1):
        if line.strip():
            last = total
    return total, last
