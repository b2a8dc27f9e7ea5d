"""Files to documents: all at once, in chunks, or as a preview to check and correct.

A broken file is named, and the others are read.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from mbay_core.corpus import limits
from mbay_core.corpus.cells import SPLITS, names_languages_of
from mbay_core.corpus.columns import table_documents
from mbay_core.corpus.corpus import (
    NO_TEXT,
    Corpus,
    Layout,
    Log,
    Question,
    concatenate,
    label_key,
    plain_errors,
)
from mbay_core.corpus.delimited import delimited_table, is_table
from mbay_core.corpus.documents import document_text, text_table, whole_text
from mbay_core.corpus.options import DateOrder, FolderRole, Quotes, ReadOptions, TextUnit
from mbay_core.corpus.sources import (
    DOCUMENT_FORMATS,
    Paths,
    Source,
    UnknownFormat,
    find_sources,
    format_by_name,
    format_of,
)
from mbay_core.corpus.structured import json_table, parquet_table
from mbay_core.corpus.tables import Table
from mbay_core.corpus.text_file import open_text
from mbay_core.corpus.workbooks import workbook_tables
from mbay_core.errors import MBayError, Progress, listing, quoted, silent
from mbay_core.text.detection import assign_languages
from mbay_core.text.languages import language_name

_MANY_LINES = 100

TABLE_FORMATS = ("delimited", "json", "workbook", "parquet")

_SAMPLE_FILES = 24

_LANGUAGE_SAMPLE = 2_000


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
            _tell_lost_letters(whole, log)
            labels.update(whole["label"].unique()[:1000].tolist())
            for start in range(0, len(whole), rows):
                yield Corpus(whole.iloc[start : start + rows].reset_index(drop=True))
    if empty:
        log.warn("", f"There is no text in {empty:,} of {total:,} rows. They are kept, with a note.")
    _tell_similar_labels(labels, log)


def _check_language(language: str | None) -> None:
    if language:
        from mbay_core.text.languages import is_placeholder, language_code

        # A model may have a language under a short code that no standard knows.
        if not (language_code(language) or is_placeholder(language) or len(language) <= 3):
            raise MBayError(f"{language!r} is not a known language. Give a code such as de, or a name.")


def _tell_lost_letters(documents: pd.DataFrame, log: Log) -> None:
    lost = documents[documents["text"].str.contains("\ufffd", regex=False)].drop_duplicates("source")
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


def read_files(
    sources: list[Source], options: ReadOptions, log: Log, progress: Progress
) -> Iterator[pd.DataFrame]:
    """Documents in input order. Those of single files are gathered, as a table for each would be slow."""
    levels = folder_levels(sources, options, log)
    failures: list[str] = []
    foreign: list[str] = []
    gathered: list[dict[str, str]] = []
    size = 0
    for done, source in enumerate(sources):
        if done % (1 + len(sources) // 200) == 0:
            progress("Reading files", done, len(sources))
        from_folders = folder_values(source, levels)
        row = {"id": source.name, "source": source.name, "text": "", **from_folders}
        started = False
        try:
            with plain_errors():
                for part in _parts(source, sources, options, log):
                    if isinstance(part, str):
                        gathered.append({**row, "text": part})
                        size += len(part)
                        continue
                    if gathered:
                        yield pd.DataFrame(gathered)
                        gathered, size = [], 0
                    started = True
                    yield _with_defaults(part, from_folders)
        except Question as question:
            raise Question(f"{source.name}: {question}", question.option) from question
        except MBayError as error:
            # Half a table must not pass for a whole one.
            if started or len(sources) == 1:
                raise MBayError(f"{source.name}: {error}") from error
            failures.append(f"{source.name}: {error}")
            if isinstance(error, UnknownFormat) and source.folders:
                foreign.append(source.name)
            else:
                log.warn(source.name, f"Not read. {error}")
            if format_by_name(source) in DOCUMENT_FORMATS:
                gathered.append({**row, "note": str(error)})
        if len(gathered) >= limits.CHUNK_ROWS or size > limits.CHUNK_CHARACTERS:
            yield pd.DataFrame(gathered)
            gathered, size = [], 0
    if len(failures) == len(sources):
        raise MBayError(f"None of the {len(sources):,} files could be read. {' '.join(failures[:3])}")
    if foreign:
        log.warn("", f"Files of a type that is not read were skipped: {listing(foreign)}.")
    if gathered:
        yield pd.DataFrame(gathered)


def _parts(
    source: Source, sources: list[Source], options: ReadOptions, log: Log
) -> Iterator[str | pd.DataFrame]:
    """The text of a file that is one document, or the chunks of one that holds many."""
    format = format_of(source)
    if format == "tmx":
        raise UnknownFormat("It holds parallel text, which is for training a model, not documents.")
    if format in TABLE_FORMATS:
        for table in open_tables(source, format, options, log):
            yield from table_documents(table, options, log)
    elif format == "text":
        yield from _text_parts(source, len(sources), options, log)
    else:
        log.begin(Layout(source.name, format))
        yield document_text(source, format, options.encoding, log).strip()


def _text_parts(source: Source, files: int, options: ReadOptions, log: Log) -> Iterator[str | pd.DataFrame]:
    file = open_text(source, options.encoding, log)
    unit, few = options.text_unit, files <= 50
    if unit == "auto" and (options.delimiter or (few and is_table(file))):
        yield from table_documents(delimited_table(file, options, log), options, log)
    elif unit in ("line", "paragraph") or (unit == "auto" and files == 1):
        yield from table_documents(text_table(file, unit, log), ReadOptions(text_columns=("1",)), log)
    else:
        log.begin(Layout(source.name, "text", file.encoding))
        text = whole_text(file).strip()
        if unit == "auto" and few and text.count("\n") > _MANY_LINES:
            log.warn(
                "", "Each text file was taken for one document. It can be each line instead (--text-unit)."
            )
        yield text


def _with_defaults(documents: pd.DataFrame, defaults: dict[str, str]) -> pd.DataFrame:
    for role, value in defaults.items():
        documents[role] = documents[role].replace("", value) if role in documents else value
    return documents


def open_tables(source: Source, format: str, options: ReadOptions, log: Log) -> Iterator[Table]:
    if format == "workbook":
        yield from workbook_tables(source, options, log)
    elif format == "parquet":
        yield parquet_table(source, log)
    elif format == "json":
        yield json_table(open_text(source, options.encoding, log), options.header_row, log)
    else:
        yield delimited_table(open_text(source, options.encoding, log), options, log)


def folder_levels(sources: list[Source], options: ReadOptions, log: Log) -> dict[str, int]:
    """For `language`, `split` and `label`, the level of folders that gives it, if one does."""
    levels: dict[str, int] = {}
    depth = max(len(source.folders) for source in sources)
    log.has_subfolders = depth > 1
    for level in range(0 if options.folders == "ignore" else depth):
        inside = [source for source in sources if len(source.folders) > level]
        names = list(dict.fromkeys(source.folders[level] for source in inside))
        if len(names) < 2 and (options.folders == "auto" or level < depth - 1):
            continue
        if options.folders != "auto" and options.folders not in levels:
            role: str = options.folders
        elif len(names) < 2:
            continue
        elif {name.lower() for name in names} <= SPLITS:
            role = "split"
        else:
            role = "language" if _are_languages(inside, level, options) else "label"
        if role not in levels:
            levels[role] = level
            if options.folders == "auto":
                log.warn(
                    "",
                    f"The folders {listing(map(quoted, names))} give the {role} of documents that have none. "
                    "You can choose what they mean (--folders).",
                )
    return levels


def folder_values(source: Source, levels: dict[str, int]) -> dict[str, str]:
    names = {role: source.folders[level] for role, level in levels.items() if level < len(source.folders)}
    # macOS stores accents apart from their letters.
    return {
        role: name.lower() if role == "split" else unicodedata.normalize("NFC", name)
        for role, name in names.items()
    }


def _are_languages(sources: list[Source], level: int, options: ReadOptions) -> bool:
    from mbay_core.text.languages import language_code

    if not all(language_code(source.folders[level]) for source in sources):
        return False
    names, texts = [], []
    for source in sources[:: 1 + len(sources) // _SAMPLE_FILES]:
        with suppress(MBayError), plain_errors():
            if (format := format_of(source)) in DOCUMENT_FORMATS:
                texts.append(document_text(source, format, options.encoding, Log()))
                names.append(source.folders[level])
    return not texts or names_languages_of(names, texts)


@dataclass
class Preview:
    layouts: list[Layout]
    warnings: list[str]
    has_subfolders: bool
    corpus: Corpus | None
    error: str
    question: str  # the field of ReadOptions that would settle the error
    languages: dict[str, float]  # shares by name, from a sample

    @property
    def tables(self) -> list[Layout]:
        return [layout for layout in self.layouts if layout.format in TABLE_FORMATS]


def preview(paths: Paths, options: ReadOptions, progress: Progress) -> Preview:
    log = Log()
    corpus, error, question = None, "", ""
    try:
        corpus = read_all(paths, options, log, progress)
    except MBayError as failure:
        error = _without_flags(str(failure))
        question = failure.option if isinstance(failure, Question) else ""
    progress("Telling languages", 0, 0)
    languages = {} if corpus is None else _languages(corpus)
    warnings = [_without_flags(warning) for warning in log.warnings]
    return Preview(log.layouts, warnings, log.has_subfolders, corpus, error, question, languages)


def _languages(corpus: Corpus) -> dict[str, float]:
    usable = corpus.table.index[corpus.table["note"] == ""].to_series()
    rows = usable.sample(min(len(usable), _LANGUAGE_SAMPLE), random_state=0)
    texts = corpus.table["text"][rows].str[:1000]
    codes, _ = assign_languages(texts.tolist(), corpus.table["language"][rows].tolist())
    return {
        language_name(code) or "unknown": count / len(rows) for code, count in Counter(codes).most_common()
    }


def _without_flags(message: str) -> str:
    return re.sub(r"( You can choose)? \(--[a-z, -]+\)(?(1)\.)", "", message)
