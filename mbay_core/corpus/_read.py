"""Files to documents."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pandas as pd

from mbay_core._errors import MBayError
from mbay_core._progress import Progress, silent
from mbay_core.classify._labels import label_key
from mbay_core.corpus import _limits
from mbay_core.corpus._corpus import NO_TEXT, Corpus, concatenate
from mbay_core.corpus._files import read_files
from mbay_core.corpus._log import Log, listing, quoted
from mbay_core.corpus._options import DateOrder, FolderRole, Quotes, ReadOptions, TextUnit
from mbay_core.corpus._sources import Paths, find_sources


def read_corpus(
    paths: str | Path | Sequence[str | Path],
    *,
    text_column: str | Sequence[str] = (),
    keep_apart: bool = False,
    id_column: str | None = None,
    language_column: str | None = None,
    label_column: str | None = None,
    date_column: str | None = None,
    split_column: str | None = None,
    language: str | None = None,
    sheet: str | Sequence[str] = (),
    encoding: str | None = None,
    delimiter: str | None = None,
    quotes: Quotes = "auto",
    header_row: int | None = None,
    date_order: DateOrder | None = None,
    folders: FolderRole = "auto",
    text_unit: TextUnit = "auto",
) -> Corpus:
    """Read tables, document files, zips and folders.

    Whatever is not given is worked out from the files, and `Corpus.warnings` tells what had to be guessed or
    skipped. The options are those of the command line: see docs/files.md.
    """
    options = ReadOptions(
        text_columns=_several(text_column),
        keep_apart=keep_apart,
        id_column=id_column,
        language_column=language_column,
        label_column=label_column,
        date_column=date_column,
        split_column=split_column,
        language=language,
        sheets=_several(sheet),
        encoding=encoding,
        delimiter=delimiter,
        quotes=quotes,
        header_row=header_row,
        date_order=date_order,
        folders=folders,
        text_unit=text_unit,
    )
    return read_all(paths, options, Log())


def read_all(paths: Paths, options: ReadOptions, log: Log, progress: Progress = silent) -> Corpus:
    try:
        corpus = concatenate(list(_chunks(paths, options, _limits.CHUNK_ROWS, log, progress)))
    except MemoryError as error:
        raise MBayError(
            "The documents do not fit into this computer's memory. Read fewer at once."
        ) from error
    return replace(corpus, warnings=tuple(log.warnings))


def iter_corpus(
    paths: Paths,
    options: ReadOptions | None = None,
    *,
    chunk_rows: int = _limits.CHUNK_ROWS,
    warn: Callable[[str], None] | None = None,
) -> Iterator[Corpus]:
    """Documents in chunks of at most `chunk_rows`. Warnings go to `warn` as they arise."""
    return _chunks(paths, options or ReadOptions(), chunk_rows, Log(warn), silent)


def _chunks(paths: Paths, options: ReadOptions, rows: int, log: Log, progress: Progress) -> Iterator[Corpus]:
    _check_language(options.language)
    labels: set[str] = set()
    total = empty = 0
    with ExitStack() as opened:
        for table in read_files(find_sources(paths, log, opened), options, log, progress):
            if options.language:
                table["language"] = options.language
            whole = Corpus.from_table(table).table
            total += len(whole)
            empty += int((whole["note"] == NO_TEXT).sum())
            labels.update(whole["label"].unique()[:1000].tolist())
            for start in range(0, len(whole), rows):
                yield Corpus(whole.iloc[start : start + rows].reset_index(drop=True))
    if empty:
        log.warn("", f"There is no text in {empty:,} of {total:,} rows. They are kept, with a note.")
    _tell_similar_labels(labels, log)


def _check_language(language: str | None) -> None:
    if language:
        from mbay_core.text._languages import is_placeholder, language_code

        # A model may have a language under a short code that no standard knows.
        if not (language_code(language) or is_placeholder(language) or len(language) <= 3):
            raise MBayError(f"{language!r} is not a known language. Give a code such as de, or a name.")


def _tell_similar_labels(labels: set[str], log: Log) -> None:
    spellings = pd.Series(sorted({label_key(label): label for label in sorted(labels)}.values()), dtype="str")
    folded = spellings.str.normalize("NFKC").str.casefold().str.rstrip(".")
    alike = spellings[folded[folded.duplicated(keep=False)].sort_values(kind="stable").index]
    if len(alike):
        log.warn(
            "", f"These labels are spelled alike but count as different: {listing(map(quoted, alike), 6)}."
        )


def _several(names: str | Sequence[str]) -> tuple[str, ...]:
    return (str(names),) if isinstance(names, str | int) else tuple(map(str, names))
