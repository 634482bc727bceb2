"""`qsift inspect`."""

from qsift.cli import tables
from qsift.cli.common import Json, show


def inspect(
    files: tables.Files,
    label: tables.Label = None,
    sql: tables.Sql = None,
    keep: tables.Keep = None,
    drop: tables.Drop = None,
    categorical: tables.Categorical = None,
    as_json: Json = False,
) -> None:
    """Describe a table: classes, columns, repeats, and what would be left out."""
    from qsift.data.read import read_arguments
    from qsift.model.inspection import inspect_table
    from qsift.model.screening import Choices
    from qsift.report.detector_text import inspection_text

    table = read_arguments(files, sql)
    choices = Choices(*(tables.column_list(names, table.columns) for names in (keep, drop, categorical)))
    show(inspect_table(table, label, choices), as_json, inspection_text)
