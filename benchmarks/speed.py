"""A table of docs/speed.md: raw articles to embeddings, beside MiniLM. Needs the extra `benchmarks`.

python -m benchmarks.speed --data DIR
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from benchmarks._bertopic import encoder
from benchmarks._data import labelled
from benchmarks._tables import print_table
from mbay_core import Model

_FOR_MINILM = 256
_RUNS = 3


def pace(embed: Callable[[list[str]], object], texts: list[str]) -> float:
    """Texts a second, the median of a few runs. Neither side remembers texts or words between runs."""
    seconds = []
    for _ in range(_RUNS):
        copies = [text.encode().decode() for text in texts]  # a string keeps its UTF-8 form once asked
        started = time.perf_counter()
        embed(copies)
        seconds.append(time.perf_counter() - started)
    return len(texts) / statistics.median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    news = labelled(parser.parse_args().data, "news4")
    texts, languages = news["text"].tolist(), news["language"].tolist()
    model, rival = Model.load(device="cpu"), encoder()
    # Loading is left out on both sides: this reads each language and builds its tables.
    present = sorted(set(languages))
    model.infer(["Footballersx 足球"] * len(present), present, inference="converged")
    rival.encode(texts[:8])

    sample = news.sample(_FOR_MINILM, random_state=0)
    rates = {"MiniLM": pace(rival.encode, sample["text"].tolist())}
    # mbay's own adapter gives MiniLM the products that MBay uses, which is the harder comparison.
    adapted = partial(Model.load("st:minilm", "cpu").infer, languages=sample["language"].tolist())
    rates["MiniLM as `st:minilm`"] = pace(adapted, sample["text"].tolist())
    for mode in ("fast", "converged"):
        rates[f"starter, {mode}"] = pace(partial(model.infer, languages=languages, inference=mode), texts)
    stock, tuned, *_ = rates.values()
    table = [("Encoder", "Articles a second", "Times MiniLM", "Times `st:minilm`")]
    table += [(name, f"{r:,.1f}", f"{r / stock:,.1f}", f"{r / tuned:,.1f}") for name, r in rates.items()]
    print_table(f"news4, {torch.get_num_threads()} threads", table)


if __name__ == "__main__":
    main()
