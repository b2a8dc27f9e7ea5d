"""Classifiers, and how well their labels carry between languages."""

from typing import TYPE_CHECKING

from mbay_core.lazy import lazy_exports

if TYPE_CHECKING:
    from mbay_core.classify.adaptation import sample_languages
    from mbay_core.classify.classifier import Classifier, as_classifier
    from mbay_core.classify.confidence import (
        NO_CLASS,
        SURE,
        UNSURE,
        HeldOut,
        calibration_error,
        errors_removed,
        reliability,
        verdicts,
    )
    from mbay_core.classify.estimators import Floats
    from mbay_core.classify.examples import (
        NO_LABEL,
        Labels,
        check_labelled,
        distinct_labels,
        listed,
        membership,
        split_labels,
        thinned_examples,
        tidy_labels,
    )
    from mbay_core.classify.methods import (
        DEFAULT_METHOD,
        DEFAULT_THRESHOLD,
        IN_PAPER,
        LABELLING_PART,
        METHODS,
        WITHOUT_UNCERTAINTY,
        method_name,
    )
    from mbay_core.classify.names import MOST_CLUSTERED, Names, covered, group_documents, name_vectors
    from mbay_core.classify.pipeline import Options, Pipeline
    from mbay_core.classify.saving import (
        classifier_store,
        load_pipeline,
        pipeline_bundle,
        pipeline_from,
        zipped_classifier,
    )
    from mbay_core.classify.splits import Rows, held_out, stratified_sample
    from mbay_core.classify.transfer import (
        TRANSFER_PART,
        Experiment,
        Protocol,
        Transfer,
        evaluate_transfer,
        learning_curve,
        run_experiment,
    )
else:
    __getattr__, __dir__, __all__ = lazy_exports(__file__)
