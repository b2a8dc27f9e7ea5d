"""The table of docs/model.md: raw articles to embeddings, beside MiniLM. Needs the extra `benchmarks`.

python -m benchmarks.speed --data DIR
"""

import argparse
import time
from pathlib import Path

import torch

from benchmarks._bertopic import encoder
from benchmarks._data import labelled
from benchmarks._tables import print_table
from mbay_core import Model
from mbay_core.text._counting import _folded_words

_FOR_MINILM = 256


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    news = labelled(parser.parse_args().data, "news4")
    texts, languages = news["text"].tolist(), news["language"].tolist()
    model, rival = Model.load(device="cpu"), encoder()
    # Loading is left out on both sides: this reads each language and builds its tables.
    present = sorted(set(languages))
    model.infer(["Footballers 足球"] * len(present), present, inference="converged")
    rival.encode(texts[:8])

    sample = news["text"].sample(_FOR_MINILM, random_state=0).tolist()
    started = time.perf_counter()
    rival.encode(sample)
    pace = len(sample) / (time.perf_counter() - started)
    table = [("Encoder", "Articles a second", "Times MiniLM"), ("MiniLM", f"{pace:,.1f}", "1")]
    for mode in ("fast", "converged"):
        _folded_words.cache_clear()
        started = time.perf_counter()
        model.infer(texts, languages, inference=mode)
        rate = len(texts) / (time.perf_counter() - started)
        table.append((f"starter, {mode}", f"{rate:,.0f}", f"{rate / pace:,.0f}"))
    print_table(f"news4, {torch.get_num_threads()} threads", table)


if __name__ == "__main__":
    main()
