"""Files to parallel text: a column for each language."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from functools import partial

import pandas as pd

from mbay_core._errors import MBayError
from mbay_core.corpus import _limits
from mbay_core.corpus._aligned import aligned_chunks, group_aligned
from mbay_core.corpus._formats import format_by_name, format_of
from mbay_core.corpus._log import Log, listing, plain_errors
from mbay_core.corpus._open_tables import TABLE_FORMATS, open_tables
from mbay_core.corpus._options import ReadOptions
from mbay_core.corpus._parallel_tables import NotParallel, parallel_chunks
from mbay_core.corpus._sources import Paths, Source, find_sources
from mbay_core.corpus._tmx import tmx_chunks
from mbay_core.text._languages import language_code

# What OPUS packs beside the text.
_COMPANIONS = ("readme", "license", "licence")
_COMPANION_SUFFIXES = (".ids", ".xml", ".scores", ".bib")


def read_parallel(
    paths: Paths,
    languages: Collection[str] | None = None,
    *,
    chunk_rows: int = _limits.CHUNK_ROWS,
    warn: Callable[[str], None] | None = None,
) -> Iterator[pd.DataFrame]:
    """Chunks with a column for each language code ("" for a gap), and `doc` if the file has it.

    `attrs["source"]` names the file. One with fewer than two of `languages` gives nothing. A broken file
    stops the reading: nobody should train for an hour on less than they think.
    """
    log = Log(warn)
    wanted = None if languages is None else {language_code(name) or name for name in languages}
    with ExitStack() as opened:
        found = find_sources(paths, log, opened)
        sources = [source for source in found if not _is_companion(source)] or found
        skipped = []
        groups = group_aligned([source for source in sources if format_by_name(source) in (None, "text")])
        for source in sources:
            read: Callable[[], Iterator[pd.DataFrame]]
            if group := groups.get(source.name):
                if source is not next(iter(group.values())):
                    continue
                name, read = (
                    " + ".join(file.name for file in group.values()),
                    partial(aligned_chunks, group, wanted, log),
                )
            else:
                name, read = source.name, partial(_file_chunks, source, wanted, log)
            try:
                with plain_errors():
                    yield from _sliced(read(), name, chunk_rows)
            except MBayError as error:
                if not (isinstance(error, NotParallel) and source.folders):
                    raise MBayError(f"{name}: {error}") from error
                skipped.append((name, error))
    if skipped and len(skipped) == len(sources):
        raise MBayError(f"No parallel text was found. {skipped[0][0]}: {skipped[0][1]}")
    if skipped:
        log.warn(
            "", f"Files that hold no parallel text were skipped: {listing(name for name, _ in skipped)}."
        )


def _is_companion(source: Source) -> bool:
    stem = source.plain_name.lower().removesuffix(".txt").removesuffix(".md")
    return stem in _COMPANIONS or source.suffix in _COMPANION_SUFFIXES


def _file_chunks(source: Source, wanted: set[str] | None, log: Log) -> Iterator[pd.DataFrame]:
    named = format_by_name(source)
    if named not in (*TABLE_FORMATS, "tmx", "text", "zip"):
        raise NotParallel(
            "It is no table, TMX file or one of a set of line-aligned files. Give such files together, "
            "each named after its language, as corpus.en and corpus.de."
        )
    format = format_of(source)
    if format == "tmx":
        yield from tmx_chunks(source, wanted)
        return
    for table in open_tables(source, format, ReadOptions(), log):
        yield from parallel_chunks(table, wanted, log)


def _sliced(chunks: Iterator[pd.DataFrame], source: str, rows: int) -> Iterator[pd.DataFrame]:
    for chunk in chunks:
        for start in range(0, len(chunk), rows):
            piece = chunk.iloc[start : start + rows].reset_index(drop=True)
            piece.attrs["source"] = source
            yield piece
