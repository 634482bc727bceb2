"""Running trials on a Dask cluster. Workers get the data once and return outcomes; they read and write no file."""

import logging
import pickle
import secrets
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, as_completed, get_worker

from qsift.runtime.errors import InputError
from qsift.runtime.threads import serial_blas
from qsift.study.runner import Execute, Material, Trial, method, timed_outcome
from qsift.study.store import Outcome

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60


class _Holder(WorkerPlugin):
    """The scheduler gives it to every worker, also to one that joins later. Its caches last as long as it does."""

    def __init__(self, content: bytes, pool: str | None) -> None:
        self._content, self._pool, self._method = content, pool, method()

    def setup(self, worker: Any) -> None:
        self._limits = ExitStack()
        self._limits.enter_context(serial_blas())

    def teardown(self, worker: Any) -> None:
        self._limits.close()

    def material(self) -> Any:
        if self._method != method():
            raise InputError(f"a worker has {method()}, and this machine {self._method}; install the same on all")
        if "_material" not in vars(self):
            material = pickle.loads(self._content)
            pool = self._pool and get_worker().plugins[self._pool].material()
            self.__dict__.setdefault("_material", replace(material, pool=pool) if pool else material)
        return vars(self)["_material"]


def _run(holder: str, trial: Trial) -> Outcome:
    return timed_outcome(trial, get_worker().plugins[holder].material())


class _Cluster:
    def __init__(self, client: Client) -> None:
        self._client, self._holders, self._own = client, dict[str, str](), secrets.token_hex(4)

    def _holder(self, material: Any) -> str:
        key = f"{material.identity}-{sorted(getattr(material, 'models', ()))}"
        if key not in self._holders:
            pool = self._holder(material.pool) if hasattr(material, "pool") else None  # which the workers have already
            self._holders[key] = name = f"qsift-{self._own}-{len(self._holders)}"
            content = pickle.dumps(replace(material, pool=None) if pool else material)
            try:
                self._client.register_plugin(_Holder(content, pool), name)
            except ImportError as error:
                raise InputError(
                    f"a worker lacks {error.name}; install qsift on the scheduler and all workers"
                ) from error
        return self._holders[key]

    def execute(self, material: Material, trials: list[Any], finish: Callable[[Any, Outcome], None]) -> None:
        futures: dict[Any, Any] = {}
        try:
            holder = self._holder(material)
            for place, trial in enumerate(trials):
                futures[self._client.submit(_run, holder, trial, pure=False, priority=-place)] = trial
            for future in as_completed(futures, loop=self._client.loop):
                outcome = future.result()
                finish(futures.pop(future), outcome)
        except KilledWorker as error:
            raise InputError("a trial ended several workers, probably for lack of memory; lower search_rows") from error
        except (CancelledError, OSError) as error:
            raise InputError(
                f"the cluster was lost ({type(error).__name__}); run the same command to resume"
            ) from error
        finally:
            futures.clear()  # which cancels them

    def close(self) -> None:
        for name in self._holders.values() if self._client.status == "running" else ():
            with suppress(Exception):  # a cluster that has gone holds nothing
                self._client.unregister_worker_plugin(name)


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
        _await_a_worker(client)
        stack.callback((cluster := _Cluster(client)).close)
        yield cluster.execute


def _await_a_worker(client: Client) -> None:
    if not client.nthreads():
        logging.getLogger("qsift").warning("Waiting for the cluster's first worker.")
    deadline = time.monotonic() + _WORKER_SECONDS
    while not client.nthreads():
        if time.monotonic() > deadline:
            raise InputError(f"no worker joined within {_WORKER_SECONDS} seconds; start one with 'dask worker ADDRESS'")
        time.sleep(0.2)
