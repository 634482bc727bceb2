import numpy as np
import polars as pl
import pytest

from qsift import InputError, Study
from qsift.data.split import tempered
from qsift.data.times import time_ranks
from qsift.study.workflow.criterion import Criterion


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("budjet = 3", "no setting 'budjet'; did you mean 'budget'"),
        ("budget = 'many'", "budget: it should be a valid integer"),
        ("balances = ['smot']", "balances: .*did you mean 'smote'"),
        ("quantum = 'rbf'", "quantum: 'rbf' is not a quantum model"),
        ("criterion = 'macro_f2 >= 0.8'", "criterion: "),
        ("criterion = 'recal >= 0.8'", "did you mean 'recall'"),
        ("criterion = 'f1 >= 85'", "write 0.85 or 85%"),
        ("criterion = 'f1 <= 0.5'", "asks for a worse model"),
        ("criterion = 'recall >= 0.9 at false_alarm_rate 0'", "between 0 and 1"),
        ("group = 'a'\ntime = 'b'", "not both"),
        ("seed = ", "not TOML"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, line, message):
    (tmp_path / "study.toml").write_text(f"data = 'flows.csv'\n{line}")
    with pytest.raises(InputError, match=f"study.toml: .*{message}"):
        Study.from_file(tmp_path / "study.toml")


def test_a_settings_file_of_the_users_is_never_replaced(flows, tmp_path):
    flows.head(300).write_csv(tmp_path / "flows.csv")
    own = "data = 'flows.csv'\nout = '.'\nquick = true\nclassical = 'rbf'\nquantum = 'qra-2'\nbudget = 0\n"
    (tmp_path / "study.toml").write_text(own)
    Study.from_file(tmp_path / "study.toml").run()
    assert (tmp_path / "study.toml").read_text() == own
    assert Study.from_file(tmp_path / "study.resolved.toml").run().computed == 0
    assert Study.from_file(tmp_path / "study.resolved.toml", quick=True).settings.budget == 6
    edited = (tmp_path / "study.resolved.toml").read_text() + "# mine\n"
    (tmp_path / "study.toml").write_text(edited)
    Study.from_file(tmp_path / "study.toml").run()
    assert (tmp_path / "study.toml").read_text() == edited


@pytest.mark.parametrize("text", ["macro_f1 >= 0.85", "Macro-F1≥85%", "macro f1 .85"])
def test_spellings_of_a_criterion(text):
    assert Criterion.parse(text).conditions == (("macro_f1", ">=", 0.85),)


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M", "%b %d %Y %H:%M", "%s"]
)
def test_any_spelling_of_dates_gives_the_same_order(spelling):
    moments = pl.Series("t", np.random.default_rng(0).integers(10**6, size=200) * 60_000).cast(pl.Datetime("ms"))
    written = moments.dt.strftime(spelling)
    assert np.array_equal(time_ranks(written.cast(pl.Int64) if spelling == "%s" else written), time_ranks(moments))


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["01/02/2020", "02/01/2020"], "day or the month first"), (["2020-01-01", "soon"], "row 2: 'soon' is not a time")],
)
def test_dates_that_give_no_order_are_named(cells, message):
    with pytest.raises(InputError, match=message):
        time_ranks(pl.Series("t", cells))


def test_a_flood_of_one_row_is_tempered():
    groups = np.r_[np.zeros(5000, int), np.arange(1, 1001), 1, 1]
    copies = np.bincount(groups[tempered(groups, np.zeros_like(groups))])
    assert copies[0] == 10 and copies[1] == 3 and len(copies) == 1001
