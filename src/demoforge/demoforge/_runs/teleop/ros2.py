"""Finds the `ros2` command, and the environment that a ROS run needs."""

import os
import shutil
import subprocess
from dataclasses import dataclass, field

from demoforge._doctor.catalog import ros_prefixes
from demoforge_core.errors import DemoforgeError

_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_SOURCE = 'source "$0" >&2 && exec env -0'


@dataclass(frozen=True)
class Ros2:
    program: str
    environment: dict[str, str] = field(default_factory=dict)


def local_discovery() -> dict[str, str]:
    """Make the environment that keeps ROS on this machine, unless the user has said otherwise."""
    return {_RANGE: os.environ.get(_RANGE) or "LOCALHOST"}


def sourced_ros2() -> Ros2 | None:
    program = shutil.which("ros2")
    return Ros2(program, local_discovery()) if program else None


def require_ros2(otherwise: str = "") -> Ros2:
    """Find `ros2` on PATH, or else that of an installed distribution, with its setup sourced."""
    if found := sourced_ros2():
        return found
    for prefix in ros_prefixes():
        setup, program = prefix / "setup.bash", shutil.which(prefix / "bin" / "ros2")
        if program and setup.is_file():
            shell = subprocess.run(["bash", "-c", _SOURCE, setup], capture_output=True)
            if shell.returncode == 0:
                pairs = (os.fsdecode(entry).partition("=") for entry in shell.stdout.split(b"\0"))
                environment = {name: value for name, _, value in pairs if name}
                return Ros2(str(program), environment | local_discovery())
    raise DemoforgeError(f"ros2 CLI not found; source a ROS 2 distro first{otherwise}.")
