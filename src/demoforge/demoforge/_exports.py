"""What a user's program may ask of an export."""

from pathlib import Path

from demoforge_core.config.installed_files import expand_home
from demoforge_core.streams.action import ActionDefinition
from demoforge_learn.env.exports import read_provenance


def load_action_definition(export: str | Path) -> ActionDefinition:
    """Read what the state and action vectors mean in an export that `dataset convert` wrote."""
    return read_provenance(expand_home(export)).definition
