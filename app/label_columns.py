"""Documents' labels, for the pages that group or export by them."""

import pandas as pd

from .label_state import current_labels
from .state import Workspace


def best_labels(workspace: Workspace) -> pd.Series:
    """The user's label where there is one, and otherwise the classifier's."""
    labels = current_labels(workspace)
    return labels["given"].where(labels["given"] != "", labels["label"])


def label_columns(workspace: Workspace) -> pd.DataFrame | None:
    """What an exported table gains from the classifier, if there is one. Corrections are in place."""
    if not workspace.revision("labelling"):
        return None
    names = {"label": "assigned_label", "probability": "label_probability", "status": "label_status"}
    return (
        current_labels(workspace)[list(names)].astype({"probability": float}).round(4).rename(columns=names)
    )
