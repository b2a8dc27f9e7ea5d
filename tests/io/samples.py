"""Small files in every format, made on the spot."""

import csv
import io
import tempfile
import zipfile
from email.message import EmailMessage
from pathlib import Path

import pandas as pd
import xlsxwriter

from mbay_core import read_corpus

HEADER = ["id", "text", "language", "label"]
ROWS = [
    ["007", "The bank raised its rates, and the markets fell.", "en", "money"],
    ["008", "Der Verein gewann das Finale; die Fans feierten überall.", "de", "sport"],
    ["009", '"We are ready," said the coach before the match.', "en", "sport"],
    ["010", "Regjeringen la fram et nytt budsjett for neste år.", "no", "NA"],
    ["011", "null", "en", "money"],
]
TEXTS = [row[1] for row in ROWS[:4]]


def put(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(folder, name, content, **options):
    return read_corpus(put(folder, name, content), **options)


def rows_of(corpus, columns=HEADER):
    return corpus.table[columns].to_numpy().tolist()


def texts_of(corpus):
    return corpus.table["text"].tolist()


def warned(corpus, *words):
    return any(all(word in warning for word in words) for warning in corpus.warnings)


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\r\n", **dialect}).writerows(rows)
    return text.getvalue()


def unquoted(rows, delimiter="\t"):
    return "".join(delimiter.join(row) + "\n" for row in rows)


def workbook(**sheets):
    content = io.BytesIO()
    settings = {"strings_to_formulas": False, "strings_to_urls": False, "default_date_format": "dd/mm/yy"}
    with xlsxwriter.Workbook(content, {"in_memory": True, **settings}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return content.getvalue()


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return content.getvalue()


def ods(rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    table = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Posts">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        }
    )


def pdf(*pages, password=False):
    """A page without text stands for a scanned one."""
    lines = [" ".join(f"({line}) Tj 0 -14 Td" for line in text.splitlines()) for text in pages]
    drawings = [f"BT /F1 12 Tf 72 720 Td {shown} ET" if shown else "72 72 400 600 re f" for shown in lines]
    font = "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>"
    return pdf_painting(drawings, font, password=password)


def pdf_painting(drawings, font, *more_objects, password=False):
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(drawings)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(drawings)} >>",
        font,
    ]
    for drawing in drawings:
        objects += [
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources << /Font << /F1 3 0 R >> >> "
            f"/Contents {len(objects) + 2} 0 R >>",
            f"<< /Length {len(drawing)} >>\nstream\n{drawing}\nendstream",
        ]
    objects += more_objects
    objects.append(f"<< /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >>")
    lock = f"/Encrypt {len(objects)} 0 R /ID [<01> <01>]" if password else ""
    body, index = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R {lock} >>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}xref\n0 {size}\n{index}{trailer}".encode("cp1252")


def docx(*paragraphs, table=()):
    from docx import Document

    document = Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    for cell, text in zip(document.add_table(1, len(table)).row_cells(0), table, strict=True):
        cell.text = text
    content = io.BytesIO()
    document.save(content)
    return content.getvalue()


def odt(*paragraphs):
    body = "".join(f"<text:p>{paragraph}</text:p>" for paragraph in paragraphs)
    content = f'<office:document-content xmlns:office="o" xmlns:text="t">{body}</office:document-content>'
    return zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})


def pptx(*slides):
    slide = '<p:sld xmlns:p="p" xmlns:a="a"><a:p><a:t>{}</a:t><a:fld><a:t>7</a:t></a:fld></a:p></p:sld>'
    return zipped({f"ppt/slides/slide{n}.xml": slide.format(text) for n, text in enumerate(slides, 9)})


def rtf(*paragraphs):
    units = ((text.encode("utf-16-le")) for text in paragraphs)
    escaped = ("".join(f"\\u{unit}?" for unit in memoryview(each).cast("h")) for each in units)
    return ("{\\rtf1\\ansi{\\fonttbl{\\f0 Arial;}}" + "\\par ".join(escaped) + "}").encode()


def statistics(suffix, columns, **labels):
    import pyreadstat

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"a.{suffix}")
        getattr(pyreadstat, f"write_{suffix}")(pd.DataFrame(columns), path, **labels)
        return path.read_bytes()


def mail(body, subject="Re: Order", html=False):
    message = EmailMessage()
    message["From"], message["Subject"] = "Jörg <j@example.org>", subject
    message["Date"] = "Tue, 05 Mar 2024 09:10:00 +0100"
    message.set_content(body, subtype="html" if html else "plain")
    message.add_attachment("Words in an attachment", filename="a.txt")
    message.set_boundary("part")
    return message.as_bytes()


def mbox(*messages):
    return b"".join(b"From j@example.org Tue Mar  5 09:10:00 2024\n" + each + b"\n" for each in messages)


def days(corpus):
    return corpus.table["date"].dt.strftime("%Y-%m-%d").fillna("").tolist()
