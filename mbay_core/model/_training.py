"""Training a model on parallel text, and extending one with new languages."""

from __future__ import annotations

import hashlib
import json
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from mbay_core._errors import MBayError
from mbay_core._progress import Progress, silent
from mbay_core.corpus._parallel import read_parallel
from mbay_core.model._card import Hyperparameters
from mbay_core.model._devices import choose_device
from mbay_core.model._joint import JointVocabulary, Lexicon
from mbay_core.model._language import LanguageModel
from mbay_core.model._model import Model
from mbay_core.model._parallel_store import ParallelStore
from mbay_core.model._schedule import EpochReport, Schedule, Watch, run_epochs
from mbay_core.model._trainer import Trainer
from mbay_core.text._languages import language_code
from mbay_core.text._vocabulary import Vocabulary, most_frequent

Parallel = str | Path | pd.DataFrame | Sequence[str | Path | pd.DataFrame]
Warn = Callable[[str], None]

_INITIAL_SPREAD = 0.03  # T = 0 is a saddle
_REPEAT_POWER = 0.7
_COMMON_FREQUENCY = 1e-3


def train(
    parallel: Parallel,
    languages: Collection[str] | None = None,
    *,
    dim: int = 128,
    vocabulary_size: int = 30_000,
    epochs: int = Schedule.epochs,
    seed: int = 0,
    device: str = "auto",
    checkpoint: str | Path | None = None,
    progress: Progress = silent,
    on_epoch: EpochReport | None = None,
    warn: Warn = warnings.warn,
) -> Model:
    """Train from scratch on files, folders or tables of parallel text.

    A table has one column of text for each language. Without `languages`, all that the text has are trained.
    With a `checkpoint` folder, the same call resumes a run that was stopped.
    """
    if not 1 <= dim <= 4096:
        raise MBayError(f"dim must be between 1 and 4096, not {dim}.")
    schedule, target = Schedule(epochs=epochs, seed=seed), choose_device(device)
    wanted = None if languages is None else language_codes(languages)
    if wanted is not None and len(wanted) < 2:
        raise MBayError(f"Training needs at least two languages, and was given only {', '.join(wanted)}.")
    with open_parallel(parallel, wanted, progress, warn) as store:
        codes = wanted or [code for code in store.columns if any(code in pair for pair in store.links)]
        anchor = max(codes, key=lambda code: sum(n for pair, n in store.links.items() if code in pair))
        require_chain(store, codes, [anchor])
        settings = Hyperparameters(dim, 1.0, _REPEAT_POWER, _COMMON_FREQUENCY)
        lexicons = {code: counted_lexicon(store, code, vocabulary_size) for code in codes}
        watch = Watch(progress, on_epoch, None if checkpoint is None else Path(checkpoint))
        parts, record = fit(store, settings, lexicons, {}, codes, schedule, watch, target)
    return Model(settings, parts, {"steps": [{"step": "train", **record}]}, device=device)


def extend(
    model: Model,
    parallel: Parallel,
    languages: Collection[str],
    *,
    vocabulary_size: int = 30_000,
    epochs: int = Schedule.epochs,
    seed: int = 0,
    checkpoint: str | Path | None = None,
    progress: Progress = silent,
    on_epoch: EpochReport | None = None,
    warn: Warn = warnings.warn,
) -> Model:
    """A new model that has `languages` too. The parameters of the existing languages stay as they are."""
    schedule, new = Schedule(epochs=epochs, seed=seed), language_codes(languages)
    if present := [code for code in new if code in model.languages]:
        raise MBayError(f"The model already has {', '.join(present)}. Name only the languages to add.")
    with open_parallel(parallel, [*model.languages, *new], progress, warn, needing=new) as store:
        require_chain(store, new, model.languages)
        pivots = {code: model._language(code) for code in model.languages if store.columns.get(code)}
        lexicons = {code: (part.vocabulary, part.bias) for code, part in pivots.items()}
        lexicons |= {code: counted_lexicon(store, code, vocabulary_size) for code in new}
        watch = Watch(progress, on_epoch, None if checkpoint is None else Path(checkpoint))
        start = {code: part.rows for code, part in pivots.items()}
        parts, record = fit(store, model._settings, lexicons, start, new, schedule, watch, model._device)
    return model._with(parts, {"step": "extend", **record})


def fit(
    store: ParallelStore,
    settings: Hyperparameters,
    lexicons: Mapping[str, Lexicon],
    start: Mapping[str, np.ndarray],
    trained: Sequence[str],
    schedule: Schedule,
    watch: Watch,
    device: torch.device,
) -> tuple[dict[str, LanguageModel], dict[str, object]]:
    """Train some languages' rows while the others stay fixed. Returns those languages and a record of the run.

    The penalty pulls a language toward its `start`; one without starts at random and is pulled toward zero.
    """
    joint = JointVocabulary(store, lexicons, settings)
    generator = torch.Generator().manual_seed(schedule.seed)
    rows = torch.randn(len(joint.bias), settings.dim, generator=generator).mul_(_INITIAL_SPREAD)
    origin = torch.zeros_like(rows) if set(start) & set(trained) else None
    digest = hashlib.sha256(joint.bias.tobytes())
    for code, given in start.items():
        digest.update(given.tobytes())
        rows[joint.spans[code]] = torch.from_numpy(given)
        if origin is not None:
            origin[joint.spans[code]] = torch.from_numpy(given)
    record = {"languages": list(trained), "rows": store.rows, **asdict(schedule)}
    digest.update(json.dumps([record, asdict(settings), store.digest]).encode())
    trainer = Trainer(
        joint,
        rows.to(device),
        None if origin is None else origin.to(device),
        trained,
        settings.prior_precision,
        schedule.penalty,
        schedule.learning_rate,
    )
    bounds = run_epochs(trainer, joint, store, schedule, watch, digest.hexdigest())
    found = trainer.rows.cpu().numpy()
    parts = {code: LanguageModel.of(*lexicons[code], found[joint.spans[code]]) for code in trained}
    return parts, {**record, "held_out_bounds": bounds}


def language_codes(spellings: Collection[str]) -> list[str]:
    names = spellings.split(",") if isinstance(spellings, str) else spellings
    codes = []
    for name in filter(None, (name.strip() for name in names)):
        if (code := language_code(name)) is None:
            raise MBayError(f"{name!r} is not a language. Give codes or names, such as en,de or Swahili.")
        codes.append(code)
    if not codes:
        raise MBayError("No language was named. Give codes or names, such as en,de or Swahili.")
    return list(dict.fromkeys(codes))


@contextmanager
def open_parallel(
    parallel: Parallel,
    languages: list[str] | None,
    progress: Progress,
    warn: Warn,
    needing: Sequence[str] = (),
) -> Iterator[ParallelStore]:
    """With `needing`, only the rows that have one of those languages are read."""
    tables = _tables(parallel, languages, warn)
    if needing:
        tables = (t[(t[own] != "").any(axis=1)] for t in tables if (own := [c for c in needing if c in t]))
    with closing(ParallelStore((table for table in tables if len(table)), progress)) as store:
        if store.rows_without_translation:
            warn(
                f"{store.rows_without_translation:,} rows have words in fewer than two languages and are not used."
            )
        if not store.rows and not needing:
            among = f" among {', '.join(languages)}" if languages else ""
            raise MBayError(f"The parallel text has no rows with words in two languages{among}.")
        yield store


def require_chain(store: ParallelStore, languages: Collection[str], known: Collection[str]) -> None:
    reached = set(known)
    while linked := {code for pair in store.links if reached.intersection(pair) for code in pair} - reached:
        reached |= linked
    if apart := [code for code in languages if code not in reached]:
        raise MBayError(
            f"No chain of parallel text leads from {', '.join(apart)} to "
            f"{'one of ' if len(known) > 1 else ''}{', '.join(known)}. Add text that links them."
        )


def counted_lexicon(store: ParallelStore, language: str, size: int) -> Lexicon:
    if size < 2:
        raise MBayError(f"vocabulary_size must be at least 2, not {size}.")
    counts, spellings = store.tally(language)
    words = most_frequent(counts, size, at_least=2)
    if len(words) < 2:
        raise MBayError(f"The text in {language} is too short: it has not even two words that occur twice.")
    frequency = np.array([counts[word] for word in words], dtype=np.float64)
    bias = np.log(frequency / frequency.sum()).astype(np.float32)
    return Vocabulary(words, [spellings[word] for word in words]), bias


def _tables(parallel: Parallel, languages: list[str] | None, warn: Warn) -> Iterable[pd.DataFrame]:
    sources = [parallel] if isinstance(parallel, str | Path | pd.DataFrame) else list(parallel)
    if paths := [source for source in sources if not isinstance(source, pd.DataFrame)]:
        yield from read_parallel(paths, languages, warn=warn)
    for table in (source for source in sources if isinstance(source, pd.DataFrame)):
        codes = {name: name if name == "doc" else language_codes([str(name)])[0] for name in table.columns}
        if len(set(codes.values())) < len(table.columns):
            raise MBayError(f"The table has one language twice among {', '.join(map(str, table.columns))}.")
        kept = [name for name, code in codes.items() if languages is None or code in [*languages, "doc"]]
        if set(kept) - {"doc"}:
            yield table[kept].rename(columns=codes).astype("str").fillna("")
