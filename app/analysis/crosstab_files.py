"""A crosstab as a workbook, and its respondents as an SPSS file."""

import io
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat
import xlsxwriter

from mbay_core.io import write_atomically, write_cell, write_table

from .crosstab import SMALL_BASE, TOTAL, Block, Crosstab
from .shares import CONFIDENCE
from .tones import SIDES

_LETTERS = (
    f"A letter marks a share that is higher than in that column, at {CONFIDENCE:.0%} by a two-sided test of "
    "two proportions on the effective bases, which also allows for the model's error between languages. "
    "Each pair is tested by itself, so about one in twenty equal pairs gets a letter by chance."
)
_SMALL = f"* Small base: under {SMALL_BASE} effective respondents. Such a column is not tested."
_TONES = "Complaints and Praise count the respondents who speak of a code in that tone, over the same bases."
_LOOKS: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 13},
    "bold": {"bold": True},
    "head": {"bold": True, "text_wrap": True, "align": "right", "valign": "top", "bg_color": "#EEF1F6"},
    "side": {"bold": True, "bg_color": "#EEF1F6"},
    "muted": {"font_color": "#6B7280"},
    "count": {"num_format": "#,##0", "font_color": "#6B7280", "align": "right"},
    "letters": {"align": "right", "bold": True, "font_color": "#1D4ED8"},
    "text": {"text_wrap": True, "valign": "top"},
}
_LABEL_BYTES, _VALUE_BYTES = 255, 120  # the most that SPSS takes


def save_crosstab(crosstab: Crosstab, folder: str | Path, notes: Sequence[str] = ()) -> None:
    """Write crosstab.xlsx, respondents.csv, respondents.sav and shares.csv. `notes` go into the workbook."""
    path = Path(folder)
    write_table(crosstab.shares(), path / "shares.csv")
    write_table(crosstab.respondents(), path / "respondents.csv")
    write_atomically(path / "respondents.sav", spss_bytes(crosstab))
    write_atomically(path / "crosstab.xlsx", workbook_bytes(crosstab, notes))


def workbook_bytes(
    crosstab: Crosstab, notes: Sequence[str] = (), accuracy: pd.DataFrame | None = None
) -> bytes:
    content, has_tone = io.BytesIO(), "tone" in crosstab.codes
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        looks = {name: book.add_format(own) for name, own in _LOOKS.items()}
        for bold in (False, True):
            for small in (False, True):
                share = {
                    "num_format": "0.0%",
                    "bold": bold,
                    "italic": small,
                    "top": 4,
                    "top_color": "#C7CCD6",
                }
                looks[f"share {bold} {small}"] = book.add_format(share)
        for tone, name in ({"": "table"} | (SIDES if has_tone else {})).items():
            sheet, row = book.add_worksheet(name.capitalize()), 0
            for question in crosstab.questions:
                if question:
                    write_cell(sheet, row, 0, question, looks["title"])
                block = crosstab.block(question, tone)
                row = _write_block(sheet, row + bool(question), block, looks, bool(crosstab.weights)) + 2
            for first, last, width in ((0, 0, 26), (1, 1, 30), (2, 2, 15), (3, 3 + len(block.columns), 13)):
                sheet.set_column(first, last, width)
            sheet.freeze_panes(3 * (len(crosstab.questions) == 1), 3)
        if accuracy is not None:
            _write_accuracy(book.add_worksheet("Accuracy"), accuracy, looks)
        sheet = book.add_worksheet("Notes")
        sheet.set_column(0, 0, 130)
        for row, note in enumerate([*crosstab.notes(), *notes, _LETTERS, _SMALL, *[_TONES] * has_tone]):
            write_cell(sheet, row, 0, note, looks["text"])
    return content.getvalue()


def spss_bytes(crosstab: Crosstab) -> bytes:
    """Variables get short names, as SPSS asks, and the titles of `Crosstab.respondents` as their labels."""
    table, columns = crosstab.respondents(), {}
    values: dict[str, dict[float, str]] = {}
    size, asked = len(crosstab.names), max(len(crosstab.questions) - 1, 1)
    codes = [
        f"q{n + 1}_" * (asked > 1) + f"code{number}" for n in range(asked) for number in crosstab.names.index
    ]
    segments = [f"segment{n + 1}" for n in range(table.shape[1] - size * asked - 2 - bool(crosstab.weights))]
    names = ["id", "source", *segments, *["weight"] * bool(crosstab.weights), *codes]
    for name, (_, column) in zip(names, table.items(), strict=True):
        if isinstance(column.dtype, pd.CategoricalDtype):
            values[name] = {n: _cut(own, _VALUE_BYTES) for n, own in enumerate(column.cat.categories, 1)}
            column = column.cat.codes + 1
        columns[name] = column.astype(object if column.dtype == "str" else float)
    values |= {name: {0: "No", 1: "Yes"} for name in codes}
    with tempfile.TemporaryDirectory() as scratch:
        pyreadstat.write_sav(
            pd.DataFrame(columns),
            path := Path(scratch) / "respondents.sav",
            column_labels=[_cut(title, _LABEL_BYTES) for title in table.columns],
            variable_value_labels=values,
            variable_format=dict.fromkeys(values, "F4.0"),
            variable_measure=dict.fromkeys(values, "nominal"),
            row_compress=True,
        )
        return path.read_bytes()


def _write_block(sheet: Any, row: int, block: Block, looks: dict[str, Any], weighted: bool) -> int:
    """Return the row after it."""
    columns = block.columns

    def line(side: Sequence[str], side_look: str, cells: Sequence[Any], look: str | Sequence[str]) -> None:
        nonlocal row
        own = [look] * len(cells) if isinstance(look, str) else look
        sides = [side_look, side_look, "side" if side_look == "side" else "muted"]
        for column, (value, name) in enumerate(zip([*side, *cells], [*sides, *own], strict=True)):
            if value == "" or pd.isna(value):
                sheet.write_blank(row, column, None, looks.get(name))
            else:
                write_cell(sheet, row, column, value, looks.get(name))
        row += 1

    line(["", "", ""], "side", columns["by"].mask(columns["by"].duplicated(), "").tolist(), "head")
    line(["Theme", "Code", ""], "side", columns["group"].tolist(), "head")
    line(["", "", ""], "side", columns["letter"].tolist(), "head")
    line(["Base", "", "Respondents"], "bold", columns["base"].tolist(), "count")
    for name in ("weighted", "effective") * weighted:
        line(["", "", name.capitalize()], "bold", columns[name].tolist(), "count")
    if columns["small"].any():
        line(["", "", "Small base"], "bold", ["*" * small for small in columns["small"]], "letters")
    for (theme, code, leads), share, documents, letters in zip(
        block.lines.values,
        *(own.tolist() for own in (block.share, block.documents, block.letters)),
        strict=True,
    ):
        side = [theme * leads, code or "Any of its codes", "Share"]
        line(side, "bold" * leads, share, [f"share {leads} {small}" for small in columns["small"]])
        line(["", "", "Respondents"], "", documents, "count")
        if columns["group"].ne(TOTAL).any():
            line(["", "", "Higher than"], "", letters, "letters")
    return row


def _write_accuracy(sheet: Any, table: pd.DataFrame, looks: dict[str, Any]) -> None:
    sheet.set_column(0, 0, 30)
    sheet.set_column(1, table.shape[1], 13)
    for column, (title, cells) in enumerate(table.items()):
        write_cell(
            sheet, 0, column, str(title).replace("_", " ").capitalize(), looks["head" if column else "side"]
        )
        for row, value in enumerate(cells.tolist(), 1):
            if not pd.isna(value):
                write_cell(
                    sheet,
                    row,
                    column,
                    value,
                    looks["share False False"] if isinstance(value, float) else None,
                )


def _cut(text: str, size: int) -> str:
    return text.encode(errors="replace")[:size].decode(errors="ignore")
