"""Formats that are known and not read. Each is refused by its name, with a way out."""

import re

from mbay_core.errors import MBayError

_AS_TABLE = "Export its records as CSV, xlsx or JSON."
# A format's suffixes, how its text begins, and the way out.
_REFUSED = {
    "a project of mbay": (".mbay", "", "Open it with 'Import a project' on the dashboard's first page."),
    "an EPUB book": (".epub", "", "Convert it to docx or text, for example with Calibre or pandoc."),
    "a BibTeX file": (
        ".bib .bibtex",
        r"(?s:.{0,2000}?^)?@[A-Za-z]+ ?\{[^,\n]*,\s*\w+\s*=",
        "Export the references as RIS or CSV, for example with Zotero.",
    ),
    "an RSS or Atom feed": (
        ".rss .atom",
        r"(?:<[?!][^>]*>\s*)*<(?:rss|feed|rdf:RDF)[\s>]",
        "Export its items as CSV or JSON.",
    ),
    "an XML file": (
        ".xml .xlf .xliff .tei .opml .ttml",
        r"<\?xml |<\w+[^>]*> *\n\s*<\w+[^>]*>",
        _AS_TABLE,
    ),
    "a YAML or TOML file": (".yaml .yml .toml", "", _AS_TABLE),
    "a database or its dump": (".sql .sqlite .db .mdb .accdb", r"-- \w+ (?:database )?dump\b", _AS_TABLE),
    "a calendar or address book": (".ics .vcf", r"BEGIN:V(?:CALENDAR|CARD)", _AS_TABLE),
    "an annotated corpus in CoNLL's format": (
        ".conll .conllu",
        r"# (?:sent_id|newdoc)|-DOCSTART-",
        _AS_TABLE,
    ),
    "a Telegram chat in HTML": ("", "", "Export the chat again, with JSON as the format."),
    "a gettext catalogue": (".po .pot", "", _AS_TABLE),
    "a web archive": (".mht .mhtml .warc .webarchive", r"WARC/1", "Save the pages as HTML or PDF."),
    "a LaTeX source": (".tex", r"\\documentclass", "Give the PDF, or convert it with pandoc."),
    "a notebook": (".ipynb", "", "Export it as Markdown."),
    "a data file of R, SAS, Weka or Numbers": (".rds .rdata .sas7bdat .arff .por .numbers", "", _AS_TABLE),
    "in the old format of Word, or that of Pages": (".doc .pages", "", "Save it as docx or PDF."),
    "in the old format of PowerPoint, or that of Keynote": (".ppt .key", "", "Save it as pptx or PDF."),
    "in a format of Outlook": (
        ".msg .pst .ost .olm",
        "",
        "Save the messages as .eml, or export them as CSV.",
    ),
    "an archive other than zip": (".tar .tgz .7z .rar", "", "Unpack it yourself and give the folder."),
}


class UnknownFormat(MBayError):
    """A file that is not of a kind we read, as opposed to a broken one."""


def refuse_by_suffix(suffix: str) -> None:
    for name, (suffixes, _, _) in _REFUSED.items():
        if suffix in suffixes.split():
            raise _refusal(name)


def refuse_by_start(start: str) -> None:
    for name, (_, pattern, _) in _REFUSED.items():
        if pattern and re.match(pattern, start, re.MULTILINE):
            raise UnknownFormat(
                f"{_refusal(name)} To read it as plain text, say what a document is (--text-unit)."
            )


def refuse_by_page(markup: str) -> None:
    if 'class="message default' in markup and 'class="history"' in markup:
        raise _refusal("a Telegram chat in HTML")


def refuse_by_members(names: list[str]) -> None:
    """Refuse a zip that is one work, and no collection of files."""
    if "META-INF/container.xml" in names or any(name.endswith(".opf") for name in names):
        raise _refusal("an EPUB book")
    if "manifest.json" in names and any(re.fullmatch(r"documents\.\w+\.parquet", name) for name in names):
        raise _refusal("a project of mbay")


def _refusal(name: str) -> UnknownFormat:
    return UnknownFormat(f"It is {name}, which is not read as documents. {_REFUSED[name][2]}")
