"""Build `english.parquet` from WordNet 3.0: python -m assets.words.recipe /usr/share/wordnet"""

import sys
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

import pandas as pd
from wordfreq import top_n_list

_WORDS = 40_000
_CLASSES = {"noun": "1", "verb": "2", "adj": "35", "adv": "4"}  # with their digits in a sense key
_ENDINGS = {
    "noun": "s: ses:s xes:x zes:z ches:ch shes:sh men:man ies:y",
    "verb": "s: ies:y es:e es: ed:e ed: ing:e ing:",
    "adj": "er: est: er:e est:e",
    "adv": "",
}
_MEASURES, _ACTS = {"23", "28"}, {"04", "09", "10", "11", "22", "28"}  # among WordNet's lexicographer files
_INFLECTED = 0.3  # the share of a lemma's uses that one of its inflections is taken to have
_AMBIGUOUS = 5  # senses of a noun
_BROAD = 40  # senses below a noun's, or in its field


def lines(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text(encoding="utf-8").splitlines() if line[0] != " "]


class WordNet:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.senses = {
            kind: {row[0]: row[-int(row[2]) :] for row in lines(folder / f"index.{kind}")}
            for kind in _CLASSES
        }
        self.data = {
            kind: {row[0]: row for row in lines(folder / f"data.{kind}")} for kind in ("noun", "verb")
        }

    def uses(self, kind: str) -> Counter[str]:
        """Count each lemma's tagged uses, and one more for each of its senses."""
        uses = Counter({lemma: len(own) for lemma, own in self.senses[kind].items()})
        for key, _, count in lines(self.folder / "cntlist.rev"):
            lemma, sense = key.split("%")
            if sense[0] in _CLASSES[kind] and lemma in uses:
                uses[lemma] += int(count)
        return uses

    def linked(self, kind: str, sense: str, *pointers: str) -> list[str]:
        """Return the senses of nouns that this one points to."""
        row = self.data[kind][sense]
        row = row[: row.index("|")]
        return [row[at + 1] for at, own in enumerate(row) if own in pointers and row[at + 2] == "n"]


def main(wordnet: WordNet) -> None:
    rank = {word: at for at, word in enumerate(top_n_list("en", _WORDS)) if word.isalpha()}
    readings: dict[str, dict[str, tuple[float, str]]] = {word: {} for word in rank}
    for kind, endings in _ENDINGS.items():
        uses, rules = wordnet.uses(kind), [rule.split(":") for rule in endings.split()]
        irregular = {row[0]: row[1:] for row in lines(wordnet.folder / f"{kind}.exc")}
        for word in rank:
            regular = [word.removesuffix(old) + new for old, new in rules if word.endswith(old)]
            found = [(_INFLECTED * uses[own], own) for own in irregular.get(word, regular) if own in uses]
            if found := found + [(uses[word], word)] * (word in uses):
                readings[word][kind] = max(found)

    @cache
    def below(sense: str) -> int:
        narrower = wordnet.linked("noun", sense, "~")
        return len(wordnet.linked("noun", sense, "-c")) * _BROAD // 8 + sum(
            1 + below(own) for own in narrower
        )

    def action(verb: str) -> str:
        """Return a noun such as "activation"."""
        senses = wordnet.senses["verb"].get(verb, [])
        nouns = [wordnet.data["noun"][own] for sense in senses for own in wordnet.linked("verb", sense, "+")]
        words = {word for row in nouns if row[1] in _ACTS for word in row[4 : 4 + 2 * int(row[3], 16) : 2]}
        words = {
            w for w in words if w.startswith(verb[:-1]) and w.endswith(("ion", "ment", "al", "ery", "ance"))
        }
        return min((words & set(rank)) - {verb}, key=rank.__getitem__, default="")

    def is_adjective(word: str) -> bool:
        own = readings.get(word, {})
        return "adj" in own and own["adj"] == max(own.values())

    table = defaultdict(list)
    for word, own in readings.items():
        if not own:
            continue
        noun, verb, adjective = (own.get(kind, (0, "")) for kind in ("noun", "verb", "adj"))
        senses, total = wordnet.senses["noun"].get(noun[1], []), sum(uses for uses, _ in own.values())
        row = {
            "word": word,
            "noun": round(noun[0] / total, 2),
            "verb": round(verb[0] / total, 2),
            "adjective": round(adjective[0] / total, 2),
            "measure": any(wordnet.data["noun"][sense][1] in _MEASURES for sense in senses[:1]),
            "broad": any(below(sense) >= _BROAD for sense in senses[:2]),
            "ambiguous": len(senses) >= _AMBIGUOUS,
            "singular": word if is_adjective(noun[1]) else noun[1],  # "goods" are no "good"
            "infinitive": verb[1],
            "action": action(word),
        }
        for column, value in row.items():
            table[column].append(value)
    pd.DataFrame(table).to_parquet(Path(__file__).parent.parent / "english.parquet", compression="zstd")


if __name__ == "__main__":
    main(WordNet(Path(sys.argv[1])))
