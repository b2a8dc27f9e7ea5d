"""Which format a file has: by its suffix, and by its start where the suffix is known to mislead."""

import re

from mbay_core.errors import MBayError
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


class UnknownFormat(MBayError):
    """A file is of a kind that is not read, as opposed to broken."""


def format_by_name(source: Source) -> str | None:
    return _FORMAT_OF.get(source.suffix)


def format_of(source: Source) -> str:
    """Return a file's format, or refuse it. Where that is "text", `format_of_text` may know more."""
    named, head = format_by_name(source), source.head(1024)
    if head.startswith(b"{\\rtf"):  # Nexis calls it .doc
        return "rtf"
    if b"window.YTD.tweet" in head[:20]:  # the one script with posts, of dozens in an archive of X
        return "json"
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
    # People rename workbooks to .csv, and web exports call tab-separated text .xls.
    if source.suffix == ".xls" and b"<" in head[:16]:
        raise MBayError("It is a web page or XML under the name of a workbook. Open it and save it as xlsx.")
    if named == "delimited" or source.suffix == ".xls":
        return "workbook" if head.startswith((_ZIP, _OLD_OFFICE)) else "delimited"
    return named or "text"


def format_of_text(start: str) -> str:
    """Return the format of a text that begins so, which is "text" if it has no other."""
    found = (name for name, line in _FIRST_LINES.items() if re.match(line, start.lstrip(), re.MULTILINE))
    return next(found, "text")
