"""The joints of an arm's gripper, which Isaac Lab's `reset_to` writes along with the arm's."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

import numpy as np

from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import Array
from demoforge_core.robot.description import RobotDescription
from demoforge_core.streams.series import interpolate
from demoforge_data.features.episode import Episode
from demoforge_data.take.units.conversion import between
from demoforge_formats.demo_hdf5.details import DemoDetails

_POSITIONS = {"free": 7, "ball": 4}
_CLOSURES = np.linspace(0, 1, 9)
_SETTLE_S = 0.3


@dataclass(frozen=True)
class _Joint:
    name: str
    address: int
    """In MuJoCo's `qpos`."""
    depth: int
    """How many joints lie between it and the world."""


class FingerJoints:
    """Finds the positions of all of a gripper's joints, the passive ones included."""

    def __init__(self) -> None:
        self._travels: dict[tuple[str, str], dict[str, Array]] = {}

    def positions(self, episode: Episode, arm: str) -> dict[str, Array]:
        """Give each joint at each step, breadth first as PhysX orders them. Empty if unknown."""
        take, gripper = episode.take, episode.measured[arm].get("gripper")
        stated, robot = take.meta.arms[arm], take.described_robot()
        if take.sim and (joints := _gripper_joints(take.sim.scene.xml, arm, stated.joint_names)):
            qpos = take.sim.state.qpos[take.sim.state.latest(episode.t)]
            return {joint.name: qpos[:, joint.address] for joint in joints}
        if gripper is None or "gripper" in stated.unknown:
            return {}
        if gripper.shape[1] > 1:
            return dict(zip(stated.finger_names, gripper[:, 1:].T, strict=True))
        count, units = DemoDetails.of(take).finger_joints, stated.source_units
        if count and units and units.gripper:
            return {f"finger{n + 1}": between(gripper[:, 0], units.gripper) for n in range(count)}
        if not (robot and arm in robot.arms):
            return {}
        if (robot.name, arm) not in self._travels:
            self._travels[robot.name, arm] = _travel(robot, arm)
        return {
            name: interpolate(gripper[:, 0], _CLOSURES, travel[:, None])[:, 0]
            for name, travel in self._travels[robot.name, arm].items()
        }


@lru_cache(maxsize=8)
def _gripper_joints(xml: str, arm: str, own: tuple[str, ...]) -> list[_Joint]:
    """List the joints of a scene that are an arm's and do not move the arm itself."""
    found: list[_Joint] = []
    address = 0

    def visit(body: Any, depth: int) -> None:
        nonlocal address
        for joint in (child for child in body if child.tag in ("joint", "freejoint")):
            kind = "free" if joint.tag == "freejoint" else joint.get("type", "")
            owner, _, name = joint.get("name", "").partition("/")
            if owner == arm and name not in own and kind not in _POSITIONS:
                found.append(_Joint(name.rpartition("/")[2], address, depth))
            address, depth = address + _POSITIONS.get(kind, 1), depth + 1
        for child in (child for child in body if child.tag in ("body", "frame")):
            visit(child, depth)

    for world in ElementTree.fromstring(xml).iter("worldbody"):
        visit(world, 0)
    return sorted(found, key=lambda joint: joint.depth)


def _travel(robot: RobotDescription, arm: str) -> dict[str, Array]:
    """Close a robot's empty gripper in steps, and note each joint at each of `_CLOSURES`."""
    import mujoco

    from demoforge_robot.model.assembly import attach_robot, compile_spec

    described = robot.arms[arm]
    if not (gripper := described.gripper) or not gripper.joint:
        return {}
    spec = mujoco.MjSpec()
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.disableflags = int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
    spec.option.gravity = (0, 0, 0)
    try:
        attach_robot(spec, robot)
        model = compile_spec(spec)
    except ConfigError:  # Its model's files are not on this machine.
        return {}
    data, prefix = mujoco.MjData(model), gripper.prefix(arm)
    actuator = model.actuator(prefix + (gripper.actuator or gripper.joint))
    ends = actuator.ctrlrange[::-1] if gripper.reversed else actuator.ctrlrange
    rows = []
    for closure in _CLOSURES:
        data.ctrl[actuator.id] = ends[0] + closure * (ends[1] - ends[0])
        mujoco.mj_step(model, data, round(_SETTLE_S / model.opt.timestep))
        rows.append(data.qpos.copy())
    joints = _gripper_joints(spec.to_xml(), arm, described.joints)
    return {joint.name: np.array(rows)[:, joint.address] for joint in joints}
