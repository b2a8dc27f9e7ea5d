"""Measures encoders, keeps the figures in results.json, and writes docs/method/results.md from them.

python -m tests.benchmarks.results --data DIR [--work DIR] [--encoder NAME]... [--part NAME]...
"""

import argparse
import json
import platform
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from mbay_app.cli.console import progress_bar, say, warn
from mbay_core import Model, train
from mbay_core.baselines.pairs import CANDIDATES
from mbay_core.io.storage import write_atomically
from mbay_core.model.base import reads
from mbay_core.model.card import describe_model
from tests.benchmarks._data import FIVE_LANGUAGES
from tests.benchmarks._results_measures import (
    articles_a_core_second,
    on_articles,
    on_sentences,
    on_task,
    on_xnli,
)
from tests.benchmarks._results_page import render_page
from tests.benchmarks._results_samples import TASKS, sample, xnli_sample
from tests.benchmarks._results_sets import Sets, read_sets
from tests.benchmarks._rivals import Rival
from tests.benchmarks._zero_shot import place_all

RECORD = Path(__file__).with_name("results.json")
PAGE = Path(__file__).parents[2] / "docs" / "method" / "results.md"
_TIMED_ARTICLES = 4  # in each language
_READY = ("samples", "xnli", "pace")


@dataclass(frozen=True)
class Encoder:
    name: str
    parts: tuple[str, ...] = ("whole", "xnli")
    method: str = "LR"  # the classifier that the papers put on it
    training: dict[str, Any] | None = None
    transformer: str = ""
    long_documents: str = "truncate"


ENCODERS = (
    Encoder("Starter", ("whole", *_READY), "GLCU"),
    Encoder("MBay from scratch", method="GLCU", training={"encoder": "mbay"}),
    Encoder("BiCVM ADD", method="AP", training={"encoder": "bicvm-add"}),
    Encoder("BiCVM BI", method="AP", training={"encoder": "bicvm-bi"}),
    Encoder("BiCVM DOC/ADD", method="AP", training={"encoder": "bicvm-add", "doc": True}),
    Encoder("BiCVM DOC/BI", method="AP", training={"encoder": "bicvm-bi", "doc": True}),
    Encoder("LASER-style", method="MLP", training={"encoder": "laser"}),
    Encoder("MiniLM, truncated", ("whole", *_READY), transformer="MiniLM"),
    Encoder("MiniLM, averaged", ("whole", *_READY), transformer="MiniLM", long_documents="average"),
    Encoder("distiluse", _READY, transformer="distiluse"),
    Encoder("LaBSE", _READY, transformer="LaBSE"),
    Encoder("XLM-R, mean-pooled", ("xnli",), transformer="FacebookAI/xlm-roberta-base"),
)


@dataclass(frozen=True)
class Bench:
    """Each part measures one encoder, and returns its figures."""

    data: Path
    work: Path
    grown: Path | None

    @cached_property
    def sets(self) -> Sets:
        return read_sets(self.data)

    def whole(self, encoder: Encoder) -> dict[str, Any]:
        model, sets = self._model(encoder, int8=False), self.sets
        figures = {"method": encoder.method, "dim": model.dim, "machine": _machine()}
        figures |= on_articles(model, sets, encoder.method) | on_sentences(model, sets, encoder.method)
        if encoder.training:
            return figures | json.loads(self._folder(encoder).with_suffix(".json").read_bytes())
        del figures["articles_a_second"]  # see `pace`
        return figures

    def samples(self, encoder: Encoder) -> dict[str, tuple[float, float]]:
        models = [self._model(encoder), *([Model.load(self.grown, "cpu")] if self.grown else [])]
        figures = {}
        for task in TASKS:
            if able := [model for model in models if all(reads(model, code) for code in task.targets)]:
                figures[task.name] = on_task(able[0], task, sample(task, self.data))
        return figures

    def xnli(self, encoder: Encoder) -> tuple[float, float]:
        return on_xnli(self._model(encoder), *xnli_sample(self.data))

    def pace(self, encoder: Encoder) -> dict[str, Any]:
        news = sample(TASKS[0], self.data)
        articles = news[news["split"] != "train"].groupby("language").head(_TIMED_ARTICLES)
        if encoder.transformer:
            model = Model.load(f"st:{encoder.transformer}", "cpu", long_documents=encoder.long_documents)
        else:
            # A few articles would time only what each call costs, and the first reading of each language.
            model, articles = self._model(encoder), news
            place_all(model, articles)
        return {"rate": articles_a_core_second(model, articles), "dim": model.dim, "machine": _machine()}

    def sizes(self, part: str) -> dict[str, Any]:
        if part == "whole":
            return {
                "articles": len(self.sets.news),
                "tatoeba": max(map(len, self.sets.tatoeba.values())),
                "bucc": {name: len(table) for name, table in self.sets.bucc.items()},
                "candidates": min(CANDIDATES, len(set(self.sets.held_out["en"]) - {""})),
            }
        return {"xnli": [len(side) for side in xnli_sample(self.data)]} if part == "xnli" else {}

    def _model(self, encoder: Encoder, int8: bool = True) -> Model:
        if encoder.transformer:
            return Rival(encoder.transformer, encoder.long_documents, self.work / "vectors.db", int8)
        if not encoder.training:
            return Model.load(None, "cpu")
        folder = self._folder(encoder)
        if not folder.with_suffix(".json").exists():
            parallel, started = self.sets.parallel, time.perf_counter()
            with progress_bar() as progress:
                options = {**encoder.training, "device": "cpu", "progress": progress, "warn": warn}
                train(parallel, FIVE_LANGUAGES, **options).save(folder)
            seconds, rows = time.perf_counter() - started, describe_model(folder).about["steps"][0]["rows"]
            folder.with_suffix(".json").write_text(json.dumps({"training_seconds": seconds, "rows": rows}))
        return Model.load(folder, "cpu")

    def _folder(self, encoder: Encoder) -> Path:
        return self.work / re.sub(r"\W+", "-", encoder.name.lower())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="without it, the page is only written again")
    parser.add_argument("--work", type=Path, help="keeps trained models and vectors, so that a rerun resumes")
    parser.add_argument("--encoder", action="append", choices=[encoder.name for encoder in ENCODERS])
    parser.add_argument("--part", action="append", choices=["whole", *_READY])
    parser.add_argument("--grown", type=Path, help="the starter with am, ha, ka and ne added")
    arguments = parser.parse_args()
    record = json.loads(RECORD.read_bytes())
    with TemporaryDirectory() as scratch:
        bench = Bench(arguments.data, arguments.work or Path(scratch), arguments.grown)
        bench.work.mkdir(parents=True, exist_ok=True)
        for encoder in ENCODERS if arguments.data else ():
            for part in encoder.parts:
                if encoder.name in (arguments.encoder or [encoder.name]) and part in (
                    arguments.part or [part]
                ):
                    say(f"{encoder.name}: {part}")
                    measure: Callable[[Encoder], Any] = getattr(bench, part)
                    record[part][encoder.name] = measure(encoder)
                    record["sizes"] |= bench.sizes(part)
                    write_atomically(RECORD, _json_lines(record).encode())
    PAGE.write_text(render_page(record, [encoder.name for encoder in ENCODERS]), encoding="utf-8")


def _json_lines(record: dict[str, dict[str, Any]]) -> str:
    """One line for each encoder of each part, with four decimals."""
    record = json.loads(json.dumps(record), parse_float=lambda number: round(float(number), 4))
    parts = (
        f'"{part}": {{\n' + ",\n".join(f' "{key}": {json.dumps(value)}' for key, value in own.items()) + "\n}"
        for part, own in record.items()
    )
    return "{" + ",\n".join(parts) + "}\n"


def _machine() -> str:
    name = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        name = re.findall(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())[0]
    threads = torch.get_num_threads()
    return f"{threads} {'core' if threads == 1 else 'cores'} ({name})"


if __name__ == "__main__":
    main()
