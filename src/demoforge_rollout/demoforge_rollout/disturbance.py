"""Upsets an episode once: an object is nudged as a hand comes near, or slips from the hand."""

import math
from collections.abc import Mapping
from typing import Literal

import mujoco
import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.task.objects import owner_of
from demoforge_data.take.meta import Disturbance
from demoforge_rollout.episode import SimEpisode
from demoforge_rollout.progress import Grips
from demoforge_sim.physics.simulation import Simulation

_NUDGE_M = (0.01, 0.03)
_NEAR_M = (0.06, 0.12)
"""How near the tool is to an object when that is nudged."""
_SLIP_HEIGHT_M = (0.01, 0.05)
_NUDGE_S, _SLIP_S = 0.2, 0.4
# Keeps these random numbers apart from the layout's, which has the same seed.
_STREAM = 4

_Moment = Literal["reaching", "lifting", "carrying"]


def shift_object(simulation: Simulation, name: str, move: Array, turn: float = 0.0) -> None:
    """Move an object along x and y, and turn it about its upright axis."""
    start = simulation.model.jnt_qposadr[simulation.objects.free[name]]
    pose = simulation.data.qpos[start : start + 7]
    pose[:2] += move
    yaw = np.array([math.cos(turn / 2), 0, 0, math.sin(turn / 2)])
    mujoco.mju_mulQuat(pose[3:], yaw, pose[3:].copy())


class Disturber:
    """Make one after each reset, and pass each action through `disturbed`.

    Attributes:
        happened: What it has done, once it has begun to.
    """

    def __init__(self, episode: SimEpisode, seed: int, attempt: int) -> None:
        self._episode, self._simulation = episode, episode.simulation
        self._grips = Grips(self._simulation)
        if not self._grips.loose:
            raise DemoforgeError(f"{self._simulation.task.name} has no loose object to disturb.")
        rng = np.random.default_rng([seed, attempt, _STREAM])
        moments: list[_Moment] = ["reaching", "lifting", "lifting"]
        moments += ["carrying"] if self._has_loose_goal() else ["reaching"]
        self._moment = moments[rng.integers(len(moments))]
        self._near_m, self._slip_height_m = rng.uniform(*_NEAR_M), rng.uniform(*_SLIP_HEIGHT_M)
        heading = rng.uniform(0, math.tau)
        self._move = rng.uniform(*_NUDGE_M) * np.array([math.cos(heading), math.sin(heading)])
        self._heights = {name: self._position(name)[2] for name in self._grips.loose}
        self._arm, self._rows_left = "", 0
        self.happened: Disturbance | None = None

    def disturbed(self, actions: Mapping[str, Array]) -> Mapping[str, Array]:
        """Do what is due before a row, and give that row's actions."""
        if not self.happened:
            self._begin_if_due()
        if not (self.happened and self._rows_left):
            return actions
        self._rows_left -= 1
        if self.happened.kind == "nudge":
            shift_object(self._simulation, self.happened.object, self._move / self._rows(_NUDGE_S))
            return actions
        arm = self._simulation.arms[self._arm].description
        opened = [0.0, *(position for position, _ in arm.fingers.values())]
        row = np.concatenate([actions[self._arm][: len(arm.joints)], opened])
        return {**actions, self._arm: row[: len(actions[self._arm])]}

    def _begin_if_due(self) -> None:
        held = {arm: self._grips.held(arm) for arm in self._simulation.arms}
        free = [name for name in self._grips.loose if name not in held.values()]
        for arm, in_hand in held.items():
            if self._moment == "lifting":
                if in_hand and self._rise(in_hand) > self._slip_height_m:
                    self._begin("slip", in_hand, arm)
            elif bool(in_hand) == (self._moment == "carrying"):
                tool = self._simulation.arms[arm].tool_position
                if near := [n for n in free if math.dist(tool, self._position(n)) < self._near_m]:
                    self._begin("nudge", near[0], arm)

    def _begin(self, kind: Literal["nudge", "slip"], name: str, arm: str) -> None:
        now_s = len(self._episode) / self._episode.rate_hz
        self.happened = Disturbance(kind=kind, object=name, at_s=now_s)
        self._arm, self._rows_left = arm, self._rows(_NUDGE_S if kind == "nudge" else _SLIP_S)

    def _has_loose_goal(self) -> bool:
        """Tell whether the success rule sets one loose object against another."""
        for condition in self._simulation.task.success:
            named = {owner_of(str(value)) for value in dict(condition).values()}
            if len(named.intersection(self._grips.loose)) > 1:
                return True
        return False

    def _rise(self, name: str) -> float:
        return float(self._position(name)[2] - self._heights[name])

    def _position(self, name: str) -> Array:
        return np.array(self._simulation.data.xpos[self._simulation.objects.body[name]])

    def _rows(self, seconds: float) -> int:
        return max(round(seconds * self._episode.rate_hz), 1)
