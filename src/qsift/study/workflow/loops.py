"""The classical and the quantum loop: tune every model, then widen the search around the leaders."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from qsift.circuits.encodings import FixedCircuit
from qsift.model.names import Model, family
from qsift.model.tuning import FIRST_PLACES, first_places, next_places
from qsift.study.workflow.candidate import Candidate
from qsift.study.workflow.material import WHOLE
from qsift.study.workflow.search import LEAST_GAIN, Judged, Search, best_of, simplest_of

RATIOS = (0.5, 1.0, 2.0, 4.0, 8.0)


@dataclass(frozen=True)
class LoopResult:
    tuned: dict[str, Judged]  # each model on the common features and balancing: the entries of the contest
    n_tuned: dict[str, int]  # the bandwidths that each was tried at
    leaders: list[Judged]  # the best of each family, after widening
    balancing: dict[str, dict[str, float]]  # by leading model and way of balancing: the deciding score

    @property
    def best(self) -> Judged:
        return best_of(self.leaders)


def classical_loop(search: Search) -> LoopResult:
    return _Loop(search, "classical loop").run(search.settings.classical_models, FIRST_PLACES, [])


def quantum_loop(search: Search, classical: LoopResult) -> LoopResult:
    """Features and balancing are reset. What the classical loop found decides where the search looks first."""
    loop, places, hints = _Loop(search, "quantum loop"), FIRST_PLACES, []
    kernels = [each.setting for each in classical.leaders if family(each.setting.model) == "kernel"]
    climbed = [
        each for model, each in classical.tuned.items() if each.setting.bandwidth and not Model.of(model).objective
    ]
    if climbed:
        tuned, hints = best_of(climbed).setting, kernels
        place = max(1, loop.grid(tuned).index(tuned.bandwidth or 0))
        places = (place - 1, place)
        search.record.decide(
            loop.stage,
            "Reset features and balancing, and start from the classical kernel's findings",
            f"{tuned.model} did best at bandwidth {tuned.bandwidth:g}, and the best kernel ended as {kernels[0]}",
        )
    return loop.run(search.settings.quantum_models, places, hints)


class _Loop:
    def __init__(self, search: Search, stage: str) -> None:
        self.search, self.settings, self.stage = search, search.settings, stage
        self._tried: dict[str, set[Candidate]] = {}  # while widening, by model
        self._balancing: dict[str, dict[str, float]] = {}

    def run(self, models: list[Model], places: tuple[int, int], hints: list[Candidate]) -> LoopResult:
        tuned, n_tuned = self._tune(models, places)
        families = dict.fromkeys(family(model) for model in models if model.family != "control")
        leaders = [best_of(each for model, each in tuned.items() if family(model) == kind) for kind in families]
        for leader in leaders:
            self._tried[leader.setting.model] = set()
            self._balancing[leader.setting.model] = {leader.setting.balance: leader.merit}
        return LoopResult(tuned, n_tuned, self._widen(leaders, hints), self._balancing)

    def grid(self, setting: Candidate) -> list[float]:
        return self.search.pool.bandwidths(setting.plan(0))

    def _decide(self, decision: str, reason: str) -> None:
        self.search.record.decide(self.stage, decision, reason)

    def _tune(self, models: list[Model], places: tuple[int, int]) -> tuple[dict[str, Judged], dict[str, int]]:
        """Every kernel climbs the same grid by the same rule."""
        starts: dict[str, Candidate] = {
            model: Candidate(model, self.settings.scalings[0], balance=self.settings.balances[0]) for model in models
        }
        found: dict[str, dict[int, Judged]] = {model: {} for model in models}
        pending: dict[str, list[int]] = {
            model: [0] if family(model) == "trees" else first_places(self.grid(starts[model]), places)
            for model in models
        }
        while any(pending.values()):
            asked: dict[tuple[str, int], Candidate] = {
                (model, place): self._at(starts[model], place) for model in models for place in pending[model]
            }
            judged = self.search.judge(self.stage, asked.values())
            for (model, place), setting in asked.items():
                found[model][place] = judged[setting]
            tuned = {model: simplest_of([some[place] for place in sorted(some)]) for model, some in found.items()}
            for model, some in found.items():
                merits = {place: float(each is tuned[model]) for place, each in some.items()}
                pending[model] = [] if family(model) == "trees" else next_places(self.grid(starts[model]), merits)
        for model, best in tuned.items():
            if best.setting.tuning:
                tried = "on its learned angles" if Model.of(model).objective else f"of {len(found[model])} bandwidths"
                reason = f"{best.merit:.4f} on validation rows: the smoothest setting near the best {tried}"
                self._decide(f"Tune {model} to {best.setting.tuning}", reason)
        return tuned, {model: len(by_place) for model, by_place in found.items()}

    def _at(self, setting: Candidate, place: int) -> Candidate:
        if family(setting.model) == "trees":
            return setting
        grid = self.grid(setting)
        return replace(setting, bandwidth=grid[min(place, len(grid) - 1)])

    def _widen(self, leaders: list[Judged], hints: list[Candidate]) -> list[Judged]:
        axes: dict[str, Callable[[Candidate], list[Candidate]]] = {
            "balancing": self._other_balancing,
            "features and balancing": lambda setting: [self._like(setting, hint) for hint in hints],
            "features": self._other_features,
            "rows": self._other_rows,
            "bandwidth": self._other_bandwidths,
        }
        while True:
            before = leaders
            for axis, propose in axes.items():
                # The question "which balancing?" is answered even by a model that is good enough at once.
                if best_of(leaders).meets and any(self._tried.values()):
                    self._decide("Stop", f"{best_of(leaders).setting.model} meets the criterion on validation rows")
                    return leaders
                leaders = self._step(axis, leaders, propose)
            if all(len(tried) >= self.settings.budget for tried in self._tried.values()):
                self._decide("Stop", f"the budget of {self.settings.budget} further settings a model is spent")
                return leaders
            if leaders == before:
                self._decide("Stop", f"a whole round gained no more than {LEAST_GAIN}")
                return leaders

    def _step(self, axis: str, leaders: list[Judged], propose: Callable[[Candidate], list[Candidate]]) -> list[Judged]:
        proposals = []
        for leader in leaders:
            setting, tried = replace(leader.setting, C=None), self._tried[leader.setting.model]
            new = [each for each in dict.fromkeys(propose(setting)) if each not in tried and each != setting]
            proposals.append(new[: self.settings.budget - len(tried)])
            tried.update(proposals[-1])
        judged = self.search.judge(self.stage, (each for some in proposals for each in some))
        return [
            self._choose(axis, leader, [judged[each] for each in some]) if some else leader
            for leader, some in zip(leaders, proposals, strict=True)
        ]

    def _choose(self, axis: str, leader: Judged, rivals: list[Judged]) -> Judged:
        model, rival = leader.setting.model, best_of(rivals)
        if axis == "balancing" and len(self._balancing[model]) == 1:
            self._balancing[model] |= {each.setting.balance: each.merit for each in rivals}
        scores = f"{rival.merit:.4f} against {leader.merit:.4f}"
        if rival.rank > (leader.meets, leader.merit + LEAST_GAIN):
            met = ", and it meets the criterion" * (rival.meets > leader.meets)
            self._decide(f"Change {axis}: {rival.setting}", f"the best of {len(rivals)} tried, {scores}{met}")
            return rival
        self._decide(f"Keep the {axis} of {model}", f"of {len(rivals)} tried, the best was {rival.setting}, {scores}")
        return leader

    def _other_balancing(self, setting: Candidate) -> list[Candidate]:
        return [replace(setting, balance=name, per_class=None, class_ratio=1.0) for name in self.settings.balances]

    def _other_features(self, setting: Candidate) -> list[Candidate]:
        if Model.of(setting.model).objective:  # it learns its own
            return []
        whole = replace(setting, select=None, pca=None)
        count = len(self.search.pool.features(whole.plan(0).full_recipe, WHOLE)[0])
        others = [replace(setting, scaling=name) for name in self.settings.scalings]
        if count >= 4:
            others += [whole, *(replace(whole, select=each) for each in (count * 3 // 4, count // 2))]
            others.append(replace(whole, pca=count // 2))
        return [self._like(setting, other) for other in others]

    def _like(self, setting: Candidate, other: Candidate) -> Candidate:
        """A model with the features and balancing of `other`, at the same place in its grid of bandwidths."""
        model = Model.of(setting.model)
        most = model.capacity or 0
        least = most if isinstance(model.encoding, FixedCircuit) else 1
        cuts = {
            name: min(max(size, least), most) for name in ("select", "pca") if most and (size := getattr(other, name))
        }
        changed = replace(other, model=setting.model, C=None, **cuts)  # type: ignore[arg-type]
        return self._at(changed, self.grid(setting).index(setting.bandwidth) if setting.bandwidth else 0)

    def _other_rows(self, setting: Candidate) -> list[Candidate]:
        *_, second, largest = self.search.pool.class_sizes.tolist()
        sampler = setting.balance if setting.balance in self.settings.samplers else self.settings.samplers[0]
        sizes = [(size, 1.0) for size in (second // 4, second // 2, second) if size >= 2]
        ratios = [(second, ratio) for ratio in RATIOS if 1 < ratio < largest / max(1, second)]
        return [replace(setting, balance=sampler, per_class=size, class_ratio=ratio) for size, ratio in sizes + ratios]

    def _other_bandwidths(self, setting: Candidate) -> list[Candidate]:
        if not setting.bandwidth:
            return []
        grid = self.grid(setting)
        return [self._at(setting, place) for place in next_places(grid, {grid.index(setting.bandwidth): 0})]
