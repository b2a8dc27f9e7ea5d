"""Workbooks, SPSS and Stata files as sheets: a dict about each, then its numbered rows of text cells."""

import io
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain, pairwise, product

from lxml import etree
from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from mbay_core.errors import MBayError
from mbay_core.io.formats.isolated.markup import html_page, visible_text, xml_elements

_SS = "{urn:schemas-microsoft-com:office:spreadsheet}"


def workbook_rows(content: bytes) -> Iterator[object]:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for about in book.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            sheet = book.get_sheet_by_name(about.name)
            yield {"name": about.name, "hidden": about.visible != SheetVisibleEnum.Visible}
            yield from _numbered(sheet.iter_rows() if sheet.start else ())
    except PasswordError as error:
        raise MBayError("It is protected by a password. Save a copy without one.") from error
    except CalamineError as error:
        if "limit exceeded" in str(error).lower():
            raise MemoryError from error
        raise


def web_workbook_rows(content: bytes) -> Iterator[object]:
    """Read what web sites export as .xls, in UTF-8: the XML of Excel 2003, or the tables of a page."""
    if re.search(rb"<(\w+:)?Worksheet\s", content):
        found = xml_elements(io.BytesIO(re.sub(rb"^<\?xml[^>]*>", b"", content)), "Worksheet")
        sheets = {sheet.get(f"{_SS}Name", ""): _xml_rows(sheet) for sheet in found}
    else:
        tables = [rows for rows in map(_html_rows, html_page(content).iter("table")) if len(rows) > 1]
        sheets = {f"Table {number}": rows for number, rows in enumerate(tables, 1)}
    if not sheets:
        raise MBayError("It is a web page or XML without a table. Open it and save it as xlsx.")
    for name, rows in sheets.items():
        yield {"name": name, "hidden": False}
        width = max(map(len, rows), default=0)
        yield from _numbered(row + [""] * (width - len(row)) for row in rows)


def _numbered(rows: Iterable[list]) -> Iterator[object]:
    """Number the rows from 1. Of a run of empty ones, only the first is kept."""
    for number, (above, row) in enumerate(pairwise(chain([[]], rows)), 1):
        if row.count("") < len(row) or above.count("") < len(above):
            yield number, [_cell_text(value) for value in row]


def _xml_rows(sheet: etree._Element) -> list[list[str]]:
    """Empty rows and cells are left out, and the next one gives its index."""
    rows: list[list[str]] = []
    for row in sheet.iter("{*}Row"):
        cells: list[str] = []
        for cell in row.iterfind("{*}Cell"):
            cells += [""] * (int(cell.get(f"{_SS}Index", 0)) - 1 - len(cells))
            cells += [cell.xpath("string(*[local-name() = 'Data'])", smart_strings=False)]
            cells += [""] * int(cell.get(f"{_SS}MergeAcross", 0))
        rows += [[]] * (int(row.get(f"{_SS}Index", 0)) - 1 - len(rows)) + [cells]
    return rows


def _html_rows(table: etree._Element) -> list[list[str]]:
    """A merged cell has its text at its top left, as in a workbook."""
    rows: list[list[str]] = []
    covered: set[tuple[int, int]] = set()
    for number, row in enumerate(table.xpath("tr | thead[th] | */tr")):
        cells: list[str] = []
        for cell in row.iterchildren("td", "th"):
            while (number, len(cells)) in covered:
                cells.append("")
            down, across = (int(re.sub(r"\D", "", cell.get(key, "")) or 1) for key in ("rowspan", "colspan"))
            covered.update(product(range(number, number + down), range(len(cells), len(cells) + across)))
            cells.append(visible_text(cell))
        rows.append(cells)
    return rows


def statistics_rows(content: bytes) -> Iterator[object]:
    """Yield the variables' names, then each case with value labels in place of its codes."""
    import pyreadstat  # here, as loading it takes longer than reading most workbooks

    read = pyreadstat.read_sav if content.startswith(b"$FL") else pyreadstat.read_dta
    columns, about = read(io.BytesIO(content), output_format="dict")
    labels = [_labels(about.variable_value_labels.get(name, {}), cells) for name, cells in columns.items()]
    codes = [{text: code for code, text in own.items() if not isinstance(code, str)} for own in labels]
    questions = [label or "" for label in about.column_labels]
    yield {"name": "", "hidden": False, "questions": questions, "codes": codes}
    yield 1, list(columns)
    for number, case in enumerate(zip(*columns.values(), strict=True), 2):
        yield number, [_cell_text(label.get(code, code)) for code, label in zip(case, labels, strict=True)]


def _labels(labels: dict, cells: list) -> dict:
    """Among bare numbers, as at the ends of a score from 0 to 10, a label follows its number."""
    numbers = {cell for cell in cells if isinstance(cell, int | float) and cell == cell} if labels else set()
    if len(numbers - labels.keys()) < 2:
        return labels
    return {
        code: text if text.startswith(number := _cell_text(code)) else f"{number} - {text}"
        for code, text in labels.items()
    }


def _cell_text(value: object) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.15g}"
    if isinstance(value, bool):
        return str(value).upper()
    return value.isoformat(" ", "seconds") if isinstance(value, datetime) else str(value)
