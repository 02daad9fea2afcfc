"""Maps a hand's trigger and squeeze to a gripper's closure, or to each of a hand's fingers."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import mujoco
import numpy as np

from demoforge_core.errors import ConfigError, UnknownNameError, lookup
from demoforge_core.geometry.poses import Array
from demoforge_core.profile.description import GraspSide
from demoforge_core.profile.grasps import JointMapping, load_grasp
from demoforge_core.robot.gripper import GripperDescription, closure
from demoforge_core.streams.tracked_input import Controls

Retargeter = Callable[[float, float], dict[str, float]]

_SLACK = 1e-3


def trihand(trigger: float, squeeze: float) -> dict[str, float]:
    """Give how far each joint of a three-finger hand goes, from 0 to 1, as in Isaac Sim."""
    thumb = max(trigger, squeeze)
    return {
        "thumb_rotation": 0.5 * abs(trigger - squeeze),
        "thumb_proximal": 0.4 * thumb,
        "thumb_distal": 0.7 * thumb,
        "index_proximal": trigger,
        "index_distal": trigger,
        "middle_proximal": squeeze,
        "middle_distal": squeeze,
    }


RETARGETERS: dict[str, Retargeter] = {"trihand": trihand}


class Grasp:
    """Maps one hand's controls to a gripper's joints. A joint that nothing drives stays open."""

    def __init__(self, side: GraspSide, gripper: GripperDescription, model: Any, arm: str) -> None:
        self._gripper = gripper
        names = gripper.fingers or [gripper.joint]
        self._joints = {name: model.joint(gripper.prefix(arm) + name) for name in names}
        self._units = {name: _unit(joint) for name, joint in self._joints.items()}
        if gripper.fingers:
            self._ends = gripper.fingers
        else:
            opened, closed = self._joints[gripper.joint].range[:: -1 if gripper.reversed else 1]
            self._ends = {gripper.joint: (opened, closed)}
        self._mappings: dict[str, JointMapping] = {}
        for mapping in load_grasp(side.config_path).joints if side.config_path else ():
            lookup("joint", mapping.name, self._joints)
            self._mappings[mapping.name] = mapping
        self._retarget: Retargeter | None = None
        self._aliases = {joint: alias for alias, joint in side.joint_aliases.items()}
        retargets = side.drive_mode == "retargeted"
        if retargets or side.joint_aliases or side.retargeter_kind not in ("", "none"):
            retarget = lookup("retargeter", side.retargeter_kind, RETARGETERS)
            self._check_aliases(side.joint_aliases, retarget(0, 0))
            self._retarget = retarget if retargets else None

    def command(self, controls: Controls) -> tuple[float, Array | None]:
        """Give the gripper's closure and, for a hand, its fingers' positions."""
        trigger, squeeze = max(controls.trigger, 0.0), max(controls.squeeze, 0.0)
        if not self._mappings:
            return trigger, None
        inputs = dict.fromkeys(self._mappings, trigger)
        if self._retarget:
            values = self._retarget(trigger, squeeze)
            inputs = {joint: values[alias] for joint, alias in self._aliases.items()}
        targets = {name: opened for name, (opened, _) in self._ends.items()}
        targets |= {n: self._mappings[n].target(v) * self._units[n] for n, v in inputs.items()}
        positions = np.array(list(targets.values()))
        return float(closure(self._ends, positions)), positions if self._gripper.fingers else None

    def pull(self, controls: Controls) -> float:
        """Give how far all the controls that count are pulled."""
        return min(controls.trigger, controls.squeeze) if self._retarget else controls.trigger

    def warnings(self) -> Iterator[str]:
        for name, mapping in self._mappings.items():
            low, high = self._joints[name].range / self._units[name]
            first, last = sorted(mapping.target_range)
            if low < high and (first < low - _SLACK or last > high + _SLACK):
                yield f"{name} stops at {low:.3g} and {high:.3g}, short of its target_range."
            if mapping.drive:
                yield f"the `drive` of {name} is not used. Set the gains in the gripper's model."
        if self._aliases and not self._retarget:
            yield "joint_aliases count only with drive_mode: retargeted."
        driven = self._aliases if self._retarget else self._mappings
        if driven and (idle := [name for name in self._joints if name not in driven]):
            yield f"nothing drives {', '.join(idle)}."

    def _check_aliases(self, aliases: dict[str, str], known: dict[str, float]) -> None:
        if not (aliases and self._mappings):
            raise ConfigError("retargeting needs joint_aliases and a config_path.")
        for alias, joint in aliases.items():
            if alias not in known:
                raise UnknownNameError("alias", alias, known)
            lookup("configured joint", joint, self._mappings)
            if self._aliases[joint] != alias:
                raise ConfigError(f"{alias} and {self._aliases[joint]} both name {joint}.")


def _unit(joint: Any) -> float:
    """Give the factor that converts a grasp's target, in degrees or metres, to a joint's unit."""
    return 1.0 if joint.type[0] == mujoco.mjtJoint.mjJNT_SLIDE else math.radians(1)
