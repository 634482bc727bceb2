import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

from qsift import Detector, HybridClassifier, InputError, load_model

QUANTUM, CLASSICAL = (Detector(model, bandwidth=2, C=1) for model in ("qra-2", "rbf"))
BLIND = Detector("qra-1", select=1, bandwidth=2, C=1)


def batches(count, n_rows=100):
    for X in np.random.default_rng(0).normal(size=(count, n_rows, 4)):
        yield X, X.sum(axis=1) > 0


def test_it_switches_only_once_the_interval_excludes_zero(tmp_path):
    hybrid = HybridClassifier(BLIND, CLASSICAL)
    for X, y in batches(6, 40):
        if hasattr(hybrid, "quantum_"):
            before = np.mean([np.mean(hybrid.classical_.predict(X[y == label]) == label) for label in (0, 1)])
            assert hybrid.partial_fit(X, y).history_[-1]["classical"] == pytest.approx(before)
        else:
            assert hybrid.partial_fit(X, y).active_ == "quantum"
    proved = np.maximum.accumulate([step["low"] > 0 for step in hybrid.history_])
    assert [step["active"] == "classical" for step in hybrid.history_] == proved.tolist() and proved[-1]
    hybrid.save(tmp_path / "model.qsift")
    assert np.array_equal(load_model(tmp_path / "model.qsift").decision_function(X), hybrid.decision_function(X))
    assert hybrid.model_ is hybrid.classical_


@pytest.mark.parametrize("classical", [QUANTUM, BLIND])
def test_an_equal_or_worse_model_never_takes_over(classical):
    hybrid = HybridClassifier(QUANTUM, classical)
    assert {hybrid.partial_fit(X, y).active_ for X, y in batches(6)} == {"quantum"}


def test_one_class_waits_and_a_bad_batch_changes_nothing(flows):
    hybrid = HybridClassifier(QUANTUM, CLASSICAL).partial_fit(flows.filter(label=0).head(30), "label")
    with pytest.raises(NotFittedError, match="one class"):
        hybrid.predict(flows)
    scores = hybrid.partial_fit(flows.tail(100), "label").decision_function(flows)
    with pytest.raises(InputError, match="lacks 'dur'"):
        hybrid.partial_fit(flows.drop("dur"), "label")
    assert np.array_equal(hybrid.decision_function(flows), scores) and not hybrid.history_


def test_scikit_learns_checks():
    check_estimator(HybridClassifier(QUANTUM, CLASSICAL))
