"""The starter's accuracy, in all its languages.

python -m tests.benchmarks.starter --data DIR [--model FOLDER] [--train-rows] [--add am,ha,ka,ne | --bound]

With --add, those languages are added as `mbay add-language` does it, and measured instead. With --bound, five
languages are trained on the paper's bound, with their present rows as the prior's mean.
"""

import argparse
import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mbay_core import Corpus
from mbay_core.errors import silent
from mbay_core.model.mbay import MBay
from mbay_core.text.languages import language_name
from mbay_core.training.grow import add_languages
from mbay_core.training.run import Schedule, Watch, fit
from mbay_core.training.text import JointVocabulary, open_parallel
from mbay_core.training.trainer import Trainer
from mbay_core.training.word_lists import in_latin
from tests.benchmarks._data import FIVE_LANGUAGES
from tests.benchmarks._tables import print_table
from tests.benchmarks._zero_shot import (
    DEFAULT_COLUMNS,
    PROTOCOLS,
    LabelledSets,
    default_accuracies,
    embed_all,
    from_english,
    from_few_examples,
    under_each_protocol,
    zero_shot,
)

Table = Iterator[tuple[Any, ...]]


def between_languages(model: MBay, sets: LabelledSets) -> Table:
    yield "Set", *PROTOCOLS
    for name in ("news4", "sib200", "indic2"):
        table = sets.read(name)
        yield name, *under_each_protocol(embed_all(model, table), table)


def by_language(model: MBay, sets: LabelledSets) -> Table:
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
    yield "Mean of all but English", "", "", "", float(accuracy.drop("en").mean())


def added_languages(model: MBay, sets: LabelledSets, codes: Sequence[str]) -> Table:
    """Each takes its words from its `train` texts. This needs the extra `teacher`."""
    yield "Language", "Words", "From English", "CPU seconds"
    for code in codes:
        table, started = sets.read("sib200", ["en", code]), time.process_time()
        texts = table.loc[(table["split"] == "train") & (table["language"] == code), ["text", "language"]]
        grown = add_languages(model, [code], Corpus.from_table(texts))
        seconds = round(time.process_time() - started)
        yield code, f"{len(grown.lexicon[code].bias):,}", from_english(grown, table)[code], seconds


def trained_on_the_bound(model: MBay, sets: LabelledSets) -> Table:
    """One epoch each. A smaller penalty and larger steps let the rows go further from their start."""
    yield "Penalty, step", "Held-out bound", "news4", "SIB-200", "xsid in de and zh"

    def accuracies(of: MBay) -> list[float]:
        tables = map(sets.read, ("news4", "sib200"))
        pairs = [zero_shot(embed_all(of, table), table, PROTOCOLS["Adapted"]) for table in tables]
        return [*pairs, from_few_examples(of, sets.read("xsid"), ("de", "zh"))]

    parts = {code: model.lexicon[code] for code in FIVE_LANGUAGES}
    start = {code: part.rows for code, part in parts.items()}
    with open_parallel(sets.data / "parallel", list(parts), silent, warnings.warn) as store:
        words = {code: (part.vocabulary, part.bias) for code, part in parts.items()}
        joint = JointVocabulary(store, words, replace(model.settings, prior_precision=1.0))
        untrained = Trainer(joint, torch.from_numpy(np.vstack(list(start.values()))), None, (), 1.0, 1.0)
        yield "Untrained", f"{untrained.bound(joint.evidence(store.held_out())):.3f}", *accuracies(model)
        gentle = Schedule.from_a_start(1, 0)
        for schedule in (gentle, replace(gentle, penalty=10.0, learning_rate=0.02)):
            found, record = fit(store, joint, start, list(parts), schedule, Watch(), torch.device("cpu"))
            bound, trained = record["held_out_bounds"][-1], model.with_languages(found, record)
            yield f"{schedule.penalty:g}, {schedule.learning_rate:g}", f"{bound:.3f}", *accuracies(trained)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--add", help="languages to add, such as am,ha")
    parser.add_argument("--bound", action="store_true")
    parser.add_argument("--train-rows", action="store_true", help="leave the test rows unseen")
    arguments = parser.parse_args()
    model, sets = MBay.open(arguments.model), LabelledSets(arguments.data, arguments.train_rows)
    if arguments.add:
        print_table("SIB-200, adapted, %", added_languages(model, sets, arguments.add.split(",")))
    elif arguments.bound:
        print_table("Trained on the bound, %", trained_on_the_bound(model, sets))
    else:
        print_table("With the defaults, %", [DEFAULT_COLUMNS, default_accuracies(model, sets)])
        print_table("Between languages, %", between_languages(model, sets))
        print_table("SIB-200 by target language, adapted, %", by_language(model, sets))


if __name__ == "__main__":
    main()
