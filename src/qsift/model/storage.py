"""A pipeline to and from the model file. `docs/model-file.md` describes the format."""

from dataclasses import asdict, fields
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from qsift.circuits.encodings import QRA
from qsift.data.target import Target
from qsift.kernels.base import Kernel, Scorer, SupportVectors
from qsift.kernels.classical import PolynomialKernel, RBFKernel
from qsift.kernels.fidelity import FidelityKernel, Observables
from qsift.kernels.product import ProductKernel
from qsift.model.columns import Column
from qsift.model.container import pack, unpack
from qsift.model.features import Features
from qsift.model.integrity import check_pipeline
from qsift.model.pipeline import Classes, Pipeline
from qsift.model.profile import Profile
from qsift.model.registry import ForeignModel, Head
from qsift.model.trees import Trees
from qsift.runtime.errors import InputError
from qsift.runtime.plain import plain
from qsift.svm.machine import Machine

_PARTS = {
    "qra": QRA,
    "fidelity": FidelityKernel,
    "rbf": RBFKernel,
    "polynomial": PolynomialKernel,
    "product": ProductKernel,
}
Arrays = dict[str, np.ndarray]


def pack_model(pipeline: Pipeline, parameters: dict[str, Any], report: dict[str, Any]) -> bytes:
    """The file for a pipeline, with the parameters it was trained with and the report of that training."""
    head, arrays = _describe_head(pipeline.head)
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


def _describe_head(head: Head) -> tuple[dict[str, Any], Arrays]:
    if isinstance(head, Trees):
        return {"kind": "trees"}, _arrays_of("head", head)
    if not isinstance(head, Machine):
        name = type(head.estimator if isinstance(head, ForeignModel) else head).__name__
        raise InputError(f"a model file holds no pickles, so a {name} cannot be saved; use a named model or KernelSVC")
    arrays, scorer = {"head/intercepts": head.intercepts}, head.scorer
    if isinstance(scorer, SupportVectors):
        sparse = {
            "starts": scorer.weights.indptr,
            "pairs": scorer.weights.indices,
            "weights": scorer.weights.data,
        }
        kind, arrays = (
            "support-vectors",
            arrays | {f"head/{k}": v for k, v in {"rows": scorer.rows, **sparse}.items()},
        )
    else:
        kind, arrays = "observables", arrays | _arrays_of("head", scorer)
    return {"kind": kind, "kernel": _describe_part(head.kernel), "by_loss": head.by_loss}, arrays


def _describe_part(part: Any) -> dict[str, Any]:
    """A kernel or an encoding as its name and parameters, with "scale" resolved."""
    name = next((name for name, kind in _PARTS.items() if type(part) is kind), None)
    if name is None:
        raise InputError(f"a model file cannot hold a {type(part).__name__}; use one of qsift's own kernels")
    parameters = part.get_params(deep=False) | ({"gamma": part.gamma_} if hasattr(part, "gamma_") else {})
    return {
        "name": name,
        **{k: _describe_part(v) if hasattr(v, "get_params") else v for k, v in parameters.items()},
    }


def _build_part(described: dict[str, Any]) -> Any:
    parameters = {k: _build_part(v) if isinstance(v, dict) else v for k, v in described.items() if k != "name"}
    return _PARTS[described["name"]](**parameters)


def _build_head(described: dict[str, Any], arrays: Arrays, n_classes: int) -> Head:
    own = _arrays_for("head", arrays)
    if described["kind"] == "trees":
        return Trees(**own)
    kernel: Kernel = _build_part(described["kernel"])
    scorer: Scorer
    if described["kind"] == "observables":
        scorer = Observables(own["triangles"])
    else:
        weights = csr_array((own["weights"], own["pairs"], own["starts"]), (len(own["rows"]), len(own["intercepts"])))
        scorer = SupportVectors(kernel.pairwise(), own["rows"], weights)
    return Machine(kernel, scorer, own["intercepts"], n_classes, bool(described.get("by_loss")))
