"""Numbers as people read them, and summaries as programs do."""

import json
import math
from typing import Any


def _absent(value: float | None) -> bool:
    return value is None or math.isnan(value)


def score(value: float) -> str:
    """Three decimals."""
    return "n/a" if _absent(value) else f"{value:.3f}"


def change(value: float) -> str:
    """A relative change, with its sign."""
    return "n/a" if _absent(value) else f"{value:+.1%}".replace("-", "\N{MINUS SIGN}")


def span(low: float, high: float, spell: Any = change) -> str:
    """An interval."""
    return "no interval" if _absent(low) else f"{spell(low)} to {spell(high)}"


def to_json(summary: Any) -> str:
    """Strict JSON: NaN and infinity become null."""
    plain = json.loads(json.dumps(summary), parse_constant=lambda _: None)
    return json.dumps(plain, indent=2) + "\n"
