"""How well tone is read, beside MiniLM with logistic regression, and what it costs.

python -m tests.benchmarks.tone --data DIR [--passages FILE] [--only phones,aspects,...] [--tuning]

FILE is the `passages.parquet` that the recipe leaves in its cache. The rival is trained on it, and without it
there is no rival but for speed. `--tuning` takes the rows on which the recipe's choices were made.
"""

import argparse
import tempfile
import time
import tomllib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, recall_score

from assets.starter.recipe.quick_teacher import QuickTeacher
from mbay_app.analysis.ratings import as_rating
from mbay_app.analysis.tone_effects import tone_effects
from mbay_app.analysis.tones import ToneDecisions
from mbay_core import Corpus, Model, Tone, Topics
from mbay_core.model import MBay, unit
from mbay_core.text.clauses import clause_spans
from mbay_core.tone import TONES, overlaps, pooled
from mbay_core.tone.pooling import in_context
from mbay_core.training import add_languages
from mbay_core.training.teacher import LABSE, MINILM, Teacher
from tests.benchmarks._data import labelled, read_tsv
from tests.benchmarks._process import run_module, usable_cores
from tests.benchmarks._tables import print_table
from tests.benchmarks.file_to_topics import articles
from tests.benchmarks.findings import breakdown_of, deal, judged

_RESTAURANT = {
    "food": "food, dish, meal, taste, delicious",
    "service": "service, waiter, staff, server",
    "ambiance": "ambiance, atmosphere, decor",
    "noise": "noise, loud, quiet",
}
_LOUNGE = {
    "food": "food, snacks, buffet",
    "staff": "staff, attendant",
    "cleanliness": "clean, dirty",
    "wifi": "wifi, internet",
}
_DEALS = ("de ja zh", "en de", "fr ja", "en tr", "de en es fr ja ru tr zh")
_RUNS = 100


class Rival:
    """It reads whole texts as wholes, which suits it better than pooling their passages."""

    def __init__(self, passages: Path) -> None:
        table = pd.read_parquet(passages)
        self._teacher = QuickTeacher(MINILM, cache=passages.with_name("teachers.db"))
        self._head = LogisticRegression(max_iter=1000, class_weight="balanced")
        self._head.fit(self._teacher.encode(table["text"].tolist()), table[list(TONES)].to_numpy().argmax(1))

    def read(self, texts: list[str]) -> np.ndarray:
        return self._head.predict_proba(self._teacher.encode(texts))


@dataclass
class Benchmark:
    data: Path
    tuning: bool
    rival: Rival | None
    cache: Path | None = None

    @cached_property
    def tone(self) -> Tone:
        return Tone.load(Model.load())

    def rows_of(self, name: str) -> pd.DataFrame:
        table = labelled(self.data, name)
        return table[table["split"] == ("train" if self.tuning else "test")].reset_index(drop=True)

    def wholes(self, table: pd.DataFrame) -> dict[str, np.ndarray]:
        found = self.tone.predict(Corpus.from_table(table[["text", "language"]]).take_back())
        own = {"mbay": found[list(TONES)].fillna(1 / 3).to_numpy()}
        return own | ({"MiniLM": self.rival.read(table["text"].tolist())} if self.rival else {})

    def phones(self) -> None:
        table = self.rows_of("phones")
        gold, codes = pd.Index(TONES).get_indexer(table["sentiment"]), sorted(set(table["language"]) - {"en"})
        found, rows = self.wholes(table), []
        for name, chances in found.items():
            side, best = np.where(chances[:, 2] > chances[:, 0], 2, 0), chances.argmax(axis=1)
            scores = []
            for code in ("en", *codes):
                own = (table["language"] == code).to_numpy()
                polar, known = own & np.isin(gold, [0, 2]), own & (gold >= 0)
                recalls = recall_score(gold[known], best[known], average=None)
                two_way = balanced_accuracy_score(gold[polar], side[polar])
                three_way = [recalls.mean(), np.mean(best[known] == gold[known]), *recalls]
                errors = _calibration_error(chances[known].max(axis=1), best[known] == gold[known])
                scores.append([two_way, *three_way, errors, np.mean(best[own] == 0)])
            measures = ["two-way", "three-way", "accuracy", *TONES, "calibration error", "share negative"]
            for measure, (english, *others) in zip(measures, np.transpose(scores), strict=True):
                rows.append([f"{name}: {measure}", english, np.mean(others), *others])
        print_table("phones; two- and three-way are balanced", [["", "en", "Others", *codes], *rows])

    def added(self) -> None:
        """Some languages are taken out of the starter, and added again as `mbay add-language` would."""
        starter, codes = self.tone.model, ["de", "tr", "zh"]
        english = MBay(starter.settings, {"en": starter.lexicon["en"]}, starter.about, starter.shared)
        grown = add_languages(english, codes, teacher=QuickTeacher(LABSE, cache=self.cache))
        tone, table = Tone.load(grown), self.rows_of("phones").query("sentiment in ['negative', 'positive']")
        tone._network._firsts = {}  # their commonest words have no numbers of their own
        scores = []
        for code in codes:
            own = table[table["language"] == code]
            found = tone.predict(own["text"].tolist(), code)
            scores.append(
                balanced_accuracy_score(own["sentiment"] == "positive", found["positive"] > found["negative"])
            )
        print_table("phones, two-way, in languages that are added later", [codes, scores])

    def requests(self) -> None:
        table = self.rows_of("xsid")
        neutral = pd.DataFrame({name: own.argmax(axis=1) == 1 for name, own in self.wholes(table).items()})
        shares = neutral.groupby(table["language"]).mean().T.assign(All=neutral.mean())
        print_table("xsid's requests that are neutral", [["", *shares], *shares.itertuples()])

    def typed(self) -> None:
        listed = tomllib.loads(Path(__file__).with_name("typed_opinions.toml").read_text(encoding="utf-8"))
        rows = [
            (code, text, "-0+".index(tone))
            for code, texts in listed["texts"].items()
            for text, tone in zip(texts.split("|"), listed["tones"].split(), strict=True)
        ]
        table = pd.DataFrame(rows, columns=["language", "text", "tone"])
        right = pd.DataFrame(
            {name: own.argmax(1) == table["tone"] for name, own in self.wholes(table).items()}
        )
        shares = right.groupby(table["language"]).mean().T.assign(All=right.mean())
        print_table("Short opinions, three-way", [["", *shares], *shares.itertuples()], "{:.0%}".format)

    def leanings(self, table: pd.DataFrame, keywords: dict[str, str]) -> dict[str, pd.DataFrame]:
        """Return each reader's probabilities for each aspect's mentions, its nearest clause and the whole."""
        topics, numbers = Topics.fit(self.tone.model, Corpus.from_table(table[["text", "language"]])), {}
        for aspect, words in keywords.items():
            topics = topics.seed(words, "en")
            numbers[aspect] = max(topics.numbers)
        texts, mentions = topics.corpus.own_texts.tolist(), topics.own_mentions()
        read = {"mbay": self.tone.passages(texts, table["language"].to_numpy())}
        spans = read["mbay"][["row", "start", "end"]]
        clauses = [texts[row][start:end] for row, start, end in spans.to_numpy()]
        if self.rival:
            chances = dict(zip(TONES, self.rival.read(clauses).T, strict=True))
            read["MiniLM"] = in_context(spans.assign(**chances))
        said, meant = (
            unit(np.nan_to_num(self.tone.model.infer(own, "en", drop_footers=False).mean))
            for own in (clauses, list(keywords.values()))
        )
        nearest = pd.DataFrame(said @ meant.T, columns=list(keywords)).groupby(spans["row"]).idxmax()
        found = {}
        for name, whole in self.wholes(table).items():
            parts = {"whole": whole}
            for aspect, number in numbers.items():
                owners, within = overlaps(own := mentions[mentions["topic"] == number], read[name])
                parts[aspect] = pooled(read[name].iloc[within], own["row"].to_numpy()[owners], len(table))
                chosen = read[name].iloc[nearest[aspect]]
                parts[f"near {aspect}"] = pooled(chosen, chosen["row"].to_numpy(), len(table))
            found[name] = pd.concat({key: pd.DataFrame(own, columns=TONES) for key, own in parts.items()})
        return found

    def aspects(self) -> None:
        table = read_tsv(self.data / "tone" / "cebab.tsv.gz").assign(language="en")
        table = table[table["split"] == ("dev" if self.tuning else "test")].reset_index(drop=True)
        gold = table[list(_RESTAURANT)].T.stack()
        gold = gold[gold.isin(["negative", "positive"])]
        mixed, rows = gold.groupby(level=1).transform("nunique") > 1, []
        for name, found in self.leanings(table, _RESTAURANT).items():
            whole = found.loc["whole"].iloc[gold.index.get_level_values(1)].set_axis(gold.index)
            own = found.reindex(gold.index)
            has = own["neutral"].notna()
            near = found.loc[[(f"near {aspect}", row) for aspect, row in gold.index]].set_axis(gold.index)
            every = own.fillna(near).fillna(1 / 3)
            ways = {
                "mentions found, two-way": own.drop(columns="neutral")[has],
                "mentions found, neutral is wrong": own[has],
                "all, else by the nearest clause": every.drop(columns="neutral"),
                "the same, neutral is wrong": every,
                "all, by the whole review alone": whole.drop(columns="neutral"),
            }
            for way, chances in ways.items():
                right = chances.idxmax(axis=1) == gold[chances.index]
                rows.append([f"{name}: {way}", len(right), right.mean(), right[mixed].mean()])
        print_table("CEBaB: tone toward an aspect", [["", "Aspects", "All reviews", "Mixed ones"], *rows])

    def lounges(self) -> None:
        table = read_tsv(self.data / "tone" / "lounges.tsv.gz").assign(language="en")
        chosen, rows = table["id"].astype(int) % 2 == (0 if self.tuning else 1), []
        for name, found in self.leanings(table, _LOUNGE).items():
            lean = (found["positive"] - found["negative"]).unstack(0)
            tone = pd.Series(found.to_numpy().argmax(axis=1), found.index).unstack(0)
            for aspect in _LOUNGE:
                rating = pd.to_numeric(table[aspect], errors="coerce")
                used = chosen & rating.between(1, 5) & lean[aspect].notna()
                pairs = ((own, by) for own in (tone, lean) for by in (aspect, "whole"))
                scores = [spearmanr(own[by][used], rating[used]).statistic for own, by in pairs]
                # What the overall rating does not tell of the aspect's
                own = rating[used] - rating[used].groupby(table["rating"]).transform("mean")
                scores += [spearmanr(lean[by][used], own).statistic for by in (aspect, "whole")]
                rows.append([f"{name}: {aspect}", used.sum(), *scores])
        measures = ("Tone", "Probabilities", "Beyond the overall rating")
        header = ["", "Reviews", *(f"{own}: {by}" for own in measures for by in ("mentions", "whole"))]
        print_table("lounges: rank correlation with the aspect's rating", [header, *rows], "{:.2f}".format)

    def languages(self) -> None:
        """Each review is dealt one of its translations, so any difference between the languages is false."""
        random, results, everything = np.random.default_rng(0), [], self.rows_of("phones")
        size = everything["id"].nunique()
        for codes in _DEALS:
            table = everything.loc[everything["language"].isin(codes.split()), ["id", "language", "text"]]
            table = table.iloc[np.argsort(~deal(table, size, random), kind="stable")].reset_index(drop=True)
            themes = self._toned(breakdown_of(self.tone.model, table.drop(columns="id"), size))
            for level in ("theme", "topic"):
                for tone in ("negative", "positive"):
                    own = replace(themes, level=level, tone=tone)
                    placed, members, filler = table.iloc[own.rows], own.members, own.without_subject
                    for _ in range(_RUNS):
                        dealt = deal(placed, size, random)
                        found = judged(members[dealt], placed[dealt], filler, random)
                        results.append({"Counting": f"{tone} {level}s", "Languages": codes} | found)
        table = (100 * pd.DataFrame(results).groupby(["Counting", "Languages"]).mean()).reset_index()
        print_table("Languages dealt at random, in percent", [[*table], *table.to_numpy()], "{:.1f}".format)

    def _toned(self, breakdown):
        passages = self.tone.passages(breakdown.corpus.own_texts.tolist(), breakdown.languages)
        return replace(breakdown, tones=ToneDecisions().applied(breakdown.corpus, passages))

    def effects(self) -> None:
        """Ratings are made from the real complaints and praise with known effects, and skewed noise."""
        table = labelled(self.data, "phones").query("pick == '1'")[["text", "language"]]
        breakdown = self._toned(breakdown_of(self.tone.model, table.reset_index(drop=True)))
        marks = np.hstack([breakdown.toned(tone).matrix.toarray() for tone in ("negative", "positive")])
        names = pd.MultiIndex.from_product([["negative", "positive"], breakdown.numbers])
        random, held = np.random.default_rng(0), []
        for _ in range(2 * _RUNS):
            true = np.where(names.codes[0], 0.3, -0.8) * random.random(len(names))
            values = np.full(len(table), np.nan)
            noise = (1 - random.exponential(size=len(marks))) * (0.5 + marks[:, true < 0].any(axis=1))
            values[breakdown.rows] = 4 + marks @ true + noise
            rating = replace(as_rating(pd.DataFrame({"stars": [1, 2, 3, 4, 5]}), "stars"), values=values)
            found = tone_effects(breakdown, rating).set_index(["tone", "topic"])
            held += pd.Series(true, names)[found.index].between(found["low"], found["high"]).tolist()
        print_table("Planted effects on a rating", [["Intervals", "Hold"], [len(held), np.mean(held)]])

    def corpora(self) -> None:
        sets = {name: labelled(self.data, name) for name in ("phones", "banking77", "xsid", "news4", "sdg")}
        sets |= {name: labelled(self.data, name) for name in ("indic2", "sotu", "sib200")}
        sets["masakhanews"] = labelled(self.data, "masakhanews", ["en", "fr", "sw"])
        for name in ("lounges", "cebab"):
            sets[name] = read_tsv(self.data / "tone" / f"{name}.tsv.gz").assign(language="en")
        rows = []
        for name, table in sets.items():
            parts = {"all": table} | dict(list(table.groupby("language")))
            shown = [
                code
                for code, own in parts.items()
                if self.tone.finds_opinions(own["text"], own["language"].to_numpy())
            ]
            rows.append([name, len(parts) - 1, " ".join(shown)])
        print_table("Where tone is on by default", [["Set", "Languages", "On in"], *rows])

    def speed(self) -> None:
        table = self.rows_of("phones")
        said = table.assign(text=[[text[a:b] for a, b in clause_spans(text)] for text in table["text"]])
        said = said.explode("text").dropna(subset="text")
        texts, codes = said["text"].tolist(), said["language"].to_numpy()
        exact, quick = (kind(MINILM).encoder for kind in (Teacher, QuickTeacher))
        ways = {
            "mbay": (len(texts), lambda: self.tone.scores(texts, codes)),
            "MiniLM": (len(texts[::8]), lambda: exact.encode(texts[::8], batch_size=64)),
            "MiniLM in 8 bits": (len(texts[::8]), lambda: quick.encode(texts[::8], batch_size=64)),
        }
        paces = {name: size / min(_seconds(work) for _ in range(3)) for name, (size, work) in ways.items()}
        rows = [["", "A second", "mbay is faster by"], *([n, p, paces["mbay"] / p] for n, p in paces.items())]
        print_table(f"{len(texts):,} passages of phones", rows, "{:,.0f}".format)

    def cost(self) -> None:
        corpora = {
            "phones, all translations": labelled(self.data, "phones"),
            "lounges": read_tsv(self.data / "tone" / "lounges.tsv.gz"),
            "articles": articles(self.data, 3000),
        }
        rows = [["", "Documents", "With --no-tone", "By default", "Ratio"]]
        with tempfile.TemporaryDirectory() as folder:
            for name, table in corpora.items():
                table.filter(["text", "rating", "date"]).to_csv(path := Path(folder, "in.csv"), index=False)
                command = ("mbay_core", "topics", path, "--out", Path(folder, "out"))
                runs = [
                    [
                        run_module(*command, *flag, threads=usable_cores()).seconds
                        for flag in (["--no-tone"], [])
                    ]
                    for _ in range(3)
                ]
                without, default = np.median(runs, axis=0)
                rows.append([name, len(table), without, default, default / without])
        print_table("Seconds of `mbay topics`", rows, "{:.2f}".format)


def _seconds(work) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _calibration_error(sureness: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between the probability and the share that is right, in five bins of equal size."""
    bins = np.array_split(np.argsort(sureness), 5)
    return float(np.mean([abs(sureness[own].mean() - right[own].mean()) for own in bins]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--passages", type=Path)
    parser.add_argument(
        "--only", default="phones,added,aspects,requests,typed,lounges,languages,effects,corpora,speed,cost"
    )
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    passages = arguments.passages
    rival, cache = (Rival(passages), passages.with_name("teachers.db")) if passages else (None, None)
    benchmark = Benchmark(arguments.data, arguments.tuning, rival, cache)
    for name in arguments.only.split(","):
        getattr(benchmark, name)()


if __name__ == "__main__":
    main()
