"""What an arm would come near in other postures, with the rest of the scene left as it is."""

import copy
from typing import Any

import mujoco
import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_robot.model.assembly import FLANGE_SITE
from demoforge_sim.physics.arm import SimArm
from demoforge_sim.physics.body_names import ARM, HAND, body_names, geom_names, rigid_bodies
from demoforge_sim.physics.simulation import Simulation

_SIGHT_M = 0.016
_SQUEEZING = 0.3
# Each is a contype and a conaffinity. So a link meets anything, and two of another kind never do.
_LINK, _HAND, _STILL = (1, 1), (1, 0), (0, 1)
_FINGER_SHAPES, _CLOSING_S = 11, 0.15


class CollisionChecker:
    """Tries an arm in other postures, on a copy of the model. Call `look` first."""

    def __init__(self, simulation: Simulation, arm: str) -> None:
        self._simulation, self._gripper = simulation, simulation.arms[arm].grip
        self._model = model = copy.copy(simulation.model)
        self._data: Any = mujoco.MjData(model)
        task, description = simulation.task, simulation.task.robot.arms[arm]
        self._arm = SimArm(model, self._data, arm, description, "reference")
        self._flange = self._data.body(f"{arm}/{FLANGE_SITE}")
        self._bodies = bodies = np.array(body_names(model, task, arm))
        self._names, self._hand = geom_names(model, task, arm), bodies == HAND
        rigid = rigid_bodies(model, task)
        self._loose = {b: n for b, n in rigid.items() if n in task.objects and not task.is_fixed(n)}
        self._kinds = np.where(
            self._hand[:, None], _HAND, np.where(bodies[:, None] == ARM, _LINK, _STILL)
        )
        self._solid = (model.geom_contype | model.geom_conaffinity) != 0
        below_flange = self._hand & (model.body_weldid != model.body_weldid[self._flange.id])
        self._fingers = model.jnt_qposadr[below_flange[model.jnt_bodyid]]
        self._finger_shapes = self._close_in_the_air()
        model.geom_margin[:] = model.body_margin[:] = _SIGHT_M
        self._grips: dict[int, tuple[Array, Array]] = {}
        self._carry(self._grips)
        self._neighbours = self._close_by_design(np.array(description.home))

    @property
    def held(self) -> list[str]:
        return [self._loose[body] for body in self._grips]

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
        if grips.keys() == self._grips.keys():
            self._grips = grips
        else:
            self._carry(grips)

    def shape_fingers(self, command: float | None) -> None:
        """Pose the fingers as for that command with nothing between them, or as they are now."""
        if command is None:
            self._data.qpos[self._fingers] = self._simulation.data.qpos[self._fingers]
        else:
            place = min(max(command, 0), 1) * (_FINGER_SHAPES - 1)
            index = min(int(place), _FINGER_SHAPES - 2)
            wider, narrower = self._finger_shapes[index : index + 2]
            self._data.qpos[self._fingers] = wider + (place - index) * (narrower - wider)

    def gaps(self, joints: Array) -> dict[tuple[str, str], float]:
        """Measure between each two things that would be within 16 mm. An overlap is negative."""
        gaps: dict[tuple[str, str], float] = {}
        for (first, second), distance in self._contacts(joints):
            if distance < self._neighbours.get((first, second), _SIGHT_M):
                one, other = self._names[first], self._names[second]
                pair = (one, other) if one < other else (other, one)
                gaps[pair] = min(distance, gaps.get(pair, distance))
        return gaps

    def _close_in_the_air(self) -> Array:
        """Find the fingers' joint positions for evenly spaced commands, by letting them settle."""
        model, data, shapes = self._model, self._data, []
        flags = model.opt.disableflags
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
        self._arm.go_home()
        for command in np.linspace(0, 1, _FINGER_SHAPES):
            self._arm.grip.aim(command, None)
            mujoco.mj_step(model, data, round(_CLOSING_S / model.opt.timestep))
            shapes.append(data.qpos[self._fingers])
        model.opt.disableflags = flags
        return np.array(shapes)

    def _gripped(self) -> list[int]:
        """List the loose objects that two parts of the closed hand touch."""
        if self._gripper.command() < _SQUEEZING:
            return []
        touching = self._model.geom_bodyid[self._simulation.data.contact.geom].tolist()
        pairs = {(a, b) for pair in touching for a, b in (pair, pair[::-1]) if self._hand[a]}
        touched = [name for _, name in {(finger, self._bodies[body]) for finger, body in pairs}]
        return [body for body, name in self._loose.items() if touched.count(name) > 1]

    def _carry(self, grips: dict[int, tuple[Array, Array]]) -> None:
        model, kinds, self._grips = self._model, self._kinds.copy(), grips
        kinds[np.isin(model.body_rootid, list(grips))] = _HAND
        model.body_contype, model.body_conaffinity = kinds.T
        model.geom_contype, model.geom_conaffinity = np.where(
            self._solid, kinds[model.geom_bodyid].T, 0
        )
        starts = (model.jnt_qposadr[model.body_jntadr[body]] for body in grips)
        self._places = [np.split(self._data.qpos[start : start + 7], [3]) for start in starts]

    def _contacts(self, joints: Array) -> list[tuple[list[int], float]]:
        model, data = self._model, self._data
        self._arm.put(joints)
        mujoco.mj_kinematics(model, data)
        if self._grips:
            for place, grip in zip(self._places, self._grips.values(), strict=True):
                mujoco.mju_mulPose(*place, self._flange.xpos, self._flange.xquat, *grip)
            mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        contact = data.contact
        return list(zip(contact.geom.tolist(), contact.dist.tolist(), strict=True))

    def _close_by_design(self, home: Array) -> dict[tuple[int, int], float]:
        """Find the pairs of geoms that are near even at home, and the gap at which they count."""
        self._data.qpos = self._model.qpos0
        self.shape_fingers(0)
        objects = set(rigid_bodies(self._model, self._simulation.task).values())
        least: dict[tuple[int, int], float] = {}
        for (first, second), distance in self._contacts(home):
            if not objects & {self._names[first], self._names[second]}:
                gap = min(least.get((first, second), 0.0), 0.0 if distance > 0 else -np.inf)
                least[first, second] = least[second, first] = gap
        return least
