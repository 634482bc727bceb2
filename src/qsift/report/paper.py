"""The paper's result as files and as terminal text."""

from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text

from qsift.report.figures import figure_files
from qsift.report.html import page
from qsift.report.paper_figures import paper_figures
from qsift.report.text import change, span, to_json
from qsift.runtime.files import PathLike, write_all
from qsift.study.paper.run import PaperResult

_COLOURS = {"holds": "green", "contradicted": "red", "inconclusive": "yellow"}


def write_paper(result: PaperResult, folder: PathLike) -> None:
    """Write `results.csv`, `summary.json`, `report.html` and `figures/`."""
    figures = paper_figures(result.summary)
    files = {
        "results.csv": result.results.write_csv(float_precision=6).encode(),
        "summary.json": to_json(result.summary).encode(),
        "report.html": page("paper.html", figures=figures, **result.summary),
    }
    write_all(folder, files | figure_files(figures))


def verdicts_for_terminal(summary: dict[str, Any]) -> Group:
    """Each claim with its verdict and effects."""
    train, test = summary["train"], summary["test"]
    source = f"Trained on {train['name']} ({train['rows']:,} rows), tested on {test['name']} ({test['rows']:,})."
    parts: list[Text | Table] = [Text(source)]
    if summary["synthetic"]:
        parts.append(Text("The data is synthetic: these verdicts say nothing about the paper.", "bold"))
    for number, claim in enumerate(summary["claims"], start=1):
        heading = Text.assemble(
            f"\n{number}. {claim['statement']}\n   Direction: ",
            (claim["verdict"], f"bold {_COLOURS[claim['verdict']]}"),
        )
        if size := claim["size_verdict"]:
            heading.append_tokens([(". Size: ", None), (size, f"bold {_COLOURS[size]}")])
        heading.append(f"\n   (column order alone moves an effect by up to {claim['column_order_shift']:.1%})", "dim")
        effects = Table.grid(padding=(0, 1))
        for effect in claim["effects"]:
            effects.add_row(
                "  ",
                f"{effect['label']:<39}",
                f"{change(effect['value']):>7}",
                f"({span(effect['low'], effect['high'])})",
            )
        parts += [heading, effects]
    return Group(*parts, Text("\nEffects are relative changes in F1, with 95% intervals."))
