"""Files to documents: all at once or in chunks. A broken file is named, and the others are read."""

import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from mbay_core.errors import MBayError, Progress, listing, quoted, silent, without_flags
from mbay_core.io import limits
from mbay_core.io.corpus import (
    NO_TEXT,
    Corpus,
    Log,
    Question,
    completed,
    concatenate,
    label_key,
    plain_errors,
)
from mbay_core.io.formats.dispatch import DOCUMENT_FORMATS, UnknownFormat, contents, format_by_name, format_of
from mbay_core.io.language_column import with_written_languages
from mbay_core.io.options import DateOrder, FolderRole, Quotes, ReadOptions, TextFiles, TextUnit
from mbay_core.io.sources import Paths, Source, find_sources
from mbay_core.io.tables.cells import SPLITS, are_languages_of
from mbay_core.io.tables.date_columns import add_dates
from mbay_core.io.tables.labels import joining_mark
from mbay_core.io.tables.rows import repair_garbled, table_documents
from mbay_core.io.zones import OFFSET, Clock
from mbay_core.text.languages import is_placeholder, language_code

_SAMPLE_FILES = 24
_FEW_ROWS = 8  # fewer may well share their date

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
    drop_footers: bool = True,
    take_back: str | Sequence[str] = (),
) -> Corpus:
    """Read tables, document files, zips and folders.

    Whatever is not given is worked out from the files. A column is given by its name or by its number from 1,
    and "" says that there is none.

    Args:
        paths: A file, zip or folder, or several of them.
        text_column: The column that holds the text. Several are joined into one text.
        sheet: The sheets of a workbook, by name or number, or "all". By default the main table is read.
        keep_apart: Make a document of each text column instead, and add the column `text column`.
        id_column: The column of ids. Without one, rows are numbered from 1.
        language_column: The column of languages. Without one, each document's language is detected later.
        label_column: The column of labels. A file that lacks it is read as unlabelled, with a warning.
        date_column: The column of dates.
        split_column: The column that puts each row into `train`, `test` or another split.
        language: The language of all documents, as a code or a name.
        encoding: The encoding of text files, such as "cp1252".
        delimiter: The character between cells, "tab", or "none" for a single column.
        quotes: "wrap" if quotation marks wrap cells, and "text" if they are ordinary text.
        header_row: The row that names the columns, counted from 1, or 0 if there is none.
        date_order: "dmy", "mdy" or "ymd", for dates such as 03/05/24.
        folders: Whether the names of subfolders give the "label" or the "language", or are to "ignore".
        text_unit: Whether a document of a plain text file is the "file", a "paragraph" or a "line".
        separator: The text that stands between the documents of one file. A number in it stands for any.
        drop_footers: Set stock text aside: banners, disclaimers, signatures, canned replies and placeholders.
        take_back: Stock text that has one of these phrases counts after all.

    Returns:
        The documents in input order. `Corpus.warnings` says what had to be guessed or left out.

    Raises:
        MBayError: No file can be read, or a guess could be wrong without anyone noticing.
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
        drop_footers=drop_footers,
        take_back=_several(take_back),
    )
    return read_all(paths, options, Log())


def _several(names: str | Sequence[str]) -> tuple[str, ...]:
    return (str(names),) if isinstance(names, str | int) else tuple(map(str, names))


def read_all(
    paths: Paths,
    options: Options,
    log: Log,
    progress: Progress = silent,
    text_files: TextFiles = "auto",
    stock: pd.DataFrame | None = None,
) -> Corpus:
    """Read as `read_corpus` does, with the options as one object, or as one for each file's name.

    `text_files` and `stock` are of the documents that these will join.
    """
    try:
        corpus = concatenate(list(_chunks(paths, options, log, progress, text_files)))
        progress("Looking for stock text", 0, 0)
        corpus = _own_words(
            corpus, options if isinstance(options, ReadOptions) else ReadOptions(), stock, log
        )
    except MemoryError as error:
        raise MBayError(
            "The documents do not fit into this computer's memory. Read fewer at once."
        ) from error
    corpus = with_written_languages(corpus, options, log)
    if len(corpus) >= _FEW_ROWS and len(dates := corpus.table["date"].dropna().unique()) == 1:
        only = str(dates[0]).removesuffix(" 00:00:00")
        log.warn(f"The only date is {only}, which makes no time line. Later files can be compared with it.")
    return replace(_on_one_clock(corpus, Clock(), log), warnings=tuple(log.warnings))


def iter_corpus(
    paths: Paths,
    options: ReadOptions | None = None,
    *,
    chunk_rows: int = limits.CHUNK_ROWS,
    warn: Callable[[str], None] | None = None,
) -> Iterator[Corpus]:
    """Read files piece by piece, so that a corpus need not fit into memory.

    Args:
        paths: A file, zip or folder, or several of them.
        options: How to read them, as `read_corpus` explains.
        chunk_rows: The most documents in one chunk.
        warn: It is called with each warning as it arises.

    Returns:
        The documents in input order, as one corpus for each chunk.
    """
    options, log, stock, clock = options or ReadOptions(), Log(warn), None, Clock()
    for corpus in _full_chunks(_chunks(paths, options, log, silent, "auto")):
        corpus = _own_words(_on_one_clock(corpus, clock, log), options, stock, log)
        corpus = with_written_languages(corpus, options, log)
        stock = pd.concat([stock, corpus.stock]).groupby(level=0, sort=False).first()
        for start in range(0, len(corpus), chunk_rows):
            yield Corpus(corpus.table.iloc[start : start + chunk_rows].reset_index(drop=True))


def _full_chunks(parts: Iterator[Corpus]) -> Iterator[Corpus]:
    """Join small files, as stock text shows only among many documents."""
    waiting: list[Corpus] = []
    rows = characters = 0
    for part in parts:
        waiting.append(part)
        rows, characters = rows + len(part), characters + part.table["text"].str.len().sum()
        if rows >= limits.CHUNK_ROWS or characters >= limits.CHUNK_CHARACTERS:
            yield concatenate(waiting)
            waiting, rows, characters = [], 0, 0
    if waiting:
        yield concatenate(waiting)


def _own_words(corpus: Corpus, options: ReadOptions, earlier: pd.DataFrame | None, log: Log) -> Corpus:
    """Set the stock text aside, and say so."""
    if options.drop_footers:
        corpus = corpus.with_stock(earlier)
        corpus = corpus.take_back(*options.take_back) if options.take_back else corpus
        known = pd.concat([corpus.stock, earlier])["text"]
        for phrase in options.take_back:
            if not known.str.contains(phrase, case=False, regex=False).any():
                log.warn(f"No stock text has {quoted(phrase)}. Give words from one sentence of it.")
    if len(aside := corpus.stock[corpus.stock["set_aside"]]):
        examples = (f"{quoted(text)} ({count:,})" for text, count in aside[["text", "documents"]].to_numpy())
        log.warn(
            f"Stock text is set aside, and counts under no subject: {listing(examples, 4)}. "
            "Every document keeps its text, and you can take any of it back (--take-back).",
            once=" ".join(sorted(aside.index)),
        )
    return corpus


def _chunks(
    paths: Paths, options: Options, log: Log, progress: Progress, text_files: TextFiles
) -> Iterator[Corpus]:
    labels: set[str] = set()
    total = empty = 0
    parts = _read_files(paths, options, log, progress, text_files)
    for corpus in map(completed, _gathered(parts, log)):
        total += len(corpus)
        empty += int((corpus.table["note"] == NO_TEXT).sum())
        _warn_of_lost_letters(corpus.table, log)
        for cell in corpus.table["label"].unique()[:1000].tolist():
            labels.update(map(str.strip, cell.split(corpus.label_separator or "\0")))
        yield corpus
    if empty:
        log.warn(f"There is no text in {empty:,} of {total:,} rows. They are kept, with a note.")
    _warn_of_labels(labels, log)


def _on_one_clock(corpus: Corpus, clock: Clock, log: Log) -> Corpus:
    table = corpus.table
    if OFFSET not in table.columns:
        return corpus
    utc = clock.in_utc(table["date"], pd.to_numeric(table[OFFSET], errors="coerce"))
    if utc is None:
        return Corpus(table.drop(columns=OFFSET))
    log.warn(
        f"The times are of several zones, and were put on UTC. The column {OFFSET!r} has each one's own."
    )
    return Corpus(table.assign(date=utc))


def _gathered(parts: Iterator[Any], log: Log) -> Iterator[pd.DataFrame]:
    """Pass the tables on, and make tables of the single documents between them."""
    for are_single, run in groupby(parts, lambda part: isinstance(part, dict)):
        if not are_single:
            yield from run
            continue
        for rows in limits.batches(run, lambda row: len(row["text"])):
            documents = pd.DataFrame(rows).fillna("")
            repair_garbled(documents, log)
            if "date" in documents.columns:
                add_dates(documents, documents["date"], "dmy", log)
            yield documents


def _warn_of_lost_letters(documents: pd.DataFrame, log: Log) -> None:
    lost = documents[documents["text"].str.contains("\ufffd")].drop_duplicates("source")
    for source, text in zip(lost["source"], lost["text"], strict=True):
        example = quoted(text[max(0, text.index("\ufffd") - 30) :])
        log.warn(f"Some letters cannot be read, as in {example}. Check the encoding (--encoding).", source)


def _warn_of_labels(labels: set[str], log: Log) -> None:
    spellings = pd.Series(sorted({label_key(label): label for label in sorted(labels)}.values()), dtype="str")
    folded = spellings.str.normalize("NFKC").str.casefold().str.rstrip(".")
    alike = spellings[folded[folded.duplicated(keep=False)].sort_values(kind="stable").index]
    if len(alike):
        log.warn(f"These labels are spelled alike but count as different: {listing(map(quoted, alike), 6)}.")
    if mark := joining_mark(list(labels)):
        log.warn(f"If {mark!r} parts several labels in a cell, say so when you classify (--label-separator).")


def _read_files(
    paths: Paths, options: Options, log: Log, progress: Progress, text_files: TextFiles
) -> Iterator[Any]:
    """Yield in input order the chunks of each table, and a dict for each file that is one document."""
    stops, failures, foreign = [], [], []
    with ExitStack() as opened:
        sources = find_sources(paths, log, opened)
        for file in sources:
            file.options = options.get(file.name, file.options) if isinstance(options, Mapping) else options
            file.is_one_of_many = len(sources) > 1 if text_files == "auto" else text_files == "whole"
        log.files = [source.name for source in sources]
        levels = _folder_levels(sources, log)
        for done, source in enumerate(sources):
            if done % (1 + len(sources) // 200) == 0:
                progress("Reading files", done, len(sources))
            defaults, forced = _folder_values(source, levels), _forced_language(source.options.language)
            row, started = {"id": source.name, "source": source.name, "text": "", **defaults, **forced}, False
            try:
                for part in _documents(source, len(sources), defaults):
                    started = True
                    yield row | part | forced if isinstance(part, dict) else part.assign(**forced)
            except MBayError as error:
                cause, error.args = str(error), (f"{source.name}: {error}",)
                # Half a table must not pass for a whole one.
                if isinstance(error, Question) or started or len(sources) == 1:
                    if not log.reads_on:
                        raise
                    log.stopped_at = log.stopped_at or source.name
                    stops.append(error)
                    continue
                failures.append(str(error))
                if isinstance(error, UnknownFormat) and source.folders:
                    foreign.append(source.name)
                else:
                    source.warn(f"Not read. {cause}")
                if format_by_name(source) in DOCUMENT_FORMATS:
                    yield row | {"note": without_flags(cause)}
                else:
                    log.skipped.append([source.name, without_flags(cause)])
    if stops:
        raise stops[0]
    if len(failures) == len(sources):
        raise MBayError(f"None of the {len(sources):,} files could be read. {' '.join(failures[:3])}")
    if foreign:
        log.warn(f"Files of a type that is not read were skipped: {listing(foreign)}.")


def _documents(
    source: Source, files: int, defaults: dict[str, str]
) -> Iterator[pd.DataFrame | dict[str, str]]:
    with plain_errors():
        for found in contents(source, files):
            if isinstance(found, dict):
                if len(found["text"]) > limits.DOCUMENT_CHARACTERS:
                    raise limits.too_long("Its text")
                yield found
                continue
            for chunk in table_documents(found, source.options):
                for role, value in defaults.items():
                    chunk[role] = chunk[role].replace("", value) if role in chunk else value
                yield chunk
            source.log.report_oddities()


def _forced_language(language: str | None) -> dict[str, str]:
    # A model may have a language under a short code that no standard knows.
    if language and not (language_code(language) or is_placeholder(language) or len(language) <= 3):
        raise MBayError(f"{language!r} is not a known language. Give a code such as de, or a name.")
    return {"language": language} if language else {}


def _folder_levels(sources: list[Source], log: Log) -> dict[str, int]:
    """Return the level of folders that gives the `language`, the `split` and the `label`, where one does."""
    levels: dict[str, int] = {}
    chosen, depth = sources[0].options.folders, max(len(source.folders) for source in sources)
    log.has_subfolders = depth > 1
    for level in range(0 if chosen == "ignore" else depth):
        inside = [source for source in sources if len(source.folders) > level]
        names = list(dict.fromkeys(source.folders[level] for source in inside))
        if len(names) < 2 and (chosen == "auto" or level < depth - 1):
            continue
        if chosen != "auto" and chosen not in levels:
            role: str = chosen
        elif len(names) < 2:
            continue
        elif {name.lower() for name in names} <= SPLITS:
            role = "split"
        else:
            role = "language" if _are_languages(inside, level) else "label"
        if role not in levels:
            levels[role] = level
            if chosen == "auto":
                log.warn(
                    f"The folders {listing(map(quoted, names))} give the {role} of documents that have none. "
                    "You can choose what they mean (--folders).",
                )
    return levels


def _folder_values(source: Source, levels: dict[str, int]) -> dict[str, str]:
    names = {role: source.folders[level] for role, level in levels.items() if level < len(source.folders)}
    # macOS stores accents apart from their letters.
    return {
        role: name.lower() if role == "split" else unicodedata.normalize("NFC", name)
        for role, name in names.items()
    }


def _are_languages(sources: list[Source], level: int) -> bool:
    if not all(language_code(source.folders[level]) for source in sources):
        return False
    names, texts = [], []
    for source in sources[:: 1 + len(sources) // _SAMPLE_FILES]:
        options = ReadOptions(encoding=source.options.encoding, text_unit="file")
        whole = replace(source, log=Log(), options=options)
        with suppress(MBayError), plain_errors():
            if format_of(source) in DOCUMENT_FORMATS and isinstance(row := next(contents(whole, 1)), dict):
                texts.append(row["text"])
                names.append(source.folders[level])
    return not texts or are_languages_of(names, texts)
