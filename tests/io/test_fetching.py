"""`mbay fetch` against a server of our own on the loopback interface. The live addresses are never asked."""

import gzip
import io
import json
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import pytest
from typer.testing import CliRunner

from mbay_app.cli import public_corpora as fetch_module
from mbay_app.cli.main import cli
from mbay_app.cli.public_corpora import flores_tag, ntrex_file
from mbay_core.errors import MBayError
from mbay_core.io.parallel import read_parallel
from mbay_core.io.read import read_corpus
from tests.benchmarks._data import labelled

SPLITS = ("train", "dev", "test")
NTREX = "/NTREX-128/newstest2019-"
OPUS_QUERY = "/opusapi/?corpus=Books&source={}&target={}&preprocessing=moses&version=latest"
OPUS_ZIP = "/moses/de-en.txt.zip"
OPUS = ("opus", "--corpus", "Books", "--languages", "English,deu")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        content = self.server.files.get(self.path, 404)
        if isinstance(content, int):
            self.send_error(content)
            return
        self.send_response(200)
        if self.server.compressing:
            content = gzip.compress(content)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:-9] if self.path in self.server.cut_off else content)

    def log_message(self, *arguments):
        pass


def made_up_sources(address):
    files = {}
    for number, split in enumerate(SPLITS):
        for tag, text in {"eng_Latn": '"""Rain"" again, she said"', "deu_Latn": "Es regnet wieder"}.items():
            rows = f"index_id\tcategory\ttext\n{number}\tweather\t{text}\n"
            files[f"/data/annotated/{tag}/{split}.tsv"] = rows
        files[f"/data/annotated/zho_Hant/{split}.tsv"] = (
            f"index_id\tcategory\ttext\n{number}\tweather\t颱風\n"
        )
        rows = 'category\theadline\ttext\turl\nsports\tGoli\t"Timu\nimeshinda\tleo"\tx\nhealth\tNA\t\tx\n'
        files[f"/data/swa/{split}.tsv"] = rows
    files["/DOCUMENT_IDS.tsv"] = "news.1\nnews.1\nnews.2\n"
    files[f"{NTREX}src.eng.txt"] = '\ufeff"It rains.\r\nWe stay\u2028inside.\r\nPrices rise.\r\n'
    files[f"{NTREX}ref.deu.txt"] = "Es regnet.\r\n\r\nDie Preise steigen.\r\n"
    files[f"{NTREX}ref.zho-CN.txt"] = "下雨了。\n我们待在屋里。\n物价上涨。"
    files[OPUS_QUERY.format("deu", "en")] = '{"corpora": []}'
    zips = [{"url": f"{address}/moses/de-en.strict.txt.zip"}, {"url": address + OPUS_ZIP}]
    files[OPUS_QUERY.format("de", "en")] = json.dumps({"corpora": zips})
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("Books.de-en.de", "Guten Morgen\nGute Nacht\n")
        archive.writestr("Books.de-en.en", "Good morning\nGood night\n")
        archive.writestr("LICENSE", "Made up")
    return {path: text.encode() for path, text in files.items()} | {OPUS_ZIP: packed.getvalue()}


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(fetch_module, "ADDRESSES", {})
    monkeypatch.setattr(fetch_module, "cache_folder", lambda: tmp_path)


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.address = f"http://127.0.0.1:{server.server_port}"
        server.files = made_up_sources(server.address)
        server.asked, server.cut_off, server.compressing = [], set(), False
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def closed_port():
    """Bound but not listening, so that it stays ours and refuses every connection."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved


def address_of(port):
    return f"http://127.0.0.1:{port.getsockname()[1]}"


def fetch(address, *arguments):
    result = CliRunner().invoke(cli, ["fetch", *arguments, "--mirror", address], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout.splitlines()


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def test_sib200_takes_its_own_tags_of_rare_languages(server):
    for tag in ("pbt_Arab", "fur_Latn"):
        for split in SPLITS:
            server.files[f"/data/annotated/{tag}/{split}.tsv"] = b"index_id\tcategory\ttext\n1\ta\tWords\n"
    paths = fetch(server.address, "sib200", "--languages", "pbt_Arab,fur")
    assert read_corpus(paths).table["language"].unique().tolist() == ["pbt_Arab", "fur_Latn"]


def test_sib200_is_ready_for_the_reader_and_the_benchmarks(server, tmp_path):
    paths = fetch(server.address, "sib200", "--languages", "en, Deutsch,de-AT,zh-TW")
    assert files_in(tmp_path) == ["de.tsv.gz", "en.tsv.gz", "zho_Hant.tsv.gz"]
    for table in (read_corpus(paths[:2]).table, labelled(tmp_path, "sib200", ["en", "de"])):
        assert list(table["text"]) == ['"Rain" again, she said'] * 3 + ["Es regnet wieder"] * 3
        assert list(table["language"]) == ["en"] * 3 + ["de"] * 3
        assert list(table["id"]) == ["0", "1", "2"] * 2
        assert list(table["split"]) == list(SPLITS) * 2
        assert set(table["label"]) == {"weather"}


def test_masakhanews_joins_headline_and_article(server, tmp_path):
    paths = fetch(server.address, "masakhanews", "--languages", "sw", "--out", str(tmp_path / "data"))
    assert paths == [str(tmp_path / "data/labelled/masakhanews/sw.tsv.gz")]
    table = read_corpus(paths).table
    assert list(table["text"]) == ["Goli Timu imeshinda leo", "NA"] * 3
    assert list(table["label"]) == ["sports", "health"] * 3
    assert table["id"].is_unique


def test_ntrex_stays_aligned_and_gains_languages(server):
    fetch(server.address, "ntrex", "--languages", "de")
    server.asked.clear()
    table = pd.concat(read_parallel(fetch(server.address, "ntrex", "--languages", "zh")))
    assert server.asked == [f"{NTREX}ref.zho-CN.txt"]
    assert table.to_dict("list") == {
        "doc": ["news.1", "news.1", "news.2"],
        "en": ['"It rains.', "We stay inside.", "Prices rise."],
        "de": ["Es regnet.", "", "Die Preise steigen."],
        "zh": ["下雨了。", "我们待在屋里。", "物价上涨。"],
    }


def test_opus_is_found_through_its_catalogue(server):
    table = pd.concat(read_parallel(fetch(server.address, *OPUS)))
    assert table.to_dict("list") == {
        "de": ["Guten Morgen", "Gute Nacht"],
        "en": ["Good morning", "Good night"],
    }


@pytest.mark.parametrize("arguments", [("sib200", "--languages", "de"), ("ntrex", "--languages", "de"), OPUS])
def test_offline_says_so_unless_the_files_are_there(server, closed_port, arguments):
    with pytest.raises(MBayError, match="you are offline"):
        fetch(address_of(closed_port), *arguments)
    assert fetch(server.address, *arguments) == fetch(address_of(closed_port), *arguments)


def test_a_silent_server_does_not_hang_the_command(closed_port, monkeypatch):
    monkeypatch.setattr(fetch_module, "_TIMEOUT_SECONDS", 0.05)
    closed_port.listen()
    with pytest.raises(MBayError, match="server is down"):
        fetch(address_of(closed_port), "sib200")


def test_a_missing_file_is_named_and_finished_languages_stay(server, tmp_path):
    del server.files["/data/annotated/deu_Latn/test.tsv"]
    with pytest.raises(MBayError, match=r"SIB-200 in German from .*deu_Latn/test\.tsv \(HTTP 404"):
        fetch(server.address, "sib200", "--languages", "en,de")
    assert files_in(tmp_path) == ["en.tsv.gz"]


@pytest.mark.parametrize("compressing", [False, True])
@pytest.mark.parametrize(
    ("path", "arguments"),
    [("/data/annotated/deu_Latn/dev.tsv", ("sib200", "--languages", "de")), (OPUS_ZIP, OPUS)],
)
def test_a_cut_off_download_leaves_nothing_and_can_be_repeated(
    server, tmp_path, path, arguments, compressing
):
    server.cut_off, server.compressing = {path}, compressing
    with pytest.raises(MBayError, match="was cut off"):
        fetch(server.address, *arguments)
    assert files_in(tmp_path) == []
    server.cut_off = set()
    fetch(server.address, *arguments)
    assert len(files_in(tmp_path)) == 1


@pytest.mark.parametrize(
    ("path", "content", "arguments", "message"),
    [
        ("/data/annotated/eng_Latn/train.tsv", b"<!DOCTYPE html>\nSign in", ["sib200"], "web page"),
        (
            "/data/annotated/eng_Latn/train.tsv",
            b"a\tb\n1\t2\n",
            ["sib200"],
            "not SIB-200 in English.*index_id",
        ),
        ("/data/annotated/eng_Latn/train.tsv", b"\xff\xfe", ["sib200"], "utf-8"),
        ("/data/annotated/eng_Latn/train.tsv", 503, ["sib200"], "HTTP 503"),
        (f"{NTREX}src.eng.txt", b"One\nTwo\n", ["ntrex"], r"is not NTREX.*\(2\).*\(3\)"),
        (OPUS_ZIP, b"PK\x03\x04", OPUS, "not a zip file"),
        (OPUS_QUERY.format("de", "en"), b"[]", OPUS, "is not the OPUS catalogue"),
        (OPUS_QUERY.format("de", "en"), b'{"corpora": []}', OPUS, "OPUS has no corpus Books"),
    ],
)
def test_a_wrong_answer_is_explained_and_not_kept(server, tmp_path, path, content, arguments, message):
    server.files[path] = content
    with pytest.raises(MBayError, match=message):
        fetch(server.address, *arguments)
    assert files_in(tmp_path) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sib200 --languages en,Elvish", "'Elvish' is not a language"),
        ("sib200 --languages ,", "No language"),
        ("sib200 --corpus Books", "the other sources take none"),
        ("masakhanews --languages sw,de", "has no German"),
        ("opus --languages de,en", "opus needs --corpus"),
        ("opus --corpus Books --languages de,German", "two languages"),
        ("opus --corpus ../Books --languages de,en", "not the name of an OPUS corpus"),
    ],
)
def test_mistakes_are_refused_before_any_download(server, arguments, message):
    with pytest.raises(MBayError, match=message):
        fetch(server.address, *arguments.split())
    assert server.asked == []


def test_a_mirror_must_be_a_web_address():
    with pytest.raises(MBayError, match="whole web address"):
        fetch("my-mirror", "sib200")


def test_a_damaged_cache_and_an_unwritable_folder_are_named(server, tmp_path):
    (path,) = fetch(server.address, "ntrex", "--languages", "de")
    with pytest.raises(MBayError, match="Cannot write"):
        fetch(server.address, "sib200", "--languages", "de", "--out", path)
    (tmp_path / path).write_bytes((tmp_path / path).read_bytes()[:20])
    with pytest.raises(MBayError, match="Delete it and fetch again"):
        fetch(server.address, "ntrex", "--languages", "de")


def test_progress_counts_the_bytes_as_sent(server):
    server.compressing, steps = True, []
    source = fetch_module.Server(server.address, lambda *step: steps.append(step))
    with source.download(server.address + OPUS_ZIP, "Books", stream := io.BytesIO()):
        content = stream.getvalue()
    sent = len(gzip.compress(content))
    assert content == server.files[OPUS_ZIP]
    assert steps == [("Downloading Books", 0, 0), ("Downloading Books", sent, sent)]


def test_languages_get_the_names_that_the_sources_use():
    spellings = ["ar", "ja", "Korean", "no", "or", "pa", "sr", "tl", "zh", "zh-Hant", "ace_Arab"]
    assert [flores_tag(code) for code in ("crh", "tzm", "fur", "pbt")] == [
        "crh_Latn",
        "tzm_Tfng",
        "fur_Latn",
        "pbt_Arab",
    ]
    tags = (
        "arb_Arab jpn_Jpan kor_Hang nob_Latn ory_Orya pan_Guru srp_Cyrl tgl_Latn zho_Hans zho_Hant ace_Arab"
    )
    assert [flores_tag(spelling) for spelling in spellings] == tags.split()
    assert [ntrex_file(code).split(".")[1] for code in ("fa", "ar", "tl")] == ["fas", "arb", "fil"]
