"""Describes a recorded model's cameras as a task's."""

from collections.abc import Mapping
from typing import Any

import mujoco

from demoforge_core.config.base import unused_name
from demoforge_core.geometry.poses import invert, make_pose
from demoforge_formats.robosuite.arms import RecordedArm
from demoforge_formats.robosuite.recorded_model import RecordedModel


def describe_cameras(
    recorded: RecordedModel, arms: Mapping[str, RecordedArm]
) -> dict[str, dict[str, Any]]:
    """Describe those that stand still or ride on a flange. The one that policies use is first."""
    model, data = recorded.model, recorded.data
    mujoco.mj_comPos(model, data)
    mujoco.mj_camlight(model, data)
    carriers = {int(model.body_weldid[arm.flange]): name for name, arm in arms.items()}
    cameras: dict[str, dict[str, Any]] = {}
    for number in sorted(range(model.ncam), key=lambda n: model.camera(n).name != "agentview"):
        pose = make_pose(data.cam_xpos[number], data.cam_xmat[number].reshape(3, 3))
        camera: dict[str, Any] = {}
        if carrier := int(model.body_weldid[model.cam_bodyid[number]]):
            if carrier not in carriers:
                continue
            camera["arm"] = carriers[carrier]
            pose = invert(arms[camera["arm"]].world_T_flange) @ pose
        position, up, back = pose[:3, 3], pose[:3, 1], pose[:3, 2]
        for key, vector in (("position", position), ("look_at", position - back), ("up", up)):
            camera[key] = (vector.round(4) + 0.0).tolist()
        camera["fovy_deg"] = float(model.cam_fovy[number])
        cameras[unused_name(model.camera(number).name or "camera", cameras)] = camera
    return cameras
