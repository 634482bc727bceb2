"""The paper's five claims as effects, and the rule that turns an interval into a verdict."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from qsift.metrics.intervals import Estimate
from qsift.metrics.scores import ratio
from qsift.study.paper.plan import COMPARED_SIZE, MODELS, QUANTUM_MODELS, SIZES

HOLDS, CONTRADICTED, INCONCLUSIVE = "holds", "contradicted", "inconclusive"

# F1 by model and rows a class, with None for NearMiss-3. A value is one number or an array of draws.
Table = Mapping[tuple[str, int | None], Any]
_PEAKS = {"rbf": 300, "qra-4-8": 300, "qra-8-4": 400}


@dataclass(frozen=True)
class Effect:
    """A relative change in F1 that the paper says is positive, and how large if it says."""

    label: str
    measure: Callable[[Table], Any]
    paper: float | None = None
    quantum: bool = True


@dataclass(frozen=True)
class Claim:
    statement: str
    effects: tuple[Effect, ...]


def _gain(better: Any, worse: Any) -> Any:
    return ratio(np.asarray(better - worse), np.asarray(worse), np.nan)


def between(better: tuple[str, int | None], worse: tuple[str, int | None]) -> Callable[[Table], Any]:
    """The relative gain of one cell of the table over another."""
    return lambda f1: _gain(f1[better], f1[worse])


def _over_nearmiss(model: str) -> Callable[[Table], Any]:
    return between((model, COMPARED_SIZE), (model, None))


def _spared(model: str) -> Callable[[Table], Any]:
    return lambda f1: _over_nearmiss("rbf")(f1) - _over_nearmiss(model)(f1)


def _best_against_best(f1: Table) -> Any:
    classical, quantum = (
        np.max([f1[m, size] for m in models for size in SIZES], axis=0) for models in (["rbf"], QUANTUM_MODELS)
    )
    return _gain(classical, quantum)


def peak_against(model: str, size: int) -> Effect:
    """The paper's peak of a learning curve against another point of it."""
    peak = _PEAKS[model]
    return Effect(
        f"{model.upper()}: {peak} rows over {size:,}",
        between((model, peak), (model, size)),
        quantum=model != "rbf",
    )


CLAIMS = (
    Claim(
        "Random sampling beats NearMiss-3, by about 60% for RBF and 10% for the quantum models.",
        tuple(
            Effect(
                f"{m.upper()}: random over NearMiss-3",
                _over_nearmiss(m),
                0.6 if m == "rbf" else 0.1,
                m != "rbf",
            )
            for m in MODELS
        ),
    ),
    Claim(
        "NearMiss-3 costs the quantum models less than it costs RBF.",
        tuple(Effect(f"RBF's gain from random less {m.upper()}'s", _spared(m), 0.5) for m in QUANTUM_MODELS),
    ),
    Claim(
        "Each learning curve peaks, at 300 or 400 rows a class, and then falls.",
        tuple(peak_against(model, size) for model in MODELS for size in (SIZES[0], SIZES[-1])),
    ),
    Claim(
        "The quantum models beat RBF up to 100 rows a class, by about 5% at 50.",
        tuple(
            Effect(
                f"{m.upper()} over RBF at {size} rows",
                between((m, size), ("rbf", size)),
                0.05 if size == 50 else None,
            )
            for size in SIZES[:2]
            for m in QUANTUM_MODELS
        ),
    ),
    Claim(
        "RBF's best beats the quantum models' best.",
        (Effect("RBF's best over the best QRA", _best_against_best),),
    ),
)


def verdict(effect: Estimate, least: float = 0.0, most: float = np.inf) -> str:
    """Holds if the whole interval lies between the bounds, contradicted if none of it does."""
    if least < effect.low and effect.high < most:
        return HOLDS
    return CONTRADICTED if effect.high < least or effect.low > most else INCONCLUSIVE


def size_verdict(effect: Estimate, paper: float) -> str:
    """The paper's "about" is read as within half of its figure either way."""
    return verdict(effect, paper / 2, paper * 1.5)


def joint(verdicts: list[str]) -> str:
    """A claim holds if all its parts do, and is contradicted if any is."""
    if CONTRADICTED in verdicts:
        return CONTRADICTED
    return HOLDS if set(verdicts) == {HOLDS} else INCONCLUSIVE
