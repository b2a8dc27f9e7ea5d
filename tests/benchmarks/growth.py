"""Time and peak memory of `mbay embed`, `topics` and `classify` as the corpus grows, as whole processes.

python -m tests.benchmarks.growth --data DIR [--sizes 100000 1000000]

Each document joins the start of one news sentence to the end of another, in one of five languages. No two are
equal, and their languages are not given. `classify` learns from the English rows of SIB-200.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from tests.benchmarks._data import FIVE_LANGUAGES, labelled, read_tsv
from tests.benchmarks._process import run_module, usable_cores
from tests.benchmarks._tables import print_table

_OUTPUTS = {"embed": "embeddings.parquet", "topics": "topics", "classify": "labels.csv"}
_CHUNK = 50_000


def halves(data: Path, code: str) -> tuple[list[str], list[str]]:
    """The different starts and ends of the language's news sentences."""
    sentences = read_tsv(data / "parallel" / f"wmt.en-{'de' if code == 'en' else code}.tsv.gz")[code]
    starts, ends = set(), set()
    for sentence in sentences[sentences.str.len() >= 12]:
        middle = len(sentence) // 2 if code == "zh" else sentence.find(" ", len(sentence) // 2)
        if middle > 0:
            starts.add(sentence[:middle])
            ends.add(sentence[middle:])
    return sorted(starts), sorted(ends)


def write_documents(data: Path, path: Path, size: int) -> float:
    """Returns their mean length. In chunks, so that this process stays smaller than those it measures."""
    random = np.random.default_rng(0)
    parts = [halves(data, code) for code in FIVE_LANGUAGES]
    seen: set[int] = set()
    characters = 0
    while len(seen) < size:
        first, texts = len(seen), []
        for language, start, end in random.integers(2**31, size=(min(_CHUNK, size - first), 3)).tolist():
            starts, ends = parts[language % len(parts)]
            if hash(text := starts[start % len(starts)] + ends[end % len(ends)]) not in seen:
                seen.add(hash(text))
                texts.append(text)
        table = pd.DataFrame({"id": range(first, len(seen)), "text": texts})
        table.to_csv(path, index=False, header=not first, mode="a" if first else "w")
        characters += sum(map(len, texts))
    return characters / size


def rows_written(out: Path) -> int:
    if out.suffix == ".parquet":
        return pq.read_metadata(out).num_rows
    return len(pd.read_csv(out / "documents.csv" if out.is_dir() else out, usecols=["id"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--commands", nargs="+", choices=list(_OUTPUTS), default=list(_OUTPUTS))
    parser.add_argument("--threads", type=int, default=usable_cores())
    arguments = parser.parse_args()
    costs = {}
    with tempfile.TemporaryDirectory() as scratch:
        documents, examples = Path(scratch, "documents.csv"), Path(scratch, "examples.csv")
        labelled(arguments.data, "sib200", ["en"]).to_csv(examples, index=False)
        for size in arguments.sizes:
            length = write_documents(arguments.data, documents, size)
            for command in arguments.commands:
                out = Path(scratch, _OUTPUTS[command])
                flags = ["--out", out, "--device", "cpu", *["--train", examples] * (command == "classify")]
                cost = run_module("mbay_core", command, documents, *flags, threads=arguments.threads)
                costs[command, size] = cost
                if (written := rows_written(out)) != size:
                    raise RuntimeError(f"mbay {command} wrote {written:,} rows for {size:,} documents.")
                print(
                    f"{command}, {size:,} documents: {cost.seconds:.1f} s, {cost.gigabytes:.2f} GB",
                    flush=True,
                )
    rows: list[list[object]] = [
        ["Command", "Documents", "Seconds", "Times the first", "CPU seconds", "Peak GB"]
    ]
    for command in arguments.commands:
        for size in arguments.sizes:
            cost, first = costs[command, size], costs[command, arguments.sizes[0]]
            times = [cost.seconds, cost.seconds / first.seconds, cost.cpu_seconds]
            rows.append([command, f"{size:,}", *times, f"{cost.gigabytes:.2f}"])
    title = f"Documents of {length:.0f} characters on average, {arguments.threads} threads"
    print_table(title, rows, "{:.1f}".format)


if __name__ == "__main__":
    main()
