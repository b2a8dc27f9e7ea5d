"""Making models. Each job puts a new one among the user's own, and changes no other."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from mbay_core import model as models
from mbay_core import training
from mbay_core.errors import Progress
from mbay_core.model import Model

from ..folders import building, models_folder, new_id
from ..home import open_project
from ..models import name_model

Note = Callable[[str, Any], None]


def train(name: str, paths: list[str], progress: Progress, note: Note, **settings: Any) -> str:
    # Other encoders have no bound, and report the share of held-out translations that they find.
    watchers = _watchers(note, "curve" if settings.get("encoder", "mbay") == "mbay" else "found")
    model = training.train([Path(path) for path in paths], progress=progress, **watchers, **settings)
    return _shelve(model, name, progress)


def extend(name: str, base: str, paths: list[str], progress: Progress, note: Note, **settings: Any) -> str:
    parallel = [Path(path) for path in paths]
    model = training.extend(
        models.MBay.open(base), parallel, progress=progress, **_watchers(note), **settings
    )
    return _shelve(model, name, progress)


def add_language(name: str, base: str, language: str, project_id: str | None, progress: Progress) -> str:
    """A project's documents in that language supply words and their spellings."""
    corpus = open_project(project_id).corpus() if project_id else None
    model = training.add_languages(models.MBay.open(base), [language], corpus, progress=progress)
    return _shelve(model, name, progress)


def adapt(name: str, project_id: str, progress: Progress, note: Note) -> str:
    project = open_project(project_id)
    model, warn = models.MBay.open(project.model_folder), partial(note, "warnings")
    return _shelve(training.adapt(model, project.corpus(), progress=progress, warn=warn), name, progress)


def add_transformer(name: str, source: str, long_documents: str, progress: Progress) -> str:
    progress("Loading the model, or downloading it", 0, 0)
    return _shelve(Model.load(source, long_documents=long_documents), name, progress)


def _watchers(note: Note, series: str = "curve") -> dict[str, Any]:
    return {
        "on_epoch": lambda epoch, epochs, value: note(series, [epoch, epochs, value]),
        "warn": partial(note, "warnings"),
    }


def _shelve(model: Model, name: str, progress: Progress) -> str:
    progress("Saving the model", 0, 0)
    with building(models_folder() / new_id()) as hidden:
        model.save(hidden)
        name_model(hidden, name)
    return name
