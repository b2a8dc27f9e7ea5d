"""Training a model on parallel text, and extending one with new languages."""

from __future__ import annotations

import warnings
from collections.abc import Collection
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.model.base import Model
from mbay_core.model.card import given_options, new_hyperparameters
from mbay_core.model.devices import choose_device
from mbay_core.model.mbay import MBay
from mbay_core.training.alignment import join_languages
from mbay_core.training.defaults import EXTEND_EPOCHS, WORDS
from mbay_core.training.paper import PaperRecipe, train_as_the_paper
from mbay_core.training.run import EpochReport, Schedule, Watch, fit, with_fitted_precision
from mbay_core.training.text import (
    JointVocabulary,
    Parallel,
    Warn,
    counted_words,
    language_codes,
    languages_to_train,
    open_parallel,
    require_chain,
)

_TRAIN_BASELINE = "mbay_core.baselines.api:train_baseline"  # by name, as the baselines build on this package


def train(
    parallel: Parallel,
    languages: Collection[str] | None = None,
    *,
    encoder: str = "mbay",
    recipe: str = "default",
    dim: int | None = None,
    vocabulary_size: int | None = None,
    epochs: int | None = None,
    seed: int = 0,
    device: str = "auto",
    checkpoint: str | Path | None = None,
    progress: Progress = silent,
    on_epoch: EpochReport | None = None,
    warn: Warn = warnings.warn,
    **options: int,
) -> Model:
    """Train from scratch on files, folders or tables of parallel text.

    A table has one column of text for each language. Without `languages`, all that the text has are trained.
    With a `checkpoint` folder, the same call resumes a run that was stopped.

    `encoder` is mbay, bicvm-add, bicvm-bi or laser. Each has its own default sizes. BiCVM also takes the
    options `doc` and `noise`; laser takes `steps`, `layers`, `piece_dim` and `decoder_dim`.

    With `recipe="paper"`, MBay is trained exactly as its paper does it, which is far slower.
    """
    sizes = {"dim": dim, "vocabulary_size": vocabulary_size, "epochs": epochs}
    given = given_options(encoder, {**sizes, "checkpoint": checkpoint, **options})
    if recipe not in ("default", "paper"):
        raise MBayError(f"There is no recipe {recipe!r}. Choose default or paper.")
    if recipe == "paper":
        if encoder != "mbay" or checkpoint is not None:
            raise MBayError("The paper's recipe is for the encoder mbay, and keeps no checkpoint.")
        paper = PaperRecipe(**given, seed=seed)
        return train_as_the_paper(parallel, languages, paper, device, Watch(progress, on_epoch), warn)
    if encoder != "mbay":
        train_baseline = resolve_name(_TRAIN_BASELINE)
        reporting: dict[str, Any] = {"progress": progress, "on_epoch": on_epoch, "warn": warn}
        return train_baseline(encoder, parallel, languages, given, seed=seed, device=device, **reporting)
    dim, vocabulary_size = given.get("dim", 128), given.get("vocabulary_size", WORDS)
    if not 1 <= dim <= 4096:
        raise MBayError(f"dim must be between 1 and 4096, not {dim}.")
    schedule, target = Schedule(given.get("epochs", 6), seed), choose_device(device)
    watch = Watch(progress, on_epoch, None if checkpoint is None else Path(checkpoint))
    wanted = languages_to_train(languages)
    with open_parallel(parallel, wanted, progress, warn) as store:
        codes = wanted or [code for code in store.columns if any(code in pair for pair in store.links)]
        anchor = max(codes, key=lambda code: sum(n for pair, n in store.links.items() if code in pair))
        require_chain(store, codes, [anchor])
        lexicons = {code: counted_words(store, code, vocabulary_size) for code in codes}
        joint = JointVocabulary(store, lexicons, new_hyperparameters(dim, len(lexicons[anchor][0])))
        parts, record = fit(store, joint, {}, codes, schedule, watch, target)
        settings = with_fitted_precision(joint, parts, joint.evidence(store.held_out()), target)
    return MBay(settings, parts, {"steps": [{"step": "train", **record}]}, device=device)


def extend(
    model: Model,
    parallel: Parallel,
    languages: Collection[str],
    *,
    vocabulary_size: int = WORDS,
    epochs: int = EXTEND_EPOCHS,
    seed: int = 0,
    checkpoint: str | Path | None = None,
    progress: Progress = silent,
    on_epoch: EpochReport | None = None,
    warn: Warn = warnings.warn,
) -> Model:
    """A new model that has `languages` too. The parameters of the existing languages stay as they are."""
    if not isinstance(model, MBay):
        raise MBayError("Only an MBay model can be extended. Train other encoders again with all languages.")
    schedule, new = Schedule.from_a_start(epochs, seed), language_codes(languages)
    watch = Watch(progress, on_epoch, None if checkpoint is None else Path(checkpoint))
    if present := [code for code in new if code in model.languages]:
        raise MBayError(f"The model already has {', '.join(present)}. Name only the languages to add.")
    with open_parallel(parallel, [*model.languages, *new], progress, warn, needing=new) as store:
        require_chain(store, new, model.languages)
        lexicons = {code: counted_words(store, code, vocabulary_size) for code in new}
        return join_languages(model, store, lexicons, schedule, watch)
