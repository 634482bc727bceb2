"""The models that can be chosen by name."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from sklearn.base import clone

from qsift.circuits.amplitude import AmplitudeEncoding
from qsift.circuits.circuit import check_size
from qsift.circuits.encodings import QRA, AngleEncoding, Encoding, FixedCircuit, Reuploading
from qsift.circuits.entanglement import PATTERNS
from qsift.circuits.pauli import PauliEncoding, ZEncoding, ZZEncoding
from qsift.interop.importing import SUFFIXES, read_circuit
from qsift.kernels.base import Kernel
from qsift.kernels.classical import PolynomialKernel, RBFKernel
from qsift.kernels.fidelity import FidelityKernel
from qsift.kernels.product import ProductKernel
from qsift.kernels.projected import ProjectedKernel
from qsift.model.angles import Learning, check_trainable
from qsift.runtime.checks import whole_number
from qsift.runtime.errors import InputError

CONTROL = "product"
_FAMILIES = {"forest": "trees", "boosting": "trees", "rbf": "kernel", "poly": "kernel", CONTROL: "control"}
_OBJECTIVES = {"trained": "validation", "aligned": "alignment"}
_PREFIXES = re.compile(r"(?:(trained|aligned)-)?(projected-)?(.*)", re.IGNORECASE | re.DOTALL)
_CIRCUIT = re.compile(rf"([a-z]+)-([0-9]{{1,6}})(?:-([0-9]{{1,6}}))?(?:-({'|'.join(PATTERNS)}))?")
_ONE_QUBIT_EACH = {"angle": AngleEncoding, "z": ZEncoding, "zz": ZZEncoding, "pauli": PauliEncoding}


class Model(str):
    """A model's name, together with what it stands for. It takes a file's circuit along wherever it goes."""

    base: str  # the name without its prefixes
    encoding: Encoding | None = None
    capacity: int | None = None  # the most features that it takes
    objective: str | None = None  # by which its angles are learned
    projected = False

    @classmethod
    def of(cls, given: str | Encoding) -> "Model":
        """The model of a name, of a circuit's file, or of an encoding."""
        if isinstance(given, Model):
            return given
        if isinstance(given, Encoding):
            return cls._around(repr(given), given)
        return cls._parse(given) if given.lower().endswith(SUFFIXES) else _known(given.lower())

    @classmethod
    def _around(cls, name: str, encoding: Encoding | None, capacity: int | None = None) -> Self:
        model = cls(name)
        model.base, model.encoding, model.capacity = name, encoding, capacity
        if isinstance(encoding, FixedCircuit):
            model.capacity = encoding.definition.n_features
        elif isinstance(encoding, QRA) and encoding.n_layers is not None:
            model.capacity = whole_number("n_qubits", encoding.n_qubits) * whole_number("n_layers", encoding.n_layers)
        return model

    @classmethod
    def _parse(cls, name: str) -> Self:
        learned, projected, base = split_prefixes(name, Path())
        is_file = name.lower().endswith(SUFFIXES)
        model = cls._around(name, *((read_circuit(base),) if is_file else _encoding_named(base)))
        model.base, model.projected, model.objective = base, bool(projected), _OBJECTIVES.get((learned or "").lower())
        if (projected and not model.encoding) or (learned and model.family == "trees"):
            raise InputError(f"there is no model {name!r}: only a circuit can be projected, and only a kernel trained")
        if learned and is_file:
            check_trainable(model.kernel(), model.capacity or 1)
        return model

    @property
    def family(self) -> str:
        """ "trees", a classical "kernel", the unentangled "control", or "quantum"."""
        return "quantum" if self.encoding else _FAMILIES[self.base]

    @property
    def is_fidelity(self) -> bool:
        return self.encoding is not None and not self.projected

    def trained_alike(self, base: str) -> "Model":
        """Another kernel, whose angles are learned as this one's are."""
        prefixes = {objective: f"{prefix}-" for prefix, objective in _OBJECTIVES.items()}
        return Model.of(prefixes.get(self.objective or "", "") + base)

    @property
    def learning(self) -> Learning | None:
        if self.objective is None:
            return None
        step = self.encoding.n_qubits if isinstance(self.encoding, QRA) else 1
        exact = self.capacity if isinstance(self.encoding, FixedCircuit) else None  # whatever `select` asks for
        return Learning(self, self.kernel(1.0), self.objective, exact or step)

    def kernel(self, bandwidth: float | None = None) -> Kernel:
        """Without a bandwidth it is as in the paper.

        A bandwidth b means the same for RBF as for QRA: near a row, the fidelity falls as with gamma = b^2 / 4.
        """
        if self.encoding:
            encoding = clone(self.encoding).set_params(bandwidth=bandwidth) if bandwidth else self.encoding
            return ProjectedKernel(encoding) if self.projected else FidelityKernel(encoding)
        if self.base == CONTROL:
            return ProductKernel(bandwidth or 1.0)
        if self.base == "rbf":
            return RBFKernel(bandwidth**2 / 4 if bandwidth else "scale")
        return PolynomialKernel(gamma=bandwidth**2 / 16 if bandwidth else "scale")


_known = lru_cache(256)(Model._parse)


def split_prefixes(name: str, folder: Path) -> tuple[str | None, str | None, str]:
    """How a model is trained, whether it is projected, and the rest. A file's own name is never split."""
    match = None if name.lower().endswith(SUFFIXES) and (folder / name).exists() else _PREFIXES.fullmatch(name)
    return (match[1], match[2], match[3]) if match else (None, None, name)


def _encoding_named(name: str) -> tuple[Encoding | None, int | None]:
    if name in _FAMILIES:
        return None, None
    if match := _CIRCUIT.fullmatch(name):
        kind, n_qubits, depth, pattern = match.groups()
        check_size(n_qubits := whole_number("the number of qubits", int(n_qubits)), 0)
        options: dict[str, Any] = {"entanglement": pattern} if pattern else {}
        options |= {"n_layers" if kind == "qra" else "reps": whole_number("the depth", int(depth))} if depth else {}
        if kind in ("qra", "reuploading"):
            return (QRA if kind == "qra" else Reuploading)(n_qubits, **options), None
        if kind == "amplitude" and not options:
            return AmplitudeEncoding(1.0), 2**n_qubits - 1
        if kind in _ONE_QUBIT_EACH and set(options) <= set(_ONE_QUBIT_EACH[kind]().get_params()):
            return _ONE_QUBIT_EACH[kind](**options), n_qubits
    raise InputError(
        f"there is no model {name!r}; choose rbf, poly, product, forest, boosting, a circuit with its qubits "
        "(qra-8, zz-6, z-6, pauli-6, angle-8, amplitude-5, reuploading-4) or a .qpy or .qasm file; "
        "trained- or projected- may go in front"
    )


def family(name: str) -> str:
    return Model.of(name).family
