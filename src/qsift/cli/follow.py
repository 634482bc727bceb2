"""`qsift predict --follow`."""

import signal
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

from qsift.cli.common import notice
from qsift.data.follow import follow
from qsift.model.following import Follower


def follow_log(model: Path, file: str, out: Path | None, carried: list[str], alerts_only: bool, n_reasons: int) -> None:
    """Until the pipe ends, or a signal comes. What has arrived by then is still scored."""
    follower, stop = Follower(model, carried, alerts_only, n_reasons), threading.Event()

    def on_signal(number: int, frame: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    with ExitStack() as stack:
        for each in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, each, signal.signal(each, on_signal))
        stream = sys.stdout.buffer if out is None else stack.enter_context(out.open("ab"))
        stack.enter_context(follower.live.watched())
        notice(f"Following {'standard input' if file == '-' else file}. Ctrl-C stops.")
        for lines in follow(file, stop):
            stream.write(follower.score(lines))
            stream.flush()
        follower.finish()
    skipped = f"skipped {follower.malformed:,} malformed lines"
    notice(f"Scored {follower.scored:,} records, {follower.alerts:,} of them alerts; {skipped}.")
