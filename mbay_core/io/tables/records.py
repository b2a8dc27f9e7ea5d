"""Records with named fields as a table. Nested objects give columns such as `user.name`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from mbay_core.io import limits
from mbay_core.io.tables.cells import name_words, names_text
from mbay_core.io.tables.grid import Chunk, text_frame
from mbay_core.io.tables.labels import annotated_labels

Lists = dict[str, dict[int, list[Any]]]  # by column and row


class Broken(str):
    """In place of a record, why it could not be read."""


def record_chunks(records: Iterable[Any]) -> Iterator[Chunk]:
    rows: list[dict[str, str]] = []
    names: dict[str, str] = {}
    faults: dict[int, str] = {}
    lists: Lists = defaultdict(dict)
    size = 0
    for record in records:
        row: dict[str, str] = {}
        if isinstance(record, Broken):
            faults[len(rows)] = str(record)
        else:
            for name, value in _flatten(record if isinstance(record, dict) else {"text": record}, "", row):
                lists[name][len(rows)] = value
        rows.append(row)
        names.update(row)
        limits.check_width(len(names))
        size += sum(map(len, row.values())) + 8 * len(names)
        if len(rows) == limits.CHUNK_ROWS or size > limits.CHUNK_CHARACTERS:
            yield _chunk(rows, names, faults, lists)
            rows, faults, lists, size = [], {}, defaultdict(dict), 0
    if rows:
        yield _chunk(rows, names, faults, lists)


def _chunk(rows: list[dict[str, str]], names: Iterable[str], faults: dict[int, str], lists: Lists) -> Chunk:
    columns: dict[str, Iterable[str]] = {
        name.encode(errors="replace").decode(): [row.get(name, "") for row in rows]
        for name in list(names) or ["text"]
    }
    return Chunk(text_frame(columns), faults, lists=dict(lists))


def _flatten(
    record: dict[str, Any], prefix: str, row: dict[str, str], depth: int = 1
) -> list[tuple[str, Any]]:
    """Fill the row, and return the fields that were lists."""
    lists = []
    for key, value in record.items():
        if type(value) is str:
            row[prefix + key] = value
        elif key == "text_entities":
            continue  # Telegram's second copy of the text
        elif key in ("annotations", "completions") and (answers := annotated_labels(value)) is not None:
            lists += _flatten(answers, f"{prefix}annotations.", row, depth + 1)
        elif isinstance(value, dict) and depth < limits.JSON_DEPTH:
            lists += _flatten(value, f"{prefix}{key}.", row, depth + 1)
        else:
            row[prefix + key] = cell_text(value, key, depth)
            if isinstance(value, list):
                lists.append((prefix + key, value))
    return lists


def cell_text(value: Any, key: str = "", depth: int = 1) -> str:
    """A list gives its items, a line each if they are long. An object gives its text, or else its values."""
    if not isinstance(value, dict | list | tuple):
        return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)
    if depth >= limits.JSON_DEPTH:
        raise limits.too_deep()
    if isinstance(value, dict):
        names = [name for name in value if names_text(name)] or ([] if is_rich_text(key, [value]) else value)
        items = [cell_text(value[name], name, depth + 1) for name in names]
    else:
        items = [cell_text(item, key, depth + 1) for item in value]
        if is_rich_text(key, value):
            are_blocks = any(isinstance(item, dict) and "content" in item for item in value)
            return ("\n" if are_blocks else "").join(items)
    return ("\n" if any(len(item) > 30 for item in items) else ", ").join(filter(None, items))


def is_rich_text(key: str, value: Any) -> bool:
    """Whether it is one text in formatted pieces: `["so ", {"type": "bold", "text": "good"}]`."""
    if not isinstance(value, list) or name_words(key)[-1:] not in (("text",), ("content",), ("body",)):
        return False
    pieces = [item for item in value if not isinstance(item, str)]
    return bool(pieces) and all(
        isinstance(piece, dict) and "type" in piece and not piece.keys() & {"id", "date"} for piece in pieces
    )
