"""Running trials side by side, each at most once: a trial is data, and its hash finds its outcome again."""

import json
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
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
    """A frozen dataclass. With the material, its fields decide its outcome.

    It may have `needs(material)`, which gives a costly step that other trials share, or None. A step is run like a
    trial, once for all threads and workers, and its outcome is kept in the material's `groundwork`.
    """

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


@dataclass(frozen=True, eq=False)
class _Supplied:
    """A trial with the groundwork that it needs, which a worker's copy of the material lacks."""

    trial: Trial
    groundwork: dict[Any, Outcome]

    def run(self, material: Any) -> Outcome:
        material.groundwork.update(self.groundwork)
        return self.trial.run(material)


class Runner:
    """Gives each trial's outcome, from the store or by running it. An outcome gains its `seconds`."""

    def __init__(self, store: Store, bar: Progress, execute: Execute = on_threads) -> None:
        self._store, self._bar, self._execute = store, bar, execute
        self._seen: set[str] = set()
        self._early: dict[str, list[Any]] = {}
        self.computed = 0

    @property
    def reused(self) -> int:
        """Trials that an earlier run had finished."""
        return len(self._seen) - self.computed

    def bring_forward(self, material: Material, trials: Iterable[Trial]) -> None:
        """Have the next run on this material do these too, so that a long trial leaves no thread idle later."""
        self._early.setdefault(material.identity, []).extend(trials)

    def run(self, material: Material, trials: Iterable[AnyTrial], note: str = "") -> dict[AnyTrial, Outcome]:
        asked = list(trials)
        described = {
            trial: json.dumps({"kind": type(trial).__name__, **asdict(trial)})  # type: ignore[arg-type]
            for trial in [*asked, *self._early.pop(material.identity, ())]
        }
        keys = {trial: fingerprint(method(), material.identity, text) for trial, text in described.items()}
        stored = {trial: self._store.get(key) for trial, key in keys.items()}
        pending = sorted((trial for trial in keys if stored[trial] is None), key=lambda trial: -trial.effort(material))
        self._bar.update(sum(trial.effort(material) for trial in keys if stored[trial] is not None), note)

        def finish(trial: AnyTrial, outcome: Outcome) -> None:
            self._store.put(keys[trial], described[trial], outcome)
            stored[trial] = self._store.get(keys[trial])  # so a fresh outcome is exactly what a resumed run sees
            self._bar.update(trial.effort(material), note)

        self._with_groundwork(material, pending, finish)
        self._seen.update(keys.values())
        self.computed += len(pending)
        return {trial: outcome for trial in asked if (outcome := stored[trial]) is not None}

    def _with_groundwork(self, material: Any, trials: list[Any], finish: Callable[[Any, Outcome], None]) -> None:
        """Missing steps run beside the trials that need none of them, and the other trials follow."""
        needs = {trial: step for trial in trials if hasattr(trial, "needs") and (step := trial.needs(material))}
        missing = dict.fromkeys(step for step in needs.values() if step not in material.groundwork)

        def supplied(trial: Any) -> Any:
            return _Supplied(trial, {needs[trial]: material.groundwork[needs[trial]]}) if trial in needs else trial

        def ended(task: Any, outcome: Outcome) -> None:
            if task in missing:
                material.groundwork[task] = outcome
            else:
                finish(task.trial if isinstance(task, _Supplied) else task, outcome)

        for steps, must_wait in ((list(missing), False), ([], True)):
            if tasks := [*steps, *(supplied(each) for each in trials if (needs.get(each) in missing) == must_wait)]:
                self._execute(material, tasks, ended)
