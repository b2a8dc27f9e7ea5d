"""Files to parallel text."""

from __future__ import annotations

import csv
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import pandas as pd

from mbay_core.corpus._read import Paths


def read_parallel(
    paths: Paths,
    languages: Collection[str] | None = None,
    *,
    chunk_rows: int = 20_000,
    warn: Callable[[str], None] | None = None,
) -> Iterator[pd.DataFrame]:
    for path in [Path(paths)] if isinstance(paths, str | Path) else map(Path, paths):
        for file in sorted(path.rglob("*.tsv*")) if path.is_dir() else [path]:
            names = pd.read_csv(file, sep="\t", quoting=csv.QUOTE_NONE, nrows=0).columns
            wanted = [n for n in names if n == "doc" or languages is None or n in languages]
            if len(set(wanted) - {"doc"}) < 2:
                continue
            for table in pd.read_csv(
                file,
                sep="\t",
                quoting=csv.QUOTE_NONE,
                dtype=str,
                na_filter=False,
                usecols=wanted,
                chunksize=chunk_rows,
            ):
                table = table.reset_index(drop=True)
                table.attrs["source"] = file.name
                yield table
