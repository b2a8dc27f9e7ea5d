"""Training a model on parallel text, and extending one with new languages."""

import warnings
from collections.abc import Collection
from pathlib import Path
from pkgutil import resolve_name

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.model.base import Model
from mbay_core.model.card import given_options, new_hyperparameters
from mbay_core.model.devices import choose_device
from mbay_core.model.mbay import MBay
from mbay_core.training.alignment import join_languages
from mbay_core.training.cluster import require_one_process
from mbay_core.training.defaults import EXTEND_EPOCHS, WORDS
from mbay_core.training.paper import PAPER_SIZES, train_as_the_paper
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
_SIZES = {"dim": 128, "vocabulary_size": WORDS, "epochs": 6}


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
    """Train a model from scratch.

    Args:
        parallel: Files, folders or tables of parallel text. A table has a column of text for each language,
            and may have a column `doc` that groups its rows into documents.
        languages: The codes or names of the languages to train. The default is all that the text has.
        encoder: "mbay", "bicvm-add", "bicvm-bi" or "laser".
        recipe: With "paper", MBay is trained exactly as its paper does it, which is far slower.
        dim: K, the size of the embeddings. The default is 128; 256 for laser and for the paper's recipe.
        vocabulary_size: The most words of a language, by default 30,000. For laser it is the pieces of words
            of all languages, by default 16,000.
        epochs: The passes over the text. The default is 6; 10 for laser, and 100 for the paper's recipe.
        seed: One seed gives one model, on one machine with one number of threads.
        device: "auto", "cpu", "cuda" or "mps".
        checkpoint: A folder from which the same call resumes a run that was stopped. Only MBay has one.
        progress: Is called with the stage, the units done and the units in all (0 if unknown).
        on_epoch: Is called with the epoch, the epochs in all and a measure on held-out rows, or None. That
            is the bound for MBay, and for the others the share of sentences that find their translation.
        warn: Is called with each warning about the text.
        **options: `doc` and `noise` for BiCVM; `steps`, `layers`, `piece_dim` and `decoder_dim` for laser.

    Returns:
        The model, which is in memory until its `save` is called.
    """
    sizes = {"dim": dim, "vocabulary_size": vocabulary_size, "epochs": epochs}
    given = given_options(encoder, {**sizes, "seed": seed, "checkpoint": checkpoint, **options})
    if recipe not in ("default", "paper"):
        raise MBayError(f"There is no recipe {recipe!r}. Choose default or paper.")
    if recipe == "paper" and (encoder != "mbay" or checkpoint is not None):
        raise MBayError("The paper's recipe is for the encoder mbay, and keeps no checkpoint.")
    if recipe == "paper" or encoder != "mbay":
        require_one_process("The paper's recipe" if recipe == "paper" else f"Training {encoder}")
    watch, wanted = Watch(progress, on_epoch, checkpoint), languages_to_train(languages)
    if encoder != "mbay":
        return resolve_name(_TRAIN_BASELINE)(encoder, parallel, wanted, given, device, watch, warn)
    given, target = (PAPER_SIZES if recipe == "paper" else _SIZES) | given, choose_device(device)
    with open_parallel(parallel, wanted, progress, warn) as store:
        codes = wanted or [code for code in store.columns if any(code in pair for pair in store.links)]
        anchor = max(codes, key=lambda code: sum(n for pair, n in store.links.items() if code in pair))
        require_chain(store.links, codes, [anchor])
        words = {code: counted_words(store, code, given["vocabulary_size"]) for code in codes}
        if recipe == "paper":
            return train_as_the_paper(
                store, words, given["dim"], given["epochs"], given["seed"], target, watch
            )
        joint = JointVocabulary(store, words, new_hyperparameters(given["dim"], len(words[anchor][0])))
        parts, record = fit(store, joint, {}, codes, Schedule(given["epochs"], given["seed"]), watch, target)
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
    """Add languages to an MBay model.

    Args:
        model: The model to start from. It is not changed.
        parallel: Parallel text, as `train` takes it. A chain of it must lead from each new language to one
            of the model's.
        languages: The codes or names of the languages to add.
        vocabulary_size: The most words of a new language.
        epochs: The passes over the text.
        seed, checkpoint, progress, on_epoch, warn: As in `train`.

    Returns:
        A new model with the old and the new languages. The old ones keep their parameters bit for bit.
    """
    if not isinstance(model, MBay):
        raise MBayError("Only an MBay model can be extended. Train other encoders again with all languages.")
    given = given_options("mbay", {"vocabulary_size": vocabulary_size, "epochs": epochs, "seed": seed})
    schedule, new = Schedule.from_a_start(given["epochs"], given["seed"]), language_codes(languages)
    if present := [code for code in new if code in model.languages]:
        raise MBayError(f"The model already has {', '.join(present)}. Name only the languages to add.")
    with open_parallel(parallel, [*model.languages, *new], progress, warn, needing=new) as store:
        require_chain(store.links, new, model.languages)
        lexicons = {code: counted_words(store, code, vocabulary_size) for code in new}
        return join_languages(model, store, lexicons, schedule, Watch(progress, on_epoch, checkpoint))
