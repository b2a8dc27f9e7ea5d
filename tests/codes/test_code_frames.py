"""A codebook on its way in and out."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from mbay_core import MBayError, Topics
from mbay_core.io import Upload, xlsx_bytes
from mbay_core.topics import SharedCodebook, name_offers, offers_for_misfits
from tests.codes.guests import as_corpus, guests, rows_about, rows_by_code

CLEAN = [
    ["Service", "Café", "coffee, tea"],
    ["Service", "Staff", "staff, waiter"],
    ["Car", "=Park", "garage"],
]


def read(content, name="codes.csv"):
    content = content.encode() if isinstance(content, str) else content
    return SharedCodebook.read(Upload(name, content), None, lambda warning: None).table


def test_keywords_code_answers_in_both_languages_and_force_nothing(coded, answers):
    for code, rows in rows_by_code(coded).items():
        assert len(rows ^ rows_about(answers, code)) <= 0.1 * len(rows), code
    assert set(coded.assignment[answers["label"] == "Pool"]) == {0}
    assert coded.names(level="theme") == {1: "Service", 2: "Parking"}
    for own in coded.codes(tone=True).itertuples():
        passage = answers["text"][own.row][own.start : own.end]
        assert "." not in passage[:-1] and 0.4 <= own.probability <= 1
        assert own.tone == "negative" or "rude" not in passage


def test_what_fits_no_code_is_offered_and_adding_it_changes_no_code(coded, answers):
    offers = offers_for_misfits(coded)
    pool = offers[["pool" in name.lower() for name in name_offers(coded, offers, "en")].index(True)].topics
    *before, added = rows_by_code(pool).values()
    assert before == list(rows_by_code(coded).values())
    assert len(added & rows_about(answers, "Pool")) > 0.7 * max(len(added), len(rows_about(answers, "Pool")))


def test_keywords_can_be_in_another_language_in_each_row(starter, answers):
    sheet = pd.DataFrame(
        {"code": ["Breakfast", "Parking"], "keywords": ["desayuno, café", "парковка, гараж"]}
    )
    for code, rows in rows_by_code(Topics.from_codebook(starter, as_corpus(answers), sheet)).items():
        assert len(rows & rows_about(answers, code)) > 0.7 * max(len(rows), len(rows_about(answers, code)))


@pytest.mark.parametrize(
    "content",
    [
        'theme,code,keywords\nService,Café,"coffee, tea"\nService,Staff,"staff, waiter"\n'
        "Car,'=Park,garage\n",
        "Theme,Code,Keywords\nService,Café,coffee, tea\nService,Staff,staff, waiter\nCar,=Park,garage",
        "Ours\r\n\r\ntheme;code;keyword;\r\nService;Café;coffee, tea;\r\n;Staff;staff, waiter;\r\n"
        "Car;=Park;garage;\r\n;;;\r\n".encode("cp1252"),
        "theme\tcode\tkeywords\nService\t\t\n\tCafé \tcoffee, tea\n\tStaff\tstaff, waiter\n"
        "Car\t=Park\tgarage".encode("utf-16"),
        xlsx_bytes(
            {
                "About": pd.DataFrame({"a": [1]}),
                "B": pd.DataFrame(CLEAN, columns=["theme", "code", "keywords"]),
            }
        ),
    ],
    ids=["clean", "typed", "German Excel", "headings", "second sheet"],
)
def test_a_sheet_reads_the_same_however_it_was_saved(content):
    assert read(content)[["theme", "code", "keywords"]].values.tolist() == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "code,keywords\nPrice,cost\n\nStaff,staff\n price ,cheap",
            "Row 5 repeats the code 'price' of row 2",
        ),
        ("theme,code,keywords\nA,Price,cost\nA,,staff", "code is empty in row 3"),
        ("theme,code,keywords\nA,,\nB,Price,cost", "code is empty in row 2"),
        ("name,words\nPrice,cost", "No column is headed 'code'"),
        ("code,keywords\n", "this one has 0"),
    ],
)
def test_a_faulty_sheet_is_refused_by_its_row(content, message):
    with pytest.raises(MBayError, match=f"codes.csv: .*{message}"):
        read(content)


def test_keywords_may_fill_several_cells_or_hold_the_word_code():
    assert read("code,keywords,,\nCamera,camera,photos,")["keywords"].tolist() == ["camera,photos"]
    assert read("code;keywords\nLock;pin, code, unlock\nPrice;cost, cheap")["code"].tolist() == [
        "Lock",
        "Price",
    ]


def test_phrases_stay_whole_and_a_code_for_nothing_takes_only_such_answers(starter):
    texts = ["Nothing.", "n/a", "Nothing works in the room", "The staff were rude", "a red line appeared"]
    sheet = pd.DataFrame({"code": ["None", "N/A", "Value"], "keywords": ["nothing", "", "value for money"]})
    topics = Topics.from_codebook(starter, texts, sheet, warn=lambda warning: None)
    assert topics.assignment.tolist() == [1, 2, 0, 0, 0]
    assert topics.code_frame()["keywords"].tolist() == ["nothing", "N/A", "value for money"]


def test_a_row_that_is_typed_over_is_a_new_code(coded):
    frame = coded.code_frame()
    frame.loc[0, ["code", "keywords"]] = "Pool", "pool"
    with pytest.warns(UserWarning, match="keeps nothing of 'Breakfast'"):
        assert 1 not in coded.with_codes(frame).numbers


def test_unknown_and_missing_keywords_are_named_by_their_row(starter, answers, tmp_path):
    corpus, said = as_corpus(answers.assign(text=answers["text"].str.replace("Pool", "Xqzjw"))), []
    (path := tmp_path / "codes.csv").write_text("code,keywords\nParking,\nBrand,xqzjw\nStaff,staff;vvqqk")
    rows = rows_by_code(Topics.from_codebook(starter, corpus, path, warn=said.append))
    assert [line.split(",")[0] for line in said] == ["Row 2", "Row 3", "Row 4"] and "'vvqqk'" in said[2]
    assert rows["Brand"] == set(answers.index[answers["text"].str.contains("Pool")]) and rows["Parking"]
    path.write_text("code,keywords\nStaff,staff\nTypo,vvqqk")
    with pytest.raises(MBayError, match="Row 3, 'Typo': the model does not know 'vvqqk'"):
        Topics.from_codebook(starter, corpus, path)


def test_an_edited_frame_renames_moves_adds_and_deletes_as_one_edit(coded, answers):
    frame, before = coded.code_frame(), rows_by_code(coded)
    assert coded.with_codes(frame) is coded
    frame.loc[1, ["theme", "code"]] = "Parking", "People"
    frame.loc[3] = None, "Leisure", "Pool", "pool, swimming"
    edited = coded.with_codes(frame.drop(0))
    assert edited.code_frame()[["number", "theme", "code"]].values.tolist() == [
        [2, "Parking", "People"],
        [3, "Parking", "Parking"],
        [5, "Leisure", "Pool"],
    ]
    after = rows_by_code(edited)
    assert (after["People"], after["Parking"]) == (before["Staff"], before["Parking"])
    assert len(after["Pool"] ^ rows_about(answers, "Pool")) <= 3
    assert rows_by_code(edited.undo()) == before
    with pytest.raises(MBayError, match="nothing to undo"):
        coded.undo()


def test_a_keyword_that_is_added_to_a_found_topic_widens_it(found, answers):
    frame, before = found.code_frame(), rows_by_code(found)
    row = int((~frame["keywords"].str.contains("pool")).idxmax())
    frame.loc[row, "keywords"] += ", swimming pool"
    code, after = frame["code"][row], rows_by_code(found.with_codes(frame))
    assert after.pop(code) >= before.pop(code) | set(answers.index[answers["text"].str.contains("swimming")])
    assert list(after.values()) == list(before.values())


def test_a_saved_codebook_gives_the_same_codes_and_follows_edits_of_its_sheet(
    found, starter, answers, tmp_path
):
    taught = found.correct(0, 1, 1 not in found.codes().query("row == 0")["topic"].values).delete(2)
    taught.save_codebook(folder := tmp_path / "codebook")
    zipped = shutil.make_archive(tmp_path / "zipped", "zip", tmp_path, "codebook")
    for source in (folder, folder / "codebook.csv", zipped):
        pd.testing.assert_frame_equal(
            Topics.from_codebook(starter, taught.corpus, source).codes(), taught.codes()
        )

    sheet = pd.read_csv(folder / "codebook.csv")
    sheet.assign(code=["First", *sheet["code"][1:]])[::-1].to_csv(
        folder / "codebook.csv", index=False, sep=";"
    )
    later = as_corpus(guests(12, seed=5))
    renamed = Topics.from_codebook(starter, later, folder)
    assert renamed.names()[sheet["number"][0]] == "First"
    assert renamed.documents()["topic"].equals(taught.assign(later)["topic"])


def test_a_copy_of_the_sheet_uses_what_was_learned_or_says_that_it_cannot(coded, starter, tmp_path):
    coded.save_codebook(folder := tmp_path / "codebook")
    beside, away = (shutil.copy(folder / "codebook.csv", own / "second.csv") for own in (folder, tmp_path))
    assert SharedCodebook.read(beside, starter, pytest.fail).steps
    for source, message in ((folder, "not second.csv"), (away, "Only the keywords")):
        SharedCodebook.read(source, starter, (said := []).append)
        assert message in said[0]


def test_a_saved_codebook_holds_no_text(coded, answers, tmp_path):
    coded.learn(as_corpus(guests(20, 7, ("Breakfast", "Staff", "Parking")))).save_codebook(tmp_path)
    held = "".join(pd.read_parquet(path).to_csv() for path in tmp_path.glob("*.parquet"))
    held += "".join(path.read_bytes().decode("latin-1") for path in tmp_path.iterdir())
    assert "garage" in held and "monday" not in held.lower() and "montag" not in held.lower()


def test_under_another_model_the_keywords_serve_with_a_warning(coded, toy_model, toy_world, tmp_path):
    coded.save_codebook(tmp_path)
    (tmp_path / "codebook.csv").write_text(f"code,keywords\nSport,{toy_world.words('sports', 'en')[0]}")
    with pytest.warns(UserWarning, match="another model"):
        topics = Topics.from_codebook(toy_model, as_corpus(toy_world.documents(10, "en")), tmp_path)
    assert topics.names() == {1: "Sport"}


def test_a_stored_codebook_of_format_1_opens(starter):
    """Never make the fixture again. Under a later starter its keywords serve."""
    folder, said = Path(__file__).parents[1] / "release" / "fixtures" / "codebook", []
    texts = ["The staff were rude to us.", "The garage was always full.", "We swam in the pool every day."]
    rows = rows_by_code(Topics.from_codebook(starter, texts, folder, warn=said.append))
    assert rows == {"Staff": {0}, "Parking": {1} if said else {1, 2}}
