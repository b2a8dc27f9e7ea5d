"""Excel and OpenDocument workbooks, SPSS and Stata files as tables."""

import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from mbay_core.errors import MBayError, listing, quoted
from mbay_core.io import limits
from mbay_core.io.corpus import Question
from mbay_core.io.formats.isolated.worker import parse
from mbay_core.io.sources import Source
from mbay_core.io.tables.cells import prose_amount
from mbay_core.io.tables.grid import Record, Table, grid_table, rename_columns, top_rows
from mbay_core.io.tables.header import known_names, named_by_questions


@dataclass
class _Sheet:
    name: str
    hidden: bool
    questions: Sequence[str] = ()
    codes: Sequence[dict[str, float]] = ()  # for each column, the numbers behind its value labels
    rows: list[bytes] = field(default_factory=list)  # as JSON, which takes less memory than lists of cells

    def records(self) -> Iterator[Record]:
        return map(json.loads, self.rows)


def is_markup(head: bytes) -> bool:
    return head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")  # after any byte-order mark


def sheet_tables(source: Source, format: str) -> Iterator[Table]:
    """Yield the chosen sheets, or else the one with the documents. SPSS and Stata files have one."""
    sheets: list[_Sheet] = []
    size, wanted = 0, source.options.sheets if format == "workbook" else ()
    content = source.whole()
    if encoding := source.encoding if format == "workbook" and is_markup(content[:1024]) else "":
        content = source.decoded(io.BytesIO(content)).read().lstrip("\ufeff \t\n").encode(errors="replace")
    way_out = "Delete stray cells far outside the table, or save it as CSV."
    for line in parse("web_workbook" if encoding else format, content, way_out):
        limits.check_unpacked(size := size + len(line))
        if line.startswith(b"{"):
            sheets.append(_Sheet(**json.loads(line)))
        else:
            sheets[-1].rows.append(line)
    if not (names := tuple(sheet.name for sheet in sheets if sheet.rows)):
        raise MBayError("All its sheets are empty. Export or copy it again.")
    chosen = _chosen(sheets, wanted) if wanted else [_likeliest(sheets)]
    if not wanted and len(names) > 1:
        others = listing(quoted(name) for name in names if name != chosen[0].name)
        source.warn(
            f"Only the sheet {quoted(chosen[0].name)} was read, not {others}. You can choose (--sheet)."
        )
    for sheet in chosen:
        layout = source.begin(format, encoding)
        layout.source += f" [{sheet.name}]" * (len(chosen) > 1)
        layout.sheet, layout.sheets = sheet.name, names
        table = grid_table(sheet.records, layout, 1 if sheet.questions else source.options.header_row)
        if sheet.questions:  # a variable named like `Q3` takes its label as its name
            rename_columns(layout, named_by_questions(layout.columns, sheet.questions, only_codes=True))
        layout.codes = {name: own for name, own in zip(layout.columns, sheet.codes, strict=False) if own}
        yield table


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
