"""A study from Python, and its result."""

import html
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import polars as pl

from qsift.data.fetch import describe_sources
from qsift.data.read import files_of, read_arguments
from qsift.devices.backends import Backend
from qsift.model.columns import as_table
from qsift.model.detector import Detector, load_model
from qsift.report.study import study_files, study_page
from qsift.report.study_answers import answers
from qsift.runtime.errors import InputError
from qsift.runtime.extras import require_extra
from qsift.runtime.files import PathLike, check_output, write_all
from qsift.runtime.progress import progress
from qsift.study.runner import Execute, Runner, on_threads
from qsift.study.store import open_store
from qsift.study.workflow.partition import partition
from qsift.study.workflow.run import FORMAT, VERSION, run_study
from qsift.study.workflow.settings import QUICK, Settings, is_users, read_settings

_SIDES = ("classical", "quantum")


@dataclass(frozen=True, repr=False)
class StudyResult:
    """What a study found. A notebook shows it as the report.

    Attributes
    ----------
    summary : dict
        The content of `summary.json`.
    results : polars.DataFrame
        The content of `results.csv`.
    classical, quantum : Detector
        The best of each paradigm; `model` is the winner.
    computed, reused : int
        The trials that this run computed, and those that it found in its folder.
    """

    summary: dict[str, Any]
    results: pl.DataFrame
    classical: Detector
    quantum: Detector
    computed: int = 0
    reused: int = 0

    @property
    def model(self) -> Detector:
        return getattr(self, self.summary["winner"])

    @property
    def criterion_met(self) -> bool | None:
        """On both validation and test rows; `None` if there was no criterion."""
        return self.summary["criterion"] and self.summary["criterion"]["met"]

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """The result of a finished study."""
        path = Path(folder, "summary.json")
        try:
            summary = json.loads(path.read_bytes())
            is_study, version = summary["format"] == FORMAT, int(summary["version"])
        except (FileNotFoundError, LookupError, TypeError, ValueError):
            is_study = False
        if not is_study:
            raise InputError(f"{folder} holds no finished study; run qsift study with it as --out")
        if version > VERSION:
            raise InputError(f"{path} has format version {version}, and this qsift reads {VERSION}; upgrade qsift")
        results = pl.read_csv(Path(folder, "results.csv").read_bytes(), infer_schema_length=None)
        return cls(summary, results, *(load_model(Path(folder, f"{side}.qsift")) for side in _SIDES))

    def __repr__(self) -> str:
        return "\n".join(f"{answer.question} {' '.join(answer.lines)}" for answer in answers(self.summary))

    def _repr_html_(self) -> str:
        page = html.escape(study_page(self.summary).decode())  # a frame keeps the page's style from the notebook's
        return f'<iframe title="qsift study" sandbox srcdoc="{page}" style="width:100%;height:48rem;border:0"></iframe>'


class Study:
    """Which balancing, how many rows, does a quantum kernel help, and what should be deployed?

    Parameters
    ----------
    data : frame, path or list of paths
    label : str or int, optional
        The label's column. A known layout needs none.
    test : frame, path or list of paths, optional
        By default a fifth of `data` is held out.
    out : path, optional
        The folder for the report, the models and the trials, from which an interrupted study resumes.
    **settings
        The other keys of `study.toml`, such as `criterion="macro_f1 >= 0.85"` or `quick=True`.

    Examples
    --------
    >>> from qsift import synthetic_flows
    >>> study = Study(synthetic_flows(600), "label", classical="rbf", quantum="qra-2", quick=True)
    >>> result = study.run()
    >>> result.model.score_table(synthetic_flows(5, seed=1)).height
    5
    """

    def __init__(
        self, data: Any = None, label: str | int | None = None, *, test: Any = None, out: Any = None, **settings: Any
    ) -> None:
        given = {"data": data, "test": test}
        self._frames = {key: as_table(value) for key, value in given.items() if not _names_files(value)}
        files = {key: value for key, value in given.items() if key not in self._frames}
        self.settings = Settings.checked({**files, "label": label, "out": out, **settings})
        if "data" not in self._frames and not self.settings.data:
            raise InputError('a study needs a table; name its file, in study.toml as data = "flows.csv"')
        if self._frames and self.settings.sql:
            raise InputError("sql applies to files; query the frame before passing it")

    @classmethod
    def from_file(cls, path: PathLike, **overrides: Any) -> Self:
        """The study of a `study.toml`."""
        given = read_settings(Path(path))
        if overrides.get("quick"):  # a resolved file spells out every key, which would leave it nothing to change
            given = {key: value for key, value in given.items() if key not in QUICK}
        return cls(**given | {key: value for key, value in overrides.items() if value is not None})

    def run(self, verbose: bool | None = None, synthetic: bool = False, scheduler: Any = None) -> StudyResult:
        """Run the study, or what is left of it.

        `synthetic` marks every output as made from generated data. With a Dask `scheduler`, given as its address
        or as a `Client`, the trials run on that cluster.
        """
        if scheduler is None:
            return self._run(verbose, synthetic, on_threads)
        require_extra("cluster", "distributed")
        from qsift.study.cluster import on_cluster

        with on_cluster(scheduler) as execute:
            return self._run(verbose, synthetic, execute)

    def _run(self, verbose: bool | None, synthetic: bool, execute: Execute) -> StudyResult:
        settings, folder = self.settings, None if self.settings.out is None else Path(self.settings.out)
        files = {key: files_of(names) if (names := getattr(settings, key)) else [] for key in ("data", "test")}
        if folder is not None:
            check_output(folder / "results.csv", files["data"] + files["test"])
        if settings.backend is not None:
            Backend(settings.backend)  # a wrong name is reported before the search
        table, test = (self._table(key) for key in files)
        assert table is not None
        data = partition(table, test, settings)
        sources = {key: describe_sources(names) for key, names in files.items()}
        with open_store(folder) as store:
            with progress("Study", show=verbose) as bar:
                found = run_study(data, settings, runner := Runner(store, bar, execute))
            for model in found.models.values():
                model.report_ |= {
                    "sources": sources["data"],
                    "sql": settings.sql,
                    "left_out": data.description["left_out"],
                }
            summary = found.summary | {"sources": sources, "synthetic": synthetic}
            result = StudyResult(summary, found.results, **found.models, computed=runner.computed, reused=runner.reused)
            if folder is not None:
                self._write(result, folder)
        return result

    def _table(self, key: str) -> pl.DataFrame | None:
        files = getattr(self.settings, key)
        table = read_arguments(files, self.settings.sql) if files else self._frames.get(key)
        if table is not None and not table.height:
            raise InputError(f"{key} has no rows")
        return table

    def _write(self, result: StudyResult, folder: Path) -> None:
        models = {f"{side}.qsift": getattr(result, side).to_bytes() for side in _SIDES}
        models["model.qsift"] = models[f"{result.summary['winner']}.qsift"]
        name = "study.resolved.toml" if is_users(folder / "study.toml") else "study.toml"
        resolved = {name: self.settings.to_toml(folder, self._frames)}
        write_all(folder, study_files(result.summary, result.results) | models | resolved)


def _names_files(value: Any) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return value is None or (not isinstance(value, Mapping) and all(isinstance(i, str | os.PathLike) for i in items))
