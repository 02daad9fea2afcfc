"""Runs a module as a process of low priority, so that nothing live waits for it."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from typing import NamedTuple


class ProcessResult(NamedTuple):
    succeeded: bool
    output: str
    cause: str
    """Why it failed, if it did: its last line of errors, or else its exit status."""


class BackgroundProcess:
    def __init__(self, module: str, arguments: Sequence[str], niceness: int) -> None:
        # `result` closes them.
        self._output, self._errors = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        # In a group of its own, so that the terminal's Ctrl-C does not end it.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._errors,
            process_group=0,
        )
        niceness += os.getpriority(os.PRIO_PROCESS, 0)
        os.setpriority(os.PRIO_PROCESS, self._process.pid, niceness)

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def kill(self) -> None:
        self._process.kill()

    def result(self) -> ProcessResult:
        """Wait for the process to end, and read what it wrote. Call it once."""
        status = self._process.wait()
        with self._output as output, self._errors as errors:
            output.seek(0)
            errors.seek(0)
            lines = errors.read().decode(errors="replace").strip().splitlines()
            cause = lines[-1] if lines else f"its process ended with status {status}"
            return ProcessResult(status == 0, output.read().decode(errors="replace"), cause)
