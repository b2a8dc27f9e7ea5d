"""Tables whose header holds languages."""

from __future__ import annotations

import re
from collections.abc import Iterator

import pandas as pd

from mbay_core._errors import MBayError
from mbay_core.corpus._content import filled, holds_numbers, prose_amount
from mbay_core.corpus._log import Log, listing, quoted
from mbay_core.corpus._names import column_language, name_words
from mbay_core.corpus._tables import Table

_DOCUMENT_ID = ("doc", "docid", "document", "documentid")


class NotParallel(MBayError):
    """A file that is not parallel text, as opposed to a broken one."""


def parallel_chunks(table: Table, wanted: set[str] | None, log: Log) -> Iterator[pd.DataFrame]:
    source = table.layout.source
    columns: dict[str, str] = {}
    judged: set[str] = set()
    for chunk in table.chunks():
        # In JSON Lines, a language can first appear far down the file.
        for name in chunk.cells.columns:
            if name not in judged and (key := _key_of(name, chunk.cells[name])):
                if key in columns:
                    log.warn(
                        source, f"{quoted(name)} was left out: it has the language of {quoted(columns[key])}."
                    )
                columns.setdefault(key, name)
            judged.add(name)
        if len(columns.keys() - {"doc"}) < 2:
            raise NotParallel(
                "Parallel text needs a header with at least two languages, such as en and de. "
                f"Its columns are {listing(map(quoted, chunk.cells.columns), 10)}."
            )
        kept = {key: name for key, name in columns.items() if wanted is None or key in (*wanted, "doc")}
        if len(kept.keys() - {"doc"}) < 2:
            if table.layout.format == "json":
                continue
            return
        rows = chunk.cells.drop(index=list(chunk.faults))
        if chunk.faults:
            log.warn(source, "Rows that do not fit the table were left out, as their sides may not match.")
        yield pd.DataFrame({key: rows[name].str.strip() for key, name in kept.items()})
    if not judged:
        raise MBayError("It has no rows. Export it again.")


def _key_of(name: str, column: pd.Series) -> str | None:
    if "".join(name_words(name)) in _DOCUMENT_ID:
        return "doc"
    code = column_language(re.sub(r" \(\d+\)$", "", name))
    if code is None:
        return None
    cells = filled(column[column != ""].head(200).tolist())
    # `id` and `no` are Indonesian and Norwegian only if they hold sentences.
    if re.search(r"(?i)(?<![a-z])(id|no)(?![a-z])", name) and not (cells and prose_amount(cells)):
        return None
    return None if holds_numbers(cells) else code
