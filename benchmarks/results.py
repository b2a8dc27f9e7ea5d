"""Regenerates docs/results.md: every encoder on every corpus.

python -m benchmarks.results --data DIR [--work DIR]
"""

import argparse
import json
import platform
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

import numpy as np
import torch

from benchmarks._data import FIVE_LANGUAGES
from benchmarks._results_measures import on_articles, on_sentences
from benchmarks._results_page import render_page
from benchmarks._results_sets import Sets, read_sets
from mbay_core import Model, train
from mbay_core.baselines.pairs import CANDIDATES
from mbay_core.baselines.transformer import Pretrained
from mbay_core.cli.console import progress_bar, say, warn
from mbay_core.model.card import describe_model
from mbay_core.storage import write_atomically
from mbay_core.training.teacher import TEACHER


@dataclass(frozen=True)
class Encoder:
    name: str
    method: str  # the classifier that the papers put on it
    training: dict[str, Any] | None = None
    long_documents: str | None = None


ENCODERS = (
    Encoder("Starter", "GLCU"),
    Encoder("MBay from scratch", "GLCU", {"encoder": "mbay"}),
    Encoder("BiCVM ADD", "AP", {"encoder": "bicvm-add"}),
    Encoder("BiCVM BI", "AP", {"encoder": "bicvm-bi"}),
    Encoder("BiCVM DOC/ADD", "AP", {"encoder": "bicvm-add", "doc": True}),
    Encoder("BiCVM DOC/BI", "AP", {"encoder": "bicvm-bi", "doc": True}),
    Encoder("LASER-style", "MLP", {"encoder": "laser"}),
    Encoder("MiniLM, truncated", "LR", long_documents="truncate"),
    Encoder("MiniLM, averaged", "LR", long_documents="average"),
)


class _RememberingMiniLM(Pretrained):
    """For what is not timed. A sentence that fits the model is the same chunk, truncated or averaged."""

    _known: ClassVar[dict[str, np.ndarray]] = {}

    def _encode(self, chunks: list[tuple[str, int]]) -> np.ndarray:
        new = [chunk for chunk in chunks if chunk[0] not in self._known]
        self._known.update(zip((text for text, _ in new), super()._encode(new), strict=True))
        return np.array([self._known[text] for text, _ in chunks])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, help="keeps models and figures, so that a rerun resumes")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs" / "results.md")
    parser.add_argument("--share", type=float, default=1.0, help="of every corpus, for a trial")
    arguments = parser.parse_args()
    if not 0 < arguments.share <= 1:
        parser.error("--share must be above 0 and at most 1")
    sets = read_sets(arguments.data, arguments.share)
    with TemporaryDirectory() as scratch:
        work = (arguments.work or Path(scratch)) / f"share-{arguments.share:g}"
        work.mkdir(parents=True, exist_ok=True)
        figures = {encoder.name: _figures(encoder, sets, work) for encoder in ENCODERS}
    sizes = {
        "share": arguments.share,
        "articles": len(sets.news),
        "tatoeba": max(map(len, sets.tatoeba.values())),
        "bucc": {name: len(table) for name, table in sets.bucc.items()},
        "candidates": min(CANDIDATES, len(set(sets.held_out["en"]) - {""})),
    }
    page = render_page(figures, sizes)
    arguments.out.write_text(page, encoding="utf-8")
    print(page)


def _figures(encoder: Encoder, sets: Sets, work: Path) -> dict[str, Any]:
    """Each finished stage is kept, and not done again."""
    folder = work / re.sub(r"\W+", "-", encoder.name.lower())
    record = folder.with_suffix(".json")
    figures = json.loads(record.read_bytes()) if record.exists() else {"method": encoder.method}

    def keep(stage: str, started: float, found: dict[str, Any]) -> None:
        seconds = time.perf_counter() - started
        figures.update(found | {f"{stage}_seconds": seconds, "machine": _machine()})
        write_atomically(record, json.dumps(figures, indent=1).encode())
        say(f"{encoder.name}: {stage} took {seconds:.0f} s")

    if encoder.training and "training_seconds" not in figures:
        started = time.perf_counter()
        with progress_bar() as progress:
            options = {**encoder.training, "device": "cpu", "progress": progress, "warn": warn}
            train(sets.parallel, FIVE_LANGUAGES, **options).save(folder)
        keep("training", started, {"rows": describe_model(folder).about["steps"][0]["rows"]})
    for stage, measure in {"articles": on_articles, "sentences": on_sentences}.items():
        if f"{stage}_seconds" not in figures:
            started = time.perf_counter()
            if encoder.long_documents:
                kind = Pretrained if stage == "articles" else _RememberingMiniLM
                model: Model = kind(TEACHER, "cpu", encoder.long_documents)
            else:
                model = Model.load(folder if encoder.training else None, "cpu")
            keep(stage, started, {"dim": model.dim, **measure(model, sets, encoder.method)})
    return figures


def _machine() -> str:
    name = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        name = re.findall(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())[0]
    threads = torch.get_num_threads()
    return f"{threads} {'core' if threads == 1 else 'cores'} ({name})"


if __name__ == "__main__":
    main()
