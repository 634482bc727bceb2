import numpy as np
import polars as pl
import pytest
from imblearn.under_sampling import TomekLinks
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from qsift import Detector, InputError
from qsift.data.layouts import CIC_IDS2017, ZEEK_CONN
from qsift.data.target import Target
from qsift.model.balancing import NAMES, UNDERSAMPLERS, Balancing
from qsift.model.columns import Column
from qsift.model.features import Features, Recipe
from qsift.model.labelled import read_labels
from qsift.model.trees import Trees


def quick(**settings):
    return Detector("qra-4", bandwidth=1.5, C=3.0, **settings)


def unknown_table(n_rows=600, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(n_rows) < 0.2
    return pl.DataFrame(
        {
            "serial": rng.permutation(n_rows) + 7000,
            "kind": np.where(y, rng.choice(["dos", "scan"], n_rows), "fine"),
            "flag": y.astype(int),
            "strong": y * 5 + rng.normal(size=n_rows),
            "weak": y + rng.normal(size=n_rows),
            "proto": rng.choice(["tcp", "udp"], n_rows),
            "same": 3,
            "verdict": np.where(y, "Alarm", "Quiet"),
        }
    )


def test_leaks_in_an_unknown_table():
    report = quick().fit(unknown_table(), "last").report_
    assert report["left_out"] == {
        "serial": "a row counter",
        "kind": "it restates the label",
        "flag": "it restates the label",
        "same": "constant",
    }
    assert list(report["strong_columns"]) == ["strong"] and "strong" in report["columns"]
    assert report["positive"] == "Alarm"
    assert quick(keep=["SERIAL"], drop=["strong"]).fit(unknown_table(), 8).report_["columns"] == [
        "serial",
        "weak",
        "proto",
    ]


def test_leaks_in_a_known_layout(flows):
    for y in (None, "label", flows["label"], flows["label"].to_numpy(), "attack_cat"):
        report = quick().fit(flows, y).report_
        assert len(report["columns"]) == 34 and not {"id", "sttl", "label", "attack_cat"} & set(report["columns"])
        assert report["positive"] == (None if isinstance(y, str) and y == "attack_cat" else 1)


def test_the_score_rises_with_the_positive_class():
    table = unknown_table()
    for positive, sign in ((None, -1), ("quiet", 1)):
        detector = quick(positive=positive).fit(table, "verdict")
        scored = detector.score_table(table)
        assert ((scored["score"] > 0) == (scored["prediction"] == detector.report_["positive"])).all()
        assert np.array_equal(detector.decision_function(table), sign * scored["score"])


def test_row_order_spelling_and_container_change_nothing(flows, later_flows):
    expected = Detector("qra-4").fit(flows).decision_function(later_flows)
    shouting = flows.reverse().with_columns(pl.col(pl.String).str.to_uppercase() + " ").rename(str.upper)
    for table in (shouting, flows.to_pandas(), flows.cast({pl.Float64: pl.Float32})):
        detector = Detector("qra-4").fit(table)
        assert np.array_equal(detector.decision_function(later_flows.select(reversed(later_flows.columns))), expected)
    assert detector.decision_function([later_flows.row(3, named=True)]) == pytest.approx(expected[3], abs=1e-9)


def test_twins_do_not_flatter_the_validation():
    rng = np.random.default_rng(0)
    noise = pl.DataFrame({"a": rng.random(500), "b": rng.random(500), "y": rng.integers(2, size=500)})
    validation = Detector("forest").fit(pl.concat([noise] * 6), "y").report_["validation"]
    assert validation["rows"] in (100, 101) and validation["balanced_accuracy"] < 0.62


def test_gaps_infinities_and_new_levels_are_scored_and_counted():
    table = unknown_table()
    detector = quick().fit(table.with_columns(pl.col("weak").shift(20)), "verdict")
    odd = table.head(4).with_columns(
        strong=pl.Series([None, np.inf, -1e300, 0.0]), proto=pl.Series(["tcp", "TCP", "udp", "gre"])
    )
    scores = detector.score_table(odd)["score"]
    assert scores.is_finite().all() and scores[1] > 0 > scores[2]
    assert detector.evaluate(odd)["unlike_training"] == {
        "rows": 4,
        "share": 1.0,
        "columns": {"strong": 0.75, "proto": 0.25},
    }


@pytest.mark.parametrize("cell", ["1.307.668.672", "#VALUE!", "12 kB"])
def test_a_damaged_number_is_an_error_not_a_category(cell):
    table = unknown_table()
    damaged = table.with_columns(table["weak"].cast(pl.String).scatter(41, cell))
    for action in (
        lambda: quick().fit(damaged, "verdict"),
        lambda: quick().fit(table, "verdict").predict(damaged),
    ):
        with pytest.raises(InputError, match=f"column 'weak', row 42: '{cell}'"):
            action()


def test_missing_columns_and_labels_are_named():
    table = unknown_table()
    with pytest.raises(InputError, match="needs the column 'weak'"):
        quick().fit(table, "verdict").predict(table.drop("weak"))
    with pytest.raises(InputError, match="row 1: the label is missing"):
        quick().fit(table.with_columns(pl.col("verdict").shift()), "verdict")
    with pytest.raises(InputError, match="did you mean 'verdict'"):
        quick().fit(table, "verdikt")


@pytest.mark.parametrize("balance", [*NAMES, TomekLinks()])
def test_every_balance_copes_with_tiny_classes(flows, balance):
    report = quick(balance=balance, per_class=60 if balance in UNDERSAMPLERS else None).fit(flows, "attack_cat").report_
    assert "Worms" in report["not_validated"] and "Normal" not in report["not_validated"]
    assert report["validation"]["accuracy"] > 0.4


@pytest.mark.parametrize("method", ["oversample", "smote", "adasyn"])
def test_oversampling_invents_no_category(method):
    rng = np.random.default_rng(0)
    y, levels = np.repeat([0, 1, 2, 3], [200, 20, 2, 1]), np.array([0.0, 0.3, 1.0])
    X = np.column_stack([rng.random(len(y)), rng.choice(levels, len(y))])
    grown = Balancing(method, None, 0).apply(X, y, np.bincount(y), {1: levels})
    np.testing.assert_allclose(np.bincount(grown.y), 200, atol=15)
    assert np.isin(grown.X[:, 1], levels).all() and np.array_equal(grown.X[: len(y)], X)


@pytest.mark.parametrize(("scaling", "scaler"), [("minmax", MinMaxScaler()), ("standard", StandardScaler())])
def test_scaling_matches_scikit_learn(scaling, scaler):
    X, beyond = np.random.default_rng(0).lognormal(size=(2, 300, 3))
    features = Features.fit(Recipe(scaling), [Column(name) for name in "abc"], X, np.arange(300) % 2)
    np.testing.assert_allclose(features.transform(3 * beyond - 1), scaler.fit(X).transform(3 * beyond - 1), atol=1e-12)


def test_quantile_scaling_is_uniform_and_does_not_jump():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(size=5000), rng.integers(3, size=5000)])
    features = Features.fit(Recipe(), [Column("a"), Column("b")], X, np.arange(5000) % 2)
    np.testing.assert_allclose(np.sort(features.transform(X)[:, 0]), np.linspace(0, 1, 5000), atol=0.005)
    assert np.abs(features.transform(X * (1 + 1e-7)) - features.transform(X)).max() < 1e-5


def test_selection_projection_and_a_circuit_of_fixed_size(flows):
    assert quick(select=1).fit(unknown_table(), "verdict").report_["not_selected"] == ["weak", "proto"]
    projected = quick(pca=8).fit(flows).report_
    assert projected["features"] == 8 and projected["validation"]["balanced_accuracy"] > 0.7
    fixed = Detector("qra-4-2", C=1.0).fit(flows).report_
    assert fixed["features"] == 8 and len(fixed["not_selected"]) == 26


@pytest.mark.parametrize("n_classes", [2, 3])
def test_trees_give_scikit_learns_scores(n_classes):
    rng = np.random.default_rng(0)
    X, fresh = rng.random((2, 1000, 4)).round(2)
    y = (X[:, 0] * 3 + X[:, 1] + rng.random(1000)).astype(int) % n_classes
    forest, booster = (
        RandomForestClassifier(10, random_state=0).fit(X, y),
        HistGradientBoostingClassifier(max_iter=9).fit(X, y),
    )
    shift = 0.5 if n_classes == 2 else 0
    np.testing.assert_allclose(
        Trees.from_forest(forest).class_scores(fresh) + shift, forest.predict_proba(fresh), atol=1e-12
    )
    ours = Trees.from_boosting(booster).class_scores(fresh)
    np.testing.assert_allclose(ours[:, 1] if n_classes == 2 else ours, booster.decision_function(fresh), atol=1e-12)


def test_any_classifier_trains_but_is_not_pickled_into_a_file(flows, tmp_path):
    detector = Detector(LogisticRegression(max_iter=1000)).fit(flows)
    assert detector.report_["validation"]["roc_auc"] > 0.8
    with pytest.raises(InputError, match="LogisticRegression cannot be saved"):
        detector.save(tmp_path / "model.qsift")


def test_false_alarm_threshold():
    table, later = unknown_table(8000).drop("strong"), unknown_table(40_000, seed=1)
    detector = quick(max_false_alarms=0.02).fit(table, "verdict")
    summary = detector.evaluate(later)
    assert summary["promised_false_alarm_rate"] == 0.02 and 0.005 < summary["false_alarm_rate"] <= 0.02
    assert detector.report_["fitted_rows"] < 8000
    drifted = later.with_columns(pl.col("weak") + 0.5)
    assert detector.evaluate(drifted)["false_alarm_rate"] > 0.03
    assert (
        0.015
        < detector.set_threshold(drifted.head(20_000), 0.02).evaluate(drifted.tail(20_000))["false_alarm_rate"]
        < 0.023
    )
    with pytest.raises(InputError, match="too few rows to certify"):
        quick(max_false_alarms=0.001).fit(table, "verdict")
    with pytest.raises(InputError, match="there are 0"):
        quick().fit(table, "verdict").set_threshold(table, 0.02)


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y %H:%M", "%d.%m.%y", "%d-%b-%Y", "%A, %B %d, %Y", "%Y-%m-%dT%H:%MZ", None],
)
def test_dates_are_left_out_however_they_are_spelled(spelling):
    table = unknown_table()
    day = pl.date(2024, 3, 10 + pl.int_range(pl.len()) % 7).cast(pl.Datetime)
    version = pl.format("1.2.1{}", pl.int_range(pl.len()) % 3)
    table = table.with_columns(day=day.dt.to_string(spelling) if spelling else day, version=version)
    report = quick().fit(table, "verdict").report_
    assert report["left_out"]["day"].startswith("a date") and "version" in report["columns"]


def test_a_full_stop_makes_no_class_of_its_own():
    table = unknown_table()
    stray = table.with_columns(
        pl.when(pl.int_range(pl.len()) % 9 == 0).then(pl.col("verdict") + ".").otherwise("verdict")
    )
    assert (
        quick().fit(stray, "verdict").predict(table).tolist() == quick().fit(table, "verdict").predict(table).tolist()
    )


def test_idle_qubits_are_left_out_and_change_no_score():
    table, fixed = unknown_table(), {"bandwidth": 1.0, "C": 1.0}
    narrow, whole = (Detector(model, **fixed).fit(table, "verdict") for model in ("qra-8", "qra-8-1"))
    assert narrow.pipeline_.head.kernel.encoding.n_qubits == narrow.report_["features"] < 8
    np.testing.assert_allclose(narrow.decision_function(table), whole.decision_function(table), atol=5e-3)


def test_a_leak_added_to_a_known_layout(flows):
    report = quick().fit(flows.with_columns(copy=pl.col("attack_cat")).with_row_index("n")).report_
    assert (report["left_out"]["copy"], report["left_out"]["n"]) == ("it restates the label", "a row counter")


def test_a_class_named_benign_is_never_the_attack():
    table = unknown_table().with_columns(pl.col("verdict").replace({"Alarm": "Benign", "Quiet": "bad"}))
    assert quick().fit(table, "verdict").report_["positive"] == "bad"


def test_coded_categories_match_however_they_are_written():
    table = unknown_table().with_columns(code=pl.col("weak").round().abs() / 2)
    detector = quick(categorical=["code"]).fit(table, "verdict")
    written = table.with_columns(code="0" + pl.col("code").cast(pl.String).str.replace(".", ",", literal=True))
    assert detector.score_table(written).equals(detector.score_table(table))


def test_a_column_that_is_mostly_damage_is_still_no_category():
    table = unknown_table()
    with pytest.raises(InputError, match="column 'weak', row 1"):
        quick().fit(table.with_columns(table["weak"].cast(pl.String).scatter(range(400), "#VALUE!")), "verdict")


def test_layouts_invent_no_labels(flows):
    zeek = pl.DataFrame(
        {name: [1, 2, 3] for name in ZEEK_CONN.signature}
        | {"label": ["Benign", "Malicious", "Malicious"], "detailed-label": ["-", "-", "C&C"]}
    )
    assert Target.of(zeek.columns, "detailed-label").labels(zeek).to_list() == ["Benign", "unnamed attack", "C&C"]
    assert "unnamed attack" in read_labels(zeek, zeek["detailed-label"]).classes
    cic = pl.DataFrame({name: [1, 2, 3] for name in CIC_IDS2017.signature} | {"Label": ["Normal", "DDoS", "-"]})
    assert Target.of(cic.columns, None).labels(cic.head(2)).to_list() == ["benign", "attack"]
    with pytest.raises(InputError, match="row 3: the label is missing"):
        Target.of(cic.columns, None).labels(cic)
    with pytest.raises(InputError, match="row of totals"):
        quick().fit(flows.with_columns(flows["label"].clone().scatter(1499, 1020)))


def test_a_flag_may_arrive_as_zero_and_one():
    table = pl.DataFrame({"x": np.random.default_rng(0).random(200), "flag": np.arange(200) % 3 == 0})
    detector = quick().fit(table, (table["x"] + table["flag"] > 1.2).to_numpy())
    assert detector.score_table(table.cast({"flag": pl.Int8})).equals(detector.score_table(table))
