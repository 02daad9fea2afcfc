"""Draws a take at any of its times: from the simulator's states, or else from its joints."""

from typing import Any

import numpy as np
import viser

from demoforge_core.config.installed_files import built_in_configs
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import unflatten
from demoforge_core.robot.description import RobotDescription, load_robot
from demoforge_core.streams.series import GripperStream
from demoforge_data.dataset.assets import AssetStore
from demoforge_data.take.contents import Take
from demoforge_data.take.units.unknown import unknown_values
from demoforge_sim.scene.assembly import Scene
from demoforge_sim.scene.kinematic_model import KinematicModel
from demoforge_studio.scene_view import SceneView, set_node_pose


class ReviewScene:
    """The 3D replay. Takes of one scene share its meshes, so only the first waits for them."""

    def __init__(
        self, server: viser.ViserServer, assets: AssetStore, robot: RobotDescription | None
    ) -> None:
        self._server, self._assets, self._robot = server, assets, robot
        self._take: Take | None = None
        self._key: object = None
        self._scene_view: SceneView | None = None
        self._kinematic_model: KinematicModel | None = None
        self._frames: dict[str, viser.FrameHandle] = {}

    def set(self, take: Take | None) -> str:
        """Show this take, and return what the reviewer should know of how it is drawn."""
        self._take = None
        for frame in self._frames.values():
            frame.remove()
        self._frames = {}
        try:
            note = self._prepare(take) if take else ""
        except DemoforgeError as error:
            take, note = None, f"No 3D replay: {error}"
        if take is None:
            self._replace(None, None)
        self._take = take
        return note

    def pose(self, t: float) -> dict[str, list[float]]:
        """Pose the scene at a time in the take, and return what `SceneView.pose` does."""
        take, scene_view, kinematic_model = self._take, self._scene_view, self._kinematic_model
        if not (take and scene_view):
            return {}
        if take.sim and not kinematic_model:
            qpos = take.sim.state.qpos[take.sim.state.nearest(t)]
        else:
            assert kinematic_model
            for name, (own, arm) in zip(kinematic_model.arms, take.arms.items(), strict=True):
                assert arm.joints
                unknown = unknown_values(take.meta, ["gripper", "gripper_command"], [own])
                closed = 0.0 if unknown else _closed(arm.gripper, t)
                kinematic_model.pose(name, arm.joints.position[arm.joints.nearest(t)], closed)
            qpos = kinematic_model.qpos
        for name, frame in self._frames.items():
            flat = take.objects[name].values[take.objects[name].nearest(t)]
            if np.isfinite(flat).all():
                set_node_pose(frame, unflatten(flat))
        return scene_view.pose(qpos)

    def _prepare(self, take: Take) -> str:
        if not (take.sim and take.sim.state):
            self._draw_robot_only(take)
            return "The robot is drawn from its joint readings. The take holds no scene."
        try:
            document, columns = take.sim.scene, take.sim.state.qpos.shape[1]
            key = document.xml, columns, [asset.sha256 for asset in document.assets.values()]
            if key != self._key:
                model = Scene.stored(document, self._assets).model
                if columns != model.nq:
                    raise DemoforgeError(
                        f"it has {columns} qpos columns, and its scene {model.nq}."
                    )
                self._replace(key, model)
        except DemoforgeError as error:
            try:
                self._draw_robot_only(take)
            except DemoforgeError:
                raise error from None
            return f"Only the robot is drawn: {error}"
        return ""

    def _draw_robot_only(self, take: Take) -> None:
        robot, name = self._robot, take.meta.robot
        if unknown_values(take.meta, ["joints"]):
            raise DemoforgeError(
                "its joints' unit is not known. Give it with `dataset import DATASET --mapping`."
            )
        if robot is None and name not in built_in_configs("robot"):
            raise DemoforgeError(f"its robot {name!r} is not a built-in one. Give it with --robot.")
        robot = robot or load_robot(built_in_configs("robot")[name])
        recorded = [arm.joints.position.shape[1] if arm.joints else 0 for arm in take.arms.values()]
        if recorded != [len(arm.joints) for arm in robot.arms.values()]:
            raise DemoforgeError(f"its joint readings do not fit {robot.name}.")
        if robot != self._key:
            kinematic_model = KinematicModel(robot)
            self._replace(robot, kinematic_model.model)
            self._kinematic_model = kinematic_model
        for number, name in enumerate(name for name, poses in take.objects.items() if poses):
            self._frames[name] = self._server.scene.add_frame(
                f"/objects/{number}", axes_length=0.05, axes_radius=0.003
            )

    def _replace(self, key: object, model: Any) -> None:
        if self._scene_view:
            self._scene_view.remove()
        self._key, self._kinematic_model = key, None
        self._scene_view = None if model is None else SceneView(self._server, model)


def _closed(grip: GripperStream | None, t: float) -> float:
    if not grip:
        return 0.0
    column = grip.command if grip.position is None else grip.position
    return 0.0 if column is None else float(column[grip.nearest(t)])
