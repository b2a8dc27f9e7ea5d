"""The classifiers by name. Light to import."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mbay_core.errors import MBayError

if TYPE_CHECKING:
    from mbay_core.classify.estimators import Estimator, Uncertainty


METHODS = ("GLC", "GLCU", "GLCU-P", "LR", "LRU", "LRU-P", "MLP", "AP")
DEFAULT_METHOD = "GLC"
DEFAULT_THRESHOLD = 0.6  # below this probability a document is "unsure"
# Each classifier that uses variances, and its twin that does not.
WITHOUT_UNCERTAINTY = {"GLCU": "GLC", "GLCU-P": "GLC", "LRU": "LR", "LRU-P": "LR"}
LABELLING_PART = "labelling"  # of a project
IN_PAPER = " (paper)"  # after a classifier's name in results: it ran in the paper's setting


def method_name(spelling: str) -> str:
    name = spelling.strip().upper().replace("_", "-")
    if name not in METHODS:
        raise MBayError(f'There is no classifier "{spelling}". Choose one of {", ".join(METHODS)}.')
    return name


def make_estimator(method: str, seed: int = 0, paper: bool = False) -> Estimator:
    from mbay_core.classify.estimators import (
        ESTIMATORS,
        AveragedPerceptron,
        GaussianClassifier,
        LogisticClassifier,
        PerceptronClassifier,
    )

    name = method_name(method)
    if name == "AP":
        return AveragedPerceptron(seed=seed)
    if name == "MLP":
        return PerceptronClassifier(seed=seed)
    uncertainty: Uncertainty = "predict" if name.endswith("U-P") else "train" if "U" in name else "ignore"
    return (
        GaussianClassifier(uncertainty, ESTIMATORS.paper_shrinkage if paper else None)
        if name.startswith("GLC")
        else LogisticClassifier(uncertainty, seed=seed)
    )
