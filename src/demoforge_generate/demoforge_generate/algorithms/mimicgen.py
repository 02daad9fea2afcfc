"""MimicGen (Mandlekar et al., 2023): for each subtask, select, transform, bridge and execute."""

from collections.abc import Iterator

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.poses import Array, Pose
from demoforge_core.task import TaskDescription
from demoforge_core.task.subtasks import Subtask
from demoforge_generate.algorithms.base import PlanningError, Stretch
from demoforge_generate.algorithms.segments import Now, Segment
from demoforge_generate.datastream import Datastream
from demoforge_generate.embodiments import Waypoints
from demoforge_generate.paths import bridge, shaken
from demoforge_generate.pool import offset_ranges
from demoforge_generate.selection import select
from demoforge_robot.path_ik import UnreachableError


class MimicGen:
    uses_start_signals = False

    def check(self, task: TaskDescription) -> None:
        if len(task.subtasks) != 1:
            raise DemoforgeError(
                f"mimicgen moves one arm, and {task.name} has {len(task.subtasks)}."
            )
        if task.generation_policy.use_skillgen:
            raise DemoforgeError("generation_policy.use_skillgen does not go with mimicgen.")

    def plan(self, stream: Datastream, env_id: int, rng: np.random.Generator) -> Iterator[Stretch]:
        task, sources, ids = stream.task, list(stream.source_pool), [env_id]
        ((arm, subtasks),) = task.subtasks.items()
        policy, chosen = task.generation_policy, 0
        offsets = [int(rng.integers(low, high + 1)) for low, high in offset_ranges(subtasks)]
        for number, subtask in enumerate(subtasks):
            objects = {name: poses[0] for name, poses in stream.object_poses(ids).items()}
            now = Now(task, subtask, stream.eef_poses(arm, ids)[0], objects)
            segments = [Segment(s.demo, arm, *s.rows(arm, number, offsets)) for s in sources]
            if number == 0 or policy.select_src_per_subtask:
                chosen = select(subtask, now.situation(segments), rng)
            source = segments[chosen].demo.name
            first_pose = number == 0 or policy.transform_first_robot_pose
            paths, gripper = now.moved(segments[chosen], first_pose)

            last = stream.to_waypoints(stream.last_actions(ids))
            start = last.poses[arm][0] if policy.interpolate_from_last_target_pose else now.hand
            refusals = []
            for path in paths:
                poses = _bridged(start, path, subtask, rng)
                held = np.repeat(gripper[:1], len(poses) - len(path), axis=0)
                waypoints = Waypoints({arm: poses}, {arm: np.concatenate([held, gripper])})
                try:
                    actions = stream.to_actions(waypoints, env_id)
                except UnreachableError as error:
                    refusals.append(str(error))
                else:
                    yield Stretch(actions, {arm: number}, {arm: source})
                    break
            else:
                raise PlanningError(arm, number, source, refusals[0])


def _bridged(start: Pose, path: Array, subtask: Subtask, rng: np.random.Generator) -> Array:
    lead = bridge(start, path[0], subtask.num_interpolation_steps)
    lead = np.concatenate([lead, np.repeat(path[:1], subtask.num_fixed_steps, axis=0)])
    if subtask.apply_noise_during_interpolation:
        return shaken(np.concatenate([lead, path]), subtask.action_noise, rng)
    return np.concatenate([lead, shaken(path, subtask.action_noise, rng)])
