"""The tables of the starter's card: zero-shot accuracy beside MiniLM, and for each language.

python -m benchmarks.starter --data DIR [--model FOLDER] [--cache FOLDER]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks._bertopic import embed
from benchmarks._data import labelled
from benchmarks._tables import print_table
from benchmarks._zero_shot import PROTOCOLS, place_all, under_each_protocol
from mbay_core import Model, Posteriors
from mbay_core.classify.methods import DEFAULT_METHOD
from mbay_core.classify.transfer import evaluate_transfer
from mbay_core.model.mbay import MBay
from mbay_core.text.languages import language_name

MLDOC_LANGUAGES = ("en", "de", "fr", "it", "es", "ru", "ja", "zh")


def beside_minilm(model: Model, data: Path, cache: Path) -> Iterator[tuple[Any, ...]]:
    yield "Set", "Encoder", *PROTOCOLS
    sets = {
        "news4": labelled(data, "news4"),
        "SIB-200, en de fr ru zh": labelled(data, "sib200"),
        "SIB-200, MLDoc's 8 languages": labelled(data, "sib200", MLDOC_LANGUAGES),
        "indic2": labelled(data, "indic2"),
    }
    for name, table in sets.items():
        yield name, "starter", *under_each_protocol(place_all(model, table), table)
        if "MLDoc" not in name:
            yield "", "starter, converged", *under_each_protocol(place_all(model, table, "converged"), table)
        rival = Posteriors.from_arrays(embed(table["text"].tolist(), cache), None, table["language"].tolist())
        yield "", "MiniLM", *under_each_protocol(rival, table)


def by_language(model: MBay, data: Path) -> Iterator[tuple[Any, ...]]:
    yield "Language", "Words", "Known whole", "Covered", "From English", "From all others", "In-language"
    table = labelled(data, "sib200", model.languages)
    result = evaluate_transfer(place_all(model, table), table, [DEFAULT_METHOD], PROTOCOLS["Centred"])
    matrix = result.matrix(DEFAULT_METHOD)
    for code in model.languages:
        texts = table["text"][table["language"] == code].tolist()
        counts = [model.lexicon.counts(texts, code, known_only=only) for only in (True, False)]
        coverage = [float(np.average(own.coverage, weights=own.tokens)) for own in counts]
        scores: pd.Series = matrix[code].astype(float)
        accuracy = [scores["en"] if code != "en" else "", scores.drop(code).mean(), scores[code]]
        yield f"{language_name(code)} ({code})", f"{counts[0].matrix.shape[1]:,}", *coverage, *accuracy
    averages = result.averages().iloc[0]
    from_english = matrix.loc["en"].drop("en").mean()
    yield (
        "Mean",
        "",
        "",
        "",
        float(from_english),
        float(averages["zero_shot"]),
        float(averages["in_language"]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--cache", type=Path, help="keeps MiniLM's embeddings between runs")
    arguments = parser.parse_args()
    model = MBay.open(arguments.model)
    with TemporaryDirectory() as scratch:
        print_table(
            "Zero-shot accuracy, %", beside_minilm(model, arguments.data, arguments.cache or Path(scratch))
        )
    print_table("SIB-200 by target language, centred, %", by_language(model, arguments.data))


if __name__ == "__main__":
    main()
