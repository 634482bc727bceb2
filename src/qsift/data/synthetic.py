"""Seeded synthetic flows in the layout of UNSW-NB15's partitions.

No real record went into them. They share the real data's difficulties: heavy tails, many repeated rows, and
ten imbalanced classes that overlap. Scores on them say nothing about real traffic.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from qsift.data.layouts import UNSW_NB15
from qsift.runtime.checks import whole_number
from qsift.runtime.errors import InputError
from qsift.runtime.memory import require_memory


class _Habit(NamedTuple):
    """A kind of conversation. Packets, sizes and gaps are the medians of log-normal laws."""

    proto: str
    service: str
    packets: float
    replies: float  # packets back per packet sent
    size_out: float
    size_back: float
    gap_ms: float
    spread: float


_HABITS = {
    "web": _Habit("tcp", "http", 12, 1.1, 90, 600, 40, 0.8),
    "transfer": _Habit("tcp", "ftp-data", 60, 1.0, 60, 900, 4, 1.1),
    "login": _Habit("tcp", "ftp", 24, 1.0, 58, 75, 70, 0.5),
    "mail": _Habit("tcp", "smtp", 40, 0.7, 650, 70, 15, 0.7),
    "lookup": _Habit("udp", "dns", 2, 1.0, 68, 86, 0.5, 0.15),
    "session": _Habit("tcp", "-", 14, 0.8, 110, 120, 55, 0.9),
    "payload": _Habit("tcp", "http", 14, 0.8, 260, 220, 60, 0.9),
    "probe": _Habit("tcp", "-", 10, 0.7, 60, 45, 80, 0.3),
    "flood": _Habit("udp", "dns", 2, 0.0, 57, 0, 0.006, 0.04),
    "burst": _Habit("udp", "-", 2, 0.0, 240, 0, 0.008, 0.8),
    "unassigned": _Habit("unas", "-", 2, 0.0, 100, 0, 0.007, 0.05),
    "routing": _Habit("ospf", "-", 20, 0.0, 64, 0, 900, 0.6),
}

# Each class: its share of the rows, and its mix of habits. Shared habits are what makes classes overlap.
_CLASSES: dict[str, tuple[float, dict[str, float]]] = {
    "Normal": (
        0.320,
        {"web": 22, "transfer": 20, "login": 7, "mail": 5, "lookup": 16, "session": 22, "burst": 8},
    ),
    "Generic": (0.228, {"flood": 96, "payload": 3, "burst": 1}),
    "Exploits": (
        0.190,
        {"payload": 38, "session": 14, "mail": 12, "login": 6, "unassigned": 24, "routing": 6},
    ),
    "Fuzzers": (0.104, {"session": 55, "burst": 30, "web": 6, "unassigned": 9}),
    "DoS": (0.070, {"unassigned": 60, "routing": 14, "payload": 18, "session": 8}),
    "Reconnaissance": (0.060, {"probe": 50, "burst": 34, "unassigned": 16}),
    "Analysis": (0.011, {"unassigned": 66, "payload": 28, "routing": 6}),
    "Backdoor": (0.010, {"unassigned": 72, "session": 18, "routing": 10}),
    "Shellcode": (0.006, {"probe": 50, "burst": 50}),
    "Worms": (0.001, {"payload": 85, "burst": 15}),
}


def synthetic_flows(n_rows: int, seed: int = 0, repeats: float = 0.3) -> pl.DataFrame:
    """Generate synthetic flow records with the 45 columns of UNSW-NB15's partitions.

    Parameters
    ----------
    n_rows : int
    seed : int, default=0
    repeats : float, default=0.3
        The share of rows that copy another row. With 0, practically all rows differ.

    Examples
    --------
    >>> synthetic_flows(1000).shape
    (1000, 45)
    """
    n_rows = whole_number("n_rows", n_rows)
    if not 0 <= repeats < 1:
        raise InputError(f"repeats must be at least 0 and below 1, got {repeats!r}")
    require_memory(n_rows * 1000, f"{n_rows:,} synthetic flows", "ask for fewer rows")
    rng = np.random.default_rng(whole_number("seed", seed, least=0))

    # Rows are dealt to classes by quota, so that even the rarest class is in every table of 1,000 rows.
    cells = [
        (index, list(_HABITS).index(habit), share * weight / sum(mix.values()))
        for index, (share, mix) in enumerate(_CLASSES.values())
        for habit, weight in mix.items()
    ]
    classes, habits, shares = (np.array(column) for column in zip(*cells, strict=True))
    cell = np.searchsorted(np.cumsum(shares), (np.arange(n_rows) + 0.5) / n_rows)
    # A repeat copies the nearest original before it in its cell.
    original = (rng.random(n_rows) >= repeats) | (np.diff(cell, prepend=-1) > 0)
    source = (np.cumsum(original) - 1)[rng.permutation(n_rows)]
    cell = cell[original]
    flows = _draw_flows(classes[cell], habits[cell], rng)[source]
    return flows.with_columns(id=pl.int_range(1, n_rows + 1)).select(UNSW_NB15.columns)


def _draw_flows(category: np.ndarray, habit: np.ndarray, rng: np.random.Generator) -> pl.DataFrame:
    n = len(habit)
    protos, services, *laws = zip(*_HABITS.values(), strict=True)
    packets, replies, size_out, size_back, gap_ms, spread = (np.array(law)[habit] for law in laws)
    tcp = (np.array(protos) == "tcp")[habit]
    web, ftp = ((np.array(services) == name)[habit] for name in ("http", "ftp"))
    attack = category > 0
    accent = np.exp(0.25 * np.sin(category * 2.0))  # sets the classes that share a habit a little apart

    def around(median: np.ndarray | float, width: np.ndarray | float = spread) -> np.ndarray:
        return median * np.exp(width * rng.standard_normal(n))

    def whole(values: np.ndarray) -> np.ndarray:
        return np.rint(values).astype(np.int64)

    def count(typical: np.ndarray | float) -> np.ndarray:
        return whole(np.clip(around(typical, 0.7), 1, 60))

    spkts = whole(np.maximum(2, around(packets)))
    dpkts = whole(spkts * around(replies, 0.2))
    answered = dpkts > 0
    smean = whole(np.clip(around(size_out * accent), 28, 1500))
    dmean = whole(np.clip(around(size_back / accent), 40, 1500)) * answered
    dur = np.minimum(60.0, around(gap_ms * accent, spread + 0.3) * (spkts - 1) / 1000)
    sinpkt, dinpkt = 1000 * dur / (spkts - 1), 1000 * dur / np.maximum(1, dpkts - 1) * answered
    remote = rng.random(n) < np.where(attack, 0.97, 0.3)
    synack, ackdat = (around(np.where(remote, 0.055, 0.0005), 0.5) * tcp for _ in range(2))
    crowd = np.where(answered, 1.5, 4.0) * np.where(habit == list(_HABITS).index("flood"), 4.0, 1.0)
    login = whole(ftp & (rng.random(n) < 0.7))
    columns = {
        "dur": dur,
        "proto": pl.Series(protos).gather(habit),
        "service": pl.Series(services).gather(habit),
        "state": pl.Series(["INT", "CON", "FIN"]).gather(whole(answered) + (tcp & answered)),
        "spkts": spkts,
        "dpkts": dpkts,
        "sbytes": spkts * smean,
        "dbytes": dpkts * dmean,
        "rate": (spkts + dpkts - 1) / dur,
        "sttl": np.where(remote, 254, 31),
        "dttl": np.where(remote, 252, 29) * answered,
        "sload": 8 * (spkts - 1) * smean / dur,
        "dload": 8 * dpkts * dmean / dur,
        "sloss": whole(around(spkts * 0.2, 0.3)) * tcp,
        "dloss": whole(around(dpkts * 0.2, 0.3)) * tcp,
        "sinpkt": sinpkt,
        "dinpkt": dinpkt,
        "sjit": around(sinpkt * 50, 0.5) * (spkts > 2),
        "djit": around(dinpkt * 2, 0.8) * (dpkts > 2),
        "swin": 255 * whole(tcp),
        "stcpb": rng.integers(2**32, size=n) * tcp,
        "dtcpb": rng.integers(2**32, size=n) * tcp,
        "dwin": 255 * whole(tcp & answered),
        "tcprtt": synack + ackdat,
        "synack": synack,
        "ackdat": ackdat,
        "smean": smean,
        "dmean": dmean,
        "trans_depth": count(0.8) * web,
        "response_body_len": whole(dpkts * dmean * rng.random(n)) * web,
        "ct_state_ttl": whole(remote) * (2 - answered),
        "is_ftp_login": login,
        "ct_ftp_cmd": login,
        "ct_flw_http_mthd": count(0.9) * web,
        "is_sm_ips_ports": whole(~attack & ~answered & (rng.random(n) < 0.3)),
        "attack_cat": pl.Series(list(_CLASSES)).gather(category),
        "label": whole(attack),
    }
    counters = [name for name in UNSW_NB15.columns if name.startswith("ct_") and name not in columns]
    return pl.DataFrame(columns | {name: count(crowd) for name in counters})
