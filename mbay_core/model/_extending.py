"""New languages joined to a model through parallel text."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import islice

import numpy as np
from scipy import sparse

from mbay_core.model._aligning import Sentences, mean_vectors, sentences_by_language
from mbay_core.model._card import Hyperparameters
from mbay_core.model._fitting import fit
from mbay_core.model._joint import JointVocabulary, Lexicon
from mbay_core.model._mbay import MBay
from mbay_core.model._parallel_store import ParallelStore
from mbay_core.model._scaling import fitted_scale
from mbay_core.model._schedule import Schedule, Watch
from mbay_core.model._thinning import tilted
from mbay_core.text._spelling import spelling_features

FirstGuess = Callable[[Mapping[str, Sentences], np.ndarray], dict[str, np.ndarray]]
"""From the new languages' sentences and what those rows mean in the known languages, to rows of T."""

_STIFFNESS = 1.0
_POOLS = 2  # of the store, for the regression: that bounds its memory


def join_languages(
    model: MBay,
    store: ParallelStore,
    new: Mapping[str, Lexicon],
    schedule: Schedule,
    watch: Watch,
    first_guess: FirstGuess | None = None,
) -> MBay:
    """Start the new languages by regression on their translations, then train their bound."""
    pivots = {
        code: model._language(code) for code in model.languages if code in store.columns.keys() - new.keys()
    }
    lexicons = {code: (part.vocabulary, part.bias) for code, part in pivots.items()} | dict(new)
    rows = {code: part.rows for code, part in pivots.items()}
    joint = JointVocabulary(store, lexicons, model._settings)
    pools = islice(store.pools(np.random.default_rng(schedule.seed)), _POOLS)
    counts = sparse.vstack([joint.evidence(pool.counts) for pool in pools], format="csr")
    sides = sentences_by_language(joint, counts)
    while True:  # one link further down the chain of parallel text each time
        meaning, known = mean_vectors(sides, rows, counts.shape[0])
        reached = {code: sides[code].among(known) for code in new if code not in rows}
        if not (reached := {code: side for code, side in reached.items() if len(side.rows)}):
            break
        guesses = first_guess(reached, meaning) if first_guess else {}
        for code, side in reached.items():
            watch.progress("Aligning new languages", len(rows) - len(pivots), len(new))
            vocabulary, bias = new[code]
            guess = guesses.get(code, np.zeros((len(bias), model.dim), dtype=np.float32))
            rows[code], bias = _regressed(side, meaning[side.rows], guess, new[code], model._settings)
            lexicons[code] = vocabulary, bias
            sides[code] = sides[code].under(bias, model._settings)
    joint = JointVocabulary(store, lexicons, model._settings)
    started = [code for code in new if code in rows]
    scale = fitted_scale(joint, rows, started, joint.evidence(store.held_out()), model._device)
    rows |= {code: scale * rows[code] for code in started}
    parts, record = fit(store, joint, rows, list(new), schedule, watch, model._device)
    return model._with(parts, {"step": "extend", "scale": scale, **record})


def _regressed(
    side: Sentences, targets: np.ndarray, guess: np.ndarray, lexicon: Lexicon, settings: Hyperparameters
) -> tuple[np.ndarray, np.ndarray]:
    """T and m of a new language.

    The parallel text leans toward its own subjects. Its word counts would make that lean the new language's
    idea of neutral, so it is taken out of the regression and put back into m.
    """
    root_length = np.asarray(side.counts.sum(axis=1), dtype=np.float32)
    lean = (root_length * targets).sum(axis=0) / (root_length**2).sum()
    targets = targets - root_length * lean
    in_text = (side.counts.T @ root_length)[:, 0] / (root_length**2).sum()
    side = Sentences(side.rows, side.counts, in_text)
    rows = side.fit(targets, guess, _STIFFNESS, spelling_features(lexicon[0].words))
    recovered = (side.vectors(rows) * targets).sum() / max((targets**2).sum(), 1e-12)
    return rows, tilted(lexicon[1], rows, in_text, recovered * lean, settings)
