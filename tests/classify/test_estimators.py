from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score

from mbay_core import Classifier, MBayError, Posteriors
from mbay_core.classify.estimators import GaussianClassifier, LogisticClassifier, make_estimator
from mbay_core.classify.methods import METHODS
from tests.classify.planted import DIM, planted


def targets(table):
    return np.unique(table["label"], return_inverse=True)[1]


def chances(estimator, points):
    return softmax(estimator.log_scores(points), axis=1)


@pytest.mark.parametrize("shrinkage", [0.0, 0.4])
def test_glc_is_linear_discriminant_analysis(shrinkage):
    points, table = planted((60, 25, 40), noise=1.2)
    mean = points.mean.astype(float)
    ours = GaussianClassifier("ignore", shrinkage).fit(points, targets(table))
    theirs = LinearDiscriminantAnalysis("lsqr", shrinkage=shrinkage).fit(mean, table["label"])
    np.testing.assert_allclose(chances(ours, points), theirs.predict_proba(mean), atol=1e-8)


@pytest.mark.parametrize("variance", [0.0, 1e-9])
@pytest.mark.parametrize("method", ["GLCU", "GLCU-P", "LRU", "LRU-P"])
def test_without_variance_a_classifier_equals_its_plain_twin(method, variance):
    points, table = planted(noise=1.2, variance=variance)
    found, plain = (
        chances(make_estimator(name).fit(points, targets(table)), points)
        for name in (method, method.split("U")[0])
    )
    np.testing.assert_allclose(found, plain, atol=2e-3)


def log_densities(fitted, points):
    return np.array(
        [
            multivariate_normal.logpdf(fitted.means_, mean, fitted.covariance_ + np.diag(variance))
            for mean, variance in zip(points.mean, points.variance, strict=True)
        ]
    )


def test_glcu_p_adds_each_documents_variance_to_the_covariance():
    points, table = planted((20, 10, 15), noise=1.2, variance=3)
    fitted = GaussianClassifier("predict").fit(points, targets(table))
    expected = softmax(log_densities(fitted, points) + np.log(fitted.priors_), axis=1)
    np.testing.assert_allclose(chances(fitted, points), expected, atol=1e-6)


def test_em_without_shrinkage_never_lowers_the_likelihood():
    points, table = planted((30, 30, 30), noise=1.2, variance=2)
    own = np.unique(table["label"], return_inverse=True)[1]
    likelihoods = [
        log_densities(GaussianClassifier("train", 0.0, steps).fit(points, own), points)[range(90), own].sum()
        for steps in range(6)
    ]
    assert (np.diff(likelihoods) > 0).all()


def test_glcu_tells_the_classes_scatter_from_the_documents_noise():
    random = np.random.default_rng(0)
    classes, variance = np.repeat([0, 1], 300), random.choice([0.1, 4.0], (600, 1)) * np.ones(2)
    mean = 3 * classes[:, None] + np.sqrt(1 + variance) * random.normal(size=(600, 2))
    points = Posteriors.from_arrays(mean, variance)
    assert GaussianClassifier("ignore", 0.0).fit(points, classes).covariance_.trace() > 5
    assert GaussianClassifier("train", 0.0, 15).fit(points, classes).covariance_.trace() == pytest.approx(
        2, 0.2
    )


@pytest.mark.parametrize("method", ["GLCU", "GLCU-P", "LRU", "LRU-P"])
def test_an_uncertain_document_gets_a_lower_probability(method):
    points, table = planted()
    fitted = make_estimator(method).fit(points, targets(table))
    vague = replace(points, variance=points.variance + 4)
    assert chances(fitted, vague).max(axis=1).mean() < chances(fitted, points).max(axis=1).mean() - 0.1


def test_sampling_gives_a_document_the_same_result_alone():
    points, table = planted(variance=2)
    fitted = LogisticClassifier("predict").fit(points, targets(table))
    np.testing.assert_allclose(chances(fitted, points[7])[0], chances(fitted, points)[7])


@pytest.mark.parametrize("counts", [(2, 2, 2), (2, 2), (60, 6, 6)])
@pytest.mark.parametrize("method", METHODS)
def test_few_or_unbalanced_examples_with_unsorted_labels(method, counts):
    points, table = planted(counts, noise=0.3)
    new, truth = planted((30,) * len(counts), noise=0.3, seed=1)
    fitted = Classifier(method).fit(points, table["label"])
    probabilities = fitted.predict_proba(new)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert fitted.predict(new).tolist() == fitted.classes_[probabilities.argmax(axis=1)].tolist()
    assert fitted.score(new, truth["label"]) > 0.85


@pytest.mark.parametrize("labels", [lambda names: names, lambda names: names.factorize()[0]])
def test_scikit_learn_can_cross_validate_a_classifier(labels):
    points, table = planted()
    assert cross_val_score(Classifier(), points, labels(table["label"]), cv=3).min() > 0.9


def test_mistakes_in_the_call_are_named():
    points, table = planted()
    with pytest.raises(MBayError, match="GLC, GLCU"):
        Classifier("svm").fit(points, table["label"])
    with pytest.raises(MBayError, match="120 documents but 3 labels"):
        Classifier().fit(points, ["a", "b", "a"])
    with pytest.raises(MBayError, match="not text"):
        Classifier().fit(["one", "two"], ["a", "b"])
    with pytest.raises(MBayError, match="not been trained"):
        Classifier().predict(points)
    with pytest.raises(MBayError, match=f"{DIM} dimensions"):
        Classifier().fit(points, table["label"]).predict(np.ones((2, 3)))
