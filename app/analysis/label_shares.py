"""Each label's share of a corpus, corrected for the classifier's errors, with a 95% interval.

Counting predictions gives rare labels the errors of the common ones. Two things can correct that. Held-out
examples show how the classifier errs. A random sample with true labels shows it on the corpus itself, which
is prediction-powered inference. Each gives an estimate with a variance, and the two are combined.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import binomtest

from mbay_core.classify import (
    NO_LABEL,
    Floats,
    HeldOut,
    Labels,
    Pipeline,
    Rows,
    distinct_labels,
    listed,
    membership,
)
from mbay_core.geometry import draw
from mbay_core.model import Posteriors, unit

MOST_DOCUMENTS = 20_000  # a larger corpus is estimated from a random sample
LEAST_SAMPLE = 20  # checked documents below which a sample supports no interval
Z = 1.96
_EM_STEPS = 30
_PRIOR_DOCUMENTS = 0.3  # that every label is given, so that none is driven to zero
# A class with few examples lies near the centre and collects stray documents. With this many held-out
# examples, the EM can raise its prior by only the root of what the documents ask for.
_FEW_EXAMPLES = 3.0
_SHARPNESS = 3.0  # power on the final probabilities: calibration leaves a long tail on rare labels
# In a language without examples, a label's log odds are off for all documents alike, with this deviation.
_BIAS_ABROAD = 1.0
_DOCUMENTS_ABROAD = 120.0  # and errors that the classifier is sure of add the variance of a sample this size
_DISPUTED = 1.7  # a share's deviation there is at least this times its distance from the count by direction
_MISSED_SHIFT = 0.6  # of a language's mean, which a second such count removes
_UNSEEN_ERRORS = 1.5  # added to a sample's squared errors, as it may have missed a rare label


@dataclass(frozen=True, eq=False)
class Shares:
    table: pd.DataFrame  # label, share, low, high, counted: fractions, largest first; no interval is NaN
    documents: int  # that the shares are of
    basis: str  # what they rest on, for the reader
    checked: int = 0  # documents in the random sample, as far as it offered every label
    accuracy: tuple[float, float, float] | None = None  # on that sample, with its 95% interval


@dataclass(frozen=True, eq=False)
class _Estimate:
    share: Floats
    variance: Floats  # infinite where there is no support


def estimate_shares(
    pipeline: Pipeline,
    documents: Posteriors,
    answers: Labels | None = None,
    checked: Rows | None = None,
    unoffered: Sequence[Collection[str]] = (),
    *,
    true_examples: bool = True,
    represented: int | None = None,
) -> Shares:
    """Estimate each label's share of the documents.

    `answers` has the true labels that are known, and "" elsewhere. The rows in `checked` were drawn at
    random, in that order, from those without another answer, and the classifier has not learned from them.
    `unoffered` has, for each of them, the labels that its answer says nothing about. A label's sample ends
    before the first such answer.

    Without `true_examples`, nobody vouches for the examples' labels. `represented` is the number of documents
    of which these are a random sample.
    """
    answers = np.full(len(documents), "", dtype=object) if answers is None else answers
    checked = np.empty(0, dtype=np.intp) if checked is None else checked
    separator, classes = pipeline.options.label_separator, list(pipeline.classes)
    known = answers != ""
    known[checked] = False
    unknown = np.flatnonzero(documents.placed & ~known)
    labels = classes + sorted(set(distinct_labels(answers, separator)).union(*unoffered) - set(classes))
    rows = pd.unique(
        np.concatenate([draw(documents, unknown, MOST_DOCUMENTS, pipeline.options.seed), checked])
    )
    judged, probabilities = pipeline.judge(documents[rows])
    fits = judged["fits"].to_numpy()
    guesses = np.where(fits, judged["closest"].to_numpy(dtype=object), NO_LABEL)
    in_sample, size = pd.Index(rows).get_indexer(checked), represented or len(unknown)

    abroad = 1 - pipeline.alignment.familiarity(documents.language[rows]).mean() if len(rows) else 0.0
    obstacle = _obstacle(pipeline, abroad, true_examples)
    corrected = membership(guesses, labels, separator).astype(float)
    found = _Estimate(_mean(corrected[fits]), np.full(len(labels), np.inf))
    counted = found.share.copy()
    if not obstacle and fits.any():
        own, share, variance = _from_examples(pipeline, probabilities[fits], abroad, size)
        if not separator:
            disputed = np.abs(share - _counts_by_direction(pipeline, documents[rows[fits]])).max(axis=0)
            variance = np.maximum(variance, (abroad * _DISPUTED * disputed) ** 2)
        corrected[fits, : len(classes)] = own
        found.share[: len(classes)], found.variance[: len(classes)] = share, variance
    basis = "Corrected for the errors that the classifier makes on held-out examples. That takes the "
    basis += "documents to be like the examples, which checking a random sample in Review would test."
    if obstacle:
        basis = f"Plain counts, which can be far off, and no intervals: {obstacle}. "
        basis += f"Checking a random sample of {LEAST_SAMPLE} or more documents in Review gives some."
    truth = membership(answers[checked], labels, separator)
    silent = np.zeros_like(truth)
    for row, names in enumerate(unoffered):
        silent[row, [labels.index(name) for name in names]] = True
    counts, least = np.logical_and.accumulate(~silent), min(LEAST_SAMPLE, max(size, 1))
    whole, enough = counts.sum(axis=1) == len(labels), counts.sum(axis=0) >= least
    if enough.any():
        # With several labels a document, a new one takes nothing from the others.
        moved, doubt = _moved(truth, silent & (not separator), probabilities[in_sample])
        predictions = corrected[in_sample], _mean(corrected), size
        sample = from_sample(truth - moved, doubt, counts & enough, *predictions)
        if least <= whole.sum() < len(whole):  # the answers that are beyond doubt may say more by themselves
            sample = _narrower(
                sample, from_sample(truth - moved, doubt, counts & whole[:, None], *predictions)
            )
        found = _combined(sample, found)
        if not separator:
            found.share[:] /= found.share.sum()
        basis = f"Corrected by a random sample of {len(checked):,} checked documents"
        basis += "." if obstacle else ", and by held-out examples."
        if not whole.all():
            left_out = (~counts).sum(axis=0)
            parts = (
                f"{number:,} of them do not count for {listed(np.array(labels)[left_out == number])}"
                for number in np.unique(left_out[left_out > 0])[::-1]
            )
            basis += f" Until Review has asked again, {', and '.join(parts)}."
        basis += " A share without an interval can be far off." * bool(np.isinf(found.variance).any())
    elif strays := round(size * (1 - fits.mean()) if len(rows) else 0):
        size -= strays
        basis += f" Left out as fitting no label: {strays:,}."
    if not size:
        basis = "Counted from the labels that were given." if known.any() else "No document has a label."

    given, total = membership(answers[known], labels, separator).sum(axis=0), int(known.sum()) + size
    margin = Z * np.sqrt(np.where(np.isinf(found.variance), np.nan, found.variance)) if size else 0.0
    columns = {
        "share": found.share,
        "low": found.share - margin,
        "high": found.share + margin,
        "counted": counted,
    }
    table = pd.DataFrame({k: (given + size * v.clip(0, 1)) / max(total, 1) for k, v in columns.items()})
    table.insert(0, "label", pd.array(labels, dtype="str"))
    table = table.sort_values("share", ascending=False, kind="stable", ignore_index=True)
    right = (truth == membership(guesses[in_sample], labels, separator)).all(axis=1)[whole]
    return Shares(table, total, basis, len(right), _accuracy(right))


def _obstacle(pipeline: Pipeline, abroad: float, true_examples: bool) -> str:
    """Return why held-out examples cannot show the classifier's errors on these documents, if they cannot."""
    if pipeline.named:
        return "names alone do not show how often the classifier errs"
    if not true_examples:
        return "nobody has checked the examples' labels"
    if any(head.held_out is None for head in pipeline.heads):
        return "the classifier has no record of held-out examples"
    if abroad > 0.5 and pipeline.cuts_across_groups:
        return "the labels carry over poorly to languages without examples"
    return ""


def _from_examples(
    pipeline: Pipeline, probabilities: Floats, abroad: float, size: int
) -> tuple[Floats, Floats, Floats]:
    """Return the documents' probabilities under the corpus's shares, those shares, and their variances."""
    several = bool(pipeline.options.label_separator)
    tasks = [np.column_stack([1 - p, p]) for p in probabilities.T] if several else [probabilities]
    kept, adjusted, variances = slice(int(several), None), [], []
    for head, own in zip(pipeline.heads, tasks, strict=True):
        assert head.held_out is not None
        moved = _adjusted(own, head.held_out)
        adjusted.append(moved[:, kept])
        variances.append(_variance(own, moved.mean(axis=0), head.held_out, abroad, size)[kept])
    return np.hstack(adjusted), np.hstack(adjusted).mean(axis=0), np.concatenate(variances)


def _adjusted(probabilities: Floats, held_out: HeldOut) -> Floats:
    """Run EM for the priors (Saerens, Latinne and Decaestecker, 2002), held back for small classes."""
    classes = probabilities.shape[1]
    examples = np.bincount(held_out.targets, minlength=classes)
    before = _normalised(held_out.probabilities.sum(axis=0) + _PRIOR_DOCUMENTS)
    power, adjusted = examples / (examples + _FEW_EXAMPLES), probabilities
    for _ in range(_EM_STEPS):
        ratio = _normalised(adjusted.sum(axis=0) + _PRIOR_DOCUMENTS) / before
        adjusted = _normalised(probabilities * np.minimum(ratio, ratio**power))
    return _normalised(adjusted**_SHARPNESS)


def _variance(probabilities: Floats, share: Floats, held_out: HeldOut, abroad: float, size: int) -> Floats:
    """Each class sends a part of its documents to each label. Those parts are known from few examples, and
    vary by chance in the corpus. What the shares leave unexplained of the predictions counts as error too.

    A bias in a language without examples moves each probability p by p(1 − p). So it weighs on the labels
    that the documents are torn between, and more documents do not shrink it.
    """
    classes = len(share)
    member = np.eye(classes)[held_out.targets]
    examples = member.sum(axis=0) + 1  # the one more is what the documents' own probabilities suggest
    suggested = _normalised(probabilities.T @ probabilities + 1e-9)
    confusion = (member.T @ held_out.probabilities + suggested) / examples[:, None]
    squares = (member.T @ held_out.probabilities**2 + suggested) / examples[:, None]
    # Copies of a text are all right or all wrong together.
    copies = np.unique(probabilities.astype(np.float32), axis=0, return_counts=True)[1]
    independent = len(probabilities) ** 2 / (copies**2).sum()
    noise = share**2 / examples + share / independent
    unexplained = probabilities.mean(axis=0) - share @ confusion
    inflow = (share @ confusion - share * confusion.diagonal()) / np.maximum(1 - share, 1e-9)
    contrast = np.maximum(confusion.diagonal() - inflow, 0.1)
    variance = (noise @ (squares - confusion**2) + unexplained**2) / contrast**2
    unseen = share * (1 - share) * (max(1 / len(probabilities) - 1 / size, 0) + abroad / _DOCUMENTS_ABROAD)
    bias = abroad * _BIAS_ABROAD * _mean(probabilities * (1 - probabilities))
    return variance + unseen + bias**2 + 0.5 / len(probabilities) ** 2


def _counts_by_direction(pipeline: Pipeline, documents: Posteriors) -> Floats:
    """Return the shares if each document went to the class that lies in its direction.

    A label with broad examples collects, with confidence, whatever another language covers and the narrower
    labels' examples do not. The EM then adds to it. Directions know nothing of breadth, so they disagree.
    And what adapting took for an uneven mix of labels may be a shift, so a second row takes it for one.
    """
    means, points = pipeline.alignment.prototypes.means, pipeline.centred(documents)
    shifts = pd.DataFrame(points).groupby(documents.language).transform("mean").to_numpy()
    scores = np.stack([points, points - _MISSED_SHIFT * shifts]) @ unit(means - means.mean(axis=0)).T
    return np.eye(len(means))[scores.argmax(axis=2)].mean(axis=1)


def _moved(
    truth: NDArray[np.bool_], silent: NDArray[np.bool_], probabilities: Floats
) -> tuple[Floats, Floats]:
    """Return how much of each answer would have gone to a label that was not on offer, and how much may have.

    Where the right label is missing, some people choose none and others the nearest. So the classifier's odds
    between the two labels are a guess, which can be off by as much as it moves, or by the missing labels'
    part of all labels. If it has not learned the missing one, any answer may belong there.
    """
    chances = np.zeros(truth.shape)
    chances[:, : probabilities.shape[1]] = probabilities
    missing, chosen = (chances * silent).sum(axis=1), (chances * truth).sum(axis=1)
    moved = missing / np.maximum(missing + chosen, 1e-12)
    unlearned = silent[:, probabilities.shape[1] :].any(axis=1)
    doubt = np.maximum(moved, np.where(unlearned, 1, silent.mean(axis=1)))
    return truth * moved[:, None], truth * doubt[:, None]


def from_sample(
    truth: Floats,
    doubt: Floats,
    counts: NDArray[np.bool_],
    predicted: Floats,
    everywhere: Floats,
    size: int | Rows,
) -> _Estimate:
    """Return the mean prediction plus the sample's mean error. Predictions count as far as they hold.

    `counts` says which answers count for each label. More of them do not shrink what is in `doubt`.
    """
    count = np.maximum(counts.sum(axis=0), 1)

    def mean(values: Floats) -> Floats:
        return (values * counts).sum(axis=0) / count

    centred = (predicted - mean(predicted)) * counts
    weight = np.clip((centred * truth).sum() / max((centred**2).sum(), 1e-9), 0, 1)
    errors = truth - weight * predicted
    variance = (
        (mean((errors - mean(errors)) ** 2) + _UNSEEN_ERRORS / count) / count * (1 - count / size).clip(0)
    )
    variance = np.where(counts.any(axis=0), variance + (mean(doubt) / Z) ** 2, np.inf)
    return _Estimate((weight * everywhere + mean(errors)).clip(0, 1), variance)


def _narrower(one: _Estimate, other: _Estimate) -> _Estimate:
    first = one.variance <= other.variance
    return _Estimate(np.where(first, one.share, other.share), np.minimum(one.variance, other.variance))


def _combined(checked: _Estimate, other: _Estimate) -> _Estimate:
    """Combine by inverse variance. Where the two disagree, the sample is believed: it assumes less."""
    unsampled = np.isinf(checked.variance)
    own = np.where(unsampled, 0, checked.variance)
    both = own + other.variance
    weight = np.where((checked.share - other.share) ** 2 < Z**2 * both, own / both, 0)
    share = np.where(unsampled, other.share, checked.share + weight * (other.share - checked.share))
    return _Estimate(share, np.where(unsampled, other.variance, (1 - weight) * own))


def _accuracy(right: NDArray[np.bool_]) -> tuple[float, float, float] | None:
    if not len(right):
        return None
    interval = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    return float(right.mean()), float(interval.low), float(interval.high)


def _mean(rows: Floats) -> Floats:
    return rows.sum(axis=0) / max(len(rows), 1)


def _normalised(weights: np.ndarray) -> Floats:
    return weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-300)
