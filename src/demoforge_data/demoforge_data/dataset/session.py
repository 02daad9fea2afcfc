"""A `teleop record` dataset holds one bag, of the whole session."""

import os
import shlex
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.metadata import IN_PROGRESS
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.confinement import confined


def session_bag(dataset: Path) -> Path:
    return confined(dataset, "bags", "session")


def refuse_bare_session(dataset: DatasetReader) -> None:
    """Refuse a session whose bag has not become takes, with the command that makes them."""
    # pathlib raises for a name that is too long.
    if not os.path.isdir(session_bag(dataset.path)) or dataset.take_names():  # noqa: PTH112
        return
    if dataset.metadata().status in IN_PROGRESS:
        raise DemoforgeError(f"{dataset.path} is still being recorded. Run: demoforge teleop stop")
    raise DemoforgeError(
        f"{dataset.path} holds a bag, and no takes yet. "
        f"Make them with: demoforge dataset import {shlex.quote(str(dataset.path))}"
    )
