"""The accuracy of a model from scratch, and of two extended models.

python -m tests.benchmarks.training --data DIR [--out FOLDER]
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

from mbay_app.cli.console import progress_bar, warn
from mbay_core import Model, extend, train
from mbay_core.model.mbay import MBay
from tests.benchmarks._data import FIVE_LANGUAGES, labelled
from tests.benchmarks._tables import print_table
from tests.benchmarks._zero_shot import PROTOCOLS, embed_all, under_each_protocol, zero_shot


def extended(base: Model, code: str, data: Path) -> tuple[object, ...]:
    news = labelled(data, "masakhanews", ["en", code])
    news = news[news.groupby("label")["language"].transform("nunique") == 2].reset_index(drop=True)
    started = time.perf_counter()
    model = extend(base, data / "parallel_noncommercial", [code], warn=warn)
    seconds = time.perf_counter() - started
    posteriors = embed_all(model, news)
    scores = [zero_shot(posteriors, news, replace(p, sources=("en",))) for p in PROTOCOLS.values()]
    return code, *scores, round(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, help="keep the trained model here")
    arguments = parser.parse_args()
    data = arguments.data

    started = time.perf_counter()
    with progress_bar() as progress:
        model = train(data / "parallel", FIVE_LANGUAGES, progress=progress, warn=warn)
    seconds = time.perf_counter() - started
    assert isinstance(model, MBay)
    if arguments.out:
        model.save(arguments.out)
    sets = {"SIB-200": labelled(data, "sib200"), "news4": labelled(data, "news4")}
    print_table(
        f"From scratch: {model.about['steps'][0]['rows']:,} rows in {seconds:.0f} s, reading included",
        [
            ("Set", *PROTOCOLS),
            *((name, *under_each_protocol(embed_all(model, t), t)) for name, t in sets.items()),
        ],
    )

    rows = [("Extended model", "To", *PROTOCOLS, "Seconds"), ("From scratch", *extended(model, "sw", data))]
    print_table("From English on MasakhaNEWS", [*rows, ("Starter", *extended(Model.load(), "ha", data))])


if __name__ == "__main__":
    main()
