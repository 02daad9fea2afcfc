"""Two subtasks that run together: one source and one transform for both."""

from dataclasses import replace

import numpy as np

from demoforge_core.geometry.pose_arrays import blend_all
from demoforge_core.geometry.poses import Array, Pose, invert, make_pose, rotation_matrix
from demoforge_core.task.constraints import Constraint, Place
from demoforge_generate.algorithms.paths import bridge, paced_poses
from demoforge_generate.algorithms.segments import Skill
from demoforge_generate.algorithms.skill_selector import SkillSelector
from demoforge_generate.datastream import Datastream

_ALREADY_THERE_M = 0.04
_CARRYING_RISE_M = 0.06


def coordinated(
    constraint: Constraint,
    first: Place,
    selector: SkillSelector,
    stream: Datastream,
    env_id: int,
    rng: np.random.Generator,
) -> dict[Place, Skill]:
    """Make both skills of a coordination, equally long, for the scene as the `first` begins."""
    source, task = selector.source(first), stream.task
    skills = {place: selector.skill(place, source) for place in (first, constraint.other(first))}
    anchor = skills[max(skills, key=lambda place: bool(task.subtask(place).object_ref))]
    transform = _scheme(constraint, anchor)
    middle = np.mean([(transform @ skill.poses[0])[:3, 3] for skill in skills.values()], axis=0)
    shift = constraint.coordination_scheme_pos_noise_scale * rng.uniform(-1, 1, 3)
    turn = rotation_matrix(constraint.coordination_scheme_rot_noise_scale * rng.uniform(-1, 1, 3))
    # It turns about the point between the hands. About the origin, it would also carry them off.
    transform = make_pose(middle + shift - turn @ middle, turn) @ transform
    longest = max(len(skill.poses) for skill in skills.values())
    skills = {
        place: _after(skill, np.repeat(skill.poses[:1], longest - len(skill.poses), axis=0))
        for place, skill in skills.items()
    }
    holding = all(stream.collision_world(place.arm, env_id).held for place in skills)
    if holding and constraint.coordination_synchronize_start:
        hands = [
            stream.eef_poses_at(place.arm, stream.last_joint_targets(place.arm, [env_id]))[0]
            for place in skills
        ]
        ways = _carrying(hands, [transform @ skill.poses[0] for skill in skills.values()])
        for place, way in zip(skills, ways, strict=True):
            skills[place] = _after(skills[place], invert(transform) @ way)
    return {place: replace(skill, transforms=transform[None]) for place, skill in skills.items()}


def _scheme(constraint: Constraint, anchor: Skill) -> Pose:
    if constraint.coordination_scheme == "replay":
        return np.eye(4)
    if constraint.coordination_scheme == "transform":
        return np.asarray(anchor.transforms[0])
    return make_pose((anchor.transforms[0] @ anchor.reference - anchor.reference)[:3, 3])


def _carrying(hands: list[Pose], goals: list[Pose]) -> list[Array]:
    """Bridge two hands that hold one object as one, since a bridge for each would wrench it."""
    if (
        max(np.linalg.norm((a - b)[:3, 3]) for a, b in zip(hands, goals, strict=True))
        < _ALREADY_THERE_M
    ):
        return [np.empty((0, 4, 4))] * 2
    start, goal = (
        make_pose((one[:3, 3] + other[:3, 3]) / 2, one[:3, :3]) for one, other in (hands, goals)
    )
    lever_m = float(np.linalg.norm((hands[0] - start)[:3, 3]))
    middles = paced_poses(bridge(start, goal, _CARRYING_RISE_M), lever_m)
    shares = np.linspace(0, 1, len(middles))
    return [
        blend_all(middles @ invert(start) @ hand, middles @ invert(goal) @ end, shares)
        for hand, end in zip(hands, goals, strict=True)
    ]


def _after(skill: Skill, poses: Array) -> Skill:
    """Put poses before a skill's own, with the gripper as it begins."""
    return replace(
        skill,
        poses=np.concatenate([poses, skill.poses]),
        gripper=np.pad(skill.gripper, ((len(poses), 0), (0, 0)), "edge"),
        source_rows=np.pad(skill.source_rows, (len(poses), 0), "edge"),
    )
