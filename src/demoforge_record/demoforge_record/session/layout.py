"""A `teleop record` dataset holds one bag, of the whole session."""

from pathlib import Path

from demoforge_data.confinement import confined
from demoforge_ros import topics

UNRECORDED = f"/{topics.DATASET.name}"
"""It holds a path of this machine's, and played back it would redirect a running recorder."""


def session_bag(dataset: Path) -> Path:
    return confined(dataset, "bags", "session")
