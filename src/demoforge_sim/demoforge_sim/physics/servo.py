"""Turns joint targets, at any rate, into controls for MuJoCo's actuators."""

from typing import Any, Literal

import mujoco
import numpy as np

from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import Array
from demoforge_robot.kinematics import floating

ServoKind = Literal["feed_forward", "reference"]

# A position actuator trails a steady motion by kv/kp seconds. Cancelling all of that would
# overshoot at each stop.
_FEED_FORWARD = 0.92
# Shorter ramps would pass the jitter of a fast controller's messages on to the joints.
_MIN_RAMP_S = 0.012
_MAX_RAMP_S = 0.1
_FLOATING_LAG_S = 0.02


class Ramp:
    """Goes to each target over the time since the last one. The `reference` kind jumps to it."""

    def __init__(self, model: Any, limits: Array, kind: ServoKind) -> None:
        self._kind, self._timestep = kind, float(model.opt.timestep)
        self._low, self._high = limits.T
        self.ticks_left = 0
        self._target = np.zeros(len(limits))
        self._rate = np.zeros(len(limits))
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
        setpoint = self._setpoint()
        self._target = np.minimum(np.maximum(target, self._low), self._high)
        self.ticks_left = ramp_ticks
        if ramp_ticks:
            self._rate = (self._target - setpoint) / ramp_ticks
        self._steer()

    def tick(self) -> None:
        """Advance the ramp. Call it after each step of the physics."""
        if self.ticks_left:
            self.ticks_left -= 1
        self._steer()

    def _steer(self) -> None:
        raise NotImplementedError

    def _setpoint(self, lead_ticks: float | Array = 0.0) -> Array:
        if not self.ticks_left:
            return self._target
        return self._target - self._rate * (self.ticks_left - lead_ticks)


class JointServo(Ramp):
    """Drives position actuators, and leads them by the ramp's speed."""

    def __init__(self, model: Any, ctrl: Array, actuators: list[int], kind: ServoKind) -> None:
        limited = model.actuator_ctrllimited[actuators].astype(bool)[:, None]
        limits = np.where(limited, model.actuator_ctrlrange[actuators], [-1e3, 1e3])
        super().__init__(model, limits, kind)
        self._ctrl = ctrl
        run = slice(actuators[0], actuators[-1] + 1)
        # A view is several times as fast as indexing, and this runs at every step.
        adjacent = actuators == list(range(len(ctrl)))[run]
        self._actuators = run if adjacent else np.array(actuators)
        self._view = ctrl[run] if adjacent else None
        gain, bias = model.actuator_gainprm[actuators, 0], model.actuator_biasprm[actuators]
        for actuator, kp, (_, position_gain, *_) in zip(actuators, gain, bias, strict=True):
            affine = model.actuator_biastype[actuator] == mujoco.mjtBias.mjBIAS_AFFINE
            if not (affine and kp > 0 and kp == -position_gain):
                raise ConfigError(f"{model.actuator(actuator).name} is not a position actuator.")
        self._lead_ticks = _FEED_FORWARD * -bias[:, 2] / gain / self._timestep

    def tick(self) -> None:
        if not (left := self.ticks_left):
            return
        self.ticks_left = left - 1
        if left == 1:
            self._ctrl[self._actuators] = self._target
        elif self._view is None:
            self._ctrl[self._actuators] += self._rate
        else:
            self._view += self._rate

    def _steer(self) -> None:
        self._ctrl[self._actuators] = self._setpoint(self._lead_ticks)


class Teleporter(Ramp):
    """Puts the joints on the ramp. They get its speed too, or a held object would stay behind."""

    def __init__(self, model: Any, data: Any, joints: list[Any], actuators: list[int]) -> None:
        limits = [joint.range if joint.limited[0] else (-1e3, 1e3) for joint in joints]
        super().__init__(model, np.array(limits), "feed_forward")
        self._data, self._actuators = data, np.array(actuators)
        self._qpos = np.concatenate([joint.qposadr for joint in joints])
        self._dofs = np.concatenate([joint.dofadr for joint in joints])

    def _steer(self) -> None:
        data = self._data
        data.qpos[self._qpos] = data.ctrl[self._actuators] = self._setpoint()
        data.qvel[self._dofs] = self._rate * (1 / self._timestep) if self.ticks_left else 0.0


class FloatingServo(Ramp):
    """Drives a free body's velocity actuators at the speed that closes the gap."""

    def __init__(self, model: Any, data: Any, joint: Any, actuator: int, kind: ServoKind) -> None:
        super().__init__(model, np.array(floating.LIMITS), kind)
        self._position, self._quaternion = np.split(data.qpos[joint.qposadr[0] :][:7], [3])
        self._ctrl = data.ctrl[actuator : actuator + 6]
        self._lead_ticks = _FEED_FORWARD * _FLOATING_LAG_S / self._timestep

    def _steer(self) -> None:
        aim = self._setpoint(self._lead_ticks)
        self._ctrl[:3] = aim[:3] - self._position
        mujoco.mju_subQuat(self._ctrl[3:], floating.to_quaternion(aim), self._quaternion)
        self._ctrl /= _FLOATING_LAG_S
