"""The tables of the starter's card.

python -m tests.benchmarks.starter --data DIR [--model FOLDER] [--train-rows] [--add am,ha,ka,ne]

With --add, those languages are added as `mbay add-language` does it, and measured instead.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from assets.starter.recipe.build import StarterRecipe
from mbay_core import Corpus, Posteriors
from mbay_core.classify.estimators import make_estimator
from mbay_core.classify.methods import DEFAULT_METHOD
from mbay_core.classify.transfer import evaluate_transfer
from mbay_core.model.mbay import MBay
from mbay_core.model.posteriors import unit
from mbay_core.text.languages import language_name
from mbay_core.training.grow import add_languages
from mbay_core.training.word_lists import in_latin
from tests.benchmarks._data import FIVE_LANGUAGES, labelled, read_tsv
from tests.benchmarks._tables import print_table
from tests.benchmarks._zero_shot import PROTOCOLS, embed_all, under_each_protocol

WEAKEST_INDIC = ("or", "pa", "ml", "kn")
FEW_EXAMPLES = {"xsid": ("de", "tr", "zh"), "sdg": ("de", "tr", "zh"), "banking77": ("en",)}
EXAMPLES_A_CLASS, DRAWS = 5, 20
Table = Iterator[tuple[Any, ...]]


@dataclass(frozen=True)
class Sets:
    data: Path
    train_rows: bool = False  # for choosing settings: a third of the `train` rows stands in for the others

    def read(self, name: str, languages: Sequence[str] = FIVE_LANGUAGES) -> pd.DataFrame:
        if name == "sib200":
            files = [next(self.data.glob(f"labelled/sib200*/{code}.tsv.gz")) for code in languages]
            table = pd.concat(map(read_tsv, files), ignore_index=True)
        else:
            table = labelled(self.data, name)
        if self.train_rows:
            table = table[table["split"] == "train"].reset_index(drop=True)
            table["split"] = np.where(pd.factorize(table["id"], sort=True)[0] % 3, "train", "test")
        return table


def from_english(model: MBay, table: pd.DataFrame, protocol: str = "Adapted") -> pd.Series:
    """The accuracy in each target language."""
    chosen = replace(PROTOCOLS[protocol], sources=("en",))
    result = evaluate_transfer(embed_all(model, table), table, [DEFAULT_METHOD], chosen)
    return result.matrix(DEFAULT_METHOD).loc["en"].astype(float)


def between_languages(model: MBay, sets: Sets) -> Table:
    yield "Set", *PROTOCOLS
    for title, name in {"news4": "news4", "SIB-200, en de fr ru zh": "sib200", "indic2": "indic2"}.items():
        table = sets.read(name)
        yield title, *under_each_protocol(embed_all(model, table), table)
        yield "The same, converged", *under_each_protocol(embed_all(model, table, "converged"), table)


def from_few_examples(model: MBay, sets: Sets) -> Table:
    """GLC on unit vectors, centred in each language."""
    yield "Set", "Tested on", "Accuracy"
    for name, targets in FEW_EXAMPLES.items():
        table = sets.read(name)
        table = table[table["language"].isin(["en", *targets])].reset_index(drop=True)
        points, labels = unit(embed_all(model, table).mean), pd.factorize(table["label"])[0]
        for _, own in table.groupby("language"):
            points[own.index] -= points[own.index[own["split"] == "train"]].mean(axis=0)
        pool = table[(table["split"] == "train") & (table["language"] == "en")]
        tested = table.index[(table["split"] != "train") & table["language"].isin(targets)]
        scores = []
        for draw in range(DRAWS):
            examples = pool.sample(frac=1, random_state=draw).groupby("label").head(EXAMPLES_A_CLASS).index
            fitted = make_estimator("GLC").fit(Posteriors.from_arrays(points[examples]), labels[examples])
            predicted = fitted.log_scores(Posteriors.from_arrays(points[tested])).argmax(axis=1)
            scores.append(np.mean(predicted == labels[tested]))
        yield name, " ".join(targets), float(np.mean(scores))


def by_language(model: MBay, sets: Sets) -> Table:
    yield "Language", "Words", "Known whole", "Covered", "From English"
    table = sets.read("sib200", model.languages)
    accuracy = from_english(model, table)
    for code in sorted(model.languages, key=language_name):
        texts = table["text"][table["language"] == code].tolist()
        counts = [model.lexicon.counts(texts, code, known_only=only) for only in (True, False)]
        coverage = [float(np.average(own.coverage, weights=own.tokens)) for own in counts]
        yield f"{language_name(code)} ({code})", f"{counts[0].matrix.shape[1]:,}", *coverage, accuracy[code]
    if "sr" in model.languages:
        pair = table[table["language"].isin(["en", "sr"])].reset_index(drop=True)
        latin = from_english(model, pair.assign(text=pair["text"].map(in_latin)))
        yield "Serbian, put into Latin letters", "", "", "", latin["sr"]
    groups = {
        "Mean of or, pa, ml, kn": WEAKEST_INDIC,
        "Mean of 28 further": StarterRecipe().new_languages,
    }
    for title, codes in (groups | {"Mean of all but English": tuple(accuracy.drop("en").index)}).items():
        if set(codes) <= set(accuracy.index):
            yield title, "", "", "", float(accuracy[list(codes)].mean())


def added_languages(model: MBay, sets: Sets, codes: Sequence[str]) -> Table:
    """Each takes its words from its `train` texts. This needs the extra `teacher`."""
    yield "Language", "Words", "From English", "CPU seconds"
    for code in codes:
        table, started = sets.read("sib200", ["en", code]), time.process_time()
        texts = table.loc[(table["split"] == "train") & (table["language"] == code), ["text", "language"]]
        grown = add_languages(model, [code], Corpus.from_table(texts))
        seconds = round(time.process_time() - started)
        yield code, f"{len(grown.lexicon[code].bias):,}", from_english(grown, table)[code], seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--add", help="languages to add, such as am,ha")
    parser.add_argument("--train-rows", action="store_true", help="leave the test rows unseen")
    arguments = parser.parse_args()
    model, sets = MBay.open(arguments.model), Sets(arguments.data, arguments.train_rows)
    if arguments.add:
        print_table("SIB-200, adapted, %", added_languages(model, sets, arguments.add.split(",")))
        return
    print_table("Between languages, %", between_languages(model, sets))
    print_table("From five English examples a class, %", from_few_examples(model, sets))
    print_table("SIB-200 by target language, adapted, %", by_language(model, sets))


if __name__ == "__main__":
    main()
