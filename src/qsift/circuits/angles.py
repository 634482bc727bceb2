"""An angle is an expression tree over the features of a row. It is data, and is never evaluated as text."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


class Angle:
    """Arithmetic on angles and numbers builds larger angles."""

    def __add__(self, other: "Angle | float") -> "Angle":
        return Operation("add", self, as_angle(other))

    def __sub__(self, other: "Angle | float") -> "Angle":
        return self + -as_angle(other)

    def __rsub__(self, other: float) -> "Angle":
        return Constant(other) - self

    def __mul__(self, other: "Angle | float") -> "Angle":
        if not isinstance(other, Angle):
            return other * self
        return Operation("multiply", self, other)

    def __rmul__(self, factor: float) -> "Angle":
        if isinstance(self, Constant):
            return Constant(factor * self.value)
        return self if factor == 1 else Operation("multiply", Constant(float(factor)), self)

    def __neg__(self) -> "Angle":
        return -1.0 * self

    def __truediv__(self, other: "Angle | float") -> "Angle":
        return Operation("divide", self, as_angle(other))

    def __pow__(self, other: "Angle | float") -> "Angle":
        return Operation("power", self, as_angle(other))


@dataclass(frozen=True)
class Feature(Angle):
    """The value in one column of a row."""

    index: int


@dataclass(frozen=True)
class Constant(Angle):
    """A fixed number."""

    value: float


@dataclass(frozen=True)
class Operation(Angle):
    """One of `DERIVATIVES`, under NumPy's name for it."""

    name: str
    left: Angle
    right: Angle | None = None

    def __post_init__(self) -> None:
        # Trees share their parts, so hashing one anew could take exponential time.
        self.__dict__["_hash"] = hash((self.name, self.left, self.right))

    def __hash__(self) -> int:
        return self.__dict__["_hash"]

    def __reduce__(self) -> tuple:
        return Operation, (self.name, *self.operands)  # the hash of a name differs between processes

    @property
    def operands(self) -> tuple[Angle, ...]:
        return (self.left,) if self.right is None else (self.left, self.right)


ZERO, ONE = Constant(0.0), Constant(1.0)
_TINY = 1e-300  # makes a derivative zero at the origin, where it has no value

# For each operation, its partial derivatives, from its result z and its operands.
DERIVATIVES: dict[str, Callable[..., tuple[Angle, ...]]] = {
    "add": lambda z, a, b: (ONE, ONE),
    "multiply": lambda z, a, b: (b, a),
    "divide": lambda z, a, b: (ONE / b, -z / b),
    "power": lambda z, a, b: (b * a ** (b - 1), z * Operation("log", a)),
    "arctan2": lambda z, a, b: (b / (a * a + b * b + _TINY), -a / (a * a + b * b + _TINY)),
    "hypot": lambda z, a, b: (a / (z + _TINY), b / (z + _TINY)),
    "sin": lambda z, a: (Operation("cos", a),),
    "cos": lambda z, a: (-Operation("sin", a),),
    "tan": lambda z, a: (z * z + 1,),
    "arcsin": lambda z, a: ((1 - a * a) ** -0.5,),
    "arccos": lambda z, a: (-((1 - a * a) ** -0.5),),
    "arctan": lambda z, a: (ONE / (a * a + 1),),
    "exp": lambda z, a: (z,),
    "log": lambda z, a: (ONE / a,),
    "abs": lambda z, a: (Operation("sign", a),),
    "sign": lambda z, a: (ZERO,),
}


def as_angle(value: Angle | float) -> Angle:
    return value if isinstance(value, Angle) else Constant(float(value))


def total(terms: list[Angle]) -> Angle:
    """The sum, as a tree of the least depth."""
    if len(terms) < 2:
        return terms[0] if terms else ZERO
    return total(terms[: len(terms) // 2]) + total(terms[len(terms) // 2 :])


def folding(leaf: Callable[[Any], Any], combine: Callable[..., Any]) -> Callable[[Angle], Any]:
    """A function of angles: `leaf(angle)`, or `combine(name, *operands' values)`. It meets each part once."""
    known: dict[Angle, Any] = {}

    def fold(angle: Angle) -> Any:
        if angle not in known:
            is_operation = isinstance(angle, Operation)
            known[angle] = combine(angle.name, *map(fold, angle.operands)) if is_operation else leaf(angle)  # type: ignore[attr-defined]
        return known[angle]

    return fold


def elementary(name: str, left: Angle, right: Angle | None = None) -> Angle:
    """An operation without `hypot` and `arctan2`, which neither Qiskit nor OpenQASM has."""
    if right is None or name not in ("hypot", "arctan2"):
        return Operation(name, left, right)
    length = (left * left + right * right) ** 0.5
    if name == "hypot":
        return length
    # The angle from the nearer half of the axis, which loses no digits, and then mirrored where x < 0.
    near = 2 * Operation("arctan", left / (length + Operation("abs", right) + 1e-14 * _is_zero(length)))
    return near + _is_negative(right) * (3.141592653589793 * (1 - 2 * _is_negative(left)) - 2 * near)


def _is_zero(angle: Angle) -> Angle:
    return 1 - Operation("abs", Operation("sign", angle))


def _is_negative(angle: Angle) -> Angle:
    sign = Operation("sign", angle)
    return 0.5 * (Operation("abs", sign) - sign)
