"""A project's topics: loading them, finding them again, and keeping them through other changes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.model import Model, open_model

from ..home import open_project
from ..project import Project

if TYPE_CHECKING:
    import numpy as np

    from mbay_core.io import Bundle, Corpus
    from mbay_core.model import Posteriors
    from mbay_core.topics import Topics


def load_topics(project: Project, model: Model) -> Topics | None:
    """The project's topics, with the documents added since they were found."""
    from mbay_core.topics import PASSAGES_PART, STEPS_PART, read_passages, read_topics

    steps, passages = project.load_part(STEPS_PART), project.load_part(PASSAGES_PART)
    if steps is None or passages is None:
        return None
    return read_topics(steps, model, read_passages(passages, model, project.corpus(), project.posteriors()))


def retidy_project(project_id: str, tidying: dict[str, Any], progress: Progress = silent) -> None:
    """A background job: find a project's topics again with other tidying, and save them."""
    from mbay_core.topics import STEPS_PART, Tidying, refit, topic_parts

    project = open_project(project_id)
    revisions = project.revisions
    before = load_topics(project, open_model(project.model_folder))
    if before is None:
        raise MBayError("This project has no topics yet. Open its Topics page first.")
    after = refit(
        before, tidying=Tidying.from_json(tidying), posteriors=project.posteriors(), progress=progress
    )
    project.save_parts(topic_parts(after), based_on=project.revisions | {STEPS_PART: revisions[STEPS_PART]})


# Each of the following takes the project as it is before the change, saves nothing, and gives the parts to
# commit with the change: none if there are no topics.


def topic_parts_after_placing(
    project: Project, model: Model, posteriors: Posteriors, progress: Progress = silent
) -> dict[str, Bundle]:
    """`model` is the project's with more languages, and `posteriors` now place their documents too."""
    progress("Giving topics to the documents", 0, 0)
    return _with_documents(project, model, project.corpus(), posteriors, None)


def topic_parts_after_removing(
    project: Project, kept: np.ndarray, corpus: Corpus, posteriors: Posteriors
) -> dict[str, Bundle]:
    """`kept` is a mask of the project's documents, and `corpus` and `posteriors` are of those alone."""
    return _with_documents(project, open_model(project.model_folder), corpus, posteriors, kept)


def topic_parts_carried_over(
    project: Project, model: Model, posteriors: Posteriors, progress: Progress = silent
) -> dict[str, Bundle]:
    """`model` is another one, and `posteriors` are its own of the same documents."""
    from mbay_core.topics import topic_parts, with_model

    before = load_topics(project, open_model(project.model_folder))
    return topic_parts(with_model(before, model, project.corpus(), posteriors, progress)) if before else {}


def _with_documents(
    project: Project, model: Model, corpus: Corpus, posteriors: Posteriors, kept: np.ndarray | None
) -> dict[str, Bundle]:
    from mbay_core.topics import topic_parts, with_documents

    before = load_topics(project, open_model(project.model_folder))
    return topic_parts(with_documents(before, model, corpus, posteriors, kept)) if before else {}
