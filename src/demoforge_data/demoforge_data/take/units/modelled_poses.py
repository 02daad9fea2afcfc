"""Tool poses for an imported take that has only joints, by its robot's kinematics."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from demoforge_core.geometry.pose_arrays import continuous, flatten_all
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import JointStream, VectorStream
from demoforge_data.take.contents import Take
from demoforge_data.take.units.stated import IN_BASE, ArmUnits, PoseUnits


def with_modelled_poses(take: Take, arm: str, base_T_tool: Callable[[Array], Array]) -> Take:
    """Give an arm the poses at its joints and at their commands, unless it recorded any.

    Args:
        base_T_tool: Gives a 4x4 pose for each row of joints.
    """
    streams, record = take.arms[arm], take.meta.source_record
    known = [each for each in (streams.joints, streams.command) if each]
    # Validation names a value that is not finite, in the stream that has it.
    is_finite = all(np.isfinite(each.position).all() for each in known)
    if streams.tcp or streams.target or not (record and is_finite):
        return take

    def poses(joints: JointStream | None) -> VectorStream | None:
        if not joints:
            return None
        return VectorStream(joints.t, continuous(flatten_all(base_T_tool(joints.position))))

    take = _with_poses(take, arm, poses(streams.joints), poses(streams.command), IN_BASE)
    record = record.model_copy(update={"modelled": (*record.modelled, arm)})
    return take.with_meta(source_record=record)


def without_modelled_poses(take: Take) -> Take:
    """Take those poses away again, before the joints that they came from are converted anew."""
    record = take.meta.source_record
    if not (record and record.modelled):
        return take
    for arm in record.modelled:
        take = _with_poses(take, arm, None, None, None)
    return take.with_meta(source_record=record.model_copy(update={"modelled": ()}))


def _with_poses(
    take: Take,
    arm: str,
    tcp: VectorStream | None,
    target: VectorStream | None,
    poses: PoseUnits | None,
) -> Take:
    earlier = take.meta.arms[arm].source_units or ArmUnits()
    units = earlier.model_copy(update={"tcp": poses, "target": poses if target else None})
    return take.with_arm(arm, replace(take.arms[arm], tcp=tcp, target=target), source_units=units)
