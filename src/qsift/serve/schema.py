"""What `/model` and `/openapi.json` say, from the model's own columns."""

from typing import Any

import qsift
from qsift.model.live import Loaded
from qsift.serve.answers import MOST_EXPLAINED, MOST_REASONS
from qsift.serve.gate import Rules

_REPORTED = ("model", "layout", "label", "rows", "positive", "tuning", "validation", "promise", "sources", "estimated")
_REFUSALS = {
    "401": "The token is absent or wrong",
    "403": "Without a token, the request came under another name or from another site's page",
    "408": "The body came too slowly",
    "413": "The body is too large",
    "415": "The body is neither JSON nor a table in text",
    "422": "A row or a parameter is wrong",
    "503": "Too many requests are in progress",
}


def describe(model: Loaded) -> dict[str, Any]:
    optional, classes = model.pipeline.read_records.optional, model.pipeline.classes
    return {
        **{key: model.detector.report_.get(key) for key in _REPORTED},
        "sha256": model.sha256,
        "classes": model.labels,
        "benign": None if classes.benign is None else model.labels[classes.benign],
        "columns": [
            {"name": each.name, "type": "category" if each.levels else "number", "required": each.name not in optional}
            for each in model.pipeline.columns
        ],
    }


def _object(properties: dict[str, Any], required: list[str]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required}


def _array(items: Any, text: str = "") -> dict[str, Any]:
    return {"type": "array", "items": items} | ({"description": text} if text else {})


def _response(text: str, schemas: dict[str, Any]) -> dict[str, Any]:
    return {"description": text, "content": {kind: {"schema": schema} for kind, schema in schemas.items()}}


def openapi(model: Loaded, rules: Rules) -> dict[str, Any]:
    columns, text = describe(model)["columns"], {"type": "string"}
    kinds = {"number": ["number", "null"], "category": ["string", "number", "boolean", "null"]}
    row = _object(
        {c["name"]: {"type": kinds[c["type"]]} for c in columns}, [c["name"] for c in columns if c["required"]]
    )
    reason = _object({"column": text, "value": {}, "moved": {"type": "number"}}, ["column", "value", "moved"])
    answer = {
        "predictions": _array({"enum": model.labels}),
        "scores": _array({"type": "number"}),
        "alerts": _array({"type": "integer"}, "Places of the alerts, from 0, the clearest first"),
        "reasons": _array({"type": ["array", "null"], "items": reason}, f"For {MOST_EXPLAINED} rows, alerts first"),
        "ids": {"type": "object", "additionalProperties": _array({})},
    }
    place = {"row": {"type": ["integer", "null"], "description": "From 1"}, "column": {"type": ["string", "null"]}}
    refusal = {"application/json": _object({"detail": text, **place}, ["detail"])}
    refusals = {status: _response(why, refusal) for status, why in _REFUSALS.items()}
    rows = {"schema": _object({"rows": _array(row)}, ["rows"]), "example": {"rows": [model.example]}}
    predict = {
        "summary": "Score rows",
        "parameters": [
            {"name": "reasons", "in": "query", "schema": {"type": "integer", "minimum": 0, "maximum": MOST_REASONS}},
            {"name": "trial", "in": "query", "schema": text, "description": "Keep these rows out of the metrics"},
            {"name": "id", "in": "query", "schema": _array(text, "Columns to copy to the answer")},
        ],
        "requestBody": {"required": True, "content": {"application/json": rows, "text/csv": {"schema": text}}},
        "responses": refusals
        | {
            "200": _response(
                "In order", {"application/json": _object(answer, ["predictions", "scores"]), "text/csv": text}
            )
        },
    }
    others = {
        "/health": _response("The model is loaded and warm", {"application/json": {"type": "object"}}),
        "/model": _response("The model, its columns and its scores", {"application/json": {"type": "object"}}),
        "/metrics": _response("For Prometheus", {"text/plain": text}),
    }
    paths: dict[str, Any] = {"/predict": {"post": predict}}
    for path, found in others.items():
        paths[path] = {"get": {"responses": {"200": found, "401": refusals["401"], "403": refusals["403"]}}}
    paths["/health"]["get"]["security"] = []
    return {
        "openapi": "3.1.0",
        "info": {"title": "qsift", "version": qsift.__version__},
        "paths": paths,
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "security": [{"token": []}] if rules.token else [],
    }
