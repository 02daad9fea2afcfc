"""Reaches a running rig, where ROS is installed."""

from typing import TYPE_CHECKING

from demoforge_core.errors import DemoforgeError

if TYPE_CHECKING:
    from demoforge_ros.rig_client import Asker


def asker(namespace: str | None) -> "Asker":
    try:
        from demoforge_ros.rig_client import Asker
    except ImportError:
        raise DemoforgeError("this needs ROS 2: pip install 'demoforge[ros]'") from None
    return Asker(namespace or "")
