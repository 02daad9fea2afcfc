"""Takes of a tool that picks something up and carries it off, made without a simulator."""

import numpy as np

from demoforge_core.streams.series import GripperStream, VectorStream
from demoforge_data.take.contents import ArmStreams
from demoforge_data.take.meta import EpisodeFailure
from made_takes import made_take


def tool_arm(t, positions, command=None, fingers=None):
    poses = np.column_stack([positions, np.tile([0, 0, 0, 1.0], (len(t), 1))])
    gripper = None if command is None else GripperStream(t, command, fingers)
    return ArmStreams(tcp=VectorStream(t, poses), gripper=gripper)


def reaching_take(number, seconds=3.0, misses=False, aside_m=None, **said):
    """If it `misses`, it first closes once on the spot. No two numbers move alike."""
    t = np.arange(round(seconds * 50) + 1) / 50
    share = t / seconds
    along = 0.2 * np.clip(share - 0.55, 0, 1) / 0.45
    aside = np.full(len(t), number * 1e-5 if aside_m is None else aside_m)
    is_closed = (share > 0.45) | ((share > 0.1) & (share < 0.25) & misses)
    arm = tool_arm(t, np.column_stack([0.4 + along, aside, 0.1 + along]), is_closed.astype(float))
    return made_take(number, {"arm": arm}, **said)


def failed_episode(number, kind, at_s):
    place = (0.4, number / 10, 0.1)
    failure = EpisodeFailure(kind=kind, subtask="Lift", unmet="lifted", at_s=at_s, position=place)
    return reaching_take(number, source="policy", task_success_at_stop=False, failure=failure)
