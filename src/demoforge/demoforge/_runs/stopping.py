"""Ends a run's processes: first as Ctrl-C would, then by force."""

import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from demoforge._runs.process import Process
from demoforge._runs.record import STOP_REQUEST, Run, list_runs, read_run

_POLL_S = 0.05
_FORCED_S = 5.0
# A recorder goes last, so that it hears the others out.
_TELEOP_KINDS = ("replay", "teleop", "bag")


def active_teleop_runs() -> list[Run]:
    """List the running replays, rigs and recorders, in the order in which to stop them."""
    runs = [run for run in list_runs() if run.status == "running" and run.kind in _TELEOP_KINDS]
    return sorted(runs, key=lambda run: _TELEOP_KINDS.index(run.kind))


def stop(folder: Path, patience_s: float | None = None) -> Run:
    """Stop a run, and return when it has ended and its dataset is closed."""
    if (run := read_run(folder)).status != "running":
        return run
    note_stop(folder)
    patience_s = run.patience_s if patience_s is None else patience_s
    end_group(run.process, [(signal.SIGINT, patience_s), (signal.SIGTERM, _FORCED_S)])
    _wait_while(run.keeper.is_running, float("inf"))
    return read_run(folder)


def note_stop(folder: Path) -> None:
    # A full disk must not make a run unstoppable.
    with suppress(OSError):
        (folder / STOP_REQUEST).touch()


def end_group(leader: Process, steps: Sequence[tuple[int, float]]) -> None:
    """End a process group. Each step is a signal and the seconds to allow; SIGKILL follows."""
    for number, allowed_s in (*steps, (signal.SIGKILL, _FORCED_S)):
        if not leader.group_is_running():
            return
        leader.signal_group(number)
        # A paused process would never see it.
        leader.signal_group(signal.SIGCONT)
        _wait_while(leader.group_is_running, allowed_s)


def _wait_while(condition: Callable[[], bool], limit_s: float) -> None:
    deadline = time.monotonic() + limit_s
    while condition() and time.monotonic() < deadline:
        time.sleep(_POLL_S)
