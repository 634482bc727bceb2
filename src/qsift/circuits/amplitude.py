"""Amplitude encoding, as the circuit of Möttönen et al. (Quantum Inf. Comput. 5, 2005)."""

from collections.abc import Iterator

from qsift.circuits.angles import ZERO, Angle, Constant, Operation
from qsift.circuits.circuit import Gate
from qsift.circuits.encodings import Encoding


class AmplitudeEncoding(Encoding):
    """The row itself as the state, padded with zeros to a power of two and scaled to length one.

    Parameters
    ----------
    bandwidth : float, optional
        With a number, the state is proportional to (2, bandwidth * x). That keeps the row's length, which the
        plain encoding loses. Without one, a row of zeros gives |0...0>.

    Examples
    --------
    >>> from qsift import statevectors
    >>> statevectors(AmplitudeEncoding(), [[3.0, 0.0, -4.0]]).round(12) + 0
    array([[ 0.6,  0. , -0.8,  0. ]])
    """

    def __init__(self, bandwidth: float | None = None) -> None:
        self.bandwidth = bandwidth

    def qubits(self, n_features: int) -> int:
        return max(1, (n_features - (self.bandwidth is None)).bit_length())

    def gates(self, x: list[Angle]) -> Iterator[Gate]:
        n_qubits = self.qubits(len(x))
        values = x if self.bandwidth is None else [Constant(2.0), *x]
        levels = [[*values, *[ZERO] * ((1 << n_qubits) - len(values))]]
        while len(levels[-1]) > 2:
            levels.append([Operation("hypot", *pair) for pair in zip(levels[-1][::2], levels[-1][1::2], strict=True)])
        for target, level in reversed(list(enumerate(levels))):
            splits: list[Angle] = [
                Operation("arctan2", one, zero) for zero, one in zip(level[::2], level[1::2], strict=True)
            ]
            yield from _multiplexed(target, [2 / len(splits) * each for each in _walsh(splits)])


def _walsh(values: list[Angle]) -> list[Angle]:
    if len(values) == 1:
        return values
    halves = list(zip(_walsh(values[: len(values) // 2]), _walsh(values[len(values) // 2 :]), strict=True))
    return [low + high for low, high in halves] + [low - high for low, high in halves]


def _multiplexed(target: int, angles: list[Angle]) -> Iterator[Gate]:
    """An RY whose angle depends on all higher qubits. The CNOTs walk through their parities in Gray-code order."""
    codes = [step ^ step >> 1 for step in range(len(angles))]
    for code, following in zip(codes, [*codes[1:], 0], strict=True):
        yield Gate("ry", (target,), angles[code])
        if code != following:
            yield Gate("cx", (target + (code ^ following).bit_length(), target))
