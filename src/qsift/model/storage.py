"""A pipeline to and from the model file. `docs/model-file.md` describes the format."""

from dataclasses import asdict, fields
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from qsift.circuits.amplitude import AmplitudeEncoding
from qsift.circuits.circuit import Circuit
from qsift.circuits.encodings import QRA, AngleEncoding, Encoding, FixedCircuit, Reuploading
from qsift.circuits.pauli import PauliEncoding, ZEncoding, ZZEncoding
from qsift.data.target import Target
from qsift.devices.kernel import DeviceKernel
from qsift.kernels.base import Kernel, Scorer, SupportVectors
from qsift.kernels.classical import PolynomialKernel, RBFKernel
from qsift.kernels.fidelity import FidelityKernel, Observables
from qsift.kernels.held import HeldKernel, SupportRows
from qsift.kernels.product import ProductKernel
from qsift.kernels.projected import ProjectedKernel
from qsift.model.columns import Column
from qsift.model.container import pack, unpack
from qsift.model.features import Features
from qsift.model.heads import ForeignModel, Head
from qsift.model.integrity import check_pipeline
from qsift.model.pipeline import Classes, Pipeline
from qsift.model.profile import Profile
from qsift.model.trees import Trees
from qsift.runtime.errors import InputError
from qsift.runtime.plain import plain
from qsift.svm.machine import Machine

_PARTS = {
    "qra": QRA,
    "angle": AngleEncoding,
    "z": ZEncoding,
    "zz": ZZEncoding,
    "pauli": PauliEncoding,
    "amplitude": AmplitudeEncoding,
    "reuploading": Reuploading,
    "fixed": FixedCircuit,
    "projected": ProjectedKernel,
    "device": DeviceKernel,
    "fidelity": FidelityKernel,
    "rbf": RBFKernel,
    "polynomial": PolynomialKernel,
    "product": ProductKernel,
}
_MEASURED = {"survival_": float, "repaired_": float, "backend_name_": str}
Arrays = dict[str, np.ndarray]


def pack_model(pipeline: Pipeline, parameters: dict[str, Any], report: dict[str, Any]) -> bytes:
    """The file for a pipeline, with the parameters it was trained with and the report of that training."""
    head, arrays = _describe_head(pipeline.head, len(pipeline.features))
    document = {
        "columns": [asdict(column) for column in pipeline.columns],
        "classes": asdict(pipeline.classes),
        "target": pipeline.target and asdict(pipeline.target),
        "threshold": pipeline.threshold,
        "promise": pipeline.promise,
        "head": head,
        "parameters": parameters,
        "report": report,
    }
    return pack(
        plain(document),
        arrays | _arrays_of("features", pipeline.features) | _arrays_of("profile", pipeline.profile),
    )


def unpack_model(content: bytes) -> tuple[Pipeline, dict[str, Any], dict[str, Any]]:
    """What `pack_model` was given."""
    document, arrays = unpack(content)
    try:
        classes = document["classes"]
        labels = np.array(classes["labels"], dtype=object if isinstance(classes["labels"][0], str) else None)
        pipeline = Pipeline(
            [
                Column(c["name"], None if c["levels"] is None else tuple(c["levels"]), c["keep_case"])
                for c in document["columns"]
            ],
            Features(**_arrays_for("features", arrays)),
            _build_head(document["head"], arrays, len(labels)),
            Classes(labels, classes["positive"], classes["benign"]),
            Profile(**_arrays_for("profile", arrays)),
            document["target"] and Target(**document["target"]),
            float(document["threshold"]),
            document["promise"],
        )
        check_pipeline(pipeline)
        return (
            pipeline,
            dict(document["parameters"]),
            document["report"] | {"input_columns": list(document["report"]["input_columns"])},
        )
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"its content is not a valid model ({error!r}); train again") from error


def _arrays_of(prefix: str, part: Any) -> Arrays:
    values = {field.name: getattr(part, field.name) for field in fields(part)}
    return {f"{prefix}/{name}": value for name, value in values.items() if value is not None}


def _arrays_for(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(f"{prefix}/"): array for name, array in arrays.items() if name.startswith(f"{prefix}/")}


def _describe_head(head: Head, n_features: int) -> tuple[dict[str, Any], Arrays]:
    if isinstance(head, Trees):
        return {"kind": "trees"}, _arrays_of("head", head)
    if not isinstance(head, Machine):
        name = type(head.estimator if isinstance(head, ForeignModel) else head).__name__
        raise InputError(f"a model file holds no pickles, so a {name} cannot be saved; use a named model or KernelSVC")
    arrays, scorer = {"head/intercepts": head.intercepts}, head.scorer
    if isinstance(scorer, SupportVectors | SupportRows):
        kind, weights = "support-vectors" if isinstance(scorer, SupportVectors) else "support-rows", scorer.weights
        own = {"rows": scorer.rows, "starts": weights.indptr, "pairs": weights.indices, "weights": weights.data}
        arrays |= {f"head/{name}": array for name, array in own.items()}
    elif isinstance(scorer, Observables):
        kind, arrays = "observables", arrays | _arrays_of("head", scorer)
    else:
        raise InputError("this model only measures another; save the one that it was made from")
    return {"kind": kind, "kernel": _describe_part(head.fitted_kernel, n_features), "by_loss": head.by_loss}, arrays


def _describe_part(part: Any, n_features: int) -> Any:
    """A kernel or an encoding as its name and parameters, with "scale" resolved."""
    if isinstance(part, Circuit):
        return {"name": "circuit", **part.to_plain()}
    if not isinstance(part, Kernel | Encoding):
        return part
    name = next((name for name, kind in _PARTS.items() if type(part) is kind), None)
    if name is None and isinstance(part, Encoding):  # the user's own, whose gates are data all the same
        return _describe_part(FixedCircuit(part.circuit(n_features)), n_features)
    if name is None:
        raise InputError(f"a model file cannot hold a {type(part).__name__}; use one of qsift's own kernels")
    parameters = part.get_params(deep=False) | ({"gamma": part.gamma_} if hasattr(part, "gamma_") else {})
    if isinstance(part, DeviceKernel):
        parameters = {key: parameters[key] for key in ("encoding", "shots", "mitigate")} | {"backend": None}
    state: Any = part.__getstate__()
    parameters |= {key: state[key] for key in _MEASURED if key in state}
    return {"name": name, **{key: _describe_part(value, n_features) for key, value in parameters.items()}}


def _build_part(described: dict[str, Any]) -> Any:
    if described["name"] == "circuit":
        return Circuit.from_plain(described)
    parameters = {k: _build_part(v) if isinstance(v, dict) else v for k, v in described.items() if k != "name"}
    measured = {key: kind(parameters.pop(key)) for key, kind in _MEASURED.items() if key in parameters}
    part = _PARTS[described["name"]](**parameters)
    vars(part).update(measured)
    return part


def _build_head(described: dict[str, Any], arrays: Arrays, n_classes: int) -> Head:
    own = _arrays_for("head", arrays)
    if described["kind"] == "trees":
        return Trees(**own)
    kernel = _build_part(described["kernel"])
    scorer: Scorer
    if described["kind"] == "observables":
        scorer = Observables(own["triangles"])
    else:
        weights = csr_array((own["weights"], own["pairs"], own["starts"]), (len(own["rows"]), len(own["intercepts"])))
        if described["kind"] == "support-rows":
            kernel, scorer = HeldKernel(kernel), SupportRows(kernel, own["rows"], weights)
        else:
            scorer = SupportVectors(kernel.pairwise(), own["rows"], weights)
    return Machine(kernel, scorer, own["intercepts"], n_classes, bool(described.get("by_loss")))
