"""Turns joint targets, at any rate, into controls for MuJoCo's position actuators."""

from typing import Any, Literal

import mujoco
import numpy as np

from demoforge_core.errors import ConfigError
from demoforge_core.poses import Array

ServoKind = Literal["feed_forward", "reference"]

# A position actuator trails a steady motion by kv/kp seconds. Cancelling all of that would
# overshoot at each stop.
_FEED_FORWARD = 0.92
# Shorter ramps would pass the jitter of a fast controller's messages on to the joints.
_MIN_RAMP_S = 0.012
_MAX_RAMP_S = 0.1


class Servo:
    """Ramps to each target over the time since the last one, and leads by the ramp's speed.

    The `reference` kind does neither: it sets the target, as the reference rig does.
    """

    def __init__(self, model: Any, ctrl: Array, actuators: list[int], kind: ServoKind) -> None:
        self._ctrl, self._kind = ctrl, kind
        run = slice(actuators[0], actuators[-1] + 1)
        # A view is several times as fast as indexing, and this runs at every step.
        adjacent = actuators == list(range(len(ctrl)))[run]
        self._actuators = run if adjacent else np.array(actuators)
        self._view = ctrl[run] if adjacent else None
        self._timestep = float(model.opt.timestep)
        gain, bias = model.actuator_gainprm[actuators, 0], model.actuator_biasprm[actuators]
        for actuator, kp, (_, position_gain, *_) in zip(actuators, gain, bias, strict=True):
            affine = model.actuator_biastype[actuator] == mujoco.mjtBias.mjBIAS_AFFINE
            if not (affine and kp > 0 and kp == -position_gain):
                raise ConfigError(f"{model.actuator(actuator).name} is not a position actuator.")
        self._lead_ticks = _FEED_FORWARD * -bias[:, 2] / gain / self._timestep
        limited = model.actuator_ctrllimited[actuators].astype(bool)[:, None]
        self._low, self._high = np.where(
            limited, model.actuator_ctrlrange[actuators], [-1e3, 1e3]
        ).T
        self.ticks_left = 0
        self._target = np.zeros(len(actuators))
        self._rate = np.zeros(len(actuators))
        """Radians a tick."""

    @property
    def state(self) -> Array:
        return np.concatenate([[self.ticks_left], self._target, self._rate])

    def restore(self, state: Array) -> None:
        self.ticks_left = int(state[0])
        self._target, self._rate = state[1:].reshape(2, -1).copy()

    def ramp_ticks(self, interval_s: float) -> int:
        if self._kind == "reference":
            return 0
        return round(min(max(interval_s, _MIN_RAMP_S), _MAX_RAMP_S) / self._timestep)

    def aim(self, target: Array, ramp_ticks: int) -> None:
        setpoint = self._target - self._rate * self.ticks_left
        self._target = np.minimum(np.maximum(target, self._low), self._high)
        self.ticks_left = ramp_ticks
        if ramp_ticks:
            self._rate = (self._target - setpoint) / ramp_ticks
            self._ctrl[self._actuators] = setpoint + self._rate * self._lead_ticks
        else:
            self._ctrl[self._actuators] = self._target

    def tick(self) -> None:
        """Call it after each step of the physics."""
        if not (left := self.ticks_left):
            return
        self.ticks_left = left - 1
        if left == 1:
            self._ctrl[self._actuators] = self._target
        elif self._view is None:
            self._ctrl[self._actuators] += self._rate
        else:
            self._view += self._rate
