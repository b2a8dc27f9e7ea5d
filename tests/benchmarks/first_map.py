"""`mbay map` as a whole process: with PCA, the first time with UMAP, and again once numba has compiled it.

python -m tests.benchmarks.first_map --data DIR [--documents 3000]

numba gets an empty cache, as after installing. The documents are queries of banking77.
"""

import argparse
import os
import tempfile
from pathlib import Path

import pandas as pd
from sklearn.manifold import trustworthiness
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from mbay_core import Model
from tests.benchmarks._data import labelled
from tests.benchmarks._process import run_module, usable_cores
from tests.benchmarks._tables import print_table

_NEIGHBOURS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--documents", type=int, default=3000)
    parser.add_argument("--threads", type=int, default=usable_cores())
    arguments = parser.parse_args()
    table = labelled(arguments.data, "banking77").drop_duplicates("text").sample(frac=1, random_state=0)
    posteriors = Model.load(device="cpu").infer(table["text"].tolist(), "en")
    table = table[posteriors.placed][: arguments.documents]
    means = posteriors.mean[posteriors.placed][: arguments.documents]
    rows: list[list[object]] = [["Layout", "CPU seconds", "Trustworthiness", "Among their label"]]
    with tempfile.TemporaryDirectory() as scratch:
        file, out = Path(scratch, "queries.csv"), Path(scratch, "map.csv")
        table[["text", "language"]].to_csv(file, index=False)
        os.environ["NUMBA_CACHE_DIR"] = str(Path(scratch, "numba"))
        for name, layout in {"PCA": "pca", "UMAP, first": "umap", "UMAP, second": "umap"}.items():
            command = ("map", file, "--out", out, "--layout", layout, "--device", "cpu")
            cost = run_module("mbay_core", *command, threads=arguments.threads)
            positions = pd.read_csv(out)[["x", "y"]].to_numpy()
            trust = trustworthiness(means, positions, n_neighbors=_NEIGHBOURS, metric="cosine")
            among = cross_val_score(KNeighborsClassifier(_NEIGHBOURS), positions, [*table["label"]]).mean()
            rows.append([name, f"{cost.cpu_seconds:.1f}", trust, among])
    print_table(f"{len(table):,} queries, {arguments.threads} threads", rows, "{:.3f}".format)


if __name__ == "__main__":
    main()
