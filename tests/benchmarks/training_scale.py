"""How training scales: peak memory at ten times the pairs, and a model of the paper's size.

python -m tests.benchmarks.training_scale --data DIR [--parts memory paper]
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import mbay_core
from mbay_app.cli.console import say, warn
from tests.benchmarks._data import FIVE_LANGUAGES, read_tsv
from tests.benchmarks._made_up_text import write_pairs
from tests.benchmarks._process import run_module, usable_cores
from tests.benchmarks._tables import print_table

# The paper's six-language model: 7.5M sentences of some 40 words, which make half as many pairs.
PAPER_LANGUAGES = ("en", "de", "es", "fr", "it", "ru")
PAPER_PAIRS, PAPER_WORDS = 3_750_000, 40
DEFAULT_EPOCHS = 6


def write_news(data: Path, folder: Path, one_in: int) -> int:
    """The start of each WMT file of the five languages. Returns the number of pairs."""
    folder.mkdir()
    pairs = 0
    for code in FIVE_LANGUAGES[1:]:
        table = read_tsv(data / "parallel" / f"wmt.en-{code}.tsv.gz")
        table[: len(table) // one_in].to_csv(folder / f"{code}.csv", index=False)
        pairs += len(table) // one_in
    return pairs


def memory(data: Path, scratch: Path, made_up_pairs: int) -> None:
    rows: list[tuple[str, ...]] = [("Text", "Pairs", "Seconds", "Peak GB", "Times the peak of a tenth")]
    for name in ("News, 5 languages", "Made up, 2 languages"):
        peaks = []
        for one_in in (10, 1):
            text, pairs = scratch / f"text{len(rows)}", made_up_pairs // one_in
            if name.startswith("News"):
                pairs = write_news(data, text, one_in)
            else:
                write_pairs(text, ["en", "de"], pairs, words=25, exponent=1.25)
            say(f"{name}: training on {pairs:,} pairs...")
            flags = ["--out", scratch / f"model{len(rows)}", "--epochs", 1, "--device", "cpu"]
            cost = run_module("mbay_core", "train", text, *flags, threads=usable_cores())
            peaks.append(cost.gigabytes)
            growth = f"{peaks[1] / peaks[0]:.2f}" if len(peaks) > 1 else ""
            rows.append((name, f"{pairs:,}", f"{cost.seconds:.0f}", f"{cost.gigabytes:.2f}", growth))
    print_table("`mbay train --epochs 1`, the whole process", rows)


def paper_size(scratch: Path, pairs: int, vocabulary: int, dim: int) -> None:
    # A flat law, so that so few pairs fill the vocabularies.
    write_pairs(scratch / "paper", PAPER_LANGUAGES, pairs, PAPER_WORDS, exponent=1.0)
    first: dict[str, float] = {}
    last: dict[str, float] = {}

    def clock(stage: str, done: int, total: int) -> None:
        if stage not in first:
            say(f"The paper's size: {stage.lower()}...")
        last[stage] = time.perf_counter()
        first.setdefault(stage, last[stage])

    train = mbay_core.train  # imports torch, before the clock starts
    started = time.perf_counter()
    options: dict[str, Any] = {"dim": dim, "vocabulary_size": vocabulary, "epochs": 1, "device": "cpu"}
    model = train(scratch / "paper", progress=clock, warn=warn, **options)
    whole = time.perf_counter() - started
    reading, epoch = first["Choosing words"] - started, last["Training"] - first["Training"]
    rest = whole - reading - epoch
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    sizes = [len(model.lexicon[code].bias) for code in model.languages]
    hours = ((reading + DEFAULT_EPOCHS * epoch) * PAPER_PAIRS / pairs + rest) / 3600
    print_table(
        f"{len(sizes)} made-up languages, V = {min(sizes):,} to {max(sizes):,}, K = {dim}; "
        f"{pairs:,} pairs of {PAPER_WORDS} words a sentence",
        [
            ("Measure", "Value"),
            ("Pairs read a second", f"{pairs / reading:,.0f}"),
            ("Pairs trained on a second", f"{pairs / epoch:,.0f}"),
            ("Seconds to choose the words and finish the model", f"{rest:.0f}"),
            ("Peak GB", f"{peak / 1e9:.2f}"),
            (f"Hours for 7.5M sentences and {DEFAULT_EPOCHS} epochs, extrapolated", f"{hours:.1f}"),
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=["memory", "paper"], default=["memory", "paper"])
    parser.add_argument("--memory-pairs", type=int, default=1_000_000, help="the larger made-up text")
    parser.add_argument("--paper-pairs", type=int, default=200_000)
    parser.add_argument("--vocabulary", type=int, default=100_000)
    parser.add_argument("--dim", type=int, default=256)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "memory" in arguments.parts:  # first, while this process is smaller than those it measures
            memory(arguments.data, Path(scratch), arguments.memory_pairs)
        if "paper" in arguments.parts:
            paper_size(Path(scratch), arguments.paper_pairs, arguments.vocabulary, arguments.dim)


if __name__ == "__main__":
    main()
