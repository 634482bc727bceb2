"""Which qubits meet, under Qiskit's names for the patterns."""

from itertools import combinations

from qsift.runtime.errors import InputError

PATTERNS = ("linear", "reverse_linear", "circular", "full", "none")


def blocks(pattern: str, n_qubits: int, size: int = 2) -> list[tuple[int, ...]]:
    """The groups of `size` qubits, in order.

    >>> blocks("circular", 3)
    [(2, 0), (0, 1), (1, 2)]
    """
    if pattern not in PATTERNS:
        raise InputError(f"entanglement must be one of {', '.join(PATTERNS)}; got {pattern!r}")
    if size > 1 and pattern == "none":
        return []
    if size == 1 or pattern == "full":
        return list(combinations(range(n_qubits), size))
    first = 1 - size if pattern == "circular" and n_qubits > size else 0
    found = [tuple((start + step) % n_qubits for step in range(size)) for start in range(first, n_qubits - size + 1)]
    return found[::-1] if pattern == "reverse_linear" else found
