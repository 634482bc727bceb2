"""One fork-aware thread pool for all of qsift.

Work is cut into tiles whose bounds depend on the data alone, and BLAS runs on one thread inside a tile.
So results are the same to the last bit whatever the thread count, and no two pools compete for the cores.
Numba's own `parallel=True` is not used: it kills forked children or aborts under concurrent calls.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, lru_cache
from itertools import islice
from queue import Queue
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from qsift.runtime.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

# The failures of each enclosing `parallel_map`: nested work stops as soon as any list is not empty.
_enclosing_failures: ContextVar[tuple[list[BaseException], ...]] = ContextVar("failures", default=())
_blas_lock = cache(threading.Lock)
_cores = cache(joblib.cpu_count)


def thread_count() -> int:
    """Threads to use: `QSIFT_THREADS`, else `OMP_NUM_THREADS`, else the cores this process may use."""
    if setting := os.environ.get("QSIFT_THREADS"):
        if not setting.isdecimal() or not 1 <= int(setting) <= 1024:
            raise InputError(f"QSIFT_THREADS must be a whole number from 1 to 1024, got {setting!r}")
        return int(setting)
    setting = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(int(setting), _cores())) if setting.isdecimal() else _cores()


class _Pool:
    """Threads that help callers out, as long as fewer than `size` threads are at work in all."""

    def __init__(self, size: int) -> None:
        self.executor = ThreadPoolExecutor(size, thread_name_prefix="qsift")
        self._idle = size - 1
        self._lock = threading.Lock()

    def reserve(self, wanted: int) -> int:
        with self._lock:
            granted = max(0, min(wanted, self._idle))
            self._idle -= granted
        return granted

    def release(self, count: int) -> None:
        with self._lock:
            self._idle += count


_pool = cache(_Pool)


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  SciPy brings a second BLAS, which must be loaded to be found.

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. Only a caller that finds it otherwise sets the limit, and lifts it again."""
    with ExitStack() as stack:
        with _blas_lock():
            if any(library.num_threads != 1 for library in _blas().lib_controllers):
                stack.enter_context(_blas().limit(limits=1))
        yield


def serial_openmp() -> AbstractContextManager[Any]:
    """Hold scikit-learn's own loops to one thread, for the calling thread only."""
    return _openmp().limit(limits=1)


@cache
def _openmp() -> ThreadpoolController:
    import sklearn  # noqa: F401  It brings the library, which must be loaded to be found.

    return ThreadpoolController().select(user_api="openmp")


def shared(function: Callable[..., Result], most: int) -> Callable[..., Result]:
    """`lru_cache` for threads: those that want the same value wait for one of them to compute it."""
    cells: Any = lru_cache(most)(lambda *arguments: (threading.Lock(), []))
    finding = threading.Lock()

    def get(*arguments: Any) -> Result:
        with finding:
            lock, value = cells(*arguments)
        with lock:
            if not value:
                value.append(function(*arguments))
        return value[0]

    return get


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=_blas_lock.cache_clear)


def stop_if_cancelled() -> None:
    """Leave a task whose caller has failed or been interrupted."""
    if any(_enclosing_failures.get()):
        raise CancelledError


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Apply `function` to each item on the pool, and return the results in order.

    The caller works too, and never waits for a helper that has not started, so calls may nest.
    The first error or Ctrl-C stops all tasks at their next tile, and is raised here.
    """
    stop_if_cancelled()
    if len(items) == 1:
        return [function(items[0])]
    results: list[Any] = [None] * len(items)
    pending = iter(range(len(items)))
    failures: list[BaseException] = []

    def work() -> None:
        _enclosing_failures.set((*_enclosing_failures.get(), failures))
        try:
            for index in pending:
                stop_if_cancelled()
                results[index] = function(items[index])
        except BaseException as error:
            failures.append(error)

    def help_out() -> None:
        work()
        pool.release(1)

    pool = _pool(thread_count())
    futures = [pool.executor.submit(copy_context().run, help_out) for _ in range(pool.reserve(len(items) - 1))]
    copy_context().run(work)
    if futures:
        started = [future for future in futures if not future.cancel()]
        pool.release(len(futures) - len(started) + 1)  # while the caller waits, nested work may take its place
        try:
            wait(started)
        except BaseException as interruption:
            failures.append(interruption)
        pool.release(-1)
    if failures:
        raise failures[0]
    return results


def read_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, each made on another thread while the caller works on the one before."""
    ready: Queue[tuple[list[Item], BaseException | None]] = Queue()
    wanted = threading.Semaphore()
    abandoned = False

    def make() -> None:
        try:
            while wanted.acquire() and not abandoned and (item := list(islice(items, 1))):
                ready.put((item, None))
            ready.put(([], None))
        except BaseException as error:
            ready.put(([], error))

    # A daemon, unlike the pool's threads: Ctrl-C must not wait for a pipe that stays silent.
    threading.Thread(target=make, daemon=True).start()
    try:
        while (made := ready.get())[0]:
            wanted.release()
            yield made[0].pop()
        if made[1]:
            raise made[1]
    finally:
        abandoned = True
        wanted.release()


def map_tiles(function: Callable[[int, int], Result], length: int, size: int) -> list[Result]:
    """Call `function(start, stop)` on the pool for each tile of `size` that covers `range(length)`."""
    return parallel_map(lambda start: function(start, min(start + size, length)), range(0, length, size))
