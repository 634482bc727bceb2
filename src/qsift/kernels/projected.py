"""The projected quantum kernel of Huang et al. (Nature Communications 12, 2021)."""

import numpy as np

from qsift.circuits.encodings import Encoding
from qsift.kernels.base import Backward, Kernel
from qsift.kernels.classical import RBFKernel
from qsift.kernels.pairwise import Pairwise
from qsift.runtime.checks import positive_number
from qsift.simulate.bloch import pulls_on_states
from qsift.simulate.states import bloch_vectors, program_for, run_program, state_gradients


class ProjectedKernel(Kernel):
    """The kernel k(x, y) = exp(-gamma * sum over qubits of |r(x) - r(y)|^2), where r is a qubit's Bloch vector.

    It compares one-qubit reduced states, and so does not vanish with many qubits as the fidelity can. `gamma` is
    sQUlearn's; Huang et al., who compare density matrices, would call it twice as large.

    Parameters
    ----------
    encoding : Encoding
    gamma : float, default=1.0

    Examples
    --------
    >>> from qsift import QRA
    >>> ProjectedKernel(QRA(n_qubits=1), gamma=0.25)([[0.0]], [[np.pi]]).round(3)
    array([[0.368]])
    """

    def __init__(self, encoding: Encoding, gamma: float = 1.0) -> None:
        self.encoding = encoding
        self.gamma = gamma

    def width(self, n_features: int) -> int:
        return 3 * program_for(self.encoding, n_features).n_qubits

    def prepare(self, X: np.ndarray) -> np.ndarray:
        return bloch_vectors(program_for(self.encoding, X.shape[1]), X)

    def pairwise(self) -> Pairwise:
        return RBFKernel(positive_number("gamma", self.gamma)).pairwise()

    def _differentiate(self, X: np.ndarray) -> tuple[np.ndarray, Backward]:
        gram, by_vectors = RBFKernel(positive_number("gamma", self.gamma)).differentiate(self.prepare(X))
        states = run_program(program_for(self.encoding, X.shape[1]), X)
        return gram, lambda weights: state_gradients(self.encoding, X, pulls_on_states(states, by_vectors(weights)))
