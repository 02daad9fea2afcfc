"""Refuses a success rule that wants a joint where it cannot go."""

from demoforge_core.errors import ConfigError
from demoforge_core.task import TaskDescription
from demoforge_core.task.conditions import Joint
from demoforge_core.task.objects import owner_of
from demoforge_sim.scene.index import ObjectIndex

_GIVE = 0.01
"""How far a joint may be pushed past a limit, in metres or radians."""


def check_joint_goals(task: TaskDescription, index: ObjectIndex) -> None:
    """Check a task whose variables are filled. The usual cause is degrees or centimetres."""
    for number, goal in enumerate(task.success):
        if not isinstance(goal, Joint):
            continue
        least, most = index.joint_limits(f"{owner_of(goal.object)}/{goal.joint}")
        too_high = goal.above is not None and goal.above > most + _GIVE
        if too_high or (goal.below is not None and goal.below < least - _GIVE):
            wanted = f"above {goal.above:g}" if too_high else f"below {goal.below:g}"
            raise ConfigError(
                f"{task.name}, success[{number}]: {goal.joint} is never {wanted}, since its range "
                f"is {least:g} to {most:g}. Units are metres and radians."
            )
