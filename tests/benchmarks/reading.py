"""How fast tables are read, beside pandas, and how often an encoding is guessed right."""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from mbay_core import read_corpus
from mbay_core.io.corpus import Log
from mbay_core.io.options import ReadOptions
from mbay_core.io.read import iter_corpus, read_all
from mbay_core.io.sources import Upload

_ENCODINGS = {
    **dict.fromkeys(["de", "es", "fr", "it", "pt", "sv"], "cp1252"),
    **{"cs": "cp1250", "pl": "cp1250", "ru": "cp1251", "uk": "cp1251", "el": "cp1253", "tr": "cp1254"},
    **{"ar": "cp1256", "th": "cp874", "ja": "cp932", "zh": "gb18030", "ko": "cp949"},
}
_FILES_A_LANGUAGE = 10


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _speed(sentences: pd.DataFrame, rows: int, folder: Path) -> None:
    table = sentences[["id", "language", "label", "text"]].sample(rows, replace=True, random_state=0)
    table["date"] = pd.date_range("2020-01-01", periods=rows, freq="min").strftime("%Y-%m-%d %H:%M")
    table.to_csv(folder / "a.csv", index=False)
    table.to_csv(folder / "a.tsv", index=False, sep="\t")
    table.to_json(folder / "a.jsonl", orient="records", lines=True, force_ascii=False)
    table.to_parquet(folder / "a.parquet", index=False)
    with_pandas: dict[str, Callable[[Path], object]] = {
        "csv": lambda path: pd.read_csv(path, dtype=str),
        "tsv": lambda path: pd.read_csv(path, dtype=str, sep="\t"),
        "jsonl": lambda path: sum(map(len, pd.read_json(path, lines=True, dtype=False, chunksize=20_000))),
        "parquet": pd.read_parquet,
    }
    print("| Format | MB | Documents a second | Time as a multiple of pandas' |\n|---|---|---|---|")
    for suffix, rival in with_pandas.items():
        path = folder / f"a.{suffix}"
        ours, theirs = _seconds(partial(_count, path)), _seconds(partial(rival, path))
        size = path.stat().st_size / 1e6
        print(f"| {suffix} | {size:.0f} | {round(rows / ours, -3):,.0f} | {ours / theirs:.1f} |")


def _count(path: Path) -> int:
    return sum(map(len, iter_corpus(path)))


def _encodings(sentences: pd.DataFrame) -> None:
    print("\n| Sentences in the file | Files | Read correctly |\n|---|---|---|")
    for size in (1, 5):
        right = []
        for language, encoding in _ENCODINGS.items():
            texts = sentences["text"][(sentences["language"] == language) & (sentences["split"] != "train")]
            usable = [
                t for t in texts if not t.isascii() and t.encode(encoding, "replace").decode(encoding) == t
            ]
            for start in range(0, min(len(usable), size * _FILES_A_LANGUAGE), size):
                table = pd.DataFrame({"text": usable[start : start + size]})
                corpus = read_all(Upload("a.csv", table.to_csv().encode(encoding)), ReadOptions(), Log())
                right.append(corpus.table["text"].equals(table["text"]))
        print(f"| {size} | {len(right)} | {sum(right)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=500_000)
    arguments = parser.parse_args()
    sentences = read_corpus(arguments.data / "labelled" / "sib200").table
    with tempfile.TemporaryDirectory() as folder:
        _speed(sentences, arguments.rows, Path(folder))
    _encodings(sentences)


if __name__ == "__main__":
    main()
