import os
import time

import pytest

from mbay_app.project.jobs import list_jobs, start_job
from tests.project import sample_work


def start(ending):
    return start_job("echo", "Echo", sample_work.echo, {"ending": ending}, [("input.txt", b"hi")])


def wait_for(job, condition):
    deadline = time.monotonic() + 90
    while not condition(status := job.status()):
        assert time.monotonic() < deadline, status
        time.sleep(0.02)
    return status


def ended(status):
    return status.state != "running"


def test_a_job_is_found_again_with_its_result_until_dismissed():
    start("return")

    [job] = list_jobs("echo")
    status = wait_for(job, ended)

    assert (status.state, status.result, status.notes) == ("done", "hi", {"curve": [0.5]})
    assert list_jobs("another") == [] and list(job.folder.rglob("input.txt")) == []
    job.dismiss()
    assert list_jobs() == []


@pytest.mark.skipif(not hasattr(os, "nice"), reason="Windows has no niceness")
def test_a_job_gives_way_to_the_pages():
    job = start_job("nice", "Nice", sample_work.niceness, {})

    assert wait_for(job, ended).result == min(os.nice(0) + 10, 19)


def test_a_running_job_reports_progress_and_can_be_cancelled():
    job = start("never")
    status = wait_for(job, lambda status: status.stage == "Echoing")
    assert (status.state, status.done, status.total) == ("running", 1, 2)

    job.cancel()

    assert wait_for(job, ended).state == "cancelled"


@pytest.mark.parametrize(
    ("ending", "message"),
    [("refuse", "Give another file."), ("crash", "KeyError('oops')"), ("vanish", "stopped from outside")],
)
def test_a_failed_job_says_why(ending, message):
    status = wait_for(start(ending), ended)

    assert status.state == "failed" and message in status.message
