"""The one window through which a generation algorithm sees the world. It changes nothing."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.pose_arrays import unflatten_all
from demoforge_core.geometry.poses import Array, Pose
from demoforge_core.task import TaskDescription
from demoforge_core.task.conditions import World
from demoforge_generate.demos.pool import SourcePool
from demoforge_generate.embodiments import JointPosition, RobotState, Waypoints
from demoforge_generate.planning.base import CollisionWorld
from demoforge_robot.kinematics.chain import Chain

EnvIds = Sequence[int] | None


class Environment(Protocol):
    @property
    def task(self) -> TaskDescription: ...

    def world(self) -> World: ...

    def joints(self, arm: str) -> Array: ...

    def last_action(self, arm: str) -> Array:
        """Give the last joint targets, then the gripper's, and then any fingers'."""

    def boxes(self) -> Mapping[str, Array]: ...

    def collisions(self, arm: str) -> CollisionWorld: ...

    def fixed_jaw(self, arm: str) -> Array | None:
        """Give the way to a jaw that does not move, in the tool's frame, if there is one."""

    def sag(self, arm: str, joints: Array, held: Iterable[str]) -> Array: ...

    def state(self) -> Mapping[str, Array]: ...


class Datastream:
    """Reads the scene, the robot, the task and the sources for an algorithm.

    Reads are batched: a row for each of `env_ids`, or for every environment. Poses are 4x4, in the
    world frame. A hand's is that of its grasp frame.
    """

    def __init__(
        self,
        envs: Sequence[Environment],
        task: TaskDescription,
        embodiment: JointPosition,
        source_pool: SourcePool | None = None,
        load_sources: Callable[[SourcePool], None] | None = None,
        uses_start_signals: bool = False,
    ) -> None:
        """Give a pool, or a function that fills a new one."""
        check_arms(task, embodiment.eef_names)
        if not envs or any(env.task.name != task.name for env in envs):
            raise DemoforgeError(f"the environments are not all of the task {task.name}.")
        if embodiment.robot != task.robot:
            raise DemoforgeError(f"the embodiment is not that of the task's {task.robot.name}.")
        if (source_pool is None) == (load_sources is None):
            raise DemoforgeError("give exactly one of a source pool and a way to load one.")
        if source_pool is None:
            source_pool = SourcePool(task.subtasks, uses_start_signals)
        if (source_pool.subtasks, source_pool.uses_start_signals) != (
            task.subtasks,
            uses_start_signals,
        ):
            raise DemoforgeError("the pool was divided by other subtasks, or other signals.")
        if load_sources:
            load_sources(source_pool)
        self.task, self.source_pool = task, source_pool
        self._envs, self.embodiment = envs, embodiment
        self.repeats = 0
        """How often these very sources have already failed in this layout."""

    def object_poses(self, env_ids: EnvIds = None) -> dict[str, Array]:
        worlds = [env.world() for env in self._chosen(env_ids)]
        names = self.task.object_names
        flat = np.array([world.poses[name] for name in names for world in worlds])
        return dict(zip(names, unflatten_all(flat).reshape(len(names), -1, 4, 4), strict=True))

    def object_boxes(self, env_id: int) -> Mapping[str, Array]:
        """Give the lowest and highest corner of each rigid body, in its own frame."""
        return {name: box.copy() for name, box in self._envs[env_id].boxes().items()}

    def signals(self, env_ids: EnvIds = None) -> dict[str, Array]:
        worlds = [env.world() for env in self._chosen(env_ids)]
        return {
            name: np.array([all(c.holds(world) for c in conditions) for world in worlds])
            for name, conditions in self.task.signals.items()
        }

    def scene_states(self, env_ids: EnvIds = None) -> dict[str, Array]:
        states = [env.state() for env in self._chosen(env_ids)]
        return {key: np.array([state[key] for state in states]) for key in states[0]}

    def root_poses(self, arm: str, env_ids: EnvIds = None) -> Array:
        return np.array([self.embodiment.world_T_base(arm) for _ in self._chosen(env_ids)])

    def joint_positions(self, arm: str, env_ids: EnvIds = None) -> Array:
        return np.array([env.joints(arm) for env in self._chosen(env_ids)])

    def eef_poses(self, arm: str, env_ids: EnvIds = None) -> Array:
        return self.embodiment.eef_poses(arm, self.joint_positions(arm, env_ids))

    def last_actions(self, env_ids: EnvIds = None) -> Array:
        arms, envs = self.embodiment.eef_names, self._chosen(env_ids)
        return np.array([np.concatenate([env.last_action(arm) for arm in arms]) for env in envs])

    def last_joint_targets(self, arm: str, env_ids: EnvIds = None) -> Array:
        count = len(self.task.robot.arms[arm].joints)
        return np.array([env.last_action(arm)[:count] for env in self._chosen(env_ids)])

    def transit_start(self, arm: str, env_id: int) -> Array:
        """Give the joints that the next transit begins at: as commanded, or as measured."""
        if self.task.generation_policy.interpolate_from_last_target_pose:
            return np.asarray(self.last_joint_targets(arm, [env_id])[0])
        return np.asarray(self.joint_positions(arm, [env_id])[0])

    def collision_world(self, arm: str, env_id: int) -> CollisionWorld:
        """Give the geometry as it now lies. The answer holds until this is next called."""
        return self._envs[env_id].collisions(arm)

    def servo_sag(self, arm: str, env_id: int, joints: Array, held: Iterable[str]) -> Array:
        """Give what to add to joint targets for the arm to rest at `joints`, with those objects."""
        return self._envs[env_id].sag(arm, joints, held)

    def chain(self, arm: str) -> Chain:
        """Give an arm's geometry, which tells its size and how freely it turns."""
        return self.embodiment.kinematics[arm].chain

    def fixed_jaw(self, arm: str) -> Array | None:
        """Give the way to a jaw that does not move, in the hand's frame, if there is one."""
        way = self._envs[0].fixed_jaw(arm)
        return None if way is None else way @ self.embodiment.grasp_pose(arm)[:3, :3]

    def joint_limits(self, arm: str) -> Array:
        return self.embodiment.joint_limits(arm)

    def eef_poses_at(self, arm: str, joints: Array) -> Array:
        return self.embodiment.eef_poses(arm, joints)

    def joints_at(self, arm: str, pose: Pose, near: Array) -> Array:
        """Solve for the joints that put the hand at a pose. Raises `UnreachableError`."""
        return self.embodiment.joints_at(arm, pose, near)

    def joints_along(self, arm: str, poses: Array, start: Array, stride: int = 1) -> Array:
        """Solve for joints that follow poses from `start`. Raises `UnreachableError`.

        Args:
            stride: Solve at every so many poses, and where the hand stops, and interpolate.
        """
        moves = (poses[1:] != poses[:-1]).any(axis=(1, 2))
        rows, changes = np.arange(len(poses)), np.flatnonzero(np.diff(moves)) + 1
        solved = np.union1d(
            rows[::stride][np.append(moves, True)[::stride]], [0, *changes, rows[-1]]
        )
        waypoints = Waypoints({arm: poses[solved]}, {arm: np.empty((len(solved), 0))})
        joints = self.embodiment.to_actions(waypoints, RobotState(joints={arm: start}))
        return np.column_stack([np.interp(rows, solved, column) for column in joints.T])

    def to_actions(
        self, waypoints: Waypoints, env_id: int, start: Mapping[str, Array] | None = None
    ) -> Array:
        """Solve for actions that go on from `start` or the last one. Raises `UnreachableError`."""
        start = start or {arm: self.last_joint_targets(arm, [env_id])[0] for arm in waypoints.poses}
        return self.embodiment.to_actions(waypoints, RobotState(joints=start))

    def to_waypoints(self, actions: Array) -> Waypoints:
        return self.embodiment.to_waypoints(actions, RobotState())

    def _chosen(self, env_ids: EnvIds) -> Sequence[Environment]:
        return self._envs if env_ids is None else [self._envs[number] for number in env_ids]


def check_arms(task: TaskDescription, eef_names: Sequence[str]) -> None:
    if not task.subtasks:
        raise DemoforgeError(f"{task.name} has no `subtasks`. Add them to its file.")
    if not set(task.subtasks) <= set(eef_names):
        raise DemoforgeError(
            f"{task.name} has subtasks for {', '.join(task.subtasks)}, "
            f"but the robot's arms are {', '.join(eef_names)}."
        )
