"""Tries native libraries in another process, since a broken one may crash or hang."""

import signal
import subprocess
import sys

_PATIENCE_S = 120


class ProbeError(Exception):
    """A probe failed. The text is the last thing that its process said."""


def probe(*arguments: str) -> str:
    """Return the last line that `python ARGUMENTS` prints."""
    command = [sys.executable, "-P", *arguments]
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=_PATIENCE_S
        )
    except subprocess.TimeoutExpired:
        raise ProbeError(f"no answer in {_PATIENCE_S} s") from None
    if done.returncode < 0:
        raise ProbeError(f"it crashed ({signal.strsignal(-done.returncode)})")
    if done.returncode:
        raise ProbeError(_last_line(done.stderr))
    return _last_line(done.stdout)


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]
