"""`mbay code`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from mbay_core import io
from mbay_core import topics as core
from mbay_core.errors import MBayError, counted

from .console import progress_bar, say, warn
from .options import (
    DocumentsArgument,
    ModelFlags,
    NoQuotes,
    Rating,
    Reading,
    Scale,
    Weights,
    column_meant,
    reading_flags,
)
from .outputs import CODEBOOK, all_or_none, check_output_folder

_FILES = ("codes.csv", "shares.csv", "crosstab.xlsx", "report.html", "respondents.csv", "respondents.sav")
_WHERE_THEY_APPLY = ("uncoded.csv", "trends.csv", "ratings.csv", "drivers.csv")
_CODEBOOK_HELP = "A spreadsheet of theme, code and keywords, or a saved codebook's folder or zip."
_TRAIN_HELP = "Answers that were coded before: a column 'label' has their codes, parted by ';'."
_BY_HELP = "A column to set across the table. Repeat it for more. Several files are set side by side anyway."


@reading_flags
def code(
    docs: DocumentsArgument,
    codebook: Annotated[Path, typer.Option("--codebook", help=_CODEBOOK_HELP)],
    out: Annotated[Path, typer.Option("--out", help="The folder for the tables and the report.")],
    reading: Reading,
    how: ModelFlags,
    train: Annotated[list[Path] | None, typer.Option("--train", help=_TRAIN_HELP)] = None,
    by: Annotated[list[str] | None, typer.Option("--by", help=_BY_HELP)] = None,
    rating: Rating = "",
    scale: Scale = "",
    weights: Weights = "",
    no_quotes: NoQuotes = False,
    with_tone: Annotated[bool | None, typer.Option("--tone/--no-tone", help="Give each code a tone.")] = None,
) -> None:
    """Give every answer its codes from a codebook. Writes the codes, a crosstab and a report."""
    names = (*_FILES, *_WHERE_THEY_APPLY, *[CODEBOOK] * bool(train))
    if train and (out / CODEBOOK).resolve() in (codebook.resolve(), *codebook.resolve().parents):
        raise MBayError(f"What is learned would overwrite the codebook {codebook}. Choose another --out.")
    check_output_folder([*docs, *(train or ()), *[codebook] * codebook.is_file()], out, names)
    loaded = how.load()
    shared = core.SharedCodebook.read(codebook, loaded, warn)
    named, log = [rating, weights, *(by or ())], io.Log(warn)
    reading = Reading(replace(reading.options, questions_apart=True))
    corpus = reading.reserving(*named).read(docs, log)
    rating, weights, *by = (column_meant(name, corpus, log.layouts) for name in named)
    examples = _read_examples(reading, train) if train else None
    from ..analysis.report import Contents, check_columns  # these import torch, which `--help` does without
    from .code_files import write_code_files
    from .topic_files import CorpusTopics, tone_reader

    check_columns(corpus, *by)
    if 1 < corpus.table["source"].nunique() <= len(docs):
        corpus, by = _wave_by_wave(corpus) if reading.options.drop_footers else corpus, [*by, "source"]
    columns = tuple(dict.fromkeys(by))
    in_report = tuple(name for name in columns if name != "date") or ("language",)  # it has a time line
    contents = Contents.choose(corpus, (), rating, weights, scale, warn)
    contents = replace(contents, title="Codes", by=in_report, quotes=not no_quotes)
    reader, without_tone = tone_reader(loaded, with_tone)
    with all_or_none(out, names) as folder, progress_bar() as progress:

        def coded(sample: io.Corpus) -> core.Topics:
            topics = core.Topics.from_codebook(
                loaded, sample, shared, inference=how.inference, progress=progress, warn=warn
            )
            if not examples:
                return topics
            progress("Learning from the examples", 0, 0)
            return topics.learn(examples, warn=warn)

        found = CorpusTopics.of(corpus, coded, how.seed, progress, with_codes=True)
        if reader:
            found = found.with_tones(reader, True, progress)
        progress("Writing", 0, 0)
        crosstab, offered = write_code_files(found, folder, contents, columns, weights)
        if examples:
            found.topics.save_codebook(folder / CODEBOOK)
        written = [name for name in names if (folder / name).exists()]

    found.report_skipped(loaded, found.documents["note"][found.main < 0], "code")
    if len(found.sample) < len(corpus):
        say(f"The report and the groups without a code come from {len(found.sample):,} sampled documents.")
    if contents.rating and contents.rating.notice:
        warn(contents.rating.notice)
    if without_tone:
        say(without_tone)
    say(" ".join(crosstab.notes()))
    say("Documents  Share  Code")
    for row in crosstab.shares().itertuples():
        say(f"{row.documents:>9,} {row.share:>6.1%}  {row.code}")
    say(f"{(found.main == 0).sum():>9,}         fit no code")
    for row in offered.itertuples():
        say(f"Perhaps a new code, for {counted(row.documents, 'document')}: {row.code}")
    say(f"Wrote {', '.join(written[:-1])} and {written[-1]} to {out}.")


def _read_examples(reading: Reading, paths: list[Path]) -> "io.Corpus":
    # Several codes in a cell are parted anyway, so the reader's advice on that does not apply.
    def heard(line: str) -> None:
        if "--label-separator" not in line:
            warn(line)

    try:
        return reading.read(paths, io.Log(heard))
    except io.Question:  # the flags name columns of the documents, which the examples need not have
        own = replace(
            reading.options,
            text_columns=(),
            id_column=None,
            language_column=None,
            date_column=None,
            sheets=(),
        )
        return Reading(own).read(paths, io.Log(heard))


def _wave_by_wave(corpus: "io.Corpus") -> "io.Corpus":
    """Find each file's stock text as a project does, so that a later file changes no earlier answer."""
    waves: list[io.Corpus] = []
    for _, table in corpus.table.groupby("source", sort=False):
        earlier = io.concatenate(waves).stock if waves else None
        waves.append(io.Corpus(table.reset_index(drop=True)).with_stock(earlier, anew=True))
    return io.concatenate(waves)
