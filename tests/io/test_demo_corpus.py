import pandas as pd
import pytest

from mbay_core.assets import assets_folder
from mbay_core.io.read import read_corpus
from mbay_core.text.detection import assign_languages


@pytest.fixture(scope="module")
def demo():
    return read_corpus([assets_folder() / "demo.csv"])


def test_the_demo_loads_without_a_complaint(demo):
    table = demo.table
    assert len(table) >= 240
    assert not demo.warnings and set(table["note"]) == {""}
    assert list(demo.metadata_columns) == ["outlet"]
    assert table["id"].is_unique and table["text"].is_unique
    assert table["date"].notna().all() and table["date"].dt.month.nunique() == 12


def test_every_language_has_every_subject_at_varied_length(demo):
    counts = pd.crosstab(demo.table["language"], demo.table["label"])
    assert list(counts.index) == ["ar", "de", "en", "es", "fr", "hi", "ru", "zh"]
    assert counts.shape[1] == 6 and counts.min(axis=None) >= 5
    lengths = demo.table["text"].str.len().groupby(demo.table["language"])
    assert (lengths.max() > 8 * lengths.min()).all()


def test_subjects_rise_and_fall(demo):
    quarters = pd.crosstab(demo.table["date"].dt.quarter, demo.table["label"])
    assert quarters["technology"].is_monotonic_increasing
    assert quarters["economy"].is_monotonic_decreasing
    assert quarters[["health", "climate", "politics"]].idxmax().tolist() == [1, 3, 4]


def test_texts_are_in_their_stated_language(demo):
    codes, _ = assign_languages(list(demo.table["text"]), [""] * len(demo.table))
    assert list(codes) == list(demo.table["language"])


def test_the_feedback_demo_has_ratings_and_a_late_complaint():
    demo = read_corpus([assets_folder() / "demo-feedback.csv"])
    table = demo.table
    assert not demo.warnings and table["text"].is_unique and table["date"].notna().all()
    assert demo.metadata_columns == ["hotel", "trip", "stars"]
    assert table.loc[table["text"].str.contains("ascens|Aufzug|elevator"), "date"].min().month == 12
