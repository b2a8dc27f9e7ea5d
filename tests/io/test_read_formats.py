import json
import sys
from pathlib import Path

import pandas as pd
import pytest

from mbay_core import MBayError, read_corpus
from tests.io.samples import (
    HEADER,
    ROWS,
    TEXTS,
    docx,
    ods,
    odt,
    pdf,
    pptx,
    put,
    read,
    rows_of,
    rtf,
    texts_of,
    warned,
    workbook,
    zipped,
)

FRAME = pd.DataFrame(ROWS, columns=HEADER)
RECORDS = FRAME.to_dict("records")
TABLES = {
    "a.xlsx": workbook(Posts=[HEADER, *ROWS]),
    "offset.xlsx": workbook(Posts=[[], ["", "Spring posts"], [], *(["", *row] for row in [HEADER, *ROWS])]),
    "cover.xlsx": workbook(About=[["These are the posts of last spring."]], Posts=[HEADER, *ROWS]),
    "misnamed.csv": workbook(Posts=[HEADER, *ROWS]),
    "a.ods": ods([HEADER, *ROWS]),
    "a.parquet": FRAME.to_parquet(),
    "a.jsonl": FRAME.to_json(orient="records", lines=True),
    "lines.json": FRAME.to_json(orient="records", lines=True),
    "array.jsonl": json.dumps(RECORDS, indent=1),
    "end to end.json": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "api.json": json.dumps({"message": "ok", "errors": [], "data": RECORDS}),
    "deeper.json": json.dumps({"took": 3, "hits": {"total": 5, "hits": RECORDS}}),
    "rows.json": json.dumps([HEADER, *ROWS]),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    **{
        f"{form}.json": FRAME.to_json(orient=form)
        for form in ("records", "columns", "index", "split", "table")
    },
}


@pytest.mark.parametrize("name", TABLES)
def test_every_table_format_gives_the_same_documents(tmp_path, name):
    assert rows_of(read(tmp_path, name, TABLES[name])) == ROWS


def test_the_old_excel_format():
    corpus = read_corpus(Path(__file__).with_name("fixtures") / "excel97.xls")
    assert rows_of(corpus, ["id", "text", "date"]) == [
        ["007", "Größe zählt im Sommer nicht.", pd.Timestamp("2024-03-05")]
    ]


def test_sheets_can_be_chosen_and_those_left_out_are_named(tmp_path):
    path = put(tmp_path, "a.xlsx", workbook(May=[HEADER, *ROWS[:2]], June=[HEADER, *ROWS[2:]]))
    assert rows_of(corpus := read_corpus(path)) == ROWS[:2]
    assert warned(corpus, "not 'June'")
    assert rows_of(read_corpus(path, sheet="june")) == rows_of(read_corpus(path, sheet="2")) == ROWS[2:]
    assert read_corpus(path, sheet="all").table["source"].unique().tolist() == [
        "a.xlsx [May]",
        "a.xlsx [June]",
    ]
    with pytest.raises(MBayError, match=r"no sheet 'July'\. Its sheets are 'May', 'June'"):
        read_corpus(path, sheet="July")


def test_a_workbooks_rows_keep_their_numbers_and_whole_numbers_stay_whole(tmp_path):
    content = workbook(Posts=[[], [], ["first", "second"], [12, TEXTS[0]]])
    assert rows_of(read(tmp_path, "a.xlsx", content, header_row=3, id_column="first"), ["id"]) == [["12"]]


def test_json_keeps_long_ids_nested_fields_and_half_an_emoji(tmp_path):
    line = (
        '{"id": 1765000000000000123, "text": "We won \\ud83d", "user": {"name": "Ann"}, "tags": ["a", "b"]}'
    )
    corpus = read(tmp_path, "a.jsonl", line)
    assert rows_of(corpus, ["id", "text", "user.name", "tags"]) == [
        ["1765000000000000123", "We won ?", "Ann", "a, b"]
    ]


def test_one_json_record_is_not_mistaken_for_its_list_of_tags(tmp_path):
    assert (
        texts_of(read(tmp_path, "a.json", json.dumps({"story": TEXTS[0], "tags": ["a", "b"]}))) == TEXTS[:1]
    )


def test_a_broken_json_line_keeps_its_row(tmp_path):
    corpus = read(tmp_path, "a.jsonl", '{"text": "One day"}\n{"text": "cut\n{"text": "Another day"}\n')
    assert texts_of(corpus) == ["One day", "", "Another day"]
    assert corpus.table["note"][1].startswith("line 2 is not valid JSON")


@pytest.mark.parametrize("key", ["label", "Label"])
def test_a_key_that_first_appears_far_down_is_found(tmp_path, key):
    lines = '{"text": "The team won."}\n' * 20_001 + f'{{"text": "Rates rose.", "{key}": "money"}}\n'
    assert read(tmp_path, "a.jsonl", lines).table["label"].tolist()[-2:] == ["", "money"]


def test_parquet_types_become_text(tmp_path):
    when = pd.Timestamp("2024-03-05 00:30", tz="Europe/Berlin")
    columns = {
        "id": [7],
        "text": TEXTS[:1],
        "label": pd.Categorical(["a"]),
        "date": [when],
        "vector": [[0.5]],
    }
    corpus = read(tmp_path, "a.parquet", pd.DataFrame({**columns, "user": [{"name": "Ann"}]}).to_parquet())
    assert rows_of(corpus, ["id", "label", "date", "user.name"]) == [
        ["7", "a", when.tz_localize(None), "Ann"]
    ]
    assert warned(corpus, "'vector'")


DOCUMENTS = {
    "a.md": "---\nlayout: post\n---\n# Größe\n\nRates **ro**se & [fell](https://example.org/x).",
    "a.html": "<style>p{}</style><nav>Home</nav><h1>Gr&ouml;ße</h1>"
    "<p>Rates <b>ro</b>se\n&amp; fell.<script>x</script>",
    "old.htm": '<meta charset="iso-8859-1"><h1>Größe</h1>Rates rose &amp; fell.'.encode("cp1252"),
    "a.rtf": rtf("Größe", "Rates rose & fell."),
    "a.odt": odt(
        "Größe<office:annotation><text:p>A remark</text:p></office:annotation>",
        "Rates<text:s/><text:span>ro</text:span>se &amp; fell.",
    ),
    "a.pptx": pptx("Größe", "Rates rose &amp; fell."),
    "a.pdf": pdf("Größe", "Rates rose & fell."),
    "a.docx": docx("Größe", table=["Rates rose & fell."]),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_document_file_gives_its_visible_text(tmp_path, name):
    assert rows_of(read(tmp_path, name, DOCUMENTS[name]), ["id", "text"]) == [
        [name, "Größe\nRates rose & fell."]
    ]


def test_a_pdf_joins_hyphenated_words_and_names_pages_without_text(tmp_path):
    corpus = read(tmp_path, "a.pdf", pdf("The govern-\nment fell.", ""))
    assert texts_of(corpus) == ["The government fell."]
    assert warned(corpus, "scanned (2)")


def test_a_text_file_by_itself_holds_a_document_a_line_or_a_paragraph(tmp_path):
    assert texts_of(read(tmp_path, "a.txt", "\r\n".join(TEXTS))) == TEXTS
    paragraphs = [f"{text}\nAnd so on." for text in TEXTS]
    assert texts_of(read(tmp_path, "a.txt", "\n\n".join(paragraphs))) == paragraphs
    assert texts_of(read(tmp_path, "a.txt", "\n".join(TEXTS), text_unit="file")) == ["\n".join(TEXTS)]
    assert texts_of(read(tmp_path, "a.txt", "Review\nDate\nHello")) == ["Review", "Date", "Hello"]


BROKEN = {
    "scan.pdf": (pdf(""), "scanned"),
    "locked.pdf": (pdf("Secret", password=True), "password"),
    "cut.pdf": (pdf("Some words")[:90], "damaged"),
    "cut.docx": (docx("Some words")[:900], "damaged"),
    "locked.docx": (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
    "noise.txt": (bytes(range(256)), "binary"),
    "empty.txt": (b"", "empty"),
    "cut.xlsx": (TABLES["a.xlsx"][:900], "damaged"),
    "cut.parquet": (TABLES["a.parquet"][:900], "damaged"),
    "cut.sav": (b"$FL2@(#) SPSS DATA FILE", "damaged"),
    "cut.json": ('[{"text": "Some', "not valid JSON"),
    "cut.zip": (zipped({"a.txt": "Some words"})[:40], "damaged"),
}


def test_broken_files_among_good_ones_are_named_with_their_cause(tmp_path):
    for number in range(50):
        put(tmp_path, f"{number}.pdf", pdf(f"Report number {number}"))
    for name, (content, _) in BROKEN.items():
        put(tmp_path, name, content)
    put(tmp_path, "photo.jpg", b"\xff\xd8")
    corpus = read_corpus(tmp_path)
    assert texts_of(corpus)[:50] == [f"Report number {number}" for number in range(50)]
    assert [name for name, (_, cause) in BROKEN.items() if not warned(corpus, name, cause)] == []
    assert warned(corpus, "photo.jpg")
    notes = dict(rows_of(corpus, ["id", "note"])[50:])
    assert len(notes) == 7
    assert all(BROKEN[name][1] in note for name, note in notes.items())


@pytest.mark.parametrize("as_zip", [False, True])
def test_subfolders_give_languages_and_labels(tmp_path, as_zip):
    files = {
        "news/English/money/1.txt": TEXTS[0],
        "news/English/sport/1.md": TEXTS[2],
        "news/de/sport/1": TEXTS[1],
    }
    files |= {"news/.DS_Store": "x", "__MACOSX/news/._1.txt": "x"}
    for name, text in ({"all.zip": zipped(files)} if as_zip else files).items():
        put(tmp_path, name, text)
    path = tmp_path / "all.zip" if as_zip else tmp_path
    assert rows_of(read_corpus(path), ["source", "language", "label"]) == [
        ["news/English/money/1.txt", "English", "money"],
        ["news/English/sport/1.md", "English", "sport"],
        ["news/de/sport/1", "de", "sport"],
    ]
    assert rows_of(read_corpus(path, folders="ignore"), ["language", "label"]) == [["", ""]] * 3


def test_folders_named_it_and_hr_are_labels_when_the_text_is_english(tmp_path):
    put(tmp_path, "hr/a.txt", TEXTS[0])
    put(tmp_path, "it/a.txt", TEXTS[2])
    assert rows_of(read_corpus(tmp_path), ["language", "label"]) == [["", "hr"], ["", "it"]]
    assert rows_of(read_corpus(tmp_path, folders="language"), ["language", "label"]) == [
        ["hr", ""],
        ["it", ""],
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_a_broken_link_is_named_and_a_link_back_to_the_folder_repeats_nothing(tmp_path):
    put(tmp_path, "a.csv", "text\nThe team won.\n")
    (tmp_path / "gone.csv").symlink_to(tmp_path / "missing.csv")
    (tmp_path / "again").symlink_to(tmp_path)
    corpus = read_corpus(tmp_path)
    assert texts_of(corpus) == ["The team won."]
    assert warned(corpus, "gone.csv", "broken link")


def test_names_in_a_zip_never_reach_the_disk(tmp_path):
    corpus = read(tmp_path, "in/a.zip", zipped({"../out.txt": TEXTS[0], "/<script>.txt": TEXTS[1]}))
    assert corpus.table["source"].tolist() == ["<script>.txt", "out.txt"]
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.zip", "in"]


def test_files_keep_their_order_and_their_own_columns(tmp_path):
    paths = [
        put(tmp_path, "b/x.csv", "text,stars\nThe team won.,5\n"),
        put(tmp_path, "a/x.csv", "Inhalt\nEin Tag\n"),
    ]
    corpus = read_corpus(paths)
    assert rows_of(corpus, ["id", "text", "stars"]) == [["1", "The team won.", "5"], ["1", "Ein Tag", ""]]
    assert corpus.table["source"].nunique() == 2
    with pytest.raises(MBayError, match=r"missing\.csv: There is no such file"):
        read_corpus([*paths, tmp_path / "missing.csv"])
