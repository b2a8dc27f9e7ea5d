"""A small sheet that a person wrote, such as a codebook. Messages can name its rows."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pandas as pd

from mbay_core.errors import MBayError, quoted
from mbay_core.io.corpus import Log, plain_errors
from mbay_core.io.formats.dispatch import format_of, open_tables
from mbay_core.io.options import ReadOptions
from mbay_core.io.sources import Upload, find_sources
from mbay_core.io.tables.grid import column_names, text_frame
from mbay_core.io.tables.rows import repair_garbled
from mbay_core.io.write import without_defusing


def read_sheet(file: Path | Upload, column: str) -> pd.DataFrame:
    """Return the table under the first row that names `column`, indexed by the rows' numbers in the file.

    The columns' names are in lower case. Cells beyond the last name join it, parted by commas.
    """
    with ExitStack() as opened, plain_errors():
        source, *others = find_sources(file, Log(), opened)
        if others or (format := format_of(source)) not in ("workbook", "delimited", "text"):
            raise MBayError("It is no spreadsheet. Save it as xlsx or CSV.")
        # Cells that list words are full of commas and semicolons, so only the header shows the delimiter.
        found = []
        for delimiter in "," if format == "workbook" else ",;\t|":
            options = ReadOptions(delimiter=delimiter, quotes="wrap", header_row=0, sheets=("all",))
            for table in open_tables(replace(source, options=options), format):
                rows = ((number, cells) for number, cells in table.records() if "".join(cells).strip())
                for number, cells in rows:
                    if column in (header := [cell.strip().casefold() for cell in cells]):
                        found.append((number, header, dict(rows)))
    if found:
        return _table(*min(found, key=lambda own: own[0])[1:])
    raise MBayError(f"No column is headed {quoted(column)}. Name the columns in the first row.")


def _table(header: list[str], rows: dict[int, list[str]]) -> pd.DataFrame:
    last = max(index for index, name in enumerate(header) if name)
    names = column_names(header, last + 1)
    cells = [
        [*own[:last], *[""] * (last - len(own)), ",".join(filter(None, own[last:]))] for own in rows.values()
    ]
    table = text_frame({name: [own[index] for own in cells] for index, name in enumerate(names)})
    repair_garbled(table, Log())
    return table.apply(lambda own: without_defusing(own.str.strip())).set_axis(list(rows))
