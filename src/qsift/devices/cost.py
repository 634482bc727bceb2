"""What a run on a device would take."""

from dataclasses import dataclass

from qsift.runtime.errors import InputError

# IBM's rules of thumb: loading a job, the pause between shots, and a typical whole shot.
_JOB_SECONDS, _PAUSE_SECONDS, _SHOT_SECONDS = 2.0, 250e-6, 350e-6


@dataclass(frozen=True)
class Cost:
    """Of the circuits that are still to be sent. Depth and gates are those of the deepest, after transpiling."""

    backend: str
    way: str
    rows: int
    circuits: int
    already_paid: int  # further circuits, which the ledger has
    executions: int
    jobs: int
    qubits: int
    depth: int
    two_qubit_gates: int
    seconds: float

    def __str__(self) -> str:
        return f"{self.executions:,} executions in {self.jobs:,} jobs on {self.backend}, about {self.time} of its time"

    @property
    def time(self) -> str:
        unit, name = (
            (3600, "hours") if self.seconds > 5400 else (60, "minutes") if self.seconds > 90 else (1, "seconds")
        )
        return f"{self.seconds / unit:,.1f} {name}"


def device_seconds(jobs: int, executions: int, gate_seconds: float) -> float:
    return jobs * _JOB_SECONDS + executions * max(_SHOT_SECONDS, _PAUSE_SECONDS + gate_seconds)


class OverBudgetError(InputError):
    """Nothing was sent, because it would take more than was allowed. `cost` says how much."""

    def __init__(self, message: str, cost: Cost) -> None:
        super().__init__(message)
        self.cost = cost

    def __reduce__(self) -> tuple:
        return type(self), (str(self), self.cost)


class DeviceError(InputError):
    """A job failed, or did not finish in time. The ledger has all that did."""
