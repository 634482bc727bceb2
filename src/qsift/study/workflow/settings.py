"""A study's settings: checked, filled in, and read from or written to `study.toml`."""

import difflib
import hashlib
import os
import tomllib
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import tomli_w
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from qsift.data.read import split_name
from qsift.data.sources import STDIN
from qsift.interop.importing import SUFFIXES
from qsift.kernels.shots import MAX_SHOTS
from qsift.model.balancing import NAMES, UNDERSAMPLERS
from qsift.model.features import SCALINGS
from qsift.model.names import CONTROL, Model, family, split_prefixes
from qsift.runtime.errors import InputError, TooLargeError, naming
from qsift.study.workflow.criterion import METRICS, RECALL_AT_RATE, Criterion

_FROM_PYTHON = "a table from Python: save it, and name its file here"
_MAX_BYTES = 1 << 20
QUICK = {
    "classical": ["rbf", "boosting"],
    "quantum": ["qra-8"],
    "balances": ["weights", "none", "random"],
    "samplers": ["random", "nearmiss-3"],
    "sizes": [50, 200, 1000],
    "folds": 1,
    "runs": 4,
    "budget": 6,
    "search_rows": 5000,
    "test_rows": 10_000,
    "refit_rows": 50_000,
}


def _as_list(value: Any) -> Any:
    return list(map(_plain, value if isinstance(value, list | tuple | np.ndarray) else [value]))


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if isinstance(value, np.generic) else value


def _one_of(*names: str) -> AfterValidator:
    def check(value: str) -> str:
        if value.lower() not in names:
            raise InputError(f"{value!r} is not one of {', '.join(names)}; did you mean {_nearest(value, names)!r}?")
        return value.lower()

    return AfterValidator(check)


def _of_family(wanted: str, *families: str) -> AfterValidator:
    def check(name: str) -> str:
        if family(name) not in families:
            raise InputError(f"{name!r} is not a {wanted} model")
        return str(Model.of(name))

    return AfterValidator(check)


def _nearest(word: str, names: Any) -> str:
    return difflib.get_close_matches(word.lower().replace("-", "_"), list(names), n=1, cutoff=0)[0]


_LIST = BeforeValidator(_as_list)
_SET = AfterValidator(lambda items: list(dict.fromkeys(items)))
_SOME = Field(min_length=1, max_length=50)
_Column = str | int


class Settings(BaseModel):
    """`docs/study.md` describes each key."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    data: Annotated[list[str], _LIST] = []
    test: Annotated[list[str], _LIST] = []
    out: str | None = None
    sql: str | None = None
    label: _Column | None = None
    positive: str | int | float | bool | None = None
    keep: Annotated[list[_Column], _LIST] = []
    drop: Annotated[list[_Column], _LIST] = []
    categorical: Annotated[list[_Column], _LIST] = []
    group: _Column | None = None
    time: _Column | None = None
    criterion: Annotated[str, AfterValidator(lambda text: Criterion.parse(text).text)] | None = None
    metric: Annotated[str, _one_of(*METRICS)] | None = None
    classical: Annotated[list[Annotated[str, _of_family("classical", "kernel", "trees")]], _LIST, _SET, _SOME] = [
        "rbf",
        "poly",
        "forest",
        "boosting",
    ]
    quantum: Annotated[list[Annotated[str, _of_family("quantum", "quantum")]], _LIST, _SET, _SOME] = [
        "qra-4",
        "qra-8",
        "trained-qra-8",
    ]
    balances: Annotated[list[Annotated[str, _one_of(*NAMES)]], _LIST, _SET, _SOME] = [
        "weights",
        "none",
        "random",
        "nearmiss-3",
        "herding",
        "smote",
    ]
    scalings: Annotated[list[Annotated[str, _one_of(*SCALINGS)]], _LIST, _SET, _SOME] = list(SCALINGS)
    samplers: Annotated[list[Annotated[str, _one_of(*UNDERSAMPLERS)]], _LIST, _SET, _SOME] = [
        "random",
        "nearmiss-3",
        "herding",
    ]
    sizes: Annotated[list[Annotated[int, Field(ge=2, le=10**9)]], _LIST, _SET, _SOME] = [
        25,
        50,
        100,
        300,
        1000,
        3000,
        10_000,
        30_000,
        100_000,
    ]
    folds: Literal[1, 2, 3] = 3
    runs: Annotated[int, Field(ge=3, le=100)] = 6
    budget: Annotated[int, Field(ge=0, le=1000)] = 24
    search_rows: Annotated[int, Field(ge=200)] = 30_000
    test_rows: Annotated[int, Field(ge=200)] = 50_000
    refit_rows: Annotated[int, Field(ge=200)] = 500_000
    shots: Annotated[int, Field(ge=1, le=MAX_SHOTS)] | None = None
    backend: str | None = None
    max_executions: Annotated[int, Field(ge=0)] | None = Field(None, exclude=True)  # consent is for one run
    device_rows: Annotated[int, Field(ge=2, le=1000)] = 50
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    quick: bool = Field(False, exclude=True)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.group is not None and self.time is not None:
            raise InputError("split by group or by time, not both")
        if (self.shots or self.backend) and not any(model.is_fidelity for model in self.quantum_models):
            raise InputError("shots and backend need a fidelity model, such as qra-4, among the quantum ones")
        return self

    @classmethod
    def checked(cls, given: dict[str, Any]) -> Self:
        """The settings for the keys given; `None` counts as not given."""
        given = {key: _plain(value) for key, value in given.items() if value is not None}
        try:
            return cls.model_validate((QUICK if given.get("quick") is True else {}) | given)
        except ValidationError as errors:
            error = errors.errors()[0]
            key = str(error["loc"][0]) if error["loc"] else ""
            if error["type"] == "extra_forbidden":
                message = f"there is no setting {key!r}; did you mean {_nearest(key, cls.model_fields)!r}?"
            elif error["type"] == "value_error":
                message = f"{key}: {error['ctx']['error']}".removeprefix(": ")
            else:
                message = f"{key}: {error['msg'].replace('Input', 'it', 1)}, got {str(error['input'])[:60]!r}"
            raise InputError(message) from None

    @cached_property
    def quantum_models(self) -> list[Model]:
        """Those named, and for each way of training them the control, trained likewise."""
        named = list(map(Model.of, self.quantum))
        return [*named, *dict.fromkeys(model.trained_alike(CONTROL) for model in named)]

    @cached_property
    def classical_models(self) -> list[Model]:
        """Those named. A trained circuit always meets a classical kernel that was trained likewise."""
        named = list(map(Model.of, self.classical))
        objectives = {None, *(model.objective for model in named)}
        rivals = (model.trained_alike("rbf") for model in self.quantum_models if model.objective not in objectives)
        return [*named, *dict.fromkeys(rivals)]

    @property
    def goal(self) -> Criterion | None:
        return Criterion.parse(self.criterion) if self.criterion is not None else None

    @property
    def max_false_alarms(self) -> float | None:
        return self.goal.max_false_alarms if self.goal else None

    @property
    def deciding_metric(self) -> str:
        """A model whose threshold will be moved is judged where it will work."""
        return self.metric or (RECALL_AT_RATE if self.max_false_alarms else "balanced_accuracy")

    def to_toml(self, folder: Path, from_python: Collection[str]) -> bytes:
        """The file that repeats this study from `folder`, once the tables `from_python` have been saved."""
        values = self.model_dump(exclude_none=True) | {"out": "."}
        for key in ("data", "test"):
            files = [_moved(each, Path.cwd(), folder.resolve()) for each in values[key]]
            values[key] = _FROM_PYTHON if key in from_python else files
        values["quantum"] = [_moved_circuit(each, Path.cwd(), folder.resolve()) for each in self.quantum]
        body = tomli_w.dumps(values).encode()
        return _header(body) + b"\n" + body


def _header(body: bytes) -> bytes:
    return f"# Written by qsift ({hashlib.sha256(body).hexdigest()[:8]}). Run it with: qsift study study.toml".encode()


def is_users(path: Path) -> bool:
    """Whether a settings file holds anything that qsift did not write."""
    if not path.exists():
        return False
    first, _, body = path.read_bytes().partition(b"\n")
    return first != _header(body)


def read_settings(path: Path) -> dict[str, Any]:
    """The keys of a settings file, checked. Its paths count from its own folder."""
    if path.stat().st_size > _MAX_BYTES:
        raise TooLargeError(f"{path} is larger than the limit of 1 MiB; is it a settings file?")
    with naming(str(path)):
        try:
            given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (UnicodeDecodeError, tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"it is not TOML in UTF-8 ({error})") from error
        folder = path.absolute().parent
        if "quantum" in given:
            given["quantum"] = [_moved_circuit(each, folder, Path.cwd()) for each in _as_list(given["quantum"])]
        settings = Settings.checked(given)
    moved = {key: [_moved(each, folder, Path.cwd()) for each in getattr(settings, key)] for key in ("data", "test")}
    return given | moved | {"out": _moved(settings.out or "study", folder, Path.cwd())}


def _moved_circuit(name: Any, old: Path, new: Path) -> Any:
    if not isinstance(name, str) or not name.lower().endswith(SUFFIXES):
        return name
    file = split_prefixes(name, old)[-1]
    return name.removesuffix(file) + _moved(file, old, new)


def _moved(argument: str, old: Path, new: Path) -> str:
    """A file argument that counts from `old`, made to count from `new`."""
    name, file = split_name(argument)
    if file != STDIN and not Path(file).expanduser().is_absolute():
        file = os.path.relpath(old.resolve() / file, new)
    return f"{name}={file}" if name else file
