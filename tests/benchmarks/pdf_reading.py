"""How many words survive in PDFs that Chromium and LibreOffice print, beside PDFium's own text."""

import argparse
import html
import subprocess
import tempfile
import unicodedata
from collections import Counter
from pathlib import Path

import pypdfium2
import regex

from mbay_core import read_corpus
from mbay_core.io.formats.isolated.pdf import pdf_pages
from mbay_core.text.languages import language_name

_FONTS = {
    **dict.fromkeys(["ar", "fa", "ur"], "Naskh Arabic"),
    **{"he": "Sans Hebrew", "hi": "Sans Devanagari", "bn": "Sans Bengali", "ta": "Sans Tamil"},
    **{"te": "Sans Telugu", "th": "Sans Thai", "en": "Sans"},
}
_FROM_RIGHT = ("ar", "fa", "ur", "he")
_SENTENCES = 8
_NAMESPACES = {"office": "office", "text": "text", "style": "style", "fo": "xsl-fo-compatible"}

Page = tuple[str, int, list[str]]  # its language, columns and paragraphs


def _by_chromium(pages: list[Page], folder: Path) -> Path:
    body = "".join(
        f'<div dir="{"rtl" if code in _FROM_RIGHT else "ltr"}" lang="{code}" style="break-after: page; '
        f"columns: {columns}; text-align: justify; font: 11pt 'Noto {_FONTS[code]}'\">"
        + "".join(f"<p>{html.escape(text)}</p>" for text in texts)
        + "</div>"
        for code, columns, texts in pages
    )
    (folder / "c.html").write_text(f'<meta charset="utf-8">{body}', encoding="utf-8")
    flags = ["--headless", "--no-sandbox", "--no-pdf-header-footer", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = ["chromium", *flags, f"--user-data-dir={folder}", "--print-to-pdf=c.pdf", "c.html"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "c.pdf"


def _by_libreoffice(pages: list[Page], folder: Path) -> Path:
    styles = '<style:style style:name="page" style:family="paragraph">'
    styles += '<style:paragraph-properties fo:break-before="page"/></style:style>'
    body = ""
    for number, (code, columns, texts) in enumerate(pages):
        styles += (
            f'<style:style style:name="p{number}" style:family="paragraph"><style:paragraph-properties '
            f'style:writing-mode="{"rl" if code in _FROM_RIGHT else "lr"}-tb" fo:text-align="justify"/>'
            f'<style:text-properties style:font-family-complex="Noto {_FONTS[code]}"/></style:style>'
            f'<style:style style:name="s{number}" style:family="section"><style:section-properties>'
            f'<style:columns fo:column-count="{columns}" fo:column-gap="0.6cm"/>'
            "</style:section-properties></style:style>"
        )
        body += (
            f'<text:p text:style-name="page"/><text:section text:style-name="s{number}" text:name="{number}">'
        )
        body += "".join(f'<text:p text:style-name="p{number}">{html.escape(text)}</text:p>' for text in texts)
        body += "</text:section>"
    spaces = (
        f'xmlns:{short}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for short, name in _NAMESPACES.items()
    )
    (folder / "l.fodt").write_text(
        f'<?xml version="1.0"?><office:document {" ".join(spaces)} office:version="1.2" '
        'office:mimetype="application/vnd.oasis.opendocument.text">'
        f"<office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:text>{body}</office:text></office:body></office:document>",
        encoding="utf-8",
    )
    command = [
        "soffice",
        f"-env:UserInstallation={folder.as_uri()}",
        "--headless",
        "--convert-to",
        "pdf",
        "l.fodt",
    ]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "l.pdf"


def _words(text: str, code: str) -> Counter[str]:
    """Thai has no spaces between words, so its runs of five letters stand in for them."""
    words = regex.findall(
        r"[\p{L}\p{M}\p{N}]+", regex.sub("[\u0640\u200c\u200d]", "", unicodedata.normalize("NFKC", text))
    )
    return Counter(regex.findall(".{5}", "".join(words), overlapped=True) if code == "th" else words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data / "labelled" / "sib200"
    pages: list[Page] = []
    for code in _FONTS:
        table = read_corpus(data / f"{code}.tsv.gz", language=code).table
        texts = table["text"][table["split"] != "train"].sample(2 * _SENTENCES, random_state=0).tolist()
        pages += [(code, 1, texts[:_SENTENCES]), (code, 2, texts[_SENTENCES:])]
    readings = []
    with tempfile.TemporaryDirectory() as folder:
        for path in (_by_chromium(pages, Path(folder)), _by_libreoffice(pages, Path(folder))):
            content = path.read_bytes()
            readings.append([page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(content)])
            ours = list(pdf_pages(content))
            readings.append([text for text in ours if isinstance(text, str)])
            print(path.name, "warnings:", [each for each in ours if not isinstance(each, str)])
    print("| | Words | Chromium: PDFium | mbay | LibreOffice: PDFium | mbay |\n|---|---|---|---|---|---|")
    for code in _FONTS:
        typed = {n: _words(" ".join(texts), code) for n, (each, _, texts) in enumerate(pages) if each == code}
        total = sum(words.total() for words in typed.values())
        intact = [
            sum((words & _words(read[n], code)).total() for n, words in typed.items()) for read in readings
        ]
        shares = " | ".join(f"{count / total:.1%}" for count in intact)
        print(f"| {language_name(code)} | {total:,} | {shares} |")


if __name__ == "__main__":
    main()
