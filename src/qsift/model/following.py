"""Scoring a log's lines as they arrive. A bad line is set aside, and the others go on."""

import codecs
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from qsift.data.cells import NumberStyle
from qsift.data.delimited import parse_block
from qsift.data.follow import Lines
from qsift.data.names import find_column, name_key, tidy_names
from qsift.data.preamble import Preamble, read_preamble
from qsift.data.read import Batch, style_for
from qsift.model.columns import locate
from qsift.model.drift import WINDOW
from qsift.model.inputs import Inputs, of_batch, of_records
from qsift.model.live import LiveModel, Loaded
from qsift.model.reasons import reasons
from qsift.runtime.errors import InputError

Numbered = list[tuple[int, bytes]]
_MOST_BEFORE_HEADER = 50
_OPEN_FILES = 16
_HAS_A_NUMBER = re.compile(rb'(?:^|[,;\t|])[" ]*-?[0-9.]+[" ]*(?:[,;\t|]|$)')
_log = logging.getLogger("qsift")


@dataclass
class _Format:
    """Of one file. Until its header has come, lines wait."""

    is_json: bool = False
    preamble: Preamble | None = None
    style: NumberStyle = field(default_factory=NumberStyle)
    waiting: Numbered = field(default_factory=list)


class Follower:
    def __init__(self, path: Path, carried: list[str], alerts_only: bool, n_reasons: int) -> None:
        self._carried, self._alerts_only, self._n_reasons = carried, alerts_only, n_reasons
        self._last_good: tuple[_Format, Numbered] | None = None
        self.live = LiveModel(path, self._check_fit)
        self._keys = tidy_names(["line", "prediction", "score", "reasons", *carried])[4:]
        self._formats: dict[int, _Format] = {}
        self._drifted: list[str] = []
        self.scored = self.alerts = self.malformed = 0

    def _check_fit(self, model: Loaded) -> None:
        """A new model must be able to read what the old one read last."""
        if self._last_good:
            self._inputs(*self._last_good, model)

    def score(self, arrived: Lines) -> bytes:
        """A JSON line for each record, or for each alert."""
        model, lines, before = self.live.current, [], self.scored
        for number, line in enumerate(arrived.lines, start=arrived.first):
            if isinstance(line, str):
                self._report(number, line)
            elif line.strip():
                lines.append((number, line.removeprefix(codecs.BOM_UTF8).rstrip(b"\r")))
        form = self._format(arrived.generation)
        results = [each for run in self._runs(form, lines, model) for each in self._results(form, run, model)]
        if self.scored // WINDOW > before // WINDOW:
            self._check_drift(model)
        return b"".join(orjson.dumps(each, option=orjson.OPT_APPEND_NEWLINE) for each in results)

    def finish(self) -> None:
        """Refuse a log that ended before any header with the model's columns."""
        for form in self._formats.values():
            if not self.scored and any(not line.startswith(b"#") for _, line in form.waiting):
                self._preamble(form.waiting, self.live.current)

    def _format(self, generation: int) -> _Format:
        if generation not in self._formats:  # a rotated file may go on without a header
            last = next(reversed(self._formats.values()), _Format())
            kept = list(self._formats.items())[-_OPEN_FILES:]
            self._formats = dict(kept) | {generation: _Format(last.is_json, last.preamble, last.style)}
        return self._formats[generation]

    def _runs(self, form: _Format, lines: Numbered, model: Loaded) -> Iterator[Numbered]:
        """Stretches of records between headers. `form` is right for each as it is yielded."""
        run: Numbered = []
        for number, line in lines:
            known = form.is_json or form.preamble is not None
            if line.startswith(b"#fields\t") or (known and self._starts_anew(form, number, line, model)):
                yield run
                run, form.is_json, form.preamble, form.waiting, known = [], False, None, [], False
            if not known:
                run += self._await_header(form, number, line, model)
            elif not line.startswith((b"# ", b"##") if form.preamble and not form.preamble.zeek else b"#"):
                run.append((number, line))
        yield run

    def _starts_anew(self, form: _Format, number: int, line: bytes, model: Loaded) -> bool:
        """Whether a line is JSON after a table, or names columns. The old order of columns must then be forgotten."""
        if line.startswith(b"{"):
            return number == 1 and not form.is_json
        return _names_columns(line, model)

    def _await_header(self, form: _Format, number: int, line: bytes, model: Loaded) -> Numbered:
        """The records that this line sets free."""
        form.waiting.append((number, line))
        if line.lstrip().startswith(b"{"):
            form.is_json, waited, form.waiting = True, form.waiting, []
            return [each for each in waited if not each[1].startswith(b"#")]
        lines, is_zeek = form.waiting, line.startswith(b"#fields\t")
        if is_zeek or _names_columns(line, model):
            lines = form.waiting = [(number, line)]
        try:
            preamble = self._preamble(lines, model)
            if self.scored and not (preamble.header or is_zeek):
                raise InputError("it follows a header that does not fit")
        except InputError as error:
            n_waiting = sum(not each.startswith(b"#") for _, each in lines)
            if self.scored:  # the stream has worked, so it goes on, and waits for a header that fits
                form.waiting = lines[:1]
                if is_zeek or not line.startswith(b"#"):
                    self._report(number, str(error)[:300])
            elif is_zeek or n_waiting > _MOST_BEFORE_HEADER:
                raise
            elif n_waiting == 5:
                _log.warning("Still waiting for a header: %s", error)
            return []
        form.preamble, form.style, form.waiting = preamble, style_for(preamble), []
        return lines[preamble.n_lines :]

    def _preamble(self, lines: Numbered, model: Loaded) -> Preamble:
        preamble = read_preamble(_block(lines).decode(), quiet=True)
        locate(model.pipeline.columns, preamble.names)
        for name in self._carried:
            find_column(preamble.names, name)
        return preamble

    def _results(self, form: _Format, lines: Numbered, model: Loaded) -> list[dict[str, Any]]:
        """Halve the lines until the bad ones stand alone."""
        if not lines:
            return []
        try:
            if (inputs := self._inputs(form, lines, model)) is not None:
                self._last_good = replace(form), lines[-1:]
                return self._scored(inputs, [number for number, _ in lines], model)
        except (InputError, orjson.JSONDecodeError) as error:
            if len(lines) == 1:
                self._report(lines[0][0], str(error).replace(", row 1", "").replace("line 1 has", "it has"))
        halves = (lines[: len(lines) // 2], lines[len(lines) // 2 :]) if len(lines) > 1 else ()
        return [each for half in halves for each in self._results(form, half, model)]

    def _inputs(self, form: _Format, lines: Numbered, model: Loaded) -> Inputs | None:
        """`None` unless every line is one record."""
        if form.preamble is None:
            return of_records(model.pipeline, [orjson.loads(line) for _, line in lines])
        if (cells := parse_block(_block(lines), form.preamble, 0, ())).height != len(lines):
            return None
        form.style.learn(cells)
        return of_batch(model.pipeline, Batch("", 1, cells, form.style))

    def _scored(self, inputs: Inputs, numbers: list[int], model: Loaded) -> list[dict[str, Any]]:
        carried = {key: inputs.column(name) for key, name in zip(self._keys, self._carried, strict=True)}
        for name in (key for key, values in carried.items() if not self.scored and set(values) == {None}):
            _log.warning("The first records have no %r.", name)
        scored = model.score(inputs.raw)
        alerts = model.pipeline.is_alert(scored)
        rows = np.flatnonzero(alerts | (not self._alerts_only))
        self.scored, self.alerts = self.scored + len(numbers), self.alerts + int(alerts.sum())
        results = [
            {"line": numbers[row], **{key: values[row] for key, values in carried.items()}}
            | {"prediction": model.labels[predicted], "score": score}
            for row, predicted, score in zip(
                rows.tolist(), scored.predicted[rows].tolist(), scored.score[rows].tolist(), strict=True
            )
        ]
        if self._n_reasons:
            for result, found in zip(results, reasons(model.pipeline, inputs, rows, self._n_reasons), strict=True):
                result["reasons"] = found
        return results

    def _report(self, number: int, cause: str) -> None:
        self.malformed += 1
        _log.warning("Skipped line %d: %s", number, cause)

    def _check_drift(self, model: Loaded) -> None:
        if bool(drifted := model.window.drift().drifted) != bool(self._drifted):
            _log.warning("Drifted from the training rows: %s.", ", ".join(map(repr, drifted[:5])) or "nothing any more")
        self._drifted = drifted


def _names_columns(line: bytes, model: Loaded) -> bool:
    if line.startswith(b"#") or _HAS_A_NUMBER.search(line):
        return False
    cells = {
        name_key(cell.strip('" ')[:200]) for cell in re.split(r"[,;\t|]", line[: 1 << 20].decode(errors="replace"))
    }
    columns = model.pipeline.columns
    return sum(name_key(column.name) in cells for column in columns) >= min(2, len(columns))


def _block(lines: Numbered) -> bytes:
    return b"".join(line + b"\n" for _, line in lines).decode(errors="replace").encode()
