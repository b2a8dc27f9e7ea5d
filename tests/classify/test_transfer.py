from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mbay_core import MBayError
from mbay_core.classify.transfer import Experiment, Protocol, Transfer, evaluate_transfer, learning_curve
from mbay_core.io.storage import Store
from tests.classify.planted import planted

LANGUAGES = ("de", "en", "fr")


@pytest.fixture
def translations():
    points, table = planted((20, 15, 10), LANGUAGES, noise=1.0)
    return points, table.assign(id=np.tile(np.arange(45), 3).astype(str))


def sides(experiment, table):
    return [(set(table["id"][t.train]), set(table["id"][t.test])) for t in experiment.trials]


def test_no_translation_crosses_a_split(translations):
    points, table = translations
    grouped = Experiment(points, table, Protocol(group_column="id"))
    assert len(grouped.trials) == 15
    assert all(train.isdisjoint(test) for train, test in sides(grouped, table))
    assert grouped.notes == []
    loose = Experiment(points, table, Protocol())
    assert not any(train.isdisjoint(test) for train, test in sides(loose, table))
    assert "flatters" in loose.notes[0]


def test_ids_that_only_count_rows_raise_no_warning(translations):
    points, table = translations
    ids = np.concatenate([np.random.default_rng(seed).permutation(45) for seed in range(3)])
    assert Experiment(points, table.assign(id=ids.astype(str)), Protocol()).notes == []


def test_splits_are_stratified_and_test_every_document_once(translations):
    points, table = translations
    trials = Experiment(points, table, Protocol(sources=("en",))).trials
    assert sorted(np.concatenate([trial.test for trial in trials])) == list(range(135))
    for trial in trials:
        assert table["label"][trial.train].value_counts().tolist() == [16, 12, 8]
        assert not {*trial.train, *trial.unlabelled} & set(trial.test)


def test_a_split_column_is_honoured_unless_resampling(translations):
    points, table = translations
    table["split"] = np.tile(["Train", "dev", "train", "test", "train"], 27)
    given = evaluate_transfer(points, table)
    assert set(table["split"][given.predictions["row"]]) == {"dev", "test"}
    assert set(given.table()["splits"]) == {1}
    assert set(evaluate_transfer(points, table, protocol=Protocol(resample=True)).table()["splits"]) == {5}


def test_a_group_wins_over_the_split_column(translations):
    points, table = translations
    table["split"] = np.where(np.arange(135) % 7 == 0, "test", "train")
    experiment = Experiment(points, table, Protocol(group_column="id"))
    assert all(train.isdisjoint(test) for train, test in sides(experiment, table))
    assert "moved to the test side" in experiment.notes[0]


def test_a_language_without_training_rows_is_a_target_only(translations):
    points, table = translations
    result = evaluate_transfer(points, table.assign(split=np.where(points.language == "en", "train", "test")))
    assert result.table()[["source", "target"]].to_numpy().tolist() == [["en", "de"], ["en", "fr"]]
    assert len(result.pooled("GLC")) == 90
    assert np.isnan(result.averages()["in_language"]["GLC"])


def test_labels_of_other_languages_never_reach_the_classifier(translations):
    points, table = translations
    table["split"] = np.tile(["train", "test", "train"], 45)
    shuffled = table["label"].where(points.language == "en", table["label"].to_numpy()[::-1])
    protocol = Protocol(sources=("en",), self_train=True, calibrate=True)
    first, second = (
        evaluate_transfer(points, t, protocol=protocol) for t in (table, table.assign(label=shuffled))
    )
    assert first.predictions["probability"].equals(second.predictions["probability"])


def test_the_table_sums_up_the_predictions(translations):
    result = evaluate_transfer(*translations, ["glc", "lr"])
    by_split = result.pair("LR", "en", "de").groupby("split")["correct"].mean()
    assert result.matrix("LR").loc["en", "de"] == pytest.approx(by_split.mean())
    assert result.matrix("LR", "std").loc["en", "de"] == pytest.approx(by_split.std())
    matrix, home = result.matrix("GLC").to_numpy(), np.eye(3, dtype=bool)
    assert result.averages().loc["GLC"].tolist() == pytest.approx([matrix[~home].mean(), matrix[home].mean()])


def test_what_a_language_lacks_is_said_and_the_rest_runs(translations):
    points, table = translations
    language = pd.Series(points.language)
    table.loc[(language == "de") & (table["label"] == "money"), "label"] = ""
    table.loc[language == "fr", "label"] = " SPORT"
    table.loc[45, "label"] = "rare"
    result = evaluate_transfer(points, table, protocol=Protocol(targets=(*LANGUAGES, "ja")))
    notes = " ".join(result.notes)
    for part in (
        'de lacks "money"',
        "fr has only one label",
        'one example of "rare"',
        '"ja"',
        "no label: 10",
    ):
        assert part in notes
    assert result.matrix("GLC").shape == (2, 3)
    assert "money" not in set(result.pair("GLC", "de", "en")["label"])


def test_with_several_labels_a_source_needs_documents_without_each(translations):
    points, table = translations
    table.loc[points.language == "de", "label"] += ";sport"
    result = evaluate_transfer(points, table, protocol=Protocol(group_column="id", label_separator=";"))
    assert result.matrix("GLC").index.tolist() == ["en", "fr"]
    assert "all of de shares a label" in result.notes[0]


def test_nothing_to_measure(translations):
    points, table = translations
    with pytest.raises(MBayError, match="only one label"):
        evaluate_transfer(points, table.assign(label="a"))
    with pytest.raises(MBayError, match='no column "pair"'):
        evaluate_transfer(points, table, protocol=Protocol(group_column="pair"))


def test_accuracy_grows_with_the_number_of_labels():
    curve = learning_curve(Experiment(*planted(languages=LANGUAGES, noise=1.0), Protocol()), "GLC")
    zero_shot = curve[curve["zero_shot"]].set_index("examples")["accuracy"]
    assert zero_shot.index.tolist() == [2, 4, 8, 16, 32]
    assert zero_shot[32] > zero_shot[2] + 0.1


def test_format_1_opens():
    store = Store(Path(__file__).parent / "fixtures" / "parts_v1", "parts", 1)
    bundle = store.get_bundle(store.read_manifest()["transfer"])
    result = Transfer.from_bundle(bundle)
    assert result.matrix("GLC").shape == (2, 2)
    assert len(result.pooled("GLC")) == 12
    bundle.meta["version"] = 2
    with pytest.raises(MBayError, match="Upgrade"):
        Transfer.from_bundle(bundle)
