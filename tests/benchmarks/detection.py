"""Accuracy and speed of language detection: python -m tests.benchmarks.detection --data DIR"""

import argparse
import time
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from mbay_core.text.detection import (
    assign_languages,
    detectable_languages,
    likelihoods,
    other_languages,
    world_prior,
)
from tests.benchmarks._data import labelled, read_tsv
from tests.benchmarks._tables import print_table

# Scripts without spaces have no words to count: this many characters stand for one.
CHARACTERS_A_WORD = {"ja": 2, "th": 4, "zh": 2}
HOSTS_AND_STRAYS = "de-sv de-nl nl-da es-pt it-ro pl-cs ru-uk ru-bg ar-fa hi-mr zh-ja"
STRAYS_AT_ONCE = 3
TYPED = Path(__file__).with_name("typed_answers.toml")


def five_words(text: str, language: str, rng: np.random.Generator) -> str:
    width = CHARACTERS_A_WORD.get(language)
    units, size = (list(text), 5 * width) if width else (text.split(), 5)
    start = rng.integers(max(1, len(units) - size + 1))
    return ("" if width else " ").join(units[start : start + size])


def detect(texts: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    return assign_languages(list(texts), [""] * len(texts))


def detect_alone(texts: pd.Series) -> np.ndarray:
    """What a corpus of one text gives, for many texts at once."""
    return np.array(detectable_languages())[(likelihoods(list(texts)) * world_prior()).argmax(axis=1)]


def accuracy(table: pd.DataFrame, plain: LanguageIdentifier) -> None:
    rows, right = [], {}
    for length in ("sentence", "five words"):
        texts = table[length]
        found = {
            "py3langid as it comes": texts.map(lambda text: plain.classify(text)[0]),
            "alone": detect_alone(texts),
            "in a corpus of all languages": detect(texts)[0],
            "in a corpus of its language": texts.groupby(table["language"]).transform(lambda t: detect(t)[0]),
        }
        for setting, codes in found.items():
            right[length, setting] = hits = table["language"] == codes
            rows.append([length, setting, hits.mean()])
    print_table(
        f"Accuracy in {table['language'].nunique()} languages", [["Text", "Detected", "Right"], *rows]
    )
    for setting in ("in a corpus of its language", "in a corpus of all languages"):
        worst = right["sentence", setting].groupby(table["language"]).mean().nsmallest(5)
        print(
            f"\nWeakest sentences, {setting}:",
            ", ".join(f"{code} {100 * x:.1f}" for code, x in worst.items()),
        )
    weakest = right["five words", "alone"].groupby(table["language"]).mean().nsmallest(8)
    print(
        "\nWeakest at five words, alone:", ", ".join(f"{code} {100 * x:.0f}" for code, x in weakest.items())
    )


def serbian_in_latin_letters(table: pd.DataFrame) -> None:
    latin = "a b v g d đ e ž z i j k l lj m n nj o p r s t ć u f h c č dž š"
    letters = str.maketrans(dict(zip("абвгдђежзијклљмнњопрстћуфхцчџш", latin.split(), strict=True)))
    texts = {
        code: table["sentence"][table["language"] == code].str.lower().str.translate(letters)
        for code in ("sr", "hr")
    }
    together = np.split(detect(pd.concat(texts.values()))[0], [len(texts["sr"])])
    rows = [
        [code, np.mean(detect(own)[0] == code), np.mean(mixed == code)]
        for (code, own), mixed in zip(texts.items(), together, strict=True)
    ]
    print_table(
        "Sentences in Latin letters", [["Language", "In a corpus of its own", "In one of both"], *rows]
    )


def strays(table: pd.DataFrame) -> None:
    rows = []
    for pair in HOSTS_AND_STRAYS.split():
        host, stray = (table[table["language"] == code] for code in pair.split("-"))
        row = pair.split("-")[::-1]
        for length in ("sentence", "five words"):
            given = [*host["language"], *[""] * STRAYS_AT_ONCE]
            groups = stray[length].to_numpy()[: len(stray) // STRAYS_AT_ONCE * STRAYS_AT_ONCE]
            codes = np.concatenate(
                [
                    assign_languages([*host[length], *group], given)[0][len(host) :]
                    for group in groups.reshape(-1, STRAYS_AT_ONCE)
                ]
            )
            row.append(f"{100 * np.mean(codes == row[0]):.0f}")
        rows.append(row)
    title = f"Kept apart: {STRAYS_AT_ONCE} strays among {len(host)} documents of a related language"
    print_table(title, [["Strays", "Among", "Sentence", "Five words"], *rows])


def calibration(table: pd.DataFrame) -> None:
    codes, confidence = detect(table["five words"])
    bins = pd.cut(confidence.astype(float), [0, 0.5, 0.7, 0.9, 0.99, 1.01], right=False)
    results = pd.DataFrame({"confidence": confidence, "right": codes == table["language"].to_numpy()})
    rows = [
        [f"{span.left:g} to {min(span.right, 1):g}", str(len(part)), *(f"{x:.3f}" for x in part.mean())]
        for span, part in results.groupby(bins)
    ]
    header = ["Confidence", "Texts", "Mean confidence", "Right"]
    print_table("Confidence at five words, in a corpus of all languages", [header, *rows])


def typed(split: str, kind: str) -> dict[str, pd.Series]:
    cells = tomllib.loads(TYPED.read_text(encoding="utf-8"))[split][kind]
    return {code: pd.Series(cell.split("|")).str.strip() for code, cell in cells.items()}


def short_answers(split: str) -> None:
    rows = []
    for code, answers in typed(split, "short").items():
        # In a survey, the same few answers come many times.
        survey = answers.sample(1000, replace=True, weights=1 / (answers.index + 1), random_state=0)
        rows.append(
            [code, str(len(answers)), *(np.mean(detect(own)[0] == code) for own in (answers, survey))]
        )
    print_table("Short answers", [["Language", "Answers", "Each once", "In a survey of 1,000"], *rows])


def romanised(split: str, english: pd.Series) -> None:
    rows, others = [], typed(split, "romanised")
    for name, texts in {"Hindi": others.pop("hi"), "Other": pd.concat(others.values())}.items():
        found = {
            "alone": [
                np.concatenate(own) for own in zip(*map(detect, texts.map(lambda text: [text])), strict=True)
            ],
            "together": detect(texts),
            "among English reviews": [own[: len(texts)] for own in detect(pd.concat([texts, english]))],
        }
        for setting, (codes, confidence) in found.items():
            kinds = (confidence >= 0.7, codes == "en", codes == "", ~np.isin(codes, ["", "en"]))
            rows.append([f"{name} ({len(texts)})", setting, *map(np.mean, kinds)])
    header = ["Texts", "Detected", "Confidence of 0.7 or more", "Read as English", "No language", "Another"]
    print_table("Romanised sentences", [header, *rows])


def language_columns(sets: dict[str, pd.DataFrame]) -> None:
    """A planted language is English, or Spanish for an English text."""
    rows = []
    for name, table in sets.items():
        texts, codes = table["text"].tolist(), table["language"].to_numpy()
        start = time.process_time()
        changed = np.count_nonzero(other_languages(texts, codes))
        rate = len(texts) / (time.process_time() - start)
        found = np.array(other_languages(texts, np.where(codes == "en", "es", "en").tolist()))
        rows.append(
            [
                name,
                f"{len(texts):,}",
                str(changed),
                np.mean(found != ""),
                np.mean(found == codes),
                f"{rate:,.0f}",
            ]
        )
    header = [
        "Texts",
        "Rows",
        "Right ones changed",
        "Planted ones changed",
        "Put right",
        "Right rows a second",
    ]
    print_table("A language column", [header, *rows])


def speed(sets: dict[str, pd.DataFrame], plain: LanguageIdentifier) -> None:
    rows = []
    for name, table in sets.items():
        start = time.process_time()
        codes, _ = detect(table["text"])
        middle = time.process_time()
        for text in table["text"]:
            plain.classify(text)
        ours, theirs = middle - start, time.process_time() - middle
        right = 100 * np.mean(codes == table["language"].to_numpy())
        rows.append([name, f"{right:.1f}", f"{len(table) / ours:,.0f}", f"{theirs / ours:.0f}"])
    print_table("Speed", [["Texts", "Accuracy", "Texts a second", "Times as fast as py3langid"], *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tune", action="store_true", help="use the train rows")
    arguments = parser.parse_args()
    data, split = arguments.data, "train" if arguments.tune else "test"
    sib = pd.concat(map(read_tsv, sorted(data.glob("labelled/sib200*/*.tsv.gz"))))
    sets = {"sib200": sib} | {name: labelled(data, name) for name in ("xsid", "phones", "news4", "indic2")}
    sets = {
        name: rows[(rows["split"] == "train") == arguments.tune].reset_index(drop=True)
        for name, rows in sets.items()
    }
    table, news, phones = sets["sib200"], sets["news4"], sets["phones"]
    rng = np.random.default_rng(0)
    table["sentence"] = table["text"]
    table["five words"] = [
        five_words(*row, rng) for row in zip(table["text"], table["language"], strict=True)
    ]
    plain = LanguageIdentifier.from_model_file(MODEL_FILE)
    accuracy(table, plain)
    serbian_in_latin_letters(table)
    strays(table)
    calibration(table)
    short_answers(split)
    romanised(split, phones["text"][phones["language"] == "en"])
    language_columns(sets)
    speed(
        {
            "news4 articles": news,
            "SIB-200 sentences": table,
            "xSID requests": sets["xsid"],
            "Phone reviews": phones,
        },
        plain,
    )


if __name__ == "__main__":
    main()
