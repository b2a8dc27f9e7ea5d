"""What the map can be coloured by."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from mbay_core._palette import PALETTE
from mbay_core.topics._map import spread
from mbay_core.topics._shares_groups import BLANK, OTHERS, by_language, by_value

from ..document_list import topic_titles
from ..figures.map import Colouring
from ..figures.theme import GREY, topic_colour
from ..label_columns import best_labels
from ..map_state import Maps
from ..safe_text import shorten
from ..topic_state import current_topics

_LEGEND_CHARACTERS = 38


def colourings(maps: Maps) -> dict[str, Callable[[], Colouring]]:
    """The choices that this project offers."""
    workspace, choices = maps.workspace, {}
    if topics := current_topics(workspace):
        choices["Topic"] = lambda: _by_topic(topics.assignment, topic_titles(workspace))
    choices["Language"] = lambda: _by_group(by_language(workspace.posteriors.language, len(PALETTE)))
    labels = best_labels(workspace)
    if (labels != "").any():
        choices["Label"] = lambda: _by_group(by_value(labels, len(PALETTE)))
    if maps.posteriors.variance[maps.posteriors.placed.argmax()].any():
        choices["Uncertainty"] = lambda: Colouring(spread(maps.posteriors))
    return choices


def _by_topic(assignment: np.ndarray, titles: dict[int, str]) -> Colouring:
    places = pd.Index(titles).get_indexer(assignment)
    return Colouring(
        np.where(places < 0, len(titles), places),
        [*(shorten(title, _LEGEND_CHARACTERS) for title in titles.values()), "No topic"],
        [*(topic_colour(number - 1) for number in titles), GREY],
    )


def _by_group(groups: pd.Categorical) -> Colouring:
    names = groups.categories.tolist()
    colours = [GREY if name in (BLANK, OTHERS) else topic_colour(index) for index, name in enumerate(names)]
    return Colouring(groups.codes, [shorten(name, _LEGEND_CHARACTERS) for name in names], colours)
