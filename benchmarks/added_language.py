"""The figures of `mbay add-language` in docs/training.md. Needs the extra `teacher`.

python -m benchmarks.added_language --data DIR [--language sv]
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

from benchmarks._data import labelled
from benchmarks._tables import print_table
from benchmarks._zero_shot import PROTOCOLS, place_all, zero_shot
from mbay_core.cli.console import progress_bar
from mbay_core.model.mbay import MBay
from mbay_core.training.grow import add_languages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--language", default="sv")
    arguments = parser.parse_args()
    started = time.perf_counter()
    with progress_bar() as progress:
        model = add_languages(MBay.open(), [arguments.language], progress=progress)
    seconds = round(time.perf_counter() - started)
    table = labelled(arguments.data, "sib200", ["en", arguments.language])
    accuracy = zero_shot(place_all(model, table), table, replace(PROTOCOLS["Centred"], sources=("en",)))
    print_table(
        "SIB-200, centred", [("Language", "From English", "Seconds"), (arguments.language, accuracy, seconds)]
    )


if __name__ == "__main__":
    main()
