"""One point in the search: everything that makes a detector of a table."""

from dataclasses import asdict, dataclass
from typing import Any

from qsift.model.detector import Detector
from qsift.model.plan import TrainingPlan


@dataclass(frozen=True)
class Candidate:
    """Parameters of `Detector`, under its names."""

    model: str
    scaling: str = "quantile"
    select: int | None = None
    pca: int | None = None
    balance: str = "weights"
    per_class: int | None = None
    class_ratio: float = 1.0
    bandwidth: float | None = None
    C: float | None = None

    def detector(self, seed: int, **others: Any) -> Detector:
        return Detector(**asdict(self), random_state=seed, verbose=False, **others)

    def plan(self, seed: int) -> TrainingPlan:
        return self.detector(seed).training_plan()

    @property
    def balancing(self) -> str:
        """In words."""
        if self.balance in ("weights", "none"):
            return "class weights" if self.balance == "weights" else "no balancing"
        size = f" at {self.per_class:,} rows a class" if self.per_class else ""
        ratio = f", the largest class {self.class_ratio:g} times as many" if self.class_ratio != 1 else ""
        return f"{self.balance}{size}{ratio}"

    @property
    def features(self) -> str:
        """In words."""
        cuts = [f"the best {self.select} features"] * bool(self.select) + [f"{self.pca} components"] * bool(self.pca)
        return ", ".join([f"{self.scaling} scaling", *cuts])

    @property
    def tuning(self) -> str:
        """In words."""
        return f"bandwidth {self.bandwidth:g}, C = {self.C:g}" if self.bandwidth and self.C else ""

    def __str__(self) -> str:
        return f"{self.model} ({'; '.join(filter(None, [self.balancing, self.features, self.tuning]))})"
