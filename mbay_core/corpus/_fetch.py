"""Public corpora, downloaded into a folder that mbay reads and that the benchmarks take as `--data`."""

import csv
import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlencode

import pandas as pd
import platformdirs

from mbay_core._errors import MBayError
from mbay_core._progress import Progress
from mbay_core._storage import replacing
from mbay_core.corpus import _fetch_names as names
from mbay_core.corpus._fetch_download import download, download_into, unexpected
from mbay_core.text._languages import language_name

ADDRESSES = {
    "sib200": "https://raw.githubusercontent.com/dadelani/sib-200/main",
    "masakhanews": "https://raw.githubusercontent.com/masakhane-io/masakhane-news/main",
    "ntrex": "https://raw.githubusercontent.com/MicrosoftTranslator/NTREX/main",
    "opus": "https://opus.nlpl.eu",
}
CREDITS = {
    "sib200": "SIB-200 is by Adelani et al. 2023 (Apache-2.0), on the text of FLORES-200 (CC BY-SA).",
    "masakhanews": "MasakhaNEWS is by Adelani et al. 2023. Check its terms before you pass it on.",
    "ntrex": "NTREX is by Federmann, Kocmi and Xin 2022 (CC BY-SA 4.0).",
    "opus": "Each corpus in OPUS has its own authors and licence: see the README and LICENSE in the zip.",
}


def cache_folder() -> Path:
    return platformdirs.user_cache_path("mbay", appauthor=False) / "corpora"


def fetch_sib200(languages: Sequence[str], folder: Path, address: str, progress: Progress) -> list[Path]:
    paths = []
    for tag, code in {names.flores_tag(each): names.known_code(each) for each in languages}.items():
        stem = code if tag == names.flores_tag(code) else tag
        paths.append(path := folder / "labelled" / "sib200" / f"{stem}.tsv.gz")
        if not path.is_file():
            url, what = f"{address}/data/annotated/{tag}", f"SIB-200 in {language_name(code)}"
            table = _download_splits(url, what, ["index_id", "category", "text"], progress)
            _save_labelled(table.assign(id=table["index_id"], language=code), path)
    return paths


def fetch_masakhanews(languages: Sequence[str], folder: Path, address: str, progress: Progress) -> list[Path]:
    codes = dict.fromkeys(map(names.known_code, languages))
    offered = names.MASAKHANEWS_LANGUAGES.split()
    if lacking := [language_name(code) for code in codes if code not in offered]:
        raise MBayError(f"MasakhaNEWS has no {' or '.join(lacking)}. Choose among {', '.join(offered)}.")
    paths = []
    for code in codes:
        paths.append(path := folder / "labelled" / "masakhanews" / f"{code}.tsv.gz")
        if not path.is_file():
            url, what = f"{address}/data/{names.three_letters(code)}", f"MasakhaNEWS in {language_name(code)}"
            table = _download_splits(url, what, ["category", "headline", "text"], progress)
            ids = [f"{code}{row:04}" for row in table.index]
            text = table["headline"] + " " + table["text"]
            _save_labelled(table.assign(id=ids, language=code, text=text), path)
    return paths


def fetch_ntrex(languages: Sequence[str], folder: Path, address: str, progress: Progress) -> list[Path]:
    """One table, with English in any case, that gains a column for each new language."""
    files = {"doc": "DOCUMENT_IDS.tsv"}
    files |= {code: names.ntrex_file(code) for code in ["en", *map(names.known_code, languages)]}
    path = folder / "parallel" / "ntrex.tsv.gz"
    table = _load(path) if path.is_file() else pd.DataFrame()
    for column, file in files.items():
        if column in table:
            continue
        url = f"{address}/{file}"
        what = "list of NTREX's articles" if column == "doc" else f"NTREX in {language_name(column)}"
        lines = _download_text(url, what, progress).removesuffix("\n").split("\n")
        if len(table) and len(lines) != len(table):
            raise unexpected(url, f"it has {len(lines):,} lines, and the other files have {len(table):,}")
        table[column] = lines
        # Two files of equal length vouch for each other; the first alone could be anything.
        if len(table.columns) > 1:
            _save(table, path)
    return [path]


def fetch_opus(
    corpus: str, languages: Sequence[str], folder: Path, address: str, progress: Progress
) -> list[Path]:
    """The zip as OPUS offers it: two line-aligned files, with the corpus's own licence beside them."""
    if not re.fullmatch(r"\w[\w.+-]{0,99}", corpus):
        raise MBayError(f"{corpus!r} is not the name of an OPUS corpus. Give one such as News-Commentary.")
    paths = {
        (source, target): folder / "opus" / f"{corpus}.{source}-{target}.zip"
        for source, target in names.opus_pairs(languages)
    }
    for path in paths.values():
        if path.is_file():
            return [path]
    for (source, target), path in paths.items():
        if url := _find_in_opus(corpus, source, target, address, progress):
            with replacing(path) as stream:
                download_into(stream, url, f"{corpus} {source}-{target}", progress)
                stream.flush()
                if not zipfile.is_zipfile(stream.name):
                    raise unexpected(url, "it is no complete zip")
            return [path]
    raise MBayError(
        f"OPUS has no corpus {corpus} for {' and '.join(languages)}. Look up its name at {address}, with "
        "its capitals, and its own codes for the languages: some have zh_CN for Chinese."
    )


def _find_in_opus(corpus: str, source: str, target: str, address: str, progress: Progress) -> str | None:
    query = {"corpus": corpus, "source": source, "target": target, "preprocessing": "moses"}
    url = f"{address}/opusapi/?{urlencode({**query, 'version': 'latest'})}"
    answer = download(url, "OPUS catalogue", progress)
    try:
        zips = [str(entry["url"]) for entry in json.loads(answer)["corpora"]]
    except (ValueError, KeyError, TypeError) as error:
        raise unexpected(url, "it is no list of corpora") from error
    # The answer may also list other cuts of the corpus, such as de-en.strict.txt.zip.
    whole = (f"/{source}-{target}.txt.zip", f"/{target}-{source}.txt.zip")
    return next((each for each in zips if each.endswith(whole)), None)


def _download_text(url: str, what: str, progress: Progress) -> str:
    try:
        text = download(url, what, progress).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise unexpected(url, "it is not UTF-8 text") from error
    if re.match(r"(?i)\s*(<!doctype|<html|$)", text):
        raise unexpected(url, "it is empty or a web page")
    return text


def _download_splits(folder_url: str, what: str, columns: list[str], progress: Progress) -> pd.DataFrame:
    parts = []
    for split in ("train", "dev", "test"):
        url = f"{folder_url}/{split}.tsv"
        text = io.StringIO(_download_text(url, what, progress))
        try:
            part = pd.read_csv(text, sep="\t", dtype=str, keep_default_na=False)[columns]
        except (ValueError, KeyError) as error:
            raise unexpected(url, f"it is no table with the columns {', '.join(columns)}") from error
        parts.append(part.fillna("").assign(split=split))
    return pd.concat(parts, ignore_index=True)


def _save_labelled(table: pd.DataFrame, path: Path) -> None:
    _save(table.assign(label=table["category"])[["id", "language", "split", "label", "text"]], path)


def _save(table: pd.DataFrame, path: Path) -> None:
    """TSV without quoting, so tabs and line breaks in a text become spaces."""
    rows = [table.columns, *table.itertuples(index=False)]
    text = "".join("\t".join(" ".join(cell.split()) for cell in row) + "\n" for row in rows)
    with replacing(path) as stream:
        stream.write(gzip.compress(text.encode(), compresslevel=6))


def _load(path: Path) -> pd.DataFrame:
    try:
        return pd.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE, dtype=str, keep_default_na=False)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise MBayError(f"{path} cannot be read. Delete it and fetch again.") from error
