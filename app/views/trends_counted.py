"""The documents that the Trends page counts, and the ways to group them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from numpy.typing import NDArray

from mbay_core.corpus._write import csv_bytes
from mbay_core.topics._shares import placed_topics
from mbay_core.topics._shares_groups import MOST_GROUPS, by_language, by_value

from ..document_list import topic_titles
from ..figures.theme import CHART_CONFIG
from ..label_columns import best_labels
from ..state import Workspace

if TYPE_CHECKING:
    from mbay_core.topics._topics import Topics

_TITLES = {"language": "Language", "label": "Label", "source": "File", "split": "Split", "date": "Date"}


@dataclass(frozen=True, eq=False)
class Counted:
    """The placed documents that pass the filters."""

    workspace: Workspace
    mask: NDArray[np.bool_]
    topic: pd.Categorical
    titles: dict[int, str]
    names: dict[int, str]

    @classmethod
    def of(cls, workspace: Workspace, topics: Topics) -> Counted:
        mask, topic = placed_topics(topics, workspace.mask)
        return cls(workspace, mask, topic, topic_titles(workspace), topics.names(workspace.reader_language))

    @property
    def dates(self) -> pd.Series:
        return self.workspace.documents["date"][self.mask]

    def columns(self) -> list[str]:
        """Language, and the other columns that divide the project's documents."""
        names = ["label", "source", "split", *self.workspace.corpus.metadata_columns]
        varied = [name for name in names if self._varies(self._column(name))]
        return ["language", *varied] if self._varies(self._column("language")) else [*varied, "language"]

    def groups(self, column: str, most: int = MOST_GROUPS) -> pd.Categorical:
        values = self._column(column)[self.mask]
        return by_language(values.to_numpy(), most) if column == "language" else by_value(values, most)

    @staticmethod
    def column_title(column: str) -> str:
        return _TITLES.get(column, column)

    def show(self, figure: go.Figure, table: pd.DataFrame, **options: Any) -> None:
        """A figure, and a download of its numbers."""
        st.plotly_chart(figure, config=CHART_CONFIG, **options)
        named = table.copy()
        named.insert(table.columns.get_loc("topic") + 1, "topic_name", table["topic"].map(self.names))
        st.download_button(
            "Download these numbers",
            lambda: csv_bytes(named.round(dict.fromkeys(named.select_dtypes("float"), 4)), bom=True),
            file_name="topic-shares.csv",
            mime="text/csv",
            on_click="ignore",
            icon=":material/download:",
        )

    def _column(self, name: str) -> pd.Series:
        if name == "language":
            return pd.Series(self.workspace.posteriors.language, dtype=object)
        return best_labels(self.workspace) if name == "label" else self.workspace.documents[name]

    @staticmethod
    def _varies(column: pd.Series) -> bool:
        return bool((column != column.iat[0]).any())
