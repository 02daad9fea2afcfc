"""Finds what the nodes would refuse in a profile, or warn of, without starting them."""

from dataclasses import dataclass, field

import mujoco

from demoforge_control.retargeting.binding import ProfileBinding
from demoforge_control.retargeting.scene_names import SceneNames
from demoforge_core.config.rig import RigConfig
from demoforge_core.errors import DemoforgeError
from demoforge_core.profile.description import owner
from demoforge_leader.arms.robot_calibration import calibration_for
from demoforge_sim.physics.attributes import AttributeReader
from demoforge_sim.scene.assembly import build_scene


@dataclass
class Findings:
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def check_profile(rig: RigConfig) -> Findings:
    try:
        profile, task = rig.load_profile(), rig.load_brief()
        binding = ProfileBinding(profile, SceneNames(task))
    except DemoforgeError as error:
        return Findings(str(error).splitlines())
    found = Findings(binding.errors, binding.warnings)
    for gello in profile.gellos():
        if (arm := owner(gello.robot_path)) in task.robot.arms:
            try:
                calibration_for(gello.config, task.robot, arm)
            except DemoforgeError as error:
                found.errors.append(f"gello: {error}")
    if profile.record.attributes and not task.simulated:
        found.warnings.append(f"record.attributes: {task.name} has no scene to read them from.")
    elif task.simulated and profile.record.attributes:
        try:
            model = build_scene(task.simulated).model
            AttributeReader(model, mujoco.MjData(model), profile.record.attributes)
        except DemoforgeError as error:
            found.errors.append(str(error))
    return found
