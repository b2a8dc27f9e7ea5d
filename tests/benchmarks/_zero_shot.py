"""Zero-shot accuracy under the three ways of treating a target language."""

import numpy as np
import pandas as pd

from mbay_core import Model, Posteriors
from mbay_core.classify.methods import DEFAULT_METHOD
from mbay_core.classify.transfer import Protocol, evaluate_transfer
from mbay_core.model.mbay import MBay

PROTOCOLS = {
    "No centring": Protocol(centre=False),
    "Centred": Protocol(),
    "Adapted": Protocol(self_train=True),
}


def embed_all(model: Model, table: pd.DataFrame, inference: str = "fast") -> Posteriors:
    """A document that cannot be placed gets the prior, so that it counts against the model."""
    found = model.infer(table["text"].tolist(), table["language"].tolist(), inference=inference)
    variance = np.nan_to_num(found.variance, nan=1 / model.prior_precision if isinstance(model, MBay) else 0)
    return Posteriors.from_arrays(np.nan_to_num(found.mean), variance, found.language.tolist())


def zero_shot(posteriors: Posteriors, table: pd.DataFrame, protocol: Protocol) -> float:
    return evaluate_transfer(posteriors, table, [DEFAULT_METHOD], protocol).averages()["zero_shot"].item()


def under_each_protocol(posteriors: Posteriors, table: pd.DataFrame) -> list[float]:
    return [zero_shot(posteriors, table, protocol) for protocol in PROTOCOLS.values()]
