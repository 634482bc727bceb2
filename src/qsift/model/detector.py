"""The whole pipeline, from a table to predictions, as one estimator."""

import logging
from dataclasses import replace
from importlib.metadata import version
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from qsift.circuits.encodings import QRA, Encoding
from qsift.data.cells import NumberStyle
from qsift.data.layouts import recognise
from qsift.data.read import Batch
from qsift.data.target import Target, label_key
from qsift.devices.kernel import DeviceKernel
from qsift.devices.sharing import SharesBackend
from qsift.kernels.shots import DEFAULT_SHOTS
from qsift.model.balancing import Balancing
from qsift.model.columns import as_table, is_matrix, is_records, raw_matrix
from qsift.model.container import read_file
from qsift.model.diagnostics import kernel_report
from qsift.model.evaluation import align_labels, evaluate
from qsift.model.features import Recipe
from qsift.model.inputs import of_batch
from qsift.model.labelled import read_labels, roles
from qsift.model.measuring import on_device
from qsift.model.names import Model
from qsift.model.pipeline import Pipeline
from qsift.model.plan import TrainingPlan
from qsift.model.reasons import reasons
from qsift.model.relevance import strong_columns
from qsift.model.screening import Choices, screen_for_training
from qsift.model.storage import pack_model, unpack_model
from qsift.model.training import benign_of, train, with_threshold
from qsift.runtime.checks import label_vector, whole_number
from qsift.runtime.errors import InputError, naming
from qsift.runtime.files import PathLike, atomic_write
from qsift.runtime.progress import progress
from qsift.runtime.threads import serial_blas
from qsift.svm.machine import Machine


class Detector(ClassifierMixin, SharesBackend):
    """Screens a table's columns, makes features, balances, tunes, fits, and scores itself on held-out rows.

    Parameters
    ----------
    model : str, Encoding or classifier, default="qra-8"
        A name such as `qra-8`, `zz-6`, `trained-qra-8`, `projected-qra-8`, `rbf` or `forest`, or a circuit's file.
        An encoding is tuned like a named one. A classifier is fitted as it is, on the features.
    balance : str or sampler, default="weights"
        `weights`, `none`, `random`, `nearmiss-3`, `herding`, `nearmiss-hilbert`, `oversample`, `smote`, `adasyn`,
        or any imbalanced-learn sampler.
    per_class : int, optional
        Rows a class for a named sampler.
    class_ratio : float, default=1.0
        With an undersampler, the largest class keeps this many times `per_class` rows.
    scaling : {"quantile", "minmax", "standard"}, default="quantile"
    select, pca : int, optional
        Keep this many of the most informative features; project to this many principal components.
    bandwidth, C : float, optional
        Of a named kernel model. Those not given are tuned.
    keep, drop, categorical : list of column names, optional
        Use these although they would be left out; leave these out; read these as categories.
    positive : label, optional
        Of two classes, the one to detect. By default a known layout's attack class, else the one that is
        not named normal or benign, else the rarer one.
    max_false_alarms : float, optional
        Set the threshold so that the false-alarm rate is at most this, with 95% confidence.
    shots : int, optional
        Estimate a fidelity kernel with this many shots; with a backend, by default 1,024.
    backend, ledger, max_executions, timeout : optional
        As in `DeviceKernel`. Only the last fit, and predictions, run on the backend.
    random_state : int, default=0
    verbose : bool, optional
        As in `KernelSVC`.

    Attributes
    ----------
    classes_ : ndarray
    report_ : dict
        What was left out and why, the tuning, and the scores on held-out rows.
    pipeline_ : Pipeline
        All that prediction needs, as plain data.

    Examples
    --------
    >>> from qsift import synthetic_flows
    >>> detector = Detector(model="qra-4").fit(synthetic_flows(1000), "label")
    >>> detector.report_["left_out"]["attack_cat"]
    'another label'
    >>> detector.score_table(synthetic_flows(5, seed=1)).columns
    ['prediction', 'score']
    """

    def __init__(
        self,
        model: Any = "qra-8",
        *,
        balance: Any = "weights",
        per_class: int | None = None,
        class_ratio: float = 1.0,
        scaling: str = "quantile",
        select: int | None = None,
        pca: int | None = None,
        bandwidth: float | None = None,
        C: float | None = None,
        keep: list[str] | None = None,
        drop: list[str] | None = None,
        categorical: list[str] | None = None,
        positive: Any = None,
        max_false_alarms: float | None = None,
        shots: int | None = None,
        backend: Any = None,
        ledger: PathLike | None = None,
        max_executions: int | None = None,
        timeout: float | None = None,
        random_state: int | None = 0,
        verbose: bool | None = None,
    ) -> None:
        self.model = model
        self.balance = balance
        self.per_class = per_class
        self.class_ratio = class_ratio
        self.scaling = scaling
        self.select = select
        self.pca = pca
        self.bandwidth = bandwidth
        self.C = C
        self.keep = keep
        self.drop = drop
        self.categorical = categorical
        self.positive = positive
        self.max_false_alarms = max_false_alarms
        self.shots = shots
        self.backend = backend
        self.ledger = ledger
        self.max_executions = max_executions
        self.timeout = timeout
        self.random_state = random_state
        self.verbose = verbose

    def training_plan(self) -> TrainingPlan:
        """The parameters, checked."""
        state = np.random.default_rng().integers(2**32) if self.random_state is None else self.random_state
        seed = whole_number("random_state", state, least=0)
        model = Model.of(self.model) if isinstance(self.model, str | Encoding) else self.model
        recipe, balancing = (
            Recipe(self.scaling, self.select, self.pca),
            Balancing(self.balance, self.per_class, seed, self.class_ratio),
        )
        plan = TrainingPlan(model, recipe, balancing, self.bandwidth, self.C, self.max_false_alarms, seed, self.shots)
        if self.backend is None:
            return plan
        terms = {"max_executions": self.max_executions, "timeout": self.timeout}
        device = DeviceKernel(QRA(), self.backend, plan.shots or DEFAULT_SHOTS, self.ledger, **terms)  # type: ignore[arg-type]
        return replace(plan, shots=device.shots, device=device.sharing_with(self))

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train on a frame or matrix. `y` is the labels, or the name of their column; a known layout needs neither."""
        plan, table = self.training_plan(), _with_rows(as_table(X))
        if isinstance(y, int) and hasattr(X, "iloc") and y in X.columns:  # pandas' own numbering starts at 0
            y = list(X.columns).index(y) + 1
        labels = read_labels(table, label_vector(y, table.height) if is_matrix(X) and y is None else y)
        with progress("Training", show=self.verbose) as bar, serial_blas():
            classes = roles(labels, recognise(table.columns), self.positive)
            choices = Choices(self.keep, self.drop, self.categorical)
            screened = screen_for_training(table, labels.column, labels.codes, choices, not is_matrix(X))
            pipeline, account = train(plan, screened, labels.codes, classes, labels.target, bar)
        report = {
            "model": str(plan.model),
            "layout": screened.layout and screened.layout.name,
            "label": labels.column,
            "rows": table.height,
            "classes": dict(zip(map(str, classes.labels.tolist()), np.bincount(labels.codes).tolist(), strict=True)),
            "positive": None if classes.positive is None else classes.labels.tolist()[classes.positive],
            "input_columns": table.columns,
            "columns": [column.name for column in screened.columns],
            "left_out": screened.left_out,
            "strong_columns": strong_columns(screened.columns, screened.raw, labels.codes),
            **account,
            "versions": {name: version(name) for name in ("qsift", "numpy", "scikit-learn", "polars")},
        }
        return self._adopt(pipeline, report)

    def _adopt(self, pipeline: Pipeline, report: dict[str, Any]) -> Self:
        self.pipeline_, self.classes_ = pipeline, pipeline.classes.labels
        self.report_: dict[str, Any] = report | {"threshold": pipeline.threshold, "promise": pipeline.promise}
        self.n_features_in_ = len(report["input_columns"])
        return self

    def table_of(self, X: Any) -> pl.DataFrame:
        """A frame's columns are found by name, and a matrix's by position."""
        check_is_fitted(self)
        table = as_table(X)
        if not is_matrix(X):
            return table
        if table.width != self.n_features_in_:
            raise InputError(
                f"X has {table.width} features, but Detector is expecting {self.n_features_in_} features as input"
            )
        return table.rename(dict(zip(table.columns, self.report_["input_columns"], strict=True)))

    def _raw(self, X: Any) -> np.ndarray:
        if is_records(X) and hasattr(self, "pipeline_"):
            return self.pipeline_.read_records(X)
        table = self.table_of(X)
        return raw_matrix(self.pipeline_.columns, table)

    def features(self, X: Any) -> np.ndarray:
        """What the model's kernel or trees are given for each row."""
        raw = self._raw(X)
        return self.pipeline_.features.transform(raw)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class, in the spelling of the training labels."""
        raw = self._raw(X)
        return self.classes_[self.pipeline_.score(raw).predicted]

    def decision_function(self, X: Any) -> np.ndarray:
        """As in scikit-learn: with two classes, above zero for `classes_[1]`; with more, a score for each."""
        raw = self._raw(X)
        scored, positive = self.pipeline_.score(raw), self.pipeline_.classes.positive
        return scored.class_scores if positive is None else scored.score * (1 if positive else -1)

    def score_table(self, X: Any) -> pl.DataFrame:
        """The `prediction` and `score` that `qsift predict` writes. A higher score is more positive."""
        raw = self._raw(X)
        return self.pipeline_.as_table(self.pipeline_.score(raw))

    def explain(self, X: Any, n_reasons: int = 3) -> list[list[dict[str, Any]]]:
        """For each row, the columns that most spoke for its prediction: `column`, `value`, and how far it `moved`."""
        table = self.table_of(X)
        inputs = of_batch(self.pipeline_, Batch("", 1, table, NumberStyle(".")))
        return reasons(self.pipeline_, inputs, np.arange(table.height), whole_number("n_reasons", n_reasons))

    def evaluate(self, X: Any, y: Any = None, attack_rate: float = 0.01) -> dict[str, Any]:
        """What `qsift evaluate --json` prints. Without `y`, labels are found as they were in training."""
        table = _with_rows(self.table_of(X))
        return evaluate(self.pipeline_, table, *self._labels(table, y), attack_rate)

    def diagnose(self, X: Any, y: Any = None) -> dict[str, Any]:
        """`qsift.diagnose` for this model's kernel and features, with its concentration at other qubit counts."""
        table, pipeline = _with_rows(self.table_of(X)), self.pipeline_
        if not isinstance(pipeline.head, Machine):
            raise InputError("only a kernel model has diagnostics")
        found, codes = self._labels(table, y)
        features = self.features(table)
        return kernel_report(
            pipeline.head.fitted_kernel, features, align_labels(pipeline.classes, found.tolist())[1][codes]
        )

    def _labels(self, table: pl.DataFrame, y: Any) -> tuple[np.ndarray, np.ndarray]:
        target = self.pipeline_.target
        return target.classes(table) if y is None and target else read_labels(table, y, like=target)[:2]

    def set_threshold(self, benign: Any, max_false_alarms: float, y: Any = None) -> Self:
        """Certify a new threshold on benign rows, without retraining. If they have labels, attacks are skipped."""
        table = _with_rows(self.table_of(benign))
        raw, target = raw_matrix(self.pipeline_.columns, table), self.pipeline_.target
        if y is not None or (target.is_in(table) if target else Target.known_columns(table.columns)):
            wanted = label_key(self.classes_[benign_of(self.pipeline_.classes)])
            classes, codes = self._labels(table, y)
            raw = raw[np.array([label_key(label) == wanted for label in classes])[codes]]
        else:
            logging.getLogger("qsift").warning("No label column is known, so all %d rows count as benign.", len(raw))
        return self._adopt(with_threshold(self.pipeline_, raw, max_false_alarms), self.report_)

    def save(self, path: PathLike) -> None:
        """Write the model file, atomically. `load_model` reads it."""
        content = self.to_bytes()
        with atomic_write(path) as stream:
            stream.write(content)

    def to_bytes(self) -> bytes:
        """The content of the model file."""
        check_is_fitted(self)
        of_the_connection = ("backend", "ledger", "max_executions", "timeout")
        parameters = {
            name: value for name, value in self.get_params(deep=False).items() if name not in of_the_connection
        }
        return pack_model(self.pipeline_, parameters, self.report_)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """The detector in the content of a model file."""
        pipeline, parameters, report = unpack_model(content)
        known = cls().get_params(deep=False)
        return cls(**{name: parameters[name] for name in known if name in parameters})._adopt(pipeline, report)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def load_model(path: PathLike, backend: Any = None, shots: int | None = None, **options: Any) -> Detector:
    """Read a file that `Detector.save` or `qsift train` wrote. Loading runs no code from the file.

    With a `backend` or `shots`, its scores are measured, as by `on_device`.
    """
    with naming(str(path)):
        detector = Detector.from_bytes(read_file(path))
        return detector if backend is None and shots is None else on_device(detector, backend, shots, **options)


def _with_rows(table: pl.DataFrame) -> pl.DataFrame:
    if not table.height:
        raise InputError("the table has no rows")
    return table
