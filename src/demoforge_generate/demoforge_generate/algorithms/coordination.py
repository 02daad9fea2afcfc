"""Two subtasks that run together: one source and one transform for both."""

from dataclasses import replace

import numpy as np

from demoforge_core.geometry.poses import Pose, make_pose, rotation_matrix
from demoforge_core.task import TaskDescription
from demoforge_core.task.constraints import Constraint, Place
from demoforge_generate.algorithms.segments import Skill
from demoforge_generate.algorithms.skill_selector import SkillSelector


def coordinated(
    task: TaskDescription,
    constraint: Constraint,
    first: Place,
    selector: SkillSelector,
    rng: np.random.Generator,
) -> dict[Place, Skill]:
    """Make both skills of a coordination, for the scene as the `first` of them begins."""
    source = selector.source(first)
    skills = {place: selector.skill(place, source) for place in (first, constraint.other(first))}
    anchor = skills[max(skills, key=lambda place: bool(task.subtask(place).object_ref))]
    transform = _scheme(constraint, anchor)
    middle = np.mean([(transform @ skill.poses[0])[:3, 3] for skill in skills.values()], axis=0)
    shift = constraint.coordination_scheme_pos_noise_scale * rng.uniform(-1, 1, 3)
    turn = rotation_matrix(constraint.coordination_scheme_rot_noise_scale * rng.uniform(-1, 1, 3))
    # It turns about the point between the hands. About the origin, it would also carry them off.
    noise = make_pose(middle + shift - turn @ middle, turn)
    return {p: replace(skill, transforms=(noise @ transform)[None]) for p, skill in skills.items()}


def _scheme(constraint: Constraint, anchor: Skill) -> Pose:
    if constraint.coordination_scheme == "replay":
        return np.eye(4)
    if constraint.coordination_scheme == "transform":
        return np.asarray(anchor.transforms[0])
    return make_pose((anchor.transforms[0] @ anchor.reference - anchor.reference)[:3, 3])
