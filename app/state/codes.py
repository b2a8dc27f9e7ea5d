"""The open project's topics as codes: every answer's, the user's decisions on them, and their table."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from mbay_core import topics as core
from mbay_core.errors import MBayError

from ..analysis.tones import TONE_PART
from ..notices import complain, progress_bar
from .tones import current_tones
from .topics import current_topics, current_weights, store_topics
from .workspace import Workspace, current_workspace

if TYPE_CHECKING:
    from mbay_core.topics import Coding, Topics

    from ..analysis.crosstab import Crosstab


def current_coding(workspace: Workspace, topics: Topics) -> Coding:
    _ = workspace.model  # embedding passages takes a sentence-transformer's weights
    with progress_bar() as progress:
        return topics.coding(progress)


def latest_wave(workspace: Workspace) -> int:
    """Return the first row of the last addition."""
    return len(workspace.project) - workspace.project.batch_sizes[-1]


def decide(documents_key: str, verdicts: Mapping[int, Mapping[int, bool]], kind: core.Kind) -> None:
    """Save decisions by row and topic, from a widget's callback. `documents_key` is of what it showed."""

    def taught(workspace: Workspace, topics: Topics) -> Topics:
        if workspace.key != documents_key or any(set(own) - set(topics.numbers) for own in verdicts.values()):
            raise MBayError("That was not saved, as the documents or the codes have changed. Try again.")
        return topics.after(core.decide(topics, verdicts, kind, latest_wave(workspace)))

    edit_in_callback(taught)


def edit_in_callback(edit: Callable[[Workspace, Topics], Topics], message: str = "") -> None:
    """A callback runs before the page does, so one run is enough to show its edit."""
    try:
        if (workspace := current_workspace()) and (topics := current_topics(workspace)):
            store_topics(workspace, edit(workspace, topics), message)
    except MBayError as error:
        complain(str(error))


def current_codes(workspace: Workspace, topics: Topics) -> pd.DataFrame:
    """Return the table of `Topics.codes`, by places in the own texts, and with the corrected tones."""
    from ..analysis.mentions import with_stances  # late, as the first screen must not wait for torch

    def find() -> pd.DataFrame:
        codes, tones = current_coding(workspace, topics).codes(), current_tones(workspace)
        return with_stances(codes, topics.own_mentions(), topics.assigned["topic"], tones)

    return workspace.cached("codes", (workspace.revision("topics"), workspace.revision(TONE_PART)), find)


def current_crosstab(workspace: Workspace, topics: Topics, by: Sequence[str]) -> Crosstab:
    from ..analysis.crosstab import Crosstab, code_names

    return Crosstab(
        workspace.corpus,
        code_names(topics, workspace.reader_language),
        current_codes(workspace, topics),
        topics.assignment >= 0,
        topics.units.document_languages,
        tuple(by),
        current_weights(workspace),
        workspace.mask,
        workspace.project.batch_numbers(),
    )
