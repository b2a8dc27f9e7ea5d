"""How well automatic names lead a reader to their documents. Needs the extra `teacher`.

python -m tests.benchmarks.names --data DIR

MiniLM stands in for the reader: given a document and all the names of its level, the score is the probability
that it gives to the right name. It cannot see a word in the wrong language, so read the names too.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.special import softmax

from mbay_core import Corpus, Model, Topics
from mbay_core.model.posteriors import unit
from mbay_core.training.teacher import MINILM, Teacher
from tests.benchmarks._tables import print_table
from tests.benchmarks.topics import corpora

_DOCUMENTS, _CHARACTERS, _SHARPNESS = 500, 300, 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--cache", type=Path, help="a file that keeps MiniLM's vectors")
    arguments = parser.parse_args()
    model, reader, rows = Model.load(), Teacher(MINILM, cache=arguments.cache), []
    columns = [(level, code) for level in ("theme", "topic") for code in ("en", "de")]
    for name, table in corpora(arguments.data, tuning=True):
        topics = Topics.fit(model, Corpus.from_table(table[["text", "language"]]))
        read = (
            table[table["scored"] & (topics.assignment > 0)].sample(frac=1, random_state=0).head(_DOCUMENTS)
        )
        documents, scores = unit(reader.encode(read["text"].str[:_CHARACTERS].tolist())), []
        for level, code in columns:
            names = topics.names(code, level=level)
            choices = softmax(_SHARPNESS * documents @ unit(reader.encode(list(names.values()))).T, axis=1)
            right = np.searchsorted(list(names), topics.assigned[level][read.index])
            scores.append(choices[np.arange(len(read)), right].mean())
        rows.append([name, *scores])
    rows.append(["Mean", *np.mean([row[1:] for row in rows], axis=0)])
    header = ["", *(f"{level}s, {code}" for level, code in columns)]
    print_table("Probability of the right name", [header, *rows], "{:.3f}".format)


if __name__ == "__main__":
    main()
