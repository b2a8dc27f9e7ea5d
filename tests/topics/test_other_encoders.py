"""Topics, labels and search with a model that gives points and has no word parameters."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

from mbay_app.cli.main import cli
from mbay_app.project.tasks.clustering import topic_parts
from mbay_core import Classifier, Corpus, MBayError, Model, Posteriors, Topics
from mbay_core.io.storage import Store
from mbay_core.model.base import Embedded
from mbay_core.model.language_guess import query_language
from mbay_core.topics import upgrade_topics
from tests.topics.stored import opened


class WordSums(Model):
    """Adds up a vector for each word, as BiCVM does. Without `languages` it tries any text."""

    languages, dim, fingerprint = (), 12, "word sums"

    def __init__(self, world, scale, languages=()):
        random = np.random.default_rng(0)
        self.languages = languages
        self.vectors = {code: {} for code in world.languages}
        for code, own in self.vectors.items():
            for number, subject in enumerate(world.subjects):
                for word in world.words(subject, code):
                    own[word] = scale * (np.eye(self.dim)[number] + random.normal(0.1, 0.3, self.dim))
        self.any_language = {word: vector for own in self.vectors.values() for word, vector in own.items()}

    def save(self, path):
        raise NotImplementedError

    def _embed_batch(self, texts, code, inference, ignore):
        vectors = self.vectors[code] if self.languages else self.any_language
        words = [text.replace(",", " ").split() for text in texts]
        used = [[vectors[word] for word in own if word in vectors and word not in ignore] for own in words]
        tokens, known = np.array([len(own) for own in words]), np.array([len(own) for own in used])
        mean = np.array([sum(own) for own in used if own]).reshape(-1, self.dim)
        return Embedded(known > 0, mean, np.zeros_like(mean), tokens, known / tokens)


@pytest.fixture(params=[(1e-3, ()), (1e3, ("en", "de", "fr"))], ids=["any language", "three languages"])
def model(request, toy_world):
    return WordSums(toy_world, *request.param)


def subjects_of(topics, table):
    return dict(zip(topics.assignment.tolist(), table["label"], strict=False))


def test_words_come_from_the_documents_of_each_language(model, table, toy_world):
    topics = Topics.fit(model, Corpus.from_table(table), 4)
    assert adjusted_rand_score(table["label"], topics.assignment) == 1
    words, subjects = (
        topics.words().groupby(["topic", "language"])["word"].agg(set),
        subjects_of(topics, table),
    )
    assert len(words) == 8
    for (number, code), own in words.items():
        assert len(own) == 10
        assert own <= set(toy_world.words(subjects[number], code))
    assert topics.words("fr").empty
    assert topics.summary()["stability"].min() > 0.9
    with pytest.raises(MBayError, match="lacks"):
        topics.words("not a language")


def test_class_tf_idf_on_a_case_worked_by_hand(toy_world):
    sport, health = (toy_world.words(subject, "de")[0] for subject in ("sports", "health"))
    texts = [f"{sport} und Tor", f"{sport} und Tor Tor", f"{sport} Ball", *[f"{health} und"] * 2]
    corpus = Corpus.from_table(pd.DataFrame({"text": texts, "language": "de"}))
    words = Topics.fit(WordSums(toy_world, 1), corpus, 2).words(relevance=1).query("topic == 1")
    scores = np.array([2 / 3 * np.log(6 / 2), 3 / 3 * np.log(6 / 3), 1 / 3 * np.log(6 / 1)])
    assert words["word"].tolist() == ["Tor", sport, "Ball"]
    np.testing.assert_allclose(words["weight"], scores / scores[0], atol=1e-4)


def test_a_topic_without_documents_in_the_readers_language_is_named_in_its_own(model, table, toy_world):
    table = table[(table["label"] == "sports") == (table["language"] == "de")]
    topics = Topics.fit(model, Corpus.from_table(table), 4)
    for number, subject in subjects_of(topics, table).items():
        code = "de" if subject == "sports" else "en"
        assert set(topics.names("en")[number].lower().split(" and ")) <= set(toy_world._lexicon[code])


def test_stored_topics_keep_their_words_when_documents_are_added(model, table, toy_world):
    topics = Topics.fit(model, Corpus.from_table(table), 4)
    added = pd.concat([toy_world.documents(5, code, seed=1) for code in ("de", "fr")])
    corpus = Corpus.from_table(pd.concat([table, added.assign(text=added["text"] + " Neuwort")]))
    grown = opened(topic_parts(topics), model, corpus)
    pd.testing.assert_frame_equal(grown.words(["de", "en"]), topics.words())
    assert grown.names() == topics.names()


def test_topics_stored_with_their_own_words_still_open(toy_world):
    store = Store(Path(__file__).parent / "fixtures" / "own_words_v1", "topics", 1)
    steps, material = (store.get_bundle(store.read_manifest()[name]) for name in ("steps", "material"))
    texts = ["Tor", "Tor, Ball", "Ball, Tor", "Arzt", "Arzt"]
    model, corpus = WordSums(toy_world, 1), Corpus.from_table(pd.DataFrame({"text": texts}))
    posteriors = Posteriors.from_arrays(np.eye(12)[[3, 3, 3, 1, 1]], language="de")
    topics = opened(upgrade_topics(steps, material, corpus.table["text"]), model, corpus, posteriors)
    assert topics.summary()["terms"].tolist() == ["Tor, Ball", "Arzt"]


def test_keywords_start_a_topic_and_ignored_words_go(model, table, toy_world):
    ignored = toy_world.words("sports", "en")[:15]
    topics = Topics.fit(model, Corpus.from_table(table), 2, ignore=ignored)
    assert not topics.words(top=50)["word"].isin(ignored).any()
    seeded = topics.seed(toy_world.words("health", "fr")[:5])
    assert table["label"][seeded.assignment == 3].tolist() == ["health"] * 40


def test_probabilities_from_names_do_not_depend_on_how_widely_documents_spread(table, toy_world):
    model, names = (
        WordSums(toy_world, 1),
        {name: toy_world.words(name, "en")[:3] for name in toy_world.subjects},
    )
    wide = model.infer(Corpus.from_table(table))
    narrow = replace(wide, mean=wide.mean + 50)
    sure = [
        Classifier().fit_names(X, names, model).predict_proba(X).max(axis=1).mean() for X in (wide, narrow)
    ]
    assert 0.6 < sure[0] < 0.99
    assert sure[1] == pytest.approx(sure[0], abs=0.05)


def test_other_encoders_have_no_word_parameters(model):
    assert model.lexicon is None


def test_a_query_is_read_in_the_language_that_knows_its_words(model, toy_world):
    assert query_language(model, toy_world.words("sports", "fr")[0]) == ("fr" if model.languages else "en")


def test_every_command(model, table, toy_world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Model, "load", lambda *_, **__: model)
    table.to_csv("all.csv", index=False)
    table[table["language"] == "en"].to_csv("english.csv", index=False)

    def run(*arguments):
        return CliRunner().invoke(cli, arguments, catch_exceptions=False).stdout

    names = ",".join(f"{name}: {' '.join(toy_world.words(name, 'fr')[:4])}" for name in toy_world.subjects)
    for way in (["--train", "english.csv"], ["--labels", names]):
        run("classify", "all.csv", *way, "--out", "labels.csv")
        assert pd.read_csv("labels.csv")["label"].tolist() == table["label"].tolist()
    run("transfer", "all.csv", "--classifier", "all", "--splits", "2", "--out", "transfer.csv")
    assert pd.read_csv("transfer.csv")["accuracy"].min() > 0.9
    hits = pd.read_csv(io.StringIO(run("search", " ".join(toy_world.words("health", "fr")[:4]), "all.csv")))
    assert table["label"][hits["id"] - 1].tolist() == ["health"] * 10
    run("topics", "all.csv", "--out", "topics", "--names-in", "French")
    assert set(pd.read_csv("topics/words.csv")["language"]) == {"de", "en"}
    report = (tmp_path / "topics" / "report.html").read_text(encoding="utf-8")
    assert "class TF-IDF" in report
    assert 'class="outline"' not in report
