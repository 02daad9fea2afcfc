import json
import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def exports():
    """The folder that make_exports.py filled."""
    return Path(os.environ["EXPORTS"])


@pytest.fixture(scope="session")
def demoforge():
    """Runs the workspace's command, and returns the finished process."""

    def run(*words):
        environment = os.environ | json.loads(os.environ["WORKSPACE"])
        command = ["demoforge", *map(str, words)]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return run


@pytest.fixture(scope="session")
def expected(exports):
    """For each episode: its take, and that take's first and last frame in it."""
    episodes = json.loads((exports / "expected.json").read_text())
    assert len(episodes) == 50
    assert all((episode["last"] - episode["first"]) % 2 == 0 for episode in episodes)
    return episodes
