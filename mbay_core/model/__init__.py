"""The MBay model: its parameters, its bound, and inference.

| In the paper                       | In `mbay_core`                                                       |
|------------------------------------|----------------------------------------------------------------------|
| (1) the prior                      | model/bound.py: `kl_from_prior`                                      |
| (2) m and T                        | model/language.py: `LanguageModel`                                   |
| (3) the bound                      | model/bound.py: `sampled_bound`; `bound_and_gradient` needs no draws |
| (4) training                       | training/paper.py: `_objective`; the fast way is `Trainer.step`      |
| Embedding a document               | model/inference.py: `Inference`                                      |
| (5), (6) the Gaussian classifiers  | classify/estimators.py: `GaussianClassifier._log_scores`             |
| (7), (8) logistic regression       | classify/estimators.py: `LogisticClassifier._log_scores`             |
| (9) a topic's words                | topics/words.py                                                      |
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
    from mbay_core.model.posteriors import LOW_COVERAGE, USUAL_COVERAGE, Posteriors, unit
    from mbay_core.model.thinning import thinned_bias
else:
    __getattr__, __dir__, __all__ = lazy_exports(__file__)
