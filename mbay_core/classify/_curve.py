"""How accuracy grows with the number of labelled documents."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from mbay_core._progress import Progress, silent
from mbay_core.classify._splits import random_rank, stratified_sample
from mbay_core.classify._transfer import Experiment, run_trial

_SIZES = (2, 4, 8, 16, 32, 64, 128, 256)
_DRAWS = 8
_TEST_DOCUMENTS = 600


def learning_curve(experiment: Experiment, method: str, progress: Progress = silent) -> pd.DataFrame:
    """Columns classifier, examples (at most so many a label), zero_shot, accuracy and std.

    Each size is tried on a few trials and draws of examples, and tested on a sample.
    """
    labels, language = experiment.labels, experiment.posteriors.language
    order = np.random.default_rng(experiment.protocol.seed).permutation(len(experiment.trials))
    trials = [experiment.trials[index] for index in np.resize(order, _DRAWS)]
    most = max(pd.Series(labels[trial.train]).value_counts().median() for trial in trials)
    sizes = [size for size in _SIZES if size <= max(most, _SIZES[0])]
    parts = []
    for draw, trial in enumerate(trials):
        progress("Trying fewer labels", draw, _DRAWS)
        seed = experiment.protocol.seed + draw
        rank = random_rank(labels[trial.train], seed)
        at_home = language[trial.test] == trial.source
        # Sampled apart, or among 25 languages few of the source's own documents would be left.
        test = np.concatenate(
            [
                rows[stratified_sample(language[rows], _TEST_DOCUMENTS // 2, seed)]
                for rows in (trial.test[at_home], trial.test[~at_home])
            ]
        )
        for size in sizes:
            few = replace(trial, train=trial.train[rank < size], test=test)
            scores, _ = run_trial(experiment, method, few, calibrate=False)
            parts.append(scores.assign(examples=size, draw=draw, zero_shot=scores["target"] != trial.source))
    keys = ["classifier", "examples", "zero_shot"]
    draws = pd.concat(parts).groupby([*keys, "draw"])["accuracy"].mean()
    return draws.groupby(keys).agg(accuracy="mean", std="std").reset_index()
