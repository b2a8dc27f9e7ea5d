"""A reading with all that a person needs to check and correct it, also when it fails."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

from mbay_core._errors import MBayError
from mbay_core._progress import Progress
from mbay_core.corpus._corpus import Corpus
from mbay_core.corpus._log import Layout, Log, Question
from mbay_core.corpus._open_tables import TABLE_FORMATS
from mbay_core.corpus._options import ReadOptions
from mbay_core.corpus._read import read_all
from mbay_core.corpus._sources import Paths
from mbay_core.text._detection import assign_languages
from mbay_core.text._languages import language_name

_LANGUAGE_SAMPLE = 2_000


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
