import gzip
import io
import os
import re
import subprocess
import sys
import zipfile
import zlib

import pandas as pd
import pytest
import xlsxwriter

from mbay_core import MBayError, read_corpus
from mbay_core.io import limits
from mbay_core.io.formats.isolated import worker
from mbay_core.io.sources import Upload
from tests.io.samples import pdf, put, read, texts_of, zipped

# The cap is on address space, of which each thread reserves plenty.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
UNDER_A_CAP = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
from mbay_core import MBayError, read_corpus
for path in sys.argv[1:]:
    try:
        print(read_corpus(path))
    except MBayError as error:
        print(error)
"""


def zip_that_declares(size, name):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(name, "text")
        archive.getinfo(name).file_size = size
    return content.getvalue()


def workbook_with_a_cell_in_the_far_corner():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "text")
        sheet.write("XFD1048576", "stray")
    return content.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_what_is_past_a_limit_is_refused_within_2_gb_of_memory(tmp_path):
    megabytes_16 = gzip.compress(b"The team won it\n" * 2**20)
    one_line = gzip.compress(b"word" * 2**22)
    cases = {
        "rows.csv.gz": (megabytes_16 * 400, "limit of 2,048 MB"),
        "big.zip": (zip_that_declares(3 * 2**30, "a.csv"), "limit of 2,048 MB"),
        "big.docx": (zip_that_declares(3 * 2**30, "word/document.xml"), "limit of 2,048 MB"),
        "big.pdf.gz": (one_line * 400, "256 MB"),
        "line.txt.gz": (one_line * 4, "10,000,000 characters"),
        "big.pptx": (zip_that_declares(3 * 2**30, "ppt/slides/slide1.xml"), "limit of 2,048 MB"),
        "big.odt": (zip_that_declares(2**30, "content.xml"), "10,000,000 characters"),
        "big.ris.gz": (gzip.compress(b"TY  - JOUR\nAB  - ") + one_line * 4, "10,000,000 characters"),
        "big.eml.gz": (gzip.compress(b"Subject: a\n\n") + one_line, "10,000,000 characters"),
        "page.html.gz": (one_line, "10,000,000 characters"),
        "deep.json": ("[" * 200_000, "nested too deeply"),
        "wide.csv": ("a," * 100_000 + "\n" + "b," * 100_000, "2,000 columns"),
        "wide.jsonl": ("".join(f'{{"key {n}": 1}}\n' for n in range(30_000)), "2,000 columns"),
        "corner.xlsx": (workbook_with_a_cell_in_the_far_corner(), "stray cells"),
    }
    paths = [put(tmp_path, name, content) for name, (content, _) in cases.items()]
    result = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP, *paths],
        capture_output=True,
        env=os.environ | ONE_THREAD,
        text=True,
        check=True,
    )
    for (name, (_, limit)), message in zip(cases.items(), result.stdout.splitlines(), strict=True):
        assert message.startswith(name)
        assert limit in message


def test_the_number_of_files_in_an_archive_and_the_size_of_an_upload(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_FILES", 2)
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 10)
    with pytest.raises(MBayError, match="holds 3 files, and the limit for an archive is 2"):
        read(tmp_path, "a.zip", zipped({f"{number}.txt": "Some words" for number in range(3)}))
    with pytest.raises(MBayError, match="limit for an upload"):
        read_corpus(Upload("a.txt", b"Eleven bytes"))


def test_an_uploaded_parquet_file_is_not_held_to_the_limit_for_whole_files(monkeypatch):
    monkeypatch.setattr(limits, "WHOLE_FILE_BYTES", 100)
    content = pd.DataFrame({"text": ["The team won."]}).to_parquet()
    assert texts_of(read_corpus(Upload("a.parquet", content))) == ["The team won."]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text,label\n1,Short one,a\n2,"{}",b\n3,Short one,c\n'),
        ("a.jsonl", '{"text": "Short one"}\n{"text": "{}", "label": "b"}\n{"text": "Short one"}\n'),
    ],
)
@pytest.mark.parametrize("piece", ["word, ", "word\n"])
def test_one_over_long_row_keeps_its_place_with_a_note(tmp_path, monkeypatch, name, content, piece):
    monkeypatch.setattr(limits, "DOCUMENT_CHARACTERS", 10_000)
    long = piece.replace("\n", "\\n" if name == "a.jsonl" else "\n") * 10_000
    table = read(tmp_path, name, content.replace("{}", long)).table
    assert table["note"].tolist() == ["", "longer than the limit for one document, 10,000 characters", ""]
    assert (table["text"][2], table["label"][1]) == ("Short one", "b")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_a_pdf_that_unpacks_past_the_memory_limit_is_refused_and_the_next_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PARSER_MEMORY", 150 * limits.MEGABYTE)
    monkeypatch.setattr(worker, "_idle", [])
    packer = zlib.compressobj(1)
    drawing = b"".join(packer.compress(b" " * 2**20) for _ in range(200)) + packer.flush()
    content = re.sub(
        rb"<< /Length.*endstream",
        lambda _: b"<< /Length %d /Filter /FlateDecode >>\nstream\n%b\nendstream" % (len(drawing), drawing),
        pdf("Words"),
        flags=re.DOTALL,
    )
    corpus = read(tmp_path, "a.zip", zipped({"a.pdf": content, "b.pdf": pdf("Some words")}))
    assert "limit of 150 MB of memory" in corpus.table["note"][0]
    assert corpus.table["text"][1] == "Some words"
    worker._stop(worker._idle.pop())


def test_a_text_as_long_as_a_long_novel_fits_in_a_cell(tmp_path):
    novel = "War, and then peace.\n" * 160_000 + "The end."
    assert texts_of(read(tmp_path, "a.csv", f'id,text\n1,"{novel}"\n2,Short one\n')) == [novel, "Short one"]
