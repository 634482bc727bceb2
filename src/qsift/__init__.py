"""Quantum-kernel classification of imbalanced data.

Names are imported on first use, so that the command line starts without NumPy or scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "QRA": "circuits.encodings",
    "statevectors": "simulate.states",
    "FidelityKernel": "kernels.fidelity",
    "RBFKernel": "kernels.classical",
    "PolynomialKernel": "kernels.classical",
    "ProductKernel": "kernels.product",
    "AngleEncoding": "circuits.encodings",
    "Reuploading": "circuits.encodings",
    "ZEncoding": "circuits.pauli",
    "ZZEncoding": "circuits.pauli",
    "PauliEncoding": "circuits.pauli",
    "AmplitudeEncoding": "circuits.amplitude",
    "from_qiskit": "interop.importing",
    "to_qiskit": "interop.exporting",
    "ProjectedKernel": "kernels.projected",
    "TrainedEncoding": "model.trained",
    "KernelHerding": "balance.herding",
    "diagnose": "kernels.diagnostics",
    "DeviceKernel": "devices.kernel",
    "on_device": "model.measuring",
    "to_operator": "model.measuring",
    "OverBudgetError": "devices.cost",
    "DeviceError": "devices.cost",
    "KernelSVC": "svm.classifier",
    "RandomSampler": "balance.random",
    "NearMiss3": "balance.nearmiss",
    "Detector": "model.detector",
    "load_model": "model.detector",
    "HybridClassifier": "model.hybrid",
    "Study": "workflow",
    "StudyResult": "workflow",
    "read_table": "data.read",
    "synthetic_flows": "data.synthetic",
    "InputError": "runtime.errors",
    "TooLargeError": "runtime.errors",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from qsift.balance.herding import KernelHerding as KernelHerding
    from qsift.balance.nearmiss import NearMiss3 as NearMiss3
    from qsift.balance.random import RandomSampler as RandomSampler
    from qsift.circuits.amplitude import AmplitudeEncoding as AmplitudeEncoding
    from qsift.circuits.encodings import QRA as QRA
    from qsift.circuits.encodings import AngleEncoding as AngleEncoding
    from qsift.circuits.encodings import Reuploading as Reuploading
    from qsift.circuits.pauli import PauliEncoding as PauliEncoding
    from qsift.circuits.pauli import ZEncoding as ZEncoding
    from qsift.circuits.pauli import ZZEncoding as ZZEncoding
    from qsift.data.read import read_table as read_table
    from qsift.data.synthetic import synthetic_flows as synthetic_flows
    from qsift.devices.cost import DeviceError as DeviceError
    from qsift.devices.cost import OverBudgetError as OverBudgetError
    from qsift.devices.kernel import DeviceKernel as DeviceKernel
    from qsift.interop.exporting import to_qiskit as to_qiskit
    from qsift.interop.importing import from_qiskit as from_qiskit
    from qsift.kernels.classical import PolynomialKernel as PolynomialKernel
    from qsift.kernels.classical import RBFKernel as RBFKernel
    from qsift.kernels.diagnostics import diagnose as diagnose
    from qsift.kernels.fidelity import FidelityKernel as FidelityKernel
    from qsift.kernels.product import ProductKernel as ProductKernel
    from qsift.kernels.projected import ProjectedKernel as ProjectedKernel
    from qsift.model.detector import Detector as Detector
    from qsift.model.detector import load_model as load_model
    from qsift.model.hybrid import HybridClassifier as HybridClassifier
    from qsift.model.measuring import on_device as on_device
    from qsift.model.measuring import to_operator as to_operator
    from qsift.model.trained import TrainedEncoding as TrainedEncoding
    from qsift.runtime.errors import InputError as InputError
    from qsift.runtime.errors import TooLargeError as TooLargeError
    from qsift.simulate.states import statevectors as statevectors
    from qsift.svm.classifier import KernelSVC as KernelSVC
    from qsift.workflow import Study as Study
    from qsift.workflow import StudyResult as StudyResult


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'qsift' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"qsift.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
