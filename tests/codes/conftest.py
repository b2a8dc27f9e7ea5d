import pandas as pd
import pytest

from mbay_core import Model, Topics
from mbay_core.assets import starter_folder
from tests.codes.guests import CLAUSES, as_corpus, guests


@pytest.fixture(scope="session")
def starter():
    return Model.load(starter_folder())


@pytest.fixture(scope="session")
def answers():
    return guests(150)


@pytest.fixture(scope="session")
def sheet():
    """It has no code for the pool."""
    keywords = ["breakfast, coffee", "staff, receptionist", "parking, garage"]
    return pd.DataFrame(
        {"theme": ["Service", "Service", ""], "code": list(CLAUSES)[:3], "keywords": keywords}
    )


@pytest.fixture(scope="session")
def coded(starter, answers, sheet):
    return Topics.from_codebook(starter, as_corpus(answers), sheet)


@pytest.fixture(scope="session")
def found(starter, answers):
    return Topics.fit(starter, as_corpus(answers), 4, clauses=True)
