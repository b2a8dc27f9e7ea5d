"""The figures of `mbay add-language` in docs/method/training.md. Needs the extra `teacher`.

python -m tests.benchmarks.added_language --data DIR [--languages am,ha,ka,ne] [--model FOLDER] [--out FOLDER]
"""

import argparse
import time
from pathlib import Path

from mbay_app.cli.console import progress_bar
from mbay_core import Corpus
from mbay_core.model.mbay import MBay
from mbay_core.training.grow import add_languages
from mbay_core.training.teacher import LABSE, Teacher
from tests.benchmarks._tables import print_table
from tests.benchmarks.starter import Sets, from_english


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--languages", default="am,ha,ka,ne")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--out", type=Path, help="keeps the grown model")
    parser.add_argument("--cache", type=Path, help="keeps LaBSE's vectors between runs")
    parser.add_argument("--train-rows", action="store_true", help="leave the test rows unseen")
    arguments = parser.parse_args()
    model, teacher = MBay.open(arguments.model), Teacher(LABSE, cache=arguments.cache)
    rows: list[tuple[object, ...]] = [("Language", "Words", "From English", "CPU seconds")]
    for code in arguments.languages.split(","):
        table = Sets(arguments.data, arguments.train_rows).read("sib200", ["en", code])
        texts = table.loc[(table["split"] == "train") & (table["language"] == code), ["text", "language"]]
        started = time.process_time()
        with progress_bar() as progress:
            model = add_languages(model, [code], Corpus.from_table(texts), progress=progress, teacher=teacher)
        seconds = round(time.process_time() - started)
        rows.append((code, f"{len(model.lexicon[code].bias):,}", from_english(model, table)[code], seconds))
    print_table("SIB-200, adapted, with the words of the `train` texts, %", rows)
    if arguments.out:
        model.save(arguments.out)


if __name__ == "__main__":
    main()
