"""Scoring a row by measuring one state: the model is an observable M, and the score <psi|M|psi>."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.linalg import hadamard

from qsift.circuits.angles import Feature
from qsift.circuits.circuit import Circuit, Gate
from qsift.devices.connection import Connection, Terms
from qsift.devices.work import Template, Work
from qsift.interop.exporting import pauli_sum
from qsift.kernels.shots import draw_outcomes, row_keys
from qsift.runtime.distinct import distinct_rows, row_hashes
from qsift.runtime.errors import InputError
from qsift.runtime.memory import require_memory
from qsift.simulate.program import lower
from qsift.simulate.states import run_program

_PROBE_REPEATS = 4
_TURNS = np.array([[0, 0], [0, -math.pi / 2], [-math.pi / 2, -math.pi / 2]])  # RZ and RY that bring Z, X or Y to Z


class Readout(NamedTuple):
    """A circuit that is run in several settings, and what each outcome adds to each score."""

    circuit: Circuit  # its features are a row's, then a setting's
    unitary: np.ndarray | None  # follows the circuit
    settings: np.ndarray  # (settings, extra features)
    values: np.ndarray  # (settings, outcomes, outputs)
    repeats: np.ndarray  # (settings,)
    shots: int

    def features(self, X: np.ndarray, rows: np.ndarray, settings: np.ndarray) -> np.ndarray:
        return np.hstack([X[rows], self.settings[settings]])

    def chances(self, X: np.ndarray) -> np.ndarray:
        """Of each outcome, by row and setting, without noise."""
        rows, settings = np.divmod(np.arange(len(X) * len(self.settings)), len(self.settings))
        states = run_program(lower(self.circuit), self.features(X, rows, settings))
        states = states if self.unitary is None else states @ self.unitary.T
        return (np.abs(states) ** 2).reshape(len(X), len(self.settings), -1)


def in_eigenbasis(circuit: Circuit, matrices: np.ndarray, shots: int) -> list[Readout]:
    """Turn the state so that an outcome names an eigenvalue. No measurement has less variance, and none more gates."""
    readouts = []
    for output, matrix in enumerate(matrices):
        eigenvalues, vectors = np.linalg.eigh(matrix)
        values = np.outer(eigenvalues, np.arange(len(matrices)) == output)[None]
        readouts.append(Readout(circuit, vectors.conj().T, np.empty((1, 0)), values, np.ones(1, np.int64), shots))
    return readouts


def in_pauli_groups(circuit: Circuit, matrices: np.ndarray, shots: int) -> list[Readout]:
    """Measure each qubit along X, Y or Z. A Pauli term is shared out over all the settings that reveal it."""
    n_qubits, digits = circuit.n_qubits, 4 ** np.arange(circuit.n_qubits)
    coefficients = np.zeros((4**n_qubits, len(matrices)))  # a term's digits are 0 for I, and 1, 2, 3 for Z, X, Y
    for output, terms in enumerate(map(pauli_sum, matrices)):
        coefficients[(2 * terms.paulis.x + terms.paulis.z) @ digits, output] = terms.coeffs.real
    axes = np.unique(np.maximum(1, np.flatnonzero(coefficients.any(axis=1))[:, None] // digits % 4), axis=0)
    require_memory(24 * len(axes) * len(matrices) << n_qubits, "the Pauli terms", "use fewer qubits or classes")
    revealed = (axes * digits) @ (np.arange(1 << n_qubits) >> np.arange(n_qubits)[:, None] & 1)
    # Shots go to the settings in proportion to their deviation on a random state. A job has one count of shots.
    each_shots, repeats = max(1, shots // (4 * len(axes))), np.ones(len(axes), np.int64)
    for rounds_left in reversed(range(4)):
        totals = np.bincount(revealed.ravel(), repeats.repeat(1 << n_qubits))
        weights = coefficients[revealed] * (repeats[:, None] / totals[revealed])[..., None]
        if rounds_left:
            deviations = np.linalg.norm(weights[:, 1:], axis=(1, 2)) + 1e-300
            repeats = np.maximum(1, np.rint(shots / each_shots * deviations / deviations.sum())).astype(np.int64)
    turns = [
        Gate(name, (qubit,), Feature(circuit.n_features + 2 * qubit + place))
        for place, name in enumerate(("rz", "ry"))
        for qubit in range(n_qubits)
    ]
    turned = Circuit(n_qubits, circuit.n_features + 2 * n_qubits, (*circuit.gates, *turns))
    values = hadamard(1 << n_qubits) @ weights
    return [Readout(turned, None, _TURNS[axes - 1].reshape(len(axes), -1), values, repeats, each_shots)]


def executions(readouts: list[Readout]) -> int:
    """For each row."""
    return sum(each.shots * int(each.repeats.sum()) for each in readouts)


def variance(readouts: list[Readout], X: np.ndarray) -> float:
    """Of a score, on average over rows and outputs, without noise."""
    total = 0.0
    for each in readouts:
        chances = each.chances(X)
        means, squares = (np.einsum("rso,sok->rsk", chances, values) for values in (each.values, each.values**2))
        total += float(((squares - means**2).mean(axis=(0, 2)) / (each.repeats * each.shots)).sum())
    return total


def _scores(readouts: list[Readout], shares: list[np.ndarray]) -> np.ndarray:
    pairs = zip(shares, readouts, strict=True)
    return np.sum([np.tensordot(some, each.values, 2) for some, each in pairs], axis=0)


@dataclass(frozen=True)
class SampledObservables:
    """A scorer that draws shots in the eigenbasis, without noise. They follow from the seed and the row alone."""

    readouts: list[Readout]
    seed: int = 0

    def __call__(self, prepared: np.ndarray) -> np.ndarray:
        shares = [
            draw_outcomes(each.chances(prepared)[:, 0], row_keys(prepared, self.seed + 7919 * index), each.shots)[
                :, None
            ]
            for index, each in enumerate(self.readouts)
        ]
        return _scores(self.readouts, shares)


@dataclass(frozen=True)
class MeasuredObservables:
    """A scorer on a backend. Noise is undone by the line from measured to simulated scores of the `probes`."""

    way: str
    readouts: list[Readout]
    templates: list[Template]
    probes: np.ndarray
    connection: Connection = field(repr=False)
    terms: Terms
    at_once = True

    def __deepcopy__(self, memo: dict) -> "MeasuredObservables":
        return self

    def __reduce__(self) -> tuple:
        raise TypeError("a model that scores on a backend cannot be pickled; save the one that it was made from")

    def __call__(self, prepared: np.ndarray) -> np.ndarray:
        first, group = distinct_rows(prepared)
        X = np.vstack([prepared[first], np.tile(self.probes, (_PROBE_REPEATS, 1))])
        copies = np.r_[np.zeros(len(first), np.int64), np.arange(len(X) - len(first)) + 1]
        works = [
            self._work(X, row_hashes(X, copies), *pair) for pair in zip(self.readouts, self.templates, strict=True)
        ]
        found, shares = self.connection.run(works, self.terms, self.way, len(first)), []
        for some, each in zip(found, self.readouts, strict=True):
            sums = np.add.reduceat(
                some.reshape(len(X), -1, some.shape[1]), np.cumsum(each.repeats) - each.repeats, axis=1
            )
            shares.append(sums / each.repeats[:, None])
        scores = _scores(self.readouts, shares)
        return self._calibrated(scores[: len(first)], scores[len(first) :])[group]

    def _work(self, X: np.ndarray, hashes: np.ndarray, readout: Readout, template: Template) -> Work:
        settings = np.repeat(np.arange(len(readout.repeats)), readout.repeats)
        require_memory(
            len(X) * len(settings) * 24 << readout.circuit.n_qubits, "the outcomes", "score fewer rows at once"
        )
        copy = np.arange(len(settings)) - np.searchsorted(settings, settings)
        of_setting = row_hashes(np.c_[readout.settings[settings], copy])
        keys = np.column_stack([np.repeat(hashes, len(settings)), np.tile(of_setting, len(X))])

        def features(some: np.ndarray) -> np.ndarray:
            return readout.features(X, some // len(settings), settings[some % len(settings)])

        return Work(template, keys, features, readout.shots, zeros_only=False)

    def _calibrated(self, scores: np.ndarray, measured: np.ndarray) -> np.ndarray:
        if not len(self.probes):
            return scores
        exact = np.tile(
            _scores(self.readouts, [each.chances(self.probes) for each in self.readouts]), (_PROBE_REPEATS, 1)
        )
        centred = exact - exact.mean(axis=0)
        size = np.maximum((centred**2).sum(axis=0), 1e-12)
        slope = (centred * measured).sum(axis=0) / size
        error = (measured - slope * centred).std(axis=0) / np.sqrt(size)
        if (slope < np.maximum(0.02, 3 * error)).any():
            raise InputError(
                "the measured scores of known rows do not follow their true ones, so these are noise; "
                "use more shots, fewer qubits or layers, or a better device"
            )
        return (scores - measured.mean(axis=0)) / np.minimum(slope, 1) + exact.mean(axis=0)
