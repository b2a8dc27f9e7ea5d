"""The open project's topics as codes: every answer's, the user's decisions on them, and their table."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from mbay_core import topics as core
from mbay_core.errors import MBayError

from ..analysis.tones import TONE_PART
from ..notices import progress_bar
from ..session import this_tab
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


class Decision(NamedTuple):
    """What the user clicked, and what the page showed then."""

    documents_key: str
    row: int
    verdicts: Mapping[int, bool]  # by topic
    centroids: Mapping[int, bytes]  # they tell whether those numbers still mean the same topics
    kind: core.Kind


def decider(
    workspace: Workspace, topics: Topics, row: int, kind: core.Kind
) -> Callable[[Mapping[int, bool]], None]:
    """Return a function for a widget's callback, which notes verdicts for `save_verdicts`."""
    key, centroids, waiting = workspace.key, _centroids(topics), this_tab().decisions
    return lambda verdicts: waiting.append(Decision(key, row, verdicts, centroids, kind))


def save_verdicts() -> None:
    """Save what callbacks have noted. The next click stops a run, so each stays noted until it is saved."""
    tab = this_tab()
    with tab.deciding:
        while tab.decisions and (workspace := current_workspace()):
            try:
                store_topics(
                    workspace, _taught(workspace, tab.decisions[0]), tab, workspace.project.revisions
                )
            except MBayError as error:
                tab.complaints.append(str(error))
            del tab.decisions[0]
            tab.decided_at = time.monotonic()


def _taught(workspace: Workspace, decision: Decision) -> Topics:
    now = _centroids(topics) if (topics := current_topics(workspace)) else {}
    same = all(now.get(number) == decision.centroids[number] for number in decision.verdicts)
    if not (topics and same and workspace.key == decision.documents_key):
        raise MBayError("That was not saved, as the documents or the codes have changed. Try again.")
    return topics.after(
        core.decide(topics, {decision.row: decision.verdicts}, decision.kind, latest_wave(workspace))
    )


def _centroids(topics: Topics) -> dict[int, bytes]:
    return {number: topic.centroid[:8].tobytes() for number, topic in topics.codebook.topics.items()}


def current_codes(workspace: Workspace, topics: Topics) -> pd.DataFrame:
    """Return the table of `Topics.codes`, by places in the own texts, and with the corrected tones."""

    def find() -> pd.DataFrame:
        codes, tones = current_coding(workspace, topics).codes(), current_tones(workspace)
        return core.with_stances(codes, topics.own_mentions(), topics.assigned["topic"], tones)

    return workspace.cached("codes", (workspace.revision("topics"), workspace.revision(TONE_PART)), find)


def current_crosstab(workspace: Workspace, topics: Topics, by: Sequence[str]) -> Crosstab:
    from ..analysis.crosstab import Crosstab, names_table

    return Crosstab(
        workspace.corpus,
        names_table(topics, workspace.reader_language),
        current_codes(workspace, topics),
        topics.assignment >= 0,
        topics.units.document_languages,
        tuple(by),
        current_weights(workspace),
        workspace.mask,
        workspace.project.batch_numbers(),
    )
