"""Records with named fields as a table. Nested objects give columns such as `user.name`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from mbay_core.io import limits
from mbay_core.io.tables.cells import name_words, names_text
from mbay_core.io.tables.grid import Chunk, text_frame
from mbay_core.io.tables.labels import annotated_labels

Flat = tuple[dict[str, str], dict[str, Any]]  # a record's cells, and those of its fields that were lists


class Broken(str):
    """It stands for a record that could not be read, and says why."""


def record_chunks(records: Iterable[Any]) -> Iterator[Chunk]:
    """Yield the records in chunks. Each has the columns of all records so far."""
    rest = iter(records)
    names: dict[str, str] = {}
    while True:
        rows: list[dict[str, str]] = []
        faults, size = {}, 0
        lists: dict[str, dict[int, Any]] = defaultdict(dict)
        for record in rest:
            if isinstance(record, Broken):
                faults[len(rows)], record = str(record), {}
            row, own_lists = flatten(record if isinstance(record, dict) else {"text": record})
            for name, items in own_lists.items():
                lists[name][len(rows)] = items
            rows.append(row)
            names.update(row)
            limits.check_width(len(names))
            size += sum(map(len, row.values())) + 8 * len(names)
            if len(rows) == limits.CHUNK_ROWS or size > limits.CHUNK_CHARACTERS:
                break
        if not rows:
            return
        columns = {name: [row.get(name, "") for row in rows] for name in list(names) or ["text"]}
        yield Chunk(text_frame(columns), faults, lists)


def flatten(record: dict[str, Any], prefix: str = "") -> Flat:
    row: dict[str, str] = {}
    lists: dict[str, Any] = {}
    for key, value in record.items():
        if key in ("annotations", "completions") and (answers := annotated_labels(value)) is not None:
            key, value = "annotations", answers
        if type(value) is str:
            row[prefix + key] = value
        elif isinstance(value, dict):
            inner_row, inner_lists = flatten(value, f"{prefix}{key}.")
            row |= inner_row
            lists |= inner_lists
        elif key != "text_entities":  # Telegram's second copy of the text
            row[prefix + key] = cell_text(value, key)
            if isinstance(value, list) and not is_rich_text(key, value):
                lists[prefix + key] = value
    return row, lists


def cell_text(value: Any, key: str = "") -> str:
    """Turn a value into text. A list gives its items, and an object its text or else its values."""
    if not isinstance(value, dict | list | tuple):
        return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)
    if isinstance(value, dict):
        names = [name for name in value if names_text(name)] or ([] if is_rich_text(key, [value]) else value)
        items = [cell_text(value[name], name) for name in names]
    else:
        items = [cell_text(item, key) for item in value]
        if is_rich_text(key, value):
            are_blocks = any(isinstance(item, dict) and "content" in item for item in value)
            return ("\n" if are_blocks else "").join(items)
    return ("\n" if any(len(item) > 30 for item in items) else ", ").join(filter(None, items))


def is_rich_text(key: str, value: Any) -> bool:
    """Return whether a list is one text in formatted pieces: `["so ", {"type": "bold", "text": "good"}]`."""
    if name_words(key)[-1:] not in (("text",), ("content",), ("body",)):
        return False
    pieces = [item for item in value if not isinstance(item, str)]
    return bool(pieces) and all(
        isinstance(piece, dict) and "type" in piece and not piece.keys() & {"id", "date"} for piece in pieces
    )
