"""Squared overlaps of states so wide that BLAS, which also blocks along a row, beats `panels`."""

import numpy as np

from qsift.runtime.threads import parallel_map, serial_blas

WIDE = 1024  # real numbers in a state


def fill_overlaps(A: np.ndarray, B: np.ndarray | None, out: np.ndarray) -> None:
    """`out[i, j] = |<A[i]|B[j]>|^2`; without `B`, of A with itself, for half the work."""
    right = A if B is None else B
    size = min(256, max(32, max(len(A), len(right)) // 4))
    tiles = [(i, j) for i in range(0, len(A), size) for j in range(i if B is None else 0, len(right), size)]

    def fill(corner: tuple[int, int]) -> None:
        rows, columns = (slice(start, start + size) for start in corner)
        overlaps = A[rows].conj() @ right[columns].T
        block = overlaps.real**2 + overlaps.imag**2 if np.iscomplexobj(A) else overlaps**2
        if B is None and rows == columns:
            block = np.triu(block) + np.triu(block, 1).T
        out[rows, columns] = block
        if B is None:
            out[columns, rows] = block.T

    with serial_blas():
        parallel_map(fill, tiles)
