"""Running trials on a Dask cluster. Workers get the data once and return outcomes; they read and write no file."""

import asyncio
import ctypes
import gc
import logging
import os
import pickle
import platform
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Client, KilledWorker, SchedulerPlugin, WorkerPlugin, get_worker

import qsift
from qsift.runtime.errors import InputError
from qsift.runtime.threads import serial_blas
from qsift.study.runner import Execute, Material, method, timed_outcome
from qsift.study.store import Outcome

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_limits, _present = ExitStack(), set["_Holder"]()  # on a worker: the limits last until the last study has left


def _versions() -> dict[str, Any]:
    return {"qsift": qsift.__version__} | method()


def _check_versions(worker: str, theirs: dict[str, Any], ours: dict[str, Any]) -> None:
    if name := next((name for name in ours if theirs.get(name) != ours[name]), None):
        raise InputError(
            f"the worker {worker} has {name} {theirs.get(name)}, and this machine {ours[name]}; install the same on all"
        )


@contextmanager
def _keeping_freed_memory() -> Iterator[None]:
    """Dask has glibc return each freed array to the system, and faulting it in again slows trials by half."""
    trim = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not trim.isdecimal() or platform.libc_ver()[0] != "glibc":
        yield
        return

    def set_thresholds(trim: int, mmap: int) -> None:
        for parameter, size in ((_M_TRIM_THRESHOLD, trim), (_M_MMAP_THRESHOLD, mmap)):
            ctypes.CDLL(None).mallopt(parameter, size)

    set_thresholds(64 << 20, 32 << 20)  # the most that glibc chooses by itself
    try:
        yield
    finally:
        set_thresholds(int(trim), int(os.environ.get("MALLOC_MMAP_THRESHOLD_", 128 << 10)))


class _Holder:
    """The material on a worker. Its caches last as long as it does."""

    def __init__(self, content: bytes, pool_plugin: str | None) -> None:
        self._content, self._pool_plugin, self._versions = content, pool_plugin, _versions()

    def arrive(self) -> None:
        if not _present:
            _limits.enter_context(serial_blas())
            _limits.enter_context(_keeping_freed_memory())
        _present.add(self)

    def leave(self) -> None:
        _present.discard(self)
        if not _present:
            _limits.close()
        self.__dict__.clear()
        gc.collect()  # a pool and its caches refer to each other

    def material(self) -> Any:
        _check_versions(get_worker().address, _versions(), self._versions)
        if "_material" not in vars(self):
            material = pickle.loads(self._content)
            pool = self._pool_plugin and get_worker().plugins[self._pool_plugin].holder.material()
            self.__dict__.setdefault("_material", replace(material, pool=pool) if pool else material)
        return vars(self)["_material"]


def _carrier(holder: bytes) -> WorkerPlugin:
    """The scheduler gives it to every worker, also to one that joins later.

    A nested class travels as code. A worker that could not load it would stay listed, and never run its trials.
    """

    class Carrier(WorkerPlugin):
        def setup(self, worker: Any) -> None:
            with suppress(ImportError):
                self.holder = pickle.loads(holder)
                self.holder.arrive()

        def teardown(self, worker: Any) -> None:
            if hasattr(self, "holder"):
                self.holder.leave()

    return Carrier()


class _Janitor(SchedulerPlugin):
    """Takes a run's rows off the cluster when its driver is killed."""

    def __init__(self, client: str, run: str) -> None:
        self._client, self.name = client, run

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client:
            names = [name for name in scheduler.worker_plugins if name.startswith(self.name)]
            removals = (scheduler.unregister_worker_plugin(None, name) for name in names)
            scheduler.remove_plugin(self.name)
            self._removing = asyncio.gather(*removals, return_exceptions=True)


def _run(holder: str, trial: bytes) -> Outcome:
    """The trial comes pickled, which spares the scheduler the import of all that it refers to."""
    material = get_worker().plugins[holder].holder.material()
    return timed_outcome(pickle.loads(trial), material)


class _Cluster:
    def __init__(self, client: Client) -> None:
        self._client, self._holders, self._run_id = client, dict[str, str](), f"qsift-{secrets.token_hex(4)}"

    def _register(self, plugin: Any, name: str) -> None:
        with suppress(OSError):  # a worker that dies just now fails the broadcast
            return self._client.register_plugin(plugin, name)
        time.sleep(1)
        self._client.register_plugin(plugin, name)

    def _holder(self, material: Any) -> str:
        key = f"{material.identity}-{sorted(getattr(material, 'models', ()))}"
        if not self._holders:
            self._register(_Janitor(self._client.id, self._run_id), self._run_id)
        if key not in self._holders:
            pool_plugin = self._holder(material.pool) if hasattr(material, "pool") else None  # sent already
            self._holders[key] = name = f"{self._run_id}-{len(self._holders)}"
            content = pickle.dumps(replace(material, pool=None) if pool_plugin else material)
            self._register(_carrier(pickle.dumps(_Holder(content, pool_plugin))), name)
        return self._holders[key]

    def execute(self, material: Material, trials: list[Any], finish: Callable[[Any, Outcome], None]) -> None:
        futures: dict[Any, Any] = {}
        ended: SimpleQueue = SimpleQueue()
        try:
            if not self._holders:
                _await_workers(self._client)
            holder = self._holder(material)
            for place, trial in enumerate(trials):
                future = self._client.submit(_run, holder, pickle.dumps(trial), pure=False, priority=-place)
                futures[future] = trial
                future.add_done_callback(ended.put)
            while futures:
                try:
                    future = ended.get(timeout=_CONNECT_SECONDS)
                except Empty:
                    _await_workers(self._client)
                else:
                    if future.status == "error":  # a worker that has just joined may be the cause
                        _await_workers(self._client)
                    finish(futures.pop(future), future.result())
        except KilledWorker as error:
            remedy = "lower search_rows and refit_rows"
            raise InputError(f"a trial ended several workers, probably for lack of memory; {remedy}") from error
        except (CancelledError, OSError) as error:
            raise InputError(f"the cluster was lost ({type(error).__name__}); run the study again to resume") from error
        finally:
            if futures and self._client.status == "running":
                self._client.cancel(list(futures))

    def close(self) -> None:
        """A worker that hangs must not hold up the end, or Ctrl-C."""
        (leaving := threading.Thread(target=self._unregister, daemon=True)).start()
        leaving.join(_CONNECT_SECONDS)

    def _unregister(self) -> None:
        if self._holders and self._client.status == "running":
            for name in self._holders.values():
                with suppress(Exception):  # a cluster that has gone holds nothing
                    self._client.unregister_worker_plugin(name)
            with suppress(Exception):
                self._client.unregister_scheduler_plugin(self._run_id)


@contextmanager
def on_cluster(scheduler: Any) -> Iterator[Execute]:
    """For a scheduler's address, or a `Client`, which stays open."""
    with ExitStack() as stack:
        client = scheduler
        if isinstance(scheduler, str):
            try:
                client = stack.enter_context(Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False))
            except (OSError, ValueError) as error:
                raise InputError(
                    f"cannot reach a Dask scheduler at {scheduler}; start one with 'dask scheduler', and give its "
                    "address, such as tcp://127.0.0.1:8786"
                ) from error
        elif not isinstance(scheduler, Client):
            raise InputError(f"scheduler must be an address or a distributed.Client, got {type(scheduler).__name__}")
        elif scheduler.status != "running":
            raise InputError(
                f"the Client is {scheduler.status}; pass one that is connected, or the scheduler's address"
            )
        stack.callback((cluster := _Cluster(client)).close)
        yield cluster.execute


def _await_workers(client: Client) -> None:
    """Wait for a worker, and refuse a cluster where any machine could not run a trial as this one does."""

    def versions() -> dict[str, Any] | str:  # a nested function travels as code, so it also runs without qsift
        try:
            from qsift.study.cluster import _versions
        except ImportError as error:
            return str(error)
        return _versions()

    if not client.nthreads():
        logging.getLogger("qsift").warning("The cluster has no worker; waiting for one.")
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(f"no worker came in {_WORKER_SECONDS} seconds; start one with 'dask worker'") from error
    workers = client.run(versions, on_error="ignore")
    for place, found in {"the scheduler": client.run_on_scheduler(versions), **workers}.items():
        if isinstance(found, str):
            raise InputError(f"{place} cannot load qsift ({found}); install it on the scheduler and on every worker")
        if place in workers:
            _check_versions(place, found, _versions())
