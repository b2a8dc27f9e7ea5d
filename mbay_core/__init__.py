"""Topics across languages.

The names in `__all__` are the public library. Modules and attributes with a leading underscore are private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mbay_core._errors import MBayError
    from mbay_core._posteriors import Posteriors
    from mbay_core.classify._classifier import Classifier
    from mbay_core.corpus._corpus import Corpus
    from mbay_core.corpus._read import read_corpus
    from mbay_core.model._model import Model
    from mbay_core.model._training import extend, train
    from mbay_core.topics._topics import Topics

__all__ = [
    "Classifier",
    "Corpus",
    "MBayError",
    "Model",
    "Posteriors",
    "Topics",
    "extend",
    "read_corpus",
    "train",
]

# Imported on first use, so that `mbay --help` and the first screen do not wait for torch.
_HOMES = {
    "Classifier": "classify._classifier",
    "Corpus": "corpus._corpus",
    "read_corpus": "corpus._read",
    "Model": "model._model",
    "extend": "model._training",
    "train": "model._training",
    "MBayError": "_errors",
    "Posteriors": "_posteriors",
    "Topics": "topics._topics",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
