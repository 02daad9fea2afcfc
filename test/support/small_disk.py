"""Runs a command that meets a disk which is really full."""

import os
import resource
import subprocess
import sys


def run_with_file_limit(limit, *words):
    """No file may grow past `limit` bytes. Unlike a small disk, that needs no privilege."""
    return subprocess.run(
        [sys.executable, "-m", "demoforge._cli", *map(str, words)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        # Python would leave its own cached modules cut short.
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
