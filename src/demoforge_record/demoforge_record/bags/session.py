"""Which topics `teleop record` records."""

from demoforge_ros import topics

UNRECORDED = f"/({topics.DATASET.name}|{topics.RIG.name}|{topics.PREVIEW.of('[^/]+').name})$"
"""Topics that are recorded only by name, as a regular expression.

Played back, the dataset's path would redirect a running recorder, and it and the rig's description
name the machine. Previews are rendered only while someone subscribes, at the simulation's cost, and
the recorded state gives better images.
"""
