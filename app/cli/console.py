"""What commands say on standard error: progress, and warnings about documents that were not read well."""

from __future__ import annotations

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import progress as bars
from rich.console import Console

import mbay_core.model
from mbay_core.errors import Progress

if TYPE_CHECKING:
    import pandas as pd

    from mbay_core.io import Corpus
    from mbay_core.model import Model, Posteriors

    Inferred = Iterator[tuple[pd.DataFrame, Posteriors]]


_MOST_REASONS = 8


def say(message: str) -> None:
    print(message, file=sys.stderr)


def warn(message: str) -> None:
    say(f"Warning: {message}")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a progress callback that draws a bar on a terminal, and writes a line a stage in a log."""
    console = Console(stderr=True)
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=None)
        current = None

        def report(stage: str, done: int, total: int) -> None:
            nonlocal current, task
            if stage != current:
                current = stage
                bar.remove_task(task)
                task = bar.add_task(stage, total=None)
                if not console.is_terminal:
                    say(f"{stage}...")
            bar.update(task, completed=done, total=total or None)

        yield report


class Tally:
    """A tally of how well the model read the documents, kept chunk by chunk."""

    def __init__(self) -> None:
        self.documents = 0
        self.skipped: Counter[str] = Counter()  # by their note
        self._mistaken: dict[str, str] = {}
        self._neighbours: Counter[tuple[str, str]] = Counter()
        self._words: dict[str, float] = defaultdict(float)
        self._covered: dict[str, float] = defaultdict(float)

    def add(self, table: pd.DataFrame, posteriors: Posteriors, model: Model | None = None) -> Tally:
        from ..analysis import overview  # it imports pandas

        if model:
            self._neighbours += overview.embedded_as_neighbours(table, posteriors, model.languages)
        self._mistaken |= overview.mistaken_languages(table, posteriors)
        self.documents += len(posteriors)
        self.skipped.update(posteriors.note[~posteriors.placed])
        for code in dict.fromkeys(posteriors.language[posteriors.tokens > 0]):
            own = posteriors.language == code
            self._words[code] += float(posteriors.tokens[own].sum())
            self._covered[code] += float(posteriors.tokens[own] @ posteriors.coverage[own])
        return self

    def infer(self, model: Model, chunks: Iterable[Corpus], inference: str, progress: Progress) -> Inferred:
        """Yield each chunk's table and posteriors, tallied on the way."""

        def report(stage: str, done: int, total: int) -> None:
            # Only while there is one chunk is the total known.
            progress(stage, self.documents + done, 0 if self.documents else total)

        inferred = ((own.table, model.infer(own, inference=inference, progress=report)) for own in chunks)
        return self.tallied(inferred, model)

    def tallied(self, chunks: Inferred, model: Model) -> Inferred:
        for table, posteriors in chunks:
            self.add(table, posteriors, model)
            yield table, posteriors

    def warn_of_low_coverage(self) -> None:
        """Warn of languages of which the model knows few words, or that it read as another."""
        from ..analysis import overview

        for (code, host), size in self._neighbours.most_common():
            warn(overview.neighbour_notice(code, host, size))
        for code, words in self._words.items():
            share = self._covered[code] / words
            if other := self._mistaken.get(code):
                warn(
                    f"The documents marked {code} look like {other}. Check the language that they are given."
                )
            if share < mbay_core.model.LOW_COVERAGE:
                warn(
                    f"The model knows only {share:.0%} of the words in the documents in {code}. "
                    "Check their language, or add their words to an MBay model with `mbay adapt`."
                )

    def warn_of_all(self) -> None:
        """Warn of skipped documents, and then of low coverage."""
        reasons = self.skipped.most_common(_MOST_REASONS)
        if others := self.skipped.total() - sum(size for _, size in reasons):
            reasons.append(("other reasons, given in their notes", others))
        for note, size in reasons:
            warn(f"Skipped {size:,} of {self.documents:,} documents: {note}.")
        self.warn_of_low_coverage()


def warn_of_notes(notes: pd.Series, total: int, what: str) -> None:
    """Say how many of all documents have no `what`, such as a topic, for each of the commonest reasons."""
    for note, size in notes[notes != ""].value_counts().head(8).items():
        warn(f"{size:,} of {total:,} documents have no {what}: {note}.")
