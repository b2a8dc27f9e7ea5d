"""The built-in model's recipe."""

from __future__ import annotations

from collections.abc import Mapping
from warnings import warn

import numpy as np
from scipy import sparse

from mbay_core.errors import Progress
from mbay_core.model.card import new_hyperparameters
from mbay_core.model.devices import choose_device
from mbay_core.model.language import LanguageModel, quantised
from mbay_core.model.mbay import MBay
from mbay_core.text.vocabulary import Vocabulary
from mbay_core.training import shaping
from mbay_core.training.extend import Sentences, join_languages, sentences_by_language
from mbay_core.training.run import Schedule, Watch, fit, fitted_scale, with_fitted_precision
from mbay_core.training.store import ParallelStore
from mbay_core.training.teacher import Teacher, listed_vocabulary, stems_in_script
from mbay_core.training.text import JointVocabulary, Parallel, WordList, open_parallel, require_chain

_MLDOC = ("en", "de", "fr", "it", "es", "ru", "ja", "zh")
FROM_TEACHER = (*_MLDOC, "ar", "hi", "ko", "nl", "pl", "pt", "tr", "uk", "gu", "mr")
# The teacher knows Gujarati and Marathi poorly, so they get both treatments.
THROUGH_ENGLISH = ("bn", "gu", "kn", "ml", "mr", "or", "pa", "ta", "te")
_INDIC = {"hi", *THROUGH_ENGLISH}
_DIM = 128
_WORDS, _INDIC_WORDS = 40_000, 46_000
_ENGLISH_WORDS, _ENGLISH_SHARE = 15_000, 0.05  # Indic text borrows English words in Latin letters
_STEM_SHARE = 0.1
_PIECE_GAIN = 1.5  # undoes the shrinkage of the regression on word pieces


def build_starter(parallel: Parallel, teacher: Teacher, progress: Progress, seed: int = 0) -> MBay:
    model = start_from_teacher(parallel, teacher, progress, seed)
    model = join_through_english(model, parallel, teacher, progress, seed)
    return quantise(model, progress, seed)


def start_from_teacher(parallel: Parallel, teacher: Teacher, progress: Progress, seed: int) -> MBay:
    device = choose_device("auto")
    with open_parallel(parallel, list(FROM_TEACHER), progress, warn) as store:
        require_chain(store, FROM_TEACHER, ["en"])
        lexicons: dict[str, WordList] = {}
        vectors = {}
        for code in FROM_TEACHER:
            lexicons[code] = _lexicon(code, store, teacher, lexicons.get("en"))
            vectors[code] = teacher.encode(lexicons[code][0].spellings, progress, f"Encoding words: {code}")
        joint = JointVocabulary(store, lexicons, new_hyperparameters(_DIM, _WORDS))
        rows, sides = _shaped_rows(vectors, store, joint, progress, seed)
        held_out = joint.evidence(store.held_out())
        scale = fitted_scale(joint, rows, FROM_TEACHER, held_out, device)
        rows = {code: scale * own for code, own in rows.items()}
        watch = Watch(progress)
        parts, record = fit(store, joint, rows, FROM_TEACHER, Schedule.from_a_start(1, seed), watch, device)
        settings = with_fitted_precision(joint, parts, held_out, device)
    frequencies = {code: side.frequency for code, side in sides.items()}
    trained = {code: part.rows for code, part in parts.items()}
    shared = {"teacher_map": shaping.teacher_map(vectors, trained, frequencies)}
    about = {
        "teacher": teacher.name,
        "licence": "CC BY-SA 4.0",
        "steps": [{"step": "start from the teacher", "scale": scale, **record}],
    }
    return MBay(settings, parts, about, shared)


def join_through_english(
    model: MBay, parallel: Parallel, teacher: Teacher, progress: Progress, seed: int
) -> MBay:
    english = model.lexicon["en"]
    with open_parallel(parallel, ["en", *THROUGH_ENGLISH], progress, warn, needing=THROUGH_ENGLISH) as store:
        require_chain(store, THROUGH_ENGLISH, ["en"])
        new = {c: _lexicon(c, store, teacher, (english.vocabulary, english.bias)) for c in THROUGH_ENGLISH}

        def first_guess(sides: Mapping[str, Sentences], meaning: np.ndarray) -> dict[str, np.ndarray]:
            pieces = {code: teacher.piece_vectors(new[code][0].words) for code in sides}
            guesses = shaping.rows_from_pieces(pieces, sides, meaning)
            for code, guess in guesses.items():
                if code in model.languages:
                    _borrow(guess, new[code][0], model.lexicon[code], keep=1.0)
                else:
                    guess *= _PIECE_GAIN
                _borrow(guess, new[code][0], english, keep=0.0)
            return guesses

        return join_languages(model, store, new, Schedule.from_a_start(1, seed), Watch(progress), first_guess)


def _borrow(rows: np.ndarray, vocabulary: Vocabulary, lender: LanguageModel, keep: float) -> None:
    """Give each word that the lender has its row there, plus `keep` times its own."""
    for number, word in enumerate(vocabulary.words):
        if word in lender.vocabulary.index:
            rows[number] = keep * rows[number] + lender.rows[lender.vocabulary.index[word]]


def quantise(model: MBay, progress: Progress, seed: int) -> MBay:
    parts = {}
    for done, code in enumerate(model.languages):
        progress("Quantising", done, len(model.languages))
        parts[code] = quantised(model.lexicon[code], seed)
    return model.with_languages(parts, {"step": "quantise"})


def _lexicon(code: str, store: ParallelStore, teacher: Teacher, english: WordList | None) -> WordList:
    counts, spellings = store.tally(code)
    extra: dict[str, float] = {}
    if code in _INDIC and english is not None:
        # Flattened, as names and terms are borrowed more readily than the commonest words.
        weights = np.exp(english[1][:_ENGLISH_WORDS] / 4)
        extra |= zip(english[0].spellings, _ENGLISH_SHARE * weights / weights.sum(), strict=False)
        extra |= stems_in_script(teacher, counts.most_common(1)[0][0], _STEM_SHARE)
    return listed_vocabulary(
        code, _INDIC_WORDS if code in _INDIC else _WORDS, teacher, counts, spellings, extra
    )


def _shaped_rows(
    vectors: shaping.Rows, store: ParallelStore, joint: JointVocabulary, progress: Progress, seed: int
) -> tuple[shaping.Rows, dict[str, Sentences]]:
    """Rows of about unit length."""
    pools = list(store.pools(np.random.default_rng(seed)))
    continues = np.concatenate([pool.continues for pool in pools])
    sides = sentences_by_language(joint, sparse.vstack([joint.evidence(pool.counts) for pool in pools]))
    rows = shaping.principal_rows(vectors, sides, joint.settings.dim)
    meaning = np.add(*shaping.shared_meaning(rows, sides, continues))
    for done, code in enumerate(rows):
        progress("Aligning languages", done, len(rows))
        rows[code] = shaping.aligned(rows[code], sides[code], meaning)
    rows = shaping.weighted_by_subject(rows, *shaping.shared_meaning(rows, sides, continues))
    frequency = sides["en"].frequency
    shape = shaping.place_damping(rows["en"], joint.lexicons["en"][0], frequency)
    shape = shape @ shaping.flattening(rows["en"] @ shape, frequency)
    shape /= np.sqrt(frequency @ ((rows["en"] @ shape) ** 2).sum(axis=1))
    return {code: own @ shape for code, own in rows.items()}, sides
