"""How far search can be trusted, on rows outside the training split.

python -m tests.benchmarks.exploring --data DIR
"""

import argparse
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

from mbay_app.analysis.search import SearchIndex
from mbay_core import Model, Posteriors
from mbay_core.model.language_guess import query_language
from mbay_core.text.detection import assign_languages
from mbay_core.text.tokens import tokenize
from tests.benchmarks._data import FIVE_LANGUAGES, labelled
from tests.benchmarks._tables import print_table

Split = tuple[pd.DataFrame, Posteriors]


def split(model: Model, table: pd.DataFrame) -> tuple[Split, Split]:
    posteriors = model.infer(table["text"].tolist(), table["language"].tolist())
    train = (table["split"] == "train").to_numpy()
    first, second = train & posteriors.placed, ~train & posteriors.placed
    return (table[first], posteriors[first]), (table[second], posteriors[second])


def translations_found(table: pd.DataFrame, posteriors: Posteriors) -> float:
    found = []
    for source, target in permutations(FIVE_LANGUAGES, 2):
        among = posteriors.language == target
        index, ids = SearchIndex.build(posteriors[among]), table["id"].to_numpy()
        for row in np.flatnonzero(posteriors.language == source):
            found.append(ids[among][index.matching(posteriors[row], 1)["row"].iat[0]] == ids[row])
    return float(np.mean(found))


def labels_found(model: Model, table: pd.DataFrame, posteriors: Posteriors) -> float:
    index, foreign, found = SearchIndex.build(posteriors), posteriors.language != "en", []
    for label in table["label"].unique():
        hits = index.matching(model.infer([label], "en"), 20, foreign)
        found.append((table["label"].iloc[hits["row"]] == label).mean())
    return float(np.mean(found))


def languages_detected(model: Model, table: pd.DataFrame) -> tuple[float, float]:
    """From each sentence's two longest words: by `query_language`, and by the detector alone."""
    ours, detector = [], []
    for text, code in zip(table["text"], table["language"], strict=True):
        query = " ".join(sorted(tokenize(text, code), key=len)[-2:])
        ours.append(query_language(model, query) == code)
        detector.append(assign_languages([query], [""])[0][0] == code)
    return float(np.mean(ours)), float(np.mean(detector))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    model = Model.load(arguments.model)
    news, sentences = (split(model, labelled(arguments.data, name)) for name in ("news4", "sib200"))
    ours, detector = languages_detected(model, sentences[1][0].iloc[::5])
    candidates = len(sentences[1][0]) // len(FIVE_LANGUAGES)
    print_table(
        "Search",
        [
            ["Search", "Right"],
            [
                f"A SIB-200 sentence's translation comes first, of {candidates}",
                f"{translations_found(*sentences[1]):.1%}",
            ],
            [
                "The top 20 German, French and Chinese news4 articles for an English label",
                f"{labels_found(model, *news[1]):.1%}",
            ],
            ["The language of a query of two words", f"{ours:.1%}"],
            ["The same, by the language detector alone", f"{detector:.1%}"],
        ],
    )


if __name__ == "__main__":
    main()
