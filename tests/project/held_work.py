"""A project's real work, which waits in the middle until a test lets it go on."""

import time
from pathlib import Path

from mbay_app.project.tasks import clustering


def retidy(gate, progress, **arguments):
    def held(stage, done, total):
        progress(stage, done, total)
        while not Path(gate).exists():
            time.sleep(0.02)

    return clustering.retidy_project(progress=held, **arguments)
