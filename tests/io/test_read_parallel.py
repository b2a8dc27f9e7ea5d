import gzip
import json

import pandas as pd
import pytest

from mbay_core import MBayError
from mbay_core.io.parallel import read_parallel
from tests.io.samples import delimited, put, unquoted, workbook, zipped

SIDES = {
    "en": ['"Come in, she said.', "The trees are green.", "Where is\u2028the station?"],
    "de": ["Komm herein, sagte sie.", "", "Wo ist der Bahnhof?"],
}
PAIRS = list(zip(*SIDES.values(), strict=True))
EN, DE = ("\n".join(lines) + "\n" for lines in SIDES.values())
UNITS = "".join(
    f'<tu><tuv xml:lang="en-GB"><seg><bpt>&lt;b&gt;</bpt>{en}<ept>&lt;/b&gt;</ept></seg></tuv>'
    f'<tuv xml:lang="DE"><note>checked</note><seg><hi>{de}</hi></seg></tuv></tu>'
    for en, de in PAIRS
)
TMX = f'<?xml version="1.0"?><!DOCTYPE tmx SYSTEM "tmx14.dtd"><tmx><body>{UNITS}</body></tmx>'
OPUS = {
    "News.de-en.de": DE,
    "News.de-en.en": EN,
    "News.de-en.ids": "1",
    "News.de-en.xml": "<a/>",
    "README": "Hi",
}
FORMS = {
    "tsv": {"a.tsv": unquoted([["en", "de"], *PAIRS])},
    "names": {
        "a.csv": delimited([["No.", "English", "Deutsch"], *([n, *pair] for n, pair in enumerate(PAIRS))])
    },
    "workbook": {"a.xlsx": workbook(Pairs=[["Our glossary"], ["text_en", "deu_Latn"], *PAIRS])},
    "txt table": {"a.txt": unquoted([["en", "de"], *PAIRS])},
    "jsonl": {"a.jsonl": "\n".join(json.dumps({"translation": {"en": en, "de": de}}) for en, de in PAIRS)},
    "lines": {"corpus.en": EN, "corpus.de": DE.replace("\n", "\r\n").encode("utf-16")},
    "packed lines": {"train.de-en.en.gz": gzip.compress(EN.encode()), "train.de-en.de": DE + "\n"},
    "named lines": {"en.txt": EN.rstrip(), "de.txt": DE},
    "ntrex": {"news-src.eng.txt": EN, "news-ref.deu.txt": DE},
    "opus": {"de-en.txt.zip": zipped(OPUS)},
    "tmx": {"a.tmx": TMX.encode("utf-16")},
}


def sides(paths, languages=None, **more):
    return pd.concat(read_parallel(paths, languages, **more)).to_dict("list")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_pairs(tmp_path, form):
    paths = [put(tmp_path, name, content) for name, content in FORMS[form].items()]
    assert sides(paths) == sides(tmp_path) == SIDES


def test_a_folder_for_each_language(tmp_path):
    put(tmp_path, "en/news.txt", EN)
    put(tmp_path, "de/news.txt", DE)
    assert sides(tmp_path) == SIDES


def test_files_of_unequal_length_are_refused_with_both_counts(tmp_path):
    paths = [put(tmp_path, "a.en", EN), put(tmp_path, "a.de", DE + "Noch eine Zeile.\n")]
    with pytest.raises(MBayError, match=r"a\.en has 3, a\.de has 4"):
        next(read_parallel(paths))


def test_id_is_indonesian_only_if_it_holds_sentences(tmp_path):
    rows = [["doc", "id", "en", "de"], ["d1", "s1", "It rains today.", "Es regnet heute."]]
    assert list(sides(put(tmp_path, "a.tsv", unquoted(rows)))) == ["doc", "en", "de"]
    rows[1][1] = "Hari ini hujan."
    assert sides(put(tmp_path, "a.tsv", unquoted(rows)))["id"] == ["Hari ini hujan."]


def test_only_wanted_languages_are_read(tmp_path):
    put(tmp_path, "a.tsv", "en\tde\tfr\nGood day\tGuten Tag\tBonjour\n")
    put(tmp_path, "b.tsv", "en\tes\nGood day\tBuenos días\n")
    (chunk,) = read_parallel(tmp_path, ["English", "fr"])
    assert (list(chunk.columns), chunk.attrs["source"]) == (["en", "fr"], "a.tsv")


def test_a_row_with_a_stray_tab_is_left_out_and_told(tmp_path):
    warnings = []
    path = put(tmp_path, "a.tsv", "en\tde\nGood\tday\tGuten Tag\nThank you\tDanke\n")
    assert sides(path, warn=warnings.append) == {"en": ["Thank you"], "de": ["Danke"]}
    assert any("line 2" in warning for warning in warnings)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.tsv", "id\ttext\n1\tSome words\n", "at least two languages"),
        ("corpus.en", EN, "corpus.en and corpus.de"),
        ("a.tmx", TMX[:-30], "cut short"),
        ("a.tmx", '<!DOCTYPE tmx [<!ENTITY a "b">]><tmx/>', "entities"),
    ],
)
def test_what_is_no_parallel_text_is_refused(tmp_path, name, content, cause):
    with pytest.raises(MBayError, match=cause):
        list(read_parallel(put(tmp_path, name, content)))


def test_real_parallel_text_is_read_line_for_line(shared_data):
    path = shared_data / "parallel" / "geneval.en-de.tsv.gz"
    header, *rows = (
        line.split("\t") for line in gzip.decompress(path.read_bytes()).decode().split("\n")[:-1]
    )
    assert sides(path) == {name: [row[place].strip() for row in rows] for place, name in enumerate(header)}
