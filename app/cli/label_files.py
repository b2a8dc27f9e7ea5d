"""The work of `mbay classify` and `mbay transfer`. Only one chunk's text is in memory at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from mbay_core import classify
from mbay_core.classify import Classifier, Options, Pipeline, Protocol, Transfer
from mbay_core.errors import MBayError, Progress
from mbay_core.geometry import draw
from mbay_core.io import Corpus, write_chunks, write_table
from mbay_core.model import Model

from ..analysis.label_coverage import coverage_notes
from ..analysis.label_shares import MOST_DOCUMENTS, estimate_shares
from ..analysis.spool import Spool
from .console import Tally, say, warn
from .options import column_meant


@dataclass
class LabelRun:
    model: Model
    inference: str
    progress: Progress
    # Files of labelling tools say themselves that a document can have several labels.
    _separators: set[str | None] = field(default_factory=set)

    def embed(
        self,
        chunks: Iterable[Corpus],
        spool: Spool,
        columns: list[str] | None = None,
        keep_text: bool = False,
    ) -> None:
        """Put the posteriors into `spool`, with these `columns`, or with all but perhaps the text."""

        def noting_separators() -> Iterator[Corpus]:
            for chunk in chunks:
                self._separators.add(chunk.label_separator)
                yield chunk

        tally = Tally()
        for table, posteriors in tally.infer(self.model, noting_separators(), self.inference, self.progress):
            spool.add(
                table[columns] if columns else table.drop(columns=[] if keep_text else "text"), posteriors
            )
        tally.warn_of_low_coverage()
        if not len(spool):
            raise MBayError("There are no documents in these files.")

    def train(self, options: Options, examples: Iterable[Corpus]) -> Pipeline:
        with closing(Spool()) as spool:
            self.embed(examples, spool, ["label", "split"])
            options = replace(options, label_separator=options.label_separator or self._separator())
            self.progress("Training", 0, 0)
            labels = classify.tidy_labels(_training_labels(spool.table()), options.label_separator)
            kept, notes = classify.thinned_examples(spool.outline(), labels, options.seed)
            pipeline = Pipeline.from_examples(options, spool.posteriors(kept), labels[kept])
        return replace(pipeline, notes=pipeline.notes + notes)

    def transfer(self, chunks: Iterable[Corpus], methods: list[str], protocol: Protocol) -> Transfer:
        with closing(Spool()) as spool:
            self.embed(chunks, spool, keep_text=True)
            table, posteriors = spool.table(), spool.posteriors(np.ones(len(spool), dtype=bool))
        protocol = replace(protocol, label_separator=protocol.label_separator or self._separator())
        if protocol.group_column:
            protocol = replace(protocol, group_column=column_meant(protocol.group_column, Corpus(table)))
        return classify.evaluate_transfer(posteriors, table, methods, protocol, self.progress)

    def adapt(self, source: Pipeline | classify.Names, options: Options, spool: Spool) -> Classifier:
        """Return the classifier for the documents in `spool`, and warn of what it has to say."""
        documents = spool.posteriors(_marked(classify.sample_languages(spool.outline(), options.seed), spool))
        if isinstance(source, Pipeline):
            pipeline = source.adapted_to(documents)
        else:
            pipeline = Pipeline.from_names(options, source, documents)
            pipeline.notes.extend(coverage_notes(pipeline, documents, self.model, source))
        for note in filter(None, [*pipeline.notes, pipeline.caveat]):
            warn(note)
        return classify.as_classifier(pipeline)

    def write_labels(
        self, fitted: Classifier, spool: Spool, out: Path, threshold: float, **flags: bool
    ) -> None:
        tally: Counter[str] = Counter()

        def results() -> Iterator[pd.DataFrame]:
            for table, part in spool:
                self.progress("Classifying", tally.total(), len(spool))
                result = fitted.classify(part, threshold, **flags)
                result.insert(0, "id", table["id"])
                tally.update(result["status"].replace("", "skipped").value_counts().to_dict())
                yield result.assign(source=table["source"]).round(4)

        write_chunks(results(), out)
        if fitted.accuracy_ is not None:
            accuracy = f"{fitted.accuracy_:.0%}"
            say(f"Cross-validated accuracy on the examples: {accuracy}. Other languages may get less.")
        say(f"Wrote {out}: {', '.join(f'{count:,} {status}' for status, count in tally.most_common())}.")

    def _separator(self) -> str | None:
        if len(found := sorted(filter(None, self._separators))) > 1:
            marks = " and ".join(f'"{mark}"' for mark in found)
            raise MBayError(
                f"Some labels hold one of {marks}, which part the labels elsewhere. Rename those."
            )
        return next(iter(found), None)


def _marked(rows: np.ndarray, spool: Spool) -> np.ndarray:
    return np.isin(np.arange(len(spool)), rows)


def write_shares(pipeline: Pipeline, spool: Spool, path: Path) -> None:
    outline = spool.outline()
    embedded = np.flatnonzero(outline.placed)
    chosen = _marked(draw(outline, embedded, MOST_DOCUMENTS, pipeline.options.seed), spool)
    shares = estimate_shares(pipeline, spool.posteriors(chosen), represented=len(embedded))
    write_table(shares.table.round(4), path)
    say(f"Wrote {path}, with shares of {shares.documents:,} documents. {shares.basis}")


def _training_labels(table: pd.DataFrame) -> pd.Series:
    labelled = table["label"].str.strip() != ""
    if labelled.any() and not labelled.all():
        warn(f"Examples left out because they have no label: {(~labelled).sum():,}.")
    held = labelled & classify.held_out(table["split"].where(labelled, ""))
    if held.any():
        warn(
            f"Examples left out because their split is not train: {held.sum():,}. --split-column '' uses all."
        )
    return table["label"].where(~held, "")
