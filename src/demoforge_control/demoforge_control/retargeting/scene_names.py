"""A robot as a profile names it: by its arms, and by their bodies in the scene."""

import mujoco
import numpy as np

from demoforge_core.errors import UnknownNameError, lookup
from demoforge_core.geometry.poses import Pose, invert, make_pose
from demoforge_core.profile.description import owner
from demoforge_core.robot.description import ArmDescription
from demoforge_core.task import TaskBrief
from demoforge_robot.kinematics.chain import chain_in_scene, check_joints
from demoforge_robot.model.assembly import TCP_SITE, robot_model

ARM, FLOATING, BASE = "arm", "floating gripper", "mobile base"


class SceneNames:
    def __init__(self, task: TaskBrief) -> None:
        self.robot, self.model = task.robot, robot_model(task.robot)
        self.objects = task.simulated.object_names if task.simulated else []
        for name, arm in task.robot.arms.items():
            check_joints(self.model, f"{name}/", arm)
        self.chains = {n: chain_in_scene(self.model, n, a) for n, a in task.robot.arms.items()}
        self._bodies = [self.model.body(number) for number in range(1, self.model.nbody)]
        self._data = mujoco.MjData(self.model)
        mujoco.mj_kinematics(self.model, self._data)

    def arm(self, path: str, *kinds: str) -> str:
        """Name the arm that `path` is, or is a body of."""
        arms = {name: arm for name, arm in self.robot.arms.items() if kind_of(arm) in kinds}
        if (name := owner(path)) not in arms:
            raise UnknownNameError(kinds[0], path, arms)
        bodies = [body.name for body in self._bodies if owner(body.name) == name]
        # A gripper's own name is only the start of its bodies'.
        if not any(f"{body}/".startswith(f"{path}/") for body in bodies):
            raise UnknownNameError("body", path, bodies)
        return name

    def tool_from(self, arm: str, link: str) -> Pose:
        """Give the tool's pose in a link that is fixed to it, or with no link in its own frame."""
        if not link:
            return np.eye(4)
        site = self._data.site(f"{arm}/{TCP_SITE}")
        last = self.model.body_weldid[self.model.site_bodyid[site.id]]
        fixed = {b.name.partition("/")[2]: b.id for b in self._bodies if b.weldid[0] == last}
        body = self._data.body(lookup("end link", link.removeprefix(f"{arm}/"), fixed))
        frame, tool = (make_pose(each.xpos, each.xmat.reshape(3, 3)) for each in (body, site))
        return invert(frame) @ tool


def kind_of(arm: ArmDescription) -> str:
    return FLOATING if arm.floating else ARM if arm.gripper else BASE
