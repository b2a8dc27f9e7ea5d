"""T's scale and λ, fitted on held-out text so that the bound and the variances mean something."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

import numpy as np
import torch
from scipy import sparse
from scipy.optimize import minimize_scalar

from mbay_core.model._card import Hyperparameters
from mbay_core.model._inference import Inference
from mbay_core.model._joint import JointVocabulary
from mbay_core.model._language import LanguageModel
from mbay_core.model._trainer import Trainer

_TEXTS_IN_ALL = 256
_LEAST_TEXTS = 16


def best_factor(score: Callable[[float], float], lowest: float, highest: float) -> float:
    """The factor with the highest score, to within about a tenth."""
    found = minimize_scalar(
        lambda exponent: -score(math.exp(exponent)),
        bounds=(math.log(lowest), math.log(highest)),
        method="bounded",
        options={"xatol": 0.12},
    )
    return float(f"{math.exp(found.x):.3g}")


def fitted_scale(
    joint: JointVocabulary,
    rows: Mapping[str, np.ndarray],
    scaled: Collection[str],
    held_out: sparse.csr_matrix,
    device: torch.device,
) -> float:
    """The factor for the rows of the `scaled` languages with the best bound on held-out parallel rows."""
    if held_out.shape[0] < _LEAST_TEXTS:
        return 1.0

    def bound(factor: float) -> float:
        stacked = torch.zeros(len(joint.bias), joint.settings.dim, device=device)
        for code, own in rows.items():
            stacked[joint.spans[code]] = torch.from_numpy(own * factor if code in scaled else own)
        return Trainer(joint, stacked, None, (), 1.0, 1.0).bound(held_out[:_TEXTS_IN_ALL])

    return best_factor(bound, 0.3, 3)


def with_fitted_precision(
    joint: JointVocabulary,
    parts: Mapping[str, LanguageModel],
    held_out: sparse.csr_matrix,
    device: torch.device,
) -> Hyperparameters:
    """λ with the best bound on held-out texts taken in one language at a time.

    Training sees each sentence beside its translations, which repeat its every word. A lone document says
    less about w than that suggests.
    """
    texts = {}
    for code in parts:
        own = held_out[:, joint.spans[code]]
        texts[code] = own[own.getnnz(axis=1) > 0]
    most = sorted(texts, key=lambda code: -texts[code].shape[0])[:2]
    if texts[most[0]].shape[0] < _LEAST_TEXTS:
        return joint.settings

    def bound(precision: float) -> float:
        total = 0.0
        for code in most:
            part, counts = parts[code], texts[code][: _TEXTS_IN_ALL // len(most)]
            inference = Inference(joint.bias[joint.spans[code]], part.rows, part.groups, precision, device)
            total += float(inference.bounds(counts, *inference.posteriors(counts, "fast")).sum())
        return total

    return replace(joint.settings, prior_precision=best_factor(bound, 0.5, 16))
