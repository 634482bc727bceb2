import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from qsift import InputError
from qsift.data.split import deal_folds
from qsift.metrics.evaluation import Predictions
from qsift.metrics.intervals import Estimate, RunNoise
from qsift.metrics.threshold import certified_threshold


def predictions(rng, n_rows, n_classes, copies):
    truth = rng.integers(n_classes, size=n_rows)
    scores = (rng.normal(size=(n_rows, n_classes)) + 1.5 * np.eye(n_classes)[truth]).round(1)
    positive = 1 if n_classes == 2 else None
    return Predictions(
        truth,
        scores.argmax(axis=1),
        scores,
        rng.integers(1, copies + 1, n_rows).astype(float),
        n_classes,
        positive,
        0,
    )


@pytest.mark.parametrize("n_classes", [2, 5])
def test_scores_match_scikit_learn(n_classes):
    p = predictions(np.random.default_rng(0), 500, n_classes, copies=4)
    both, weights = (p.truth, p.predicted), {"sample_weight": p.weights}
    average = {"average": "binary" if n_classes == 2 else "macro", **weights}
    against_rest = (p.truth, p.class_scores[:, 1]) if n_classes == 2 else (np.eye(n_classes)[p.truth], p.class_scores)
    assert p.scores() == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(*both, **weights),
            "balanced_accuracy": metrics.balanced_accuracy_score(*both, **weights),
            "precision": metrics.precision_score(*both, **average),
            "recall": metrics.recall_score(*both, **average),
            "f1": metrics.f1_score(*both, **average),
            "macro_f1": metrics.f1_score(*both, average="macro", **weights),
            "mcc": metrics.matthews_corrcoef(*both, **weights),
            "roc_auc": metrics.roc_auc_score(*against_rest, **weights),
            "pr_auc": metrics.average_precision_score(*against_rest, **weights),
            "false_alarm_rate": np.average(p.predicted[p.truth == 0] != 0, weights=p.weights[p.truth == 0]),
        }
    )


def test_intervals_cover_the_truth_when_rows_repeat():
    rng = np.random.default_rng(0)
    truth = predictions(rng, 400_000, 2, copies=1).scores()
    intervals = [predictions(rng, 300, 2, copies=50).intervals(rng) for _ in range(150)]
    for name in ("macro_f1", "false_alarm_rate", "roc_auc"):
        assert 0.89 <= np.mean([each[name][0] <= truth[name] <= each[name][1] for each in intervals]) <= 0.995


def test_a_flawless_score_on_few_rows_is_not_certain():
    truth = np.arange(20) % 2
    low, high = Predictions(truth, truth, np.eye(2)[truth], np.ones(20), 2, 1, 0).intervals(np.random.default_rng(0))[
        "recall"
    ]
    assert low == pytest.approx(stats.beta(10, 0.5).ppf(0.025), abs=0.04) and high == 1


def test_run_noise_gives_the_paired_t_interval():
    rng = np.random.default_rng(0)
    shared = rng.normal(0, 5, 10)
    a, b, noise = shared + rng.normal(1, 0.3, 10), shared + rng.normal(0, 0.3, 10), RunNoise(rng)
    mean = (a - b).mean()
    ours = Estimate.from_draws(mean, mean + noise.of_mean(a) - noise.of_mean(b))
    assert (ours.low, ours.high) == pytest.approx(stats.ttest_rel(a, b).confidence_interval(), abs=0.04)


def test_the_threshold_keeps_its_promise():
    rng = np.random.default_rng(0)
    true_rates = [1 - certified_threshold(rng.random(1000), np.ones(1000), 0.02) for _ in range(1000)]
    assert 0.01 < np.mean(np.array(true_rates) > 0.02) <= 0.06
    with pytest.raises(InputError, match=r"takes 299 distinct benign rows.* there are 298"):
        certified_threshold(rng.random(298), np.ones(298), 0.01)


def test_folds_keep_twins_together_and_tiny_classes_in_training():
    groups = np.r_[np.zeros(500, int), np.arange(1, 124)]
    y = np.r_[np.zeros(599, int), np.ones(20, int), np.full(4, 2)]
    folds = deal_folds(groups, y, 5, np.random.default_rng(0))
    assert len(set(folds[:500])) == 1
    assert np.bincount(folds[499:599]).tolist() == [20] * 5 and np.bincount(folds[y == 1]).tolist() == [4] * 5
    assert (folds[y == 2] == -1).all()
