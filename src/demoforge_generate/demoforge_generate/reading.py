"""Turns any take, of any robot, into a demonstration of one of our tasks."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
from pydantic import NonNegativeFloat

from demoforge_core.action import RATE_HZ
from demoforge_core.config import Config, ConfigPath, parse
from demoforge_core.errors import ConfigError, DemoforgeError, lookup
from demoforge_core.pose_arrays import continuous, unflatten_all
from demoforge_core.poses import Array
from demoforge_core.robot import RobotDescription
from demoforge_core.streams import VectorStream, frame_times
from demoforge_core.yaml_file import read_yaml
from demoforge_data.take import ArmStreams, Take
from demoforge_generate.demonstration import Demonstration
from demoforge_generate.embodiments import JointPosition, RobotState, load_embodiment
from demoforge_generate.recipe import Recipe

T = TypeVar("T")

_SIGNALS = "subtask_term_signals"
_ACTIONS = "actions"
_MAX_DURATION_S = 3600


class SourceMap(Config):
    """How another simulator's demonstrations fit a task. Each table gives our name for theirs."""

    arms: dict[str, str] = {}
    objects: dict[str, str] = {}
    signals: dict[str, str] = {}
    end_signal: str | None = None
    """Their signal at which our task is done, if theirs goes on."""
    end_after_s: NonNegativeFloat = 0.5
    embodiment: ConfigPath | None = None
    follow: Literal["measured", "targets"] = "measured"
    """A soft controller's targets lie well beyond where its hand ever went."""


def load_source_map(path: Path | None) -> SourceMap:
    return parse(SourceMap, read_yaml(path), str(path), path.parent) if path else SourceMap()


class Reader:
    def __init__(self, recipe: Recipe, source_map: SourceMap | None = None) -> None:
        self._task, self._map = recipe.task, source_map or SourceMap()
        self._robots = {recipe.task.robot.name: recipe.embodiment()}
        self._foreign = load_embodiment(self._map.embodiment) if self._map.embodiment else None
        for name in self._map.arms.values():
            lookup("arm", name, self._task.robot.arms)
        for name in self._map.objects.values():
            lookup("object", name, self._task.objects)

    def demonstration(self, take: Take, take_name: str) -> Demonstration:
        theirs = {name: name for name in take.arms}
        arms = _renamed("arm", theirs, self._map.arms, self._task.subtasks)
        objects = _renamed("object", take.objects, self._map.objects, self._task.objects)
        t = self._times(take, [take.arms[name] for name in arms.values()])
        hands = {arm: self._hand(take, name, t) for arm, name in arms.items()}
        signals = {}
        if channel := take.channels.get(_SIGNALS):
            columns = dict(zip(channel.names, channel.values[channel.latest(t)].T, strict=True))
            signals = _renamed("signal", columns, self._map.signals, ())
        demo = Demonstration(
            take_name,
            t,
            eef_poses={arm: hand[0] for arm, hand in hands.items()},
            target_poses={arm: hand[1] for arm, hand in hands.items()},
            grippers={arm: hand[2] for arm, hand in hands.items()},
            object_poses={name: _poses_at(objects[name], t) for name in self._task.objects},
            signals=signals,
        )
        tables = (demo.eef_poses, demo.target_poses, demo.grippers, demo.object_poses)
        if not all(np.isfinite(values).all() for table in tables for values in table.values()):
            raise DemoforgeError("it holds values that are not finite. See `dataset validate`.")
        return demo

    def _times(self, take: Take, arms: list[ArmStreams]) -> Array:
        if not all(arm.tcp and arm.gripper and arm.gripper.command is not None for arm in arms):
            raise DemoforgeError("it lacks a tool pose or a gripper command.")
        start_s = max(arm.tcp.t[0] for arm in arms if arm.tcp)
        end_s = min(arm.tcp.t[-1] for arm in arms if arm.tcp)
        if name := self._map.end_signal:
            channel = take.channels.get(_SIGNALS)
            columns = dict(zip(channel.names, channel.values.T, strict=True)) if channel else {}
            if not (on := lookup("signal", name, columns) > 0.5).any() or not channel:
                raise DemoforgeError(f"its end_signal {name} never fires.")
            end_s = min(end_s, channel.t[on.argmax()] + self._map.end_after_s)
        if not 2 / RATE_HZ < end_s - start_s < _MAX_DURATION_S:
            raise DemoforgeError(f"it lasts {end_s - start_s:.6g} s, which is no demonstration.")
        return np.asarray(start_s + frame_times(end_s - start_s, RATE_HZ))

    def _hand(self, take: Take, name: str, t: Array) -> tuple[Array, Array, Array]:
        """Measured poses, target poses and gripper commands."""
        arm, robot = take.arms[name], self._robot_of(take)
        assert arm.tcp
        assert arm.gripper
        assert arm.gripper.command is not None
        gripper = arm.gripper.command[arm.gripper.latest(t), None]
        if robot and name in robot.eef_names:
            description = robot.robot.arms[name]
            base, grasp = description.base_pose(), description.grasp_pose()
            measured = targets = base @ _poses_at(arm.tcp, t) @ grasp
            # In any control mode, the joint commands are what the arm was really asked for.
            if arm.command and arm.command.position.shape[1] == len(description.joints):
                targets = robot.eef_poses(name, _at(t, arm.command.t, arm.command.position))
            return measured, targets, gripper
        base, grasp = self._frames(take, name)
        measured = targets = base @ _poses_at(arm.tcp, t) @ grasp
        if self._map.follow == "targets":
            targets = base @ self._targets(take, name, t, grasp)
        return measured, targets, gripper

    def _frames(self, take: Take, name: str) -> tuple[Array, Array]:
        """Of the base and of the grasp, for an arm whose model is not at hand."""
        if self._foreign:
            lookup("end effector", name, dict.fromkeys(self._foreign.eef_names))
            return np.eye(4), self._foreign.grasp_pose(name)
        if (stored := _stored_robot(take)) and name in stored.arms:
            return stored.arms[name].base_pose(), stored.arms[name].grasp_pose()
        return np.eye(4), np.eye(4)

    def _targets(self, take: Take, name: str, t: Array, grasp: Array) -> Array:
        if target := take.arms[name].target:
            return _poses_at(target, t) @ grasp
        if not (self._foreign and (actions := take.channels.get(_ACTIONS))):
            raise DemoforgeError("it has no target poses. Name the `embodiment` of its actions.")
        actions = actions.rows(actions.latest(t))
        tools = {n: _poses_at(a.tcp, actions.t) @ grasp for n, a in take.arms.items() if a.tcp}
        return self._foreign.to_waypoints(actions.values, RobotState(tools)).poses[name]

    def _robot_of(self, take: Take) -> JointPosition | None:
        name = take.meta.robot
        if name not in self._robots and (stored := _stored_robot(take)):
            with suppress(ConfigError):
                self._robots[name] = JointPosition(stored)
        return None if self._foreign else self._robots.get(name)


def _stored_robot(take: Take) -> RobotDescription | None:
    with suppress(ConfigError):
        return parse(RobotDescription, take.sim.scene.task.get("robot"), "") if take.sim else None
    return None


def _renamed(
    kind: str, theirs: Mapping[str, T], names: Mapping[str, str], needed: Collection[str]
) -> dict[str, T]:
    """Only those that are `needed`, unless none is."""
    found = {name: value for name, value in theirs.items() if name not in names}
    found |= {ours: lookup(kind, name, theirs) for name, ours in names.items()}
    if missing := [name for name in needed if name not in found]:
        had = ", ".join(theirs) or "none"
        raise DemoforgeError(
            f"the task needs the {kind} {missing[0]}, and the take has {had}. "
            f"Say which it is under `{kind}s` in a --source-map."
        )
    return {name: found[name] for name in needed or found}


def _poses_at(stream: VectorStream, t: Array) -> Array:
    return unflatten_all(_at(t, stream.t, continuous(stream.values)))


def _at(t: Array, times: Array, values: Array) -> Array:
    return np.column_stack([np.interp(t, times, column) for column in values.T])
