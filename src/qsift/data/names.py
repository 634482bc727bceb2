"""Finding columns by name, whatever their letter case and padding."""

import difflib
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from qsift.runtime.errors import InputError


@lru_cache(maxsize=1 << 14)
def name_key(name: str) -> str:
    """What two spellings of one name have in common.

    >>> name_key(" Flow Bytes/s") == name_key("flow_bytes/s")
    True
    """
    return re.sub(r"[\s_.-]+", "", name.casefold()) or name


def tidy_names(names: Iterable[str]) -> list[str]:
    """Names without padding; a blank one becomes `column_3`, and a repeat `name.1`, as in pandas."""
    taken: dict[str, None] = {}
    for position, raw in enumerate(names, start=1):
        base = name = raw.strip() or f"column_{position}"
        copy = 0
        while name in taken:
            copy += 1
            name = f"{base}.{copy}"
        taken[name] = None
    return list(taken)


def match_columns(columns: Sequence[str], names: Iterable[str]) -> dict[str, str]:
    """For each of `names` that the table has, the table's own spelling of it."""
    exact, spellings = set(columns), dict[str, list[str]]()
    for column in columns:
        spellings.setdefault(name_key(column), []).append(column)
    matches = {}
    for name in names:
        found = [name] if name in exact else spellings.get(name_key(name), [])
        if len(found) > 1:
            raise InputError(f"both {found[0]!r} and {found[1]!r} could be the column {name!r}; rename one")
        if found:
            matches[name] = found[0]
    return matches


def find_column(columns: Sequence[str], wanted: str | int) -> str:
    """The column with this name, or at this position counting from 1, or the `last` one."""
    text = str(wanted).strip()
    if isinstance(wanted, str) and (match := match_columns(columns, [wanted])):
        return match[wanted]
    if text.lower() == "last":
        return columns[-1]
    if re.fullmatch(r"-?[0-9]{1,9}", text):
        position = int(text)
        if not 1 <= abs(position) <= len(columns):
            raise InputError(f"there is no column {position}: positions run from 1 to {len(columns)}")
        return columns[position - 1 if position > 0 else position]
    near = difflib.get_close_matches(text.lower(), columns, n=1)
    hint = f"did you mean {near[0]!r}?" if near else f"the columns are {listing(columns)}"
    raise InputError(f"there is no column {wanted!r}; {hint}")


def listing(names: Sequence[object], most: int = 12) -> str:
    """The first few names, quoted, for a message."""
    shown = ", ".join(repr(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
