"""Nested values as strict JSON has them."""

import json
from typing import Any


def plain(value: Any) -> Any:
    """Arrays become lists, NaN and infinity `None`, and any other object its `repr`."""
    text = json.dumps(value, default=lambda other: other.tolist() if hasattr(other, "tolist") else repr(other))
    return json.loads(text, parse_constant=lambda _: None)
