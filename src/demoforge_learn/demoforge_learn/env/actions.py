"""From what a policy returns to an arm's targets."""

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array, unflatten
from demoforge_core.streams.action import ArmValues
from demoforge_robot.ik.path import PathIk, UnreachableError


def action_rows(returned: object, policy: str) -> list[Array]:
    try:
        actions = np.atleast_2d(np.asarray(returned, float))
    except (TypeError, ValueError):
        actions = np.zeros(0)
    if returned is None or actions.ndim != 2 or not actions.size:
        raise DemoforgeError(f"{policy} returned {returned!r:.80}, not actions.")
    return list(actions)


def targets(commanded: ArmValues, last: Array, ik: PathIk) -> Array:
    """Give targets for the joints, gripper and any fingers. Out of reach, joints stay at `last`."""
    joints, count = commanded.joints, len(ik.kinematics.chain.joints)
    if commanded.tool_pose is not None:
        try:
            joints = ik.follow(unflatten(commanded.tool_pose)[None], last[:count])[0]
        except UnreachableError:
            joints = last[:count]
    assert joints is not None
    grip = last[count:] if commanded.gripper is None else commanded.gripper
    return np.concatenate([joints, grip[:1].clip(0, 1), grip[1:]])
