"""`mbay topics`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Annotated, Literal

import typer

from mbay_core import io, text
from mbay_core import topics as core

from ..analysis.llm import Endpoint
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

_FILES = (
    "documents.csv",
    "themes.csv",
    "topics.csv",
    "mentions.csv",
    "words.csv",
    "small_groups.csv",
    "report.html",
    CODEBOOK,
)
_METHOD_HELP = "fitted: words take their sense from these documents. k-means: on the means, as in the paper."
_CLAUSES_HELP = "Find topics among sentences and clauses. Default: if documents are lists of separate points."
_TONE_HELP = "Give every mention a tone. Default: if the documents voice opinions."
_LLM_HELP = "The address of your own language model, for names, summaries and translations."
_WORDS_HELP = (
    "0 ranks words as the paper does, which favours rare ones; 1 favours those that the documents use."
)


@reading_flags
def topics(
    docs: DocumentsArgument,
    out: Annotated[Path, typer.Option("--out", help="The folder for the tables and the report.")],
    reading: Reading,
    how: ModelFlags,
    count: Annotated[
        int | None, typer.Option("--topics", min=1, max=200, help="How many. Default: by the corpus's size.")
    ] = None,
    method: Annotated[Literal["fitted", "k-means"], typer.Option("--method", help=_METHOD_HELP)] = "fitted",
    words: Annotated[int, typer.Option("--words", min=1, help="Words for each topic and language.")] = 10,
    relevance: Annotated[float, typer.Option("--relevance", min=0, max=1, help=_WORDS_HELP)] = 0.6,
    names_in: Annotated[
        str | None, typer.Option("--names-in", help="The language of the topics' names and of the report.")
    ] = None,
    correct_languages: Annotated[
        bool, typer.Option(help="Remove what sets the languages apart on subjects that they share.")
    ] = True,
    group_copies: Annotated[bool, typer.Option("--group-copies", help="Count near-duplicates once.")] = False,
    ignore: Annotated[
        list[str] | None, typer.Option("--ignore", help="Words to leave out, separated by commas.")
    ] = None,
    paragraphs: Annotated[
        bool, typer.Option("--paragraphs", help="Find topics in the paragraphs of long documents.")
    ] = False,
    clauses: Annotated[bool | None, typer.Option("--clauses/--no-clauses", help=_CLAUSES_HELP)] = None,
    by: Annotated[
        list[str] | None,
        typer.Option("--by", help="A column to break the report down by. Repeat it for more."),
    ] = None,
    rating: Rating = "",
    scale: Scale = "",
    weights: Weights = "",
    with_text: Annotated[
        bool, typer.Option("--with-text", help="Add the whole text and your columns to documents.csv.")
    ] = False,
    no_quotes: NoQuotes = False,
    with_tone: Annotated[bool | None, typer.Option("--tone/--no-tone", help=_TONE_HELP)] = None,
    llm: Annotated[str, typer.Option("--llm", help=_LLM_HELP)] = "",
    llm_model: Annotated[str, typer.Option("--llm-model", help="The name of that server's model.")] = "",
    yes: Annotated[bool, typer.Option("--yes", help="Send to --llm without asking first.")] = False,
) -> None:
    """Find themes and topics. Writes a report, a codebook, and tables of documents, mentions and words."""
    if not reading.options.language:
        Thread(target=text.load_detector).start()  # while the file is read and torch is imported
    check_output_folder(docs, out, _FILES)
    endpoint = Endpoint.of(llm, llm_model) if llm or llm_model else None
    named, log = [rating, weights, *(by or ())], io.Log(warn)
    corpus = reading.reserving(*named).read(docs, log)
    rating, weights, *by = (column_meant(name, corpus, log.layouts) for name in named)
    # These import torch, which `mbay --help` does without.
    from mbay_core.threads import meanwhile

    from ..analysis.history import tidying_report
    from ..analysis.report import Contents
    from .topic_files import CorpusTopics, tone_reader

    contents = replace(Contents.choose(corpus, by, rating, weights, scale, warn), quotes=not no_quotes)
    loaded = how.load()
    language = names_in and core.checked_language(loaded, names_in)  # before the long work
    reader, without_tone = tone_reader(loaded, with_tone)
    with progress_bar() as progress:
        find = partial(
            core.Topics.fit,
            loaded,
            seed=how.seed,
            progress=progress,
            count=count,
            method=method,
            correct_languages=correct_languages,
            group_copies=group_copies,
            ignore=core.split_words(",".join(ignore or ())),
            paragraphs=paragraphs,
            clauses=clauses,
            inference=how.inference,
        )
        found = CorpusTopics.of(corpus, find, how.seed, progress)
        if reader:
            found = found.with_tones(reader, bool(with_tone), progress)
    if endpoint:
        found = found.with_answers(endpoint, language, contents.quotes, yes)
    with all_or_none(out, _FILES) as folder, progress_bar() as progress:
        level: core.Level = "topic" if count else "theme"
        # The topics keep these results. They are mostly arithmetic, which can go on beside work in Python.
        with meanwhile(
            partial(core.qualities, found.topics, level),
            partial(core.find_small_groups, found.topics, language),
        ):
            progress("Naming the topics", 0, 0)
            found.write_documents(folder / "documents.csv", language, with_text)
            found.topics.save_codebook(folder / CODEBOOK, language)
            found.write_mentions(folder / "mentions.csv", contents.quotes)
            progress("Testing their stability", 0, 0)
        with meanwhile(
            lambda: io.write_table(found.topics.words(top=words, relevance=relevance), folder / "words.csv")
        ):
            progress("Writing", 0, 0)
            themes, summary = (found.summary(own, language, weights) for own in ("theme", "topic"))
            io.write_table(themes, folder / "themes.csv")
            io.write_table(summary, folder / "topics.csv")
            found.write_small_groups(folder / "small_groups.csv", language, contents.quotes)
            found.write_report(folder / "report.html", level, language, contents, weights)

    sample = found.topics.corpus
    found.report_skipped(loaded, found.documents["note"], "topic")
    for line in tidying_report(found.topics).values():
        say(line)
    if len(sample) < len(corpus):
        say(
            f"The topics, any tidying counts and the report come from {len(sample):,} sampled documents. "
            "The tables cover all."
        )
    if with_text and no_quotes:
        warn("documents.csv holds the whole texts, as --with-text asks. The other files quote nothing.")
    if rated := contents.rating:
        if rated.notice:
            warn(rated.notice)
        say(rated.describe() or f"The report gives the {rated.measure}.")
    if found.tones is None and with_tone is None:
        say(without_tone or "The documents read like news or plain facts, so tone is left out (--tone).")
    if doubt := found.topics.doubt():
        warn(doubt)
    say("Theme Documents Topics")
    for row in themes.sort_values(["filler", "theme"]).itertuples():
        within = (summary["theme"] == row.theme).sum()
        say(f"{row.theme:>5} {row.documents:>9,} {within:>6}  {row.name}{' (no subject)' * row.filler}")
    say(f"Wrote {', '.join(_FILES[:-1])} and {_FILES[-1]} to {out}.")
