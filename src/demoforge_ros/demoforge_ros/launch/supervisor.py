"""Runs processes until one exits, then stops the rest as `ros2 launch` does."""

import math
import re
import signal
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from subprocess import Popen
from typing import IO, cast

from demoforge_ros.launch.console import LaunchConsole
from demoforge_ros.launch.file import DEFAULT_TIMEOUT_S
from demoforge_ros.launch.pipes import Pipes
from demoforge_ros.launch.processes import Orphan, adopting_orphans, spawn
from demoforge_ros.signals import TEARDOWN_SIGNAL, stop_signals

_POLL_S = 0.1
# `ros2 launch` exits with 0 whatever became of its nodes. This line is all that tells.
_DIED = re.compile(r"\[ERROR\] \[([^]]+)\]: process has died \[pid \d+, exit code (-?\d+),")
# A second SIGINT that finds `ros2 launch` busy with the first can hang it for good. So it gets
# ours only if it has not, within this time, reported one of its own from the terminal.
_REPORT_S = 1.0
_INTERRUPTED = "[WARNING] [launch]: user interrupted with ctrl-c"


@dataclass(frozen=True)
class Command:
    name: str
    words: Sequence[str] = ()
    sigterm_timeout_s: float = DEFAULT_TIMEOUT_S
    """From SIGINT to SIGTERM."""
    sigkill_timeout_s: float = DEFAULT_TIMEOUT_S
    """From SIGTERM to SIGKILL."""
    environment: Mapping[str, str] = field(default_factory=dict)
    """Over the launch's own."""
    is_launcher: bool = False
    """It is `ros2 launch`, which labels its nodes' lines itself."""


@dataclass(eq=False)
class _Child:
    command: Command
    process: "Popen[bytes] | Orphan"
    last_signal: signal.Signals | None = None
    deadline: float = 0.0
    """Once the launch is stopping, when it gets its next signal."""

    def send(self, number: signal.Signals, timeout_s: float) -> None:
        self.last_signal, self.deadline = number, time.monotonic() + timeout_s
        self.process.send_signal(number)


class Supervisor:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._console = LaunchConsole()
        self._pipes = Pipes()
        self._children: list[_Child] = []
        self._stopping = False
        self._failed = False
        self._orphan_timeout_s = DEFAULT_TIMEOUT_S
        self._excused = {0, -signal.SIGINT, -TEARDOWN_SIGNAL}
        """A node that is still importing dies of the signal that stops the launch."""

    def run(self, commands: Sequence[Command]) -> int:
        """Supervise until no process is left. Returns 1 if any failed, otherwise 0."""
        with self._handling_signals(), adopting_orphans() as orphans:
            for command in commands:
                if not self._stopping:
                    self._start(command)
            self._wait()
            while left := orphans():
                timeout_s = self._orphan_timeout_s
                self._children = [
                    _Child(Command(f"process {orphan.pid}", sigterm_timeout_s=timeout_s), orphan)
                    for orphan in left
                ]
                self._wait()
            while self._pipes.read(0):
                pass
            self._console.flush()
        return int(self._failed)

    @contextmanager
    def _handling_signals(self) -> Iterator[None]:
        earlier = {number: signal.signal(number, self._on_signal) for number in stop_signals()}
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)

    def _on_signal(self, number: int, _: object) -> None:
        # Forwarded here and not in the loop, which a full stdout can hold up.
        self._stopping = True
        self._excused.add(-number)
        for child in self._children:
            if child.command.is_launcher:
                child.deadline = child.deadline or time.monotonic() + _REPORT_S
            elif child.last_signal is None:
                self._press(child)
            else:
                child.process.send_signal(signal.SIGINT)

    def _start(self, command: Command) -> None:
        try:
            process = spawn(command.words, {**self._environment, **command.environment})
        except OSError as error:
            self._say(f"cannot start {command.words[0]}: {error.strerror}.")
            self._failed = self._stopping = True
            return
        child = _Child(command, process)
        self._children.append(child)
        self._pipes.follow(cast(IO[bytes], process.stdout), partial(self._show, child))

    def _wait(self) -> None:
        while self._children:
            self._pipes.read(_POLL_S)
            self._stopping |= self._console.closed
            for child in list(self._children):
                if (status := child.process.poll()) is not None:
                    self._children.remove(child)
                    self._pipes.read(0)
                    if not isinstance(child.process, Orphan):
                        self._on_exit(child.command, status)
                elif self._stopping:
                    self._press(child)

    def _press(self, child: _Child) -> None:
        name = child.command.name
        if time.monotonic() < child.deadline:
            return
        if child.last_signal is None:
            child.send(signal.SIGINT, child.command.sigterm_timeout_s)
        elif child.last_signal == signal.SIGINT:
            child.send(signal.SIGTERM, child.command.sigkill_timeout_s)
            self._say(f"{name} did not stop at SIGINT. Sending SIGTERM.")
        else:
            child.send(signal.SIGKILL, math.inf)
            self._say(f"{name} did not stop at SIGTERM. Sending SIGKILL.")

    def _on_exit(self, command: Command, status: int) -> None:
        if command.is_launcher and status:
            # It may have left its nodes behind, and they may have work to finish.
            self._orphan_timeout_s = math.inf
        consequence = " Stopping the others." if self._children and not self._stopping else ""
        if status and not (self._stopping and self._is_excused(command.name, status)):
            self._failed = True
            cause = f"exit status {status}" if status > 0 else signal.strsignal(-status)
            self._say(f"{command.name} failed ({cause}).{consequence}")
        elif consequence:
            self._say(f"{command.name} has finished.{consequence}")
        self._stopping = True

    def _is_excused(self, name: str, status: int) -> bool:
        return status in self._excused or name in self._console.interrupted

    def _show(self, child: _Child, line: str) -> None:
        if not child.command.is_launcher:
            line = f"[{child.command.name}] {line}"
        elif line.startswith(_INTERRUPTED):
            child.deadline = math.inf
        elif line.endswith("will report returncode 255"):
            # asyncio lost the status of a node that `ros2 launch` signalled just as it exited.
            self._excused.add(255)
        elif died := _DIED.match(line):
            self._failed |= not self._is_excused(died[1], int(died[2]))
        self._console.write(line)

    def _say(self, text: str) -> None:
        self._console.write(f"[launch] {text}")
