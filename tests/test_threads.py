"""Work on several cores gives what one gives, and lets go of what it has used."""

import gc
import os
import subprocess
import sys
import threading
import weakref
from itertools import count, islice

import pyarrow as pa
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from mbay_core import Corpus, Topics
from mbay_core.assets import assets_folder
from mbay_core.threads import in_parallel, meanwhile


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(pa, "cpu_count", lambda: 2)


def blas_threads(*_):
    return {own["num_threads"] for own in threadpool_info() if own["user_api"] == "blas"}


def test_pieces_run_side_by_side_come_in_order_and_are_taken_only_a_little_ahead(two_cores):
    both, items = threading.Barrier(2, timeout=30), count()

    def work(item):
        if item < 2:
            both.wait()
        return -item

    assert list(islice(in_parallel(work, items), 6)) == [0, -1, -2, -3, -4, -5]
    assert next(items) < 12


def test_an_error_in_a_piece_or_a_task_reaches_the_caller_and_blas_gets_its_threads_back(two_cores):
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        assert list(in_parallel(blas_threads, range(3))) == [{1}] * 3
        with pytest.raises(ZeroDivisionError):
            list(in_parallel(lambda number: 1 / number, [1, 0, 2]))
        with pytest.raises(ZeroDivisionError), meanwhile(lambda: 1, lambda: 1 / 0):
            pass
        assert blas_threads() == before


def test_the_command_writes_the_same_on_one_thread_and_on_three(tmp_path):
    def files(threads):
        out, documents = tmp_path / threads, assets_folder() / "demo-feedback.csv"
        command = [sys.executable, "-m", "mbay_core", "topics", documents, "--out", out]
        subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": threads}, check=True)
        return {path.name: path.read_text("utf-8") for path in out.iterdir() if path.is_file()}

    one = files("1")
    assert len(one) == 7 and one == files("3")


def test_topics_that_were_applied_to_a_chunk_free_it_without_a_collection(toy_model, toy_world):
    topics = Topics.fit(toy_model, toy_world.documents(15, "en"), 4)
    gc.disable()
    try:
        applied = topics.applied_to(Corpus.from_table(toy_world.documents(5, "de")))
        assert len(applied.own_mentions()) and len(applied.documents()) == 20
        units = weakref.ref(applied.units)
        del applied
        assert units() is None
    finally:
        gc.enable()


def test_an_interrupted_block_does_not_wait_for_all_of_a_task():
    begun = threading.Event()

    def endless():
        for _ in range(10**5):
            begun.set()
            list(in_parallel(abs, [1]))

    ended = []
    with pytest.raises(KeyboardInterrupt), meanwhile(lambda: ended.append(endless())):
        begun.wait()
        raise KeyboardInterrupt
    assert not ended
