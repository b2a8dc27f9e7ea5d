"""The MBay model: its parameters, its bound, and inference.

`Model` is what every encoder offers, and `MBay` is the paper's. Equation (2) is in `language.py`, (1) and (3)
are in `bound.py`, and `inference.py` climbs the bound to embed a document.
"""

from typing import TYPE_CHECKING

from mbay_core.lazy import lazy_exports

if TYPE_CHECKING:
    from mbay_core.model.base import MODES, Model, open_model, with_weights
    from mbay_core.model.card import (
        PRETRAINED,
        TRAINING_OPTIONS,
        ModelSummary,
        check_new_model_folder,
        default_model_folder,
        describe_model,
        given_options,
        is_hub_name,
        model_store,
    )
    from mbay_core.model.devices import choose_device, describe_device, gpu_fault
    from mbay_core.model.language_guess import query_language
    from mbay_core.model.mbay import MBay
    from mbay_core.model.posteriors import LOW_COVERAGE, USUAL_COVERAGE, Posteriors, commonest_first, unit
    from mbay_core.model.thinning import thinned_bias
else:
    __getattr__, __dir__, __all__ = lazy_exports(__file__)
