import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import NearMiss
from scipy.spatial.distance import cdist

from qsift import InputError, KernelSVC, NearMiss3, RandomSampler, RBFKernel


def problem(seed, sizes, n_features=4):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return rng.normal(size=(len(y), n_features)) + 0.5 * y[:, None], y


def slow_nearmiss(X, y, count):
    """The definition, with every distance computed and ties going to the row that sorts first."""
    by_class = [sorted(map(tuple, X[y == label])) for label in np.unique(y)]
    minority, kept = min(by_class, key=len), []
    for rows in by_class:
        distances = cdist(minority, rows, "sqeuclidean")
        nearest, m = np.argsort(distances, axis=1, kind="stable"), 3
        while len(candidates := np.unique(nearest[:, :m])) < min(count, len(rows)):
            m += 1
        remoteness = np.sqrt(np.sort(distances[:, candidates], axis=0)[:3]).sum(axis=0).round(9)
        kept.append(sorted(rows[i] for i in candidates[np.argsort(-remoteness, kind="stable")[:count]]))
    return kept


def chosen(sampler, X, y):
    rows, labels = sampler.fit_resample(X, y)
    return [sorted(map(tuple, rows[labels == label])) for label in np.unique(y)]


@pytest.mark.parametrize("seed", range(8))
def test_nearmiss_picks_imbalanced_learns_rows(seed):
    sizes = [(900, 200), (150, 1000, 400)][seed % 2]
    X, y = problem(seed, sizes, n_features=[2, 5, 17, 60][seed // 2])
    with warnings.catch_warnings(action="error"):  # it warns when it returns too few
        theirs = NearMiss(version=3, sampling_strategy=dict.fromkeys(range(len(sizes)), 40)).fit(X, y)
        theirs.fit_resample(X, y)
    assert sorted(NearMiss3(40).fit(X, y).sample_indices_) == sorted(theirs.sample_indices_)


@pytest.mark.parametrize("seed", range(12))
def test_nearmiss_with_ties_repeats_and_too_few_candidates(seed):
    X, y = problem(seed, [(400, 2), (300, 30), (200, 150, 60)][seed % 3], n_features=1 + seed % 2)
    X = X.round() if seed < 6 else X
    count, shuffle = [10, 55][seed // 3 % 2], np.random.default_rng(seed).permutation(len(y))
    assert (
        chosen(NearMiss3(count), X, y) == slow_nearmiss(X, y, count) == chosen(NearMiss3(count), X[shuffle], y[shuffle])
    )


@pytest.mark.parametrize("sampler", [RandomSampler, NearMiss3])
@pytest.mark.parametrize(
    ("per_class", "expected"), [(None, [7, 7, 7]), (20, [20, 7, 20]), ({2: 5, 0: 999}, [50, 7, 5])]
)
def test_counts(sampler, per_class, expected):
    X, y = problem(0, (50, 7, 30))
    fitted = sampler(per_class)
    rows, labels = fitted.fit_resample(X, y)
    assert np.bincount(labels).tolist() == expected
    assert len(set(fitted.sample_indices_)) == len(rows) and np.array_equal(rows, X[fitted.sample_indices_])


def test_random_is_uniform_and_seeded():
    X, y = problem(0, (10, 2))
    draws = [RandomSampler(2, random_state=seed).fit(X, y).sample_indices_ for seed in [*range(1000), 0]]
    assert np.array_equal(draws[0], draws[-1])
    np.testing.assert_allclose(np.bincount(np.concatenate(draws))[y == 0], 200, atol=45)


@pytest.mark.parametrize("library", [pd, pl])
def test_random_keeps_frames_with_text_and_gaps(library):
    X, y = library.DataFrame({"a": ["u", "v", "w"], "b": [np.nan, 1.0, 2.0]}), library.Series(["x", "x", "y"])
    rows, labels = RandomSampler(random_state=0).fit_resample(X, y)
    assert type(rows) is type(X) and type(labels) is type(y)
    assert list(labels) == ["x", "y"] and list(rows["a"])[1] == "w"


def test_in_an_imbalanced_learn_pipeline():
    X, y = problem(0, (300, 40))
    pipeline = make_pipeline(NearMiss3(30), KernelSVC(RBFKernel())).fit(X, y)
    assert pipeline[-1].support_.max() < 60 and len(pipeline.predict(X)) == len(y)


@pytest.mark.parametrize(("per_class", "message"), [(0, "at least 1"), (2.5, "whole number"), ({9: 1}, "not in y")])
def test_bad_counts(per_class, message):
    with pytest.raises(InputError, match=message):
        RandomSampler(per_class).fit_resample(*problem(0, (5, 5)))
