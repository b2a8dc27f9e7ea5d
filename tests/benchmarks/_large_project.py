"""A project as large as wanted, made from excerpts of news4, with topics, a classifier and a transfer."""

from pathlib import Path

import numpy as np
import pandas as pd

from mbay_app.analysis.labelling import Labelling, Recipe
from mbay_app.project.home import list_projects, open_project, start_project
from mbay_app.project.project import Project
from mbay_app.project.tasks.clustering import topic_parts
from mbay_app.project.tasks.measuring import measure_project
from mbay_core import Corpus, Model, Topics
from mbay_core.model.card import default_model_folder
from tests.benchmarks._data import labelled

REGIONS = ("north", "south", "east", "west")
_CHARACTERS = (200, 1000)


def excerpts(news: pd.DataFrame, size: int) -> pd.DataFrame:
    """Stretches of the articles, each with its language and label, and a made-up date and region."""
    random = np.random.default_rng(0)
    table = news.iloc[random.integers(len(news), size=size)].reset_index(drop=True)
    lengths = random.integers(*_CHARACTERS, size=size)
    starts = random.integers(np.maximum(table["text"].str.len() - lengths, 1))
    return table.assign(
        text=[text[at : at + n] for text, at, n in zip(table["text"], starts, lengths, strict=True)],
        id=[f"excerpt-{row}" for row in range(size)],
        date=pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(730, size=size), "D"),
        region=random.choice(REGIONS, size),
    )


def large_project(data: Path, size: int) -> Project:
    """The one in MBAY_HOME, with whatever it still lacks."""
    name = f"{size:,} excerpts"
    project = next((project for project in list_projects()[0] if project.name == name), None)
    if project is None:
        print(f"Embedding {name}", flush=True)
        corpus = Corpus.from_table(excerpts(labelled(data, "news4"), size))
        project = start_project(name, corpus, default_model_folder())
    steps = {"topics": _find_topics, "labelling": _train, "transfer": _measure_transfer}
    for part, make in steps.items():
        if part not in project.revisions:
            print(f"Making the project's {part}", flush=True)
            make(project)
    return open_project(project.id)


def _find_topics(project: Project) -> None:
    model = Model.load(project.model_folder)
    project.save_parts(topic_parts(Topics.fit(model, project.corpus(), 12, posteriors=project.posteriors())))


def _train(project: Project) -> None:
    table, posteriors = project.corpus().table, project.posteriors()
    examples = table["label"][(table["language"] == "en") & (table["split"] == "train")]
    labelling = Labelling.start(Recipe("column", "label"), posteriors, examples).up_to_date(posteriors)
    project.save_part("labelling", labelling.to_bundle())


def _measure_transfer(project: Project) -> None:
    measure_project(project.id, None, "label", ["GLC"], {"most_documents": 1000})
