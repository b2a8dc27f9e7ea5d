"""One file's documents, by the reader that its format calls for."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import pandas as pd

from mbay_core.errors import quoted
from mbay_core.io import limits
from mbay_core.io.corpus import Layout, Log
from mbay_core.io.formats import articles, chats
from mbay_core.io.formats.delimited import delimited_table, is_table
from mbay_core.io.formats.isolated.process import parse_text
from mbay_core.io.formats.json import json_table
from mbay_core.io.formats.mail import mail_row, mailbox_rows
from mbay_core.io.formats.parquet import parquet_table
from mbay_core.io.formats.plain import text_table
from mbay_core.io.formats.recognise import (
    DOCUMENT_FORMATS,
    TABLE_FORMATS,
    UnknownFormat,
    format_of,
    format_of_text,
)
from mbay_core.io.formats.references import references
from mbay_core.io.formats.workbooks import statistics_table, workbook_tables
from mbay_core.io.options import ReadOptions
from mbay_core.io.sources import Source
from mbay_core.io.tables.cells import ROLES
from mbay_core.io.tables.grid import Table
from mbay_core.io.tables.records import record_chunks
from mbay_core.io.tables.rows import table_documents
from mbay_core.io.text_file import TextFile, open_text

Documents = Iterator[dict[str, str] | pd.DataFrame]  # the one document of a file, or chunks of its many

_FEW_FILES = 50  # among more, text files are not tried as tables, and get no hints
_MANY_LINES = 100
_START = 8_000  # characters, in which a text's format shows
_FIRST_ARTICLE = 500_000  # characters, within which an export's first article ends


def documents_in(source: Source, files: int, options: ReadOptions, log: Log) -> Documents:
    """Read one of so many `files`. A text file by itself is taken to hold many documents."""
    format = format_of(source)
    if format in ("text", "references", "subtitles"):
        file = open_text(source, options.encoding, log)
    if format == "text" and options.text_unit == "auto" and not (options.delimiter or options.separator):
        start = file.read(_START)
        format = "chat" if chats.is_chat(start) else format_of_text(start)
    layout = Layout(source.name, format)
    if format == "tmx":
        raise UnknownFormat("It holds parallel text, which is for training a model, not documents.")
    if format in TABLE_FORMATS:
        for table in open_tables(source, format, options, log):
            yield from table_documents(table, options, log)
    elif format == "text":
        yield from _plain_text(file, files, options, log)
    elif format == "mail":
        log.begin(layout)
        yield mail_row(source.whole())
    elif format == "mailbox":
        yield from _rows(layout, partial(mailbox_rows, source, log), options, log)
    elif format == "subtitles" and options.text_unit == "file":
        log.begin(layout)
        yield {"text": "\n".join(cue["text"] for cue in chats.cues(file))}
    elif format in ("references", "chat", "subtitles"):
        layout.encoding = file.encoding
        entries = references if format == "references" else chats.cues
        rows = partial(chats.messages, file, log) if format == "chat" else partial(entries, file)
        yield from _rows(layout, rows, options, log)
    else:
        text = document_text(source, format, options.encoding, log)
        yield from _one_or_many(text, layout, files, options, log)


def open_tables(source: Source, format: str, options: ReadOptions, log: Log) -> Iterator[Table]:
    if format == "workbook":
        yield from workbook_tables(source, options, log)
    elif format in ("spss", "stata"):
        yield statistics_table(source, format, log)
    elif format == "parquet":
        yield parquet_table(source, log)
    elif format == "json":
        yield json_table(open_text(source, options.encoding, log), options, log)
    else:
        yield delimited_table(open_text(source, options.encoding, log), options, log)


def document_text(source: Source, format: str, encoding: str | None, log: Log) -> str:
    """Return the text of a file in one of the `DOCUMENT_FORMATS`."""
    if format == "text":
        return _whole_text(open_text(source, encoding, log))
    if format == "mail":
        return mail_row(source.whole())["text"]
    if format in ("html", "markdown"):
        content = _whole_text(open_text(source, encoding, log)).encode(errors="replace")
    else:
        content = source.whole()
    text, warnings = parse_text(format, content)
    for warning in warnings:
        log.warn(source.name, warning)
    return text


def _whole_text(file: TextFile) -> str:
    text = file.read(limits.BUNDLE_CHARACTERS + 2)
    if len(text) > limits.BUNDLE_CHARACTERS:
        raise limits.too_long("Its text")
    return text


def _plain_text(file: TextFile, files: int, options: ReadOptions, log: Log) -> Documents:
    name, unit = file.source.name, options.text_unit
    start = file.read(_FIRST_ARTICLE) if unit == "auto" and files <= _FEW_FILES else ""
    is_bundle = options.separator or articles.export_of(start)
    if not is_bundle and unit == "auto" and (options.delimiter or (start and is_table(file))):
        yield from table_documents(delimited_table(file, options, log), options, log)
    elif not is_bundle and (unit in ("line", "paragraph") or (unit == "auto" and files == 1)):
        if hint := articles.separator_hint(start):
            log.warn(name, hint)
        yield from table_documents(text_table(file, unit, log), ReadOptions(text_columns=("1",)), log)
    else:
        if not is_bundle and start.count("\n") > _MANY_LINES:
            log.warn(
                "", "Each text file was taken for one document. It can be each line instead (--text-unit)."
            )
        yield from _one_or_many(_whole_text(file), Layout(name, "text", file.encoding), files, options, log)


def _one_or_many(text: str, layout: Layout, files: int, options: ReadOptions, log: Log) -> Documents:
    may_be_many = options.text_unit != "file"
    if options.separator and len(parts := articles.separated(text, options.separator)) > 1:
        yield from _rows(layout, lambda: parts, options, log)
    elif may_be_many and (export := articles.export_of(text)):
        layout.format = export
        yield from _rows(layout, lambda: articles.articles_in(text, export), options, log)
    else:
        log.begin(layout)
        if options.separator:
            log.warn(layout.source, f"The separator {quoted(options.separator)} parts nothing in it.")
        elif may_be_many and files == 1 and (hint := articles.separator_hint(text)):
            log.warn(layout.source, hint)
        yield {"text": text.strip()}


def _rows(layout: Layout, rows: Callable[[], Iterable[object]], options: ReadOptions, log: Log) -> Documents:
    """Read records whose fields we have named ourselves, so that no column has to be guessed."""
    roles: dict[str, tuple[str, ...]] = dict.fromkeys(ROLES, ()) | {"text": ("text",)}
    if layout.format not in ("subtitles", *DOCUMENT_FORMATS):
        roles["date"] = ("date",)
    return table_documents(Table(log.begin(layout), lambda: record_chunks(rows()), roles), options, log)
