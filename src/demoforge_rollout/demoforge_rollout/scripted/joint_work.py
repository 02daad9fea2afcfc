"""Pulls a handle or swings a lid: moves the tool along with an object's slide or hinge."""

from collections.abc import Generator

from demoforge_core.geometry.poses import Pose, make_pose
from demoforge_core.task.objects import owner_of
from demoforge_core.task.script import ScriptStep
from demoforge_rollout.scripted.hand import HandMove
from demoforge_rollout.scripted.motion import ARRIVED_M, LeaderMotion
from demoforge_rollout.scripted.sight import JointMotion, Sight

_TRIES = 3
_STUCK_M = 0.001


def work_joint(step: ScriptStep, motion: LeaderMotion, sight: Sight) -> Generator[None, None, str]:
    """Take a joint to its goal, going on where play leaves it short. Returns what went wrong."""
    assert step.to is not None
    name = f"{owner_of(step.object or '')}/{step.joint}"
    for _ in range(_TRIES):
        before = sight.joint(name)
        yield from motion.follow(_sweep(step, motion, before, step.to - before.position))
        joint = sight.joint(name)
        lever_m = joint.lever(sight.tool)
        if abs(step.to - joint.position) * lever_m < (step.tolerance or ARRIVED_M):
            return ""
        # The tool has missed it or it is stuck, and going on would only press harder.
        if abs(joint.position - before.position) * lever_m < _STUCK_M:
            break
    return f"the joint {name} stopped at {joint.position:.3f}, and not at {step.to:g}"


def _sweep(step: ScriptStep, motion: LeaderMotion, joint: JointMotion, change: float) -> HandMove:
    start, turns = motion.goal, joint.is_hinge and not step.keep_orientation

    def path(done: float) -> Pose:
        pose = joint.carry(start, done * change)
        return pose if turns else make_pose(pose[:3, 3], start[:3, :3])

    length_m, angle = abs(change) * joint.lever(start), abs(change) if turns else 0.0
    return motion.hand.trace(path, length_m, angle, step.speed)
