"""Translation memories."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import pandas as pd

from mbay_core._errors import MBayError
from mbay_core.corpus import _limits
from mbay_core.corpus._sources import Source
from mbay_core.corpus._tables import text_frame
from mbay_core.corpus._xml import xml_events
from mbay_core.text._languages import language_code

_FORMATTING = ("bpt", "ept", "ph", "it", "ut")  # these hold the original's markup, not text


def tmx_chunks(source: Source, wanted: set[str] | None) -> Iterator[pd.DataFrame]:
    units = _units(source)
    empty = True
    while batch := list(islice(units, _limits.CHUNK_ROWS)):
        empty = False
        codes = dict.fromkeys(code for unit in batch for code in unit if wanted is None or code in wanted)
        if len(codes) > 1:
            yield text_frame({code: [unit.get(code, "") for unit in batch] for code in codes})
    if empty:
        raise MBayError("It holds no translation units with a language. Export it again as TMX.")


def _units(source: Source) -> Iterator[dict[str, str]]:
    unit: dict[str, str] = {}
    pieces: list[str] | None = None
    code: str | None = None
    formatting = size = 0
    for kind, value, attributes in xml_events(source.blocks()):
        if kind == "text":
            if pieces is not None and not formatting:
                pieces.append(value)
                size += len(value)
                if size > _limits.DOCUMENT_CHARACTERS:
                    raise _limits.too_long("A segment")
        elif value in _FORMATTING:
            formatting += 1 if kind == "start" else -1
        elif (kind, value) == ("start", "tuv"):
            code = language_code(attributes.get("xml:lang") or attributes.get("lang", ""))
        elif (kind, value) == ("start", "seg"):
            pieces, size = [], 0
        elif (kind, value) == ("end", "seg"):
            if code and pieces:
                unit.setdefault(code, "".join(pieces).strip())
            pieces = None
        elif (kind, value) == ("end", "tu") and unit:
            yield unit
            unit = {}
