"""The themes and topics of a corpus: the public class."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mbay_core.errors import MBayError, Progress, Warn, silent
from mbay_core.io.corpus import COLUMNS, STOCK, Corpus
from mbay_core.io.sources import Upload
from mbay_core.io.storage import Store
from mbay_core.model.base import Model, check_inference
from mbay_core.model.posteriors import Posteriors
from mbay_core.threads import in_parallel
from mbay_core.tone.pooling import tones_of
from mbay_core.tone.tone import Tone
from mbay_core.topics import (
    code_frame,
    description,
    editing,
    rebuilding,
    retaining,
    saving,
    seeding,
    teaching,
)
from mbay_core.topics.answers import Answers
from mbay_core.topics.assignment import (
    assign_documents,
    document_probabilities,
    documents_for_export,
)
from mbay_core.topics.codebook import (
    NO_TOPIC,
    Cluster,
    Codebook,
    Level,
    Merge,
    Method,
    Regroup,
    Rename,
    RenameTheme,
    Reshaping,
    Split,
    Step,
    mapped_steps,
    spaces_of,
)
from mbay_core.topics.coding import Coding
from mbay_core.topics.history import before_last_edit, described_by, shortened
from mbay_core.topics.holding import Holding
from mbay_core.topics.joining import Joiner
from mbay_core.topics.lessons import Kind, Lesson
from mbay_core.topics.mentions import find_mentions, measured, usual_fits, with_fits, with_stances
from mbay_core.topics.sharing import SharedCodebook
from mbay_core.topics.tidying import Preparation, Tidying
from mbay_core.topics.units import Units, embed_units
from mbay_core.topics.words import RELEVANCE


class Topics:
    """Topics, the themes that group them, and the documents in them.

    Get them from `Topics.fit` or `Topics.load`. An edit returns new `Topics` and leaves these as they are.
    Where a method takes a `language`, that is a code or a name. The default is English if the corpus has
    any, and else its commonest language. Where it takes a `level`, that is "topic" or "theme".

    The constructor and the attributes that it sets are for mbay's own use. All else follows from them.
    """

    def __init__(
        self,
        model: Model,
        corpus: Corpus,
        posteriors: Posteriors | None,
        steps: Sequence[Step],
        spaces: saving.Spaces,
    ) -> None:
        self.model, self.corpus = model, corpus
        self.untidied = posteriors  # of the documents as they came, if those are known
        self.steps = tuple(steps)  # the whole history, of which the codebook is the part in force
        self.codebook = Codebook.of(steps)
        self.units = self._cover_corpus(spaces)
        if (kept := self.codebook.start.kept) and kept.key not in self.units.cache:
            earlier = Topics(model, corpus, posteriors, kept.steps, spaces)
            self.units.cache[kept.key] = Holding(earlier, kept.groups, self.units)
        self.spaces = {space: spaces.get(space) for space in spaces_of(steps)}
        self.cache: dict[Any, Any] = {}  # see `description.remembered`

    @classmethod
    def fit(
        cls,
        model: Model,
        documents: Corpus | Sequence[str],
        count: int | None = None,
        *,
        posteriors: Posteriors | None = None,
        method: Method = "fitted",
        correct_languages: bool = True,
        group_copies: bool = False,
        drop_footers: bool = True,
        ignore: Collection[str] = (),
        paragraphs: bool = False,
        clauses: bool | None = None,
        inference: str = "fast",
        seed: int = 0,
        progress: Progress = silent,
    ) -> Topics:
        """Find the topics of some documents, and group them into themes.

        Args:
            model: The model that embeds the documents.
            documents: A corpus, or a list of texts.
            count: How many topics to find, from 1 to 200. The default grows with the corpus.
            posteriors: The result of `model.infer(documents)`, if you have it already.
            method: "fitted" gives words the sense that they have in these documents. "k-means" is the
                paper's way, which clusters the posterior means as they are.
            correct_languages: Remove what sets the languages apart on subjects that they share.
            group_copies: Count near-duplicates once in finding the topics.
            drop_footers: Leave out stock text, such as banners and placeholders, as `Model.infer` does.
            ignore: Words to leave out of every document.
            paragraphs: Find the topics among the paragraphs of long documents.
            clauses: Find the topics among sentences and clauses. By default this is done where the
                documents are lists of separate points.
            inference: "fast" or "converged", as in `Model.infer`.
            seed: The seed of every random step.
            progress: Called with the stage, the units done and the units in all.

        Returns:
            The topics, with every document assigned.
        """
        corpus = as_corpus(documents)
        check_inference(inference)
        if posteriors is not None:
            _check_shape(posteriors, len(corpus), model)
        if not drop_footers and corpus.stock["set_aside"].any():
            corpus, posteriors = corpus.take_back(), None
        words = (ignore,) if isinstance(ignore, str) else tuple(sorted(ignore))
        tidying = Tidying(group_copies, ignore=words, paragraphs=paragraphs, clauses=bool(clauses))
        choose = clauses is None and method == "fitted" and not paragraphs
        units = embed_units(
            model,
            corpus,
            posteriors,
            Preparation(tidying, inference),
            choose_clauses=choose,
            progress=progress,
        )
        space, units = editing.new_space(
            units, method, "shared" if correct_languages else "none", seed, progress
        )
        start = editing.cluster(Joiner(model, corpus, units), space, count, method, seed, progress)
        return measured(cls(model, corpus, posteriors, [start], {space: units}))

    @classmethod
    def from_codebook(
        cls,
        model: Model,
        documents: Corpus | Sequence[str],
        codebook: str | Path | pd.DataFrame | Upload | SharedCodebook,
        *,
        posteriors: Posteriors | None = None,
        inference: str = "fast",
        progress: Progress = silent,
        warn: Warn = warnings.warn,
    ) -> Topics:
        """Code some documents with a codebook. Each code is a topic.

        Args:
            model: The model that embeds the documents.
            documents: A corpus, or a list of texts.
            codebook: A table or spreadsheet with the columns code, keywords and perhaps theme, in any
                language; or what `save_codebook` wrote, as a folder or a zip, with any edits of its sheet.
            posteriors: The result of `model.infer(documents)`, if you have it already.
            inference: As in `fit`. A saved codebook keeps its own.
            progress: As in `fit`.
            warn: Called with each warning, such as of a keyword that the model does not know.

        Returns:
            The topics. A document can have several codes, or none: see `codes`.
        """
        shared = (
            codebook if isinstance(codebook, SharedCodebook) else SharedCodebook.read(codebook, model, warn)
        )
        corpus = as_corpus(documents)
        if shared.saved is not None:
            same = Codebook.of(shared.steps).space.preparation.inference == inference
            progress("Embedding the documents", 0, 0)
            start = cls(
                model, corpus, posteriors if same else None, described_by(shared.steps, len(corpus)), {}
            )
            shown = shared.saved
        else:
            # All passages lie in one topic that is deleted at once. New ones can later be found in it.
            options: dict[str, Any] = {"posteriors": posteriors, "inference": inference, "progress": progress}
            start = cls.fit(model, corpus, 1, clauses=True, **options)
            last, rest = len(shared.table) + 1, start.codebook.start
            rest = replace(rest, topics=(replace(rest.topics[0], number=last, theme=last),), stale=True)
            empty = replace(rest, suggested=True), Lesson(deleted=[last])
            start, shown = cls(model, corpus, posteriors, empty, start.spaces), None
        steps = [*start.steps, *code_frame.edits_for(start, shared.table, shown, warn, named=True)]
        topics = cls(model, corpus, start.untidied, [*steps, Lesson(follows=len(steps))], start.spaces)
        topics.coding(progress)
        return topics

    @classmethod
    def load(cls, path: str | Path, model: Model) -> Topics:
        """Open the folder that `save` wrote.

        Args:
            path: The folder.
            model: The model that the topics were found with. Under another, such as a retrained starter,
                each topic is rebuilt from its documents, with a warning. Numbers, themes and your names then
                stay, but documents near a border may cross it.

        Returns:
            The topics, with their documents and edits.
        """
        store = _store(path)
        manifest = store.read_manifest()
        corpus = Corpus(store.get_table(manifest.get("documents", "")))
        spaces = saving.read_spaces(store.get_bundle(manifest.get("spaces", {})), corpus.own_texts, None)
        steps = saving.read_steps(store.get_bundle(manifest.get("steps", {})), list(spaces))
        topics = cls(model, corpus, None, steps, spaces)
        if manifest.get("model") == model.fingerprint:
            return topics
        warnings.warn(f"The topics in {path} were found with another model, and are rebuilt.", stacklevel=2)
        return rebuilding.with_model(topics, model, None)

    def save(self, path: str | Path) -> None:
        """Write the topics, their edits and the documents' texts into the folder `path`.

        Topics that were saved there before stay whole until these are complete.
        """
        store = _store(path)
        store.check_writable()
        store.commit(
            {
                "model": self.model.fingerprint,
                "documents": store.put_table("documents", self.corpus.table.filter([*COLUMNS, STOCK])),
                "steps": store.put_bundle("steps", saving.steps_bundle(self.steps, list(self.spaces))),
                "spaces": store.put_bundle("spaces", saving.spaces_bundle(self.spaces, all_posteriors=True)),
            }
        )

    def save_codebook(self, path: str | Path, language: str | None = None) -> None:
        """Write a folder for `from_codebook`: the editable `codebook.csv`, and all that was learned.

        It holds no text of the documents. Names and words are in `language`.
        """
        SharedCodebook.of(self, language).save(Path(path), self.model)

    @property
    def found(self) -> Topics:
        """The topics as they would be without lessons, for mbay's own use."""
        # Topics that kept a reference to themselves would hold their memory until garbage is collected.
        return self if self.codebook.found is self.codebook else self._without_lessons

    @cached_property
    def _without_lessons(self) -> Topics:
        steps = [step for step in self.steps if not isinstance(step, Lesson)]
        return Topics(self.model, self.corpus, self.untidied, steps, self.spaces)

    @cached_property
    def portable_steps(self) -> list[Step]:
        """The steps in force as other documents need them, for mbay's own use."""
        codebook, fits = self.found.codebook, usual_fits(self.found, self.codebook.seen)

        def with_fit(step: Step) -> Step:  # formats 1 and 2 did not store the usual fit
            if isinstance(step, Cluster | Reshaping) and step.topics[0].usual_fit is None:
                return with_fits(step, fits)
            return step

        steps = [with_fit(step) for step in (codebook.start, *codebook.edits)]
        steps = mapped_steps(
            steps, lambda step: Answers() if isinstance(step, Answers) else step
        )  # they quote
        return steps if self.found is self else [*steps, retaining.for_other_documents(self)]

    @property
    def numbers(self) -> tuple[int, ...]:
        """The topics' numbers, from 1 up. A topic keeps its number through edits."""
        return tuple(self.codebook.topics)

    @property
    def assignment(self) -> np.ndarray:
        """Each document's topic: 0 if it fits none, and -1 if it was skipped."""
        return self.assigned["topic"].to_numpy(copy=True)

    @property
    def probability(self) -> np.ndarray:
        """Each document's probability of its own topic, or 0 if it has none."""
        return self.assigned["probability"].to_numpy(copy=True)

    @property
    @description.remembered
    def assigned(self) -> pd.DataFrame:
        """The table of `assign_documents`, for mbay's own use."""
        if self.found is self:
            return assign_documents(self.codebook, self.units)
        return self.coding().assigned() if self.codebook.teaching else self.found.assigned

    def coding(self, progress: Progress = silent) -> Coding:
        """Give every document's codes as arrays, for mbay's own use."""
        if "coding" not in self.cache:
            self.cache["coding"] = Coding.of(self, progress)
        return self.cache["coding"]

    def probabilities(self, rows: ArrayLike | slice | None = None, *, level: Level = "topic") -> np.ndarray:
        """Give the probabilities of the documents `rows`, by default all, for every topic or theme.

        The result has a row for each document, and a column for each number in rising order. A document
        without a topic has zeros.
        """
        chosen = np.arange(len(self.corpus))
        if rows is not None:
            chosen = np.atleast_1d(chosen[rows if isinstance(rows, slice) else np.asarray(rows)])
        if not self.codebook.teaching:
            return document_probabilities(self.found.codebook, self.units, chosen, level)
        return self.coding().main_probabilities(chosen, level)

    def documents(self) -> pd.DataFrame:
        """Give one row for each document, in order.

        The columns are language, topic, probability, second_topic, second_probability, note and theme. The
        note says why a document has no topic.
        """
        return documents_for_export(self.assigned, self.units)

    def assign(self, documents: Corpus | Sequence[str] | Posteriors) -> pd.DataFrame:
        """Give other documents their topics, as the table of `documents()`. The topics do not change.

        `documents` are a corpus, a list of texts or posteriors. Texts are assigned more exactly, as
        posteriors lack the words that were fitted to the corpus.
        """
        if not isinstance(documents, Posteriors):
            return self.applied_to(as_corpus(documents).with_stock(self.corpus.stock)).documents()
        if self.codebook.teaching:
            raise MBayError("Codes that were taught or given by keywords need texts, and not posteriors.")
        _check_shape(documents, len(documents), self.model)
        units = Units.without_texts(documents)
        spaces: saving.Spaces = {space: space.project(units) for space in self.spaces}
        return Topics(self.model, Corpus(units.texts.to_frame("text")), None, self.steps, spaces).documents()

    def applied_to(self, corpus: Corpus) -> Topics:
        """Give the same topics of other documents, for mbay's own use."""
        return Topics(self.model, corpus, None, described_by(self.portable_steps, len(corpus)), {})

    def codes(self, *, tone: bool = False, progress: Progress = silent) -> pd.DataFrame:
        """Give one row for each code of each document: row, topic, probability, start, end.

        A document's codes are its main topic and those that it mentions. `start` and `end` bound the passage
        that shows the code best. With `tone`, a further column has that of all the document says on the code.
        """
        table = self.coding(progress).codes()
        if tone:
            texts, language = self.corpus.own_texts.tolist(), self.units.document_languages
            passages = Tone.load(self.model).passages(texts, language, progress)
            table = with_stances(table, self.own_mentions(), self.assigned["topic"], passages)
            table["tone"] = table["tone"].astype("str")
        table[["start", "end"]] += self.corpus.own_starts[table["row"], None]
        return table

    def code_frame(self, language: str | None = None) -> pd.DataFrame:
        """Give the codebook as a table of number, theme, code and keywords, which `with_codes` takes back."""
        return code_frame.code_frame(self, language)

    def queue(self) -> np.ndarray:
        """Give the rows of the documents that would teach the codes most, in that order."""
        return teaching.queue(self)

    def mentions(self, *, tone: bool = False, progress: Progress = silent) -> pd.DataFrame:
        """Give one row for each passage that has a topic: row, start, end, topic.

        `row` is the document, and `start` and `end` are where the passage lies in its text. With `tone`, a
        further column says whether it is negative, neutral or positive. `progress` is as in `fit`.
        """
        table = self.own_mentions(progress)
        if tone:
            texts, language = self.corpus.own_texts.tolist(), self.units.document_languages
            passages = Tone.load(self.model).passages(texts, language, progress)
            table["tone"] = tones_of(table, passages).astype("str")
        table[["start", "end"]] += self.corpus.own_starts[table["row"], None]
        return table

    def own_mentions(self, progress: Progress = silent) -> pd.DataFrame:
        """Give `mentions` by their places in `corpus.own_texts`, for mbay's own use."""
        if self.found is not self:
            return (
                self.coding(progress).mentions()
                if self.codebook.teaching
                else self.found.own_mentions(progress)
            )
        topics = self.codebook.topics
        usual_fit = pd.Series({number: topic.usual_fit for number, topic in topics.items()}, dtype=float)
        if usual_fit.hasnans:  # formats 1 and 2 did not store it
            usual_fit = usual_fit.fillna(usual_fits(self, self.codebook.seen))
        return find_mentions(self.model, self.codebook, self.units, self.assignment, usual_fit, progress)

    def names(self, language: str | None = None, *, level: Level = "topic") -> dict[int, str]:
        """Give each number its name: the one that you gave it, or else a short phrase in `language`."""
        return description.names(self, level, language)

    def terms(self, language: str | None = None, *, level: Level = "topic") -> pd.DataFrame:
        """Give up to three terms in `language` that mark each topic or theme, with one row for each term.

        The columns are topic (or theme), term, documents, among, language and suggested_from. So many
        `documents`, `among` the topic's in that language, use the term. Where the model translated it, they
        use the term `suggested_from`.
        """
        return description.terms(self, level, description.reader_code(self, language)).copy()

    def words(
        self,
        languages: str | Iterable[str] | None = None,
        top: int = 10,
        relevance: float = RELEVANCE,
        *,
        level: Level = "topic",
    ) -> pd.DataFrame:
        """List the best words of each topic or theme.

        Args:
            languages: By default every language of the model. An encoder other than MBay has words only
                where a topic has documents in the language.
            top: How many words to list for each topic and language.
            relevance: 0 is the paper's ranking, which favours rare words; 1 favours those in common use.
            level: "topic" or "theme".

        Returns:
            The columns topic (or theme), language, rank, word and weight. The best word weighs 1.
        """
        if top < 1 or not 0 <= relevance <= 1:
            raise MBayError(f"top must be 1 or more and relevance from 0 to 1; got {top} and {relevance}.")
        every = self.model.languages if self.model.lexicon else sorted(self.units.languages)
        wanted = [languages] if isinstance(languages, str) else languages or every
        codes = dict.fromkeys(description.reader_code(self, language) for language in wanted)
        description.usage_of(self, level)  # once, and not by each thread
        tables = in_parallel(lambda code: description.words(self, level, code, top, relevance), codes)
        return pd.concat(tables).sort_values(level, kind="stable", ignore_index=True)

    def summary(self, language: str | None = None) -> pd.DataFrame:
        """Give one row for each topic: topic, name, documents, share, stability, filler, theme, theme_name.

        A last column has its `terms`, parted by commas.
        Names are in `language`, and shares are of the documents that were not skipped. Stability runs from 0
        to 1, and filler is a topic without a subject, such as "great, thanks".
        """
        table = description.summary(self, "topic", language)
        theme = table["topic"].map(self.codebook.theme_of).astype("Int64")
        table = table.assign(
            theme=theme, theme_name=theme.map(self.names(language, level="theme")).astype("str")
        )
        return table.join(description.wording(self, "topic", language), on="topic")

    def themes(self, language: str | None = None) -> pd.DataFrame:
        """Give one row for each theme: theme, name, documents, share, stability, filler, as in `summary`."""
        return description.summary(self, "theme", language).join(
            description.wording(self, "theme", language), on="theme"
        )

    def doubt(self) -> str:
        """Say why these themes should not be quoted: the texts are too few, or have no structure. Else ""."""
        return description.doubt(self)

    def typical(self, top: int = 3, among: np.ndarray | None = None) -> pd.DataFrame:
        """List the `top` documents nearest to each topic's centre in each language.

        `among` is a mask of the documents to choose from. The columns are topic, language, rank and row.
        """
        table = self.assigned.assign(language=self.units.document_languages).reset_index(names="row")
        table = table[(table["topic"] > NO_TOPIC) & (True if among is None else np.asarray(among))]
        # Equal fits come from equal texts or grouped copies, and one of those is enough.
        table = table.round({"fit": 6}).drop_duplicates(["topic", "language", "fit"])
        table = table.sort_values(["topic", "language", "fit"], ascending=[True, True, False])
        table["rank"] = table.groupby(["topic", "language"]).cumcount() + 1
        return table.loc[table["rank"] <= top, ["topic", "language", "rank", "row"]].reset_index(drop=True)

    def rename(self, topic: int, name: str) -> Topics:
        """Give a topic a name for every language. An empty `name` brings back the automatic one."""
        return self.after(Rename(self._known(topic, "topic"), " ".join(name.split())))

    def rename_theme(self, theme: int, name: str) -> Topics:
        """Give a theme a name, as `rename` does for a topic."""
        return self.after(RenameTheme(self._known(theme, "theme"), " ".join(name.split())))

    def move(self, topic: int, theme: int | None) -> Topics:
        """Put a topic into another theme, or with None for `theme` into a new one of its own."""
        target = self.codebook.next_theme if theme is None else self._known(theme, "theme")
        return self.after(Regroup(((self._known(topic, "topic"), target),)))

    def merge(self, *topics: int) -> Topics:
        """Join two or more topics. They go on under the number of the largest, and in its theme."""
        numbers = [self._known(topic, "topic") for topic in topics]
        return _reshaped(self, editing.merge(self.codebook, description.sizes(self, "topic"), numbers))

    def split(self, topic: int, parts: int = 2) -> Topics:
        """Divide a topic into 2 to 20 `parts`, which stay in its theme. The largest keeps the number."""
        return _reshaped(self, editing.split(self.codebook, self.units, self._known(topic, "topic"), parts))

    def seed(self, keywords: str | Sequence[str], language: str | None = None, name: str = "") -> Topics:
        """Add a topic of the documents, in all languages, that are about some keywords.

        Args:
            keywords: A list, or one string with commas between them.
            language: The keywords' language. By default it is detected.
            name: The topic's name. By default it is named by its terms.

        Returns:
            The topics with the new one, which has the highest number.
        """
        examples = seeding.keyword_examples(self, keywords, language)[0]
        return self.after(seeding.claim(self.codebook, self.units, examples, " ".join(name.split())))

    def delete(self, topic: int) -> Topics:
        """Take a topic away. Its passages get no other, and no other topic's mentions change."""
        if self.numbers == (number := self._known(topic, "topic"),):
            raise MBayError("The last topic cannot be deleted. Add another first.")
        return self.after(Lesson(f"deleting topic {number}", deleted=[number]))

    def with_codes(
        self, table: pd.DataFrame, language: str | None = None, *, warn: Warn = warnings.warn
    ) -> Topics:
        """Follow an edited `code_frame(language)`, as one edit.

        A new row adds a code, which takes nothing from the others, and a missing one deletes its topic.
        """
        return self.after(
            *code_frame.edits_for(self, code_frame.checked(table), self.code_frame(language), warn)
        )

    def correct(self, row: int, topic: int, given: bool = True) -> Topics:
        """Add a code to the document `row`, or with `given` False remove it. The code learns from that."""
        verdicts = {self._row(row): {self._known(topic, "topic"): given}}
        return self.after(teaching.decide(self, verdicts, Kind.CORRECTED))

    def teach(self, coded: Mapping[int, Collection[int]], *, sampled: bool = False) -> Topics:
        """Decide all the codes of some documents, as lists of topics by row. The codes learn from that.

        With `sampled`, the documents were drawn to measure the codes, which then do not learn from them.
        """
        wanted = {self._row(row): {self._known(own, "topic") for own in coded[row]} for row in coded}
        verdicts = {row: {number: number in own for number in self.numbers} for row, own in wanted.items()}
        kind = Kind.SAMPLED if sampled else Kind.CODED
        return self.after(teaching.decide(self, verdicts, kind)) if verdicts else self

    def learn(
        self, coded: Corpus | pd.DataFrame, language: str | None = None, *, warn: Warn = warnings.warn
    ) -> Topics:
        """Learn from answers that were coded before. Their `label` has names of codes, parted by ";"."""
        return self.after(teaching.from_examples(self, as_corpus(coded), language, warn))

    def after(self, *steps: Step) -> Topics:
        """Give the topics after further steps, for mbay's own use."""
        if not steps:
            return self
        later = with_steps(self, shortened([*self.steps, *steps]), self.spaces)
        if all(isinstance(step, Lesson) for step in steps):
            _share_results(self, later, steps)
        return later

    def undo(self) -> Topics:
        """Return the topics as they were before the last edit."""
        if not (steps := before_last_edit(self.steps)):
            raise MBayError("There is nothing to undo.")
        earlier = Topics(self.model, self.corpus, self.untidied, steps, dict(self.spaces))
        if all(isinstance(step, Lesson) for step in self.steps[len(steps) :]):
            _share_results(self, earlier, self.steps[len(steps) :])
        return earlier

    def __repr__(self) -> str:
        return f"Topics({len(self.numbers)} topics, {len(self.corpus):,} documents)"

    def _known(self, number: int, level: Level) -> int:
        if number not in (groups := self.codebook.groups(level)):
            raise MBayError(
                f"There is no {level} {number!r}. The {level}s are {', '.join(map(str, groups))}."
            )
        return int(number)

    def _row(self, row: int) -> int:
        if not 0 <= row < len(self.corpus):
            raise MBayError(f"There is no row {row!r}. The rows are 0 to {len(self.corpus) - 1}.")
        return int(row)

    def _cover_corpus(self, spaces: saving.Spaces) -> Units:
        """Return the units in the present space.

        Documents that they lack, such as added ones, are embedded now.
        """
        space = self.codebook.space
        units = spaces.get(space)
        covered = len(units.texts) if units else 0
        if units is None or covered < len(self.corpus):
            rest = Corpus(self.corpus.table.iloc[covered:].reset_index(drop=True))
            posteriors = None if self.untidied is None else self.untidied[covered:]
            later = space.project(embed_units(self.model, rest, posteriors, space.preparation))
            units = spaces[space] = units.extended(later) if units else later
        return units


def _reshaped(topics: Topics, step: Merge | Split) -> Topics:
    reshaped = topics.after(step)
    return reshaped.after(*retaining.after_reshaping(topics, reshaped, step))


def _share_results(topics: Topics, other: Topics, lessons: Sequence[Any]) -> None:
    """Hand on what the lessons between them leave as it is, so that a correction shows at once."""
    if other.found is other:
        other.cache = topics.found.cache
        return
    other._without_lessons = topics.found  # noqa: SLF001

    def keywords(own: Topics) -> set[object]:
        return {(n, rule.keywords) for (n, _), rule in own.codebook.teaching.rules.items() if rule.keywords}

    same_codes = not any(own.topics or own.deleted or own.theme_names for own in lessons)
    if same_codes and keywords(topics) == keywords(other):
        other.cache |= description.descriptions(topics)


def with_steps(topics: Topics, steps: Sequence[Step], spaces: saving.Spaces) -> Topics:
    """Return the topics of the same documents after these steps, of which the last is new."""
    return measured(Topics(topics.model, topics.corpus, topics.untidied, steps, spaces))


def as_corpus(documents: Corpus | Sequence[str]) -> Corpus:
    if isinstance(documents, Corpus):
        return replace(documents)  # its table may have been edited since it worked out its own texts
    if isinstance(documents, pd.DataFrame):
        return Corpus.from_table(documents)
    if isinstance(documents, str):
        raise MBayError("Give a list of texts or a Corpus, not one string: write [text].")
    return Corpus.from_table(pd.DataFrame({"text": pd.Series(list(documents), dtype=object)}))


def _store(path: str | Path) -> Store:
    return Store(Path(path), "topic set", saving.VERSION)


def _check_shape(posteriors: Posteriors, documents: int, model: Model) -> None:
    if posteriors.shape != (documents, model.dim):
        raise MBayError(
            f"The posteriors have shape {posteriors.shape}, not {(documents, model.dim)}. "
            "Infer them from these documents with this model."
        )
