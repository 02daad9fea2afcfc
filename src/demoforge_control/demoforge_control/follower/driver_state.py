"""What a driver says of itself, and whether that lets the arm be driven."""

from dataclasses import dataclass

from demoforge_control.follower.config import FollowerConfig

# ur_dashboard_msgs/SafetyMode. 1 is normal, and 2 is reduced speed.
_MOVABLE = (1, 2)
_PROTECTIVE_STOP = 3
_STOPS = {
    **dict.fromkeys((5, 12, 13), "a safeguard has stopped the robot"),
    **dict.fromkeys((6, 7), "an emergency stop is pressed"),
}


@dataclass
class DriverState:
    """None is not known."""

    config: FollowerConfig
    listeners: int = 0
    controllers: dict[str, str] | None = None
    """Each one's state, by name."""
    asks_the_manager: bool = False
    program_running: bool | None = None
    safety_mode: int | None = None
    speed_scaling: float | None = None
    """In per cent: the slider's setting times the robot's own scaling."""

    def fault(self) -> str:
        """In the order in which they have to be mended."""
        return self._stopped() or self._program() or self._controller() or self._paused()

    def _stopped(self) -> str:
        if self.safety_mode is None or self.safety_mode in _MOVABLE:
            return ""
        if self.safety_mode == _PROTECTIVE_STOP:
            return (
                "protective_stop: clear its cause, unlock the robot on the pendant and press Play"
            )
        cause = _STOPS.get(self.safety_mode, f"the robot is in safety mode {self.safety_mode}")
        return f"safety_stop: {cause}; see the pendant"

    def _program(self) -> str:
        topic = self.config.program_running
        if not topic or self.program_running:
            return ""
        # The driver publishes only changes, so before the first Play it has said nothing.
        unheard = f". If it is playing, see why nothing is on {topic}"
        fault = (
            "program_not_running: press Play on the External Control program, or in headless mode "
            "call /io_and_status_controller/resend_robot_program"
        )
        return fault + unheard if self.program_running is None else fault

    def _controller(self) -> str:
        config, name = self.config, self.config.controller
        if not self.listeners:
            fix = f"start the driver with initial_joint_controller:={name}"
            silent = f"not_listening: nothing subscribes to {config.commands}"
            return f"{silent}; {fix if name else 'start its driver'}"
        # A controller subscribes when it is loaded, and ignores its commands until it is active.
        if not (name and self.asks_the_manager):
            return ""
        if self.controllers is None:
            return f"not_listening: {config.controller_manager} does not answer"
        if self.controllers.get(name) == "active":
            return ""
        rivals = (
            n for n, state in self.controllers.items() if "trajectory" in n and state == "active"
        )
        switch = "".join(f" --deactivate {rival}" for rival in rivals)
        return (
            f"not_listening: {name} is {self.controllers.get(name, 'not loaded')}; run "
            f"`ros2 control switch_controllers --activate {name}{switch}`"
        )

    def _paused(self) -> str:
        if self.speed_scaling != 0:
            return ""
        return (
            "protective_stop: the robot's speed is scaled to zero, by a stop, a paused program or "
            "the speed slider; see the pendant"
        )
