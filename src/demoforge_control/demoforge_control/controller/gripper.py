"""Turns a trigger into a gripper's command, which never changes unless the trigger does."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from demoforge_control.controller.config import GuardConfig
from demoforge_control.controller.stored_array import StoredArray
from demoforge_core.geometry.poses import Array
from demoforge_core.robot.gripper import Fingers, closure, spread
from demoforge_core.streams.samples import JointSample

_OPENS_BELOW = 0.3
_CLOSES_ABOVE = 0.7
_NOISE_MARGIN = 1.5
# These three are shares of the whole travel.
_NEAR = 0.05
_OPEN = 0.02
_FULL_STROKE = 0.9


@dataclass(frozen=True)
class Grip:
    closure: float
    fingers: StoredArray | None = None
    """A hand's, unless it closes as a whole."""

    @classmethod
    def of(cls, sample: JointSample) -> Self:
        return cls(min(max(sample.gripper, 0.0), 1.0), sample.fingers)

    def joints(self, fingers: Fingers) -> Array:
        """Give the position of each of a hand's fingers, or else the closure alone."""
        if not fingers:
            return np.array([self.closure])
        return spread(fingers, self.closure) if self.fingers is None else self.fingers


@dataclass(frozen=True, slots=True)
class Trigger:
    """What an operator asks of a gripper."""

    grip: Grip
    pull: float
    """The control's own position, from 0 to 1."""
    noise: float = 0.0
    """How far apart its readings are at rest."""


@dataclass
class Handover:
    """The wait until the trigger has come to the grip, for each joint of the gripper."""

    first: StoredArray | None
    """What the trigger asked for at the start, until it asks for anything else."""
    sides: StoredArray
    """+1 or -1 for a joint that the trigger is still on that side of, and 0 once they have met."""
    least_pull: float
    most_pull: float


@dataclass
class GripperControl:
    """A gripper's command. It outlasts disengaging, and a follower that drops out."""

    command: Grip
    is_open: bool
    """As last measured."""
    driven: Grip | None = None
    """What an operator or a policy last asked for."""
    in_doubt: bool = True
    """Whether something else may have moved the gripper since then."""
    handover: Handover | None = None

    @classmethod
    def seed(cls, follower: JointSample) -> Self:
        return cls(Grip.of(follower), follower.gripper < _OPEN)

    @property
    def awaits_trigger(self) -> bool:
        return self.handover is not None and any(self.handover.sides.tolist())

    def drive(self, grip: Grip) -> None:
        self.command, self.driven, self.in_doubt = grip, grip, False

    def observe(self, follower: JointSample, idle: bool, faulty: bool) -> None:
        """Take a reading. `idle` means that nobody drives the arm.

        A `faulty` follower may report an open gripper only because it has not heard from it.
        """
        was_open, self.is_open = self.is_open, follower.gripper < _OPEN
        self.in_doubt = self.in_doubt or faulty
        if self.is_open and not faulty:
            if idle and not was_open:
                # As after a reset of the simulation.
                self.drive(Grip(0.0))
            elif self.in_doubt:
                self.driven = None
        if not self.in_doubt:
            return
        # A gripper that has closed on an object measures less than its command, and needs the rest.
        if self.driven and not self.is_open and self.driven.closure >= follower.gripper:
            self.command = self.driven
        elif abs(follower.gripper - self.command.closure) > _NEAR:
            self.command = Grip.of(follower)

    def hand_over(self, trigger: Trigger, fingers: Fingers, config: GuardConfig) -> None:
        """Keep the present grip until the trigger has come to it."""
        asked = self._asked(trigger, config).joints(fingers)
        gaps = asked - self.command.joints(fingers)
        sides = np.where(abs(gaps) <= _tolerance(fingers), 0.0, np.sign(gaps))
        self.handover = Handover(asked, sides, trigger.pull, trigger.pull)

    def follow(self, trigger: Trigger, fingers: Fingers, config: GuardConfig) -> None:
        asked, handover = self._asked(trigger, config), self.handover
        if handover is None:
            self.drive(asked)
            return
        wanted = asked.joints(fingers)
        if handover.first is not None and wanted.tolist() == handover.first.tolist():
            return
        handover.first, held = None, self.command.joints(fingers)
        handover.least_pull = min(handover.least_pull, trigger.pull)
        handover.most_pull = max(handover.most_pull, trigger.pull)
        met = handover.sides * (wanted - held) <= _tolerance(fingers)
        handover.sides = np.where(met, 0.0, handover.sides)
        # A grasp file's range may stop short of the grip, so a full stroke always takes over.
        if met.all() or handover.most_pull - handover.least_pull >= _FULL_STROKE:
            self.handover = None
            self.drive(asked)
        elif met.any():
            positions = np.where(met, wanted, held)
            self.drive(Grip(float(closure(fingers, positions)), positions))

    def _asked(self, trigger: Trigger, config: GuardConfig) -> Grip:
        if trigger.grip.fingers is not None:
            return trigger.grip
        held = self.command.closure
        return Grip(follow_trigger(held, trigger.grip.closure, config, trigger.noise))


def follow_trigger(
    command: float, trigger: float, config: GuardConfig, noise: float = 0.0
) -> float:
    """Give the gripper's next command for a trigger's position.

    `noise` is how far apart the trigger's readings are at rest.
    """
    trigger = min(max(trigger, 0.0), 1.0)
    if config.gripper_mode == "latched":
        closed = trigger >= _CLOSES_ABOVE or (command > 0.5 and trigger > _OPENS_BELOW)
        return float(closed)
    # Without the ends, the deadband would stop the fingers just short of open or closed.
    deadband = max(config.gripper_deadband, _NOISE_MARGIN * noise)
    moved = abs(trigger - command) >= deadband or trigger in (0.0, 1.0)
    return trigger if moved else command


def _tolerance(fingers: Fingers) -> float:
    return _NEAR * max((abs(closed - opened) for opened, closed in fingers.values()), default=1.0)
