"""What an arm would come near in other postures, with the rest of the scene left as it is."""

import copy
from typing import Any

import mujoco
import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_robot.model.assembly import FLANGE_SITE
from demoforge_sim.physics.arm import SimArm
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.scene.objects import body_name

_SIGHT_M = 0.02
_SQUEEZING = 0.3
# Each is a contype and a conaffinity. So a link meets anything, and two of another kind never do.
_LINK, _HAND, _STILL = (1, 1), (1, 0), (0, 1)


class CollisionChecker:
    """Tries an arm in other postures, on a copy of the model. Call `look` first."""

    def __init__(self, simulation: Simulation, arm: str) -> None:
        self._simulation, self._gripper = simulation, simulation.arms[arm].grip
        self._model = model = copy.copy(simulation.model)
        self._data: Any = mujoco.MjData(model)
        description = simulation.task.robot.arms[arm]
        self._arm = SimArm(model, self._data, arm, description, "reference")
        self._flange = self._data.body(f"{arm}/{FLANGE_SITE}")
        self._objects = {model.body(body_name(name)).id: name for name in simulation.task.objects}
        self._hand = _subtree(model, model.body_weldid[self._flange.id])
        links = (model.body_rootid == model.body_rootid[self._flange.id]) & (model.body_weldid > 0)
        self._kinds = np.where(self._hand[:, None], _HAND, np.where(links[:, None], _LINK, _STILL))
        self._solid = (model.geom_contype | model.geom_conaffinity) != 0
        self._names = [
            self._objects.get(body) or _part_name(body, self._hand[body], links[body])
            for body in model.geom_bodyid
        ]
        model.geom_margin[:] = model.body_margin[:] = _SIGHT_M
        self._carry({})
        self._leeway = self._neighbours(np.array(description.home))

    @property
    def held(self) -> list[str]:
        return [self._objects[body] for body in self._grips]

    def look(self) -> None:
        """Take up the simulation's state. What the hand now grips will move with it."""
        self._data.qpos = self._simulation.data.qpos
        mujoco.mj_kinematics(self._model, self._data)
        position, quaternion = np.empty(3), np.empty(4)
        mujoco.mju_negPose(position, quaternion, self._flange.xpos, self._flange.xquat)
        grips = {body: (np.empty(3), np.empty(4)) for body in self._gripped()}
        for body, grip in grips.items():
            now = self._data.xpos[body], self._data.xquat[body]
            mujoco.mju_mulPose(*grip, position, quaternion, *now)
        self._carry(grips)

    def nearer_than(self, distance_m: float, joints: Array) -> set[str]:
        """List the pairs of things that would be that near, up to 2 cm, each as `a and b`."""
        geoms, distances = self._contacts(joints)
        needed = np.minimum(self._leeway[geoms[:, 0], geoms[:, 1]], distance_m)
        return {
            " and ".join(sorted((self._names[first], self._names[second])))
            for first, second in geoms[distances < needed].tolist()
        }

    def _gripped(self) -> list[int]:
        """List the objects that two parts of the closed hand touch."""
        if self._gripper.command() < _SQUEEZING:
            return []
        touching = self._model.geom_bodyid[self._simulation.data.contact.geom]
        pairs = np.unique(np.vstack([touching, touching[:, ::-1]]), axis=0)
        touched = pairs[self._hand[pairs[:, 0]], 1].tolist()
        return [body for body in self._objects if touched.count(body) > 1]

    def _carry(self, grips: dict[int, tuple[Array, Array]]) -> None:
        model, kinds, self._grips = self._model, self._kinds.copy(), grips
        kinds[list(grips)] = _HAND
        model.body_contype, model.body_conaffinity = kinds.T
        model.geom_contype, model.geom_conaffinity = np.where(
            self._solid, kinds[model.geom_bodyid].T, 0
        )
        starts = (model.jnt_qposadr[model.body_jntadr[body]] for body in grips)
        self._places = [np.split(self._data.qpos[start : start + 7], [3]) for start in starts]

    def _contacts(self, joints: Array) -> tuple[Any, Array]:
        model, data = self._model, self._data
        self._arm.put(joints)
        mujoco.mj_kinematics(model, data)
        if self._grips:
            for place, grip in zip(self._places, self._grips.values(), strict=True):
                mujoco.mju_mulPose(*place, self._flange.xpos, self._flange.xquat, *grip)
            mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        return data.contact.geom, data.contact.dist

    def _neighbours(self, home: Array) -> Array:
        """Find, by pair of geoms, the most clearance to ask for: some are close by design."""
        leeway = np.full((self._model.ngeom,) * 2, np.inf)
        for geoms, distance in zip(*self._contacts(home), strict=True):
            if not self._objects.keys() & set(self._model.geom_bodyid[geoms]):
                leeway[geoms, geoms[::-1]] = min(leeway[*geoms], 0 if distance > 0 else -np.inf)
        return leeway


def _subtree(model: Any, root: int) -> Any:
    """Mark each body that is `root` or below it. MuJoCo numbers a parent before its children."""
    inside = np.arange(model.nbody) == root
    for body in range(root + 1, model.nbody):
        inside[body] = inside[model.body_parentid[body]]
    return inside


def _part_name(body: int, of_hand: bool, of_arm: bool) -> str:
    if of_hand or of_arm:
        return "the hand" if of_hand else "the arm"
    return "the robot's base" if body else "the floor"
