"""The classifiers by name. Light to import."""

from mbay_core.errors import MBayError

METHODS = ("GLC", "GLCU", "GLCU-P", "LR", "LRU", "LRU-P", "MLP", "AP")
DEFAULT_METHOD = "GLC"
DEFAULT_THRESHOLD = 0.6  # below this probability a document is "unsure"
# Each classifier that uses variances, and its twin that does not.
WITHOUT_UNCERTAINTY = {"GLCU": "GLC", "GLCU-P": "GLC", "LRU": "LR", "LRU-P": "LR"}
LABELLING_PART = "labelling"  # of a project
IN_PAPER = " (paper)"  # after a classifier's name in results: it ran in the paper's setting


def method_name(spelling: str) -> str:
    name = spelling.strip().upper().replace("_", "-")
    if name not in METHODS:
        raise MBayError(f'There is no classifier "{spelling}". Choose one of {", ".join(METHODS)}.')
    return name
