"""Accuracy in other languages than the examples', under the three ways of treating a target language."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from mbay_core import Classifier, Model, Posteriors
from mbay_core.classify.methods import DEFAULT_METHOD
from mbay_core.classify.splits import random_rank
from mbay_core.classify.transfer import Protocol, evaluate_transfer
from mbay_core.model.mbay import MBay
from tests.benchmarks._data import FIVE_LANGUAGES, labelled, read_tsv

PROTOCOLS = {
    "No centring": Protocol(centre=False),
    "Centred": Protocol(),
    "Adapted": Protocol(self_train=True),
}
# Languages with at most about 4,000 parallel sentences
FURTHER = tuple("bg ca cs da el et fa fi he hr hu id is lt lv mk ms no ro sk sl sr sv sw th tl ur vi".split())  # noqa: SIM905
FEW_EXAMPLES = {"xsid": ("de", "tr", "zh"), "sdg": ("de", "tr", "zh"), "banking77": ("en",)}
DEFAULT_COLUMNS = ["news4", "SIB-200", "indic2", "28 further", "The worst of those", *FEW_EXAMPLES]
_EXAMPLES_A_CLASS, _DRAWS = 5, 20


@dataclass(frozen=True)
class LabelledSets:
    data: Path
    train_rows: bool = False  # for choosing settings: a third of the `train` rows stands in for the others

    def read(self, name: str, languages: Sequence[str] = FIVE_LANGUAGES) -> pd.DataFrame:
        if name == "sib200":
            files = [next(self.data.glob(f"labelled/sib200*/{code}.tsv.gz")) for code in languages]
            table = pd.concat(map(read_tsv, files), ignore_index=True)
        else:
            table = labelled(self.data, name, languages)
        return self.split(table)

    def split(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.train_rows:
            table = table[table["split"] == "train"].reset_index(drop=True)
            table["split"] = np.where(pd.factorize(table["id"], sort=True)[0] % 3, "train", "test")
        return table


def embed_all(model: Model, table: pd.DataFrame, inference: str = "fast") -> Posteriors:
    """A document that cannot be placed gets the prior, so that it counts against the model."""
    found = model.infer(table["text"].tolist(), table["language"].tolist(), inference=inference)
    variance = np.nan_to_num(found.variance, nan=1 / model.prior_precision if isinstance(model, MBay) else 0)
    return Posteriors.from_arrays(np.nan_to_num(found.mean), variance, found.language.tolist())


def zero_shot(posteriors: Posteriors, table: pd.DataFrame, protocol: Protocol) -> float:
    return evaluate_transfer(posteriors, table, [DEFAULT_METHOD], protocol).averages()["zero_shot"].item()


def under_each_protocol(posteriors: Posteriors, table: pd.DataFrame) -> list[float]:
    return [zero_shot(posteriors, table, protocol) for protocol in PROTOCOLS.values()]


def from_english(model: Model, table: pd.DataFrame) -> pd.Series:
    """The accuracy in each target language."""
    protocol = replace(PROTOCOLS["Adapted"], sources=("en",))
    result = evaluate_transfer(embed_all(model, table), table, [DEFAULT_METHOD], protocol)
    return result.matrix(DEFAULT_METHOD).loc["en"].astype(float)


def from_few_examples(model: Model, table: pd.DataFrame, targets: Sequence[str]) -> float:
    """The examples are English. The other languages' `train` rows are adapted to, without their labels."""
    table = table[table["language"].isin(["en", *targets])]
    points, labels = embed_all(model, table), table["label"].to_numpy(object)
    training, english = (table["split"] == "train").to_numpy(), points.language == "en"
    pool, tested = np.flatnonzero(training & english), ~training & np.isin(points.language, targets)
    scores = []
    for draw in range(_DRAWS):
        examples = pool[random_rank(labels[pool], draw) < _EXAMPLES_A_CLASS]
        fitted = Classifier(calibrate=False).fit(points[examples], labels[examples])
        scores.append(fitted.adapted_to(points[training & ~english]).score(points[tested], labels[tested]))
    return float(np.mean(scores))


def default_accuracies(model: Model, sets: LabelledSets) -> list[float]:
    """The figures of `DEFAULT_COLUMNS`."""
    tables = map(sets.read, ("news4", "sib200", "indic2"))
    pairs = [zero_shot(embed_all(model, table), table, PROTOCOLS["Adapted"]) for table in tables]
    further = from_english(model, sets.read("sib200", ["en", *FURTHER])).drop("en")
    few = [from_few_examples(model, sets.read(name), targets) for name, targets in FEW_EXAMPLES.items()]
    return [*pairs, further.mean(), further.min(), *few]
