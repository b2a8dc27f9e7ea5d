import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mbay_app.project.jobs import BusyError, list_jobs, start_job
from tests.project import sample_work
from tests.project.waiting import ended, wait_for


def start(ending, content=b"hi"):
    return start_job("echo", "Echo", sample_work.echo, {"ending": ending}, [("input.txt", content)])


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


def test_a_job_outlives_a_server_that_is_killed():
    server = """
import os
from mbay_app.project.jobs import start_job
from tests.project import sample_work
start_job("echo", "Echo", sample_work.echo, {"ending": "never"})
os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", server], cwd=Path(__file__).parents[2]).returncode == 9

    [job] = list_jobs()
    assert wait_for(job, lambda status: status.stage == "Echoing").state == "running"
    job.cancel()
    assert wait_for(job, ended).state == "cancelled"


def test_the_same_work_counts_once_and_other_work_is_refused_until_the_job_ends():
    with ThreadPoolExecutor(4) as clicks:
        [job] = set(clicks.map(start, ["never"] * 4))
    for other in (("return", b"hi"), ("never", b"another file of the same name")):
        with pytest.raises(BusyError, match="“Echo” is still running with other settings"):
            start(*other)
    assert list_jobs() == [job]

    job.cancel()
    wait_for(job, ended)

    assert wait_for(start("return"), ended).result == "hi"


@pytest.mark.parametrize(
    ("ending", "message"),
    [("refuse", "Give another file."), ("crash", "KeyError('oops')"), ("vanish", "stopped from outside")],
)
def test_a_failed_job_says_why(ending, message):
    status = wait_for(start(ending), ended)

    assert status.state == "failed" and message in status.message
