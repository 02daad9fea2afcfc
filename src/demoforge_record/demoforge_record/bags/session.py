"""A `teleop record` dataset holds one bag, of the whole session."""

from pathlib import Path

from demoforge_data.files.confinement import confined
from demoforge_ros import topics

UNRECORDED = f"/({topics.DATASET.name}|{topics.RIG.name}|{topics.PREVIEW.of('[^/]+').name})$"
"""Topics that are recorded only by name, as a regular expression.

Played back, the dataset's path would redirect a running recorder, and it and the rig's description
name the machine. Previews are rendered only while someone subscribes, at the simulation's cost, and
the recorded state gives better images.
"""


def session_bag(dataset: Path) -> Path:
    return confined(dataset, "bags", "session")
