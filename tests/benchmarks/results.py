"""MBay beside the other encoders: the tables under "Other encoders" in docs/results.md.

python -m tests.benchmarks.results --data DIR [--work DIR] [--encoder NAME]... [--part NAME]...

All of it takes some hours on one core, and needs the extra `teacher`.
"""

import argparse
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mbay_app.cli.console import progress_bar, warn
from mbay_core import Model, train
from mbay_core.io import MANIFEST
from tests.benchmarks._data import FIVE_LANGUAGES
from tests.benchmarks._results_measures import WHOLE_COLUMNS, on_whole_sets, on_xnli, xnli_sample
from tests.benchmarks._results_sets import Sets, read_sets
from tests.benchmarks._rivals import rival
from tests.benchmarks._tables import percent, print_table
from tests.benchmarks._zero_shot import DEFAULT_COLUMNS, LabelledSets, default_accuracies

COLUMNS = {"whole": WHOLE_COLUMNS, "defaults": DEFAULT_COLUMNS, "xnli": ["XNLI"]}


@dataclass(frozen=True)
class Encoder:
    name: str
    parts: tuple[str, ...] = ("whole",)
    method: str = "LR"  # the classifier that the papers put on it
    training: dict[str, Any] | None = None
    transformer: str = ""
    long_documents: str = "truncate"


ENCODERS = (
    Encoder("Starter", tuple(COLUMNS), "GLCU"),
    Encoder("MBay from scratch", method="GLCU", training={"encoder": "mbay"}),
    Encoder("BiCVM ADD", method="AP", training={"encoder": "bicvm-add"}),
    Encoder("BiCVM BI", method="AP", training={"encoder": "bicvm-bi"}),
    Encoder("BiCVM DOC/ADD", method="AP", training={"encoder": "bicvm-add", "doc": True}),
    Encoder("BiCVM DOC/BI", method="AP", training={"encoder": "bicvm-bi", "doc": True}),
    Encoder("LASER-style", method="MLP", training={"encoder": "laser"}),
    Encoder("MiniLM, truncated", tuple(COLUMNS), transformer="MiniLM"),
    Encoder("MiniLM, averaged", transformer="MiniLM", long_documents="average"),
    Encoder("distiluse", ("xnli",), transformer="distiluse"),
    Encoder("LaBSE", ("defaults", "xnli"), transformer="LaBSE"),
    Encoder("XLM-R, mean-pooled", ("xnli",), transformer="FacebookAI/xlm-roberta-base"),
)


@dataclass(frozen=True)
class Bench:
    """Each part measures one encoder, and returns its row of that part's table."""

    data: Path
    work: Path

    @cached_property
    def sets(self) -> Sets:
        return read_sets(self.data)

    def whole(self, encoder: Encoder) -> list[float]:
        return on_whole_sets(self._model(encoder, int8=False), self.sets, encoder.method)

    def defaults(self, encoder: Encoder) -> list[float]:
        return default_accuracies(self._model(encoder), LabelledSets(self.data))

    def xnli(self, encoder: Encoder) -> list[str]:
        return [_with_error(on_xnli(self._model(encoder), *xnli_sample(self.data)))]

    def rows(self, part: str, encoders: list[Encoder]) -> Iterator[list[Any]]:
        yield ["Encoder", *COLUMNS[part]]
        for encoder in encoders:
            if part in encoder.parts:
                yield [encoder.name, *getattr(self, part)(encoder)]

    def _model(self, encoder: Encoder, int8: bool = True) -> Model:
        if encoder.transformer:
            return rival(encoder.transformer, encoder.long_documents, int8)
        if not encoder.training:
            return Model.load(None, "cpu")
        folder = self.work / re.sub(r"\W+", "-", encoder.name.lower())
        if not (folder / MANIFEST).exists():
            with progress_bar() as progress:
                options = {**encoder.training, "device": "cpu", "progress": progress, "warn": warn}
                train(self.sets.parallel, FIVE_LANGUAGES, **options).save(folder)
        return Model.load(folder, "cpu")


def _with_error(figure: tuple[float, float]) -> str:
    return " ± ".join(map(percent, figure))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, help="keeps the trained models, so that a rerun resumes")
    parser.add_argument("--encoder", action="append", choices=[encoder.name for encoder in ENCODERS])
    parser.add_argument("--part", action="append", choices=list(COLUMNS))
    arguments = parser.parse_args()
    encoders = [each for each in ENCODERS if not arguments.encoder or each.name in arguments.encoder]
    with TemporaryDirectory() as scratch:
        bench = Bench(arguments.data, arguments.work or Path(scratch))
        bench.work.mkdir(parents=True, exist_ok=True)
        for part in arguments.part or COLUMNS:
            print_table(f"Part: {part}", bench.rows(part, encoders))


if __name__ == "__main__":
    main()
