import io
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from mbay_app.analysis import spool as spool_module
from mbay_app.analysis.search import SearchIndex, infer_query, search_spool
from mbay_app.cli.main import cli
from mbay_core import MBayError, Model, Posteriors
from mbay_core.geometry import offsets
from mbay_core.model.language_guess import query_language


@pytest.mark.parametrize("subject", ["health", "politics"])
def test_a_query_finds_its_subject_in_every_language(toy_model, toy_world, corpus, posteriors, subject):
    query = infer_query(toy_model, " ".join(toy_world.words(subject, "de")[:6]), "de", "fast")
    hits = SearchIndex.build(posteriors).matching(query.meaning, 30)
    found = corpus.table.iloc[hits["row"]]
    assert set(found["label"]) == {subject}
    assert found["language"].value_counts().to_dict() == {"en": 10, "de": 10, "fr": 10}
    assert hits["score"].is_monotonic_decreasing


def test_likes_leave_out_the_document_itself_the_unplaced_and_the_filtered(corpus, posteriors):
    index, table = SearchIndex.build(posteriors), corpus.table
    assert sorted(index.like(0, 1000)["row"]) == list(range(1, 120))
    french = table.iloc[index.like(0, 10, (table["language"] == "fr").to_numpy())["row"]]
    assert set(zip(french["language"], french["label"], strict=True)) == {("fr", table["label"][0])}


def test_ties_go_by_input_order_and_a_mean_of_zero_matches_nothing():
    points = Posteriors.from_arrays([[0, 1]] + [[1, 0]] * 9 + [[0, 0]])
    assert SearchIndex.build(points).matching(points[1], 3)["row"].tolist() == [1, 2, 3]
    assert 10 not in SearchIndex.build(points).matching(points[0], 11)["row"].tolist()


def test_one_word_tells_its_language_without_loading_any_weights(toy_model, toy_model_folder, toy_world):
    stored = Model.load(toy_model_folder)
    for model in (toy_model, stored):
        for code in toy_world.languages:
            assert query_language(model, f"{toy_world.words('sports', code)[3].upper()} xyzzy") == code
    assert not stored.lexicon.in_memory


@pytest.mark.parametrize(
    ("query", "text", "marked"),
    [
        ("Zelensky", "ZELENSKYY spoke of Zelensky's plan", ["ZELENSKYY", "Zelensky"]),
        ("A.1", "Fehler a.1, nicht AB1 oder A.12", ["a.1"]),
        ("NBA 湖人", "他是NBA湖人队的, unban", ["NBA", "湖人"]),
        ("„top up“", "Top\u00a0up, stop up, top ups, up top", ["Top\u00a0up"]),
        ('"(ü"', "fehler (Ü)", ["(Ü"]),
    ],
)
def test_terms_are_found_as_words_in_any_case_and_are_not_patterns(toy_model, query, text, marked):
    read = infer_query(toy_model, query, "en", "fast")
    assert [text[start:end] for start, end in read.spans(text)] == marked
    assert read.found_in(pd.Series([text, "other"])).all(axis=1).tolist() == [True, False]


def test_a_code_comes_first_and_a_quoted_phrase_is_required(toy_model, toy_world, corpus, posteriors):
    texts, index = corpus.table["text"].copy(), SearchIndex.build(posteriors)
    rows = [*np.flatnonzero(corpus.table["label"] == "health")[:2], len(texts) - 1]  # the last is not placed
    texts.iloc[rows] += " error E-1042"
    sports = toy_world.words("sports", "en")[0]

    def hits(query):
        read = infer_query(toy_model, query, "en", "fast")
        return index.matching(read.meaning, 10, exactness=read.exactness(read.found_in(texts)))[
            "row"
        ].tolist()

    assert sorted(hits("e-1042")) == sorted(hits(f'{sports} "error E-1042"')) == rows
    assert len(hits(f"{sports} E-1042")) == 10
    assert hits(f'{sports} "E-1042 error"') == []


def test_nearest_words_are_of_the_same_subject(toy_model, toy_world):
    word = toy_world.words("politics", "en")[0]
    found = toy_model.lexicon.nearest_words(word, "en", top=3)
    assert found["rank"].tolist() == [1, 2, 3] * 2
    for code in ("de", "fr"):
        assert set(found.loc[found["language"] == code, "word"]) < set(toy_world.words("politics", code))
    best = found.query("language == 'fr'")["word"].iloc[0]
    assert toy_model.lexicon.glosses(["xyzzy", word], "en", "fr") == ["", best]
    with pytest.raises(MBayError, match="does not know 'xyzzy' in English"):
        toy_model.lexicon.nearest_words("xyzzy", "en")


@pytest.fixture
def search(corpus, toy_model_folder, tmp_path):
    path = tmp_path / "documents.csv"
    corpus.table[["id", "language", "text"]].to_csv(path, index=False)
    return lambda *more: CliRunner().invoke(
        cli, ["search", *more, str(path), "--model", str(toy_model_folder)]
    )


def test_command_prints_only_csv_and_warns_apart(search, corpus, toy_world):
    result = search(" ".join(toy_world.words("sports", "fr")[:6]), "--top", "25")
    assert result.exit_code == 0
    table = pd.read_csv(io.StringIO(result.stdout))
    assert table.columns.tolist() == ["id", "language", "score", "text", "source"]
    assert corpus.table["label"][table["id"] - 1].tolist() == ["sports"] * 25
    np.testing.assert_array_equal(table["text"], corpus.table["text"][table["id"] - 1])
    assert "as French" in result.stderr
    assert "Skipped 1 of 121 documents: no text" in result.stderr


def test_chunks_on_disk_give_the_hits_of_one_index(toy_model, toy_world, corpus, posteriors, monkeypatch):
    monkeypatch.setattr(spool_module, "_BYTES_IN_MEMORY", 20_000)
    monkeypatch.setattr(offsets, "SETTINGS", offsets.OffsetSettings(sample=25))
    query = infer_query(toy_model, " ".join(toy_world.words("health", "de")[:6]), "de", "fast")
    with closing(spool_module.Spool()) as spool:
        for rows in (slice(start, start + 40) for start in range(0, len(corpus), 40)):
            spool.add(corpus.table[["id", "text"]][rows], posteriors[rows])
        assert spool._file.tell() > 0
        found = search_spool(spool, query, 45, seed=2)
    exactness = query.exactness(query.found_in(corpus.table["text"]))
    expected = SearchIndex.build(posteriors, seed=2).matching(query.meaning, 45, exactness=exactness)
    assert found["text"].tolist() == corpus.table["text"][expected["row"]].tolist()
    np.testing.assert_allclose(found["score"], expected["score"], atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [([" "], "empty"), (["xyzzy"], "no word"), (["word", "--query-language", "Finnish"], "lacks Finnish")],
)
def test_command_says_why_it_cannot_search(search, arguments, cause):
    result = search(*arguments)
    assert isinstance(result.exception, MBayError)
    assert cause in str(result.exception)
    assert result.stdout == ""
