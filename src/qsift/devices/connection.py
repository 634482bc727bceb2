"""Sending what the ledger lacks, within a budget, and collecting it."""

import logging
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from qsift.circuits.circuit import Circuit
from qsift.devices.backends import Backend
from qsift.devices.cost import Cost, DeviceError, OverBudgetError, device_seconds
from qsift.devices.ledger import FORMAT, Ledger
from qsift.devices.work import Template, Work
from qsift.runtime.checks import positive_number, whole_number
from qsift.runtime.database import open_database
from qsift.runtime.errors import InputError
from qsift.runtime.files import PathLike
from qsift.runtime.fingerprint import fingerprint
from qsift.runtime.progress import progress

JOB_EXECUTIONS = 10_000_000
ONLY_THE_COST = -1  # a budget under which even a run that costs nothing stops, to say so
_JOB_CIRCUITS = 20_000
_SIMULATED_EXECUTIONS = 1 << 20  # Aer keeps every shot as text
_log = logging.getLogger("qsift")


@dataclass(frozen=True)
class Terms:
    """What the user allows."""

    max_executions: int | None = None
    timeout: float | None = None
    job_executions: int = JOB_EXECUTIONS

    def __post_init__(self) -> None:
        whole_number("job_executions", self.job_executions)
        if self.max_executions not in (None, ONLY_THE_COST):
            whole_number("max_executions", self.max_executions, least=0)
        if self.timeout is not None:
            positive_number("timeout", self.timeout)


class _Job(NamedTuple):
    work: Work
    tag: str
    size: int
    handle: Any


class Connection:
    """A backend with its ledger, and the executions sent so far. Clones of an estimator share one."""

    def __init__(self, given: Any, ledger: PathLike | None) -> None:
        self._given, self._path = given, None if ledger is None else Path(ledger).expanduser().absolute()
        self._lock = threading.Lock()
        self._templates: dict[Circuit, Template] = {}
        self._timed_out: dict[str, Any] = {}  # by tag: paid jobs that no service could hand back
        self.spent = 0

    @cached_property
    def backend(self) -> Backend:
        return Backend(self._given)

    def template(self, circuit: Circuit) -> Template:
        return self._templates.setdefault(circuit, Template(self.backend, circuit))

    @cached_property
    def _in_memory(self) -> Ledger:
        database = sqlite3.connect(":memory:", check_same_thread=False)
        database.execute(FORMAT.tables)
        weakref.finalize(self, database.close)
        return Ledger(database)

    @contextmanager
    def _ledger(self, terms: Terms) -> Iterator[Ledger]:
        with self._lock:
            if self._path is None or (terms.max_executions == ONLY_THE_COST and not self._path.exists()):
                yield self._in_memory
            else:
                with open_database(self._path, FORMAT) as database:
                    yield Ledger(database)

    def run(self, works: list[Work], terms: Terms, way: str, n_rows: int) -> list[np.ndarray]:
        """For each work, the share of each outcome, by circuit."""
        with self._ledger(terms) as ledger:
            waiting = [job for work in works for job in self._recover(work, ledger)]
            missing = [
                np.flatnonzero(_places(work, [e.keys for e in ledger.entries(work.context)]) < 0) for work in works
            ]
            parts = [
                (work, part)
                for work, some in zip(works, missing, strict=True)
                for part in self._split(work, some, terms)
            ]
            self._approve(works, parts, terms, way, n_rows)
            with progress(f"Running on {self.backend.name}", len(waiting) + len(parts)) as bar:
                failures = []
                for job in self._jobs(waiting, parts, ledger):
                    try:
                        self._collect(job, ledger, terms.timeout)
                    except DeviceError as failure:  # the other jobs are paid for, so they are still collected
                        failures.append(failure)
                        if self.backend.service is None or isinstance(failure.__cause__, Empty):
                            break
                    bar.update(1)
            if failures:
                raise failures[0]
            return [_shares(work, ledger) for work in works]

    def _recover(self, work: Work, ledger: Ledger) -> Iterator[_Job]:
        for tag, job_id, keys, counts in ledger.entries(work.context):
            if counts is None:
                if (handle := self._timed_out.pop(tag, None) or self.backend.find(job_id, tag)) is None:
                    if job_id and self.backend.is_real and not self.backend.service:
                        _log.warning(
                            "The job %s cannot be fetched from %s, so it counts as lost.", job_id, self.backend.name
                        )
                    ledger.forget(tag)
                elif np.isin(keys[:, 0], work.keys[:, 0]).any():
                    yield _Job(work, tag, len(keys), handle)

    def _split(self, work: Work, missing: np.ndarray, terms: Terms) -> list[np.ndarray]:
        if work.shots > terms.job_executions:
            raise InputError(f"{work.shots:,} shots do not fit in a job of {terms.job_executions:,} executions")
        most = terms.job_executions if self.backend.is_real else min(terms.job_executions, _SIMULATED_EXECUTIONS)
        size = max(1, min(most // work.shots, _JOB_CIRCUITS))
        return [missing[start : start + size] for start in range(0, len(missing), size)]

    def _approve(
        self, works: list[Work], parts: list[tuple[Work, np.ndarray]], terms: Terms, way: str, n_rows: int
    ) -> None:
        circuits, executions = sum(len(part) for _, part in parts), sum(work.shots * len(part) for work, part in parts)
        allowed, real = terms.max_executions, self.backend.is_real
        if allowed == ONLY_THE_COST or (
            executions and (real if allowed is None else executions > allowed - self.spent)
        ):
            deepest = max((work.template for work in works), key=lambda each: each.transpiled.depth())
            built, paid = deepest.transpiled, sum(len(work.keys) for work in works) - circuits
            seconds = device_seconds(len(parts), executions, self.backend.duration(built))
            size = deepest.circuit.n_qubits, built.depth(), built.num_nonlocal_gates()
            cost = Cost(self.backend.name, way, n_rows, circuits, paid, executions, len(parts), *size, seconds)
            raise OverBudgetError(
                f"{f'after {self.spent:,} executions, the next step' if self.spent else 'this'} would take {cost}, and "
                f"was not sent. To allow it, set max_executions (--max-executions) to {self.spent + executions} "
                "or more",
                cost,
            )
        if executions and real and self._path is None:
            raise InputError(f"{self.backend.name} is a real device; name a ledger file, so that nothing is paid twice")

    def _jobs(self, waiting: list[_Job], parts: list[tuple[Work, np.ndarray]], ledger: Ledger) -> Iterator[_Job]:
        """Jobs that can be found again are all queued at once. Others are sent one by one, so a crash loses one."""
        sent = self._send(parts, ledger) if parts else iter(())
        yield from [*waiting, *sent] if self.backend.service else chain(waiting, sent)

    def _send(self, parts: list[tuple[Work, np.ndarray]], ledger: Ledger) -> Iterator[_Job]:
        try:
            with self.backend.batch() as submit:
                for work, part in parts:
                    pub, keys = work.template.pub(work.features(part)), work.keys[part]
                    ledger.announce(tag := "qsift-" + fingerprint(work.context, keys)[:24], work.context, keys)
                    self.spent += work.shots * len(part)
                    handle = submit([pub], work.shots, tag)
                    ledger.sent(tag, str(handle.job_id()) if hasattr(handle, "job_id") else "")
                    yield _Job(work, tag, len(part), handle)
        except InputError:
            raise
        except Exception as error:
            raise DeviceError(self._trouble(f"could not be sent ({_described(error)})")) from error

    def _collect(self, job: _Job, ledger: Ledger, timeout: float | None) -> None:
        answers: SimpleQueue = SimpleQueue()

        def wait() -> None:
            try:
                answers.put(job.handle.result())
            except BaseException as error:
                answers.put(error)

        if not self.backend.ran(job.handle):
            ledger.forget(job.tag)
            raise DeviceError(
                f"a job did not go to {self.backend.name}; a dry run's counts are random, so none are used"
            )
        threading.Thread(target=wait, daemon=True).start()  # not every kind of job takes a timeout, or hears Ctrl-C
        try:
            answer = answers.get(timeout=timeout)
        except Empty as error:
            if self.backend.is_real and not self.backend.service:
                self._timed_out[job.tag] = job.handle
            raise DeviceError(self._trouble(f"did not finish within {timeout:g} seconds")) from error
        if isinstance(answer, Exception):
            raise DeviceError(self._trouble(f"failed ({_described(answer)})")) from answer
        if isinstance(answer, BaseException):
            raise answer
        ledger.finished(job.tag, job.work.counts(answer, job.size))

    def _trouble(self, what: str) -> str:
        return f"a job on {self.backend.name} {what}; run the same again, and only what is missing will be sent"


def _described(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error)[:300]}"


def _places(work: Work, known: list[np.ndarray]) -> np.ndarray:
    """Where each of a work's circuits stands among the known keys, or -1."""
    wanted, have = (
        pl.DataFrame(keys, ["a", "b"], orient="row") for keys in (work.keys, np.vstack([work.keys[:0], *known]))
    )
    found = wanted.join(
        have.with_row_index().unique(["a", "b"], keep="first"), ["a", "b"], "left", maintain_order="left"
    )
    return found["index"].cast(pl.Int64).fill_null(-1).to_numpy()


def _shares(work: Work, ledger: Ledger) -> np.ndarray:
    entries = [each for each in ledger.entries(work.context) if each.counts is not None]
    counts = np.vstack([np.empty((0, work.n_outcomes), np.uint32), *(each.counts for each in entries)])  # type: ignore[list-item]
    if ((places := _places(work, [each.keys for each in entries])) < 0).any():
        raise DeviceError("the ledger lacks some results; run the same again")
    return counts[places] / work.shots
