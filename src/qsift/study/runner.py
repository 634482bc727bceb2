"""Running trials side by side, each at most once: a trial is data, and its hash finds its outcome again."""

import json
import time
from collections.abc import Iterable
from dataclasses import asdict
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


class Runner:
    """Gives each trial's outcome, from the store or by running it. An outcome gains its `seconds`."""

    def __init__(self, store: Store, bar: Progress) -> None:
        self._store, self._bar = store, bar
        self._method = [METHOD, *map(version, ("numpy", "scikit-learn", "imbalanced-learn"))]
        self._seen: set[str] = set()
        self.computed = 0

    @property
    def reused(self) -> int:
        """Trials that an earlier run had finished."""
        return len(self._seen) - self.computed

    def run(self, material: Material, trials: Iterable[AnyTrial], note: str = "") -> dict[AnyTrial, Outcome]:
        described = {trial: json.dumps({"kind": type(trial).__name__, **asdict(trial)}) for trial in trials}  # type: ignore[call-overload]
        keys = {trial: fingerprint(self._method, material.identity, text) for trial, text in described.items()}
        stored = {trial: self._store.get(key) for trial, key in keys.items()}
        pending = sorted((trial for trial in keys if stored[trial] is None), key=lambda trial: -trial.effort(material))
        self._bar.update(sum(trial.effort(material) for trial in keys if stored[trial] is not None), note)

        def run_one(trial: AnyTrial) -> None:
            start = time.perf_counter()
            with serial_openmp():
                outcome = trial.run(material)
            self._store.put(keys[trial], described[trial], outcome | {"seconds": time.perf_counter() - start})
            stored[trial] = self._store.get(keys[trial])  # so a fresh outcome is exactly what a resumed run sees
            self._bar.update(trial.effort(material), note)

        with serial_blas():
            parallel_map(run_one, pending)
        self._seen.update(keys.values())
        self.computed += len(pending)
        return {trial: outcome for trial, outcome in stored.items() if outcome is not None}
