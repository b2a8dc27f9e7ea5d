"""What is set aside in real corpora, as they are and with stock text planted in them.

python -m tests.benchmarks.stock --data DIR
"""

import argparse
import time
from pathlib import Path

import numpy as np

from mbay_core import Model
from mbay_core.text.stock import find_stock, own_words
from tests.benchmarks._data import read_tsv
from tests.benchmarks._tables import print_table

_CORPORA = (
    "labelled/banking77",
    "labelled/phones",
    "labelled/news4",
    "tone/cebab",
    "tone/goemotions",
    "tone/lounges",
)
# None of these has a listed formula, so repetition alone must find them.
_PLANTED = (
    "Security reminder: treat links and files in this message with care, as we cannot vouch for them.\n\n{}",
    "{}\n\nQuayside Lodging Ltd is registered in Wales. Calls and messages may be recorded for training.",
    "{}\nDieser Beitrag wurde über das Kontaktformular unserer Webseite an den Kundendienst übermittelt.",
)
_SHARES = (0.3, 0.03)


def own(texts: list[str]) -> np.ndarray:
    found = find_stock(texts)
    return np.array(
        [own_words(text, found.get(row, ()))[1].strip() for row, text in enumerate(texts)], object
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data, model, rows = parser.parse_args().data, Model.load(), []
    for name in _CORPORA:
        table = read_tsv(data / f"{name}.tsv.gz")
        texts = (table[table["split"] != "train"] if "split" in table else table)["text"].str.strip().tolist()
        clean, random, restored = own(texts), np.random.default_rng(0), []
        for share in _SHARES:
            for form in _PLANTED:
                has = random.random(len(texts)) < share
                planted = [form.format(text) if own else text for text, own in zip(texts, has, strict=True)]
                left = own(planted)[has]
                restored.append(np.mean([form.replace("{}", "").strip()[-30:] not in text for text in left]))
        seconds = []
        for drop in (False, False, True):  # the first run loads the languages
            start = time.process_time()
            model.infer(texts, drop_footers=drop)
            seconds.append(time.process_time() - start)
        changed = clean != np.array(texts, object)
        found = np.reshape(restored, (len(_SHARES), -1)).mean(axis=1)
        rows.append([name, len(texts), changed.sum(), *found, f"{seconds[2] / seconds[1]:.2f}"])
        for pieces in dict(list(find_stock(texts).items())[:: 1 + changed.sum() // 8]).values():
            print(f"{name}: {pieces[0].text[:100]!r}")
    header = [
        "",
        "Documents",
        "With stock",
        *(f"Found, in {share:.0%}" for share in _SHARES),
        "Time to embed",
    ]
    print_table("Stock text", [header, *rows])


if __name__ == "__main__":
    main()
