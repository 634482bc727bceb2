"""The verdicts: settings that validation chose meet on the test rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from qsift.metrics.intervals import Estimate
from qsift.metrics.paired import Noise, interval
from qsift.model.names import CONTROL, Model, family
from qsift.study.store import Outcome
from qsift.study.workflow.candidate import Candidate
from qsift.study.workflow.loops import LoopResult
from qsift.study.workflow.material import WHOLE, Exam, Part
from qsift.study.workflow.search import Search, best_of
from qsift.study.workflow.sizes import sampled
from qsift.study.workflow.trials import Bout

ALPHA = 0.05
FEW_ROWS = 50
NO_DIFFERENCE = "no difference detectable"
_DRAWS = 4  # samples of few rows from each half
_STAGE = "contest"


@dataclass(frozen=True)
class Match:
    """A quantum setting against a rival, on all rows or on `few` a class."""

    question: str  # "kernel", "entanglement" or "overall"
    quantum: Candidate
    rival: Candidate
    few: int | None = None


def matches(search: Search, classical: LoopResult, quantum: LoopResult) -> list[Match]:
    """Pick each side on validation rows. Only the overall match lets the sides differ in features and balancing."""
    tuned = {model: each for model, each in (classical.tuned | quantum.tuned).items() if family(model) != "trees"}
    entries: dict[int | None, dict] = {None: tuned}
    if search.pool.class_sizes[-2] >= 2 * FEW_ROWS:
        small = {model: sampled(each.setting, "random", FEW_ROWS) for model, each in tuned.items()}
        judged = search.judge(_STAGE, small.values())
        entries[FEW_ROWS] = {model: judged[setting] for model, setting in small.items()}
    found = []
    for few, by_model in entries.items():
        circuits = [each for model, each in by_model.items() if family(model) == "quantum"]
        ours = best_of(circuits).setting
        if kernels := [each for model, each in by_model.items() if family(model) == "kernel"]:
            found.append(Match("kernel", ours, best_of(kernels).setting, few))
        if entangling := [each for each in circuits if _entangles(search, each.setting)]:
            ours = best_of(entangling).setting
            control = by_model[Model.of(ours.model).trained_alike(CONTROL)]
            found.append(Match("entanglement", ours, control.setting, few))
    return [*found, Match("overall", quantum.best.setting, classical.best.setting)]


def _entangles(search: Search, setting: Candidate) -> bool:
    """With no more features than qubits, QRA has one layer, and is the control itself."""
    plan = setting.plan(0)
    return plan.model.encoding.circuit(len(search.pool.features(plan.full_recipe, WHOLE)[0])).entangles


def hold_contest(
    search: Search, exam: Exam, planned: list[Match], entries: list[Candidate]
) -> tuple[list[dict[str, Any]], list[dict[str, float]]]:
    """The verdict of each match, and the test scores of each of `entries`."""
    runs = search.settings.runs

    def bouts(setting: Candidate, few: int | None) -> list[Bout]:
        if few:
            return [Bout(setting, Part("half", run), draw, not draw) for run in range(runs) for draw in range(_DRAWS)]
        return [Bout(setting), *(Bout(setting, Part("half", run), with_blocks=False) for run in range(runs))]

    sides = {match: [bouts(side, match.few) for side in (match.quantum, match.rival)] for match in planned}
    wanted = [*map(Bout, entries), *(bout for pair in sides.values() for side in pair for bout in side)]
    outcomes = search.runner.run(exam, wanted, _STAGE)
    for bout, outcome in outcomes.items():
        run = f"half {bout.part.number + 1}, draw {bout.draw + 1}" if bout.part.kind == "half" else "all"
        search.record.add(_STAGE, bout.setting, "test", run, outcome["scores"], outcome)
    verdicts = []
    for match, pair in sides.items():
        ours, theirs = ([outcomes[bout] for bout in side] for side in pair)
        gap = difference(ours, theirs, exam, _over_samples if match.few else _of_the_whole, ALPHA / len(planned))
        score = np.mean([each["scores"][exam.metric] for each in (ours if match.few else ours[:1])])
        verdicts.append(
            {
                "question": match.question,
                "per_class": match.few,
                "quantum": match.quantum.model,
                "rival": match.rival.model,
                "quantum_score": float(score),
                "rival_score": float(score - gap.value),
                **gap._asdict(),
                "verdict": verdict(gap),
            }
        )
    return verdicts, [outcomes[Bout(each)]["scores"] for each in entries]


# A half strays from the whole about as far as the whole does from its population, so the scatter between halves
# is the error of the training rows, and of the features that were learned from them.
def _of_the_whole(gaps: np.ndarray) -> tuple[float, Noise]:
    return float(gaps[0]), Noise.of_one_run(gaps[1:])


def _over_samples(gaps: np.ndarray) -> tuple[float, Noise]:
    return float(gaps.mean()), Noise.of_one_run(gaps.reshape(-1, _DRAWS).mean(axis=1))


def difference(
    ours: list[Outcome], theirs: list[Outcome], exam: Exam, over_runs: Callable[..., tuple[float, Noise]], alpha: float
) -> Estimate:
    """The paired difference in a score, with the error from the training rows and from the test rows."""
    pairs, metric = list(zip(ours, theirs, strict=True)), exam.metric
    gaps = np.array([a["scores"][metric] - b["scores"][metric] for a, b in pairs])
    replicates = np.mean([np.subtract(a["replicates"], b["replicates"]) for a, b in pairs if a["replicates"]], axis=0)
    value, training = over_runs(gaps)
    if len(replicates) < 2 or not np.isfinite([*gaps, *replicates]).all():
        return Estimate(value, np.nan, np.nan)
    _, low, high = interval(value, [training, Noise.of_jackknife(replicates)], alpha)
    # Agreement on every row of a small class proves little: this much disagreement could have gone unseen.
    sizes = np.unique(exam.y, return_counts=True)[1]
    unseen, widest = -np.log(alpha) / (len(sizes) * sizes.min()), 2 if metric == "mcc" else 1
    return Estimate(value, *np.clip([min(low, value - unseen), max(high, value + unseen)], -widest, widest).tolist())


def verdict(gap: Estimate) -> str:
    """In plain words."""
    return "better" if gap.low > 0 else "worse" if gap.high < 0 else NO_DIFFERENCE
