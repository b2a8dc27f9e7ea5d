"""Waiting for a job in another process."""

import time


def wait_for(job, condition):
    deadline = time.monotonic() + 180
    while not condition(status := job.status()):
        assert time.monotonic() < deadline and not ended(status), status
        time.sleep(0.02)
    return status


def ended(status):
    return status.state != "running"
