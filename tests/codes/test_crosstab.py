"""The table, and the files of `mbay code`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from scipy.stats import chi2_contingency
from typer.testing import CliRunner

from mbay_app import Crosstab, save_crosstab
from mbay_app.cli import topic_files
from mbay_app.cli.main import cli
from mbay_core import Corpus, MBayError
from tests.codes.guests import guests
from tests.codes.workbook import assert_is_a_recount, cells_of

LIKE, IMPROVE = "What did you like?", "What should we improve?"


def by_hand(table, codes, by=(), weights=""):
    names = pd.DataFrame({"theme": 1, "theme_name": "All", "code": ["=a", "b"]}, index=[1, 2])
    corpus = Corpus.from_table(table.assign(text=table.get("text", "x")))
    counts, languages = (corpus.table["text"] != "").to_numpy(), np.full(len(table), "en", object)
    return Crosstab(
        corpus, names, pd.DataFrame(codes, columns=["row", "topic"]), counts, languages, by, weights
    )


@pytest.fixture
def run(sheet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MBAY_MODEL", raising=False)
    sheet.to_csv("codes.csv", index=False)

    def run(line):
        return CliRunner().invoke(cli, [*line.split(), "--no-drop-footers"], catch_exceptions=False).stderr

    return run


@pytest.mark.parametrize("hits", [(20, 33), (20, 34), (5, 14), (5, 13), (60, 40)])
def test_letters_follow_the_test_of_two_proportions_and_small_bases_get_none(hits):
    table = pd.DataFrame({"group": ["1"] * 100 + ["2"] * 100 + ["3"] * 29})
    rows = [*range(hits[0]), *range(100, 100 + hits[1]), *range(200, 229)]
    block = by_hand(table, [(row, 1) for row in rows], ("group",)).block("")
    is_clear = chi2_contingency([hits, np.subtract(100, hits)], correction=False).pvalue < 0.05
    rises = hits[1] > hits[0]
    assert block.letters[1].tolist() == ["", "B" * (is_clear and not rises), "A" * (is_clear and rises), ""]
    assert block.columns["small"].tolist() == [False, False, False, True]


def test_uneven_weights_shrink_the_effective_base():
    table = pd.DataFrame({"weight": [9.0] * 4 + [1.0] * 36})
    block = by_hand(table, [(0, 1)], weights="weight").block("")
    assert block.share[1, 0] == 9 / 72 and block.documents[1, 0] == 1
    assert block.columns.loc[0, ["base", "effective", "small"]].tolist() == [40, 72**2 / 360, True]


def test_a_respondent_counts_once_and_only_where_they_answered(tmp_path):
    table = pd.DataFrame(
        {"id": [1, 1, 2, 2, 1, 1], "question": ["p", "q"] * 3, "text": [*"xxx", "", "", "x"]}
    )
    crosstab = by_hand(table, [(0, 1), (0, 2), (1, 1), (5, 2)])
    counts = {own: crosstab.table(own)[["base", "documents"]].values.tolist() for own in crosstab.questions}
    assert counts == {
        "p": [[2, 1], [2, 1], [2, 1]],
        "q": [[2, 2], [2, 1], [2, 1]],
        "Any question": [[3, 2], [3, 1], [3, 2]],
    }
    save_crosstab(crosstab, tmp_path)
    assert (tmp_path / "respondents.csv").read_text("utf-8-sig").splitlines() == [
        "id,source,p: =a,p: b,q: =a,q: b",
        *("1,,1,1,1,0", "2,,0,0,,", "1,,,,0,1"),
    ]
    assert set(cells_of(tmp_path / "crosstab.xlsx")["code"]) == {"Any of its codes", "=a", "b"}


def test_answers_with_ids_of_their_own_are_joined_by_their_respondent():
    table = pd.DataFrame({"id": range(4), "sex": "f", "person": [7, 7, 8, 8], "question": ["p", "q"] * 2})
    assert by_hand(table, [(0, 1)]).shares()["share"].tolist() == [0.5, 0]


def test_files_in_which_nothing_is_coded_get_their_tables_and_are_no_rating(run):
    for year in (2024, 2025):
        guests(8, year, ("Pool",)).to_csv(f"{year}.csv", index=False)
    run("code 2024.csv 2025.csv --codebook codes.csv --out out")
    assert pd.read_csv("out/codes.csv").empty and set(pd.read_csv("out/shares.csv")["share"]) == {0}
    assert not Path("out/ratings.csv").exists()


def test_a_later_file_changes_no_code_of_an_earlier_one(run):
    """The sentence is one guest's own in the first wave, and a banner in the second."""
    banner, first, second = (
        "Please ask our friendly staff about the loyalty scheme.",
        guests(12),
        guests(60, 1),
    )
    first.loc[0, "text"] = f"The garage was full. {banner}"
    first.to_csv("first.csv", index=False)
    second.assign(text=second["text"] + f" {banner}").to_csv("second.csv", index=False)
    for out, files in (("alone", "first.csv"), ("both", "first.csv second.csv")):
        CliRunner().invoke(cli, f"code {files} --codebook codes.csv --out {out}", catch_exceptions=False)
    alone, both = (pd.read_csv(f"{out}/codes.csv") for out in ("alone", "both"))
    assert "loyalty" in "".join(alone["passage"]) and alone.equals(both.query("source == 'first.csv'"))
    assert "loyalty" not in "".join(both.query("source == 'second.csv'")["passage"])


def test_a_label_of_two_answers_is_not_given_to_each(run):
    liked, faulted = guests(60, 1, ("Staff", "Pool")), guests(60, 2, ("Parking", "Breakfast"))
    survey = {LIKE: liked["text"], IMPROVE: faulted["text"], "label": liked["label"] + ";" + faulted["label"]}
    pd.DataFrame(survey).to_csv("survey.csv", index=False)
    run("code survey.csv --codebook codes.csv --train survey.csv --out out")
    assert pd.read_csv("out/codes.csv").groupby("question")["code"].agg(set)[LIKE] == {"Staff"}


def test_the_library_makes_the_table(coded):
    table = Crosstab.of(coded, "language", tone=True).table(tone="negative").query("code == 'Staff'")
    complaints = coded.codes(tone=True).query("topic == 2 and tone == 'negative'")
    assert table["group"].tolist() == ["Total", "English", "German"] and table["documents"].iat[0] == len(
        complaints
    )
    with pytest.raises(MBayError, match="no column 'region'"):
        Crosstab.of(coded, "region")


def test_a_survey_of_two_questions_and_two_waves(run):
    random = np.random.default_rng(0)
    for wave in (1, 2):
        survey = pd.DataFrame(
            {"id": range(90), "date": f"202{wave}-03-01", "rating": random.integers(1, 6, 90)}
        )
        survey[LIKE], survey[IMPROVE] = (guests(90, seed)["text"] for seed in (wave, wave + 5))
        survey.loc[::4, IMPROVE], survey["Would you return?"] = "", ["Yes, surely", "No, never"] * 45
        survey["region"], survey["weight"] = random.choice(["North", "Süd"], 90), random.uniform(0.5, 2, 90)
        survey.to_csv(f"wave{wave}.csv", index=False)
    run("code wave1.csv wave2.csv --codebook codes.csv --by region --by date --weights weight --out out")

    codes, people = pd.read_csv("out/codes.csv"), pd.read_csv("out/respondents.csv")
    assert list(codes)[:5] == ["id", "code", "probability", "passage", "tone"] and codes.notna().all(
        axis=None
    )
    assert set(codes["question"]) == {LIKE, IMPROVE} and len(people) == 180
    cells = assert_is_a_recount("out/crosstab.xlsx", people, "weight")
    assert cells.query("by == ''").groupby("question")["base"].max().to_dict() == {
        LIKE: 180,
        IMPROVE: 134,
        "Any question": 180,
    }
    assert set(cells["group"]) == {"Total", "North", "Süd", "2021", "2022", "wave1.csv", "wave2.csv"}
    complaints = cells_of("out/crosstab.xlsx", "Complaints").query("by == '' and question == @LIKE")
    counted = codes.query("tone == 'negative' and question == @LIKE")["code"].value_counts()
    assert complaints.set_index("code")["respondents"][counted.index].tolist() == counted.tolist()
    shares = pd.read_csv("out/shares.csv").set_index("code")
    assert list(shares)[:4] == ["documents", "share", "low", "high"]
    assert (
        shares["documents"].to_dict()
        == codes.drop_duplicates(["source", "id", "code"])["code"].value_counts().to_dict()
    )

    spss, about = pyreadstat.read_sav("out/respondents.sav")
    assert about.column_labels == list(people) and about.variable_value_labels["q1_code1"] == {
        0: "No",
        1: "Yes",
    }
    assert spss["segment1"].map(about.variable_value_labels["segment1"]).tolist() == people["region"].tolist()
    np.testing.assert_array_equal(spss.iloc[:, -6:], people.iloc[:, -6:])
    for name in ("trends", "ratings", "drivers"):
        assert set(pd.read_csv(f"out/{name}.csv")["code"]) == set(shares.index)


def test_what_is_learned_is_saved_and_a_large_corpus_gets_the_same_codes(run, monkeypatch):
    guests(120).drop(columns="label").to_csv("new.csv", index=False)
    earlier = guests(60, 3)
    earlier.assign(label=earlier["label"].str.replace("Pool", "Parking")).to_csv("old.csv", index=False)
    assert "Warning" not in run("code new.csv --codebook codes.csv --train old.csv --out first")
    monkeypatch.setattr(topic_files, "_SAMPLE", 50)
    monkeypatch.setattr(topic_files, "_CHUNK", 40)
    run("code new.csv --codebook first/codebook --out second --no-quotes")
    first, second = (pd.read_csv(f"{name}/codes.csv") for name in ("first", "second"))
    assert "Parking" in first["code"][first["passage"].str.contains("pool")].values
    pd.testing.assert_frame_equal(first.drop(columns="passage"), second.drop(columns="passage"))
    assert second["passage"].isna().all()


def test_found_topics_code_a_file_and_an_edited_codebook_is_not_overwritten(run):
    guests(120).to_csv("new.csv", index=False)
    for _ in range(2):
        run("topics new.csv --topics 4 --out found")
    run("code new.csv --codebook found/codebook --out out")
    names = pd.read_csv("found/topics.csv").set_index("topic")["name"]
    mentions, codes = pd.read_csv("found/mentions.csv"), pd.read_csv("out/codes.csv")
    assert set(zip(codes["id"], codes["code"], strict=True)) == set(
        zip(mentions["id"], mentions["topic"].map(names), strict=True)
    )
    pd.read_csv("found/codebook/codebook.csv")[1:].to_csv("found/codebook/codebook.csv", index=False)
    with pytest.raises(MBayError, match="holds work of yours"):
        run("topics new.csv --out found")
