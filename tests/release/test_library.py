"""A program written against the release 1a8d341. Later versions may offer more, but must still run it."""

import ast
import inspect
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import mbay_core
from mbay_core import Classifier, Corpus, MBayError, Model, Posteriors, Topics, extend, read_corpus, train

SIGNATURES = (Path(__file__).with_name("fixtures") / "signatures.txt").read_text().splitlines()
CORPUS_COLUMNS = ["id", "source", "text", "language", "label", "split", "note", "date"]
TOPIC_COLUMNS = {"language", "topic", "probability", "second_topic", "second_probability", "note"}
FIELDS = ["mean", "variance", "language", "language_confidence", "tokens", "coverage", "note"]
STARTER_LANGUAGES = "ar bn de en es fr gu hi it ja kn ko ml mr nl or pa pl pt ru ta te tr uk zh"


def check_accepts(function, recorded):
    """Every call that the recorded signature allowed must bind to `function`, with the same meaning."""
    old = ast.parse(f"def f{recorded}: ...").body[0].args
    now = inspect.signature(function).parameters.copy()
    now.pop("self", None)
    kinds = {parameter.kind.name for parameter in now.values()}
    positional = [name for name, p in now.items() if p.kind is p.POSITIONAL_OR_KEYWORD]
    old_positional, old_keywords = [a.arg for a in old.args], [a.arg for a in old.kwonlyargs]
    assert positional[: len(old_positional)] == old_positional
    assert "POSITIONAL_ONLY" not in kinds
    for name in old_keywords:
        assert name in positional or (name in now and now[name].kind.name == "KEYWORD_ONLY"), name
    assert not old.vararg or ("VAR_POSITIONAL" in kinds and positional == old_positional)
    assert not old.kwarg or "VAR_KEYWORD" in kinds
    old_required = old_positional[: len(old_positional) - len(old.defaults)]
    old_required += [name for name, default in zip(old_keywords, old.kw_defaults, strict=True) if not default]
    required = {name for name, p in now.items() if p.default is p.empty and "VAR" not in p.kind.name}
    assert required <= set(old_required)


@pytest.mark.parametrize("line", SIGNATURES, ids=lambda line: line.partition("(")[0])
def test_recorded_signatures_are_accepted(line):
    name, bracket, arguments = line.partition("(")
    assert name.partition(".")[0] in mbay_core.__all__
    found = reduce(getattr, name.split("."), mbay_core)
    if bracket:
        check_accepts(found, bracket + arguments)


def test_the_signature_check_allows_additions_and_nothing_else():
    recorded = "(a, b=..., *, c=...)"
    check_accepts(lambda a, b=0, d=0, *, e=0, c=0: None, recorded)
    for broken in (
        lambda a, *, c=0: None,
        lambda a, d=0, b=0, *, c=0: None,
        lambda a, *, b=0, c=0: None,
        lambda a, b, *, c=0: None,
        lambda a, b=0, *, renamed=0: None,
        lambda a, b=0, *, c=0, d: None,
    ):
        with pytest.raises(AssertionError):
            check_accepts(broken, recorded)


class Calls:
    """A callback that keeps what it was called with."""

    def __init__(self):
        self.seen = []

    def __call__(self, *arguments):
        self.seen.append(arguments)

    def are_progress(self):
        return self.seen and all(isinstance(s, str) and min(done, total) >= 0 for s, done, total in self.seen)


@pytest.fixture(scope="module")
def corpus(toy_world):
    """The four subjects in turn, in English and then in German; the last document is empty."""
    table = pd.concat([toy_world.documents(15, code) for code in ("en", "de")], ignore_index=True)
    table.loc[len(table)] = ["", "en", ""]
    return Corpus.from_table(table)


@pytest.fixture(scope="module")
def posteriors(toy_model, corpus):
    return toy_model.infer(corpus)


@pytest.fixture(scope="module")
def labels(corpus):
    return corpus.table["label"].to_numpy(dtype=object)


@pytest.fixture(scope="module")
def topics(toy_model, corpus, posteriors):
    return Topics.fit(toy_model, corpus, 4, posteriors=posteriors)


ENGLISH, GERMAN = slice(0, 60), slice(60, 120)


def test_errors_are_value_errors(tmp_path):
    assert issubclass(MBayError, ValueError)
    with pytest.raises(MBayError):
        read_corpus(tmp_path / "missing.csv")
    with pytest.raises(MBayError):
        Model.load(tmp_path / "missing")


def test_corpus():
    corpus = Corpus.from_table(table=pd.DataFrame({"text": ["Good food", ""], "shop": ["a", "b"]}))

    assert list(corpus.table.columns[:8]) == CORPUS_COLUMNS
    assert corpus.table["id"].tolist() == ["1", "2"]
    assert corpus.table["note"].ne("").tolist() == [False, True]
    assert corpus.table["date"].isna().all()
    assert (len(corpus), corpus.metadata_columns, corpus.warnings) == (2, ["shop"], ())
    assert Corpus(corpus.table, ("odd",)).warnings == ("odd",)


def test_reading_a_table_as_told(tmp_path):
    path = tmp_path / "survey.csv"
    lines = ["Title", "a;b;c;d;e;f;g;h", '007;de;food;03/05/24;train;"Süß; gut";Kaffee;north']
    path.write_bytes("\n".join(lines).encode("cp1252"))
    roles = {"id": "a", "language": "b", "label": "c", "date": "d", "split": "e"}
    options = {f"{role}_column": column for role, column in roles.items()}
    options |= {"encoding": "cp1252", "delimiter": ";", "quotes": "wrap", "header_row": 2}

    joined = read_corpus(str(path), text_column=["f", "g"], date_order="dmy", **options)
    apart = read_corpus([path], text_column=["f", "g"], keep_apart=True, date_order="mdy", **options)

    [row] = joined.table.to_dict("records")
    assert [row[role] for role in roles] == ["007", "de", "food", pd.Timestamp("2024-05-03"), "train"]
    assert row["text"].split() == ["Süß;", "gut", "Kaffee"]
    assert "survey.csv" in row["source"] and row["h"] == "north"
    assert apart.table["text"].tolist() == ["Süß; gut", "Kaffee"]
    assert apart.table["date"][0] == pd.Timestamp("2024-03-05")


def test_reading_sheets_folders_and_plain_text(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        for name in ("One", "Two"):
            pd.DataFrame({"text": [f"From sheet {name}"]}).to_excel(book, sheet_name=name, index=False)
    for name in ("food", "sport"):
        (tmp_path / "docs" / name).mkdir(parents=True)
        (tmp_path / "docs" / name / "a.txt").write_text(f"All about {name}\nin two lines\n\nand a third")

    table = read_corpus(tmp_path / "book.xlsx", sheet="Two", text_column="text", language="en").table
    assert table[["text", "language"]].to_numpy().tolist() == [["From sheet Two", "en"]]
    assert read_corpus(tmp_path / "docs", folders="label").table["label"].tolist() == ["food", "sport"]
    assert read_corpus(tmp_path / "docs", folders="ignore").table["label"].tolist() == ["", ""]
    units = ("file", "paragraph", "line")
    assert [len(read_corpus(tmp_path / "docs" / "food" / "a.txt", text_unit=u)) for u in units] == [1, 2, 3]


def test_the_default_model_detects_and_aligns_languages(monkeypatch):
    monkeypatch.delenv("MBAY_MODEL", raising=False)
    model = Model.load()
    texts = [
        "The central bank lowers interest rates to fight the recession.",
        "Die Zentralbank senkt die Zinsen, um die Rezession zu bekämpfen.",
        "Die Mannschaft hat das Fußballspiel mit zwei Toren gewonnen.",
    ]

    found = model.infer(texts)

    assert set(STARTER_LANGUAGES.split()) <= set(model.languages)
    assert found.language.tolist() == ["en", "de", "de"]
    assert ((found.language_confidence > 0) & (found.language_confidence <= 1)).all()
    directions = found.mean / np.linalg.norm(found.mean, axis=1, keepdims=True)
    assert directions[0] @ directions[1] > directions[0] @ directions[2]


def test_a_saved_model_is_the_same_model(toy_model, corpus, posteriors, tmp_path, monkeypatch):
    toy_model.save(path=str(tmp_path / "model"))
    again = Model.load(tmp_path / "model", "cpu", long_documents=None)

    assert isinstance(toy_model, Model) and isinstance(again, Model)
    assert (sorted(again.languages), again.dim) == (["de", "en", "fr"], 8)
    assert isinstance(again.fingerprint, str) and again.fingerprint == toy_model.fingerprint
    np.testing.assert_allclose(again.infer(corpus).mean, posteriors.mean, atol=1e-4)
    monkeypatch.setenv("MBAY_MODEL", str(tmp_path / "model"))
    assert Model.load().fingerprint == toy_model.fingerprint


@pytest.mark.parametrize("inference", ["fast", "converged"])
def test_inference(toy_model, toy_world, inference):
    words, progress = toy_world.words("sports", "de"), Calls()
    texts = [" ".join(words), f"{words[0]} qqqqqq", "", "hej"]

    found = toy_model.infer(texts, ["de", "de", "de", "sv"], inference=inference, progress=progress)

    assert isinstance(found, Posteriors) and progress.are_progress()
    assert found.mean.shape == found.variance.shape == found.shape == (4, toy_model.dim)
    assert found.placed.tolist() == (found.note == "").tolist() == [True, True, False, False]
    assert np.isnan(found.mean[2:]).all() and np.isnan(found.variance[2:]).all()
    assert 0 < found.variance[0].sum() < found.variance[1].sum()
    assert found.language.tolist() == ["de", "de", "de", "sv"]
    assert found.language_confidence[:2].tolist() == [1, 1]
    assert (found.tokens[:2].tolist(), found.coverage[:2].tolist()) == ([20, 2], [1, 0.5])
    ignoring = toy_model.infer(texts[:1], "de", inference=inference, ignore=words[10:])
    shortened = toy_model.infer([" ".join(words[:10])], "de", inference=inference)
    np.testing.assert_allclose(ignoring.mean, shortened.mean, atol=1e-3)


def test_posteriors_index_like_an_array(posteriors):
    rebuilt = Posteriors(*(getattr(posteriors, name) for name in FIELDS))
    joined = Posteriors.concatenate(parts=[rebuilt[:5], rebuilt[5:]])

    for name in FIELDS:
        np.testing.assert_array_equal(getattr(joined, name), getattr(posteriors, name))
    assert (len(posteriors), len(posteriors[3]), len(posteriors[posteriors.placed])) == (121, 1, 120)
    np.testing.assert_array_equal(posteriors[[7, 2]].mean, posteriors.mean[[7, 2]])
    points = Posteriors.from_arrays([[1, 2], [3, 4]])
    assert points.mean.tolist() == [[1, 2], [3, 4]] and not points.variance.any() and points.placed.all()
    full = Posteriors.from_arrays([[1, 2]], [[3, 4]], "en")
    assert (full.variance.tolist(), full.language.tolist()) == ([[3, 4]], ["en"])


def test_train_and_extend(toy_world, tmp_path):
    table = toy_world.parallel(300, ["en", "de", "sw"])
    table.to_csv(tmp_path / "text.tsv", sep="\t", index=False)
    progress, epochs = Calls(), Calls()
    options = {"vocabulary_size": 200, "epochs": 2, "seed": 1}
    options |= {"progress": progress, "on_epoch": epochs, "warn": Calls()}

    small = train(
        table, ["en", "de"], encoder="mbay", dim=6, device="cpu", checkpoint=tmp_path / "a", **options
    )
    large = extend(small, tmp_path / "text.tsv", ["sw"], checkpoint=tmp_path / "b", **options)

    assert (sorted(small.languages), sorted(large.languages)) == (["de", "en"], ["de", "en", "sw"])
    assert small.dim == large.dim == 6 and small.fingerprint != large.fingerprint
    assert progress.are_progress()
    assert [(epoch, total) for epoch, total, _ in epochs.seen] == [(1, 2), (2, 2)] * 2
    texts = table["de"][:5].tolist()
    np.testing.assert_allclose(large.infer(texts, "de").mean, small.infer(texts, "de").mean, atol=1e-5)
    assert large.infer(table["sw"][:5].tolist(), "sw").placed.all()


@pytest.mark.parametrize(
    ("encoder", "options"),
    [
        ("bicvm-add", {"noise": 3}),
        ("bicvm-bi", {"doc": True}),
        ("laser", {"steps": 2, "layers": 1, "piece_dim": 4, "decoder_dim": 4}),
    ],
)
def test_train_other_encoders(toy_world, tmp_path, encoder, options):
    table = toy_world.parallel(120, ["en", "de"], words=6).assign(doc=np.arange(120) // 8)

    train(table, encoder=encoder, dim=4, epochs=1, device="cpu", **options).save(tmp_path / "model")

    found = Model.load(tmp_path / "model").infer(table["de"][:3].tolist(), "de")
    assert found.shape == (3, 4) and found.placed.all() and not found.variance.any()


def test_topics_follow_subjects_across_languages(topics, labels):
    assert topics.numbers == (1, 2, 3, 4)
    assert topics.assignment.shape == topics.probability.shape == (121,)
    assert (topics.assignment[-1], topics.probability[-1]) == (-1, 0)
    overlap = pd.crosstab(labels[:-1], topics.assignment[:-1])
    assert overlap.idxmax(axis=1).nunique() == 4 and overlap.max(axis=1).sum() >= 108

    all_topics, own = topics.probabilities(), np.flatnonzero(topics.assignment > 0)
    assert all_topics.shape == (121, 4) and not all_topics[-1].any()
    assert (all_topics >= 0).all() and (all_topics.sum(axis=1) <= 1.001).all()
    np.testing.assert_allclose(
        all_topics[own, topics.assignment[own] - 1], topics.probability[own], atol=1e-4
    )
    np.testing.assert_allclose(topics.probabilities(rows=[5, 2]), all_topics[[5, 2]], atol=1e-4)
    np.testing.assert_allclose(topics.probabilities(slice(3)), all_topics[:3], atol=1e-4)


def test_tables_of_topics(topics, posteriors):
    documents, summary = topics.documents(), topics.summary(language="de")
    typical = topics.typical(2, among=np.arange(121) >= 20)

    assert set(documents) >= TOPIC_COLUMNS
    assert documents["topic"].fillna(0).tolist() == np.maximum(topics.assignment, 0).tolist()
    assert documents["note"].ne("").tolist() == (topics.assignment <= 0).tolist()
    assert dict(zip(summary["topic"], summary["name"], strict=True)) == topics.names("de")
    assert summary["documents"].tolist() == [(topics.assignment == n).sum() for n in topics.numbers]
    np.testing.assert_allclose(summary["share"], summary["documents"] / 120, atol=1e-3)
    assert summary["stability"].between(0, 1).all()
    assert set(typical["rank"]) == {1, 2} and typical["row"].min() >= 20
    assert topics.assignment[typical["row"]].tolist() == typical["topic"].tolist()
    assert posteriors.language[typical["row"]].tolist() == typical["language"].tolist()


def test_words_and_names_in_any_language(topics, toy_world):
    sports = topics.assignment[3]
    words = topics.words(["de", "fr"], top=3, relevance=0.5)

    assert set(words) >= {"topic", "language", "rank", "word", "weight"}
    assert set(words["topic"]) == set(topics.numbers) and set(words["rank"]) == {1, 2, 3}
    for code in ("de", "fr"):
        own = toy_world.words("sports", code)
        assert words.query("topic == @sports and language == @code")["word"].iloc[0] in own
        assert any(word in topics.names(language=code)[sports].lower() for word in own)
    assert set(topics.words()["language"]) == {"en", "de", "fr"}
    assert set(topics.words("en")["language"]) == {"en"}
    assert topics.names() == topics.names("en")


def test_assigning_other_documents(topics, toy_model, toy_world):
    new = Corpus.from_table(toy_world.documents(1, "fr", seed=3))

    for documents in (new, toy_model.infer(new)):
        table = topics.assign(documents=documents)
        assert set(table) >= TOPIC_COLUMNS
        assert table["topic"].tolist() == topics.assignment[:4].tolist()
    assert topics.assign([""])["topic"].isna().tolist() == [True]


def test_edits_return_new_topics_and_can_be_undone(topics, toy_world):
    before, (business, health) = topics.assignment.copy(), topics.assignment[:2]
    renamed = topics.rename(topic=business, name="Money")
    merged = topics.merge(business, health)
    joint = merged.assignment[0]
    split = merged.split(topic=joint, parts=2)
    seeded = merged.seed(toy_world.words("health", "de"), language="de", name="Care")

    assert renamed.names("de")[business] == "Money" != topics.names("de")[business]
    assert renamed.rename(business, "").names() == topics.names()
    assert len(merged.numbers) == 3 and joint in (business, health)
    assert set(merged.assignment[np.isin(before, [business, health])]) == {joint}
    assert len(split.numbers) == 4 and set(merged.numbers) < set(split.numbers)
    assert split.assignment[0] != split.assignment[1]
    assert len(seeded.numbers) == 4 and seeded.names()[seeded.assignment[1]] == "Care"
    assert seeded.undo().numbers == merged.numbers
    assert split.undo().undo().assignment.tolist() == topics.assignment.tolist() == before.tolist()
    for impossible in (topics.undo, lambda: topics.rename(99, "x")):
        with pytest.raises(MBayError):
            impossible()


def test_every_option_of_finding_topics(toy_model, toy_world, corpus):
    ignored, progress = toy_world.words("sports", "en")[:10], Calls()
    tidying = {"group_copies": True, "drop_footers": True, "ignore": ignored, "paragraphs": True}
    options = {"correct_languages": False, "inference": "converged", "seed": 1, "progress": progress}

    found = Topics.fit(toy_model, corpus, **tidying, **options)

    assert len(found.numbers) > 1 and len(found.documents()) == 121 and progress.are_progress()
    assert found.assign(Corpus.from_table(pd.DataFrame({"text": ignored[:1], "language": "en"})))["note"][0]


def test_topics_of_a_list_of_texts(monkeypatch):
    monkeypatch.delenv("MBAY_MODEL", raising=False)
    demo = read_corpus(Path(__file__).parents[2] / "assets" / "demo.csv").table
    texts = demo.query("language == 'en'")["text"].tolist()

    topics = Topics.fit(model=Model.load(), documents=texts, count=3)

    assert topics.numbers == (1, 2, 3)
    assert topics.assign(texts[:1])["language"].tolist() == ["en"]


@pytest.mark.parametrize("method", ["GLC", "GLCU", "GLCU-P", "LR", "LRU", "LRU-P", "MLP", "AP"])
def test_every_classifier_carries_labels_to_another_language(method, posteriors, labels):
    classifier = Classifier(method, calibrate=False).fit(X=posteriors[ENGLISH], y=labels[ENGLISH])

    assert classifier.score(posteriors[GERMAN], labels[GERMAN]) > 0.8
    assert classifier.accuracy_ is None


def test_classifying_saving_and_loading(toy_model, toy_world, posteriors, labels, tmp_path):
    fitted = Classifier().fit(posteriors[ENGLISH], labels[ENGLISH])
    classifier = fitted.adapted_to(posteriors)
    chances, predicted = classifier.predict_proba(posteriors), classifier.predict(posteriors)
    table = classifier.classify(posteriors, 0.5, always_label=True, probabilities=True)

    assert classifier is not fitted and tuple(classifier.classes_) == toy_world.subjects
    assert 0.8 < classifier.accuracy_ <= 1 and classifier.notes_ == []
    assert chances.shape == (121, 4) and np.isnan(chances[-1]).all()
    np.testing.assert_allclose(chances[:-1].sum(axis=1), 1, atol=1e-4)
    assert predicted.tolist() == [*classifier.classes_[chances[:-1].argmax(axis=1)], ""]
    assert table["label"].tolist() == table["closest"].tolist() == predicted.tolist()
    assert table["language"].tolist() == posteriors.language.tolist()
    assert "sure" in set(table["status"]) <= {"sure", "unsure", "no class", ""} and table["note"].iloc[-1]
    np.testing.assert_allclose(table["probability"], chances.max(axis=1), atol=1e-3)
    np.testing.assert_allclose(table["p(sports)"], chances[:, 3], atol=1e-3)
    assert classifier.score(posteriors[:2], ["business", "wrong"], sample_weight=[3, 1]) == 0.75

    classifier.save(tmp_path / "saved", toy_model, inference="fast")
    again = Classifier.load(str(tmp_path / "saved"), toy_model)
    np.testing.assert_allclose(again.predict_proba(posteriors), chances, atol=1e-4)


def test_a_classifier_is_a_scikit_learn_estimator(posteriors, labels):
    settings = {"centre": False, "self_train": False, "calibrate": False, "label_separator": None, "seed": 3}
    classifier = clone(Classifier("LR", **settings)).set_params(method="GLC")

    for name, value in {"method": "GLC", **settings}.items():
        assert getattr(classifier, name) == classifier.get_params()[name] == value
    assert cross_val_score(classifier, posteriors[ENGLISH], labels[ENGLISH], cv=2).min() > 0.8


def test_several_labels_a_document(posteriors, labels):
    several = np.where(labels == "sports", "fun;sports", labels)

    classifier = Classifier(label_separator=";").fit(posteriors[ENGLISH], several[ENGLISH])

    assert len(classifier.classes_) == 5 and classifier.predict(posteriors[3])[0] == "fun;sports"


def test_classifying_from_names(toy_model, toy_world, posteriors, labels):
    keywords = {subject: toy_world.words(subject, "fr")[:5] for subject in toy_world.subjects}
    names = [words[0] for words in keywords.values()]

    with_keywords = Classifier().fit_names(posteriors, keywords, toy_model, language="fr")
    from_names = Classifier().fit_names(X=posteriors, labels=names, model=toy_model)

    assert with_keywords.score(posteriors[:-1], labels[:-1]) > 0.8
    assert from_names.score(posteriors[:-1], names * 30) > 0.8
