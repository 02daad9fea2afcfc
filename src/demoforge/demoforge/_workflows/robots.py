"""Lists the built-in robots."""

from dataclasses import dataclass
from pathlib import Path

from demoforge._workflows.arguments import workflow
from demoforge_core.config.installed_files import built_in_configs
from demoforge_core.robot.description import load_robot


@dataclass(frozen=True)
class RobotEntry:
    name: str
    joints: dict[str, list[str]]
    """Each arm's, from its base out."""
    grippers: dict[str, str]
    """The name of each arm's gripper. A mobile base has none."""
    path: Path


@workflow
def list_robots() -> list[RobotEntry]:
    """List the built-in robots. No model is loaded or downloaded."""
    entries = []
    for path in built_in_configs("robot").values():
        robot = load_robot(path)
        joints = {name: list(arm.joints) for name, arm in robot.arms.items()}
        grippers = {name: arm.gripper.name for name, arm in robot.arms.items() if arm.gripper}
        entries.append(RobotEntry(robot.name, joints, grippers, path))
    return entries
