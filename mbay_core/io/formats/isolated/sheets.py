"""Workbooks, SPSS and Stata files as sheets: a dict about each, then its numbered rows of text cells."""

import io
from collections.abc import Iterator
from datetime import datetime

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from mbay_core.errors import MBayError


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
