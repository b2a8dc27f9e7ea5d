"""JSON and JSON Lines as a table. Its records are those of the list that holds the prose, at any depth."""

import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from mbay_core.errors import MBayError, listing, quoted
from mbay_core.io import limits
from mbay_core.io.corpus import Layout
from mbay_core.io.sources import Source
from mbay_core.io.tables.cells import named_role, names_text, word_count
from mbay_core.io.tables.grid import (
    Broken,
    Table,
    cell_text,
    flatten,
    grid_table,
    is_rich_text,
    record_chunks,
)

Route = tuple[str, ...]  # the keys of the lists to enter, outermost first

# Numbers stay as they were typed: a long id would not survive as a float.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
# What may stand before a value: a comma, or the assignment with which an archive of X begins its files.
_GAP = re.compile(r"[\s,;]*(?:window\.[\w.]+ ?= ?)?")
_SAMPLE_RECORDS = 500
_PEEK = 20  # items or keys that show whether records are wrapped in their ids
_TOP_RECORDS = 5_000  # in which lists of inner records are looked for
_REPLIES = re.compile(r"(?i)repl(?:y|ies)|child|kids|thread")
# What a review or a ticket has and the company's answer to it lacks.
_OF_A_CASE = re.compile(r"(?i)(?:rating|stars|score|status|priority|subject)$")


class _Depth(NamedTuple):
    """The prose of all the records at the end of one route."""

    route: Route
    records: int
    field: str  # the one with the most prose
    words: float  # in that field, for each record
    named: bool  # whether the field is named like a text
    keys: frozenset[str]  # of the records that have that field, without their lists

    @property
    def column(self) -> str:
        return ".".join((*self.route, self.field))


def json_table(source: Source) -> Table:
    layout = source.begin("json", source.encoding)
    whole = None if _has_a_record_a_line(source) else _outermost_records(_whole_value(source))

    def values() -> Iterator[Any]:
        return _unwrapped(_line_records(source) if whole is None else whole)

    records = _find_records(values, source.options.text_columns, layout)
    if not isinstance(next(records(), None), list):
        return Table(layout, lambda: record_chunks(records()))
    return grid_table(lambda: enumerate(map(_cells, records()), 1), layout, source.options.header_row)


def _cells(record: Any) -> list[str]:
    cells = record if isinstance(record, list) else [record]
    return [cell_text(cell).encode(errors="replace").decode() for cell in cells]


def _has_a_record_a_line(source: Source) -> bool:
    first, _, rest = source.start(limits.MEGABYTE).strip().partition("\n")
    try:
        _DECODER.decode(first.rstrip(", "))
    except ValueError:  # in JSON Lines too, the first line may be a comment, broken, or very long
        return source.suffix in (".jsonl", ".ndjson") and first.strip() != "{" and first[:1] != "["
    return bool(rest)


def _line_records(source: Source) -> Iterator[Any]:
    for number, line in enumerate(map(str.strip, source.lines()), 1):
        if line.startswith(("#", "//", "```")):
            source.log.odd(source.name, "A comment was skipped", number)
        elif line:
            try:
                yield _DECODER.decode(line.rstrip(","))
            except json.JSONDecodeError as error:
                source.log.odd(source.name, "Not valid JSON; the row is kept with a note", number)
                yield Broken(f"line {number} is not valid JSON: {error.msg} at character {error.colno}")


def _whole_value(source: Source) -> Any:
    text = source.decoded(io.BytesIO(source.whole())).read().lstrip("\ufeff")
    values, end = [], 0
    try:
        # Some programs write several values end to end.
        while (gap := _GAP.match(text, end)) and gap.end() < len(text):
            value, end = _DECODER.raw_decode(text, gap.end())
            values.append(value)
    except json.JSONDecodeError as error:
        raise MBayError(
            f"It is not valid JSON at line {error.lineno}, character {error.colno}: {error.msg}. "
            "Mend it there, or export it again."
        ) from error
    return values[0] if len(values) == 1 else values


def _outermost_records(value: Any) -> list[Any]:
    """Return a file's records, also if pandas has saved them by column, or they are grouped or keyed."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [value["columns"], *value["data"]]
    parts = list(value.values())
    names = {role[0]: value[key] for key in value if (role := named_role(key)) and key != "data"}
    if names and all(_is_column(part, parts[0]) for part in parts):
        keys = parts[0] if isinstance(parts[0], dict) else range(len(parts[0]))
        return [{name: column[key] for name, column in value.items()} for key in keys]
    if all(isinstance(part, list) for part in parts) and _are_alike([part[0] for part in parts if part]):
        return [_keyed("group", group, item) for group, items in value.items() for item in items]
    if _are_alike(parts) and not isinstance(names.get("text"), str):
        return [_keyed("key", key, part) for key, part in value.items()]
    return [value]


def _is_column(part: Any, first: Any) -> bool:
    if isinstance(part, dict) and isinstance(first, dict):
        return part.keys() == first.keys() and not any(_lists(part))
    are_lists = isinstance(part, list) and isinstance(first, list)
    return are_lists and len(part) == len(first) and not any(isinstance(item, dict) for item in part[:1])


def _are_alike(items: list[Any]) -> bool:
    """Return whether there are several, and all are texts or all are records with mostly the same keys."""
    if len(items) > 1 and all(isinstance(item, dict) for item in items):
        return all(2 * len(item.keys() & items[0]) >= len(item.keys() | items[0]) for item in items)
    return len(items) > 1 and all(isinstance(item, str) for item in items)


def _find_records(
    values: Callable[[], Iterator[Any]], wanted: Sequence[str], layout: Layout
) -> Callable[[], Iterator[Any]]:
    """Return what yields the records inside the outermost values. `wanted` are the user's text columns."""
    top = [value for value in islice(values(), _TOP_RECORDS) if isinstance(value, dict)]
    depths = list(_depths(top, ())) if top else []
    if len(depths) < 2:
        return values
    several = [depth for depth in depths if depth.route or depth.records > 1]
    chosen = [depth for depth in several if depth.column in wanted]
    chosen += [depth for depth in several if depth.field in wanted]
    best = max(depths, key=lambda depth: depth.words * depth.records * (5 if depth.named else 1))
    # Posts stay the documents, however much is said under them.
    posts = [depth for depth in several if depth.named and depth.records > 1]
    taken = [*chosen, *(depth for depth in posts if best.route[: len(depth.route)] == depth.route), best][0]
    if taken.column not in wanted or not taken.route:
        taken = next((depth for depth in depths if _reply_prefix(depth, taken) is not None), taken)
    replies = {depth.route: prefix for depth in depths if (prefix := _reply_prefix(taken, depth)) is not None}
    prefixes = {route[-1]: prefix for route, prefix in replies.items()}
    layout.aliases[taken.column] = taken.field
    layout.nested = [
        depth.column
        for depth in several
        # Slack and Telegram repeat each text in blocks and entities.
        if depth is not taken
        and depth.route not in replies
        and depth.words >= 3
        and not re.search("blocks|entities", depth.column)
    ]
    if layout.nested:
        where = quoted(".".join(taken.route)) if taken.route else "the top level"
        others = listing(map(quoted, layout.nested))
        message = f"A document is a record of {where}. There are also texts under {others}."
        layout.warn(f"{message} You can choose (--text-column).")
    if taken.route and depths[0].records == 1 and depths[0].words >= 4:
        layout.warn(f"The text under {quoted(depths[0].field)} stands above the records, and is no document.")
    if prefixes:
        keys = listing(map(quoted, prefixes))
        layout.warn(f"The replies under {keys} are documents too, with their 'reply depth'.")

    def records() -> Iterator[Any]:
        for record in _follow(values(), taken.route, "parent" * (len(top) > 1)):
            yield from _with_replies(record, prefixes, taken.field) if prefixes else [record]

    return records


def _reply_prefix(posts: _Depth, inner: _Depth) -> str | None:
    """If the inner records are replies of the posts' own kind, return what their fields' names lack."""
    if inner is posts or inner.route[: len(posts.route)] != posts.route or not inner.words:
        return None
    own = max((key for key in inner.keys if f".{posts.field}".endswith(f".{key}")), key=len, default=None)
    if own is None:
        return None
    prefix = posts.field.removesuffix(own)  # a thread may hold its first comment in a field
    outer = {key.removeprefix(prefix) for key in posts.keys if key.startswith(prefix)}
    if inner.field not in outer or any(map(_OF_A_CASE.search, outer - inner.keys)):
        return None
    is_alike = 2 * len(outer & inner.keys) > len(outer | inner.keys) and "id" not in outer - inner.keys
    is_named = _REPLIES.search(inner.route[-1]) or posts.route[-1:] == inner.route[-1:]
    is_prose = inner.words >= min(3, posts.words / 2)  # tags have an id and a text too
    return prefix if is_named or (is_alike and is_prose) else None


def _with_replies(record: Any, prefixes: dict[str, str], field: str, depth: int = 0) -> Iterator[Any]:
    """Yield a record without its replies, and then those. `prefixes` has the keys of their lists."""
    replies: list[Any] = []
    for path, items in _lists(record):
        if (prefix := prefixes.get(path[-1])) is None:
            continue
        alike = [{prefix[:-1]: item} for item in items] if prefix else items
        # Likes and pictures may lie under the same key as replies, but lack the text's field.
        if any(field in flatten(item)[0] for item in alike):
            record, replies = _without(record, path), replies + alike
    yield record | {"reply depth": str(depth)} if isinstance(record, dict) else record
    for reply in replies:
        yield from _with_replies(reply, prefixes, field, depth + 1)


def _without(record: dict[str, Any], path: Route) -> dict[str, Any]:
    return record | {path[0]: _without(record[path[0]], path[1:]) if path[1:] else ""}


def _depths(records: list[Any], route: Route) -> Iterator[_Depth]:
    """Describe these records, and then those of the lists inside them."""
    sample = records[:: 1 + len(records) // _SAMPLE_RECORDS]
    words: Counter[str] = Counter()
    shapes = set()
    for record in sample:
        row, lists = flatten(record if isinstance(record, dict) else {route[-1]: cell_text(record)})
        words.update({name: round(word_count(row[name])) for name in row if name not in lists})
        shapes.add(frozenset(row.keys() - lists.keys()))
    # A description is that of a channel or a product, whose items may be the documents.
    named = [name for name in +words if names_text(name) and not name.endswith(("description", "summary"))]
    field = max(named or words, key=words.__getitem__, default="text")
    keys = frozenset().union(*(shape for shape in shapes if field in shape))
    yield _Depth(route, len(records), field, words[field] / len(sample), bool(named), keys)
    inner: dict[str, list[Any]] = defaultdict(list)
    for record in records:
        for path, items in _lists(record):
            if isinstance(items[0], dict) or (len(records) == 1 and not route):
                inner[path[-1]] += items
    for key, items in inner.items():
        yield from _depths(items, (*route, key))


def _follow(values: Iterable[Any], route: Route, outer: str) -> Iterator[Any]:
    """Yield the records at the end of a route, each with the short fields of those that it lies in."""
    for value in values:
        if not route or isinstance(value, Broken):
            yield value
        elif isinstance(value, dict):
            short = {key: part for key, part in value.items() if isinstance(part, str) and len(part) < 80}
            context = {f"{outer}.{key}": part for key, part in short.items() if outer}
            for path, items in _lists(value):
                for record in _follow(items, route[1:], path[0]) if path[-1] == route[0] else ():
                    yield record | context if isinstance(record, dict) else record


def _lists(record: Any, path: Route = ()) -> Iterator[tuple[Route, list[Any]]]:
    """Yield the lists inside a record, each with the keys that lead to it. Records keyed by ids are one."""
    for key, value in record.items() if isinstance(record, dict) else ():
        if isinstance(value, list) and value and not is_rich_text(key, value):
            yield (*path, key), list(_unwrapped(value))
        elif isinstance(value, dict) and _are_wrapped([value]):
            yield (*path, key), list(_unwrapped([value]))
        elif isinstance(value, dict):
            yield from _lists(value, (*path, key))


def _are_wrapped(items: list[Any]) -> bool:
    """Return whether these objects hold only records or texts, each under an id: `{"17": {…}}`."""
    pairs = [pair for item in items if isinstance(item, dict) for pair in islice(item.items(), _PEEK)]
    if len(items) == 1 and len(pairs) > 1 and not isinstance(pairs[0][1], dict):
        del pairs[0]  # one object may begin with another field, such as a count
    keys, parts = {key for key, _ in pairs}, [part for _, part in pairs]
    kinds = (dict, str) if len(pairs) == len(items) > 1 else dict  # one object of texts is a record
    if not pairs or len(keys) < len(pairs) or not all(isinstance(part, kinds) for part in parts):
        return False
    if len(parts) == 1 or isinstance(parts[0], str):  # here `Q1` is a field's name
        return all(re.search(r"^\d+$|^\S*\d{3}", key) for key in keys)
    return all(re.search(r"\d|^-", key) for key in keys) or (len(parts) > 3 and _are_alike(parts))


def _unwrapped(items: Iterable[Any]) -> Iterator[Any]:
    """Yield the items, or the records inside them if they are wrapped in their ids."""
    rest = iter(items)
    are_wrapped = _are_wrapped(first := list(islice(rest, _PEEK)))
    for item in chain(first, rest):
        if are_wrapped and isinstance(item, dict):
            yield from (_keyed("key", key, part) for key, part in item.items())
        else:
            yield item


def _keyed(name: str, key: str, item: Any) -> dict[str, Any]:
    return {name: key, **(item if isinstance(item, dict) else {"text": item})}
