"""A source take as the generator sees it: a row for each step, in the world frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.pose_arrays import angles_between
from demoforge_core.geometry.poses import Array, flatten
from demoforge_core.streams.action import RATE_HZ
from demoforge_core.task.conditions import World
from demoforge_data.take.meta import Span

_ACTING = 0.3
_STILL_M, _STILL_RAD, _STILL_GRIP = 0.003, 0.02, 0.02


@dataclass(frozen=True)
class Demonstration:
    """A take as rows at 30 Hz, with 4x4 poses in the world frame.

    Hand poses are those of the grasp frame, so any gripper can repeat them.
    """

    name: str
    t: Array
    """On the take's own clock."""
    eef_poses: Mapping[str, Array]
    target_poses: Mapping[str, Array]
    grippers: Mapping[str, Array]
    """Commands: how far it is closed, and then each finger of a hand."""
    object_poses: Mapping[str, Array]
    signals: Mapping[str, Array] = field(default_factory=dict)
    """Those that came with it. The task's own are worked out from the rest."""
    subtasks: Mapping[str, Sequence[Span]] = field(default_factory=dict)
    """Those that came with it, by arm."""
    instruction: str = ""
    """For the takes that are made from it. Without one, they have their task's."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """The values that the task's variables had in it."""
    passthrough: Mapping[str, Array] = field(default_factory=dict)
    """Channels that the takes made from it repeat, row for row."""
    joints: Mapping[str, Array] = field(default_factory=dict)
    """The positions of the objects' joints."""
    contacts: Mapping[tuple[str, str], Array] = field(default_factory=dict)
    """1 while a pair that the task's conditions name is touching."""
    found: Mapping[str, int] = field(default_factory=dict)
    """The row at which each signal comes on that was found from what its hands did."""
    by_policy: NDArray[np.bool_] | None = None
    """In a rollout that an operator took over, the rows that the policy drove."""

    def __len__(self) -> int:
        return len(self.t)

    @cached_property
    def peak_acceleration(self) -> float:
        """The greatest with which a hand was commanded, in m/s²."""
        changes = (np.diff(poses[:, :3, 3], 2, axis=0) for poses in self.target_poses.values())
        return float(max(np.linalg.norm(c, axis=1).max(initial=0) for c in changes) * RATE_HZ**2)

    def has_targets(self, arm: str) -> bool:
        """Tell whether it knows what the hand was asked to do, besides what it did."""
        return not np.array_equal(self.target_poses[arm], self.eef_poses[arm])

    def is_policy_driven(self, start: int, end: int) -> bool:
        return self.by_policy is not None and bool(self.by_policy[start:end].mean() > 0.5)

    def row_at(self, time_s: float) -> int:
        return int(np.clip(round((time_s - self.t[0]) * RATE_HZ), 0, len(self) - 1))

    def acting_row(self, arm: str, start: int, end: int) -> int | None:
        """Find the first of those rows at which the gripper has begun to open or close."""
        command = self.grippers[arm][start:end, 0]
        acting = np.flatnonzero(np.abs(command - command[0]) > _ACTING)
        return start + int(acting[0]) if len(acting) else None

    def rows_unlike(self, arm: str, row: int) -> NDArray[np.intp]:
        """Find the rows at which the arm is asked for another pose or grip than at `row`."""
        poses, gripper = self.target_poses[arm], self.grippers[arm]
        moved = np.linalg.norm(poses[:, :3, 3] - poses[row, :3, 3], axis=1) > _STILL_M
        turned = angles_between(poses, poses[row]) > _STILL_RAD
        gripped = np.abs(gripper - gripper[row]).max(axis=1) > _STILL_GRIP
        return np.flatnonzero(moved | turned | gripped)

    def worlds(self, grasp_T_tool: Mapping[str, Array]) -> list[World]:
        """Give each row as the task's conditions see it, with each arm's `grasp_T_tool`."""
        velocities = {
            name: np.gradient(poses[:, :3, 3], self.t, axis=0)
            for name, poses in self.object_poses.items()
        }
        tools = {
            arm: (poses @ grasp_T_tool[arm])[:, :3, 3] for arm, poses in self.eef_poses.items()
        }
        return [
            World(
                {name: flatten(poses[row]) for name, poses in self.object_poses.items()},
                {name: values[row] for name, values in velocities.items()},
                {arm: float(commands[row, 0]) for arm, commands in self.grippers.items()},
                {arm: positions[row] for arm, positions in tools.items()},
                joints={name: float(values[row]) for name, values in self.joints.items()},
                contacts=frozenset(pair for pair, on in self.contacts.items() if on[row] > 0.5),
            )
            for row in range(len(self))
        ]
