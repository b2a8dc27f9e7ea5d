"""Waves of a made-up survey, untidy enough that every option of Tidy has something to do."""

from functools import cache

import numpy as np
import pandas as pd

FOOTER = "Sent from my telephone."
COPY = "-copy"  # after the id of its original
FIRST_SUBJECTS, LATER_SUBJECT = ("business", "health", "politics"), "sports"
_AREAS = {"business": "private", "health": "private", "politics": "public", "sports": "public"}
_UNKNOWN = "so"  # the toy world's French, under the code of a language that the toy model lacks


@cache
def wave(world, number, size, subjects=FIRST_SUBJECTS):
    """Return answers with ids of their own. Half are labelled, and `area` is a second set of labels."""
    random, rows = np.random.default_rng([number, size]), []
    for index in range(size):
        subject = subjects[index % len(subjects)]
        language = str(random.choice(["en", "de", "fr"], p=[0.5, 0.4, 0.1]))
        labelled = random.random() < 0.5
        rows.append(
            {
                "id": f"w{number}-{index}",
                "text": answer(world, subject, language, random),
                "language": _UNKNOWN if language == "fr" else language,
                "label": subject * labelled,
                "area": _AREAS[subject] * labelled,
                "status": "open",
                "rating": str(random.integers(1, 6)),
                "weight": f"{random.uniform(0.5, 2):.2f}",
            }
        )
    for copy, original in ((-1, 0), (-2, 1)):
        own = {"id": f"{rows[original]['id']}{COPY}", "text": f"{rows[original]['text']} Thanks."}
        rows[copy] |= {name: rows[original][name] for name in ("language", "label", "area")} | own
    rows[-3]["text"] = "?"
    return pd.DataFrame(rows).set_index("id")


def answer(world, subject, language, random):
    """Return a few sentences. Some answers stray from their subject, and some have paragraphs or a footer."""
    language = "fr" if language == _UNKNOWN else language

    def sentence(about, purity=0.8):
        drawn = world.documents(1, language, 10, int(random.integers(2**31)))["text"].str.split()
        own, other = drawn[world.subjects.index(about)], drawn[random.integers(len(FIRST_SUBJECTS))]
        return " ".join(np.where(random.random(10) < purity, own, other)).capitalize() + "."

    parts = [sentence(subject), sentence(subject)]
    # Mixed sentences lie near the borders, where the least change to a topic shows.
    parts += [sentence(str(random.choice(world.subjects)), 0.5) for _ in range(random.integers(3))]
    if random.random() < 0.1:
        parts = [" ".join([part, *(sentence(subject) for _ in range(4))]) + "\n\n" for part in parts]
    return " ".join([*parts, *[FOOTER] * (random.random() < 0.25)]).strip()
