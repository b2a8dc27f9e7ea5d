"""Which format a file has. Its first bytes count for more than its name."""

import io

from mbay_core._errors import MBayError
from mbay_core.corpus._sources import Source, open_zip

DOCUMENT_FORMATS = ("text", "markdown", "html", "pdf", "docx")

_SUFFIXES = {
    "delimited": ".csv .tsv .tab .psv",
    "json": ".json .jsonl .ndjson",
    "workbook": ".xlsx .xlsm .xlsb .xls .ods",
    "parquet": ".parquet .pq",
    "text": ".txt .text",
    "markdown": ".md .markdown",
    "html": ".html .htm .xhtml",
    "pdf": ".pdf",
    "docx": ".docx",
    "tmx": ".tmx",
    "zip": ".zip",
}
_FORMAT_OF = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_WAYS_OUT = {
    ".doc .rtf .odt .pages": "Save it as docx or PDF.",
    ".ppt .pptx .odp .key": "Save it as PDF.",
    ".numbers .sav .dta .rds .xml": "Export it as CSV or xlsx.",
    ".tar .tgz .7z .rar": "Unpack it yourself and give the folder.",
    ".eml .msg .mbox": "Save the messages as text files, or export them as CSV.",
}
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # old Office files, and new ones with a password


class UnknownFormat(MBayError):
    """A file that is not of a kind we read, as opposed to a broken one."""


def format_by_name(source: Source) -> str | None:
    return _FORMAT_OF.get(source.suffix)


def format_of(source: Source) -> str:
    named = format_by_name(source)
    for suffixes, way_out in _WAYS_OUT.items():
        if source.suffix in suffixes.split():
            raise UnknownFormat(f"Files of the type {source.suffix} are not read. {way_out}")
    # Mail and news archives number their files, as in "message.104".
    if named is None and source.folders and source.suffix[1:].strip("0123456789"):
        raise UnknownFormat(f"Files of the type {source.suffix} are not read.")
    head = source.head(1024)
    if not head:
        raise MBayError("The file is empty. Export or copy it again.")
    if head.startswith(b"%PDF-"):
        return "pdf"
    if head.startswith(b"PAR1\x15"):
        return "parquet"
    if head.startswith(_COMPOUND_FILE):
        return _compound_format(source, named)
    if head.startswith(b"PK\x03\x04"):
        return _zipped_format(source)
    if source.suffix == ".xls" and b"<" not in head[:16]:
        return "delimited"  # many web exports are tab-separated text under this name
    if named in ("workbook", "docx", "zip"):
        raise MBayError(
            f"It is not a real {source.suffix} file, or it is damaged. Open it and save it again."
        )
    if named is None and not source.folders and head.lstrip(b"\xef\xbb\xbf \r\n").startswith((b'{"', b"[{")):
        return "json"
    return named or "text"


def _compound_format(source: Source, named: str | None) -> str:
    if "EncryptedPackage".encode("utf-16-le") in source.whole():
        raise MBayError("It is protected by a password. Save a copy without one.")
    if named == "docx":
        raise MBayError("It is in Word's old format. Open it and save it as docx.")
    return "workbook"


def _zipped_format(source: Source) -> str:
    if source.suffix == ".zip":
        raise MBayError("It is a zip inside a zip. Unpack the outer one yourself and give the folder.")
    names = open_zip(io.BytesIO(source.whole())).namelist()
    if any(name.startswith("word/") for name in names):
        return "docx"
    if "content.xml" in names or any(name.startswith("xl/") for name in names):
        return "workbook"
    raise MBayError(
        "It is a zip, but no workbook or Word file. If it holds documents, end its name with .zip."
    )
