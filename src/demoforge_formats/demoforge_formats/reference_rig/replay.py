"""Plays a take of the reference rig, whose scene no task of ours describes."""

import mujoco
import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_sim.replay.take import Replay
from demoforge_sim.scene.objects import object_body


class ReferenceRigReplay(Replay):
    """Plays from the states alone, since too little is stored to step the physics again."""

    def _prepare(self) -> None:
        take = self._take
        model, stored = self.scene.model, self._record.state.qpos.shape[1]
        if stored != model.nq:
            raise DemoforgeError(
                f"{take.meta.take_name} has {stored} qpos columns, and its scene {model.nq}."
            )
        self._cameras = {model.camera(number).name: number for number in range(model.ncam)}
        # Each has a twin for depth.
        self.cameras = [n for n in self._cameras if n in take.cameras] or list(self._cameras)

    def object_error(self) -> float:
        """Measure the objects' largest distance from the path of the states, in metres."""
        model, state, errors = self.scene.model, self._record.state, [0.0]
        data = mujoco.MjData(model)
        bodies = [object_body(model, name) for name in self._take.objects]
        paths = np.empty((len(state), len(bodies), 3))
        for row, qpos in enumerate(state.qpos):
            data.qpos = qpos
            mujoco.mj_kinematics(model, data)
            paths[row] = data.xpos[bodies]
        for path, poses in zip(paths.swapaxes(0, 1), self._take.objects.values(), strict=True):
            rows, positions = state.nearest(poses.t), poses.values[:, :3]
            neighbours = (path[np.clip(rows + side, 0, len(path) - 1)] for side in (-1, 1))
            gaps = [_from_segment(positions, path[rows], ends) for ends in neighbours]
            errors.append(np.min(gaps, axis=0).max())
        return float(np.max(errors))


def _from_segment(points: Array, starts: Array, ends: Array) -> Array:
    along, away = ends - starts, points - starts
    share = np.sum(away * along, axis=1) / np.maximum(np.sum(along * along, axis=1), 1e-24)
    return np.asarray(np.linalg.norm(away - np.clip(share, 0, 1)[:, None] * along, axis=1))
