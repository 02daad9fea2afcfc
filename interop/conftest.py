import json
import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def exports():
    """The folder that make_exports.py filled."""
    return Path(os.environ["EXPORTS"])


@pytest.fixture(scope="session")
def expected(exports):
    """For each episode: its take, and that take's first and last frame in it."""
    episodes = json.loads((exports / "expected.json").read_text())
    assert len(episodes) == 50
    assert all((episode["last"] - episode["first"]) % 2 == 0 for episode in episodes)
    return episodes
