"""What shots, noise and a backend do to the best fidelity model, on as few rows as a device could afford."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from qsift.balance.random import RandomSampler
from qsift.devices.inference import measured
from qsift.devices.kernel import DeviceKernel
from qsift.kernels.shots import DEFAULT_SHOTS
from qsift.model.names import Model
from qsift.study.store import Outcome
from qsift.study.workflow.candidate import Candidate
from qsift.study.workflow.material import WHOLE, Exam
from qsift.study.workflow.search import Judged, Search, best_of
from qsift.study.workflow.sizes import sampled

SHOTS = (16, 64, 256, 1024, 4096, 16384)
NOISES = (0.0, 0.2, 0.4, 0.6, 0.8)
_DRAWS = 5
_SIMULATED_ROWS, _DEVICE_ROWS = 2000, 200
_STAGE = "shots"


@dataclass(frozen=True)
class Estimated:
    """A setting trained and tested with simulated shots, or exactly without them."""

    setting: Candidate
    shots: int | None
    noise: float = 0.0
    mitigate: bool = True
    draw: int = 0
    test_rows: int = _SIMULATED_ROWS

    def effort(self, exam: Exam) -> float:
        return 0

    def run(self, exam: Exam, device: DeviceKernel | None = None) -> Outcome:
        pool, plan = exam.pool, self.setting.plan(exam.pool.seed)
        features, _, training = pool.prepared(plan, WHOLE)
        per_class = -(-self.test_rows // len(np.unique(exam.y)))
        rows = RandomSampler(per_class, 0).fit(exam.raw, exam.y).sample_indices_
        how = {"shots": self.shots, "noise": self.noise, "mitigate": self.mitigate, "device": device}
        head: Any = replace(plan, seed=self.draw, **how).fit(training)  # type: ignore[arg-type]
        if device:
            head = measured(head, training.X[:: 1 + len(training.X) // 16], head.fitted_kernel, "auto")
        scores = head.class_scores(features.transform(exam.raw[rows]))
        predictions = pool.predictions(exam.y[rows], scores, np.ones(len(rows)))
        return {"rows": len(rows), "score": pool.score(predictions, exam.metric)}


def small_model(search: Search, tuned: dict[str, Judged]) -> Candidate:
    """The best fidelity model on herded rows, with its C from validation rows."""
    fidelities = [each.setting for name, each in tuned.items() if Model.of(name).is_fidelity]
    small = [sampled(each, "herding", search.settings.device_rows) for each in fidelities]
    return best_of(search.judge(_STAGE, small).values()).setting


def shot_curves(search: Search, exam: Exam, setting: Candidate, ledger: Path | None) -> dict[str, Any]:
    """Test scores against shots and against noise, and on any backend."""
    settings = search.settings
    shots, exact = settings.shots or DEFAULT_SHOTS, Estimated(setting, None)
    lines: dict[str, dict[Any, Estimated]] = {
        "shots": {count: Estimated(setting, count) for count in sorted({*SHOTS, shots})},
        "raw": {noise: Estimated(setting, shots, noise, False) for noise in NOISES},
        "mitigated": {noise: Estimated(setting, shots, noise) for noise in NOISES},
    }
    small = [replace(each, test_rows=_DEVICE_ROWS) for each in (exact, Estimated(setting, shots))]
    trials = [replace(each, draw=draw) for line in lines.values() for each in line.values() for draw in range(_DRAWS)]
    outcomes = search.runner.run(exam, [exact, *small, *trials], _STAGE)
    curves = {
        name: [
            {"at": at, "folds": [outcomes[replace(each, draw=draw)]["score"] for draw in range(_DRAWS)]}
            for at, each in line.items()
        ]
        for name, line in lines.items()
    }
    on_backend = None
    if settings.backend is not None:  # its ledger is its store
        encoding: Any = Model.of(setting.model).encoding
        device = DeviceKernel(encoding, settings.backend, shots, ledger, max_executions=settings.max_executions)
        on_backend = {"name": settings.backend, **small[1].run(exam, device)}
        on_backend |= {"exact": outcomes[small[0]]["score"], "simulated": outcomes[small[1]]["score"]}
    description = {"model": str(setting), "shots": shots, "rows": outcomes[exact]["rows"]}
    return {**description, "exact": outcomes[exact]["score"], "curves": curves, "backend": on_backend}
