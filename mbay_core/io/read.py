"""Files to documents: all at once, in chunks, or as a preview to check and correct.

A broken file is named, and the others are read.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from mbay_core.errors import MBayError, Progress, listing, quoted, silent, without_flags
from mbay_core.io import limits
from mbay_core.io.corpus import (
    NO_TEXT,
    Corpus,
    Log,
    Question,
    concatenate,
    label_key,
    plain_errors,
)
from mbay_core.io.folders import folder_levels, folder_values
from mbay_core.io.formats.dispatch import documents_in
from mbay_core.io.formats.recognise import DOCUMENT_FORMATS, format_by_name
from mbay_core.io.formats.refusals import UnknownFormat
from mbay_core.io.options import DateOrder, FolderRole, Quotes, ReadOptions, TextUnit
from mbay_core.io.sources import Paths, Source, find_sources
from mbay_core.io.tables.checks import repair_garbled
from mbay_core.io.tables.labels import joining_mark
from mbay_core.text.detection import assign_languages
from mbay_core.text.languages import language_name

_LANGUAGE_SAMPLE = 2_000

Options = ReadOptions | Mapping[str, ReadOptions]  # for all files, or for some by their names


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
    separator: str | None = None,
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
        separator=separator,
    )
    return read_all(paths, options, Log())


def read_all(paths: Paths, options: Options, log: Log, progress: Progress = silent) -> Corpus:
    try:
        corpus = concatenate(list(_chunks(paths, options, limits.CHUNK_ROWS, log, progress)))
    except MemoryError as error:
        raise MBayError(
            "The documents do not fit into this computer's memory. Read fewer at once."
        ) from error
    return replace(corpus, warnings=tuple(log.warnings))


def iter_corpus(
    paths: Paths,
    options: ReadOptions | None = None,
    *,
    chunk_rows: int = limits.CHUNK_ROWS,
    warn: Callable[[str], None] | None = None,
) -> Iterator[Corpus]:
    """Documents in chunks of at most `chunk_rows`. Warnings go to `warn` as they arise."""
    return _chunks(paths, options or ReadOptions(), chunk_rows, Log(warn), silent)


def _options_of(source: Source, options: Options) -> ReadOptions:
    return options if isinstance(options, ReadOptions) else options.get(source.name, ReadOptions())


def _chunks(paths: Paths, options: Options, rows: int, log: Log, progress: Progress) -> Iterator[Corpus]:
    labels: set[str] = set()
    total = empty = 0
    with ExitStack() as opened:
        for table in _read_files(find_sources(paths, log, opened), options, log, progress):
            corpus = Corpus.from_table(table)
            whole = corpus.table
            total += len(whole)
            empty += int((whole["note"] == NO_TEXT).sum())
            _tell_lost_letters(whole, log)
            for cell in whole["label"].unique()[:1000].tolist():
                labels.update(map(str.strip, cell.split(corpus.label_separator or "\0")))
            for start in range(0, len(whole), rows):
                yield Corpus(whole.iloc[start : start + rows].reset_index(drop=True))
    if empty:
        log.warn("", f"There is no text in {empty:,} of {total:,} rows. They are kept, with a note.")
    _tell_similar_labels(labels, log)
    if mark := joining_mark(list(labels)):
        log.warn(
            "", f"If {mark!r} parts several labels in a cell, say so when you classify (--label-separator)."
        )


def _check_language(language: str | None) -> None:
    if language:
        from mbay_core.text.languages import is_placeholder, language_code

        # A model may have a language under a short code that no standard knows.
        if not (language_code(language) or is_placeholder(language) or len(language) <= 3):
            raise MBayError(f"{language!r} is not a known language. Give a code such as de, or a name.")


def _tell_lost_letters(documents: pd.DataFrame, log: Log) -> None:
    lost = documents[documents["text"].str.contains("\ufffd")].drop_duplicates("source")
    for source, text in zip(lost["source"], lost["text"], strict=True):
        example = quoted(text[max(0, text.index("\ufffd") - 30) :])
        log.warn(source, f"Some letters cannot be read, as in {example}. Check the encoding (--encoding).")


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


def _read_files(
    sources: list[Source], options: Options, log: Log, progress: Progress
) -> Iterator[pd.DataFrame]:
    """Documents in input order. Those of single files are gathered, as a table for each would be slow."""
    log.files = [source.name for source in sources]
    levels = folder_levels(sources, _options_of(sources[0], options), log)
    stops: list[MBayError] = []
    failures: list[str] = []
    foreign: list[str] = []
    gathered: list[dict[str, str]] = []
    size = 0
    for done, source in enumerate(sources):
        if done % (1 + len(sources) // 200) == 0:
            progress("Reading files", done, len(sources))
        own, from_folders = _options_of(source, options), folder_values(source, levels)
        _check_language(own.language)
        forced = {"language": own.language} if own.language else {}
        row = {"id": source.name, "source": source.name, "text": "", **from_folders, **forced}
        started = False
        try:
            with plain_errors():
                for part in documents_in(source, len(sources), own, log):
                    if isinstance(part, dict):
                        gathered.append(row | part | forced)
                        size += len(part["text"])
                        continue
                    if gathered:
                        yield _single_files(gathered, log)
                        gathered, size = [], 0
                    started = True
                    yield _with_defaults(part, from_folders).assign(**forced)
        except MBayError as error:
            message = f"{source.name}: {error}"
            # Half a table must not pass for a whole one.
            if isinstance(error, Question) or started or len(sources) == 1:
                stop = Question(message, error.option) if isinstance(error, Question) else MBayError(message)
                if not log.reads_on:
                    raise stop from error
                log.stopped_at = log.stopped_at or source.name
                stops.append(stop)
                continue
            failures.append(message)
            if isinstance(error, UnknownFormat) and source.folders:
                foreign.append(source.name)
            else:
                log.warn(source.name, f"Not read. {error}")
            if format_by_name(source) in DOCUMENT_FORMATS:
                gathered.append({**row, "note": without_flags(str(error))})
            else:
                log.skipped.append([source.name, without_flags(str(error))])
        if len(gathered) >= limits.CHUNK_ROWS or size > limits.CHUNK_CHARACTERS:
            yield _single_files(gathered, log)
            gathered, size = [], 0
    if stops:
        raise stops[0]
    if len(failures) == len(sources):
        raise MBayError(f"None of the {len(sources):,} files could be read. {' '.join(failures[:3])}")
    if foreign:
        log.warn("", f"Files of a type that is not read were skipped: {listing(foreign)}.")
    if gathered:
        yield _single_files(gathered, log)


def _single_files(rows: list[dict[str, str]], log: Log) -> pd.DataFrame:
    documents = pd.DataFrame(rows).fillna("")
    repair_garbled(documents, "", log)
    return documents


def _with_defaults(documents: pd.DataFrame, defaults: dict[str, str]) -> pd.DataFrame:
    for role, value in defaults.items():
        documents[role] = documents[role].replace("", value) if role in documents else value
    return documents


@dataclass
class Preview:
    log: Log
    corpus: Corpus | None = None
    error: str = ""
    question: str = ""  # the field of ReadOptions that would settle the error
    languages: dict[str, float] = field(default_factory=dict)  # shares by name, from a sample


def preview(paths: Paths, options: Options, progress: Progress) -> Preview:
    log = Log(reads_on=True)
    try:
        corpus = read_all(paths, options, log, progress)
    except MBayError as error:
        return Preview(log, error=str(error), question=error.option if isinstance(error, Question) else "")
    progress("Telling languages", 0, 0)
    return Preview(log, corpus, languages=_languages(corpus))


def _languages(corpus: Corpus) -> dict[str, float]:
    usable = corpus.table.index[corpus.table["note"] == ""].to_series()
    rows = usable.sample(min(len(usable), _LANGUAGE_SAMPLE), random_state=0)
    texts = corpus.table["text"][rows].str[:1000]
    codes, _ = assign_languages(texts.tolist(), corpus.table["language"][rows].tolist())
    return {
        language_name(code) or "unknown": count / len(rows) for code, count in Counter(codes).most_common()
    }
