"""All that depends on the kind of backend: how to reach it, whether it costs money, and how to find a job again."""

import difflib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from qsift.devices.cost import DeviceError
from qsift.runtime.errors import InputError
from qsift.runtime.extras import require_extra
from qsift.runtime.fingerprint import fingerprint

Submit = Callable[[list, int, str], Any]  # from circuits with their values, the shots and a tag, to a job
_SIMULATORS = ("AerBackend", "FakeBackendV2", "GenericBackendV2", "BasicSimulator")


def name_of(given: Any) -> str:
    """What a model file keeps of a backend or sampler."""
    named = _backend_of(given) or given
    return given if isinstance(given, str) else str(getattr(named, "name", type(_innermost(named)).__name__))


def _innermost(sampler: Any) -> Any:
    """The sampler inside a caller's wrapper."""
    inner = [each for each in getattr(sampler, "__dict__", {}).values() if _is_a(each, "BaseSamplerV2")]
    return inner[0] if len(inner) == 1 else sampler


def _backend_of(given: Any) -> Any:
    if _is_a(given, "BackendV2"):
        return given
    holders = (given, _innermost(given))  # Aer's sampler has no public backend
    backend = next(
        filter(None, (getattr(each, name, None) for each in holders for name in ("backend", "_backend"))), None
    )
    return backend() if callable(backend) else backend


def _is_a(value: Any, *names: str) -> bool:
    """By name, because importing a provider only to rule it out takes seconds."""
    return any(kind.__name__ in names for kind in type(value).__mro__)


def _named(name: str) -> Any:
    from qiskit.exceptions import QiskitError

    if not name.strip():  # IBM's service would answer with any device
        raise InputError("the backend's name is empty; name one, such as aer or fake_manila")
    if name == "aer":
        from qiskit_aer import AerSimulator

        return AerSimulator()
    from qiskit_ibm_runtime import QiskitRuntimeService, fake_provider

    if name.startswith("fake"):
        fakes = {getattr(kind, "backend_name", ""): kind for kind in vars(fake_provider).values()}
        if name not in fakes:
            nearest = difflib.get_close_matches(name, fakes, n=1, cutoff=0)[0]
            raise InputError(f"there is no backend {name!r}; did you mean {nearest!r}?")
        return fakes[name]()
    try:
        return QiskitRuntimeService().backend(name)
    except QiskitError as error:  # its text may quote the account
        raise InputError(
            f"cannot open the backend {name!r} with your saved IBM account ({type(error).__name__}); save one with "
            "QiskitRuntimeService.save_account, check the name, or choose aer or a fake one such as fake_manila"
        ) from None


class Backend:
    """A backend's name, a `BackendV2`, or a caller's V2 sampler."""

    def __init__(self, given: Any) -> None:
        require_extra("qiskit", "qiskit", "qiskit_aer", "qiskit_ibm_runtime")
        given = _named(given.lower()) if isinstance(given, str) else given
        if not hasattr(given, "run"):
            raise InputError(f"backend must be a name, a Qiskit backend or a V2 sampler, got {type(given).__name__}")
        self._sampler = None if _is_a(given, "BackendV2") else given
        self._backend, self.name = _backend_of(given), name_of(given)
        self.is_real = self._backend is not None and not _is_a(self._backend, *_SIMULATORS)
        self.service = getattr(self._backend, "service", None) if self.is_real else None

    @property
    def identity(self) -> str:
        """Simulators of one name differ in their noise."""
        noise = self._noise_model
        errors = [{**each, "id": None} for each in noise.to_dict(serializable=True)["errors"]] if noise else []
        kind = type(self._backend or _innermost(self._sampler))
        return fingerprint(self.name, [] if self.is_real else [kind.__qualname__, errors, self._stated_errors])

    @property
    def _noise_model(self) -> Any:
        for_each_run = getattr(getattr(_innermost(self._sampler), "options", None), "run_options", None) or {}
        return for_each_run.get("noise_model") or getattr(getattr(self._backend, "options", None), "noise_model", None)

    @cached_property
    def _stated_errors(self) -> list:
        target = self.target or {}
        return sorted(str((gate, on, each.error)) for gate in target for on, each in target[gate].items() if each)

    @cached_property
    def target(self) -> Any:
        return getattr(self._backend, "target", None)

    def transpile(self, circuit: Any) -> Any:
        """To native gates on connected qubits."""
        from qiskit import generate_preset_pass_manager

        if self.target is None:
            return circuit
        if circuit.num_qubits > (available := self.target.num_qubits or circuit.num_qubits):
            raise InputError(f"the circuit has {circuit.num_qubits} qubits, and {self.name} has {available}")
        return generate_preset_pass_manager(2, target=self.target, seed_transpiler=0).run(circuit)

    def survival(self, transpiled: Any) -> float:
        """The chance of no error, by the backend's own figures."""
        chance = 1.0
        for each in transpiled.data if self.target else ():
            on = tuple(transpiled.find_bit(qubit).index for qubit in each.qubits)
            chance *= 1 - (getattr(self.target.get(each.name, {}).get(on), "error", None) or 0)
        return chance

    def is_noisy(self, survival: float) -> bool:
        """A simulator's noise model is not among its figures."""
        return self.is_real or survival < 1 or self._noise_model is not None

    def duration(self, transpiled: Any) -> float:
        """Of one shot's gates in seconds, or zero if the backend does not say."""
        from qiskit.exceptions import QiskitError

        try:
            return transpiled.estimate_duration(self.target) if self.target else 0.0
        except QiskitError:
            return 0.0

    @contextmanager
    def batch(self) -> Iterator[Submit]:
        """A function that submits jobs. On IBM's service they share one batch, and still run once it is closed."""
        if self._sampler is None and _is_a(self._backend, "IBMBackend"):
            from qiskit_ibm_runtime import Batch, Sampler

            with Batch(self._backend) as batch:
                yield lambda pubs, shots, tag: Sampler(batch, {"environment": {"job_tags": [tag]}}).run(
                    pubs, shots=shots
                )
        else:
            yield self._submit

    def _submit(self, pubs: list, shots: int, tag: str) -> Any:
        sampler = self._sampler or self._own_sampler(tag)
        if (environment := getattr(getattr(_innermost(sampler), "options", None), "environment", None)) is None:
            return sampler.run(pubs, shots=shots)
        theirs = environment.job_tags  # a caller's sampler for IBM's service
        environment.job_tags = [*(theirs or ()), tag]
        try:
            return sampler.run(pubs, shots=shots)
        finally:
            environment.job_tags = theirs

    def _own_sampler(self, tag: str) -> Any:
        from qiskit.primitives import BackendSamplerV2
        from qiskit_aer.primitives import SamplerV2

        if self.is_real or _is_a(self._backend, "BasicSimulator"):
            return BackendSamplerV2(backend=self._backend)
        return SamplerV2.from_backend(self._simulator, seed=int(tag[-7:], 16))

    @cached_property
    def _simulator(self) -> Any:
        from qiskit_aer import AerSimulator

        return self._backend if isinstance(self._backend, AerSimulator) else AerSimulator.from_backend(self._backend)

    def find(self, job_id: str | None, tag: str) -> Any:
        """A job that an earlier run submitted, unless it failed or cannot be had."""
        if self.service is None:
            return None
        from qiskit_ibm_runtime import RuntimeJobNotFound

        try:  # without an id, the run ended between submitting and recording
            jobs = [self.service.job(job_id)] if job_id else self.service.jobs(job_tags=[tag])
            return next((job for job in jobs if job.status() not in ("ERROR", "CANCELLED") and self.ran(job)), None)
        except RuntimeJobNotFound:
            raise DeviceError(f"this account lacks the ledger's job {job_id}; use the one that sent it") from None
        except Exception as error:
            raise DeviceError(
                f"cannot ask after the job {job_id or tag} ({type(error).__name__}); try again"
            ) from error

    def ran(self, job: Any) -> bool:
        """Whether a job went to this backend. IBM sends a dry run to a mock of it, which returns random bits."""
        return self.service is None or name_of(job) == self.name
