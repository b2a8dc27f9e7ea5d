"""Files to documents: all at once, in chunks, or as a preview to check and correct.

A broken file is named, and the others are read.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from mbay_core.errors import MBayError, Progress, listing, quoted, silent, without_flags
from mbay_core.io import limits
from mbay_core.io.corpus import NO_TEXT, Corpus, Log, Question, concatenate, label_key, plain_errors
from mbay_core.io.folders import folder_levels, folder_values
from mbay_core.io.formats.dispatch import documents_in
from mbay_core.io.formats.recognise import DOCUMENT_FORMATS, UnknownFormat, format_by_name
from mbay_core.io.options import DateOrder, FolderRole, Quotes, ReadOptions, TextUnit
from mbay_core.io.sources import Paths, Source, find_sources
from mbay_core.io.tables.labels import joining_mark
from mbay_core.io.tables.rows import repair_garbled
from mbay_core.text.detection import assign_languages
from mbay_core.text.languages import is_placeholder, language_code, language_name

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

    Whatever is not given is worked out from the files. A column is given by its name or by its number from 1,
    and "" says that there is none.

    Args:
        paths: A file, zip or folder, or several of them.
        text_column: The column that holds the text. Several are joined into one text.
        keep_apart: Make a document of each text column instead, and add the column `text column`.
        id_column: The column of ids. Without one, rows are numbered from 1.
        language_column: The column of languages. Without one, each document's language is detected later.
        label_column: The column of labels. A file that lacks it is read as unlabelled, with a warning.
        date_column: The column of dates.
        split_column: The column that puts each row into `train`, `test` or another split.
        language: The language of all documents, as a code or a name.
        sheet: The sheets of a workbook, by name or number, or "all". By default the main table is read.
        encoding: The encoding of text files, such as "cp1252".
        delimiter: The character between cells, "tab", or "none" for a single column.
        quotes: "wrap" if quotation marks wrap cells, and "text" if they are ordinary text.
        header_row: The row that names the columns, counted from 1, or 0 if there is none.
        date_order: "dmy", "mdy" or "ymd", for dates such as 03/05/24.
        folders: Whether the names of subfolders give the "label" or the "language", or are to "ignore".
        text_unit: Whether a document of a plain text file is the "file", a "paragraph" or a "line".
        separator: The text that stands between the documents of one file. A number in it stands for any.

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
    )
    return read_all(paths, options, Log())


def read_all(paths: Paths, options: Options, log: Log, progress: Progress = silent) -> Corpus:
    """Read as `read_corpus` does, with the options as one object, or as one for each file's name."""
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
    """Read files piece by piece, so that a corpus need not fit into memory.

    Args:
        paths: A file, zip or folder, or several of them.
        options: How to read them, as `read_corpus` explains.
        chunk_rows: The most documents in one chunk.
        warn: It is called with each warning as it arises.

    Returns:
        The documents in input order, as one corpus for each chunk.
    """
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
            _warn_of_lost_letters(whole, log)
            for cell in whole["label"].unique()[:1000].tolist():
                labels.update(map(str.strip, cell.split(corpus.label_separator or "\0")))
            for start in range(0, len(whole), rows):
                yield Corpus(whole.iloc[start : start + rows].reset_index(drop=True))
    if empty:
        log.warn("", f"There is no text in {empty:,} of {total:,} rows. They are kept, with a note.")
    _warn_of_similar_labels(labels, log)
    if mark := joining_mark(list(labels)):
        log.warn(
            "", f"If {mark!r} parts several labels in a cell, say so when you classify (--label-separator)."
        )


def _check_language(language: str | None) -> None:
    # A model may have a language under a short code that no standard knows.
    if language and not (language_code(language) or is_placeholder(language) or len(language) <= 3):
        raise MBayError(f"{language!r} is not a known language. Give a code such as de, or a name.")


def _warn_of_lost_letters(documents: pd.DataFrame, log: Log) -> None:
    lost = documents[documents["text"].str.contains("\ufffd")].drop_duplicates("source")
    for source, text in zip(lost["source"], lost["text"], strict=True):
        example = quoted(text[max(0, text.index("\ufffd") - 30) :])
        log.warn(source, f"Some letters cannot be read, as in {example}. Check the encoding (--encoding).")


def _warn_of_similar_labels(labels: set[str], log: Log) -> None:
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
    """Yield the documents in input order. Those of single files are gathered, for speed."""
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
                        if len(part["text"]) > limits.DOCUMENT_CHARACTERS:
                            raise limits.too_long("Its text")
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
    """How files were understood: their documents, or else the error that stopped the reading."""

    log: Log
    corpus: Corpus | None = None
    error: str = ""
    question: str = ""  # the field of ReadOptions that would settle the error
    languages: dict[str, float] = field(default_factory=dict)  # shares by name, from a sample


def preview(paths: Paths, options: Options, progress: Progress) -> Preview:
    """Read files for the user to check. An error is returned with the log, and not raised."""
    log = Log(reads_on=True)
    try:
        corpus = read_all(paths, options, log, progress)
    except MBayError as error:
        return Preview(log, error=str(error), question=error.option if isinstance(error, Question) else "")
    progress("Detecting languages", 0, 0)
    return Preview(log, corpus, languages=_languages(corpus))


def _languages(corpus: Corpus) -> dict[str, float]:
    usable = corpus.table.index[corpus.table["note"] == ""].to_series()
    rows = usable.sample(min(len(usable), _LANGUAGE_SAMPLE), random_state=0)
    texts = corpus.table["text"][rows].str[:1000]
    codes, _ = assign_languages(texts.tolist(), corpus.table["language"][rows].tolist())
    return {
        language_name(code) or "unknown": count / len(rows) for code, count in Counter(codes).most_common()
    }
