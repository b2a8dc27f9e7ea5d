"""Many files, one after the other. One that is broken is named, and the others are read."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from mbay_core._errors import MBayError
from mbay_core._progress import Progress
from mbay_core.corpus import _limits
from mbay_core.corpus._delimited import delimited_table, is_table
from mbay_core.corpus._documents import document_text, whole_text
from mbay_core.corpus._encodings import open_text
from mbay_core.corpus._folders import folder_levels, folder_values
from mbay_core.corpus._formats import DOCUMENT_FORMATS, UnknownFormat, format_by_name, format_of
from mbay_core.corpus._log import Layout, Log, Question, listing, plain_errors
from mbay_core.corpus._open_tables import TABLE_FORMATS, open_tables
from mbay_core.corpus._options import ReadOptions
from mbay_core.corpus._plain_text import text_table
from mbay_core.corpus._sources import Source
from mbay_core.corpus._table_documents import table_documents

_MANY_LINES = 100


def read_files(
    sources: list[Source], options: ReadOptions, log: Log, progress: Progress
) -> Iterator[pd.DataFrame]:
    """Documents in input order. Those of single files are gathered, as a table for each would be slow."""
    levels = folder_levels(sources, options, log)
    failures: list[str] = []
    foreign: list[str] = []
    gathered: list[dict[str, str]] = []
    size = 0
    for done, source in enumerate(sources):
        if done % (1 + len(sources) // 200) == 0:
            progress("Reading files", done, len(sources))
        from_folders = folder_values(source, levels)
        row = {"id": source.name, "source": source.name, "text": "", **from_folders}
        started = False
        try:
            with plain_errors():
                for part in _parts(source, sources, options, log):
                    if isinstance(part, str):
                        gathered.append({**row, "text": part})
                        size += len(part)
                        continue
                    if gathered:
                        yield pd.DataFrame(gathered)
                        gathered, size = [], 0
                    started = True
                    yield _with_defaults(part, from_folders)
        except Question as question:
            raise Question(f"{source.name}: {question}", question.option) from question
        except MBayError as error:
            # Half a table must not pass for a whole one.
            if started or len(sources) == 1:
                raise MBayError(f"{source.name}: {error}") from error
            failures.append(f"{source.name}: {error}")
            if isinstance(error, UnknownFormat) and source.folders:
                foreign.append(source.name)
            else:
                log.warn(source.name, f"Not read. {error}")
            if format_by_name(source) in DOCUMENT_FORMATS:
                gathered.append({**row, "note": str(error)})
        if len(gathered) >= _limits.CHUNK_ROWS or size > _limits.CHUNK_CHARACTERS:
            yield pd.DataFrame(gathered)
            gathered, size = [], 0
    if len(failures) == len(sources):
        raise MBayError(f"None of the {len(sources):,} files could be read. {' '.join(failures[:3])}")
    if foreign:
        log.warn("", f"Files of a type that is not read were skipped: {listing(foreign)}.")
    if gathered:
        yield pd.DataFrame(gathered)


def _parts(
    source: Source, sources: list[Source], options: ReadOptions, log: Log
) -> Iterator[str | pd.DataFrame]:
    """The text of a file that is one document, or the chunks of one that holds many."""
    format = format_of(source)
    if format == "tmx":
        raise UnknownFormat("It holds parallel text, which is for training a model, not documents.")
    if format in TABLE_FORMATS:
        for table in open_tables(source, format, options, log):
            yield from table_documents(table, options, log)
    elif format == "text":
        yield from _text_parts(source, len(sources), options, log)
    else:
        log.begin(Layout(source.name, format))
        yield document_text(source, format, options.encoding, log).strip()


def _text_parts(source: Source, files: int, options: ReadOptions, log: Log) -> Iterator[str | pd.DataFrame]:
    file = open_text(source, options.encoding, log)
    unit, few = options.text_unit, files <= 50
    if unit == "auto" and (options.delimiter or (few and is_table(file))):
        yield from table_documents(delimited_table(file, options, log), options, log)
    elif unit in ("line", "paragraph") or (unit == "auto" and files == 1):
        yield from table_documents(text_table(file, unit, log), ReadOptions(text_columns=("1",)), log)
    else:
        log.begin(Layout(source.name, "text", file.encoding))
        text = whole_text(file).strip()
        if unit == "auto" and few and text.count("\n") > _MANY_LINES:
            log.warn(
                "", "Each text file was taken for one document. It can be each line instead (--text-unit)."
            )
        yield text


def _with_defaults(documents: pd.DataFrame, defaults: dict[str, str]) -> pd.DataFrame:
    for role, value in defaults.items():
        documents[role] = documents[role].replace("", value) if role in documents else value
    return documents
