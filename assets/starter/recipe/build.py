"""The recipe of the built-in model. assets/starter/README.md gives its steps and their reasons."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from mbay_core.errors import Progress, silent
from mbay_core.model.card import Hyperparameters, new_hyperparameters
from mbay_core.model.devices import choose_device
from mbay_core.model.language import LanguageModel
from mbay_core.model.mbay import MBay
from mbay_core.training.alignment import Sentences, sentences_by_language
from mbay_core.training.run import fitted_scale
from mbay_core.training.shaping import regress, teacher_map
from mbay_core.training.store import ParallelStore
from mbay_core.training.teacher import LABSE, MINILM, Teacher
from mbay_core.training.text import JointVocabulary, Parallel, WordList, open_parallel
from mbay_core.training.word_lists import in_both_alphabets

from .english import english_rows
from .quantising import quantised
from .translating import translated_rows
from .words import INDIC, word_list

_LANGUAGES_FOR_THE_SCALE = 5  # those with the most parallel text
_WORDS_FOR_THE_TEACHER_MAP = 6000  # of each language
# The spread of the English rows over λ. It is how far a text's mean stands out from its variance, which
# saved classifiers and the bar for a text that says too little count on.
_SIGNAL = 0.78
_SENTENCES_FOR_A_MAP, _MAP_SHRINKAGE = 5000, 1e-3  # into an earlier starter's space


@dataclass(frozen=True)
class Size:
    words: int
    run: int  # the numbers of a row that share a byte


def _each(codes: str, size: Size) -> dict[str, Size]:
    return dict.fromkeys(codes.split(), size)


# Most labels come in English, so its rows are the finest. Languages that inflect a lot get more words.
SIZES = (
    {"en": Size(40_000, 2)}
    | _each("de zh tr fr it es ru ja ar nl pt", Size(40_000, 4))
    | _each("ko pl uk et fi he hu lt", Size(40_000, 5))
    | _each(" ".join(INDIC), Size(44_000, 5))
    | _each("bg ca cs da el fa hr id is lv mk ms no ro sk sl sr sv sw th tl ur vi", Size(30_000, 5))
)


@dataclass(frozen=True)
class StarterRecipe:
    sizes: Mapping[str, Size] = field(default_factory=lambda: SIZES)  # English first
    settings: Hyperparameters = field(default_factory=lambda: new_hyperparameters(160, SIZES["en"].words))


def build_starter(
    parallel: Parallel,
    everyday: Sequence[str],
    teachers: Mapping[str, Teacher],
    recipe: StarterRecipe = StarterRecipe(),
    progress: Progress = silent,
    earlier: MBay | None = None,
) -> MBay:
    """`everyday` has English texts such as reviews. The classifiers of an `earlier` starter will open."""
    with open_parallel(parallel, list(recipe.sizes), progress, warnings.warn) as store:
        words: dict[str, WordList] = {}
        for code, size in recipe.sizes.items():
            progress("Listing words", len(words), len(recipe.sizes))
            words[code] = word_list(code, size.words, store, teachers[MINILM], words.get("en"))
        progress("Counting words", 0, 0)
        sides, continues = _sentences(store, words, recipe.settings)
        english = english_rows(
            words["en"], sides["en"], continues, everyday, teachers, recipe.settings, progress
        )
        rows = {"en": english, **dict(translated_rows(english, words, sides, teachers[LABSE], progress))}

        progress("Fitting the scale", 0, 0)
        largest = sorted(rows, key=lambda code: -len(sides[code].rows))[:_LANGUAGES_FOR_THE_SCALE]
        scale = _scale(store, {code: words[code] for code in largest}, rows, recipe.settings)
        parts: dict[str, LanguageModel] = {}
        for code, (vocabulary, bias) in words.items():
            progress("Quantising", len(parts), len(words))
            indices = np.arange(len(bias))
            if code == "sr":
                vocabulary, indices = in_both_alphabets(vocabulary)
            part = LanguageModel.of(vocabulary, bias[indices], scale * rows[code][indices])
            parts[code] = quantised(part, recipe.sizes[code].run)

        common = slice(_WORDS_FOR_THE_TEACHER_MAP)
        taught = (
            (words[code][0].spellings[common], scale * own[common], sides[code].frequency[common])
            for code, own in rows.items()
        )
        shared = {"teacher_map": teacher_map(teachers[LABSE], taught, progress)}
        step = {"step": "start from the teachers", "teachers": [each.name for each in teachers.values()]}
        steps = [step | {"rows": store.rows, "everyday": len(everyday), "scale": scale}, {"step": "quantise"}]
        about = {"teacher": teachers[LABSE].name, "licence": "CC BY-SA 4.0", "steps": steps}
        settings = replace(recipe.settings, prior_precision=float(f"{scale**2 / _SIGNAL:.3g}"))
        if earlier is not None:
            shared |= _maps_to(earlier, MBay(settings, parts), store, progress)
        return MBay(settings, parts, about, shared)


def _sentences(
    store: ParallelStore, words: Mapping[str, WordList], settings: Hyperparameters
) -> tuple[dict[str, Sentences], np.ndarray]:
    """Return each language's side of the parallel text, and which rows follow on the one before."""
    # The Serbian text is in Cyrillic, and its list in Latin letters until the rows are final.
    counted, twins = dict(words), None
    if "sr" in words:
        both, twins = in_both_alphabets(words["sr"][0])
        counted["sr"] = both, words["sr"][1][twins]
    joint, pools = JointVocabulary(store, counted, settings), list(store.pools(np.random.default_rng(0)))
    sides = sentences_by_language(joint, sparse.vstack([joint.evidence(pool.counts) for pool in pools]))
    if twins is not None:
        side, merge = sides["sr"], sparse.identity(len(words["sr"][1]), np.float32, "csr")[twins]
        sides["sr"] = Sentences(side.rows, side.counts @ merge, side.frequency @ merge)
    return sides, np.concatenate([pool.continues for pool in pools])


def _scale(
    store: ParallelStore,
    words: Mapping[str, WordList],
    rows: Mapping[str, np.ndarray],
    settings: Hyperparameters,
) -> float:
    """Return the factor on T that gives held-out translations the best bound."""
    joint = JointVocabulary(store, words, settings)
    held_out = joint.evidence(store.held_out())
    held_out = held_out[(joint.lengths(held_out) > 0).sum(axis=1) > 1]
    return fitted_scale(joint, {code: rows[code] for code in words}, words, held_out, choose_device("cpu"))


def _maps_to(earlier: MBay, model: MBay, store: ParallelStore, progress: Progress) -> dict[str, np.ndarray]:
    """Return the maps into the spaces of `earlier` and of all starters before it, by the stored names."""
    progress("Mapping to the earlier starter", 0, 0)
    codes = [code for code in model.languages if code in earlier.languages]
    pool = next(store.pools(np.random.default_rng(0))).counts

    def means(of: MBay, code: str) -> tuple[np.ndarray, np.ndarray]:
        part = of.lexicon[code]
        joint = JointVocabulary(store, {code: (part.vocabulary, part.bias)}, of.settings)
        side = Sentences.of(joint.evidence(pool), joint.bias)
        return side.rows, side.vectors(part.rows) / of.prior_precision

    gram, cross = np.float32(0), np.float32(0)
    for code in codes:
        (rows, new), (old_rows, old) = means(model, code), means(earlier, code)
        _, here, there = np.intersect1d(rows, old_rows, return_indices=True)
        new, old = new[here[:_SENTENCES_FOR_A_MAP]], old[there[:_SENTENCES_FOR_A_MAP]]
        gram, cross = gram + new.T @ new, cross + new.T @ old
    step = regress(np.asarray(gram), np.asarray(cross), _MAP_SHRINKAGE)
    further = {name: step @ onward for name, onward in earlier.shared.items() if name.startswith("map_to.")}
    return {f"map_to.{earlier.fingerprint}": step, **further}
