"""The size question: learning curves, the best class ratio, and the fewest rows that will do."""

from dataclasses import replace
from typing import Any

from qsift.study.workflow.candidate import Candidate
from qsift.study.workflow.loops import RATIOS
from qsift.study.workflow.search import Judged, Search, best_of

A_POINT = 0.01
_STAGE = "sizes"
_MOST_FOR_RATIOS = 500


def sampled(setting: Candidate, sampler: str, size: int, ratio: float = 1.0) -> Candidate:
    return replace(setting, balance=sampler, per_class=size, class_ratio=ratio, C=None)


def size_question(search: Search, tuned: dict[str, Judged], leading: list[str]) -> dict[str, Any]:
    """Curves for each model and sampler up to the second largest class, and ratios for the `leading` models."""
    *_, second, largest = search.pool.class_sizes.tolist()
    sizes = [*sorted(size for size in search.settings.sizes if size * 1.2 < second), second]
    samplers, base = search.settings.samplers, min(second, _MOST_FOR_RATIOS)
    curves = {
        model: {sampler: [sampled(each.setting, sampler, size) for size in sizes] for sampler in samplers}
        for model, each in tuned.items()
    }
    ratios = {
        model: [sampled(tuned[model].setting, samplers[0], base, each) for each in RATIOS if each * base <= largest]
        for model in leading
    }
    asked = [each for lines in [*curves.values(), ratios] for line in lines.values() for each in line]
    judged = search.judge(_STAGE, asked)

    def answer(model: str) -> dict[str, Any]:
        points = sorted((judged[each] for line in curves[model].values() for each in line), key=_size_then_merit)
        top = max(points, key=lambda point: point.merit)
        enough = [point for point in points if point.merit >= max(top.merit, tuned[model].merit) - A_POINT]
        return {
            "all_rows": tuned[model].merit,
            "best": _point(top),
            "smallest_enough": _point(enough[0]) if enough else None,
            "curves": {sampler: [_point(judged[each]) for each in line] for sampler, line in curves[model].items()},
        }

    return {
        "sizes": sizes,
        "models": {model: answer(model) for model in tuned},
        "ratios": {
            model: {"best": _point(best_of(judged[each] for each in line)), "curve": [_point(judged[e]) for e in line]}
            for model, line in ratios.items()
        },
    }


def _size_then_merit(point: Judged) -> tuple[int, float]:
    return point.setting.per_class or 0, -point.merit


def _point(judged: Judged) -> dict[str, Any]:
    setting = judged.setting
    return {
        "sampler": setting.balance,
        "per_class": setting.per_class,
        "class_ratio": setting.class_ratio,
        "value": judged.merit,
        "folds": list(judged.by_fold),
    }
