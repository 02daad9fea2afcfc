"""What a driver says of itself, and whether that lets the arm be driven."""

from dataclasses import dataclass

from demoforge_control.follower.config import FollowerConfig
from demoforge_core.streams.refusal import Refusal, RefusalCode

# ur_dashboard_msgs/SafetyMode. 1 is normal, and 2 is reduced speed.
_MOVABLE = (1, 2)
_PROTECTIVE_STOP = 3
_STOPS = {
    **dict.fromkeys((5, 12, 13), "a safeguard has stopped the robot"),
    **dict.fromkeys((6, 7), "an emergency stop is pressed"),
}
_UNHEARD = Refusal(RefusalCode.NOT_READY, "waiting for the driver to say whether it is ready")


@dataclass
class DriverState:
    """The driver's last reports. A field is None while it is not known."""

    config: FollowerConfig
    listeners: int = 0
    controllers: dict[str, str] | None = None
    """Each one's state, by name."""
    asks_the_manager: bool = False
    program_running: bool | None = None
    safety_mode: int | None = None
    speed_scaling: float | None = None
    """In per cent: the slider's setting times the robot's own scaling."""
    reported: Refusal | None = _UNHEARD
    """The fault that the driver names itself, if it has a `readiness` topic."""

    def fault(self) -> Refusal | None:
        """Give the first reason why the driver would ignore commands, in the order of mending."""
        return self._stopped() or self._program() or self._controller() or self._paused()

    def own_fault(self) -> Refusal | None:
        """Give the fault that the driver names itself, which explains any other."""
        return self.reported if self.config.readiness else None

    def _stopped(self) -> Refusal | None:
        if self.safety_mode is None or self.safety_mode in _MOVABLE:
            return None
        if self.safety_mode == _PROTECTIVE_STOP:
            return Refusal(
                RefusalCode.PROTECTIVE_STOP,
                "clear its cause, unlock the robot on the pendant and press Play",
            )
        cause = _STOPS.get(self.safety_mode, f"the robot is in safety mode {self.safety_mode}")
        return Refusal(RefusalCode.SAFETY_STOP, f"{cause}; see the pendant")

    def _program(self) -> Refusal | None:
        topic = self.config.program_running
        if not topic or self.program_running:
            return None
        # The driver publishes only changes, so before the first Play it has said nothing.
        fix = (
            "press Play on the External Control program, or in headless mode "
            "call /io_and_status_controller/resend_robot_program"
        )
        if self.program_running is None:
            fix += f". If it is playing, see why nothing is on {topic}"
        return Refusal(RefusalCode.PROGRAM_NOT_RUNNING, fix)

    def _controller(self) -> Refusal | None:
        config, name = self.config, self.config.controller
        if not self.listeners:
            fix = f"start the driver with initial_joint_controller:={name}"
            silent = f"nothing subscribes to {config.commands}"
            return Refusal(
                RefusalCode.NOT_LISTENING, f"{silent}; {fix if name else 'start its driver'}"
            )
        # A controller subscribes when it is loaded, and ignores its commands until it is active.
        if not (name and self.asks_the_manager):
            return None
        if self.controllers is None:
            return Refusal(
                RefusalCode.NOT_LISTENING, f"{config.controller_manager} does not answer"
            )
        if self.controllers.get(name) == "active":
            return None
        active = (
            n for n, state in self.controllers.items() if "trajectory" in n and state == "active"
        )
        switch = "".join(f" --deactivate {other}" for other in active)
        return Refusal(
            RefusalCode.NOT_LISTENING,
            f"{name} is {self.controllers.get(name, 'not loaded')}; run "
            f"`ros2 control switch_controllers --activate {name}{switch}`",
        )

    def _paused(self) -> Refusal | None:
        if self.speed_scaling != 0:
            return None
        return Refusal(
            RefusalCode.PROTECTIVE_STOP,
            "the robot's speed is scaled to zero, by a stop, a paused program or "
            "the speed slider; see the pendant",
        )
