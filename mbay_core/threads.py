"""Work on all cores: several pieces side by side, each on one thread.

The threads of BLAS and torch gain little on small matrices, and spin while Python works between them. One
thread also adds up in one order, so a result does not depend on the number of cores.
"""

import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache, wraps
from itertools import chain, islice
from typing import Any, TypeVar

import pyarrow as pa
from threadpoolctl import ThreadpoolController

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MOST = 8  # threads; more would wait for Python's lock, and each holds a piece in memory
_lock, _blas_limit, _users = threading.Lock(), ExitStack(), 0
_warnings, _task = threading.RLock(), threading.local()


def chunked(rows: Any, size: int) -> Iterator[Any]:
    """Slice the rows into runs that bound the memory. No rows give one empty run."""
    return (rows[start : start + size] for start in range(0, max(len(rows), 1), size))


def in_parallel(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """Do as `map` does. Only a few items are taken ahead, and OMP_NUM_THREADS limits the threads."""
    if getattr(_task, "stop", None) and _task.stop.is_set():
        raise CancelledError
    work, threads, rest = one_thread()(function), _threads(), iter(items)
    if len(firsts := list(islice(rest, threads))) < 2:
        yield from map(work, chain(firsts, rest))
        return
    with _pool(threads) as pool:
        waiting = deque[Future[_Result]]()
        for item in chain(firsts, rest):
            waiting.append(pool.submit(work, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


@contextmanager
def meanwhile(*tasks: Callable[[], object]) -> Iterator[None]:
    """Work off some tasks beside the block. At its end, help with the rest and raise their errors.

    If the block fails, a task that is under way ends at its next `in_parallel`.
    """
    with _pool(max(_threads() - 1, 1)) as pool:
        futures = {pool.submit(one_thread()(task)): task for task in tasks}
        yield
        for future, task in futures.items():
            if future.cancel():
                one_thread()(task)()
        for future in futures:
            if not future.cancelled():
                future.result()


@contextmanager
def ignoring(category: type[Warning]) -> Iterator[None]:
    """Hide some warnings. Their filters belong to all threads, so these take turns."""
    with _warnings, warnings.catch_warnings(action="ignore", category=category):
        yield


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
    if first_call := getattr(sys.modules.get("torch"), "get_num_threads", None):
        first_call()  # in a new thread, a later one would undo the limit
    with _one_blas_thread(), _libraries(len(sys.modules)).limit(limits=1):
        yield


@contextmanager
def _pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """BLAS is limited for as long as it lasts, or the caller's sums would depend on when a piece ends."""
    stop = threading.Event()
    with _one_blas_thread(), ThreadPoolExecutor(threads, "mbay", setattr, (_task, "stop", stop)) as pool:
        try:
            yield pool
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """OpenBLAS and Microsoft's OpenMP have one limit for all threads, so the last to leave lifts it."""
    global _users
    with _lock:
        if not _users:
            shared = _libraries(len(sys.modules)).select(user_api="blas", prefix="vcomp")
            _blas_limit.enter_context(shared.limit(limits=1))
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
def _libraries(modules: int) -> ThreadpoolController:
    """They are sought again after any import."""
    return ThreadpoolController()
