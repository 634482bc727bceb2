"""Which trials the paper's experiments need."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from qsift.runtime.seeds import seeds_for
from qsift.study.paper.trials import Sample, Trial

QUANTUM_MODELS = ("qra-4-8", "qra-8-4")
MODELS = ("rbf", *QUANTUM_MODELS)
SIZES = (50, 100, 200, 300, 400, 500)
COMPARED_SIZE = 300
TEST_PER_CLASS = 100
N_COLUMN_ORDERS = 8
_FURTHER_SIZES = (1000, 2000, 5000, 15_000, 50_000, 150_000, 500_000)
_ROWS_PER_SIZE = 30_000  # runs times rows a class: large samples overlap and vary little, so they get fewer runs


class Entry(NamedTuple):
    """A trial's place in the results. One trial may have several."""

    experiment: int
    run: int
    trial: Trial


@dataclass(frozen=True)
class Plan:
    """The experiments for one seed. `largest` is the size at which the learning curves end."""

    runs: int
    seed: int
    largest: int

    def seed_for(self, purpose: str, *numbers: int) -> int:
        return int(seeds_for(self.seed, purpose, *numbers).generate_state(1)[0])

    @property
    def sizes(self) -> tuple[int, ...]:
        """The paper's sizes, then on to the whole minority class."""
        further = [size for size in _FURTHER_SIZES if size * 1.4 < self.largest]
        return (*SIZES, *further, self.largest) if self.largest > SIZES[-1] else SIZES

    def random_samples(self, size: int) -> list[Sample]:
        """One for each run."""
        runs = self.runs if size in SIZES else min(self.runs, max(2, _ROWS_PER_SIZE // size))
        return [Sample("random", size, self.seed_for("train", size, run)) for run in range(runs)]

    def entries(self) -> Iterator[Entry]:
        """Experiment 1: all rows. Experiment 2: random against NearMiss-3. Experiment 3: learning curves."""
        for model in MODELS:
            yield from (Entry(1, run, Trial(model, ALL_ROWS)) for run in range(self.runs))
        for model in MODELS:
            for samples in (self.random_samples(COMPARED_SIZE), [NEARMISS] * self.runs):
                yield from (Entry(2, run, Trial(model, sample)) for run, sample in enumerate(samples))
        for model in MODELS:
            for size in self.sizes:
                yield from (Entry(3, run, Trial(model, sample)) for run, sample in enumerate(self.random_samples(size)))

    def nearmiss_on_halves(self, model: str) -> list[Trial]:
        """NearMiss-3 on random halves of the training rows, whose scatter is how much it owes to this file."""
        seeds = (self.seed_for("half", run) for run in range(min(self.runs, 10)))
        return [Trial(model, replace(NEARMISS, half=seed)) for seed in seeds]

    def column_orders(self) -> list[int | None]:
        """The file's own order, then the seeds of the shuffles."""
        return [None, *(self.seed_for("columns", index) for index in range(N_COLUMN_ORDERS))]

    def reordered(self, model: str, size: int | None, order: int | None) -> list[Trial]:
        """The first five runs at a size, or NearMiss-3's, under a column order. RBF is blind to the order."""
        samples = [NEARMISS] if size is None else self.random_samples(size)[:5]
        return [Trial(model, sample, order if model in QUANTUM_MODELS else None) for sample in samples]


ALL_ROWS = Sample()
NEARMISS = Sample("nearmiss-3", COMPARED_SIZE)
