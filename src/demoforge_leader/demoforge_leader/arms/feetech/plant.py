"""What an emulated arm's motors move. Arrays hold the joints, and then the gripper.

Positions are in radians, and the gripper's runs from 0, open, to 1, closed.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array

_ROOM_C = 25.0
# An STS3215 at LeRobot's gain reaches its full drive at about this error.
_FULL_DRIVE_RAD = 0.2


@dataclass(frozen=True)
class MotorGoals:
    position: Array
    torque_on: NDArray[np.bool_]
    torque_limit: Array
    """The share of its full drive that each motor may use."""


@dataclass(frozen=True)
class MotorStates:
    position: Array
    load: Array
    """The share of its full drive that each motor uses, from -1 to 1."""
    temperature_c: Array


class Plant(Protocol):
    """Anything that turns goals into motion, such as a simulation. It keeps its own time."""

    def exchange(self, goals: MotorGoals) -> MotorStates:
        """Take the present goals and give the present state, without waiting.

        It is called on the emulator's thread, before each read and after each write.
        """


class IdealPlant:
    """Motors that are at their goals at once, unless something is in the way."""

    def __init__(self, position: Array) -> None:
        self.position = position
        self.temperature_c = np.full(len(position), _ROOM_C)
        self.lower, self.upper = np.full(len(position), -np.inf), np.full(len(position), np.inf)
        """Where obstacles stop each motor."""
        self.sag = np.zeros(len(position))
        """How far from its goal gravity leaves each."""

    def exchange(self, goals: MotorGoals) -> MotorStates:
        reached = np.clip(goals.position + self.sag, self.lower, self.upper)
        self.position = np.where(goals.torque_on, reached, self.position)
        limit = np.where(goals.torque_on, goals.torque_limit, 0.0)
        load = np.clip((goals.position - self.position) / _FULL_DRIVE_RAD, -limit, limit)
        return MotorStates(self.position, load, self.temperature_c)
