"""Language offsets measured only on the subjects that languages share.

Giving all languages one mean would fold German sports into French politics, if that is all they cover. Here
that centring only proposes groups. Two languages are compared within a group if their documents in it point
the same way before any correction, and the offsets are the least-squares fit to the comparisons.
"""

from collections.abc import Sequence

import numpy as np

from mbay_core._offsets import unit
from mbay_core.topics._clustering import cluster_from, denoise, nearest, sample, sums

_GROUPS = (5, 8, 12)
_LEAST_GROUP = 12
_SAMPLE = 2500
_SAME_SUBJECT = (0.5, 0.8)  # the cosines between which a comparison goes from no weight to full weight
_RIDGE = 2  # in documents


def shared_offsets(samples: Sequence[np.ndarray], seed: int) -> np.ndarray:
    """Shape (languages, K), from the unit-length means of each language's documents."""
    size = len(samples)
    points = np.concatenate(samples)
    language = np.repeat(np.arange(size), [len(own) for own in samples])
    centred = unit(np.concatenate([own - own.mean(axis=0) for own in samples]))
    some = centred[sample(np.arange(len(points)), _SAMPLE, seed)]
    denoised = denoise(some)
    system, target = _RIDGE * np.eye(size), np.zeros((size, points.shape[1]))
    for wanted in _GROUPS:
        centres = cluster_from(some, denoised, max(min(wanted, len(some) // _LEAST_GROUP), 1), seed, starts=1)
        cell, shape = nearest(centred, centres) * size + language, (len(centres), size)
        counts = np.bincount(cell, minlength=len(centres) * size).reshape(shape)
        means = sums(points, cell, counts.size).reshape(*shape, -1) / np.maximum(counts, 1)[..., None]
        weights = _weights(means, counts) / len(_GROUPS)
        system += np.diag(weights.sum(axis=(0, 2))) - weights.sum(axis=0)
        target += np.einsum("ga,gak->ak", weights.sum(axis=2), means) - (weights @ means).sum(axis=0)
    return np.linalg.solve(system, target)


def _weights(means: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Shape (groups, languages, languages): how many documents each comparison is worth."""
    # Where all documents share one broad subject, every two means are alike. Half of what all have in common
    # is therefore set aside.
    own = means - 0.5 * np.einsum("gl,glk->k", counts, means) / counts.sum()
    sampling_noise = (1 - (means**2).sum(axis=2)) / np.maximum(counts - 1, 1)
    directions = own / np.sqrt(np.maximum((own**2).sum(axis=2) - sampling_noise, 0.02))[..., None]
    alike = np.interp(directions @ directions.transpose(0, 2, 1), _SAME_SUBJECT, (0, 1))
    counts = counts * (counts > 1)
    return alike * counts[:, :, None] * counts[:, None] / np.maximum(counts.sum(axis=1), 1)[:, None, None]
