"""The recipe of the model of tone. assets/tone/README.md gives its steps and their reasons."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import torch

from mbay_core.errors import Progress, silent
from mbay_core.model.lexicon import Lexicon
from mbay_core.tone.network import ToneNetwork
from mbay_core.tone.tone import save_network
from mbay_core.training.teacher import LABSE, Teacher

from .corpus import Passages, Words
from .imagining import imagined_requests, imagined_reviews
from .labelling import REPORTING, TEACHERS, clauses_of, labelled_passages, patterns
from .sources import by_stars, kept_lines, plainly_felt
from .training import Pairs, train
from .translating import Dictionary

_FELT_EXAMPLES = 200  # comments that join the examples, so that the teachers know feelings in long sentences


@dataclass(frozen=True)
class ToneRecipe:
    reviews: int = 14_976  # that GPT-2 writes
    requests: int = 5376
    comments: int = 12_000
    reports: int = 6000
    words: int = 15_000  # the commonest of English, each as a passage
    width: int = 96
    layers: int = 3
    steps: int = 11_000


def build_tone(
    lexicon: Lexicon,
    parallel: pd.DataFrame,
    reviews: pd.DataFrame,
    comments: pd.DataFrame,
    teachers: Mapping[str, Teacher],
    cache: Path,
    out: Path,
    recipe: ToneRecipe = ToneRecipe(),
    progress: Progress = silent,
) -> None:
    """`parallel` is as `translations` gives it. `reviews` and `comments` are as in CEBaB and GoEmotions."""
    imagined = kept_lines(cache / "imagined.txt", lambda: imagined_reviews(recipe.reviews, progress))
    requests = kept_lines(cache / "requests.txt", lambda: imagined_requests(recipe.requests, progress))
    unlabelled = {
        "reviews": clauses_of(reviews["text"].tolist()),
        "comments": comments["text"][: recipe.comments].tolist(),
        "imagined": clauses_of(imagined),
        "words": lexicon["en"].vocabulary.spellings[: recipe.words],
        REPORTING: parallel["en"].drop_duplicates().sample(frac=1, random_state=0)[: recipe.reports].tolist(),
    }
    labelled = {
        "stars": by_stars(reviews),
        "requests": pd.DataFrame({"text": requests, "tone": "neutral"}),
        "patterns": patterns(),
    }
    felt, readers = plainly_felt(comments)[:_FELT_EXAMPLES], [teachers[name] for name in TEACHERS]
    table = labelled_passages(unlabelled, labelled, felt, readers, progress)
    table.to_parquet(cache / "passages.parquet")  # for the benchmark's rival

    progress("Reading the texts", 0, 0)
    words = Words(lexicon)
    dictionary = Dictionary.of(words.read(table["text"].tolist(), "en"), words, teachers[LABSE], progress)
    sources, english = pd.factorize(parallel["en"])
    sides = [words.read(own.tolist(), code) for code, own in parallel.groupby("language")["text"]]
    pairs = Pairs(
        words.read(english.tolist(), "en"), sources, Passages.concatenate(sides), parallel["language"]
    )
    torch.manual_seed(0)
    network = ToneNetwork(words.dim, recipe.width, recipe.layers, lexicon.languages)
    train(network, words, table, dictionary, pairs, recipe.steps, progress)
    save_network(network, lexicon, out)
