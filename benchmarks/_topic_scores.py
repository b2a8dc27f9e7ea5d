"""How good a set of topics is. Documents without a topic count as one more group, for every method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score, f1_score, normalized_mutual_info_score

from mbay_core.text.tokens import tokenize


@dataclass
class Result:
    table: pd.DataFrame  # text, language, label
    topic: np.ndarray  # from 1 up; less for no topic
    scored: np.ndarray  # the rows whose labels may be looked at
    words: Callable[[int, str], list[str]]  # a topic's ten words, for readers of a language

    @property
    def count(self) -> int:
        return len(self._mix)

    @property
    def left_out(self) -> float:
        return float(np.mean(self.topic < 1))

    @property
    def one_language(self) -> int:
        """Topics that are over 90% in one language."""
        return int((self._mix.max(axis=1) > 0.9).sum())

    @property
    def npmi(self) -> float:
        """The mean over each topic's pairs of words, counted in the documents of the topic's main language.

        Across languages, any two common words of one language would look coherent.
        """
        scores = []
        for topic, language in self._mix.idxmax(axis=1).items():
            texts = [
                _words(text, language) for text in self.table["text"][self.table["language"] == language]
            ]
            present = [
                np.array([_words(word, language) <= text for text in texts])
                for word in self.words(topic, language)
            ]
            scores.append(np.mean([_npmi(*pair) for pair in combinations(present, 2)]))
        return float(np.mean(scores))

    @property
    def diversity(self) -> float:
        """The share of different words among those same words of all topics."""
        words = [word.casefold() for key in self._mix.idxmax(axis=1).items() for word in self.words(*key)]
        return len(set(words)) / len(words)

    def nmi(self, column: str) -> float:
        return float(normalized_mutual_info_score(self.table[column][self.scored], self.topic[self.scored]))

    @property
    def ami(self) -> float:
        """With the subject. Unlike NMI, it does not grow with the number of topics by chance."""
        return float(adjusted_mutual_info_score(self.table["label"][self.scored], self.topic[self.scored]))

    def apart(self, label: str) -> float:
        """The F1 with which the topics that are mostly about `label` pick out its documents, together."""
        wanted, topic = (self.table["label"] == label).to_numpy()[self.scored], self.topic[self.scored]
        own = [
            number
            for number in self._mix.index
            if 2 * wanted[topic == number].sum() > (topic == number).sum()
        ]
        return float(f1_score(wanted, np.isin(topic, own)))

    def best_f1(self, label: str) -> float:
        """Over all rows, as a rare subject has too few to halve."""
        return max(
            float(f1_score(self.table["label"] == label, self.topic == number)) for number in self._mix.index
        )

    @property
    def _mix(self) -> pd.DataFrame:
        mix = pd.crosstab(self.topic, self.table["language"].to_numpy(), normalize="index")
        return mix[mix.index >= 1]


@cache
def _words(text: str, language: str) -> frozenset[str]:
    return frozenset(tokenize(text, language))


def _npmi(first: np.ndarray, second: np.ndarray) -> float:
    both = np.mean(first & second)
    if both in (0, 1):
        return -1.0 if both == 0 else 0.0
    return float(np.log(both / (first.mean() * second.mean())) / -np.log(both))
