"""Reaches a running rig, where ROS is installed."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from demoforge_core.errors import DemoforgeError, lookup

if TYPE_CHECKING:
    from demoforge_ros.rig_client import RigClient

_CONTROLLER = "teleop_controller"


def asker(namespace: str | None) -> "RigClient":
    try:
        from demoforge_ros.rig_client import RigClient
    except ImportError:
        raise DemoforgeError("this needs ROS 2: pip install 'demoforge[ros]'") from None
    return RigClient(namespace or "")


def tune_profile(changes: Mapping[str, str], namespace: str | None) -> None:
    """Change values of the running profile, by dotted key: all of them, or none."""
    from demoforge_core.profile import Profile

    for key in changes:
        level = Profile().model_dump()
        for word in key.split("."):
            level = lookup("key", word, level if isinstance(level, dict) else {})
    with asker(namespace) as rig:
        rig.set(_CONTROLLER, changes)


def save_profile(out: Path | None, force: bool, namespace: str | None) -> str:
    """Have the controller save its profile, and return its reply."""
    from demoforge_ros import topics

    with asker(namespace) as rig:
        rig.set(_CONTROLLER, {"save_as": str(out.absolute()) if out else ""})
        return rig.set_bool(topics.SAVE_PROFILE, force)
