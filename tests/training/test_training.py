import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestCentroid

from mbay_core import MBayError, Topics, extend, train
from mbay_core.training import run, store
from mbay_core.training.store import ParallelStore

SMALL = {"dim": 8, "epochs": 3, "device": "cpu"}


def transfer_accuracy(world, model, source, target):
    known, new = world.documents(10, source), world.documents(10, target, seed=1)
    classifier = NearestCentroid().fit(model.infer(known["text"], source).mean, known["label"])
    return classifier.score(model.infer(new["text"], target).mean, new["label"])


def test_planted_topics_are_recovered_across_two_made_up_languages(toy_world, toy_model):
    table = pd.concat([toy_world.documents(15, code) for code in ("de", "fr")], ignore_index=True)
    posteriors = toy_model.infer(table["text"], table["language"])
    assert (
        adjusted_rand_score(table["label"], KMeans(4, n_init=5, random_state=0).fit_predict(posteriors.mean))
        == 1
    )
    topics = Topics.fit(toy_model, table["text"].tolist(), 4, posteriors=posteriors)
    subject = table["label"].groupby(topics.assignment).first()
    words = topics.words(top=5)
    assert set(words["language"]) == {"en", "de", "fr"}
    assert all(row.word in toy_world.words(subject[row.topic], row.language) for row in words.itertuples())


def test_pairs_and_rows_with_gaps_train_together(toy_world):
    gappy = toy_world.parallel(900, ["en", "fr", "sw"], seed=1)
    gappy.loc[:299, "en"], gappy.loc[300:599, "fr"] = "", None
    model = train([toy_world.parallel(700, ["de", "en"]), gappy], **SMALL)
    assert set(model.languages) == {"en", "de", "fr", "sw"}
    assert transfer_accuracy(toy_world, model, "de", "sw") > 0.9


def test_the_held_out_bound_is_reported_each_epoch_and_rises(toy_world):
    reports = []
    train(toy_world.parallel(1500), **SMALL, on_epoch=lambda *report: reports.append(report))
    assert [report[:2] for report in reports] == [(1, 3), (2, 3), (3, 3)]
    assert reports[0][2] < reports[-1][2] < 0


def test_the_seed_decides_the_model(toy_world):
    one, same, other = (train(toy_world.parallel(200), **SMALL, seed=seed).fingerprint for seed in (1, 1, 2))
    assert one == same != other


@pytest.mark.parametrize("stop_at", [0.4, 0.6])
def test_a_resumed_run_ends_as_an_unbroken_one(toy_world, tmp_path, monkeypatch, stop_at):
    monkeypatch.setattr(store, "_BLOCKS_A_POOL", 5)
    monkeypatch.setattr(run, "_CHECKPOINT_SECONDS", 0)
    text, resumed_at = toy_world.parallel(300), []

    def interrupt(stage, done, total):
        if stage == "Training" and done > stop_at * total:
            raise KeyboardInterrupt

    def note(stage, done, total):
        if stage == "Training":
            resumed_at.append(done / total)

    with pytest.raises(KeyboardInterrupt):
        train(text, **SMALL, checkpoint=tmp_path, progress=interrupt)
    with pytest.raises(MBayError, match="other text or settings"):
        train(text, **SMALL, seed=5, checkpoint=tmp_path)
    assert (
        train(text, **SMALL, checkpoint=tmp_path, progress=note).fingerprint
        == train(text, **SMALL).fingerprint
    )
    assert stop_at - 1 / 6 < resumed_at[0] <= stop_at


def test_a_sentence_held_out_in_one_file_is_held_out_in_all(toy_world):
    text = toy_world.parallel(1000)
    one, other = (ParallelStore([text[["en", code]]]) for code in ("de", "fr"))
    both = ParallelStore([text[["en", "de"]], text[["fr", "en"]]])
    assert 0 < one.held_out().shape[0] == other.held_out().shape[0] == 1000 - one.rows
    assert both.tally("en")[0] == one.tally("en")[0] + one.tally("en")[0]
    assert sum(pool.counts.sum() for pool in both.pools(np.random.default_rng(0))) == both.rows * 24


def test_extending_follows_a_chain_and_leaves_the_known_languages_alone(toy_world, toy_model):
    before = {code: toy_model.lexicon[code].rows.copy() for code in toy_model.languages}
    text = [toy_world.parallel(600, ["en", "sw"]), toy_world.parallel(600, ["sw", "fi"], seed=1)]
    extended = extend(toy_model, text, ["Finnish", "sw"])
    assert toy_model.languages == ("en", "de", "fr")
    assert all(np.array_equal(extended.lexicon[code].rows, rows) for code, rows in before.items())
    texts = toy_world.documents(2, "de")["text"]
    assert np.array_equal(extended.infer(texts, "de").mean, toy_model.infer(texts, "de").mean)
    assert transfer_accuracy(toy_world, extended, "fr", "sw") > 0.9
    assert transfer_accuracy(toy_world, extended, "fr", "fi") > 0.9


def test_a_lopsided_parallel_text_still_carries_every_label(toy_world, toy_model):
    text = toy_world.parallel(2400, ["en", "sw"])
    sports = text["en"].str.contains("|".join(toy_world.words("sports", "en")))
    extended = extend(toy_model, text[sports | (text.index < 600)], ["sw"])
    assert transfer_accuracy(toy_world, extended, "en", "sw") > 0.9


@pytest.mark.parametrize(
    ("columns", "languages", "cause"),
    [
        (["sw", "fi"], ["sw", "fi"], "from sw, fi to one of en, de, fr"),
        (["en", "sw"], ["sw", "fi"], "has no fi"),
        (["en", "de"], ["de"], "already has de"),
        (["en", "sw"], ["Elvish!"], "'Elvish!' is not a language"),
    ],
)
def test_extending_refuses_by_name(toy_world, toy_model, columns, languages, cause):
    with pytest.raises(MBayError, match=cause):
        extend(toy_model, toy_world.parallel(50, columns), languages)


def test_training_refuses_what_cannot_work(toy_world):
    islands = [toy_world.parallel(90, ["en", "de"]), toy_world.parallel(50, ["sw", "fi"])]
    with pytest.raises(MBayError, match="from sw, fi to en"):
        train(islands, **SMALL)
    with pytest.raises(MBayError, match="at least two languages"):
        train(islands, ["en"])
    with pytest.raises(MBayError, match="too short"):
        train(pd.DataFrame({"en": ["one word"], "de": ["ein Wort"]}))
    with pytest.raises(MBayError, match="no rows with words in two"), pytest.warns(match="1 rows have words"):
        train(pd.DataFrame({"en": ["one word"], "de": [""]}))
    with pytest.raises(MBayError, match="Unknown device"):
        train(islands, device="tpu")
