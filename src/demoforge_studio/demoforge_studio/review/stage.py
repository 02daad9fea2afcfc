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
from demoforge_sim.scene.assembly import Scene
from demoforge_sim.scene.kinematic_model import KinematicModel
from demoforge_studio.scene_view import SceneView, put


class ReviewScene:
    """Takes of one scene share its picture, so that only the first waits for it."""

    def __init__(
        self, server: viser.ViserServer, assets: AssetStore, robot: RobotDescription | None
    ) -> None:
        self._server, self._assets, self._robot = server, assets, robot
        self._take: Take | None = None
        self._key: object = None
        self._picture: SceneView | None = None
        self._puppet: KinematicModel | None = None
        self._frames: dict[str, viser.FrameHandle] = {}

    def set(self, take: Take | None) -> str:
        """Returns what the reviewer should know of the picture."""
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
        """As `Picture.pose`."""
        take, picture, puppet = self._take, self._picture, self._puppet
        if not (take and picture):
            return {}
        if take.sim and not puppet:
            qpos = take.sim.state.qpos[take.sim.state.nearest(t)]
        else:
            assert puppet
            for name, arm in zip(puppet.arms, take.arms.values(), strict=True):
                assert arm.joints
                puppet.pose(
                    name, arm.joints.position[arm.joints.nearest(t)], _closed(arm.gripper, t)
                )
            qpos = puppet.qpos
        for name, frame in self._frames.items():
            flat = take.objects[name].values[take.objects[name].nearest(t)]
            if np.isfinite(flat).all():
                put(frame, unflatten(flat))
        return picture.pose(qpos)

    def _prepare(self, take: Take) -> str:
        if not (take.sim and take.sim.state):
            self._stand_in(take)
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
                self._stand_in(take)
            except DemoforgeError:
                raise error from None
            return f"Only the robot is drawn: {error}"
        return ""

    def _stand_in(self, take: Take) -> None:
        robot, name = self._robot, take.meta.robot
        if robot is None and name not in built_in_configs("robot"):
            raise DemoforgeError(f"its robot {name!r} is not a built-in one. Give it with --robot.")
        robot = robot or load_robot(built_in_configs("robot")[name])
        recorded = [arm.joints.position.shape[1] if arm.joints else 0 for arm in take.arms.values()]
        if recorded != [len(arm.joints) for arm in robot.arms.values()]:
            raise DemoforgeError(f"its joint readings do not fit {robot.name}.")
        if robot != self._key:
            puppet = KinematicModel(robot)
            self._replace(robot, puppet.model)
            self._puppet = puppet
        for number, name in enumerate(name for name, poses in take.objects.items() if poses):
            self._frames[name] = self._server.scene.add_frame(
                f"/objects/{number}", axes_length=0.05, axes_radius=0.003
            )

    def _replace(self, key: object, model: Any) -> None:
        if self._picture:
            self._picture.remove()
        self._key, self._puppet = key, None
        self._picture = None if model is None else SceneView(self._server, model)


def _closed(grip: GripperStream | None, t: float) -> float:
    if not grip:
        return 0.0
    column = grip.command if grip.position is None else grip.position
    return 0.0 if column is None else float(column[grip.nearest(t)])
