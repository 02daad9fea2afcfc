"""States of a task's scene, for a real or imported take that holds only its arms' joints."""

from typing import Any

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.robot.description import RobotDescription
from demoforge_core.robot.gripper import GripperDescription, spread
from demoforge_data.take.contents import Take
from demoforge_data.take.units.unknown import require_known
from demoforge_formats.isaac_episodes.posed_take import posed_channels
from demoforge_sim.physics.gripper import tied_positions


def holds_only_joints(take: Take) -> bool:
    has_poses = take.sim or take.objects or posed_channels(take)
    return not has_poses and any(arm.joints for arm in take.arms.values())


def joint_states(take: Take, robot: RobotDescription, model: Any) -> tuple[Array, Array]:
    """Give the times of a take's measured joints, and the model's `qpos` at each."""
    require_known(take, "replayed", ["joints", "gripper"])
    measured = {name: arm.joints for name, arm in take.arms.items() if arm.joints}
    t = next(iter(measured.values())).t
    qpos = np.tile(model.qpos0, (len(t), 1))
    for name, joints in measured.items():
        own = robot.choose_arm() if len(measured) == 1 == len(robot.arms) else name
        described, names = robot.arms.get(own), take.meta.arms[name].joint_names
        if not described or described.floating or sorted(described.joints) != sorted(names):
            raise DemoforgeError(
                f"{take.meta.take_name} has {name} with {', '.join(names)}, and {robot.name} has "
                "no such arm. Name its robot with --robot."
            )
        places = [model.joint(f"{own}/{joint}").qposadr[0] for joint in names]
        qpos[:, places] = joints.position[joints.nearest(t)]
        gripper = take.arms[name].gripper
        if gripper and gripper.position is not None and described.gripper:
            closures = gripper.position[gripper.nearest(t)]
            _close(qpos, model, own, described.gripper, closures)
    if not np.isfinite(qpos).all():
        raise DemoforgeError(f"{take.meta.take_name} has a joint that is not finite.")
    return t, qpos


def _close(qpos: Array, model: Any, arm: str, gripper: GripperDescription, closures: Array) -> None:
    if gripper.fingers:
        places = [model.joint(gripper.prefix(arm) + name).qposadr[0] for name in gripper.fingers]
        qpos[:, places] = spread(gripper.fingers, closures)
        return
    joint = model.joint(gripper.prefix(arm) + gripper.joint)
    ends = joint.range[::-1] if gripper.reversed else joint.range
    opened, closed = (tied_positions(model, joint.id, float(end)) for end in ends)
    for each, start in opened.items():
        qpos[:, model.jnt_qposadr[each]] = start + closures * (closed[each] - start)
