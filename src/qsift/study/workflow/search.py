"""Judging settings on validation rows, and keeping the record of the trials and of what was decided."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from qsift.model.names import family
from qsift.model.tuning import CS
from qsift.study.runner import Runner
from qsift.study.store import Outcome
from qsift.study.workflow.candidate import Candidate
from qsift.study.workflow.material import Pool
from qsift.study.workflow.settings import Settings
from qsift.study.workflow.trials import Validation

LEAST_GAIN = 0.002  # a change that gains less is not worth leaving the simpler setting for
_FIRST_CS = 4


@dataclass(frozen=True)
class Judged:
    """A setting at its best C, with its mean scores on validation rows."""

    setting: Candidate
    scores: dict[str, float]
    merit: float  # the deciding score
    meets: bool  # the criterion, if there is one
    by_fold: tuple[float, ...]

    @property
    def rank(self) -> tuple[bool, float]:
        return self.meets, self.merit


def best_of(contenders: Iterable[Judged]) -> Judged:
    """Those that meet the criterion come first. Of equals, the earliest."""
    return max(contenders, key=lambda each: each.rank)


def simplest_of(contenders: list[Judged]) -> Judged:
    """The earliest that is as good as the best, but for `LEAST_GAIN`."""
    best = best_of(contenders)
    return next(each for each in contenders if each.rank >= (best.meets, best.merit - LEAST_GAIN))


class Record:
    """The rows of `results.csv`, and each decision with its reason."""

    def __init__(self) -> None:
        self.decisions: list[dict[str, str]] = []
        self._rows: dict[tuple, dict[str, Any]] = {}

    def decide(self, stage: str, decision: str, reason: str) -> None:
        self.decisions.append({"stage": stage, "decision": decision, "reason": reason})

    def add(self, stage: str, setting: Candidate, rows: str, run: str, scores: dict, outcome: Outcome) -> None:
        """A trial appears once, under the first stage that needed it."""
        place = {"stage": stage, "family": family(setting.model), **asdict(setting), "scored_on": rows, "run": run}
        cost = {"train_rows": outcome["train_rows"], "seconds": outcome["seconds"]}
        self._rows.setdefault((setting, rows, run), place | scores | cost)

    @property
    def rows(self) -> list[dict[str, Any]]:
        return list(self._rows.values())


@dataclass(frozen=True)
class Search:
    """All that the choosing stages can reach."""

    pool: Pool
    settings: Settings
    runner: Runner
    record: Record

    def judge(self, stage: str, settings: Iterable[Candidate]) -> dict[Candidate, Judged]:
        """Validate settings on every fold. A kernel's C climbs for as long as that gains anything."""
        options: dict[Candidate, list[Judged]] = {each: [] for each in settings}
        pending = {each: () if family(each.model) == "trees" else CS[:_FIRST_CS] for each in options}
        while pending:
            for setting, found in self._validate(stage, pending).items():
                options[setting] += found
            at_the_top = (each for each in pending if simplest_of(options[each]) is options[each][-1])
            pending = {each: rest for each in at_the_top if each.bandwidth and (rest := CS[len(options[each]) :])}
        return {setting: simplest_of(found) for setting, found in options.items()}

    def _validate(self, stage: str, Cs: dict[Candidate, tuple[float, ...]]) -> dict[Candidate, list[Judged]]:
        folds = range(len(self.pool.folds))
        trials = {each: [Validation(replace(each, C=None), Cs[each], fold) for fold in folds] for each in Cs}
        outcomes = self.runner.run(self.pool, (trial for some in trials.values() for trial in some), stage)
        return {
            each: [
                self._over_folds(stage, replace(each, C=C), [outcomes[trial] for trial in some], place)
                for place, C in enumerate(Cs[each] or [None])
            ]
            for each, some in trials.items()
        }

    def _over_folds(self, stage: str, setting: Candidate, outcomes: list[Outcome], place: int) -> Judged:
        metric, goal = self.settings.deciding_metric, self.settings.goal
        by_fold = [outcome["scores"][place] for outcome in outcomes]
        for fold, (scores, outcome) in enumerate(zip(by_fold, outcomes, strict=True)):
            self.record.add(stage, setting, "validation", f"fold {fold + 1}", scores, outcome)
        means = {name: float(np.mean([scores[name] for scores in by_fold])) for name in by_fold[0]}
        merit, meets = round(float(np.nan_to_num(means[metric], nan=-1)), 9), bool(goal and goal.met_in_search(means))
        return Judged(setting, means, merit, meets, tuple(scores[metric] for scores in by_fold))
