"""Parallel text, a column a language: from tables, line-aligned files and translation memories."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from itertools import islice, zip_longest
from pathlib import PurePosixPath

import pandas as pd

from mbay_core.errors import MBayError, listing, quoted
from mbay_core.io import limits
from mbay_core.io.corpus import Log, plain_errors
from mbay_core.io.formats.dispatch import open_tables
from mbay_core.io.formats.isolated.markup import drop, xml_elements
from mbay_core.io.formats.recognise import TABLE_FORMATS, format_by_name, format_of
from mbay_core.io.options import ReadOptions
from mbay_core.io.sources import Paths, Source, find_sources
from mbay_core.io.tables.cells import column_language, filled, is_figure, mostly, name_words, prose_amount
from mbay_core.io.tables.grid import Table, text_frame
from mbay_core.io.text_file import TextFile, open_text
from mbay_core.text.languages import language_code

# What OPUS packs beside the text.
_COMPANIONS = ("readme", "license", "licence")
_COMPANION_SUFFIXES = (".ids", ".xml", ".scores", ".bib")
_DOCUMENT_ID = ("doc", "docid", "document", "documentid")
_FORMATTING = "bpt ept ph it ut"  # these elements of TMX hold the original's markup, not text

Group = dict[str, Source]  # line-aligned files, by language


class NotParallel(MBayError):
    """A file is not parallel text, as opposed to broken."""


def read_parallel(
    paths: Paths, languages: Collection[str] | None = None, *, warn: Callable[[str], None] | None = None
) -> Iterator[pd.DataFrame]:
    """Read parallel text in chunks. A broken file stops it: nobody should train on less than they think.

    Args:
        paths: Tables, line-aligned files or translation memories, or zips or folders of them.
        languages: The languages to read, by default all. A file with fewer than two of them gives nothing.
        warn: It is called with each warning as it arises.

    Returns:
        Tables with a column for each language code ("" for a gap), and `doc` if the file has document ids.
        Their `attrs["source"]` names the file.
    """
    log = Log(warn)
    wanted = None if languages is None else {language_code(name) or name for name in languages}
    skipped = {}
    with ExitStack() as opened:
        found = find_sources(paths, log, opened)
        sources = [source for source in found if not _is_companion(source)] or found
        groups = _group_aligned([source for source in sources if format_by_name(source) in (None, "text")])
        for source in sources:
            group = groups.get(source.name, {})
            if group and source is not next(iter(group.values())):
                continue
            name = " + ".join(file.name for file in group.values()) or source.name
            chunks = _aligned_chunks(group, wanted, log) if group else _file_chunks(source, wanted, log)
            try:
                with plain_errors():
                    for chunk in filter(len, chunks):
                        chunk.attrs["source"] = name
                        yield chunk
            except MBayError as error:
                if not (isinstance(error, NotParallel) and source.folders):
                    raise MBayError(f"{name}: {error}") from error
                skipped[name] = f"{name}: {error}"
    if len(skipped) == len(sources):
        raise MBayError(f"No parallel text was found. {skipped[sources[0].name]}")
    if skipped:
        log.warn("", f"Files that hold no parallel text were skipped: {listing(skipped)}.")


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
        yield from _tmx_chunks(source, wanted)
        return
    for table in open_tables(source, format, ReadOptions(), log):
        yield from _table_chunks(table, wanted, log)


def _table_chunks(table: Table, wanted: set[str] | None, log: Log) -> Iterator[pd.DataFrame]:
    source = table.layout.source
    columns: dict[str, str] = {}
    judged: set[str] = set()
    for chunk in table.chunks():
        # In JSON Lines, a language can first appear far down the file.
        for name in chunk.cells.columns:
            if name not in judged and (key := _key_of(name, chunk.cells[name])):
                if key in columns:
                    log.warn(
                        source, f"{quoted(name)} was left out: it has the language of {quoted(columns[key])}."
                    )
                columns.setdefault(key, name)
            judged.add(name)
        if len(columns.keys() - {"doc"}) < 2:
            raise NotParallel(
                "Parallel text needs a header with at least two languages, such as en and de. "
                f"Its columns are {listing(map(quoted, chunk.cells.columns), 10)}."
            )
        kept = {key: name for key, name in columns.items() if wanted is None or key in (*wanted, "doc")}
        if len(kept.keys() - {"doc"}) < 2:
            if table.layout.format == "json":
                continue
            return
        rows = chunk.cells.drop(index=list(chunk.faults)).reset_index(drop=True)
        if chunk.faults:
            log.warn(source, "Rows that do not fit the table were left out, as their sides may not match.")
        yield pd.DataFrame({key: rows[name].str.strip() for key, name in kept.items()})
    if not judged:
        raise MBayError("It has no rows. Export it again.")


def _key_of(name: str, column: pd.Series) -> str | None:
    if "".join(name_words(name)) in _DOCUMENT_ID:
        return "doc"
    code = column_language(re.sub(r" \(\d+\)$", "", name))
    if code is None:
        return None
    cells = filled(column[column != ""].head(200).tolist())
    # `id` and `no` are Indonesian and Norwegian only if they hold sentences.
    if re.search(r"(?i)(?<![a-z])(id|no)(?![a-z])", name) and not (cells and prose_amount(cells)):
        return None
    return None if mostly(is_figure, cells) else code


def _group_aligned(sources: list[Source]) -> dict[str, Group]:
    """Return the group of each file that has partners: the files whose paths differ only in the language."""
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


def _aligned_chunks(group: Group, wanted: set[str] | None, log: Log) -> Iterator[pd.DataFrame]:
    sources = {code: source for code, source in group.items() if wanted is None or code in wanted}
    if len(sources) < 2:
        return
    files = {code: open_text(source, None, log) for code, source in sources.items()}
    _check_lengths(list(files.values()))
    rows = zip_longest(*(map(str.strip, file.lines()) for file in files.values()), fillvalue="")
    while batch := list(islice(filter(any, rows), limits.CHUNK_ROWS)):
        yield text_frame(dict(zip(files, zip(*batch, strict=True), strict=True)))


def _split_name(name: str) -> tuple[str, str] | None:
    name = re.sub(r"(?i)\.(txt|text)$", "", name)
    for separator in "._-":
        stem, _, last = name.rpartition(separator)
        if code := language_code(last):
            return stem, code
    return None


def _check_lengths(files: list[TextFile]) -> None:
    """Refuse unequal files. Empty lines at the end may be gaps or leftovers, so either count may agree."""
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
    """Return the number of lines, and that of the last one with text."""
    total = last = 0
    for total, line in enumerate(file.lines(), 1):
        if line.strip():
            last = total
    return total, last


def _tmx_chunks(source: Source, wanted: set[str] | None) -> Iterator[pd.DataFrame]:
    units = _units(source)
    empty = True
    while batch := list(islice(units, limits.CHUNK_ROWS)):
        empty = False
        codes = dict.fromkeys(code for unit in batch for code in unit if wanted is None or code in wanted)
        if len(codes) > 1:
            yield text_frame({code: [unit.get(code, "") for unit in batch] for code in codes})
    if empty:
        raise MBayError("It holds no translation units with a language. Export it again as TMX.")


def _units(source: Source) -> Iterator[dict[str, str]]:
    with source.open() as stream:
        for element in xml_elements(stream, "tu"):
            drop(element, _FORMATTING)
            unit: dict[str, str] = {}
            for segment in element.iterfind("{*}tuv/{*}seg"):
                code = language_code(segment.xpath("string(../@xml:lang | ../@lang)"))
                if code and (text := segment.xpath("string()").strip()):
                    unit.setdefault(code, text)
            # What has been read is let go, so that a memory of any size fits.
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]
            if unit:
                yield unit
