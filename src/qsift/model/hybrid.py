"""The hybrid bootstrap: a quantum model while labels are scarce, and a classical one once it has proved better."""

from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from qsift.data.names import listing, match_columns
from qsift.data.target import label_key
from qsift.metrics.paired import balanced_gain
from qsift.model.columns import as_table, is_matrix, raw_matrix
from qsift.model.detector import Detector
from qsift.model.labelled import read_labels
from qsift.runtime.checks import label_vector, positive_number
from qsift.runtime.distinct import row_hashes
from qsift.runtime.errors import InputError
from qsift.runtime.files import PathLike

_SIDES = ("quantum", "classical")


class HybridClassifier(ClassifierMixin, BaseEstimator):
    """Learns from labelled batches as they arrive, and answers with its quantum model until the other is better.

    Both models score each batch before they are refitted on all rows so far. The evidence is the newer half of
    the batches scored, with equal rows counted once. The model in use changes, in either direction, only when the
    paired interval for the difference in balanced accuracy excludes zero. Look k has the level
    `alpha / (k (k + 1))`, so that all looks together err with a chance of at most `alpha`.

    Parameters
    ----------
    quantum, classical : str, Detector or classifier
        What `Detector` takes as its `model`, or a `Detector` with settings of its own.
    alpha : float, default=0.05
    random_state : int, default=0
        For a model that is not given as a `Detector`.

    Attributes
    ----------
    active_ : {"quantum", "classical"}
    quantum_, classical_ : Detector
        They exist once two classes have been seen.
    history_ : list of dict
        For each batch scored: `trained_on`, `batch_rows`, the `quantum` and `classical` balanced accuracy on it,
        the classical model's `gain` on the evidence with its `low` and `high` end, and the side `active` after it.
    classes_ : ndarray

    Examples
    --------
    >>> from qsift import synthetic_flows
    >>> hybrid = HybridClassifier(quantum="qra-4", classical="rbf")
    >>> for batch in synthetic_flows(200).iter_slices(100):
    ...     _ = hybrid.partial_fit(batch, "label")
    >>> hybrid.active_, hybrid.history_[0]["trained_on"]
    ('quantum', 100)
    """

    def __init__(
        self, quantum: Any = "qra-8", classical: Any = "boosting", *, alpha: float = 0.05, random_state: int | None = 0
    ) -> None:
        self.quantum = quantum
        self.classical = classical
        self.alpha = alpha
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Forget all batches, and start with this one, which must hold two classes."""
        fresh = clone(self)._learn(X, y, wait=False)
        self.__dict__ |= fresh.__dict__ | self.get_params(deep=False)
        return self

    def partial_fit(self, X: Any, y: Any = None, classes: Any = None) -> Self:
        """Score a batch, decide, and then train on it. `y` is as in `Detector.fit`; `classes` is not needed."""
        return self._learn(X, y, wait=True)

    def _learn(self, X: Any, y: Any, wait: bool) -> Self:
        if positive_number("alpha", self.alpha) >= 1:
            raise InputError(f"alpha is a chance below 1, such as 0.05; got {self.alpha!r}")
        batch, by_column = as_table(X), y is None or isinstance(y, str | int)
        if not batch.height:
            raise InputError("the batch has no rows")
        read = read_labels(batch, label_vector(y, batch.height) if is_matrix(X) and y is None else y)
        table, labels = batch, read.classes[read.codes]
        if hasattr(self, "_table"):
            table = pl.concat([self._table, self._aligned(batch, is_matrix(X))], how="diagonal_relaxed")
            labels = np.concatenate([self._labels, labels])
        learned: dict[str, Any] = {"active_": "quantum", "history_": [], "_evidence": []}
        learned = {name: getattr(self, name, start) for name, start in learned.items()}
        if hasattr(self, "quantum_"):
            learned = self._judge(X, labels[-batch.height :])
        if not wait or len({label_key(label) for label in set(labels.tolist())}) > 1:
            rows = table.to_numpy() if is_matrix(X) else table
            named = pl.Series(read.column, labels.tolist()) if read.column else labels
            learned |= {f"{side}_": self._detector(side).fit(rows, y if by_column else named) for side in _SIDES}
            learned["classes_"] = learned["quantum_"].classes_
        self.__dict__ |= learned | {"_table": table, "_labels": labels, "n_features_in_": table.width}
        return self

    def _aligned(self, batch: pl.DataFrame, by_position: bool) -> pl.DataFrame:
        if by_position and batch.width != self.n_features_in_:
            raise InputError(
                f"X has {batch.width} features, but HybridClassifier is expecting "
                f"{self.n_features_in_} features as input"
            )
        found = match_columns(batch.columns, self._table.columns)
        if missing := [name for name in self._table.columns if name not in found]:
            raise InputError(f"this batch lacks {listing(missing)}, which the first one had")
        return batch.select(batch[theirs].alias(ours) for ours, theirs in found.items())

    def _detector(self, side: str) -> Detector:
        model = getattr(self, side)
        return clone(model) if isinstance(model, Detector) else Detector(model, random_state=self.random_state)

    def _judge(self, X: Any, labels: np.ndarray) -> dict[str, Any]:
        truth = _keys(labels)
        table = self.quantum_.table_of(X)
        scored = pl.DataFrame(
            {"row": row_hashes(raw_matrix(self.quantum_.pipeline_.columns, table)), "truth": truth}
            | {side: _keys(getattr(self, f"{side}_").predict(X)) == truth for side in _SIDES}
        ).unique(["row", "truth"], maintain_order=True)
        evidence = [*self._evidence, scored]
        looks, recent = len(evidence), pl.concat(evidence[len(evidence) // 2 :]).unique(["row", "truth"], keep="last")
        columns = (recent[name].to_numpy() for name in ("truth", *_SIDES))
        gain = balanced_gain(*columns, self.alpha / (looks * (looks + 1)))  # type: ignore[call-arg, arg-type]
        active = self.active_
        if recent["truth"].n_unique() > 1:  # on one class, a model that always names it would seem flawless
            active = "classical" if gain.low > 0 else "quantum" if gain.high < 0 else active
        recalls = scored.group_by("truth", maintain_order=True).agg(pl.col(_SIDES).mean())
        record = {"trained_on": self._table.height, "batch_rows": len(labels)}
        record |= {side: recalls[side].mean() for side in _SIDES}
        step = {**record, "gain": gain.value, "low": gain.low, "high": gain.high, "active": active}
        return {"active_": active, "history_": [*self.history_, step], "_evidence": evidence}

    @property
    def model_(self) -> Detector:
        """The detector in use."""
        check_is_fitted(self)
        if not hasattr(self, "quantum_"):
            raise NotFittedError("all rows so far are of one class; predictions need a batch with another")
        return getattr(self, f"{self.active_}_")

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class, by the model in use."""
        return self.model_.predict(X)

    def decision_function(self, X: Any) -> np.ndarray:
        """As in `Detector`, by the model in use."""
        return self.model_.decision_function(X)

    def save(self, path: PathLike) -> None:
        """Write the model in use as a model file, atomically."""
        self.model_.save(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _keys(labels: np.ndarray) -> np.ndarray:
    keys = {label: label_key(label) for label in set(labels.tolist())}
    return np.array([keys[label] for label in labels.tolist()])
