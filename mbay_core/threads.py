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

    work, threads, rest = one_thread()(function), _threads(), iter(items)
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
    """Work off some tasks beside the block. At its end, help with the rest and raise their errors."""
    pool = ThreadPoolExecutor(max(_threads() - 1, 1))
    try:
        with _one_blas_thread():  # throughout, or the block's sums would depend on when the tasks end
            futures = [pool.submit(one_thread()(task)) for task in tasks]
            yield
            for task, future in zip(tasks, futures, strict=True):
                if future.cancel():
                    one_thread()(task)()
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
    if torch := sys.modules.get("torch"):
        torch.get_num_threads()  # a thread's first call would undo the limit
    with _one_blas_thread(), _libraries(len(sys.modules))[1].limit(limits=1):
        yield


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """OpenMP's limit holds for one thread, but this one for all. So the last to leave lifts it."""
    global _users
    with _lock:
        if not _users:
            _blas_limit.enter_context(_libraries(len(sys.modules))[0].limit(limits=1))
        _users += 1
    try:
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
    """Return those of BLAS and of OpenMP. They are sought again after any import."""
    every = ThreadpoolController()
    return every.select(user_api="blas"), every.select(user_api="openmp")
