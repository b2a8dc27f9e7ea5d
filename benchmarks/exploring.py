"""How far the map, its ellipses and search can be trusted, on rows outside the training split.

python -m benchmarks.exploring --data DIR
"""

import argparse
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier

from benchmarks._data import FIVE_LANGUAGES, labelled
from benchmarks._tables import print_table
from mbay_core import Corpus, Model, Posteriors, Topics
from mbay_core.explore.ellipses import group_ellipse
from mbay_core.explore.map import DocumentMap, inside_polygon, sample_rows
from mbay_core.explore.search import SearchIndex
from mbay_core.model.language_guess import query_language
from mbay_core.text.detection import assign_languages
from mbay_core.text.tokens import tokenize

Split = tuple[pd.DataFrame, Posteriors]

_ELLIPSES, _SAMPLES = 100, 400


def split(model: Model, table: pd.DataFrame) -> tuple[Split, Split]:
    posteriors = model.infer(table["text"].tolist(), table["language"].tolist())
    train = (table["split"] == "train").to_numpy()
    first, second = train & posteriors.placed, ~train & posteriors.placed
    return (table[first], posteriors[first]), (table[second], posteriors[second])


def document_coverage(document_map: DocumentMap, posteriors: Posteriors) -> np.ndarray:
    """For some documents, the share of fresh samples of the posterior that land inside the drawn outline."""
    some = posteriors[sample_rows(posteriors.placed, _ELLIPSES)]
    corrected, random = document_map.offsets.apply(some), np.random.default_rng(1)
    shares = []
    for mean, variance, outline in zip(
        corrected.mean, corrected.variance, document_map.ellipses(some).outlines(), strict=True
    ):
        samples = mean + np.sqrt(variance) * random.standard_normal((_SAMPLES, len(mean)), dtype=np.float32)
        shares.append(inside_polygon(document_map.layout.locate(samples), outline).mean())
    return np.array(shares)


def map_rows(name: str, model: Model, train: Split, test: Split) -> list[list[str]]:
    topics = Topics.fit(model, Corpus.from_table(train[0][["text", "language"]]), 8, posteriors=train[1])
    new_topics = topics.assign(test[1])["topic"].fillna(0).to_numpy()
    rows = []
    for document_map in (DocumentMap.fit(train[1], "pca"), DocumentMap.fit(train[1], "umap")):
        placed, shares = document_map.place(test[1]), document_coverage(document_map, test[1])
        inside = [
            inside_polygon(placed[new_topics == number], outline)
            for number in topics.numbers
            for outline in group_ellipse(document_map.positions[topics.assignment == number]).outlines()
        ]
        neighbours = KNeighborsClassifier(10).fit(document_map.positions, train[0]["label"].tolist())
        low, high = np.quantile(shares, [0.05, 0.95])
        rows.append(
            [
                name,
                document_map.method.upper(),
                f"{shares.mean():.1%} ({low:.0%} to {high:.0%})",
                f"{np.concatenate(inside).mean():.1%}",
                f"{neighbours.score(placed, test[0]['label'].tolist()):.1%}",
            ]
        )
    return rows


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


def languages_told(model: Model, table: pd.DataFrame) -> tuple[float, float]:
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
    print_table(
        "Maps",
        [
            ["Corpus", "Layout", "In a document's ellipse", "In their topic's ellipse", "Among their label"],
            *map_rows("news4", model, *news) + map_rows("SIB-200", model, *sentences),
        ],
    )
    ours, detector = languages_told(model, sentences[1][0].iloc[::5])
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
