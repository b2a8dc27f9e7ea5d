from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mbay_core import Posteriors
from mbay_core.classify import labelling as labelling_module
from mbay_core.classify.labelling import Labelling, Recipe
from mbay_core.classify.names import Names
from mbay_core.storage import Store
from tests.classify.planted import DIM, planted

POINTS, TABLE = planted((20, 20, 20), ("en", "de"), noise=0.8)
NAMES = Names(("Art", "sport"), np.eye(2, DIM)[::-1])


@pytest.fixture
def labelling():
    return Labelling.start(Recipe("column", "label"), POINTS, TABLE["label"][:60]).up_to_date(POINTS)


def test_the_least_certain_unlabelled_documents_come_first(labelling):
    queue = labelling.queue()
    assert set(queue[:60]) == set(range(60, 120))
    assert labelling.judged["probability"][queue[:60]].is_monotonic_increasing


def test_a_correction_retrains_and_can_be_taken_back(labelling):
    row = labelling.queue()[0]
    corrected = labelling.correct(row, "weather", POINTS)
    assert "weather" in corrected.classifier.classes_
    assert row not in corrected.queue()
    assert corrected.results(POINTS).loc[row, ["label", "status"]].tolist() == ["weather", "reviewed"]
    pd.testing.assert_frame_equal(corrected.take_back(row, POINTS).results(POINTS), labelling.results(POINTS))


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
