"""Tells a gripper with one moving jaw from one whose fingers meet in the middle."""

from typing import Any

import mujoco
import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.robot.description import ArmDescription
from demoforge_robot.model.assembly import TCP_SITE


def toward_fixed_jaw(model: Any, name: str, arm: ArmDescription) -> Array | None:
    """Give the unit vector to the jaw that does not move, in the tool's frame, if there is one.

    Such a gripper pushes what it grasps that way, and half a turn gives it another grasp.
    """
    if not (arm.gripper and arm.gripper.joint):
        return None
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    tool = data.site(f"{name}/{TCP_SITE}")
    palm = model.body_weldid[model.site_bodyid[tool.id]]
    carriers = model.body_weldid[model.body_parentid[model.jnt_bodyid]]
    if np.count_nonzero(carriers == palm) != 1:
        return None
    joint = data.joint(arm.gripper.prefix(name) + arm.gripper.joint)
    is_hinge = model.jnt_type[joint.id] == mujoco.mjtJoint.mjJNT_HINGE
    motion = np.cross(joint.xaxis, tool.xpos - joint.xanchor) if is_hinge else joint.xaxis
    closing = -motion if arm.gripper.reversed else motion
    across = arm.grasp_pose()[:3, 1]
    return across if closing @ tool.xmat.reshape(3, 3) @ across > 0 else -across
