"""Files to documents."""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from mbay_core.corpus._corpus import Corpus, concatenate
from mbay_core.corpus._options import ReadOptions

Paths = str | Path | Sequence[str | Path]


def read_corpus(paths: Paths, options: ReadOptions | None = None, **more: Any) -> Corpus:
    return concatenate(list(iter_corpus(paths, options or ReadOptions(**more))))


def iter_corpus(
    paths: Paths,
    options: ReadOptions | None = None,
    *,
    chunk_rows: int = 20_000,
    warn: Callable[[str], None] | None = None,
) -> Iterator[Corpus]:
    for path in [Path(paths)] if isinstance(paths, str | Path) else map(Path, paths):
        for file in sorted(path.rglob("*.*sv*")) if path.is_dir() else [path]:
            tabs = ".tsv" in file.suffixes
            for table in pd.read_csv(
                file,
                sep="\t" if tabs else ",",
                quoting=csv.QUOTE_NONE if tabs else csv.QUOTE_MINIMAL,
                dtype=str,
                na_filter=False,
                chunksize=chunk_rows,
            ):
                if options and options.language:
                    table["language"] = options.language
                yield Corpus.from_table(table.assign(source=file.name))
