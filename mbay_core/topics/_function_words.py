"""Which words of a language say nothing about a subject, found from the model itself."""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

if TYPE_CHECKING:
    from mbay_core.model._model import Model

_FOUND: WeakKeyDictionary[Model, dict[str, np.ndarray]] = WeakKeyDictionary()


def function_words(model: Model, code: str) -> np.ndarray:
    """A mask over the language's vocabulary."""
    found = _FOUND.setdefault(model, {})
    if code not in found:
        found[code] = _find(model, code)
    return found[code]


def _find(model: Model, code: str) -> np.ndarray:
    part = model._language(code)
    norms = np.linalg.norm(part.rows, axis=1)
    return (part.bias > np.log(1e-3)) & (norms < 0.5 * np.median(norms))
