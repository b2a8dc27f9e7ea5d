"""The recipe of the built-in model. assets/starter/README.md gives its reasons.

English rows come from three teachers and from the first starter. Every other language is then carried into
that space: by regression on parallel sentences, by its words' nearest English words, and word by word.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from mbay_core.errors import Progress, silent
from mbay_core.model.language import LanguageModel
from mbay_core.model.mbay import MBay
from mbay_core.model.posteriors import unit
from mbay_core.model.thinning import thinned_bias, word_weights
from mbay_core.text.vocabulary import Vocabulary
from mbay_core.training.alignment import Sentences, sentences_by_language
from mbay_core.training.run import fitted_scale
from mbay_core.training.shaping import nearest_rows, regress, standardised, teacher_map
from mbay_core.training.store import ParallelStore
from mbay_core.training.teacher import DISTILUSE, LABSE, MINILM, Teacher
from mbay_core.training.text import JointVocabulary, Parallel, WordList, open_parallel, require_chain
from mbay_core.training.word_lists import (
    has_word_list,
    in_both_alphabets,
    is_web_debris,
    listed_vocabulary,
    teacher_words,
)

from .quantising import quantised
from .student import Student, principal_axes


def _each(count: int, codes: str) -> dict[str, int]:
    return dict.fromkeys(codes.split(), count)


_KNOWN_TO_MINILM = "bg ca cs da el et fa fi he hr hu id lt lv mk ms no ro sk sl sr sv th ur vi"
_ONLY_KNOWN_TO_LABSE = "is sw tl"
_FOR_ALL_TEACHERS = (
    _each(1500, "fr ru es ar ja hi fi he id vi th el pl ko fa hu") | _each(4000, "de tr zh") | {"en": 12_000}
)
_ENCODED = {
    LABSE: _FOR_ALL_TEACHERS
    | _each(6000, "bn gu mr ta te")
    | _each(12_000, f"de tr zh {_ONLY_KNOWN_TO_LABSE}")
    | _each(14_000, "or pa ml kn"),
    MINILM: _FOR_ALL_TEACHERS | _each(12_000, _KNOWN_TO_MINILM),
    DISTILUSE: _FOR_ALL_TEACHERS | _each(12_000, "de tr zh"),
}


@dataclass(frozen=True)
class StarterRecipe:
    new_languages: tuple[str, ...] = tuple(sorted(f"{_KNOWN_TO_MINILM} {_ONLY_KNOWN_TO_LABSE}".split()))
    # For each teacher, how many of a language's commonest words it encodes. Its student predicts the rest.
    encoded: Mapping[str, Mapping[str, int]] = field(default_factory=lambda: _ENCODED)
    dim: int = 160
    words: int = 30_000  # of a new language; the others keep the first starter's
    # The numbers of a row that share a byte: in English, the first starter's languages, and the new ones.
    runs: tuple[int, int, int] = (2, 4, 5)
    teachers_dim: int = 256  # what is kept of the three teachers together
    teachers_flattening: float = 0.25  # their weak directions tell one request from another
    common_frequency: float = 5e-3  # the teachers' part of a row is thinned as if by this
    first_weight: float = 0.8  # of the first starter's rows, which know subjects, beside the teachers'
    sharpening: float = 0.5  # those rows are multiplied by this power of their length
    flattening: float = 0.1  # of the rows of T
    stiffness: float = 0.5  # against moving a single word to fit the parallel text
    sentences_for_a_map: int = 5000
    sentences_for_words: int = 60_000
    well_taught: int = 5000  # a teacher that encodes this many words counts as a source for the language
    shared_shrinkage: float = 0.05  # of the map that languages with the same sources share
    own_shrinkage: float = 1.0  # of each language's departure from it
    english_words: int = 10_000  # those among which a word's translations are sought
    nearest_weight: float = 1.0  # of those translations' rows, beside the mapped row
    languages_for_the_scale: int = 5  # those with the most parallel text
    shrinkage_to_first: float = 1e-3  # of the map into the first starter's space


def build_starter(
    first: MBay,
    parallel: Parallel,
    teachers: Mapping[str, Teacher],
    recipe: StarterRecipe = StarterRecipe(),
    progress: Progress = silent,
) -> MBay:
    """`first` is the first starter. `teachers` has those of `recipe.encoded`, by name."""
    codes = list(dict.fromkeys(["en", *first.languages, *recipe.new_languages]))
    with open_parallel(parallel, codes, progress, warnings.warn) as store:
        require_chain(store.links, codes, ["en"])
        words = {code: _word_list(code, first, store, teachers, recipe) for code in _each_of(codes, progress)}
        sources = _Sources(first, store, words, teachers, recipe, progress)
        rows = _shaped_rows(sources, recipe, progress)
        return _as_sure_as(first, _finished(rows, sources, store, teachers[LABSE], recipe, progress))


def _each_of(codes: list[str], progress: Progress, stage: str = "Listing words") -> Iterator[str]:
    for done, code in enumerate(codes):
        progress(stage, done, len(codes))
        yield code


def _word_list(
    code: str, first: MBay, store: ParallelStore, teachers: Mapping[str, Teacher], recipe: StarterRecipe
) -> WordList:
    if code in first.languages:
        old, bias = first.lexicon[code].vocabulary, first.lexicon[code].bias
        kept = [number for number, word in enumerate(old.words) if not is_web_debris(word, code)]
        return Vocabulary([old.words[n] for n in kept], [old.spellings[n] for n in kept]), bias[kept]
    counts, spellings = store.tally(code)
    extra: dict[str, float] = defaultdict(float)
    if not has_word_list(code):
        for name in (LABSE, MINILM):
            for word, frequency in teacher_words(teachers[name], code, counts).items():
                extra[word] += frequency
    return listed_vocabulary(code, recipe.words, teachers[MINILM], counts, spellings, extra)


class _Sources:
    """All that is known about the words: the teachers' vectors, the first starter's rows, parallel text."""

    def __init__(
        self,
        first: MBay,
        store: ParallelStore,
        words: Mapping[str, WordList],
        teachers: Mapping[str, Teacher],
        recipe: StarterRecipe,
        progress: Progress,
    ) -> None:
        self.first, self.words = first, words
        vocabularies = {code: vocabulary for code, (vocabulary, _) in words.items()}
        self._students = [
            Student(teachers[name], vocabularies, encoded, progress)
            for name, encoded in recipe.encoded.items()
        ]
        progress("Counting words", 0, 0)
        # The Serbian text is in Cyrillic, and its list in Latin letters until the rows are final.
        counted, twins = dict(words), None
        if "sr" in words:
            both, twins = in_both_alphabets(vocabularies["sr"])
            counted["sr"] = both, words["sr"][1][twins]
        joint = JointVocabulary(store, counted, first.settings)
        pools = list(store.pools(np.random.default_rng(0)))
        self.continues = np.concatenate([pool.continues for pool in pools])
        self.sides = sentences_by_language(joint, sparse.vstack([joint.evidence(p.counts) for p in pools]))
        if twins is not None:
            side, merge = self.sides["sr"], sparse.identity(len(words["sr"][1]), np.float32, "csr")[twins]
            self.sides["sr"] = Sentences(side.rows, side.counts @ merge, side.frequency @ merge)

    def taught(self, code: str) -> np.ndarray:
        """Return the teachers' vectors, side by side."""
        frequency = self.sides[code].frequency
        return np.hstack([standardised(student.vectors(code), frequency) for student in self._students])

    def first_rows(self, code: str) -> np.ndarray:
        part = self.first.lexicon[code]
        return part.rows[[part.vocabulary.index[word] for word in self.words[code][0].words]]

    def inherited(self, code: str) -> np.ndarray:
        return standardised(self.first_rows(code), self.sides[code].frequency)

    def features(self, code: str) -> np.ndarray:
        taught = self.taught(code)
        return np.hstack([taught, self.inherited(code)]) if code in self.first.languages else taught

    def english_sentences(self, rows: np.ndarray) -> np.ndarray:
        """Return a vector for each parallel row; zero where it has no English."""
        vectors = np.zeros((len(self.continues), rows.shape[1]), dtype=np.float32)
        vectors[self.sides["en"].rows] = self.sides["en"].vectors(rows)
        return vectors

    def translated(self, code: str, most: int) -> Sentences:
        """Return a sample of the language's sentences that have an English translation."""
        shared = np.intersect1d(self.sides[code].rows, self.sides["en"].rows)
        wanted = np.zeros(len(self.continues), dtype=bool)
        wanted[np.random.default_rng(0).permutation(shared)[:most]] = True
        return self.sides[code].among(wanted)


def _shaped_rows(sources: _Sources, recipe: StarterRecipe, progress: Progress) -> dict[str, np.ndarray]:
    """Return every language's rows, of about unit length."""
    progress("Shaping English", 0, 0)
    frequency = sources.sides["en"].frequency
    taught = _english_from_teachers(sources, recipe)
    halves = np.hstack([taught, sources.inherited("en")])

    def sharpened(rows: np.ndarray, code: str) -> np.ndarray:
        own, (general, subject) = sources.sides[code].frequency, np.hsplit(rows, [taught.shape[1]])
        general = general * _less_thinned(sources.words[code][1], sources.first, recipe)[:, None]
        subject = subject * np.linalg.norm(subject, axis=1, keepdims=True) ** recipe.sharpening
        return np.hstack([standardised(general, own), recipe.first_weight * standardised(subject, own)])

    projection = _flattening(sharpened(halves, "en"), frequency, recipe.dim, recipe.flattening)
    english = standardised(sharpened(halves, "en") @ projection, frequency)
    maps = _maps_to_english(sources, sources.english_sentences(halves), recipe, progress)
    meaning, found = sources.english_sentences(english), {"en": english}
    for code in _each_of(list(maps), progress, "Aligning languages"):
        own = sources.sides[code].frequency
        rows = standardised(sharpened(sources.features(code) @ maps[code], code) @ projection, own)
        rows += recipe.nearest_weight * standardised(nearest_rows(rows, english[: recipe.english_words]), own)
        rows = standardised(rows, own)
        _lend_english(rows, sources.words[code][0], english, sources.words["en"][0])
        side = sources.translated(code, recipe.sentences_for_words)
        found[code] = standardised(_aligned(rows, side, meaning, recipe.stiffness), own)
    return found


def _flattening(rows: np.ndarray, frequency: np.ndarray, dim: int, power: float) -> np.ndarray:
    """Return a map to `dim` principal axes that weakens the strong ones. A `power` of 0.5 makes all equal."""
    axes = principal_axes((rows * frequency[:, None]).T @ rows / frequency.sum(), dim)
    strengths = frequency @ (rows @ axes) ** 2
    return (axes * strengths.clip(min=1e-4 * strengths[0]) ** -power).astype(np.float32)


def _aligned(rows: np.ndarray, side: Sentences, meaning: np.ndarray, stiffness: float) -> np.ndarray:
    """Move one language's rows so that its sentences point where `meaning` does."""
    own, target = side.vectors(rows), meaning[side.rows]
    # Only the direction is asked for: rows that the text never uses must stay on the same scale.
    return side.fit(target * (own * own).sum() / (own * target).sum(), rows, stiffness)


def _english_from_teachers(sources: _Sources, recipe: StarterRecipe) -> np.ndarray:
    """All words get the same length here. Which of them tell a subject is the first starter's part."""
    frequency, rows = sources.sides["en"].frequency, sources.taught("en")
    rows = rows @ _flattening(rows, frequency, recipe.teachers_dim, recipe.teachers_flattening)
    return standardised(unit(rows), frequency)


def _less_thinned(bias: np.ndarray, first: MBay, recipe: StarterRecipe) -> np.ndarray:
    """Give common words back some weight that thinning takes: "why" and "not" matter in a request."""
    gentle = replace(first.settings, common_frequency=recipe.common_frequency)
    return word_weights(bias, gentle) / word_weights(bias, first.settings)


def _maps_to_english(
    sources: _Sources, meaning: np.ndarray, recipe: StarterRecipe, progress: Progress
) -> dict[str, np.ndarray]:
    """Return the linear map under which each language's sentences' features sum to their `meaning`."""
    groups: dict[tuple[bool, ...], dict[str, tuple[np.ndarray, np.ndarray]]] = defaultdict(dict)
    for code in _each_of([code for code in sources.words if code != "en"], progress, "Mapping languages"):
        side = sources.translated(code, recipe.sentences_for_a_map)
        summed, size = side.vectors(sources.features(code)), len(side.rows) ** 0.5
        # Languages share a map if the same sources know them, since the map says how far to trust each.
        taught_by = [encoded.get(code, 0) >= recipe.well_taught for encoded in recipe.encoded.values()]
        group = groups[code in sources.first.languages, *taught_by]
        group[code] = summed.T @ summed / size, summed.T @ meaning[side.rows] / size
    maps = {}
    for group in groups.values():
        grams, crosses = zip(*group.values(), strict=True)
        shared = regress(np.sum(grams, axis=0), np.sum(crosses, axis=0), recipe.shared_shrinkage)
        for code, (gram, cross) in group.items():
            maps[code] = shared + regress(gram, cross - gram @ shared, recipe.own_shrinkage)
    return maps


def _lend_english(rows: np.ndarray, vocabulary: Vocabulary, english: np.ndarray, lender: Vocabulary) -> None:
    """In a language with another script, a word in Latin letters is English."""
    if np.mean([word.isascii() for word in vocabulary.words[:1000]]) < 0.2:
        for number, word in enumerate(vocabulary.words):
            if word.isascii() and word in lender.index:
                rows[number] = english[lender.index[word]]


def _finished(
    rows: Mapping[str, np.ndarray],
    sources: _Sources,
    store: ParallelStore,
    labse: Teacher,
    recipe: StarterRecipe,
    progress: Progress,
) -> MBay:
    """Fit T's scale to the bound of held-out text, quantise it, and add the model's two maps."""
    progress("Fitting the scale", 0, 0)
    first, words = sources.first, sources.words
    largest = sorted(rows, key=lambda code: -len(sources.sides[code].rows))[: recipe.languages_for_the_scale]
    settings = replace(first.settings, dim=rows["en"].shape[1], prior_precision=1.0)
    joint = JointVocabulary(store, {code: words[code] for code in largest}, settings)
    held_out = joint.evidence(store.held_out())
    held_out = held_out[(joint.lengths(held_out) > 0).sum(axis=1) > 1]
    scale = fitted_scale(joint, {code: rows[code] for code in largest}, largest, held_out, first.device)
    parts = {}
    for code in _each_of(list(rows), progress, "Quantising"):
        vocabulary, bias = words[code]
        indices = np.arange(len(bias))
        if code == "sr":
            vocabulary, indices = in_both_alphabets(vocabulary)
        part = LanguageModel.of(vocabulary, bias[indices], scale * rows[code][indices])
        parts[code] = quantised(part, recipe.runs[0 if code == "en" else 1 if code in first.languages else 2])
    taught = [
        (words[code][0].spellings[:count], scale * rows[code][:count], sources.sides[code].frequency[:count])
        for code, count in recipe.encoded[LABSE].items()
    ]
    shared = {
        "teacher_map": teacher_map(labse, taught, progress),
        f"map_to.{first.fingerprint}": _map_to_first(parts, sources, recipe),
    }
    step = {"step": "start from the teachers", "teachers": list(recipe.encoded), "first": first.fingerprint}
    steps = [{**step, "languages": list(parts), "rows": store.rows, "scale": scale}, {"step": "quantise"}]
    about = {"teacher": labse.name, "licence": "CC BY-SA 4.0", "steps": steps}
    return MBay(settings, parts, about, shared, first.device.type)


def _as_sure_as(first: MBay, model: MBay) -> MBay:
    """Set λ so that a text's mean stands out from its variance as far as under the first starter.

    Saved classifiers, and the bar below which a text says too little, count on that.
    """

    def spread(of: MBay) -> float:
        english = of.lexicon["en"]
        frequency = np.exp(thinned_bias(english.bias, of.settings))
        return float(frequency @ ((english.rows - frequency @ english.rows) ** 2).sum(axis=1))

    ratio = spread(model) / spread(first)
    settings = replace(model.settings, prior_precision=float(f"{ratio * first.prior_precision:.3g}"))
    # The map was fitted to sums of rows, and a mean is about such a sum over λ.
    name = f"map_to.{first.fingerprint}"
    shared = model.shared | {name: ratio * model.shared[name]}
    parts = {code: model.lexicon[code] for code in model.languages}
    return MBay(settings, parts, model.about, shared, model.device.type)


def _map_to_first(parts: Mapping[str, LanguageModel], sources: _Sources, recipe: StarterRecipe) -> np.ndarray:
    """Return the map from this model's space into the first starter's, in which saved classifiers work."""
    gram, cross = np.float32(0), np.float32(0)
    for code in sources.first.languages:
        side = sources.translated(code, recipe.sentences_for_a_map)
        new, old = side.vectors(parts[code].rows), side.vectors(sources.first_rows(code))
        gram, cross = gram + new.T @ new, cross + new.T @ old
    return regress(np.asarray(gram), np.asarray(cross), recipe.shrinkage_to_first)
