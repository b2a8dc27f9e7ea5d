"""Excel and OpenDocument workbooks, SPSS and Stata files as tables."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import IO

from mbay_core.errors import MBayError, listing, quoted
from mbay_core.io.corpus import Layout, Log, Question
from mbay_core.io.formats.isolated.process import parse
from mbay_core.io.options import ReadOptions
from mbay_core.io.sources import Source
from mbay_core.io.tables.cells import prose_amount
from mbay_core.io.tables.grid import Record, Table, grid_table, rename_columns, top_rows
from mbay_core.io.tables.header import find_header, known_names
from mbay_core.io.tables.surveys import named_by_questions


@dataclass
class _Sheet:
    name: str
    hidden: bool
    offset: int  # of its first row in the spool
    rows: int = 0
    questions: Sequence[str] = ()


def workbook_tables(source: Source, options: ReadOptions, log: Log) -> Iterator[Table]:
    """The chosen sheets; without a choice, the one that holds the documents."""
    with tempfile.TemporaryFile() as spool:
        sheets = [sheet for sheet in _convert(source, "workbook", spool) if sheet.rows or options.sheets]
        if not sheets:
            raise MBayError("All its sheets are empty. Export or copy it again.")
        names = tuple(sheet.name for sheet in sheets if sheet.rows)
        chosen = _chosen(sheets, options.sheets) if options.sheets else [_likeliest(sheets, spool)]
        if not options.sheets and len(sheets) > 1:
            others = listing(quoted(name) for name in names if name != chosen[0].name)
            message = (
                f"Only the sheet {quoted(chosen[0].name)} was read, not {others}. You can choose (--sheet)."
            )
            log.warn(source.name, message)
        for sheet in chosen:
            name = f"{source.name} [{sheet.name}]" if len(chosen) > 1 else source.name
            layout = log.begin(Layout(name, "workbook", sheet=sheet.name, sheets=names))
            yield grid_table(partial(_records, sheet, spool), layout, options.header_row, log)


def statistics_table(source: Source, format: str, log: Log) -> Iterator[Table]:
    """The cases of an SPSS or Stata file. A variable named like `Q3` takes its label as its name."""
    with tempfile.TemporaryFile() as spool:
        (sheet,) = _convert(source, format, spool)
        layout = log.begin(Layout(source.name, format))
        table = grid_table(partial(_records, sheet, spool), layout, 1, log)
        rename_columns(layout, named_by_questions(layout.columns, sheet.questions, only_codes=True))
        yield table


def _convert(source: Source, format: str, spool: IO[bytes]) -> list[_Sheet]:
    way_out = "Delete stray cells far outside the table, or save" if format == "workbook" else "Save"
    sheets: list[_Sheet] = []
    for line in parse(format, source.whole(), f"{way_out} it as CSV."):
        if line.startswith(b"{"):
            sheets.append(_Sheet(**json.loads(line), offset=spool.tell()))
        else:
            spool.write(line)
            sheets[-1].rows += 1
    return sheets


def _records(sheet: _Sheet, spool: IO[bytes]) -> Iterator[Record]:
    offset = sheet.offset
    for done in range(0, sheet.rows, 100):
        spool.seek(offset)  # another pass may have moved it
        lines = list(islice(spool, min(100, sheet.rows - done)))
        offset = spool.tell()
        yield from map(json.loads, lines)


def _chosen(sheets: list[_Sheet], wanted: tuple[str, ...]) -> list[_Sheet]:
    by_name = {"all": [sheet for sheet in sheets if sheet.rows and not sheet.hidden]}
    by_name |= {str(number): [sheet] for number, sheet in enumerate(sheets, 1)}
    by_name |= {sheet.name.strip().casefold(): [sheet] for sheet in sheets}
    for name in wanted:
        if name.strip().casefold() not in by_name:
            names = listing((quoted(sheet.name) for sheet in sheets), 20)
            raise Question(f"It has no sheet {quoted(name)}. Its sheets are {names}.", "sheets")
    return [sheet for name in wanted for sheet in by_name[name.strip().casefold()]]


def _likeliest(sheets: list[_Sheet], spool: IO[bytes]) -> _Sheet:
    """The first sheet that looks like a table of documents and is not dwarfed by another, as a cover is."""
    scores = []
    for sheet in sheets:
        rows = [cells for _, cells in top_rows(_records(sheet, spool))]
        place = find_header(rows) if rows else None
        named = place is not None and known_names(rows[place]) >= 1
        prose = any(prose_amount(column) for column in zip(*rows, strict=True))
        scores.append(
            sheet.rows * (10 if named else 1) * (1 if prose else 1e-4) * (1e-6 if sheet.hidden else 1)
        )
    return next(sheet for sheet, score in zip(sheets, scores, strict=True) if score >= max(scores) / 3)
