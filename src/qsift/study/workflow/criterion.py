"""What the user calls good enough, such as `macro_f1 >= 0.85`."""

import difflib
import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from qsift.runtime.errors import InputError

METRICS = ("balanced_accuracy", "macro_f1", "f1", "recall", "precision", "accuracy", "mcc", "roc_auc", "pr_auc")
RECALL_AT_RATE = "recall_at_rate"
_ALARMS = "false_alarm_rate"
_RELATIONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_CONDITION = re.compile(r"\s*([a-z][a-z_ -]*?1?)\s*(>=|<=|>|<|=|\s)\s*(\d+\.?\d*|\.\d+)\s*(%?)\s*")
_EXAMPLES = "such as 'macro_f1 >= 0.85' or 'recall >= 0.9 at false_alarm_rate 0.01'"


class Condition(NamedTuple):
    score: str
    relation: str
    bound: float

    def holds(self, scores: Mapping[str, float]) -> bool:
        return bool(_RELATIONS[self.relation](scores[self.score], self.bound))


@dataclass(frozen=True)
class Criterion:
    """Conditions that must all hold. A recall with a false-alarm rate also sets the model's threshold."""

    text: str
    conditions: tuple[Condition, ...]
    max_false_alarms: float | None

    @classmethod
    def parse(cls, text: str) -> "Criterion":
        """
        >>> Criterion.parse("Recall >= 90% at false_alarm_rate 0.01").max_false_alarms
        0.01
        """
        spelled = text.lower().replace("≥", ">=").replace("≤", "<=")
        conditions = [_condition(part) for part in re.split(r"\s(?:and|at)\s|,\s", spelled)]
        if sorted(condition.score for condition in conditions) != [_ALARMS, "recall"]:
            if re.search(r"\sat\s", spelled):
                raise InputError(f"only a recall can be asked for at a false-alarm rate; write a criterion {_EXAMPLES}")
            return cls(text, tuple(conditions), None)
        alarms, recall = sorted(conditions)
        if not 0 < alarms.bound < 1:
            raise InputError("a false-alarm rate can be certified only between 0 and 1, such as 0.01")
        return cls(text, (recall._replace(score=RECALL_AT_RATE), alarms), alarms.bound)

    @property
    def counts_false_alarms(self) -> bool:
        return any(condition.score == _ALARMS for condition in self.conditions)

    def met_in_search(self, scores: Mapping[str, float]) -> bool:
        """On validation rows. The rate of a threshold holds there by construction."""
        return all(condition.holds(scores) for condition in self.conditions[: 1 if self.max_false_alarms else None])

    def met(self, scores: Mapping[str, float]) -> bool:
        return all(condition.holds(scores) for condition in self.conditions)


def _condition(text: str) -> Condition:
    if not (match := _CONDITION.fullmatch(text[:200])):
        raise InputError(f"cannot read {text.strip()[:60]!r}; write a criterion {_EXAMPLES}")
    score, relation = re.sub(r"[ -]", "_", match[1]), match[2].strip()
    if score not in (*METRICS, _ALARMS):
        nearest = difflib.get_close_matches(score, (*METRICS, _ALARMS), n=1, cutoff=0)[0]
        raise InputError(f"there is no score {match[1]!r}; did you mean {nearest!r}?")
    wanted = "<=" if score == _ALARMS else ">="
    relation = wanted if relation in ("", "=") else relation
    if relation[0] != wanted[0]:
        raise InputError(f"{score} {relation} asks for a worse model; write {score} {wanted}")
    if (bound := float(match[3]) / (100 if match[4] else 1)) > 1:
        raise InputError(f"{score} is at most 1; write {bound / 100:g} or {bound:g}%")
    return Condition(score, relation, bound)
