"""Small requests that arrive together are scored together, since one call costs far more than one row."""

import asyncio

import numpy as np

from qsift.model.live import Loaded


class Batcher:
    """It never waits for company: a batch is what the event loop had ready in one turn."""

    def __init__(self) -> None:
        self._waiting: dict[Loaded, list[tuple[np.ndarray, asyncio.Future]]] = {}

    def score(self, model: Loaded, raw: np.ndarray) -> asyncio.Future:
        """A future of the predictions and the scores."""
        loop = asyncio.get_running_loop()
        if model not in self._waiting:
            loop.call_soon(self._flush, model)
        self._waiting.setdefault(model, []).append((raw, future := loop.create_future()))
        return future

    def _flush(self, model: Loaded) -> None:
        self._settle(model, [each for each in self._waiting.pop(model) if not each[1].cancelled()])

    def _settle(self, model: Loaded, waiting: list[tuple[np.ndarray, asyncio.Future]]) -> None:
        try:
            scored = model.score(np.concatenate([raw for raw, _ in waiting]))
        except Exception as error:  # one request's row must not fail the others
            for each in waiting:
                self._settle(model, [each]) if len(waiting) > 1 else each[1].set_exception(error)
            return
        predictions, start = [model.labels[each] for each in scored.predicted.tolist()], 0
        for raw, future in waiting:
            future.set_result((predictions[start : start + len(raw)], scored.score[start : start + len(raw)]))
            start += len(raw)
