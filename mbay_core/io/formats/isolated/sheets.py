"""Workbooks, SPSS and Stata files as sheets: a dict about each, then its numbered rows of text cells."""

import io
import re
from collections.abc import Iterator
from datetime import datetime

from lxml import etree
from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from mbay_core.errors import MBayError
from mbay_core.io import limits
from mbay_core.io.formats.isolated.markup import html_page, visible_text, xml_elements

Cells = dict[int, dict[int, str]]  # by row, from 1, and column, from 0

_SS = "{urn:schemas-microsoft-com:office:spreadsheet}"


def workbook_rows(content: bytes) -> Iterator[object]:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for about in book.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            sheet = book.get_sheet_by_name(about.name)
            yield {"name": about.name, "hidden": about.visible != SheetVisibleEnum.Visible}
            for number, row in enumerate(sheet.iter_rows() if sheet.start else (), 1):
                if row.count("") < len(row):
                    yield number, [_cell_text(value) for value in row]
    except PasswordError as error:
        raise MBayError("It is protected by a password. Save a copy without one.") from error
    except CalamineError as error:
        if "limit exceeded" in str(error).lower():
            raise MemoryError from error
        raise


def web_workbook_rows(content: bytes) -> Iterator[object]:
    """Read what web sites export as .xls, in UTF-8: the XML of Excel 2003, or the tables of a page."""
    if re.search(rb"<(\w+:)?Worksheet\s", content):
        sheets = xml_elements(io.BytesIO(re.sub(rb"^<\?xml[^>]*>", b"", content)), "Worksheet")
        found = [(sheet.get(f"{_SS}Name", ""), _xml_cells(sheet)) for sheet in sheets]
    else:
        tables = [cells for cells in map(_html_cells, html_page(content).iter("table")) if len(cells) > 1]
        found = [(f"Table {number}", cells) for number, cells in enumerate(tables, 1)]
    if not found:
        raise MBayError("It is a web page or XML without a table. Open it and save it as xlsx.")
    for name, cells in found:
        yield {"name": name, "hidden": False}
        rows = {number: row for number, row in cells.items() if any(row.values())}
        limits.check_width(width := max((max(row) + 1 for row in rows.values()), default=0))
        for number, row in rows.items():
            yield number, [row.get(column, "") for column in range(width)]


def _xml_cells(sheet: etree._Element) -> Cells:
    """Empty rows and cells are left out, and the next one gives its index."""
    cells: Cells = {}
    number = 0
    for row in sheet.iter("{*}Row"):
        number, column = int(row.get(f"{_SS}Index", number + 1)), 0
        for cell in row.iterfind("{*}Cell"):
            column = int(cell.get(f"{_SS}Index", column + 1))
            for data in cell.iterfind("{*}Data"):
                text = "".join(data.itertext())
                is_date = data.get(f"{_SS}Type") == "DateTime"
                cells.setdefault(number, {})[column - 1] = text[:19].replace("T", " ") if is_date else text
            column += int(cell.get(f"{_SS}MergeAcross", 0))
    sheet.clear()
    return cells


def _html_cells(table: etree._Element) -> Cells:
    """A merged cell has its text at its top left, as in a workbook."""
    cells: Cells = {}
    taken_until: dict[int, int] = {}  # for each column, the last row that a cell from above covers
    for number, row in enumerate(table.xpath("tr | thead[th] | */tr"), 1):
        column = 0
        for cell in row.iterchildren("td", "th"):
            while taken_until.get(column, 0) >= number:
                column += 1
            cells.setdefault(number, {})[column] = visible_text(cell)
            down, across = (
                int(re.sub(r"\D", "", cell.get(key, ""))[:4] or 1) for key in ("rowspan", "colspan")
            )
            taken_until |= dict.fromkeys(range(column, column + across), number + max(down, 1) - 1)
    return cells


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
    bare = (
        {cell for cell in cells if isinstance(cell, int | float) and cell == cell} - set(labels)
        if labels
        else ()
    )
    if len(bare) < 2:
        return labels
    return {
        code: text
        if isinstance(code, str) or text.startswith(number := _cell_text(code))
        else f"{number} - {text}"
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
