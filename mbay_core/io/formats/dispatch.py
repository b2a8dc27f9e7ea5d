"""Which format a file has, and what the reader of that format finds in it."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, pairwise

from mbay_core.errors import MBayError, quoted
from mbay_core.io.corpus import Layout
from mbay_core.io.formats import articles, chats
from mbay_core.io.formats.delimited import delimited_table, is_table
from mbay_core.io.formats.isolated.worker import parse_text
from mbay_core.io.formats.json import json_table
from mbay_core.io.formats.mail import mail_row, mailbox_rows
from mbay_core.io.formats.parquet import parquet_table
from mbay_core.io.formats.references import references
from mbay_core.io.formats.workbooks import is_markup, sheet_tables
from mbay_core.io.options import ReadOptions
from mbay_core.io.sources import Source
from mbay_core.io.tables.cells import ROLES
from mbay_core.io.tables.grid import Record, Table, grid_table, record_chunks

DOCUMENT_FORMATS = ("text", "markdown", "html", "pdf", "docx", "odt", "rtf", "pptx", "mail")
TABLE_FORMATS = ("delimited", "json", "workbook", "parquet", "spss", "stata")

_SUFFIXES = {
    "delimited": ".csv .tsv .tab .psv",
    "json": ".json .jsonl .ndjson",
    "workbook": ".xlsx .xlsm .xlsb .xls .ods",
    "parquet": ".parquet .pq",
    "spss": ".sav .zsav",
    "stata": ".dta",
    "text": ".txt .text",
    "markdown": ".md .markdown",
    "html": ".html .htm .xhtml",
    "pdf": ".pdf",
    "docx": ".docx",
    "odt": ".odt .odp",
    "rtf": ".rtf",
    "pptx": ".pptx .ppsx",
    "mail": ".eml",
    "mailbox": ".mbox",
    "references": ".ris .ciw .nbib .enw",
    "subtitles": ".srt .vtt .sbv .ass .ssa",
    "tmx": ".tmx",
    "zip": ".zip",
}
_FORMAT_OF = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}

# Formats that are not read: what each is, and the way out.
_AS_TABLE = "Export its records as CSV, xlsx or JSON."
_REFUSED = {
    ".mbay": ("a project of mbay", "Open it with 'Import a project' on the dashboard's first page."),
    ".epub": ("an EPUB book", "Convert it to docx or text, for example with Calibre or pandoc."),
    ".bib .bibtex": ("a BibTeX file", "Export the references as RIS or CSV, for example with Zotero."),
    ".xml .rss .atom .xlf .xliff .tei .opml .ttml": ("an XML file or feed", _AS_TABLE),
    ".yaml .yml .toml .sql .ics .vcf .conll .conllu .po .arff": ("a file of structured data", _AS_TABLE),
    ".mht .mhtml .warc .tex .ipynb": ("a web archive, LaTeX source or notebook", "Save it as HTML or PDF."),
    ".doc .ppt .pages .key": ("in a format of iWork or an old Office", "Save it as docx, pptx or PDF."),
    ".msg .pst .ost .olm": ("in a format of Outlook", "Save the messages as .eml, or export them as CSV."),
    ".tar .tgz .7z .rar": ("an archive other than zip", "Unpack it yourself and give the folder."),
}

# How the formats begin that programs export as .txt or without a suffix.
_FIRST_LINES = {
    "json": r"""(?:\[\s*)?\{\s*"[^"\n]*"\s*:""",
    "html": r"(?i:<(?:!doctype html|html)[\s>])",
    "references": r"(?:.*\n){0,8}?(?:TY  ?- \w+ *$|PMID- \d|%0 \w|PT [A-Z] *\n\w\w )|FN .*\nVR |PT\t\w\w\t",
    "subtitles": r"WEBVTT|(?:\d+\n)?[\d:]{5,8}[.,]\d+ ?--> ?\d",
    "mailbox": r"From \S+ .*\d{4}.*\n[\w-]+:",
    "mail": r"(?=(?:.+\n)*?From: )(?=(?:.+\n)*?(?i:Message-ID|MIME-Version|Received): )[\w-]+: ",
}
_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # new Office files with a password begin so too

_RECORD_READERS = {"references": references, "chat": chats.messages, "subtitles": chats.cues}
_FEW_FILES = 50  # among more, text files are not tried as tables, and get no hints
_MANY_LINES = 100
_START = 8_000  # characters, in which a text's format shows
_SAMPLE = 500_000  # characters, within which an export's first article ends
_FIELD = re.compile(r"""\W?\d[\d./-]{5,9}\b|\W?\d\d?:\d\d|[\w"-]{1,20} ?[:=]\s?\S|[<{}\[\]]|%\w """)


class UnknownFormat(MBayError):
    """A file is of a kind that is not read, as opposed to broken."""


def format_by_name(source: Source) -> str | None:
    return _FORMAT_OF.get(source.suffix)


def format_of(source: Source) -> str:
    """Return a file's format, or refuse it. It goes by the suffix, unless that is known to mislead."""
    named, head = format_by_name(source), source.head(1024)
    if head.startswith(b"{\\rtf"):  # Nexis calls it .doc
        return "rtf"
    if b"window.YTD.tweet" in head[:20]:  # the one script with posts, of dozens in an archive of X
        return "json"
    if source.suffix == ".xml" and b"<Workbook" in head.replace(b"\0", b""):  # of Excel 2003
        return "workbook"
    for suffixes, (name, way_out) in _REFUSED.items():
        if source.suffix in suffixes.split():
            raise UnknownFormat(f"It is {name}, which is not read as documents. {way_out}")
    # Mail and news archives number their files, as in "message.104".
    if named is None and source.folders and source.suffix[1:].strip("0123456789"):
        raise UnknownFormat(f"Files of the type {source.suffix} are not read.")
    if not head:
        raise MBayError("The file is empty. Export or copy it again.")
    if named == "zip":
        raise MBayError("It is a zip inside a zip. Unpack the outer one yourself and give the folder.")
    if head.startswith(_OLD_OFFICE) and "EncryptedPackage".encode("utf-16-le") in source.whole():
        raise MBayError("It is protected by a password. Save a copy without one.")
    # People rename workbooks to .csv, and web exports call a web page or tab-separated text .xls.
    if source.suffix == ".xls" and b"MIME-Version" in head[:20]:
        raise MBayError("It is a web archive under the name of a workbook. Open it and save it as xlsx.")
    if named == "delimited" or (source.suffix == ".xls" and not is_markup(head)):
        return "workbook" if head.startswith((_ZIP, _OLD_OFFICE)) else "delimited"
    return named or "text"


def _format_of_text(start: str) -> str:
    found = (name for name, line in _FIRST_LINES.items() if re.match(line, start.lstrip(), re.MULTILINE))
    return "chat" if chats.is_chat(start) else next(found, "text")


def contents(source: Source, files: int) -> Iterator[Table | dict[str, str]]:
    """Yield the tables of one of so many `files`, or its one document."""
    options, format = source.options, format_of(source)
    if format == "text" and options.text_unit == "auto" and not (options.delimiter or options.separator):
        format = _format_of_text(source.start(_START))
    if format == "tmx":
        raise UnknownFormat("It holds parallel text, which is for training a model, not documents.")
    if format in TABLE_FORMATS:
        yield from open_tables(source, format)
    elif format == "text":
        yield _plain_text(source, files)
    elif format == "mail":
        source.begin(format)
        yield mail_row(source.whole(), source)
    elif format == "mailbox":
        yield _named_table(source.begin(format), lambda: mailbox_rows(source))
    elif format == "subtitles" and options.text_unit == "file":
        source.begin(format)
        yield {"text": "\n".join(cue["text"] for cue in chats.cues(source))}
    elif format in _RECORD_READERS:
        yield _named_table(source.begin(format, source.encoding), lambda: _RECORD_READERS[format](source))
    else:
        is_text = format in ("html", "markdown")
        text, warnings = parse_text(
            format, source.text().encode(errors="replace") if is_text else source.whole()
        )
        for warning in warnings:
            source.warn(warning)
        yield _one_or_many(text, source, source.begin(format), files)


def open_tables(source: Source, format: str) -> Iterable[Table]:
    if format in ("workbook", "spss", "stata"):
        return sheet_tables(source, format)
    return [{"parquet": parquet_table, "json": json_table}.get(format, delimited_table)(source)]


def _plain_text(source: Source, files: int) -> Table | dict[str, str]:
    """A text file by itself is taken to hold many documents, and among others to be one."""
    options, unit = source.options, source.options.text_unit
    start = source.start(_SAMPLE) if unit == "auto" and files <= _FEW_FILES else ""
    if not (options.separator or articles.export_of(start)):
        if unit == "auto" and (options.delimiter or (start and is_table(source))):
            return delimited_table(source)
        if unit in ("line", "paragraph") or (unit == "auto" and not source.is_one_of_many):
            return _lines_table(source, _find_unit(start, source) if unit == "auto" else unit)
        if start.count("\n") > _MANY_LINES:
            source.log.warn(
                "Each text file was taken for one document. It can be each line instead (--text-unit)."
            )
    return _one_or_many(source.text(), source, source.begin("text", source.encoding), files)


def _lines_table(source: Source, unit: str) -> Table:
    def records() -> Iterator[Record]:
        texts: Iterator[str] = map(str.rstrip, source.lines())
        if unit == "paragraph":
            texts = ("\n".join(run) for _, run in groupby(texts, bool))
        return enumerate(([text] for text in texts), 1)

    # Its one column is the text, whichever columns were chosen for the tables beside it.
    source.options = ReadOptions(("1",), encoding=source.options.encoding, language=source.options.language)
    return grid_table(records, source.begin("text", source.encoding), 0)


def _find_unit(start: str, source: Source) -> str:
    """Take paragraphs for the documents if empty lines are frequent, or if lines break within sentences."""
    lines = [line.strip() for line in start.strip().split("\n")]
    gaps = sum(bool(line) and not following for line, following in pairwise(lines))
    breaks = [line for line, following in pairwise(lines) if line and following]
    wrapped = sum(55 <= len(line) <= 100 and line[-1] not in '.!?。！？"”' for line in breaks)
    are_frequent = gaps >= 3 and 0 < len(breaks) <= 8 * gaps
    unit = (
        "paragraph" if are_frequent or (wrapped > 0.7 * len(breaks) and len(breaks) <= 30 * gaps) else "line"
    )
    if hint := articles.separator_hint(start):
        source.warn(hint)
    if len(lines) > 1:
        source.warn(f"Each {unit} was taken for one document. You can choose (--text-unit).")
    if len(fields := list(filter(_FIELD.match, lines))) > max(2, sum(map(bool, lines)) / 2):
        source.warn(
            f"It looks like records in a format that is not known, as in {quoted(fields[0])}: times and "
            "names of fields will count as text. Export it as CSV, or name a separator (--separator)."
        )
    return unit


def _one_or_many(text: str, source: Source, layout: Layout, files: int) -> Table | dict[str, str]:
    separator, may_be_many = source.options.separator, source.options.text_unit != "file"
    if separator and len(parts := articles.separated(text, separator)) > 1:
        return _named_table(layout, lambda: parts)
    if may_be_many and (export := articles.export_of(text)):
        layout.format = export
        return _named_table(layout, lambda: articles.articles_in(text, export))
    if separator:
        source.warn(f"The separator {quoted(separator)} parts nothing in it.")
    elif may_be_many and files == 1 and (hint := articles.separator_hint(text)):
        source.warn(hint)
    return {"text": text.strip()}


def _named_table(layout: Layout, rows: Callable[[], Iterable[object]]) -> Table:
    """Make a table of records whose fields we have named ourselves, so that no column has to be guessed."""
    roles: dict[str, tuple[str, ...]] = dict.fromkeys(ROLES, ()) | {"text": ("text",), "date": ("date",)}
    return Table(layout, lambda: record_chunks(rows()), roles)
