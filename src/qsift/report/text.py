"""Numbers as people read them, and summaries as programs do."""

import json
import math
from typing import Any

from qsift.runtime.plain import plain

Summary = dict[str, Any]


def _absent(value: float | None) -> bool:
    return value is None or math.isnan(value)


def score(value: float) -> str:
    """Three decimals."""
    return "n/a" if _absent(value) else f"{value:.3f}"


def percent(value: float) -> str:
    """A share, with enough digits that a small one does not read as zero."""
    if _absent(value):
        return "n/a"
    return f"{100 * value:.2g}%" if 0 < value < 0.01 else f"{value:.1%}"


def change(value: float) -> str:
    """A relative change, with its sign."""
    return "n/a" if _absent(value) else f"{value:+.1%}".replace("-", "\N{MINUS SIGN}")


def span(low: float, high: float, spell: Any = change) -> str:
    """An interval."""
    return "no interval" if _absent(low) else f"{spell(low)} to {spell(high)}"


def to_json(summary: Any) -> str:
    """Strict JSON: NaN and infinity become null."""
    return json.dumps(plain(summary), indent=2) + "\n"
