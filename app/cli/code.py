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
    # Codes are always parted by ";", so the reader's advice on that does not apply.
    examples = train and reading.read(
        train, io.Log(lambda line: None if "--label-separator" in line else warn(line))
    )
    from ..analysis.report import Contents  # these import torch, which `mbay --help` does without
    from .code_files import write_code_files
    from .topic_files import CorpusTopics, tone_reader

    if len(docs) > 1 and 1 < corpus.table["source"].nunique() <= len(docs):
        by = [*by, "source"]
    contents = Contents.choose(corpus, by, rating, weights, scale, warn)
    contents = replace(
        contents, title="Codes", by=tuple(dict.fromkeys(by)) or ("language",), quotes=not no_quotes
    )
    reader, without_tone = tone_reader(loaded, with_tone)
    with all_or_none(out, names) as folder, progress_bar() as progress:

        def coded(sample: io.Corpus) -> core.Topics:
            options = {"inference": how.inference, "progress": progress, "warn": warn}
            topics = core.Topics.from_codebook(loaded, sample, shared, **options)  # type: ignore[arg-type]
            if not examples:
                return topics
            progress("Learning from the examples", 0, 0)
            return topics.learn(examples, warn=warn)

        found = CorpusTopics.of(corpus, coded, how.seed, progress, with_codes=True)
        if reader:
            found = found.with_tones(reader, True, progress)
        progress("Writing", 0, 0)
        shares, offered = write_code_files(found, folder, contents, tuple(dict.fromkeys(by)), weights)
        if examples:
            found.topics.save_codebook(folder / CODEBOOK)
        written = [name for name in names if (folder / name).exists()]

    found.report_skipped(loaded, found.documents["note"][found.main < 0], "code")
    if len(found.sample) < len(corpus):
        say(f"The report, the trends and the ratings come from {len(found.sample):,} sampled documents.")
    if contents.rating and contents.rating.notice:
        warn(contents.rating.notice)
    if without_tone:
        say(without_tone)
    say("Documents  Share  Code")
    for row in shares.itertuples():
        say(f"{row.documents:>9,} {row.share:>6.1%}  {row.code}")
    say(f"{(found.main == 0).sum():>9,}         fit no code")
    for row in offered.itertuples():
        say(f"Perhaps a new code, for {counted(row.documents, 'document')}: {row.code}")
    say(f"Wrote {', '.join(written[:-1])} and {written[-1]} to {out}.")
