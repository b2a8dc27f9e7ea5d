"""Reading the crosstab as its user sees it, and counting it again from the file of respondents."""

import numpy as np
import pandas as pd
import pytest


def cells_of(workbook, sheet="Table"):
    rows = pd.read_excel(workbook, sheet, header=None, engine="calamine").fillna("").values.tolist()
    cells, question, theme = [], "", ""
    for above, row, below in zip([[], *rows], rows, [*rows[1:], []], strict=False):
        if row[0] and not any(row[1:]):
            question = row[0]
        elif row[:2] == ["Theme", "Code"]:
            by, groups = pd.Series(above[3:]).replace("", np.nan).ffill().fillna(""), row[3:]
        elif row[0] == "Base":
            bases = row[3:]
        elif row[2] == "Share":
            theme = row[0] or theme
            own = zip(by, groups, bases, row[3:], below[3:], strict=True)
            cells += [(question, theme, row[1], *cell) for cell in own]
    columns = ["question", "theme", "code", "by", "group", "base", "share", "respondents"]
    return pd.DataFrame(cells, columns=columns)


def assert_is_a_recount(workbook, people, weights=None):
    cells = cells_of(workbook)
    questions = [own for own in cells["question"].unique() if own != "Any question"]
    in_theme = cells.query("code != 'Any of its codes'").groupby("theme")["code"].unique()
    for cell in cells.itertuples():
        codes = in_theme[cell.theme] if cell.code == "Any of its codes" else [cell.code]
        asked = questions if cell.question == "Any question" else [cell.question]
        marks = people[[f"{own}: {code}" if own else code for own in asked for code in codes]]
        inside = marks.notna().any(axis=1) & (people[cell.by].astype(str) == cell.group if cell.by else True)
        has = marks[inside].eq(1).any(axis=1)
        assert (cell.base, cell.respondents) == (inside.sum(), has.sum()), cell
        assert cell.share == pytest.approx(
            np.average(has, weights=people[weights][inside] if weights else None)
        )
    assert len(cells)
    return cells
