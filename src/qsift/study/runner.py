"""Running trials side by side, each at most once: a trial is data, and its hash finds its outcome again."""

import json
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from typing import Any, Protocol, TypeVar

from qsift.runtime.fingerprint import fingerprint
from qsift.runtime.progress import Progress
from qsift.runtime.threads import parallel_map, serial_blas, serial_openmp
from qsift.study.store import Outcome, Store

METHOD = 1  # raised whenever the same trial on the same data would come out differently


class Material(Protocol):
    """What trials are run on."""

    @property
    def identity(self) -> str:
        """A `fingerprint` of everything in it that an outcome depends on."""


class Trial(Protocol):
    """A frozen dataclass. With the material, its fields decide its outcome."""

    def effort(self, material: Any) -> float:
        """A rough measure of its time. Long trials start first."""

    def run(self, material: Any) -> Outcome: ...


AnyTrial = TypeVar("AnyTrial", bound=Trial)


Execute = Callable[[Material, list[Any], Callable[[Any, Outcome], None]], None]  # reports each trial as it ends


@cache
def method() -> dict[str, Any]:
    """All that an outcome depends on, besides its trial and its material."""
    return {"method": METHOD} | {name: version(name) for name in ("numpy", "scikit-learn", "imbalanced-learn")}


def timed_outcome(trial: Trial, material: Material) -> Outcome:
    start = time.perf_counter()
    with serial_openmp():
        return trial.run(material) | {"seconds": time.perf_counter() - start}


def on_threads(material: Material, trials: list[Any], finish: Callable[[Any, Outcome], None]) -> None:
    with serial_blas():
        parallel_map(lambda trial: finish(trial, timed_outcome(trial, material)), trials)


class Runner:
    """Gives each trial's outcome, from the store or by running it. An outcome gains its `seconds`."""

    def __init__(self, store: Store, bar: Progress, execute: Execute = on_threads) -> None:
        self._store, self._bar, self._execute = store, bar, execute
        self._seen: set[str] = set()
        self.computed = 0

    @property
    def reused(self) -> int:
        """Trials that an earlier run had finished."""
        return len(self._seen) - self.computed

    def run(self, material: Material, trials: Iterable[AnyTrial], note: str = "") -> dict[AnyTrial, Outcome]:
        described = {trial: json.dumps({"kind": type(trial).__name__, **asdict(trial)}) for trial in trials}  # type: ignore[call-overload]
        keys = {trial: fingerprint(method(), material.identity, text) for trial, text in described.items()}
        stored = {trial: self._store.get(key) for trial, key in keys.items()}
        pending = sorted((trial for trial in keys if stored[trial] is None), key=lambda trial: -trial.effort(material))
        self._bar.update(sum(trial.effort(material) for trial in keys if stored[trial] is not None), note)

        def finish(trial: AnyTrial, outcome: Outcome) -> None:
            self._store.put(keys[trial], described[trial], outcome)
            stored[trial] = self._store.get(keys[trial])  # so a fresh outcome is exactly what a resumed run sees
            self._bar.update(trial.effort(material), note)

        if pending:
            self._execute(material, pending, finish)
        self._seen.update(keys.values())
        self.computed += len(pending)
        return {trial: outcome for trial, outcome in stored.items() if outcome is not None}
