"""What a user's program may ask of an export."""

from pathlib import Path

from demoforge_core.action import ActionDefinition
from demoforge_core.share import expand_home
from demoforge_learn.exports import read_provenance


def load_action_definition(export: str | Path) -> ActionDefinition:
    """That of a LeRobot folder, or a robomimic or Isaac Lab file, from `dataset convert`."""
    return read_provenance(expand_home(export)).definition
