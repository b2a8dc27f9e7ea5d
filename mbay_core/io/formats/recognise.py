"""Which format a file has. Its content counts for more than its name."""

import codecs
import io
import re

from mbay_core.errors import MBayError
from mbay_core.io.archives import open_zip
from mbay_core.io.formats.refusals import (
    UnknownFormat,
    refuse_by_members,
    refuse_by_start,
    refuse_by_suffix,
)
from mbay_core.io.sources import Source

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

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # old Office files, and new ones with a password
_FIRST_BYTES = {
    b"%PDF-": "pdf",
    b"PAR1\x15": "parquet",
    b"{\\rtf": "rtf",
    b"$FL2@": "spss",
    b"$FL3@": "spss",
    b"<stata_dta>": "stata",
}
# How the text of a file begins whose name says no more than that it is text.
_FIRST_LINES = {
    "json": r"""window\.YTD\.[\w.]+ ?= ?\[|(?:\[\s*)?\{\s*"[^"\n]*"\s*:""",
    "html": r"(?i:(?:<[?!][^>]*>\s*)*<(?:!doctype html|html|head|body)[\s>])",
    "references": r"(?:.*\n){0,8}?(?:TY  ?- \w+ *$|PMID- \d|%0 \w|PT [A-Z] *\n\w\w )|FN .*\nVR |PT\t\w\w\t",
    "subtitles": r"WEBVTT|(?:\d+\n)?[\d:]{5,8}[.,]\d+ ?--> ?\d|\[Script Info\]",
    "mailbox": r"From \S+ .*\d{4}.*\n[\w-]+:",
    "mail": r"(?=(?:.+\n)*?From: )(?=(?:.+\n)*?(?i:Message-ID|MIME-Version|Received): )[\w-]+: ",
}


def format_by_name(source: Source) -> str | None:
    return _FORMAT_OF.get(source.suffix)


def format_of(source: Source) -> str:
    """By its name and first bytes. Where that gives "text", `format_of_text` can tell more."""
    named, head = format_by_name(source), source.head(1024)
    # Nexis calls RTF ".doc". An archive of X has dozens of such scripts, and the posts in few.
    if source.suffix == ".doc" and head.startswith(b"{\\rtf"):
        return "rtf"
    if head.removeprefix(codecs.BOM_UTF8).startswith(b"window.YTD." + b"tweet" * bool(source.folders)):
        return "json"
    if not (source.suffix == ".xml" and re.search(b"<rss|<feed", head)):  # a feed is refused as one
        refuse_by_suffix(source.suffix)
    # Mail and news archives number their files, as in "message.104".
    if named is None and source.folders and source.suffix[1:].strip("0123456789"):
        raise UnknownFormat(f"Files of the type {source.suffix} are not read.")
    if not head:
        raise MBayError("The file is empty. Export or copy it again.")
    if known := next((format for start, format in _FIRST_BYTES.items() if head.startswith(start)), None):
        return known
    if head.startswith(_COMPOUND_FILE):
        return _compound_format(source, named)
    if head.startswith(b"PK\x03\x04"):
        return _zipped_format(source)
    if source.suffix == ".xls" and b"<" not in head[:16]:
        return "delimited"  # many web exports are tab-separated text under this name
    if named in ("workbook", "docx", "odt", "pptx", "zip"):
        raise MBayError(
            f"It is not a real {source.suffix} file, or it is damaged. Open it and save it again."
        )
    if named == "delimited" and head.removeprefix(codecs.BOM_UTF8).startswith(b"PT\tAU\t"):
        return "references"
    return "text" if named is None or named == "rtf" else named


def format_of_text(start: str) -> str:
    """What a text that begins so holds: a format that is read, plain "text", or else a refusal."""
    start = re.sub(r"\r*\n|\r", "\n", start).lstrip()
    for format, pattern in _FIRST_LINES.items():
        if re.match(pattern, start, re.MULTILINE):
            return format
    refuse_by_start(start)
    return "text"


def _compound_format(source: Source, named: str | None) -> str:
    if "EncryptedPackage".encode("utf-16-le") in source.whole():
        raise MBayError("It is protected by a password. Save a copy without one.")
    if named in ("docx", "pptx"):
        raise MBayError(f"It is in an old format of Office. Open it and save it as {named}.")
    return "workbook"


def _zipped_format(source: Source) -> str:
    if source.suffix == ".zip":
        raise MBayError("It is a zip inside a zip. Unpack the outer one yourself and give the folder.")
    content = source.whole()
    archive = open_zip(io.BytesIO(content))
    refuse_by_members(names := archive.namelist())
    for folder, format in {"word/": "docx", "ppt/": "pptx", "xl/": "workbook"}.items():
        if any(name.startswith(folder) for name in names):
            return format
    if "encrypted-package" in names:
        raise MBayError("It is protected by a password. Save a copy without one.")
    if "content.xml" in names:
        is_text = re.search(rb"opendocument\.(text|presentation)", content[:200])
        return "odt" if is_text or format_by_name(source) == "odt" else "workbook"
    raise MBayError("It is a zip, but no office file. If it holds documents, end its name with .zip.")
