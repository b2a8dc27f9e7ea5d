"""The files of `mbay topics`, and what `mbay code` shares with it, for a corpus of any size.

Topics are found in a sample, and then given to the other documents a chunk at a time.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
import typer

from mbay_core.errors import Progress
from mbay_core.geometry import draw_texts
from mbay_core.io import Corpus, write_atomically, write_chunks, write_table
from mbay_core.model import Model
from mbay_core.text import find_personal
from mbay_core.threads import chunked, meanwhile
from mbay_core.tone import Tone, UnfitModel, stances
from mbay_core.topics import Level, Topics, with_main

from ..analysis.breakdown import Breakdown
from ..analysis.generating import ask, preview, questions
from ..analysis.llm import Endpoint
from ..analysis.mentions import at_level, in_rows, passage_table
from ..analysis.ratings import survey_weights
from ..analysis.report import Contents, report_bytes
from ..analysis.small_groups import small_group_passages
from ..analysis.tables import copy_of, with_own_columns
from ..analysis.tones import ToneDecisions, document_tones
from ..memory import release_memory
from .console import Tally, progress_bar, say, warn, warn_of_notes

_SAMPLE, _CHUNK, _SEARCHED = 100_000, 25_000, 5_000


@dataclass(frozen=True, eq=False)
class CorpusTopics:
    corpus: Corpus
    sample: np.ndarray  # its rows
    topics: Topics  # of the sample
    sample_mentions: pd.DataFrame
    # These cover the whole corpus, in the order of its rows.
    documents: pd.DataFrame
    main: pd.Series  # as `Topics.assignment`
    mentions: pd.DataFrame
    codes: pd.DataFrame  # as `Topics.codes`, by places in the own texts; empty unless asked for
    tones: pd.DataFrame | None = None  # of its passages

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        find: Callable[[Corpus], Topics],
        seed: int,
        progress: Progress,
        with_codes: bool = False,
    ) -> "CorpusTopics":
        sample, sampled = np.arange(len(corpus)), corpus
        if len(corpus) > _SAMPLE:
            sampled = _take(corpus, sample := np.sort(draw_texts(corpus.own_texts, _SAMPLE, seed)))

        def search(texts: pd.Series) -> None:  # names and quotes will need this, and it is remembered
            find_personal(texts.tolist())

        with meanwhile(*(partial(search, texts) for texts in chunked(sampled.table["text"], _SEARCHED))):
            topics = find(sampled)
        sample_mentions, rest = topics.own_mentions(progress), np.setdiff1d(np.arange(len(corpus)), sample)

        def results(own: Topics, rows: np.ndarray, mentions: pd.DataFrame) -> tuple[Any, ...]:
            documents, codes = own.documents(), own.coding(progress).codes() if with_codes else mentions[:0]
            if own is topics and topics.units.preparation.tidying.group_copies:
                documents["copy_of"] = copy_of(topics)
            by_row = (table.assign(row=rows[table["row"]]) for table in (mentions, codes))
            return documents.set_axis(rows), pd.Series(own.assignment, rows), *by_row

        parts = [results(topics, sample, sample_mentions)]
        for start in range(0, len(rest), _CHUNK):
            progress("Assigning the other documents", start, len(rest))
            others = topics.applied_to(_take(corpus, rows := rest[start : start + _CHUNK]))
            parts.append(results(others, rows, others.own_mentions()))
            del others  # before the next chunk is read
            release_memory()
        documents, main, mentions, codes = map(pd.concat, zip(*parts, strict=True))
        if len(rest):
            parts.clear()
            release_memory()
        mentions, codes = (
            own.sort_values("row", kind="stable", ignore_index=True) for own in (mentions, codes)
        )
        return cls(
            corpus,
            sample,
            topics,
            sample_mentions,
            documents.sort_index(),
            main.sort_index(),
            mentions,
            codes,
        )

    def with_tones(self, tone: Tone, always: bool, progress: Progress) -> "CorpusTopics":
        """Read the tone of every passage, but in a corpus without opinions only if `always`."""
        texts, language = self.corpus.own_texts, self.documents["language"]
        if not (always or tone.finds_opinions(texts.iloc[self.sample], language[self.sample].to_numpy())):
            return self

        def read(rows: range) -> pd.DataFrame:
            def report(stage: str, done: int, total: int) -> None:
                progress(stage, rows.start + len(rows) * done // max(total, 1), len(texts))

            passages = tone.passages(texts.iloc[rows].tolist(), language.iloc[rows].to_numpy(), report)
            return ToneDecisions().applied(self.corpus, passages.assign(row=passages["row"] + rows.start))

        return replace(self, tones=pd.concat(map(read, self._chunks()), ignore_index=True))

    def with_answers(
        self, endpoint: Endpoint, language: str | None, quotes: bool, agreed: bool
    ) -> "CorpusTopics":
        """Show what would be sent to a language model, and ask it if the user agrees."""
        asked = questions([self.breakdown(level, language, "") for level in get_args(Level)], quotes)
        say(f"{preview(asked)}\n\nThat is all that goes to {endpoint.address}.")
        if not (agreed or (sys.stdin.isatty() and typer.confirm("Send it?", err=True))):
            warn("Nothing was sent, so the names are mbay's own. To send without being asked, add --yes.")
            return self
        with progress_bar() as progress:
            topics, problems = ask(self.topics, endpoint, asked, progress)
        if problems:
            warn(problems)
        return replace(self, topics=topics)

    def summary(self, level: Level, language: str | None, weights: str) -> pd.DataFrame:
        """List the themes or topics, with their sizes in the whole corpus. Weights apply to the shares."""
        table = self.topics.summary(language) if level == "topic" else self.topics.themes(language)
        weight = survey_weights(self.corpus.table, weights) if weights else np.ones(len(self.corpus))
        main, numbers = self.documents[level].fillna(0).astype(int), table[level].to_numpy(int)

        def count(rows: pd.Index, found: pd.Series, prefix: str = "") -> None:
            sizes, totals = (
                np.bincount(found, own, numbers.max() + 1)[numbers] for own in (None, weight[rows])
            )
            table[f"{prefix}documents"], table[f"{prefix}share"] = (
                sizes,
                totals / weight[self.main >= 0].sum(),
            )

        count(main.index, main)
        if self.tones is not None:
            mentions = at_level(self.topics, self.mentions, level)
            taken = pd.concat(
                stances(with_main(in_rows(mentions, rows), main.iloc[rows]), in_rows(self.tones, rows))
                for rows in self._chunks()
            )
            for tone, own in taken.set_index("row").groupby("tone", observed=False)["topic"]:
                count(own.index, own, f"{tone}_")
        return table.round(4)

    def write_documents(self, path: Path, language: str | None, with_text: bool) -> None:
        table, given = self.documents.drop(columns="theme"), self.corpus.table
        table.insert(0, "id", given["id"])
        table.insert(4, "topic_name", table["topic"].map(self.topics.names(language)))
        table = table.assign(source=given["source"], theme=self.documents["theme"])
        table["theme_name"] = table["theme"].map(self.topics.names(language, level="theme"))
        if (tones := self.tones) is not None:
            pieces = (
                document_tones(_within(in_rows(tones, rows), rows), len(rows)) for rows in self._chunks()
            )
            table["tone"] = pd.concat(map(pd.Series, pieces), ignore_index=True).astype("str")
        table = with_own_columns(table, self.corpus) if with_text else table
        write_chunks((table.iloc[rows] for rows in self._chunks()), path)

    def write_mentions(self, path: Path, quotes: bool) -> None:
        def table(rows: range) -> pd.DataFrame:
            mentions, theme_of = in_rows(self.mentions, rows), self.topics.codebook.theme_of
            tones = None if self.tones is None else in_rows(self.tones, rows)
            return passage_table(self.corpus, mentions, self.main.iloc[rows], theme_of, quotes, tones)

        write_chunks(map(table, self._chunks()), path)

    def write_small_groups(self, path: Path, language: str | None, quotes: bool) -> None:
        table = small_group_passages(self.breakdown("theme", language, ""), quotes)
        table["id"] = self.topics.corpus.table["id"].to_numpy()[table["row"]]
        write_table(table[["group", "name", "id", "passage", "tone"]], path)

    def breakdown(self, level: Level, language: str | None, weights: str) -> Breakdown:
        """It covers the sample."""
        topics, everyone = self.topics, np.ones(len(self.sample), dtype=bool)
        tones = None if self.tones is None else _within(self.tones, self.sample)
        shown = level, language or topics.units.main_language, everyone, self.sample_mentions
        return Breakdown(topics.corpus, topics, *shown, weights=weights, tones=tones)

    def write_report(
        self, path: Path, level: Level, language: str | None, contents: Contents, weights: str
    ) -> None:
        if len(self.sample) < len(self.corpus):
            title = f"{contents.title} in a sample of {len(self.sample):,} of {len(self.corpus):,} documents"
            rating = contents.rating and contents.rating.among(self.sample)
            contents = replace(contents, title=title, rating=rating)
        write_atomically(path, report_bytes(self.breakdown(level, language, weights), contents))

    def report_skipped(self, model: Model, notes: pd.Series, what: str) -> None:
        """Say how many documents have each of the `notes`."""
        Tally().add(
            self.topics.corpus.table, self.topics.units.document_posteriors, model
        ).warn_of_low_coverage()
        warn_of_notes(notes, len(self.corpus), what)

    def _chunks(self) -> Iterator[range]:
        """Tables are made a chunk at a time, as whole ones would hold every text several times."""
        return chunked(range(len(self.corpus)), _CHUNK)


def tone_reader(model: Model, wanted: bool | None) -> tuple[Tone | None, str]:
    """Return the model of tone, or the reason that there is none."""
    try:
        return None if wanted is False else Tone.load(model), ""
    except UnfitModel as error:
        if wanted:
            raise
        return None, str(error)


def _within(passages: pd.DataFrame, rows: np.ndarray | range) -> pd.DataFrame:
    """Return the passages of some documents, as if there were no others."""
    passages = passages[passages["row"].isin(rows)]
    return passages.assign(row=np.searchsorted(rows, passages["row"]))


def _take(corpus: Corpus, rows: np.ndarray) -> Corpus:
    return Corpus(corpus.table.iloc[rows].reset_index(drop=True))
