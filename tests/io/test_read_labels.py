import io
import json

import pandas as pd
import pytest

from mbay_core import Corpus, read_corpus
from tests.io.samples import TEXTS, delimited, put, read, warned

LABELS = [["money"], ["money", "sport"], ["sport"], []]
FRAME = pd.DataFrame({"text": TEXTS, "label": LABELS})


def task(text, labels):
    def annotation(choices, **more):
        return {"result": [{"from_name": "topic", "value": {"choices": choices}}], **more}

    return {
        "data": {"text": text},
        "annotations": [annotation(labels), annotation(["x"], was_cancelled=True)],
    }


def cells(name, write):
    return delimited([["text", name], *zip(TEXTS, map(write, LABELS), strict=True)])


def marks(names, yes, no):
    rows = [
        [text, *(yes if name in row else no for name in ("money", "sport"))]
        for text, row in zip(TEXTS, LABELS, strict=True)
    ]
    return delimited([["text", *names], *rows[:3] * 2, rows[3]])


EXPORTS = {
    "doccano.jsonl": FRAME.to_json(orient="records", lines=True),
    "doccano.csv": cells("label", "#".join),
    "pandas.csv": FRAME.to_csv(index=False),
    "numpy.csv": cells("labels", lambda row: str(row).replace(",", "")),
    "a.parquet": FRAME.to_parquet(),
    "studio.json": json.dumps(list(map(task, TEXTS, LABELS))),
    "studio.csv": cells("kind", lambda row: json.dumps({"choices": row}) if len(row) > 1 else "".join(row)),
    "one-hot.csv": marks(["money", "sport"], 1, 0),
    "prefixed.csv": marks(["label_money", "label_sport"], "TRUE", "FALSE"),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_lists_and_one_hot_columns_give_several_labels(tmp_path, name):
    corpus = read(tmp_path, name, EXPORTS[name])
    assert corpus.table["label"].unique().tolist() == ["money", "money, sport", "sport", ""]
    assert corpus.label_separator == ","


def test_lists_of_one_are_plain_labels(tmp_path):
    tasks = json.dumps([task(TEXTS[0], ["arts, culture"]), task(TEXTS[1], ["sport"])])
    for column in (None, "annotations", "topic"):
        corpus = read(tmp_path, "a.json", tasks, label_column=column)
        assert (corpus.table["label"].tolist(), corpus.label_separator) == (["arts, culture", "sport"], None)


def test_the_separator_is_in_no_label_of_any_file_and_survives_storing(tmp_path):
    plain = put(tmp_path, "a.csv", 'text,label\nA new play opens,"arts, culture"\n')
    corpus = read_corpus([plain, put(tmp_path, "b.jsonl", EXPORTS["doccano.jsonl"])])
    assert corpus.table["label"].tolist()[:3] == ["arts, culture", "money", "money; sport"]
    assert Corpus(pd.read_parquet(io.BytesIO(corpus.table[1:].to_parquet()))).label_separator == ";"


def test_labels_typed_with_a_mark_between_them_get_a_hint(tmp_path):
    corpus = read(tmp_path, "a.csv", cells("label", ";".join))
    assert (corpus.table["label"][1], corpus.label_separator) == ("money;sport", None)
    assert warned(corpus, "';'", "--label-separator")


def test_a_row_of_totals_does_not_hide_one_hot_columns(tmp_path):
    content = EXPORTS["one-hot.csv"] + "Rates fell,1,0\nWe won,0,1\nTotal,5,5\n"
    assert read(tmp_path, "a.csv", content).table["label"][1] == "money, sport"


def test_flags_are_no_labels(tmp_path):
    assert set(read(tmp_path, "a.csv", marks(["verified", "is_reply"], 1, 0)).table["label"]) == {""}
    assert set(read(tmp_path, "a.csv", EXPORTS["one-hot.csv"], label_column="").table["label"]) == {""}


def test_columns_of_ones_and_zeros_are_labels_in_wrapped_json_too(tmp_path):
    rows = [
        {"text": f"The team won game {n}.", "sport": int(n % 3 != 0), "money": int(n % 3 != 1)}
        for n in range(12)
    ]
    plain, wrapped = (read(tmp_path, "a.json", json.dumps(each)).table for each in (rows, {"data": rows}))
    assert wrapped["label"].tolist() == plain["label"].tolist() and wrapped["label"][0] == "money"
