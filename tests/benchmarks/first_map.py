"""The first UMAP map after installing, as a whole process, beside the release, which needs umap-learn.

python -m tests.benchmarks.first_map --data DIR --release CHECKOUT [--sizes 300 8000]

Each process reads posteriors, lays them out and places them, as the dashboard's job does. numba gets an empty
cache, as after installing. The documents are queries of banking77.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from sklearn.manifold import trustworthiness
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from mbay_core import Model
from tests.benchmarks._data import labelled
from tests.benchmarks._process import run_python, usable_cores
from tests.benchmarks._tables import print_table

# It runs in both checkouts, and the map has moved since the release.
_LAY_OUT = """
import os, sys, numpy as np
os.environ["NUMBA_CACHE_DIR"] = sys.argv[2]
from mbay_core import Posteriors
try:
    from mbay_app.analysis.map import DocumentMap
except ImportError:
    from mbay_core.topics._map import DocumentMap
found = DocumentMap.fit(Posteriors.from_arrays(np.load(sys.argv[1]), None, "en"), "umap")
np.save(sys.argv[3], found.positions)
"""
_NEIGHBOURS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--release", type=Path, required=True, help="a git checkout of the release")
    parser.add_argument("--sizes", type=int, nargs="+", default=[300, 8000])
    parser.add_argument("--threads", type=int, default=usable_cores())
    arguments = parser.parse_args()
    queries, model = labelled(arguments.data, "banking77").drop_duplicates("text"), Model.load(device="cpu")
    rows: list[list[object]] = [
        ["Documents", "", "CPU seconds", "Of the release's", "Trustworthiness", "Among their label"]
    ]
    for size in arguments.sizes:
        # A small map has few subjects.
        intents = queries["label"].drop_duplicates().sort_values()[: max(size // 30, 2)]
        table = queries[queries["label"].isin(intents)].sample(frac=1, random_state=0)[:size]
        posteriors = model.infer(table["text"].tolist(), "en")
        means, labels = posteriors.mean[posteriors.placed], table["label"].to_numpy(str)[posteriors.placed]
        seconds = []
        for name, checkout in (("The release", arguments.release), ("Now", None)):
            with tempfile.TemporaryDirectory() as scratch:
                files = [Path(scratch, file) for file in ("means.npy", "numba", "places.npy")]
                np.save(files[0], means)
                cost = run_python("-c", _LAY_OUT, *files, threads=arguments.threads, checkout=checkout)
                places = np.load(files[2])
            seconds.append(cost.cpu_seconds)
            trust = trustworthiness(means, places, n_neighbors=_NEIGHBOURS, metric="cosine")
            among = cross_val_score(KNeighborsClassifier(_NEIGHBOURS), places, labels).mean()
            rows.append(
                [f"{len(means):,}", name, f"{seconds[-1]:.1f}", seconds[-1] / seconds[0], trust, among]
            )
    print_table(f"banking77, {arguments.threads} threads", rows, "{:.3f}".format)


if __name__ == "__main__":
    main()
