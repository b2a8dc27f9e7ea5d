"""Seeded samples of the labelled sets, small enough for large transformers on one core."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tests.benchmarks._data import labelled, read_tsv

INDIC = ("or", "pa", "ml", "kn")
FURTHER = tuple("bg ca cs da el et fa fi he hr hu id is lt lv mk ms no ro sk sl sr sv sw th tl ur vi".split())  # noqa: SIM905
_FEW_SHOT_TARGETS = ("de", "tr", "zh")
_XNLI_PREMISES = {"en": 300, "es": 200}  # each has three hypotheses


@dataclass(frozen=True)
class Task:
    name: str
    corpus: str
    sources: tuple[str, ...]
    targets: tuple[str, ...]
    train_rows: int  # of each class, in each source
    test_rows: int  # in each target
    self_train: bool = True  # as the commands do


TASKS = (
    Task("SIB-200, to 4 Indic languages", "sib200", ("en",), INDIC, 60, 60),
    Task("SIB-200, to 28 further languages", "sib200", ("en",), FURTHER, 60, 25),
    Task("xsid", "xsid", ("en",), _FEW_SHOT_TARGETS, 5, 200, self_train=False),
    Task("sdg", "sdg", ("en",), _FEW_SHOT_TARGETS, 5, 100, self_train=False),
    Task("banking77", "banking77", ("en",), ("en",), 5, 500, self_train=False),
)


def sample(task: Task, data: Path) -> pd.DataFrame:
    """The task's rows. Those of a smaller sample are among those of a larger one."""
    if task.corpus == "sib200":
        codes = dict.fromkeys([*task.sources, *task.targets])
        table = pd.concat([read_tsv(next(data.glob(f"labelled/sib200*/{code}.tsv.gz"))) for code in codes])
    else:
        table = labelled(data, task.corpus)
    parts = []
    for code, own in table.groupby("language"):
        # Each language has its own order, so that translations of one text are seldom drawn together.
        rows = own.sample(frac=1, random_state=zlib.crc32(str(code).encode()))
        if code in task.sources:
            parts.append(rows[rows["split"] == "train"].groupby("label").head(task.train_rows))
        if code in task.targets:
            parts.append(rows[rows["split"] != "train"].head(task.test_rows))
    return pd.concat(parts, ignore_index=True)


def xnli_sample(data: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """English pairs to train on, and Spanish ones to test on."""
    table = read_tsv(data / "pairs" / "xnli.tsv.gz")
    sides = []
    for code, split in (("en", "train"), ("es", "test")):
        rows = table[(table["language"] == code) & (table["split"] == split)]
        premises = rows["premise"].drop_duplicates().sample(frac=1, random_state=0)
        sides.append(rows[rows["premise"].isin(premises.head(_XNLI_PREMISES[code]))])
    return sides[0], sides[1]
