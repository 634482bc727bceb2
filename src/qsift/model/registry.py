"""The names by which models and samplers are chosen."""

import re
from typing import Any

from qsift.balance.nearmiss import NearMiss3
from qsift.balance.random import RandomSampler
from qsift.circuits.encodings import QRA
from qsift.kernels.base import Kernel
from qsift.kernels.fidelity import FidelityKernel
from qsift.kernels.rbf import RBFKernel
from qsift.runtime.errors import InputError


def kernel_named(name: str) -> Kernel:
    """The kernel of `rbf`, `qra-8` (qubits) or `qra-8-4` (qubits and layers)."""
    if name == "rbf":
        return RBFKernel()
    if match := re.fullmatch(r"qra-([0-9]{1,6})(?:-([0-9]{1,6}))?", name):
        return FidelityKernel(QRA(int(match[1]), int(match[2]) if match[2] else None))
    raise InputError(f"there is no model {name!r}; choose rbf, qra-QUBITS or qra-QUBITS-LAYERS")


def undersampler_named(name: str, per_class: int | None, seed: int) -> Any:
    """`random` or `nearmiss-3`."""
    return {"random": RandomSampler(per_class, random_state=seed), "nearmiss-3": NearMiss3(per_class)}[name]
