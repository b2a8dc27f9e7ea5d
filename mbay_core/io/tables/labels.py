"""Several labels a document: lists, as labelling tools export them, and columns of 0 and 1."""

import json
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from os.path import commonprefix
from typing import Any

import pandas as pd

_YES = ("1", "1.0", "true", "yes", "x")
_NO = ("0", "0.0", "false", "no", "", "na", "n/a", "nan")
# Facts about a record that exports note with 0 and 1.
_FLAG = re.compile(
    r"(?i)(?:.*\.)?(?:is|has|was|can)(?-i:[_ A-Z]).*"
    r"|.*(?:verified|truncated|favorited|retweeted|protected|sensitive|finished|status|edited|deleted|pinned"
    r"|locked|stickied|archived|over_18|_count|likes|votes|replies|recommend).*"
)
_LIST = re.compile(r"""\[\s*(?:["'\[{].*|[\d, ]*)\]|\{\s*"(?:choices|taxonomy)".*\}""", re.DOTALL)
_QUOTED = re.compile(r"'([^']*)'|\"([^\"]*)\"")


def labels_in(table: pd.DataFrame, lists: Sequence[dict[str, Any]]) -> list[list[str]] | None:
    """Return each row's labels from these columns, or None for one that plainly has one label a cell."""
    names = list(table.columns)
    if len(names) > 1:
        # Without what all begin with, as label_sport and label_health do.
        shared = re.sub(r"[^_.:\[ ]*$", "", commonprefix(names))  # noqa: RUF071
        labels = [name.removeprefix(shared).removesuffix("]") or name for name in names]
        marks = zip(*(_folded(table[name]).isin(_YES).tolist() for name in names), strict=True)
        return [[label for label, mark in zip(labels, row, strict=True) if mark] for row in marks]
    cells = table[names[0]].str.strip()
    listed = {row: own[names[0]] for row, own in enumerate(lists) if names[0] in own}
    distinct = cells.unique().tolist()
    parsed = {cell: _parsed(cell) for cell in distinct if _LIST.fullmatch(cell)}
    if joining_mark(distinct) == "#":  # as in doccano's CSV
        parsed = {cell: cell.split("#") for cell in distinct if "#" in cell.strip("#")}
    if not listed and not parsed:
        return None
    return [_names(listed.get(row, parsed.get(cell, cell))) for row, cell in enumerate(cells.tolist())]


def joining_mark(labels: list[str]) -> str | None:
    """Return the mark that seems to join several labels in a cell: most of the parts also stand alone."""
    for mark in "#;|,":
        parts = {part.strip() for label in labels if mark in label.strip(mark) for part in label.split(mark)}
        if 2 * len(parts.intersection(labels)) > len(parts):
            return mark
    return None


def one_hot_columns(cells: pd.DataFrame) -> tuple[str, ...]:
    """Return the longest run of columns that mark classes."""
    # A row of totals or a mistyped cell must not cost all labels.
    strays = 1 + len(cells) // 100 if len(cells) >= 8 else 0

    def marks(name: str) -> bool:
        parts = (cells[name].head(strays + 5), cells[name])  # the first cells rule out most columns
        is_flag = _FLAG.fullmatch(name) or name.endswith("?")
        return not is_flag and all((~_folded(part).isin(_YES + _NO)).sum() <= strays for part in parts)

    runs = [list(names) for fits, names in groupby(cells.columns, marks) if fits]
    marked = cells[max(runs, key=len, default=[])].apply(lambda column: _folded(column).isin(_YES))
    names = tuple(name for name in marked.columns if 0 < marked[name].sum() < len(marked))
    if len(names) < 2:
        return ()
    # Two or three flags may be anything, unless nearly every row has one of them.
    are_digits = cells[list(names)].isin(["0", "1"]).to_numpy().mean() > 0.9
    return names if marked.any(axis=1).mean() >= 0.8 or (len(names) > 3 and are_digits) else ()


def annotated_labels(annotations: Any) -> dict[str, list[str]] | None:
    """Return the choices in a task's last annotation by question, if these annotations are Label Studio's."""
    if not isinstance(annotations, list) or not all(
        isinstance(each, dict) and isinstance(each.get("result"), list) for each in annotations
    ):
        return None
    answers: dict[str, list[str]] = {}
    for annotation in [each for each in annotations if not each.get("was_cancelled")][-1:]:
        for result in annotation["result"]:
            if isinstance(result, dict) and (names := _names(result.get("value"))):
                answers.setdefault(str(result.get("from_name", "label")), []).extend(names)
    return answers


def _folded(column: pd.Series) -> pd.Series:
    return column.str.strip().str.lower()


def _parsed(cell: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    return ["".join(found) for found in _QUOTED.findall(cell)] or cell  # as Python and NumPy print a list


def _names(value: Any) -> list[str]:
    if isinstance(value, dict):
        keys = ("choices", "taxonomy", "labels", "label", "name")
        return _names(next((value[key] for key in keys if key in value), None))
    if isinstance(value, list):
        # A list inside is a span or a path through a taxonomy, and ends with its label.
        return [
            name
            for item in value
            for name in _names(item[-1:] if isinstance(item, list) and len(item) > 1 else item)
        ]
    return (
        [] if value is None else [unicodedata.normalize("NFC", str(value).encode(errors="replace").decode())]
    )
