"""Tracked runs, seen as a user sees them."""

import json
import time

from demoforge._runs.record import list_runs, runs_folder
from demoforge._runs.stopping import stop

_PATIENCE_S = 120


def until(condition):
    deadline = time.monotonic() + _PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


class Runs:
    def __init__(self, cli):
        self._cli = cli

    def start(self, *words):
        """Returns the run's id."""
        result = self._cli(*words)
        assert result.exit_code == 0, result.output + result.stderr
        return result.stdout.split()[-2]

    def dry(self, *words):
        """The printed command."""
        result = self._cli(*words, "--dry-run")
        assert result.exit_code == 0, result.stderr
        headline, command, *_ = result.stdout.splitlines()
        assert headline == "Dry run — nothing was started:"
        assert not runs_folder().exists()
        return command.removeprefix("  command: ")

    def refusal(self, *words):
        result = self._cli(*words)
        assert result.exit_code == 1, result.output
        return result.stderr

    def show(self, run):
        return json.loads(self._cli("runs", "show", run, "--json").stdout)

    def log(self, run):
        return self._cli("logs", run).stdout

    def follow(self, run):
        return self._cli("logs", run, "-f")

    def stop_all(self):
        for run in list_runs():
            stop(runs_folder() / run.id, patience_s=10)
