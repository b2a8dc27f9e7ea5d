"""Write, then read, gives the same documents; any bytes give documents or our own error."""

import csv
import gzip
import json
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from mbay_core import MBayError, read_corpus
from mbay_core.io.parallel import read_parallel
from mbay_core.io.sources import Upload
from tests.io.samples import (
    HEADER,
    ROWS,
    delimited,
    docx,
    mail,
    mbox,
    odt,
    pdf,
    pptx,
    rows_of,
    rtf,
    statistics,
    texts_of,
    unquoted,
    warned,
    workbook,
    zipped,
)


def seeded(examples):
    """A failing example is not shrunk, which takes minutes."""
    return settings(
        max_examples=examples, derandomize=True, database=None, deadline=None, phases=[Phase.generate]
    )


def tables(without=""):
    awkward = st.sampled_from([mark for mark in '""",;|\t\n\\ \'=' if mark not in without])
    # Without the letters with which garbled text begins, as that is repaired.
    leads = map(chr, range(0xC2, 0xF5))
    letters = st.characters(categories=["L", "M", "N", "P", "S"], exclude_characters=["\ufffd", *leads])
    cell = st.lists(awkward | letters | st.sampled_from(["null", "NA", "007", " and "]), max_size=12)
    cell = cell.map(lambda pieces: "".join(pieces).strip())
    rows = st.lists(st.tuples(cell, cell), min_size=1, max_size=6)
    return rows.map(lambda rows: [[f"0{number}", *row] for number, row in enumerate(rows)])


COLUMNS = ["id", "text", "language"]


def read_back(name, content):
    return read_corpus(Upload(name, content))


@seeded(80)
@given(
    rows=tables(),
    delimiter=st.sampled_from(",;|\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_quoted_tables_come_back(rows, delimiter, quoting, encoding):
    corpus = read_back(
        "a.csv", delimited([COLUMNS, *rows], delimiter=delimiter, quoting=quoting).encode(encoding)
    )
    assert rows_of(corpus, COLUMNS) == rows or warned(corpus, "--quotes wrap")


@seeded(60)
@given(rows=tables(without="\t\n"))
def test_unquoted_tsv_comes_back(rows):
    # Without one bare quote, a file whose quotes all wrap cells cannot be told from a quoted one.
    rows = [*rows, ["last", 'a 5" disk', "en"]]
    assert rows_of(read_back("a.tsv", unquoted([COLUMNS, *rows]).encode()), COLUMNS) == rows


WRITERS = {
    "a.jsonl": lambda table: "\n".join(
        json.dumps(row, ensure_ascii=False) for row in table.to_dict("records")
    ).encode(),
    "a.json": lambda table: table.to_json(orient="records", indent=1).encode(),
    "a.parquet": lambda table: table.to_parquet(),
}


@pytest.mark.parametrize("name", WRITERS)
@seeded(25)
@given(rows=tables())
def test_other_formats_come_back(name, rows):
    assert rows_of(read_back(name, WRITERS[name](pd.DataFrame(rows, columns=COLUMNS))), COLUMNS) == rows


@seeded(6)
@given(rows=tables())
def test_workbooks_come_back(rows):
    assert rows_of(read_back("a.xlsx", workbook(Posts=[COLUMNS, *rows])), COLUMNS) == rows


SENTENCE = st.lists(
    st.text(st.characters(categories=["Lo", "Ll"], min_codepoint=0x100), min_size=1, max_size=6),
    min_size=2,
    max_size=4,
).map(" ".join)
MANY = {
    "a.srt": lambda texts: "".join(
        f"1\n00:00:01,000 --> 00:00:02,000\n{text}\n\n" for text in texts
    ).encode(),
    "a.txt": lambda texts: "".join(f"13/03/2024, 09:10 - Ann: {text}\n" for text in texts).encode(),
    "a.ris": lambda texts: "".join(f"TY  - JOUR\nAB  - {text}\nER  - \n" for text in texts).encode(),
    "a.mbox": lambda texts: mbox(*map(mail, texts)),
    "a.sav": lambda texts: statistics("sav", {"text": texts}),
    "a.dta": lambda texts: statistics("dta", {"text": texts}),
    "a.json": lambda texts: json.dumps({"a": {"b": [{"c": [{"text": text}]} for text in texts]}}).encode(),
}
ONE = {"a.rtf": rtf, "a.odt": odt, "a.pptx": pptx}


@pytest.mark.parametrize("name", [*MANY, *ONE])
@seeded(6)
@given(texts=st.lists(SENTENCE, min_size=1, max_size=3))
def test_texts_come_back_from_every_reader(name, texts):
    content = MANY[name](texts) if name in MANY else ONE[name](*texts)
    assert texts_of(read_back(name, content)) == (texts if name in MANY else ["\n".join(texts)])


def read_or_refuse(name, content):
    with suppress(MBayError):
        assert len(read_back(name, content)) > 0
    with suppress(MBayError):
        assert all(len(chunk.columns) > 1 for chunk in read_parallel(Upload(name, content)))


SUFFIXES = [
    "csv",
    "tsv",
    "txt",
    "json",
    "jsonl",
    "md",
    "html",
    "pdf",
    "docx",
    "parquet",
    "zip",
    "tmx",
    "csv.gz",
    *["rtf", "odt", "pptx", "sav", "dta", "eml", "mbox", "ris", "srt", "js"],
]
PIECES = [
    '"',
    ",",
    "\t",
    "\n",
    "\r",
    " ",
    "{",
    "}",
    "[",
    "]",
    ":",
    "<",
    "<![",
    "&#",
    "\0",
    "\ufeff",
    "é",
    "1",
]
PIECES += ["text", '"text"', "id", "date", "en", "de", "sep=", "1/2/24", "some words"]
PIECES += ["\nEnd of Document\n", "\nBody\n", "\n1 of 2 DOCUMENTS\n", "\nLENGTH: 5 words\n", "\n5 words\n"]
PIECES += ["\nDocument ABC0000020240305ek3500001\n", "TY  - JOUR\n", "0:00:01,0 --> 0:00:02,0\n", "From: "]
PIECES += ["13/03/2024, 09:10 - A: ", "{\\rtf1", "5 March 2024"]


@seeded(300)
@given(
    suffix=st.sampled_from(SUFFIXES),
    content=st.binary(max_size=100)
    | st.lists(st.sampled_from(PIECES), max_size=30).map("".join).map(str.encode),
)
def test_any_bytes_give_documents_or_our_error(suffix, content):
    read_or_refuse(f"a.{suffix}", content)


@seeded(100)
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.sampled_from(["", "some words", "2024-03-05"]),
        lambda inner: (
            st.lists(inner, max_size=3)
            | st.dictionaries(
                st.sampled_from(
                    [
                        "text",
                        "id",
                        "date",
                        "data",
                        "columns",
                        "0",
                        "",
                        "label",
                        "type",
                        "annotations",
                        "result",
                    ]
                ),
                inner,
                max_size=3,
            )
        ),
        max_leaves=8,
    )
)
def test_any_json_gives_documents_or_our_error(value):
    read_or_refuse("a.json", json.dumps(value).encode())


CSV = delimited([HEADER, *ROWS]).encode()
SOUND = {
    "a.csv": CSV,
    "a.csv.gz": gzip.compress(CSV, mtime=0),
    "a.zip": zipped({"x/a.csv": CSV, "y/b.txt": "Some words"}),
    "a.parquet": pd.DataFrame(ROWS, columns=HEADER).to_parquet(),
    "a.pdf": pdf("Some words"),
    "a.docx": docx("Some words"),
    "a.xlsx": workbook(Posts=[HEADER, *ROWS]),
    **{name: write(["Some words", "More words"]) for name, write in MANY.items()},
    **{name: write("Some words") for name, write in ONE.items()},
}


@seeded(100)
@given(
    name=st.sampled_from(list(SOUND)),
    place=st.integers(0, 999),
    patch=st.binary(max_size=4),
    cut=st.booleans(),
)
def test_damaged_files_give_documents_or_our_error(name, place, patch, cut):
    content = SOUND[name]
    start = len(content) * place // 1000
    read_or_refuse(name, content[:start] + patch + (b"" if cut else content[start + len(patch) :]))
