"""Run as a script: a workbook on standard input, its sheets as JSON lines on standard output.

The library builds each sheet as a dense grid and aborts when it cannot, as for one stray cell in the far
corner. In a process of its own, that ends nothing else.
"""

import io
import json
import sys
from contextlib import suppress
from datetime import datetime

from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

PASSWORD, DAMAGED, TOO_LARGE = 3, 4, 5


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.15g}"
    if isinstance(value, bool):
        return str(value).upper()
    return value.isoformat(" ", "seconds") if isinstance(value, datetime) else str(value)


def _write_sheets() -> None:
    book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    for about in book.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = book.get_sheet_by_name(about.name)
        print(json.dumps({"name": about.name, "hidden": about.visible != SheetVisibleEnum.Visible}))
        for number, row in enumerate(sheet.iter_rows() if sheet.start else (), 1):
            if row.count("") < len(row):
                print(json.dumps([number, [_cell_text(value) for value in row]]))


def _limit_memory(size: int) -> None:
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):  # a lower limit is already set, or the system has none
            resource.setrlimit(resource.RLIMIT_AS, (size, size))


if __name__ == "__main__":
    _limit_memory(int(sys.argv[1]))
    try:
        _write_sheets()
    except PasswordError:
        sys.exit(PASSWORD)
    except MemoryError:
        raise
    except BaseException as error:  # a panic in the library is no Exception
        sys.exit(TOO_LARGE if "limit exceeded" in str(error).lower() else DAMAGED)
