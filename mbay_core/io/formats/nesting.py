"""Where in nested JSON the records are: the level that holds the prose."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from mbay_core.errors import listing, quoted
from mbay_core.io import limits
from mbay_core.io.corpus import Layout, Log
from mbay_core.io.tables.cells import named_role, names_text, word_count
from mbay_core.io.tables.records import Broken, cell_text, is_rich_text

Route = tuple[str, ...]  # the keys of the lists to enter, outermost first


@dataclass(frozen=True)
class _Settings:
    values: int = 500  # of a level, in which lists are looked for
    records: int = 100  # of a level, whose words are counted
    deeper: float = 2.0  # how many times as many words a deeper level needs to be taken
    deeper_if_named: float = 0.2  # the same, if only that one has a field named like a text
    worth_telling: float = 3.0  # words a record, from which a level that is left out is pointed out


_SETTINGS = _Settings()
_ABOUT_THE_REST = ("description", "summary")  # of a channel or product, whose items may be the documents


@dataclass(frozen=True)
class _Level:
    route: Route
    records: int
    fields: frozenset[str]
    field: str  # the wordiest, of those named like a text if there are any
    words: float  # in that field
    named: bool

    @property
    def text_column(self) -> str:
        return ".".join((*self.route, self.field))


def unwrapped(value: Any) -> list[Any]:
    """A file's outermost records, however pandas has turned them, or an index has keyed them."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        names = [cell_text(name) for name in value["columns"]]
        return [
            dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in value["data"]
        ]
    parts = list(value.values())
    named = {role[0]: value[key] for key in value if (role := named_role(key)) and key != "data"}
    if named and all(_is_column(part, parts[0]) for part in parts):
        keys = parts[0] if isinstance(parts[0], dict) else range(len(parts[0]))
        return [{name: column[key] for name, column in value.items()} for key in keys]
    if (
        len(parts) > 1
        and all(isinstance(part, list) for part in parts)
        and _alike([p[0] for p in parts if p])
    ):
        return [_keyed("group", group, item) for group, items in value.items() for item in items]
    if isinstance(named.get("text"), str) or (
        any(_lists(value, True)) and not (len(parts) > 1 and _alike(parts))
    ):
        return [value]
    return [_keyed("key", key, part) for key, part in value.items()]


def find_records(
    values: Callable[[], Iterator[Any]], wanted: Sequence[str], layout: Layout, log: Log
) -> Callable[[], Iterator[Any]]:
    """The records inside a file's outermost values. `wanted` are the text columns that the user chose."""
    top = [value for value in islice(values(), _SETTINGS.values) if isinstance(value, dict)]
    levels = list(_levels(top, (), len(top))) if top else []
    if len(levels) < 2:
        return values
    offered = [level for level in levels if level.route or len(top) > 1]
    taken = _chosen(offered, wanted) or _wordiest(levels)
    layout.aliases[taken.text_column] = taken.field
    layout.nested = [
        level.text_column
        for level in offered
        if level is not taken
        and level.words >= _SETTINGS.worth_telling * level.records
        and not re.search("blocks|entities", level.text_column)  # Slack and Telegram repeat each text there
    ]
    if layout.nested:
        place = quoted(".".join(taken.route)) if taken.route else "the top level"
        others = listing(map(quoted, layout.nested))
        message = f"A document is a record of {place}. There are also texts under {others}."
        log.warn(layout.source, f"{message} You can choose (--text-column).")
    return lambda: _follow(values(), taken.route, "parent" * (len(top) > 1))


def _chosen(levels: list[_Level], wanted: Sequence[str]) -> _Level | None:
    """`comments.text` leads into the list `comments`; a plain name to the first records that have it."""
    by_route = (level for level in levels if level.route and level.text_column in wanted)
    by_field = (level for level in levels if level.records > 1 and not level.fields.isdisjoint(wanted))
    return next(by_route, None) or next(by_field, None)


def _wordiest(levels: list[_Level]) -> _Level:
    best = levels[0]
    for level in levels[1:]:
        inside = level.route[: len(best.route)] == best.route
        if level.named and not best.named:
            needed = _SETTINGS.deeper_if_named
        elif inside and best.records > 1:
            # Posts stay the documents, however much is said under them.
            needed = math.inf if best.named else _SETTINGS.deeper
        else:
            needed = 1
        if level.words > needed * best.words or (not best.words and best.records == 1):
            best = level
    return best


def _follow(values: Iterable[Any], route: Route, outer: str) -> Iterator[Any]:
    """The records at the end of a route, each with the short fields of those that it lies in."""
    for value in values:
        if not route or isinstance(value, Broken):
            yield value
        elif isinstance(value, dict):
            short = {key: part for key, part in value.items() if isinstance(part, str) and len(part) < 80}
            context = {f"{outer}.{key}": part for key, part in short.items() if outer}
            for path, items in _lists(value, True):
                if path[-1] == route[0]:
                    for record in _follow(items, route[1:], path[0]):
                        yield record | context if isinstance(record, dict) else record


def _levels(records: list[dict[str, Any]], route: Route, count: float) -> Iterator[_Level]:
    """This level, then those inside it. `count` is how many records the given ones stand for."""
    if len(route) >= limits.JSON_DEPTH:
        raise limits.too_deep()
    sample = records[:: 1 + len(records) // _SETTINGS.records]
    texts: dict[str, set[str]] = defaultdict(set)
    for record in sample:
        for name, text in _texts(record):
            texts[name].add(text)
    words = {name: sum(map(word_count, each)) * count / len(sample) for name, each in texts.items()}
    named = [
        name for name in words if words[name] and names_text(name) and not name.endswith(_ABOUT_THE_REST)
    ]
    field = max(named or words, key=lambda name: words[name], default="text")
    yield _Level(
        route, round(count), frozenset(texts).union(*sample), field, words.get(field, 0), bool(named)
    )
    inner: dict[str, list[Any]] = defaultdict(list)
    for record in records:
        for path, items in _lists(record, of_anything=not route and count == 1):
            inner[path[-1]] += items
    for key, items in inner.items():
        some = items[:: 1 + len(items) // _SETTINGS.values]
        some = [item if isinstance(item, dict) else {key: cell_text(item)} for item in some]
        yield from _levels(some, (*route, key), len(items) * count / len(records))


def _texts(record: dict[str, Any], prefix: str = "", depth: int = 1) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict) and depth < limits.JSON_DEPTH and not _is_index(value):
            yield from _texts(value, f"{prefix}{key}.", depth + 1)
        elif isinstance(value, str) or is_rich_text(key, value):
            yield prefix + key, cell_text(value, key)


def _lists(record: dict[str, Any], of_anything: bool, path: Route = ()) -> Iterator[tuple[Route, list[Any]]]:
    """The lists of records inside one, each with the keys that lead to it."""
    for key, value in record.items():
        if isinstance(value, dict) and _is_index(value):
            yield (*path, key), [_keyed("key", name, part) for name, part in value.items()]
        elif isinstance(value, dict) and len(path) < limits.JSON_DEPTH:
            yield from _lists(value, of_anything, (*path, key))
        elif isinstance(value, list) and value and (of_anything or isinstance(value[0], dict)):
            yield from [] if is_rich_text(key, value) else [((*path, key), value)]


def _is_index(value: dict[str, Any]) -> bool:
    """Whether it holds records by their ids."""
    return len(value) > 1 and all(
        isinstance(part, dict) and re.search(r"\d|^-", key) for key, part in islice(value.items(), 1, 20)
    )


def _alike(items: list[Any]) -> bool:
    if not all(isinstance(item, dict) for item in items):
        return all(isinstance(item, str) for item in items)
    return all(2 * len(item.keys() & items[0].keys()) > len(item.keys() | items[0].keys()) for item in items)


def _is_column(part: Any, first: Any) -> bool:
    if isinstance(part, dict) and isinstance(first, dict):
        return part.keys() == first.keys() and not any(_lists(part, False))
    return (
        isinstance(part, list)
        and isinstance(first, list)
        and len(part) == len(first)
        and not (part and isinstance(part[0], dict))
    )


def _keyed(name: str, key: str, item: Any) -> dict[str, Any]:
    return {name: key, **(item if isinstance(item, dict) else {"text": item})}
