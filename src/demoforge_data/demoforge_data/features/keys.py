"""LeRobot's names for the features."""

from demoforge_data.features.signals import OBJECTS

STATE = "observation.state"
ACTION = "action"


def extra_key(name: str) -> str:
    return f"observation.{'environment_state' if name == OBJECTS else name}"


def image_key(name: str) -> str:
    return f"observation.images.{name}"
