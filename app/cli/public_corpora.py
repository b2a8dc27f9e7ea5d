"""Public corpora, downloaded into a folder that mbay reads and that the benchmarks take as `--data`."""

import csv
import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pandas as pd
import platformdirs
import requests
from langcodes import Language, tag_is_valid

from mbay_core.errors import MBayError, Progress
from mbay_core.io import replacing
from mbay_core.text import language_code, language_name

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

MASAKHANEWS_LANGUAGES = "am en fr ha ig lg ln om pcm rn sn so sw ti xh yo"

# Where a corpus departs from the three-letter code, mostly to name one variety of a macrolanguage.
_FLORES = {
    **{"ar": "arb", "ay": "ayr", "az": "azj", "din": "dik", "fa": "pes", "ff": "fuv", "kr": "knc"},
    **{"ku": "kmr", "lv": "lvs", "mg": "plt", "mn": "khk", "ms": "zsm", "ne": "npi", "no": "nob"},
    **{"om": "gaz", "or": "ory", "ps": "pbt", "qu": "quy", "sq": "als", "sw": "swh", "tl": "tgl"},
    **{"uz": "uzn", "yi": "ydd"},
}
# Its tags that cannot be derived from their codes: the language is rare, or mostly has another script.
_FLORES_TAGS = {
    tag[:3]: tag
    for tag in [
        "acm_Arab",
        "acq_Arab",
        "ajp_Arab",
        "azb_Arab",
        "cjk_Latn",
        "crh_Latn",
        "dik_Latn",
        "fur_Latn",
        "kbp_Latn",
        "lus_Latn",
        "min_Latn",
        "pbt_Arab",
        "prs_Arab",
        "quy_Latn",
        "taq_Latn",
        "twi_Latn",
        "tzm_Tfng",
    ]
}
_NTREX = {
    **{"ar": "arb", "az": "aze-Latn", "ckb": "ckb-Arab", "ff": "fuc", "ku": "kmr", "no": "nob"},
    **{"sd": "snd-Arab", "sn": "sna-Latn", "sr": "srp-Cyrl", "tg": "tgk-Cyrl", "tl": "fil", "zh": "zho-CN"},
}

_TIMEOUT_SECONDS = 30
_BLOCK_BYTES = 2**16


def cache_folder() -> Path:
    return platformdirs.user_cache_path("mbay", appauthor=False) / "corpora"


def fetch_sib200(languages: Sequence[str], folder: Path, address: str, progress: Progress) -> list[Path]:
    paths = []
    for tag in dict.fromkeys(map(flores_tag, languages)):
        code = known_code(tag)
        # The short code of a rare language may be unknown, or be the name of another.
        spelling = code if language_code(code) == code else tag
        stem = code if spelling == code and tag == flores_tag(code) else tag
        paths.append(path := folder / "labelled" / "sib200" / f"{stem}.tsv.gz")
        if not path.is_file():
            url, what = f"{address}/data/annotated/{tag}", f"SIB-200 in {language_name(tag)}"
            table = _download_splits(url, what, ["index_id", "category", "text"], progress)
            _save_labelled(table.assign(id=table["index_id"], language=spelling), path)
    return paths


def fetch_masakhanews(languages: Sequence[str], folder: Path, address: str, progress: Progress) -> list[Path]:
    codes = dict.fromkeys(map(known_code, languages))
    offered = MASAKHANEWS_LANGUAGES.split()
    if lacking := [language_name(code) for code in codes if code not in offered]:
        raise MBayError(f"MasakhaNEWS has no {' or '.join(lacking)}. Choose among {', '.join(offered)}.")
    paths = []
    for code in codes:
        paths.append(path := folder / "labelled" / "masakhanews" / f"{code}.tsv.gz")
        if not path.is_file():
            url, what = f"{address}/data/{three_letters(code)}", f"MasakhaNEWS in {language_name(code)}"
            table = _download_splits(url, what, ["category", "headline", "text"], progress)
            ids = [f"{code}{row:04}" for row in table.index]
            text = table["headline"] + " " + table["text"]
            _save_labelled(table.assign(id=ids, language=code, text=text), path)
    return paths


def fetch_ntrex(languages: Sequence[str], folder: Path, address: str, progress: Progress) -> list[Path]:
    """Keep one table, with English in any case, that gains a column for each new language."""
    files = {"doc": "DOCUMENT_IDS.tsv"}
    files |= {code: ntrex_file(code) for code in ["en", *map(known_code, languages)]}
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
    """Keep the zip as OPUS offers it: two line-aligned files, with the corpus's own licence beside them."""
    if not re.fullmatch(r"\w[\w.+-]{0,99}", corpus):
        raise MBayError(f"{corpus!r} is not the name of an OPUS corpus. Give one such as News-Commentary.")
    paths = {
        (source, target): folder / "opus" / f"{corpus}.{source}-{target}.zip"
        for source, target in opus_pairs(languages)
    }
    for path in paths.values():
        if path.is_file():
            return [path]
    for (source, target), path in paths.items():
        if url := _find_in_opus(corpus, source, target, address, progress):
            with replacing(path) as stream:
                stream.writelines(download(url, f"{corpus} {source}-{target}", progress))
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
    answer = _download_text(url, "OPUS catalogue", progress)
    try:
        zips = [str(entry["url"]) for entry in json.loads(answer)["corpora"]]
    except (ValueError, KeyError, TypeError) as error:
        raise unexpected(url, "it is no list of corpora") from error
    # The answer may also list other cuts of the corpus, such as de-en.strict.txt.zip.
    whole = (f"/{source}-{target}.txt.zip", f"/{target}-{source}.txt.zip")
    return next((each for each in zips if each.endswith(whole)), None)


def _download_text(url: str, what: str, progress: Progress) -> str:
    try:
        text = b"".join(download(url, what, progress)).decode("utf-8-sig")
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
    """Write TSV without quoting, so tabs and line breaks in a text become spaces."""
    rows = [table.columns, *table.itertuples(index=False)]
    text = "".join("\t".join(" ".join(cell.split()) for cell in row) + "\n" for row in rows)
    with replacing(path) as stream:
        stream.write(gzip.compress(text.encode(), compresslevel=6))


def _load(path: Path) -> pd.DataFrame:
    try:
        return pd.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE, dtype=str, keep_default_na=False)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise MBayError(f"{path} cannot be read. Delete it and fetch again.") from error


def known_code(spelling: str) -> str:
    code = language_code(spelling)
    if code is None:
        raise MBayError(f"{spelling!r} is not a language. Give codes or names, as in --languages en,de.")
    return code


def three_letters(code: str) -> str:
    return Language.make(code).to_alpha3()


def flores_tag(spelling: str) -> str:
    """Return SIB-200's folder for a language, such as `deu_Latn`. `zh-Hant` and `zh-TW` choose the script."""
    if re.fullmatch(r"[a-z]{3}_[A-Z][a-z]{3}", spelling) and known_code(spelling):
        return spelling
    if own := _FLORES_TAGS.get(spelling.lower()) or _FLORES_TAGS.get(code := known_code(spelling)):
        return own
    script = Language.get(spelling if tag_is_valid(spelling) else code).maximize().script
    return f"{_FLORES.get(code) or three_letters(code)}_{'Hang' if script == 'Kore' else script}"


def ntrex_file(code: str) -> str:
    name = "src.eng" if code == "en" else f"ref.{_NTREX.get(code) or three_letters(code)}"
    return f"NTREX-128/newstest2019-{name}.txt"


def opus_pairs(spellings: Sequence[str]) -> list[list[str]]:
    """Return the pairs to ask OPUS for in turn. Its corpora differ: Chinese is `zh`, `zh_CN` or `cmn`."""
    codes = [known_code(spelling) for spelling in spellings]
    if len(codes) != 2 or codes[0] == codes[1]:
        raise MBayError("An OPUS corpus comes in pairs. Give two languages, as in --languages de,en.")
    typed = [
        spelling if re.fullmatch(r"[a-z]{2,3}(_[A-Za-z]+)?", spelling) else code
        for spelling, code in zip(spellings, codes, strict=True)
    ]
    return [sorted(typed)] if typed == codes else [sorted(typed), sorted(codes)]


def download(url: str, what: str, progress: Progress) -> Iterator[bytes]:
    """Yield a file in blocks. `what` names it in progress and in errors, as in "SIB-200 in German"."""
    progress(f"Downloading {what}", 0, 0)
    try:
        with requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
            if response.status_code != 200:
                cause = f"has no {what} at" if response.status_code == 404 else f"refused {what} at"
                raise MBayError(
                    f"The server {cause} {url} (HTTP {response.status_code}). "
                    "See on the corpus's own page whether it has that language, or try again later."
                )
            length = response.headers.get("Content-Length", "")
            for block in response.iter_content(_BLOCK_BYTES):
                yield block
                # The length counts bytes as sent, which may be compressed.
                progress(f"Downloading {what}", response.raw.tell(), int(length) if length.isdecimal() else 0)
    except (requests.ConnectionError, requests.Timeout) as error:
        raise MBayError(
            f"Cannot reach {urlsplit(url).hostname}: you are offline, or the server is down. Behind a proxy, "
            "set HTTPS_PROXY, and REQUESTS_CA_BUNDLE to its certificate if it inspects traffic."
        ) from error
    except requests.RequestException as error:
        if isinstance(error, ValueError):
            raise MBayError(f"Cannot download from {url}. Check that it is a whole web address.") from error
        message = f"The download of {what} was cut off. Run the command again: finished files are kept."
        raise MBayError(message) from error


def unexpected(url: str, cause: str) -> MBayError:
    return MBayError(
        f"{url} is not what it should be: {cause}. If your network has a sign-in page, sign in and try "
        "again; otherwise the source may have changed, and you can download it by hand."
    )
