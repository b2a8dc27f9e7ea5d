"""Work on all cores: several pieces side by side, each on one thread.

The threads of BLAS and torch gain little on small matrices, and spin while Python works between them. One
thread also adds up in one order, so a result does not depend on the number of cores.
"""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache, wraps
from itertools import chain, islice
from typing import TypeVar

import pyarrow as pa
from threadpoolctl import ThreadpoolController

_Item, _Result = TypeVar("_Item"), TypeVar("_Result")
_MOST = 8  # threads; more would wait for Python's lock, and each holds a piece in memory
_lock, _blas_limit, _users = threading.Lock(), ExitStack(), 0


def in_parallel(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """Do as `map` does. Only a few items are taken ahead, and OMP_NUM_THREADS limits the threads."""

    def work(item: _Item) -> _Result:
        with one_thread():
            return function(item)

    threads, rest = _threads(), iter(items)
    if len(firsts := list(islice(rest, threads))) < 2:
        yield from map(work, chain(firsts, rest))
        return
    pool, waiting = ThreadPoolExecutor(threads), deque[Future[_Result]]()
    try:
        for item in chain(firsts, rest):
            waiting.append(pool.submit(work, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def meanwhile(*tasks: Callable[[], object]) -> Iterator[None]:
    """Work off some tasks beside the block, and then help with the rest. Their errors are raised at its end."""
    pool = ThreadPoolExecutor(max(_threads() - 1, 1))
    try:
        with one_thread():
            futures = [pool.submit(one_thread()(task)) for task in tasks]
            yield
            for task, future in zip(tasks, futures, strict=True):
                if future.cancel():
                    task()
            for future in futures:
                if not future.cancelled():
                    future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def once(function: Callable[[], _Result]) -> Callable[[], _Result]:
    """Do as `functools.cache` does, but let a second thread wait for the first one's result."""
    cached, lock = cache(function), threading.Lock()

    @wraps(function)
    def result() -> _Result:
        with lock:
            return cached()

    return result


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep BLAS, torch and scikit-learn from starting threads of their own."""
    global _users
    if torch := sys.modules.get("torch"):
        torch.get_num_threads()  # a thread's first call would undo the limit
    with _lock:  # OpenMP's limit holds for this thread, but that of BLAS for all
        blas, openmp = _libraries(len(sys.modules))
        if not _users:
            _blas_limit.enter_context(blas.limit(limits=1))
        _users += 1
    try:
        with openmp.limit(limits=1):
            yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _blas_limit.close()


def _threads() -> int:
    return min(pa.cpu_count(), _MOST)


@lru_cache(maxsize=1)
def _libraries(modules: int) -> tuple[ThreadpoolController, ThreadpoolController]:
    """They are sought again after any import."""
    every = ThreadpoolController()
    return every.select(user_api="blas"), every.select(user_api="openmp")
