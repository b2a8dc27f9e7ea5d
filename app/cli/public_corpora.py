"""Public corpora, downloaded into a folder that mbay reads and that the benchmarks take as `--data`."""

import csv
import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from urllib.parse import quote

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
_FLORES_TAGS = """acm_Arab acq_Arab ajp_Arab azb_Arab cjk_Latn crh_Latn dik_Latn fur_Latn kbp_Latn lus_Latn
    min_Latn pbt_Arab prs_Arab quy_Latn taq_Latn twi_Latn tzm_Tfng"""
_NTREX = {
    **{"ar": "arb", "az": "aze-Latn", "ckb": "ckb-Arab", "ff": "fuc", "ku": "kmr", "no": "nob"},
    **{"sd": "snd-Arab", "sn": "sna-Latn", "sr": "srp-Cyrl", "tg": "tgk-Cyrl", "tl": "fil", "zh": "zho-CN"},
}

_TIMEOUT_SECONDS = 30
_BLOCK_BYTES = 2**16
_LABELLED = ["id", "language", "split", "label", "text"]
_ADVICE = {
    requests.HTTPError: "See on the corpus's own page whether it has that language, or try again later.",
    requests.ConnectionError | requests.Timeout: "Either you are offline, or the server is down. "
    "Behind a proxy, set HTTPS_PROXY, and REQUESTS_CA_BUNDLE to its certificate if it inspects traffic.",
    ValueError: "Check that it is a whole web address.",
    Exception: "It was cut off. Run the command again: finished files are kept.",
}


@dataclass(frozen=True)
class Server:
    """The address of a corpus or of its mirror. `what` names a file in progress and in errors."""

    address: str
    progress: Progress

    @contextmanager
    def download(self, url: str, what: str, stream: IO[bytes]) -> Iterator[None]:
        """Write a file to a stream. An error in parsing it, inside the block, is explained too."""
        self.progress(f"Downloading {what}", 0, 0)
        try:
            with requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
                response.raise_for_status()
                length = int(response.headers.get("Content-Length", 0))  # as sent, perhaps compressed
                for block in response.iter_content(_BLOCK_BYTES):
                    stream.write(block)
                    self.progress(f"Downloading {what}", response.raw.tell(), length)
            stream.flush()
            yield
        except requests.RequestException as error:
            advice = next(advice for kind, advice in _ADVICE.items() if isinstance(error, kind))
            status = f" (HTTP {error.response.status_code})" if error.response is not None else ""
            raise MBayError(f"Cannot download {what} from {url}{status}. {advice}") from error
        except (ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
            raise MBayError(
                f"{url} is not {what} ({error}). If your network has a sign-in page, sign in and try again; "
                "otherwise the source may have changed, and you can download it by hand."
            ) from error

    @contextmanager
    def text(self, file: str, what: str) -> Iterator[str]:
        with self.download(f"{self.address}/{file}", what, stream := io.BytesIO()):
            if re.match(r"(?i)\s*(<!doctype|<html|$)", text := stream.getvalue().decode("utf-8-sig")):
                raise ValueError("it is empty or a web page")
            yield text

    def splits(self, folder: str, what: str, other_column: str) -> pd.DataFrame:
        """Return the labels and texts of all three splits, with one other column."""
        parts, columns = [], ["category", "text", other_column]
        for split in ("train", "dev", "test"):
            with self.text(f"{folder}/{split}.tsv", what) as text:
                part = pd.read_csv(io.StringIO(text), sep="\t", dtype=str, na_filter=False)[columns]
            parts.append(part.fillna("").assign(split=split, label=part["category"]))
        return pd.concat(parts, ignore_index=True)


def cache_folder() -> Path:
    return platformdirs.user_cache_path("mbay", appauthor=False) / "corpora"


def fetch_sib200(languages: Sequence[str], folder: Path, server: Server) -> Iterator[Path]:
    for tag in dict.fromkeys(map(flores_tag, languages)):
        code = known_code(tag)
        # The short code of a rare language may be unknown, or be the name of another.
        spelling = code if language_code(code) == code else tag
        stem = code if spelling == code and tag == flores_tag(code) else tag
        if not (path := folder / "labelled" / "sib200" / f"{stem}.tsv.gz").is_file():
            table = server.splits(f"data/annotated/{tag}", f"SIB-200 in {language_name(tag)}", "index_id")
            _save(table.assign(id=table["index_id"], language=spelling)[_LABELLED], path)
        yield path


def fetch_masakhanews(languages: Sequence[str], folder: Path, server: Server) -> Iterator[Path]:
    codes, offered = dict.fromkeys(map(known_code, languages)), MASAKHANEWS_LANGUAGES.split()
    if lacking := [language_name(code) for code in codes if code not in offered]:
        raise MBayError(f"MasakhaNEWS has no {' or '.join(lacking)}. Choose among {', '.join(offered)}.")
    for code in codes:
        if not (path := folder / "labelled" / "masakhanews" / f"{code}.tsv.gz").is_file():
            table = server.splits(
                f"data/{three_letters(code)}", f"MasakhaNEWS in {language_name(code)}", "headline"
            )
            ids, text = [f"{code}{row:04}" for row in table.index], table["headline"] + " " + table["text"]
            _save(table.assign(id=ids, language=code, text=text)[_LABELLED], path)
        yield path


def fetch_ntrex(languages: Sequence[str], folder: Path, server: Server) -> Iterator[Path]:
    """Keep one table, with English in any case, that gains a column for each new language."""
    path = folder / "parallel" / "ntrex.tsv.gz"
    table = _load(path) if path.is_file() else pd.DataFrame()
    for column in ["doc", "en", *map(known_code, languages)]:
        if column not in table:
            file = "DOCUMENT_IDS.tsv" if column == "doc" else ntrex_file(column)
            with server.text(file, f"NTREX's {Path(file).name}") as text:
                table[column] = text.removesuffix("\n").split("\n")  # pandas refuses another number of lines
            # Two files of equal length vouch for each other; the first alone could be anything.
            if len(table.columns) > 1:
                _save(table, path)
    yield path


def fetch_opus(corpus: str, languages: Sequence[str], folder: Path, server: Server) -> Iterator[Path]:
    """Keep the zip as OPUS offers it: two line-aligned files, with the corpus's own licence beside them."""
    if not re.fullmatch(r"\w[\w.+-]{0,99}", corpus):
        raise MBayError(f"{corpus!r} is not the name of an OPUS corpus. Give one such as News-Commentary.")
    paths = {pair: folder / "opus" / f"{corpus}.{'-'.join(pair)}.zip" for pair in opus_pairs(languages)}
    for (source, target), path in sorted(paths.items(), key=lambda item: not item[1].is_file()):
        if not path.is_file():
            query = f"corpus={quote(corpus)}&source={source}&target={target}&preprocessing=moses"
            with server.text(f"opusapi/?{query}&version=latest", "the OPUS catalogue") as text:
                zips = [str(entry["url"]) for entry in json.loads(text)["corpora"]]
            # The answer may also list other cuts of the corpus, such as de-en.strict.txt.zip.
            whole = (f"/{source}-{target}.txt.zip", f"/{target}-{source}.txt.zip")
            if not (url := next((each for each in zips if each.endswith(whole)), None)):
                continue
            with replacing(path) as stream, server.download(url, f"{corpus} {source}-{target}", stream):
                zipfile.ZipFile(stream.name).close()
        yield path
        return
    raise MBayError(
        f"OPUS has no corpus {corpus} for {' and '.join(languages)}. Look up its name at {server.address}, "
        "with its capitals, and its own codes for the languages: some have zh_CN for Chinese."
    )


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
    tags = {tag[:3]: tag for tag in _FLORES_TAGS.split()}
    if own := tags.get(spelling.lower()) or tags.get(code := known_code(spelling)):
        return own
    script = Language.get(spelling if tag_is_valid(spelling) else code).maximize().script
    return f"{_FLORES.get(code) or three_letters(code)}_{'Hang' if script == 'Kore' else script}"


def ntrex_file(code: str) -> str:
    name = "src.eng" if code == "en" else f"ref.{_NTREX.get(code) or three_letters(code)}"
    return f"NTREX-128/newstest2019-{name}.txt"


def opus_pairs(spellings: Sequence[str]) -> list[tuple[str, ...]]:
    """Return the pairs to ask OPUS for in turn. Its corpora differ: Chinese is `zh`, `zh_CN` or `cmn`."""
    codes = [known_code(spelling) for spelling in spellings]
    if len(codes) != 2 or codes[0] == codes[1]:
        raise MBayError("An OPUS corpus comes in pairs. Give two languages, as in --languages de,en.")
    typed = [
        spelling if re.fullmatch(r"[a-z]{2,3}(_[A-Za-z]+)?", spelling) else code
        for spelling, code in zip(spellings, codes, strict=True)
    ]
    return [tuple(sorted(typed)), tuple(sorted(codes))]
