"""Whole studies: what they write, what they may look at, and the report."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from qsift import InputError, Study, StudyResult, load_model, read_table
from qsift.study.workflow import run
from qsift.study.workflow.partition import partition

SMALL = {"classical": ["rbf", "boosting"], "quantum": "qra-3", "quick": True, "budget": 3, "sizes": [20, 100]}
HOSTILE = "<script>alert(1)</script>"


def timeless(results):
    return results.drop("seconds")


@pytest.fixture(scope="module")
def folder(tmp_path_factory, flows, later_flows):
    folder = tmp_path_factory.mktemp("study")
    flows.write_csv(folder / "flows.csv")
    later_flows.write_csv(folder / "later.csv")
    Study(folder / "flows.csv", test=folder / "later.csv", out=folder / "out", **SMALL).run()
    return folder / "out"


def test_the_saved_models_are_the_ones_reported(folder, later_flows):
    result = StudyResult.load(folder)
    finalists, winner = result.summary["finalists"], result.summary["winner"]
    assert winner == max(finalists, key=lambda side: finalists[side]["validation"]["balanced_accuracy"])
    for name, side in (("model", winner), ("classical", "classical"), ("quantum", "quantum")):
        scored = load_model(folder / f"{name}.qsift").evaluate(later_flows)
        assert scored["macro_f1"] == pytest.approx(finalists[side]["test"]["macro_f1"]) and scored["macro_f1"] > 0.7
    assert result.summary["models"]["product"]["family"] == "control"
    assert all(each["decision"] and each["reason"] for each in result.summary["decisions"])
    assert "qra-3" in (folder / "table.tex").read_text()
    assert "<iframe" in result._repr_html_() and "What should I deploy?" in repr(result)


def test_the_resolved_file_repeats_the_study_and_computes_nothing(folder, qsift, tmp_path, monkeypatch):
    before = {name: (folder / name).read_bytes() for name in ("results.csv", "summary.json", "model.qsift")}
    monkeypatch.chdir(tmp_path)
    assert "Computed 0 trials" in qsift("study", folder / "study.toml").err
    assert before == {name: (folder / name).read_bytes() for name in before}


def test_the_test_rows_decide_nothing_and_the_order_of_rows_does_not_matter(folder, flows, later_flows):
    nonsense = later_flows.with_columns(pl.col("label", "attack_cat").shuffle(seed=0))
    ours, other = StudyResult.load(folder), Study(flows.reverse(), test=nonsense, **SMALL).run()
    for key in ("decisions", "winner", "sizes", "balancing"):
        assert ours.summary[key] == other.summary[key]
    assert_frame_equal(ours.model.score_table(later_flows), other.model.score_table(later_flows))
    assert "Nothing: the best model" in repr(other)


def test_with_shuffled_labels_every_model_scores_at_chance(flows):
    # Copies of a row keep one label between them, so a split that let twins through would score well.
    distinct = flows.drop("id", "attack_cat").unique(maintain_order=True).with_columns(pl.col("label").shuffle(seed=1))
    settings = SMALL | {"classical": ["rbf", "poly", "forest", "boosting"]}
    summary = Study(pl.concat([distinct] * 3), "label", **settings).run().summary
    tests = [each["test"] for each in (*summary["models"].values(), *summary["finalists"].values())]
    assert len(tests) == 8 and all(abs(each["balanced_accuracy"] - 0.5) < 0.1 for each in tests)
    assert {each["verdict"] for each in summary["verdicts"]} == {"no difference detectable"}


@pytest.mark.parametrize(
    ("criterion", "status", "stop"),
    [("macro_f1 >= 0.6", 0, "meets the criterion"), ("macro_f1 >= 0.999", 3, "budget")],
)
def test_a_criterion_stops_the_search_or_is_said_first(qsift, folder, tmp_path, criterion, status, stop):
    options = ["--quick", "--classical", "rbf", "--quantum", "qra-2", "--budget", 3, "--criterion", criterion]
    finished = qsift("study", folder.parent / "flows.csv", "--out", tmp_path, *options, status=status)
    assert finished.out.startswith(f"Is the criterion met? {'No' if status else 'Yes'}")
    summary = StudyResult.load(tmp_path).summary
    assert all(stop in each["reason"] for each in summary["decisions"] if each["decision"] == "Stop")


def test_a_recall_at_a_false_alarm_rate_sets_the_threshold(flows, later_flows):
    result = Study(flows, test=later_flows, criterion="recall >= 0.3 at false_alarm_rate 0.1", **SMALL).run()
    scored, claimed = result.model.evaluate(later_flows), result.summary["criterion"]["test"]["scores"]
    assert scored["promised_false_alarm_rate"] == 0.1 and result.criterion_met
    assert claimed == pytest.approx(
        {"recall_at_rate": scored["recall"], "false_alarm_rate": scored["false_alarm_rate"]}
    )


def test_a_split_by_group_or_time_keeps_its_promise(flows):
    table = flows.with_columns(host=pl.col("id") % 31, day=pl.date(2020, 1, 1) + pl.duration(days=pl.col("id") // 5))
    for key, column in (("group", "host"), ("time", "day")):
        other = "day" if key == "group" else "host"
        data = partition(table, None, Study(table, drop=other, **{key: column}).settings)
        trained, tested = data.training.table[column], data.test.table[column]
        assert not set(trained) & set(tested) and column not in data.description["columns"]
        assert key == "group" or trained.max() < tested.min()
        for fit, held in data.pool.folds:
            before, after = data.pool.splitter.units[fit], data.pool.splitter.units[held]
            assert not np.isin(after, before).any() and (key == "group" or before.max() < after.min())
            assert not np.isin(data.pool.rows.groups[held], data.pool.rows.groups[fit]).any()


def test_the_saved_model_uses_no_column_that_gives_the_label_away(flows):
    table = flows.head(500).select("dur", "sbytes", "dbytes", "label").unique(maintain_order=True).sort("label", "dur")
    table = table.with_columns(start=pl.int_range(pl.len()) ** 3, action=pl.col("label").cast(pl.String) + "x")
    held = partition(table, None, Study(table, "label").settings).test.table["start"].head(4).to_list()
    table = table.with_columns(action=pl.when(pl.col("start").is_in(held)).then(pl.lit("1x")).otherwise("action"))
    result = Study(table, "label", **SMALL).run()
    assert result.summary["data"]["columns"] == result.model.report_["columns"]
    assert result.model.report_["left_out"]["start"] == "a row counter"
    study = partition(table, None, Study(table, "label").settings)
    restates = study.training.table.select("action", "label").n_unique() == 2
    assert not (restates and "action" in study.description["columns"])


@pytest.mark.parametrize("width", [1000, 390])
def test_the_report_in_a_browser(folder, open_page, width):
    page = open_page(folder / "report.html", width)
    verdicts = json.loads((folder / "summary.json").read_text())["verdicts"]
    assert page.locator(".overview .verdict").all_inner_texts() == [each["verdict"] for each in verdicts]
    assert page.locator(".answers dd strong").first.bounding_box()["y"] < 400 and page.locator("img").count() >= 8


def test_markup_in_a_class_or_column_name_stays_text(flows, open_page, tmp_path):
    kinds = pl.when(pl.col("label") == 0).then(pl.lit("normal")).when(pl.col("sbytes") > pl.col("sbytes").median())
    table = flows.head(600).select(
        "dur",
        "dbytes",
        pl.col("sbytes").alias("<img src=x>"),
        kind=kinds.then(pl.lit(HOSTILE)).otherwise(pl.lit("$x$")),
    )
    Study(table, "kind", out=tmp_path, **SMALL).run()
    page = open_page(tmp_path / "report.html")
    assert HOSTILE in page.inner_text("body") and page.locator("script, img[src=x]").count() == 0


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("fixtures/study-*")), ids=lambda path: path.name)
def test_studies_of_every_format_version_still_open(path):
    result = StudyResult.load(path)
    assert result.results.height > 20 and "Which balancing?" in result._repr_html_()
    rows = read_table(path / "synthetic-rows.csv")
    expected = result.summary["finalists"][result.summary["winner"]]["test"]["macro_f1"]
    assert result.model.evaluate(rows)["macro_f1"] == pytest.approx(expected)


def test_the_current_version_has_a_fixture():
    assert (Path(__file__).parent / f"fixtures/study-{run.VERSION}").is_dir()


def test_too_few_rows_and_an_unfinished_folder_are_named(flows, tmp_path):
    with pytest.raises(InputError, match="too few rows"):
        Study(flows.group_by("label", maintain_order=True).head(3), "label").run()
    with pytest.raises(InputError, match="no finished study"):
        StudyResult.load(tmp_path)
