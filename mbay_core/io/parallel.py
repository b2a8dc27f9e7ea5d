"""Parallel text, a column a language: from tables, line-aligned files and translation memories."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, zip_longest
from pathlib import PurePosixPath

import pandas as pd

from mbay_core.errors import MBayError, listing, quoted
from mbay_core.io import limits
from mbay_core.io.corpus import Log, plain_errors
from mbay_core.io.formats.dispatch import TABLE_FORMATS, UnknownFormat, format_by_name, format_of, open_tables
from mbay_core.io.formats.isolated.markup import drop, xml_elements
from mbay_core.io.sources import Paths, Source, find_sources
from mbay_core.io.tables.cells import column_language, filled, is_figure, mostly, name_words, prose_amount
from mbay_core.io.tables.grid import Table, text_frame
from mbay_core.text.languages import language_code

# What OPUS packs beside the text.
_COMPANIONS = ("readme", "license", "licence")
_COMPANION_SUFFIXES = (".ids", ".xml", ".scores", ".bib")
_DOCUMENT_ID = ("doc", "docid", "document", "documentid")
_FORMATTING = "bpt ept ph it ut"  # these elements of TMX hold the original's markup, not text

Group = dict[str, Source]  # line-aligned files, by language
Wanted = Callable[[str], bool]  # whether a language is to be read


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
    codes = {language_code(name) or name for name in languages or ()}
    skipped = {}

    def wanted(code: str) -> bool:
        return languages is None or code in codes

    with ExitStack() as opened:
        found = find_sources(paths, log, opened)
        sources = [source for source in found if not _is_companion(source)] or found
        groups = _group_aligned([source for source in sources if format_by_name(source) in (None, "text")])
        for source in sources:
            group = groups.get(source.name, {})
            if group and source is not next(iter(group.values())):
                continue
            name = " + ".join(file.name for file in group.values()) or source.name
            try:
                with plain_errors():
                    for chunk in filter(len, _chunks(source, group, wanted)):
                        chunk.attrs["source"] = name
                        yield chunk
                log.report_oddities()
            except MBayError as error:
                if not (isinstance(error, UnknownFormat) and source.folders):
                    raise MBayError(f"{name}: {error}") from error
                skipped[name] = f"{name}: {error}"
    if len(skipped) == len(sources):
        raise MBayError(f"No parallel text was found. {skipped[sources[0].name]}")
    if skipped:
        log.warn(f"Files that hold no parallel text were skipped: {listing(skipped)}.")


def _is_companion(source: Source) -> bool:
    stem = source.plain_name.lower().removesuffix(".txt").removesuffix(".md")
    return stem in _COMPANIONS or source.suffix in _COMPANION_SUFFIXES


def _chunks(source: Source, group: Group, wanted: Wanted) -> Iterator[pd.DataFrame]:
    if group:
        files = {code: file for code, file in group.items() if wanted(code)}
        yield from _unit_chunks(_aligned_units(files) if len(files) > 1 else (), wanted)
    elif format_by_name(source) not in (*TABLE_FORMATS, "tmx", "text", "zip"):
        raise UnknownFormat(
            "It is no table, TMX file or one of a set of line-aligned files. Give such files together, "
            "each named after its language, as corpus.en and corpus.de."
        )
    elif (format := format_of(source)) == "tmx":
        yield from _unit_chunks(_tmx_units(source), wanted)
    else:
        for table in open_tables(source, format):
            yield from _table_chunks(table, wanted)


def _unit_chunks(units: Iterable[dict[str, str]], wanted: Wanted) -> Iterator[pd.DataFrame]:
    """Make tables of units, each of which has one sentence in several languages."""
    for batch in limits.batches(units, lambda unit: sum(map(len, unit.values()))):
        codes = [code for code in dict.fromkeys(chain.from_iterable(batch)) if wanted(code)]
        if len(codes) > 1:
            yield text_frame({code: [unit.get(code, "") for unit in batch] for code in codes})


def _table_chunks(table: Table, wanted: Wanted) -> Iterator[pd.DataFrame]:
    layout, keys = table.layout, dict[str, str | None]()
    for chunk in table.chunks():
        # In JSON Lines, a language can first appear far down the file.
        keys |= {name: _key_of(name, cells) for name, cells in chunk.cells.items() if name not in keys}
        columns: dict[str, str] = {}
        for name, key in keys.items():
            if key and columns.setdefault(key, name) != name:
                layout.warn(f"{quoted(name)} was left out: it has the language of {quoted(columns[key])}.")
        if len(columns.keys() - {"doc"}) < 2:
            raise UnknownFormat(
                "Parallel text needs a header with at least two languages, such as en and de. "
                f"Its columns are {listing(map(quoted, keys), 10)}."
            )
        kept = {key: name for key, name in columns.items() if key == "doc" or wanted(key)}
        if len(kept.keys() - {"doc"}) > 1:
            rows = chunk.cells[[not fault for fault in chunk.faults]].reset_index(drop=True)
            if any(chunk.faults):
                layout.warn("Rows that do not fit the table were left out, as their sides may not match.")
            yield pd.DataFrame({key: rows[name].str.strip() for key, name in kept.items()})
        elif layout.format != "json":
            return
    if not keys:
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


def _split_name(name: str) -> tuple[str, str] | None:
    name = re.sub(r"(?i)\.(txt|text)$", "", name)
    for separator in "._-":
        stem, _, last = name.rpartition(separator)
        if code := language_code(last):
            return stem, code
    return None


def _aligned_units(files: Group) -> Iterator[dict[str, str]]:
    # Empty lines at the end may be gaps or leftovers, so either count may agree.
    totals, lasts = zip(*map(_count_lines, files.values()), strict=True)
    if len(set(totals)) > 1 and len(set(lasts)) > 1:
        lengths = (f"{file.name} has {total:,}" for file, total in zip(files.values(), totals, strict=True))
        raise MBayError(
            f"Line-aligned files need the same number of lines, but {', '.join(lengths)}. "
            "Look for a missing line, or a line break inside a sentence."
        )
    rows = zip_longest(*(map(str.strip, file.lines()) for file in files.values()), fillvalue="")
    return (dict(zip(files, row, strict=True)) for row in rows if any(row))


def _count_lines(file: Source) -> tuple[int, int]:
    """Return the number of lines, and that of the last one with text."""
    total = last = 0
    for total, line in enumerate(file.lines(), 1):
        if line.strip():
            last = total
    return total, last


def _tmx_units(source: Source) -> Iterator[dict[str, str]]:
    empty = True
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
                empty = False
                yield unit
    if empty:
        raise MBayError("It holds no translation units with a language. Export it again as TMX.")
