"""Timing, checking and printing, shared by all benchmarks."""

import subprocess
import sys
import time
from functools import cache

import numpy as np

from qsift.runtime.jit import compiled
from qsift.runtime.lanes import LANES, load, store
from qsift.runtime.threads import parallel_map, thread_count


def timed(function, budget=1.5):
    """The best time of as many calls as fit in `budget` seconds (at least one), and the last result."""
    time.sleep(0.3)  # the threads of the library before keep spinning for a moment
    best, end = float("inf"), time.perf_counter() + budget
    while True:
        start = time.perf_counter()
        result = function()
        best = min(best, time.perf_counter() - start)
        if time.perf_counter() >= end:
            return best, result


@compiled
def _multiply_and_add(values, steps):
    """Twelve independent sums in registers, which keep every arithmetic unit busy."""
    x = load(values, 0)
    a, b, c, d, e, f = x + 1.0, x + 2.0, x + 3.0, x + 4.0, x + 5.0, x + 6.0
    g, h, i, j, k, m = x - 1.0, x - 2.0, x - 3.0, x - 4.0, x - 5.0, x - 6.0
    for _ in range(steps):
        a, b, c, d, e, f = a * x + x, b * x + x, c * x + x, d * x + x, e * x + x, f * x + x
        g, h, i, j, k, m = g * x + x, h * x + x, i * x + x, j * x + x, k * x + x, m * x + x
    store(values, 0, a + b + c + d + e + f + g + h + i + j + k + m)


@cache
def peak_rate():
    """The most floating-point operations a second that all threads can do, by this loop or by BLAS."""
    steps, threads, square = 2_000_000, range(thread_count()), np.ones((3000, 3000))
    _multiply_and_add(np.full(LANES, 0.5), 1)
    seconds = timed(lambda: parallel_map(lambda _: _multiply_and_add(np.full(LANES, 0.5), steps), threads))[0]
    return max(len(threads) * steps * 24 * LANES / seconds, 2 * 3000**3 / timed(lambda: square @ square)[0])


def floor(flops=0, numbers=0):
    """The machine's limit: the seconds for this arithmetic at the peak rate, or to store this many numbers if more."""
    parts = np.array_split(np.empty(max(1, int(numbers))), thread_count() if numbers > 100_000 else 1)
    storing = timed(lambda: parallel_map(lambda part: part.fill(1.0), parts), 0.1)[0] if numbers else 0
    return max(flops / peak_rate(), storing)


def gram_floor(n_rows, width, is_complex=False):
    """Half of the product, and storing all of it."""
    return floor(n_rows * (n_rows + 1) * width * (4 if is_complex else 1), n_rows**2)


def agree(ours, theirs, tolerance, what):
    """Stop the run rather than time a wrong answer."""
    error = np.abs(np.asarray(ours) - np.asarray(theirs)).max()
    if not error <= tolerance:
        raise SystemExit(f"{what}: the answers differ by {error:.3g}, more than {tolerance:.3g}")


def in_new_process(code):
    """Run Python code alone. Returns the seconds it took, what it printed, and its peak memory in bytes."""
    report = "\nprint([l.split()[1] for l in open('/proc/self/status') if l.startswith('VmHWM')][0])"
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", code + report], stdout=subprocess.PIPE, text=True, check=True)
    *lines, peak = done.stdout.splitlines()
    return time.perf_counter() - start, lines, int(peak) * 1024


def command(arguments):
    """A qsift command in a process of its own."""
    argv = ["qsift", *map(str, arguments)]
    return in_new_process(f"import sys; from qsift.cli import main; sys.argv = {argv}; assert not main()")


def spell(seconds):
    if seconds < 1e-4:
        return f"{seconds * 1e6:.2g} µs" if seconds < 1e-5 else f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def line(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(title, columns=("Work", "qsift", "Fastest peer", "Its time", "Ratio", "Machine's limit", "Goal")):
    print(f"\n### {title}\n")
    line(*columns)
    print("|---" * len(columns) + "|", flush=True)


def goal(text, met):
    return text if met else f"{text}, **missed**"


def versus(work, ours, peers, at_least, limit):
    """One line against the fastest of `peers`, a mapping from names to seconds."""
    peer = min(peers, key=peers.get)
    ratio = peers[peer] / ours
    shown = f"{ratio:,.0f}x" if ratio >= 30 else f"{ratio:.1f}x"
    line(work, spell(ours), peer, spell(peers[peer]), shown, spell(limit), goal(f"{at_least}x", ratio >= at_least))
