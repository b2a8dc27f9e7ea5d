"""The tables of the Export page, by the documents' ids, and comparisons of two such exports."""

from dataclasses import dataclass, fields

import pandas as pd

from mbay_app.analysis.tables import documents_table, mentions_table, topics_table
from mbay_app.state.labels import label_columns, label_shares
from mbay_app.state.tones import current_tones
from mbay_app.state.topics import LEVELS, current_breakdown, current_mentions, current_topics

_LABEL_COLUMNS = ["assigned_label", "label_probability", "label_status"]


@dataclass(frozen=True)
class Export:
    """What a project lacks is an empty table. The first four have a document's id for their index."""

    documents: pd.DataFrame  # the user's own columns of the Documents table,
    assigned: pd.DataFrame  # its columns about topics,
    labels: pd.DataFrame  # and those about labels
    mentions: pd.DataFrame
    topic: pd.DataFrame
    theme: pd.DataFrame
    words: pd.DataFrame
    label_shares: pd.DataFrame

    @classmethod
    def of(cls, workspace):
        topics, labels, language = current_topics(workspace), label_columns(workspace), "en"
        corpus, posteriors, mentions = workspace.corpus, workspace.posteriors, current_mentions(workspace)
        tones = current_tones(workspace)
        table = documents_table(corpus, posteriors, topics, labels, language, mentions, True, tones)
        table = table.set_index("id")
        about_topics = table.filter(regex="topic|theme|copy_of|note|tone")
        about_labels = table.filter(_LABEL_COLUMNS)
        own = table.drop(columns=[*about_topics, *about_labels])
        tables = {"documents": own, "assigned": about_topics, "labels": about_labels}
        if topics:
            breakdowns = {level: current_breakdown(workspace, level) for level in LEVELS}
            tables |= {level: topics_table(own).set_index(level) for level, own in breakdowns.items()}
            tables["mentions"] = mentions_table(breakdowns["topic"]).set_index("id")
            tables["words"] = topics.words(language, 3)
        if shares := label_shares(workspace):
            tables["label_shares"] = shares.table.round(4)
        return cls(**{field.name: tables.get(field.name, pd.DataFrame()) for field in fields(cls)})

    @property
    def groups(self):
        return {(level, number) for level in LEVELS for number in getattr(self, level).index}

    def members(self, level, number):
        return set(self.assigned.index[self.assigned[level].eq(number).fillna(False)])

    def mentioning(self, *numbers):
        return set(self.mentions.index[self.mentions["topic"].isin(numbers)])


EVERYTHING = tuple(field.name for field in fields(Export))
TOPICS, LABELS = ("assigned", "mentions", "topic", "theme", "words"), ("labels", "label_shares")


def assert_same(now, before, tables, why):
    for name in tables:
        assert_equal(getattr(now, name), getattr(before, name), f"{why}: {name}")


def assert_same_rows(now, before, tables, ids, why, but="^$"):
    """Compare these documents' rows, in the columns that `before` has and whose names do not match `but`."""
    for name in tables:
        new, old = (getattr(export, name) for export in (now, before))
        columns = old.columns.difference(old.filter(regex=but).columns)
        new, old = (own[own.index.isin(ids)].reindex(columns=columns) for own in (new, old))
        assert_equal(new, old, f"{why}: {name}")


def assert_equal(new, old, why):
    """Compare the cells as a CSV file has them, and list the rows that differ."""
    new, old = (table.to_csv().splitlines() for table in (new, old))
    if new != old:
        gone, came = (
            [line for line in own if line not in other][:5] for own, other in ((old, new), (new, old))
        )
        raise AssertionError("\n".join([why, old[0], "before:", *gone, "now:", *came]))
