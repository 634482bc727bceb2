"""From a request's body to its answer, apart from any HTTP."""

import io
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import polars as pl

from qsift.data.names import tidy_names
from qsift.data.read import text_batches
from qsift.data.write import without_formulas
from qsift.model.inputs import Inputs, of_batch, of_records
from qsift.model.live import Loaded
from qsift.model.reasons import ranked_alerts, reasons
from qsift.model.records import as_text
from qsift.model.streaming import in_one_batch, with_absent_keys
from qsift.runtime.errors import InputError

MOST_EXPLAINED = 500
MOST_REASONS = 20


@dataclass(frozen=True)
class Wishes:
    """What a request asks for beyond predictions and scores."""

    n_reasons: int = 0
    ids: tuple[str, ...] = ()
    as_csv: bool = False
    is_traffic: bool = True  # whether the rows count in the metrics


def read_json(model: Loaded, body: bytes) -> Inputs:
    try:
        document = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise InputError(f"the body is not JSON ({error}); for a table, send Content-Type: text/csv") from None
    if type(document) is not dict or type(rows := document.get("rows")) is not list:
        raise InputError('the body must be {"rows": [{column: value, ...}, ...]}')
    return of_records(model.pipeline, rows)


def read_text(model: Loaded, body: bytes, ids: tuple[str, ...]) -> Inputs:
    wanted = [*(column.name for column in model.pipeline.columns), *ids]
    (batch,) = in_one_batch(with_absent_keys(text_batches("the body", io.BytesIO(body)), wanted))
    return of_batch(model.pipeline, batch)


def plain_answer(predictions: list[Any], scores: np.ndarray, **more: Any) -> bytes:
    answer = {"predictions": predictions, "scores": np.ascontiguousarray(scores), **more}
    return orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)


def full_answer(model: Loaded, body: bytes, is_json: bool, wishes: Wishes) -> tuple[bytes, Counter]:
    """The answer, and how many rows got each prediction."""
    inputs = read_json(model, body) if is_json else read_text(model, body, wishes.ids)
    ids = {name: inputs.column(name) for name in wishes.ids}
    scored = model.score(inputs.raw) if wishes.is_traffic else model.pipeline.score(inputs.raw)
    predictions, more = [model.labels[each] for each in scored.predicted.tolist()], dict[str, Any]()
    if wishes.as_csv:
        names = tidy_names(["prediction", "score", *ids])[2:]
        carried = [
            pl.Series(n, list(map(as_text, each)), pl.String) for n, each in zip(names, ids.values(), strict=True)
        ]
        table = pl.DataFrame([*carried, pl.Series("prediction", predictions), pl.Series("score", scored.score)])
        return without_formulas(table).write_csv().encode(), Counter(predictions)
    if wishes.n_reasons:
        alerts = ranked_alerts(model.pipeline, scored)
        rows = np.r_[alerts, np.flatnonzero(~model.pipeline.is_alert(scored))][:MOST_EXPLAINED]
        found = dict(zip(rows.tolist(), reasons(model.pipeline, inputs, rows, wishes.n_reasons), strict=True))
        more |= {"alerts": alerts.tolist(), "reasons": list(map(found.get, range(len(predictions))))}
    return plain_answer(predictions, scored.score, **more, **({"ids": ids} if ids else {})), Counter(predictions)


def warm_up(model: Loaded) -> None:
    """Take the paths that scoring one record does not, without counting the rows as traffic."""
    inputs = read_text(model, pl.DataFrame([model.example] * 2).write_ndjson().encode(), ())
    model.pipeline.score(np.tile(inputs.raw, (8, 1)))
