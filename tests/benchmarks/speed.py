"""Raw articles to embeddings, beside MiniLM and model2vec. Needs the extra `benchmarks`.

python -m tests.benchmarks.speed --data DIR
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from mbay_core import Model
from tests.benchmarks._bertopic import encoder
from tests.benchmarks._data import labelled
from tests.benchmarks._model2vec import static_encoder
from tests.benchmarks._tables import print_table

_FOR_MINILM = 256
_RUNS = 3


def pace(embed: Callable[[list[str]], object], texts: list[str]) -> float:
    """Texts a second of processor time. No encoder remembers texts between runs."""
    copies = [text.encode().decode() for text in texts]  # a string keeps its UTF-8 form once asked
    started = time.process_time()
    embed(copies)
    return len(texts) / (time.process_time() - started)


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

    static = static_encoder(rival.tokenizer.backend_tokenizer)
    static.encode(texts[:8])

    sample = news.sample(_FOR_MINILM, random_state=0)
    # mbay's own adapter gives MiniLM the products that MBay uses, which is the harder comparison.
    adapted = partial(Model.load("st:minilm", "cpu").infer, languages=sample["language"].tolist())
    encoders: dict[str, tuple[Callable[[list[str]], object], list[str]]] = {
        "MiniLM": (rival.encode, sample["text"].tolist()),
        "MiniLM as `st:minilm`": (adapted, sample["text"].tolist()),
        "model2vec": (static.encode, texts),
        "starter, fast": (partial(model.infer, languages=languages), texts),
        "starter, converged": (partial(model.infer, languages=languages, inference="converged"), texts),
    }
    # In turns, so that a slow minute of the machine falls on all alike.
    runs = [[pace(*own) for own in encoders.values()] for _ in range(_RUNS)]
    rates = np.median(runs, axis=0)
    table: list[tuple[str, ...]] = [
        ("Encoder", "Articles a second", "Times MiniLM", "Times `st:minilm`", "Times model2vec")
    ]
    table += [
        (name, f"{rate:,.1f}", *(f"{rate / other:,.2f}" for other in rates[:3]))
        for name, rate in zip(encoders, rates, strict=True)
    ]
    print_table(f"news4, {torch.get_num_threads()} threads", table)


if __name__ == "__main__":
    main()
