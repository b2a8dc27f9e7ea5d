"""Excel and OpenDocument workbooks, SPSS and Stata files as tables."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from mbay_core.errors import MBayError, listing, quoted
from mbay_core.io import limits
from mbay_core.io.corpus import Layout, Log, Question
from mbay_core.io.formats.isolated.process import parse
from mbay_core.io.options import ReadOptions
from mbay_core.io.sources import Source
from mbay_core.io.tables.cells import prose_amount
from mbay_core.io.tables.grid import Record, Table, grid_table, rename_columns, top_rows
from mbay_core.io.tables.header import known_names, named_by_questions


@dataclass
class _Sheet:
    name: str
    hidden: bool
    questions: Sequence[str] = ()
    rows: list[bytes] = field(default_factory=list)  # as JSON, which takes less memory than lists of cells

    def records(self) -> Iterator[Record]:
        return map(json.loads, self.rows)


def workbook_tables(source: Source, options: ReadOptions, log: Log) -> Iterator[Table]:
    """Yield the chosen sheets, or without a choice the one that holds the documents."""
    sheets = _sheets(source, "workbook", "Delete stray cells far outside the table, or save it as CSV.")
    names = tuple(sheet.name for sheet in sheets if sheet.rows)
    if not names:
        raise MBayError("All its sheets are empty. Export or copy it again.")
    chosen = _chosen(sheets, options.sheets) if options.sheets else [_likeliest(sheets)]
    if not options.sheets and len(names) > 1:
        others = listing(quoted(name) for name in names if name != chosen[0].name)
        message = f"Only the sheet {quoted(chosen[0].name)} was read, not {others}. You can choose (--sheet)."
        log.warn(source.name, message)
    for sheet in chosen:
        name = f"{source.name} [{sheet.name}]" if len(chosen) > 1 else source.name
        layout = log.begin(Layout(name, "workbook", sheet=sheet.name, sheets=names))
        yield grid_table(sheet.records, layout, options.header_row, log)


def statistics_table(source: Source, format: str, log: Log) -> Table:
    """Return the cases of an SPSS or Stata file. A variable named like `Q3` takes its label as its name."""
    (sheet,) = _sheets(source, format, "Save it as CSV.")
    layout = log.begin(Layout(source.name, format))
    table = grid_table(sheet.records, layout, 1, log)
    rename_columns(layout, named_by_questions(layout.columns, sheet.questions, only_codes=True))
    return table


def _sheets(source: Source, format: str, way_out: str) -> list[_Sheet]:
    sheets: list[_Sheet] = []
    size = 0
    for line in parse(format, source.whole(), way_out):
        limits.check_unpacked(size := size + len(line))
        if line.startswith(b"{"):
            sheets.append(_Sheet(**json.loads(line)))
        else:
            sheets[-1].rows.append(line)
    return sheets


def _chosen(sheets: list[_Sheet], wanted: tuple[str, ...]) -> list[_Sheet]:
    by_name = {"all": [sheet for sheet in sheets if sheet.rows and not sheet.hidden]}
    by_name |= {str(number): [sheet] for number, sheet in enumerate(sheets, 1)}
    by_name |= {sheet.name.strip().casefold(): [sheet] for sheet in sheets}
    for name in wanted:
        if name.strip().casefold() not in by_name:
            names = listing((quoted(sheet.name) for sheet in sheets), 20)
            raise Question(f"It has no sheet {quoted(name)}. Its sheets are {names}.", "sheets")
    return [sheet for name in wanted for sheet in by_name[name.strip().casefold()]]


def _likeliest(sheets: list[_Sheet]) -> _Sheet:
    """Return the first sheet that looks like a table of documents and is not dwarfed by another."""
    scores = []
    for sheet in sheets:
        rows = [cells for _, cells in top_rows(sheet.records())]
        named = any(known_names(row) >= 1 for row in rows[:10])
        prose = any(prose_amount(column) for column in zip(*rows, strict=True))
        weight = (10 if named else 1) * (1 if prose else 1e-4) * (1e-6 if sheet.hidden else 1)
        scores.append(len(sheet.rows) * weight)
    return next(sheet for sheet, score in zip(sheets, scores, strict=True) if score >= max(scores) / 3)
