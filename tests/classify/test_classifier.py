import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.metrics import f1_score

from mbay_app.analysis.label_explanation import explain
from mbay_core import Classifier, MBayError, Posteriors
from mbay_core.classify.classifier import as_classifier
from mbay_core.classify.confidence import calibration_error, errors_removed
from mbay_core.classify.examples import tidy_labels
from mbay_core.classify.methods import METHODS
from mbay_core.classify.names import Names, parse_names
from mbay_core.classify.pipeline import Options, Pipeline
from mbay_core.classify.transfer import macro_f1
from tests.classify.planted import DIM, planted

MODEL = SimpleNamespace(fingerprint="planted")


def trained(**settings):
    points, table = planted((60, 60, 60))
    return Classifier(**settings).fit(points, table["label"])


def accuracy(classifier, points, table):
    return classifier.adapted_to(points).score(points, table["label"])


def test_spellings_of_a_label_become_the_commonest():
    assert tidy_labels([" Sport", "sport", "sport ", None, "  ", "ART"]).tolist() == [
        *["sport"] * 3,
        "",
        "",
        "ART",
    ]
    assert tidy_labels(["b; A", "A;a", ";"], ";").tolist() == ["A;b", "A", ""]


def test_centring_removes_a_languages_shift():
    german = planted((100, 100, 100), ["de"], shift=1.6, seed=1)
    assert accuracy(trained(centre=False), *german) < 0.85
    assert accuracy(trained(self_train=False), *german) > 0.93
    assert accuracy(trained(), *german) > 0.93


def test_self_training_follows_classes_that_lie_elsewhere():
    german = planted((100, 100, 100), ["de"], noise=0.9, turn=0.6, seed=1)
    assert 1 - accuracy(trained(), *german) < (1 - accuracy(trained(self_train=False), *german)) / 2


@pytest.mark.parametrize("counts", [(200, 0, 0), (170, 15, 15)])
def test_a_language_that_is_mostly_one_class_stays_so(counts):
    assert accuracy(trained(), *planted(counts, ["de"], seed=1)) > 0.95


def test_uneven_classes_that_cut_across_the_groups_make_adapting_cautious():
    def reviews(language, seed):
        """A third of the documents have another label than their group, which a weaker cue shows."""
        points, _ = planted((220, 140, 40), [language], shift=0.3, turn=0.1, seed=seed)
        random, group = np.random.default_rng(seed + 10), np.repeat([0, 1, 2], (220, 140, 40))
        label = np.where(random.random(400) < 0.5, group, random.permutation(group))
        mean = points.mean + 1.5 * np.eye(3, DIM, 5)[label]
        return replace(points, mean=mean), pd.DataFrame({"label": label.astype(str)})

    examples, table = reviews("en", 0)
    default, plain = (Classifier(centre=centre).fit(examples, table["label"]) for centre in (True, False))
    assert default.pipeline_.alignment.prototypes.boldness < trained().pipeline_.alignment.prototypes.boldness
    assert accuracy(default, *reviews("de", 1)) > accuracy(plain, *reviews("de", 1)) - 0.01


def test_languages_with_different_labels_keep_them_apart():
    (english, first), (german, second) = planted((40, 40, 0)), planted((0, 0, 40), ["de"])
    fitted = Classifier().fit(Posteriors.concatenate([english, german]), [*first["label"], *second["label"]])
    points, table = planted(languages=["de", "en"], seed=1)
    assert fitted.score(points, table["label"]) > 0.95


def test_a_document_is_treated_alone_as_it_was_among_others():
    german, _ = planted(languages=["de"], shift=1, seed=1)
    fitted = trained().adapted_to(german)
    np.testing.assert_allclose(
        fitted.adapted_to(german[:3]).predict_proba(german[:3]), fitted.predict_proba(german)[:3], rtol=1e-4
    )


def test_calibration_mends_probabilities_and_keeps_the_labels():
    # All the noise lies along the class directions, which a shrunk covariance does not believe.
    noise = np.where(np.arange(DIM) < 3, 1.5, 0.05)
    points, table = planted((200, 200, 200), noise=noise)
    new, truth = planted((700, 700, 700), noise=noise, seed=1)
    raw, calibrated = (
        Classifier(calibrate=calibrate).fit(points, table["label"]).classify(new, always_label=True)
        for calibrate in (False, True)
    )
    correct = raw["label"] == truth["label"]
    assert raw["label"].equals(calibrated["label"])
    assert calibration_error(calibrated["probability"], correct) < 0.05
    assert calibration_error(raw["probability"], correct) > 0.1


def test_huge_variances_do_not_hand_everything_to_the_largest_class():
    points, table = planted((90, 20, 20), variance=200)
    new, truth = planted(variance=200, seed=1)
    assert Classifier("GLCU-P").fit(points, table["label"]).score(new, truth["label"]) > 0.9


def test_statuses():
    mean = np.zeros((4, DIM))
    mean[0, 0], mean[1, :2], mean[2, 10], mean[3] = 2, 2, 2, np.nan
    points = replace(
        Posteriors.from_arrays(mean, language="en"), note=np.array(["", "", "", "no text"], object)
    )
    result = trained().classify(points, 0.9, probabilities=True)
    assert result["status"].tolist() == ["sure", "unsure", "no class", ""]
    assert result["label"].ne("").tolist() == [True, True, False, False]
    assert result["note"].tolist()[2:] == ["unlike any of the classes", "no text"]
    assert result["p(sport)"][0] == result["probability"][0]
    assert trained().classify(points, always_label=True)["label"].ne("").tolist() == [True, True, True, False]


def test_bad_labels_are_named_and_the_rest_still_trains():
    points, table = planted((10, 10, 1))
    fitted = Classifier().fit(points, table["label"])
    assert len(fitted.classes_) == 3
    assert 'only one example of "money"' in fitted.notes_[0]
    assert Classifier().fit(points[[0, 10]], ["a", "b"]).predict(points[[0, 10]]).tolist() == ["a", "b"]
    with pytest.raises(MBayError, match='has only "A"'):
        Classifier().fit(points, ["a", " A"] * 10 + [""])
    with pytest.raises(MBayError, match="No document has a label"):
        Classifier().fit(points, [" "] * 21)


def test_several_labels_a_document():
    def pairs(seed):
        points, table = planted(noise=0.3, seed=seed)
        other = np.random.default_rng(seed).permutation(len(points))
        labels = table["label"] + ";" + table["label"].to_numpy()[other]
        return replace(points, mean=points.mean + points.mean[other]), tidy_labels(labels, ";")

    points, labels = pairs(1)
    predicted = Classifier(label_separator=";").fit(*pairs(0)).predict(points)
    assert "Art;money" in predicted
    assert (predicted == labels).mean() > 0.9


def test_metrics():
    truth, guess = np.random.default_rng(0).random((2, 50, 4)) < 0.4
    assert macro_f1(truth, guess) == pytest.approx(f1_score(truth, guess, average="macro"))
    assert calibration_error([1, 1, 0.65, 0.65], [1, 1, 1, 0]) == pytest.approx(0.075)
    assert errors_removed(np.arange(10), [0, 1, 0, 1, 1, 0, 1, 1, 1, 0]) == 0.5


@pytest.mark.parametrize("settings", [*({"method": name} for name in METHODS), {"label_separator": ";"}])
def test_saving_changes_nothing(settings, tmp_path):
    points, table = planted((8, 8, 8), ["en", "de", "fr"], shift=1)
    fitted = Classifier(**settings).fit(points, table["label"].where(points.language != "fr"))
    fitted.save(tmp_path, MODEL)
    loaded = Classifier.load(tmp_path, MODEL)
    pd.testing.assert_frame_equal(*(c.classify(points, probabilities=True) for c in (loaded, fitted)))


def test_a_saved_classifier_refuses_another_model_and_a_newer_format(tmp_path):
    trained().save(tmp_path, MODEL)
    with pytest.raises(MBayError, match="belongs to another model"):
        Classifier.load(tmp_path, SimpleNamespace(fingerprint="other", map_to=lambda _: None))
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    for change, message in (({"version": 3}, "Upgrade"), ({"classifier": {}}, "damaged")):
        (tmp_path / "manifest.json").write_text(json.dumps(manifest | change))
        with pytest.raises(MBayError, match=message):
            Classifier.load(tmp_path, MODEL)


def test_a_saved_classifier_follows_a_model_that_maps_to_its_own(tmp_path):
    points, _ = planted(languages=["de"], seed=1)
    projection = np.eye(DIM + 5, DIM)[::-1]
    later = SimpleNamespace(fingerprint="later", map_to={"planted": projection}.get)
    moved = Posteriors.from_arrays(points.mean @ projection.T, points.variance @ projection.T, "de")
    trained().save(tmp_path / "first", MODEL)
    Classifier.load(tmp_path / "first", later).save(tmp_path / "second", later)
    found = Classifier.load(tmp_path / "second", later).adapted_to(moved).predict_proba(moved)
    np.testing.assert_allclose(found, trained().adapted_to(points).predict_proba(points), atol=1e-4)


def test_classes_that_cut_across_the_documents_groups_are_not_sure_abroad():
    german, _ = planted((100, 100, 100), ["de"], noise=6, seed=1)
    fitted = trained().adapted_to(german)
    assert fitted.predict_proba(german).max() > 0.9
    assert "sure" not in set(fitted.classify(german)["status"])


def test_in_the_papers_setting_variances_rescue_noisy_documents():
    def noisy(seed):
        """Some of each document's dimensions are very noisy, and its variances say which."""
        points, table = planted((100, 100, 100), noise=0.3, seed=seed)
        random = np.random.default_rng(seed)
        variance = 9.0 * (random.random(points.shape) < 0.4)
        mean = points.mean + np.sqrt(variance) * random.normal(size=points.shape)
        return Posteriors.from_arrays(mean, variance, "en"), table["label"]

    clean, table = planted((100, 100, 100), noise=0.3, variance=0)
    blind, aware = (Classifier(name, paper=True).fit(clean, table["label"]) for name in ("GLC", "GLCU-P"))
    assert aware.score(*noisy(1)) > blind.score(*noisy(1)) + 0.1
    sport = clean.mean[table["label"] == "sport"].mean(axis=0)
    np.testing.assert_allclose(blind.pipeline_.heads[0].estimator.means_[2], sport, atol=1e-5)


@pytest.mark.parametrize("version", [1, 2])
def test_each_format_opens(version):
    loaded = Classifier.load(Path(__file__).parent / "fixtures" / f"classifier_v{version}", MODEL)
    points = Posteriors.from_arrays(np.eye(3, DIM), language=["en", "de", "fr"])
    assert loaded.classify(points)["label"].tolist() == ["sport", "Art", "money"]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("sport,business", {"sport": [], "business": []}),
        ("sport: goal team, money: bank", {"sport": ["goal team"], "money": ["bank"]}),
        ("sport: goal, team; money", {"sport": ["goal, team"], "money": []}),
        ("sport\n\nmoney: bank, loan\n", {"sport": [], "money": ["bank, loan"]}),
        ("体育，财经", {"体育": [], "财经": []}),
    ],
)
def test_typed_names(typed, expected):
    assert parse_names(typed) == expected


@pytest.mark.parametrize("language", ["en", "de"])
def test_keywords_in_one_language_classify_another(language, toy_model, toy_world):
    table = toy_world.documents(15, "fr")
    points = toy_model.infer(table["text"].tolist(), "fr")
    keywords = {subject: toy_world.words(subject, language)[:3] for subject in toy_world.subjects}
    fitted = Classifier().fit_names(points, keywords, toy_model)
    assert (fitted.classify(points)["label"] == table["label"]).mean() > 0.9
    assert ("German" in fitted.notes_[0]) == (language == "de")


def test_names_earn_sure_only_on_enough_documents_that_agree():
    random, names = np.random.default_rng(0), Names(tuple("abcde"), np.eye(5, 128))
    noise, classes = random.normal(size=(400, 128)), names.vectors[np.arange(400) % 5]

    def sure(mean):
        points = Posteriors.from_arrays(mean, language="fr")
        fitted = as_classifier(Pipeline.from_names(Options(), names, points))
        return fitted.classify(points, 0.3)["status"].eq("sure").mean()

    assert sure(noise + 8 * classes) > 0.9
    assert sure((noise + 8 * classes)[:20]) == sure(noise + classes) == 0


def test_the_share_of_sure_names_fades_with_their_agreement():
    names = Names(tuple("abcde"), np.eye(5, 128))
    mean = np.random.default_rng(0).normal(size=(400, 128)) + 4 * names.vectors[np.arange(400) % 5]
    points = Posteriors.from_arrays(mean, language="fr")
    pipeline, sure = Pipeline.from_names(Options(), names, points), []
    for agreement in (0.545, 0.535, 0.51, 0.47):
        own = replace(pipeline, name_agreement=agreement)
        sure.append(as_classifier(own).classify(points)["status"].eq("sure").mean())
        assert ("no label is marked sure" in own.caveat) == (sure[-1] == 0)
    assert 0.8 * sure[0] < sure[1] <= sure[0]
    assert sure[1] > sure[2] > sure[3] == 0


def test_names_that_cannot_work_are_refused(toy_model):
    points = toy_model.infer(["x"], "en")
    with pytest.raises(MBayError, match="at least two"):
        Classifier().fit_names(points, ["sport", " Sport"], toy_model)
    with pytest.raises(MBayError, match="add keywords"):
        Classifier().fit_names(points, ["xxxx", "yyyy"], toy_model)
    with pytest.raises(MBayError, match="lacks the language"):
        Classifier().fit_names(points, ["a", "b"], toy_model, "Thai")


def test_words_account_for_the_label(toy_model, toy_world):
    table = toy_world.documents(10, "en").query("label in ('health', 'sports')")
    fitted = Classifier().fit(toy_model.infer(table["text"].tolist(), "en"), table["label"])
    health, sports = toy_world.words("health", "de"), toy_world.words("sports", "de")
    rests = []
    for own in (5, 8):
        text = f"«{sports[0].upper()}», " + " ".join(health[:own])
        point = toy_model.infer([text], "de")
        why = explain(fitted, toy_model, text, point, "health", "en")
        assert why.words["word"][0] in health
        assert why.words["gloss"][0] in toy_world.words("health", "en")
        assert why.words["word"].iloc[-1] == sports[0].upper()
        assert why.words["contribution"].iloc[-1] < 0
        rests.append(logit(fitted.predict_proba(point)[0, 0]) - why.spans["contribution"].sum())
    assert rests[0] == pytest.approx(rests[1], abs=0.01)
