"""A study's findings in plain words, for the terminal and the report alike."""

from typing import NamedTuple

from qsift.report.detector_text import SCORE_NAMES
from qsift.report.text import Summary, percent, score
from qsift.study.workflow.candidate import Candidate
from qsift.study.workflow.contest import NO_DIFFERENCE
from qsift.study.workflow.criterion import RECALL_AT_RATE

_RIVALS = {
    "kernel": "the best classical kernel",
    "entanglement": "the unentangled control",
    "overall": "the best classical model",
}


class Answer(NamedTuple):
    question: str
    lines: list[str]  # the first is the answer itself
    warning: bool = False


def metric_name(metric: str) -> str:
    """As it stands within a sentence."""
    name = "Recall at the false-alarm rate" if metric == RECALL_AT_RATE else SCORE_NAMES[metric]
    return name[0].lower() + name[1:] if name[1].islower() else name


def points(value: float | None) -> str:
    """A difference of scores in hundredths, with its sign."""
    return "n/a" if value is None else f"{100 * value:+.1f}".replace("-", "\N{MINUS SIGN}")


def match_name(verdict: Summary) -> str:
    rows = f"{verdict['per_class']} rows a class" if verdict["per_class"] else "all rows"
    return f"{verdict['quantum']} against {verdict['rival']}, {_RIVALS[verdict['question']]}, on {rows}"


def verdict_words(verdict: Summary) -> str:
    if verdict["low"] is None:
        return "too few test rows to judge"
    if verdict["verdict"] != NO_DIFFERENCE:
        gaps = sorted(abs(100 * verdict[key]) for key in ("low", "value", "high"))
        return f"{verdict['verdict']} by {gaps[1]:.1f} points ({gaps[0]:.1f} to {gaps[2]:.1f})"
    gain, loss = 100 * verdict["high"], abs(100 * verdict["low"])
    return f"{NO_DIFFERENCE}; a gain of up to {gain:.1f} points or a loss of up to {loss:.1f} could have hidden"


def answers(summary: Summary) -> list[Answer]:
    """The criterion, if there is one, and then the four questions."""
    found = [_deploy(summary), _quantum(summary), _balancing(summary), _rows(summary)]
    return [_criterion(summary["criterion"]), *found] if summary["criterion"] else found


def _criterion(criterion: Summary) -> Answer:
    def side(name: str) -> str:
        scores = ", ".join(f"{metric_name(key)} {score(value)}" for key, value in criterion[name]["scores"].items())
        return f"On {name} rows it is {'met' if criterion[name]['met'] else 'not met'}: {scores}."

    first = f"{'Yes' if criterion['met'] else 'No'}: {criterion['text']} is {'met' if criterion['met'] else 'NOT met'}."
    return Answer("Is the criterion met?", [first, side("validation"), side("test")], not criterion["met"])


def _deploy(summary: Summary) -> Answer:
    winner, metric = summary["finalists"][summary["winner"]], summary["metric"]
    other = summary["finalists"]["quantum" if summary["winner"] == "classical" else "classical"]
    test = winner["test"]
    alarms = "" if test["false_alarm_rate"] is None else f", false alarms {percent(test['false_alarm_rate'])}"
    lines = [
        f"{winner['description']}.",
        f"On {test['rows']:,} test rows: macro-F1 {score(test['macro_f1'])} (a constant guess: "
        f"{score(test['constant_guess']['macro_f1'])}){alarms}. "
        f"{other['model']} has {score(other['test']['macro_f1'])}.",
        f"Chosen by {metric_name(metric)} on validation rows: {score(winner['validation'][metric])} against "
        f"{score(other['validation'][metric])}.",
    ]
    matrix = test["confusion_matrix"]
    if absent := [str(name) for name, row in zip(matrix["classes"], matrix["rows"], strict=True) if not any(row)]:
        lines.append(f"No test row is {' or '.join(absent)}. If such a class is ever predicted, its F1 counts as zero.")
    low = test["intervals"]["balanced_accuracy"][0]
    n_classes = sum(map(any, test["confusion_matrix"]["rows"]))
    if at_chance := n_classes > 1 and low <= 1 / n_classes:
        lines[0] = f"Nothing: the best model, {winner['description']}, does not beat chance on the test rows."
    return Answer("What should I deploy?", lines, at_chance)


def _quantum(summary: Summary) -> Answer:
    verdicts = summary["verdicts"]
    wins = [each for each in verdicts if each["verdict"] == "better" and each["question"] != "entanglement"]
    (overall,) = (each for each in verdicts if each["question"] == "overall")
    if overall in wins:
        first = "Yes: it beats the best classical model."
    elif wins:
        where = " and ".join(f"{each['per_class']} rows a class" if each["per_class"] else "all rows" for each in wins)
        first = f"In part: it beats the best classical kernel on {where}, but not the best classical model."
    else:
        first = f"No: {overall['rival']} is better." if overall["verdict"] == "worse" else "No gain can be detected."
    shown = [each for each in verdicts if not each["per_class"] or each["verdict"] != NO_DIFFERENCE]
    lines = [first, *(f"{match_name(each)}: {verdict_words(each)}." for each in shown)]
    if not any(each["question"] == "entanglement" for each in verdicts):
        lines.append("On so few features no circuit here entangles its qubits; to test that, try fewer qubits.")
    return Answer("Does a quantum kernel help?", lines)


def _balancing(summary: Summary) -> Answer:
    setting = Candidate(**summary["finalists"][summary["winner"]]["setting"])
    tried = sorted(summary["balancing"][setting.model].items(), key=lambda item: -item[1])
    scores = ", ".join(f"{name} {score(value)}" for name, value in tried)
    first = setting.balancing[0].upper() + setting.balancing[1:]
    return Answer(
        "Which balancing?", [f"{first}.", f"Validation {metric_name(summary['metric'])} of {setting.model}: {scores}."]
    )


def _rows(summary: Summary) -> Answer:
    model = summary["finalists"][summary["winner"]]["model"]
    sizes, ratio = summary["sizes"]["models"][model], summary["sizes"]["ratios"][model]["best"]
    best, enough = sizes["best"], sizes["smallest_enough"]
    if enough:
        first = f"{enough['per_class']:,} a class ({enough['sampler']}) bring {model} within a point of its best size."
    else:
        first = f"All of them: no balanced sample brings {model} within a point of that."
    detail = (
        f"The best size is {best['per_class']:,} a class ({best['sampler']}, {score(best['value'])}); "
        f"all rows give {score(sizes['all_rows'])}. At {ratio['per_class']:,} a class, the best ratio of the "
        f"largest class to the rest is {ratio['class_ratio']:g} to 1."
    )
    return Answer("How many rows?", [first, detail])


def shots_answer(summary: Summary) -> Answer:
    """For a study with shots or a backend."""
    found, name = summary["shots"], metric_name(summary["metric"])
    (runs,) = (point["folds"] for point in found["curves"]["shots"] if point["at"] == found["shots"])
    lines = [
        f"With {found['shots']:,} shots, {name} is {score(sum(runs) / len(runs))}, against {score(found['exact'])}.",
        f"That is {found['model']} on {found['rows']:,} distinct test rows, as many of each class.",
    ]
    if device := found["backend"]:
        lines.append(
            f"On {device['name']} and {device['rows']} test rows it is {score(device['score'])}, against "
            f"{score(device['simulated'])} with simulated shots and {score(device['exact'])} exactly."
        )
    return Answer("What do shots cost?", lines)


def hybrid_words(hybrid: Summary) -> str:
    """The outcome of the replayed campaign."""
    if hybrid["crossover"] is None:
        return (
            f"There is no crossover: within {hybrid['rows']:,} labelled rows, {hybrid['classical']} never proved "
            f"better than {hybrid['quantum']}."
        )
    back = " It later switched back." * (hybrid["history"][-1]["active"] == "quantum")
    return (
        f"The crossover is at {hybrid['crossover']:,} labelled rows: by then {hybrid['classical']} had proved better "
        f"than {hybrid['quantum']}, and the hybrid switched to it.{back}"
    )
