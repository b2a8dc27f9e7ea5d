from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mbay_app.analysis import labelling as labelling_module
from mbay_app.analysis.labelling import Labelling, Recipe, random_sample, review_queue, shares_among
from mbay_core import MBayError, Posteriors
from mbay_core.classify.examples import NO_LABEL
from mbay_core.classify.names import Names
from mbay_core.io.storage import Store
from tests.classify.planted import DIM, planted

POINTS, TABLE = planted((20, 20, 20), ("en", "de"), noise=0.8)
NAMES = Names(("Art", "sport"), np.eye(2, DIM)[::-1])


@pytest.fixture
def labelling():
    return Labelling.start(Recipe("column", "label"), POINTS, TABLE["label"][:60]).up_to_date(POINTS)


def test_the_least_certain_unlabelled_documents_come_first(labelling):
    queue = review_queue(labelling)
    assert set(queue[:60]) == set(range(60, 120))
    assert labelling.judged["probability"][queue[:60]].is_monotonic_increasing


def test_a_correction_is_kept_and_can_be_taken_back(labelling):
    row = review_queue(labelling)[0]
    corrected = labelling.correct(row, "weather", POINTS)
    assert "weather" in corrected.labels
    assert "weather" not in corrected.classifier.classes_  # one answer is too few to learn from
    assert row not in review_queue(corrected)
    assert corrected.results(POINTS).loc[row, ["label", "status"]].tolist() == ["weather", "reviewed"]
    pd.testing.assert_frame_equal(
        corrected.after(corrected.decisions.without_answer(row), POINTS).results(POINTS),
        labelling.results(POINTS),
    )


def test_a_large_project_catches_up_after_a_correction(labelling, monkeypatch):
    whole = labelling.correct(70, "money", POINTS)
    monkeypatch.setattr(labelling_module, "_REFRESHED_AT_ONCE", 10)
    partial = labelling.correct(70, "money", POINTS)
    assert partial.judged["current"].sum() == 10
    pd.testing.assert_frame_equal(partial.up_to_date(POINTS).judged, whole.judged, atol=1e-5)


def test_corrections_outlive_retraining_and_apply_where_their_label_exists(labelling):
    earlier = labelling.correct(70, "sport", POINTS).correct(110, "money", POINTS)
    named = Labelling.start(Recipe("names"), POINTS, names=NAMES, earlier=earlier)
    assert named.corrected.to_dict() == {70: "sport"}
    again = Labelling.start(earlier.recipe, POINTS, earlier.examples, earlier=named)
    assert again.corrected.to_dict() == {70: "sport", 110: "money"}


def test_reviewing_adds_a_class_to_named_ones():
    labelling = Labelling.start(Recipe("names"), POINTS, names=NAMES).up_to_date(POINTS)
    for row in (40, 41, 42):
        labelling = labelling.correct(row, "money", POINTS)
    assert (labelling.results(POINTS)["closest"] == TABLE["label"]).mean() > 0.8


def test_answers_for_other_names_add_no_labels_but_come_back_with_their_own():
    first = Labelling.start(Recipe("names"), POINTS, names=NAMES).up_to_date(POINTS)
    for row in (40, 41, 42):
        first = first.correct(row, "money", POINTS)
    other = Labelling.start(Recipe("names"), POINTS, names=Names(("a", "b"), NAMES.vectors), earlier=first)
    assert (other.labels, len(other.corrected)) == (["a", "b"], 0)
    assert len(Labelling.start(Recipe("names"), POINTS, names=NAMES, earlier=other).corrected) == 3


def test_none_of_these_is_never_learned(labelling):
    for row in review_queue(labelling)[:4]:
        labelling = labelling.correct(row, NO_LABEL, POINTS)
    assert labelling.labels == list(labelling.classifier.classes_) == ["Art", "money", "sport"]
    assert labelling.decisions.without_answers().answers.empty


def test_renaming_and_merging_carry_examples_and_answers_along(labelling):
    def rename(before, old, new):
        return before.after(before.decisions.renamed(old, new), POINTS)

    renamed = rename(labelling.correct(70, "sport", POINTS), "sport", "games")
    again = Labelling.start(renamed.recipe, POINTS, renamed.examples, earlier=renamed)
    assert (again.labels, again.corrected.to_dict()) == (["Art", "games", "money"], {70: "games"})
    merged = Labelling.from_bundle(rename(renamed, "games", " art").to_bundle())
    assert (merged.labels, merged.corrected.to_dict()) == (["Art", "money"], {70: "Art"})
    assert merged.decisions.given.value_counts().to_dict() == {"Art": 40, "money": 20}
    with pytest.raises(MBayError, match="at least two"):
        rename(merged, "Art", "money")


def test_a_random_sample_measures_without_teaching_and_stays_random(labelling):
    everything, checked = np.ones(120, dtype=bool), labelling
    rows = random_sample(labelling, everything)[1]
    assert set(rows) == set(range(60, 120))
    for row in rows[:30]:
        checked = checked.correct(row, TABLE["label"][row], POINTS, sampled=True)
    assert checked.classifier is labelling.classifier
    before, after = (shares_among(each, POINTS, everything) for each in (labelling, checked))
    assert after.accuracy[0] == (labelling.results(POINTS)["label"] == TABLE["label"])[rows[:30]].mean()
    assert after.table.eval("high - low").max() < before.table.eval("high - low").min()
    # An answer that is taken back leaves a gap, and what follows it may no longer be representative.
    done, waiting = random_sample(
        checked.after(checked.decisions.without_answer(rows[10]), POINTS), everything
    )
    assert (list(done), waiting[0]) == (list(rows[:10]), rows[10])


def test_names_and_answers_move_to_another_model(toy_model, toy_world):
    table = toy_world.documents(10, "fr")
    points = toy_model.infer(table["text"].tolist(), "fr")
    typed = "\n".join(f"{name}: {' '.join(toy_world.words(name, 'en')[:3])}" for name in toy_world.subjects)
    names = Names(tuple(sorted(toy_world.subjects)), np.eye(4, DIM))
    old = Labelling.start(Recipe("names", typed), POINTS[:40], names=names).correct(0, "health", POINTS[:40])
    moved = old.with_model(toy_model, points)
    assert moved.corrected.to_dict() == {0: "health"}
    assert (moved.judged["closest"] == table["label"]).mean() > 0.9


def test_added_documents_are_classified(labelling):
    french, table = planted(languages=["fr"], seed=1)
    grown = Posteriors.concatenate([POINTS, french])
    labels = labelling.up_to_date(grown).results(grown)["label"].to_numpy()
    assert (labels[120:] == table["label"]).mean() > 0.9


def test_format_1_opens():
    store = Store(Path(__file__).parent / "fixtures" / "parts_v1", "parts", 1)
    labelling = Labelling.from_bundle(store.get_bundle(store.read_manifest()["labelling"]))
    points, _ = planted((2, 2, 2), ("en", "de"), noise=0.2)
    assert labelling.corrected.to_dict() == {4: "money"}
    assert labelling.correct(5, "money", points).results(points)["label"][:6].nunique() == 3
