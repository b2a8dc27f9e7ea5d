"""Work for other processes to do."""

import itertools
import os
import time
from pathlib import Path

import numpy as np

from mbay_app.project.project import Project
from mbay_core.errors import MBayError
from mbay_core.io.storage import Bundle


def echo(ending, progress, note):
    progress("Echoing", 1, 2)
    note("curve", 0.5)
    if ending == "refuse":
        raise MBayError("Give another file.")
    if ending == "crash":
        raise KeyError("oops")
    if ending == "vanish":
        os._exit(9)
    while ending == "never":
        time.sleep(0.01)
    return Path("input.txt").read_text()


def niceness(progress):
    return os.nice(0)


def save_for_ever(folder, confirmed):
    """Save two parts that belong together, and now and then a document, reporting each save that returned."""
    project = Project(folder)
    corpus, posteriors = project.corpus(), project.posteriors()
    one = type(corpus)(corpus.table[:1])
    for step in itertools.count(project.load_part("topics").meta["step"] + 1):
        bundle = Bundle({"step": step}, {"values": np.full(100_000, step)})
        project.save_parts({"topics": bundle, "labels": bundle})
        confirmed.send(step)
        if step % 3 == 0:
            project.add_documents(one, posteriors[:1])
