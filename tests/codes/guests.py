"""Made-up answers of hotel guests, for the starter model. Each is one to three clauses on known subjects."""

import numpy as np
import pandas as pd

from mbay_core import Corpus

CLAUSES = {
    "Breakfast": {
        "en": ["The breakfast was delicious", "Cold coffee at breakfast", "They ran out of coffee early"],
        "de": ["Das Frühstück war sehr lecker", "Der Kaffee war leider kalt"],
    },
    "Staff": {
        "en": ["The staff were rude to us", "A friendly receptionist helped us", "Lovely staff at the desk"],
        "de": ["Das Personal war sehr freundlich", "Die Mitarbeiter waren unhöflich"],
    },
    "Parking": {
        "en": ["Parking is far too small", "We found no parking for the car", "The garage was always full"],
        "de": ["Es gab keinen Parkplatz für das Auto", "Die Garage war immer voll"],
    },
    "Pool": {
        "en": ["We swam in the pool every day", "The swimming pool was dirty", "Children loved the pool"],
        "de": ["Das Schwimmbad war herrlich", "Der Pool war viel zu klein"],
    },
}
ENDINGS = {
    "en": ["", " on Monday", " this time", " again", " last week"],
    "de": ["", " am Montag", " diesmal"],
}


def guests(size, seed=0, subjects=tuple(CLAUSES)):
    random, rows = np.random.default_rng(seed), []
    for number in range(size):
        language = "en" if number % 3 else "de"
        said = random.choice(subjects, random.integers(1, min(3, len(subjects)) + 1), replace=False)
        clauses = [random.choice(CLAUSES[own][language]) + random.choice(ENDINGS[language]) for own in said]
        rows.append((f"{seed}-{number}", ". ".join(clauses) + ".", language, ";".join(said)))
    return pd.DataFrame(rows, columns=["id", "text", "language", "label"])


def as_corpus(table):
    """Clauses that are repeated so often would be set aside as stock text."""
    return Corpus.from_table(table).take_back()


def rows_by_code(topics):
    codes, names = topics.codes(), topics.names("en")
    return {name: set(codes["row"][codes["topic"] == number]) for number, name in names.items()}


def rows_about(table, subject):
    return set(np.flatnonzero(table["label"].str.contains(subject)))
