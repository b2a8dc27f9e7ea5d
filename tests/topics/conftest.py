import pandas as pd
import pytest

from mbay_core import Corpus, Topics


@pytest.fixture(scope="session")
def table(toy_world):
    return pd.concat([toy_world.documents(20, code) for code in ("en", "de")], ignore_index=True)


@pytest.fixture(scope="session")
def topics(toy_model, table):
    return Topics.fit(toy_model, Corpus.from_table(table), 4)


@pytest.fixture(scope="session")
def number_of(topics, table):
    """The topic of each planted subject."""
    return dict(zip(table["label"], topics.assignment.tolist(), strict=True))


@pytest.fixture(scope="session")
def fine(toy_model, table):
    """Four themes, and several topics in each. Without a number, those would be joined as twins."""
    return Topics.fit(toy_model, Corpus.from_table(table), 15)
