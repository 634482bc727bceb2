"""Inspection, training and evaluation as terminal text."""

import re
from collections.abc import Iterable

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from qsift.report.text import Summary, percent, score, span

SCORE_NAMES = {
    "macro_f1": "Macro-F1",
    "false_alarm_rate": "False alarms",
    "balanced_accuracy": "Balanced accuracy",
    "recall": "Recall",
    "precision": "Precision",
    "f1": "F1",
    "accuracy": "Accuracy",
    "mcc": "MCC",
    "roc_auc": "ROC-AUC",
    "pr_auc": "PR-AUC",
}

DIAGNOSTIC_NAMES = {
    "alignment": "Alignment",
    "effective_rank": "Effective rank",
    "mean": "Mean entry",
    "spread": "Spread",
    "geometric_difference": "Geometric difference",
    "shots": "Shots",
}


def diagnostic(value: float | None) -> str:
    return "" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3g}"


def inert(value: object) -> Text:
    """A user's text can hold neither markup nor terminal escapes."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", str(value)))


def _table(headings: Iterable[object], rows: Iterable[Iterable[object]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for place, heading in enumerate(headings):
        table.add_column(inert(heading), justify="right" if place else "left", overflow="fold")
    for row in rows:
        table.add_row(*(inert(f"{cell:,}" if type(cell) is int else cell) for cell in row))
    return table


def _group(parts: Iterable[RenderableType | None]) -> Group:
    return Group(*(inert(part) if isinstance(part, str) else part for part in parts if part))


def score_rows(scores: Summary) -> list[tuple[str, str, str, str]]:
    """Name, value, interval and the constant guess's value, with macro-F1 and false alarms first."""
    rows = []
    for key, name in SCORE_NAMES.items():
        spell = percent if key == "false_alarm_rate" else score
        guess, (low, high) = scores["constant_guess"].get(key), scores["intervals"][key]
        if spell(scores[key]) != "n/a":
            rows.append(
                (
                    name,
                    spell(scores[key]),
                    span(low, high, spell),
                    "" if guess is None else spell(guess),
                )
            )
    return rows


def _scores(scores: Summary, most: int) -> Table:
    return _table(
        ["", "Model", "95% interval", f"Always {scores['constant_guess']['class']}"],
        score_rows(scores)[:most],
    )


def screening_lines(summary: Summary) -> list[str]:
    """The columns left out, and those that may be leaks."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in summary["left_out"].items():
        by_reason.setdefault(reason, []).append(name)
    lines = [f"  {', '.join(names)} ({reason})" for reason, names in by_reason.items()]
    lines[:0] = ["Left out (--keep overrides):"] if lines else []
    if strong := summary.get("strong_columns"):
        named = ", ".join(f"{name} ({value:.2f})" for name, value in strong.items())
        lines.append(
            f"Kept, but each alone nearly separates the classes (balanced accuracy); --drop any that is a leak: {named}"
        )
    return lines


def _shape(summary: Summary) -> str:
    layout = f"{summary['layout']} layout" if summary["layout"] else "No known layout"
    return f"{layout}; {summary['rows']:,} rows, {summary['distinct_rows']:,} distinct on the feature columns."


def inspection_text(summary: Summary) -> Group:
    """What `qsift inspect` prints."""
    parts: list[RenderableType] = [_shape(summary)]
    if summary["label"] is None:
        parts.append("No label is known; name one with --label to see the classes.")
    else:
        classes, conflicts = summary["classes"], summary["conflicting_labels"]
        rows = ((str(c["class"]), c["rows"], percent(c["rows"] / summary["rows"]), c["distinct_rows"]) for c in classes)
        parts += [
            _table([f"Class ({summary['label']})", "Rows", "Share", "Distinct"], rows),
            f"Imbalance: {summary['imbalance']:,.1f} to 1."
            if len(classes) > 1
            else "Only one class: training needs two.",
            f"Conflicting labels: {conflicts['distinct_rows']:,} distinct rows "
            f"({conflicts['rows']:,} in all) have more than one.",
        ]
    keys = ("name", "type", "use", "missing", "infinite", "values")
    parts.append(
        _table(
            ["Column", *map(str.capitalize, keys[1:])],
            ([column[key] for key in keys] for column in summary["columns"]),
        )
    )
    return _group([*parts, *screening_lines(summary)])


def _estimated(how: Summary) -> str:
    device = f" on {how['backend']}, where {percent(how['survival'])} of the circuits ran without error"
    simulated = " The scores below are from simulated shots." * bool(how["backend"])
    return f"The kernel was estimated with {how['shots']:,} shots{device * bool(how['backend'])}.{simulated}"


def _diagnostics(found: Summary) -> Table:
    rows = [(name, diagnostic(found[key])) for key, name in DIAGNOSTIC_NAMES.items() if found[key] is not None]
    rows += [(f"Spread on {each['qubits']} qubits", diagnostic(each["spread"])) for each in found["concentration"]]
    return _table([f"The kernel, on {found['rows']} rows", ""], rows)


def training_text(report: Summary) -> Group:
    """What `qsift train` prints."""
    classes = ", ".join(f"{name} ({rows:,})" for name, rows in report["classes"].items())
    positive = "" if report["positive"] is None else f"; positive: {report['positive']}"
    tuning, validation = report["tuning"], report["validation"]
    settings = f", bandwidth {tuning['bandwidth']:g}, C = {tuning['C']:g}" if tuning else ""
    parts: list[RenderableType | None] = [
        _shape(report),
        f"Label {report['label']}: {classes}{positive}.",
        *screening_lines(report),
        report["not_selected"] and f"Not among the features selected: {', '.join(report['not_selected'])}",
        f"\nModel: {report['model']} on {report['features']} features{settings}; "
        f"fitted on {report['fitted_rows']:,} rows.",
        report.get("estimated") and _estimated(report["estimated"]),
        _diagnostics(report["diagnostics"]) if "diagnostics" in report else None,
        promise_text(report),
    ]
    if validation:
        parts += [
            f"Scores on {validation['rows']:,} distinct rows held out from tuning and from a first fit:",
            _scores(validation, most=5),
            "Later traffic usually scores lower; measure it with qsift evaluate.",
        ]
    if skipped := report["not_validated"]:
        parts.append(
            f"Not validated (too few distinct rows to split; trained on whole): {', '.join(map(str, skipped))}"
        )
    return _group(parts)


def promise_text(report: Summary) -> str:
    """The certified threshold, if there is one."""
    promise = report["promise"]
    return promise and (
        f"Threshold {report['threshold']:.4g}: at most {percent(promise['max_false_alarms'])} false alarms, with 95% "
        f"confidence, on traffic like the {promise['benign_rows']:,} distinct benign rows that set it."
    )


def novelty_text(novelty: Summary) -> str:
    """The share of rows unlike the training data, with a warning once it is more than chance explains."""
    line = f"{percent(novelty['share'])} of the rows are unlike the training data"
    if novelty["columns"]:
        line += " (new or out-of-range values in " + ", ".join(map(repr, list(novelty["columns"])[:3])) + ")"
    return line + (". Warning: the model's scores on such data are unreliable." if novelty["share"] > 0.1 else ".")


def evaluation_notes(summary: Summary) -> list[str]:
    """What the headline scores do not show."""
    notes = []
    if (promised := summary["promised_false_alarm_rate"]) is not None:
        advice = (
            " Reset the threshold on this network's benign traffic with qsift threshold."
            if (summary["false_alarm_rate"] or 0) > promised
            else ""
        )
        notes.append(
            f"False alarms: at most {percent(promised)} promised, "
            f"{percent(summary['false_alarm_rate'])} measured.{advice}"
        )
    if (precision := percent(summary["at_attack_rate"]["precision"])) != "n/a":
        notes.append(
            f"Were {percent(summary['at_attack_rate']['attack_rate'])} of the traffic attacks, "
            f"{precision} of the alerts would be real."
        )
    n_seen = summary["seen_in_training"]
    seen = f"{n_seen:,} of these rows ({percent(n_seen / summary['rows'])}) were seen in training."
    if n_seen:
        seen += f" Without them: {_headline(rest)}." if (rest := summary["without_seen_rows"]) else " This is no test."
    distinct = summary["distinct_rows"]
    repeats = [f"Counting the {distinct['rows']:,} distinct rows once each: {_headline(distinct)}."] * (
        distinct["rows"] < summary["rows"]
    )
    return [*notes, seen, *repeats, novelty_text(summary["unlike_training"])]


def _headline(scores: Summary) -> str:
    return f"macro-F1 {score(scores['macro_f1'])}, false alarms {percent(scores['false_alarm_rate'])}"


def evaluation_text(summary: Summary) -> Group:
    """What `qsift evaluate` prints."""
    positive = (
        "precision, recall and F1 are means over the classes"
        if summary["positive"] is None
        else f"the positive class is {summary['positive']}"
    )
    classes, counts = summary["confusion_matrix"]["classes"], summary["confusion_matrix"]["rows"]
    recalls = ((name, each["rows"], percent(each["recall"])) for name, each in summary["recall_by_category"].items())
    confusion = _table(
        ["True \\ predicted", *classes],
        ([str(name), *row] for name, row in zip(classes, counts, strict=True)),
    )
    return _group(
        [
            f"{summary['rows']:,} rows; {positive}.",
            _scores(summary, most=len(SCORE_NAMES)),
            *evaluation_notes(summary),
            confusion if len(classes) <= 5 else None,
            _table(["Category", "Rows", "Recall"], recalls),
        ]
    )
