"""What a joystick's YAML file says, and what a Joy message then does to the hands."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field, NonNegativeInt

from demoforge_core.config.base import Config, load_config
from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.streams.tracked_input import past_dead_zone
from demoforge_leader.keyboard.keymap import ACTIONS
from demoforge_leader.virtual_hands import DIRECTIONS, MOVES, VirtualHands

# Three periods of ROS's joy_node. A pad that drops out with a stick pushed must not drive on.
_STICK_LASTS_S = 0.15
_NOT_FOR_BUTTONS = (*MOVES, "operator", "instruction", "notes", "help")
_BUTTON_ACTIONS = {action: action for action in ACTIONS if action not in _NOT_FOR_BUTTONS}
_DIRECTIONS = dict(zip(DIRECTIONS, DIRECTIONS, strict=True))
_STOPS = ("toggle_engage", "disengage")

_NEAR_REST = 0.1
# A trigger that was taken for a stick passes through zero too, but does not stay there.
_RESTING_S = 1.0

_Action = Annotated[str, AfterValidator(lambda name: lookup("action", name, _BUTTON_ACTIONS))]
_Direction = Annotated[str, AfterValidator(lambda name: lookup("direction", name, _DIRECTIONS))]


class JoystickAxis(Config):
    axis: NonNegativeInt
    scale: float = 1.0


class JoystickConfig(Config):
    """A joystick file: which axis moves which way, and which button does what."""

    device: str
    """What joy_device reads. It may be a pattern."""
    layout: Literal["kernel", "xbox"] = "kernel"
    """How joy_device numbers a pad: as its driver does, or as a wired Xbox pad is numbered."""
    dead_zone: float = Field(default=0.1, ge=0, lt=1)
    axes: dict[_Direction, JoystickAxis]
    analogs: dict[Literal["trigger", "squeeze"], NonNegativeInt] = {}
    """Axes that read 1 at rest, and -1 when pulled."""
    buttons: dict[NonNegativeInt, _Action] = {}
    deadman_button: NonNegativeInt | None = None
    """What to hold if the launch makes this device the deadman. It then has no other action."""

    def for_a_deadman(self) -> "JoystickConfig":
        """Copy the mapping, without the action of the button that is held to run."""
        buttons = {n: action for n, action in self.buttons.items() if n != self.deadman_button}
        return self.model_copy(update={"buttons": buttons})


class Joystick:
    """Pushes the hands as a mapping says. An axis counts only once it has been seen at rest."""

    def __init__(
        self,
        config: JoystickConfig,
        hands: VirtualHands,
        clock_s: Callable[[], float] = time.monotonic,
    ) -> None:
        self._config, self._hands, self._clock_s = config, hands, clock_s
        self._shape = (0, 0)
        self._buttons: Sequence[int] | None = None
        self._analogs: dict[str, float] = {}
        self._not_seen_at_rest: set[int] = set()
        self._resting_since_s: dict[int, float] = {}

    def ignored_axes(self) -> list[str]:
        """Name the axes that command nothing, because they have not been seen at rest."""
        axes = self._config.axes.items()
        return [
            f"axis {each.axis} ({name})"
            for name, each in axes
            if each.axis in self._not_seen_at_rest
        ]

    def read(self, axes: Sequence[float], buttons: Sequence[int]) -> list[str]:
        """Move the hands, and return the actions of the buttons that have just been pressed."""
        config = self._config
        needed = max(
            (*config.analogs.values(), *(a.axis for a in config.axes.values())), default=-1
        )
        if len(axes) <= needed:
            raise DemoforgeError(f"it has {len(axes)} axes, and the mapping uses axis {needed}")
        if not np.isfinite(axes).all():
            raise DemoforgeError("an axis is not finite")
        shape = len(axes), len(buttons)
        if shape != self._shape:
            self._on_new_device(shape, axes)
        self._watch_for_rest(axes)
        values = np.zeros(len(DIRECTIONS))
        for direction, each in config.axes.items():
            if each.axis not in self._not_seen_at_rest:
                values[DIRECTIONS.index(direction)] = axes[each.axis] * each.scale
        self._hands.push(past_dead_zone(values, config.dead_zone), _STICK_LASTS_S)
        for analog, axis in config.analogs.items():
            # Only a change counts: some drivers say 0 until a trigger is first touched, and a
            # hand should keep its grip when the other one is chosen.
            if axes[axis] != self._analogs.setdefault(analog, axes[axis]):
                self._analogs[analog] = axes[axis]
                self._hands.hold(analog, min(max((1 - axes[axis]) / 2, 0.0), 1.0))
        return self._pressed(buttons)

    def _on_new_device(self, shape: tuple[int, int], axes: Sequence[float]) -> None:
        self._shape, self._buttons, self._analogs, self._resting_since_s = shape, None, {}, {}
        sticks = (each.axis for each in self._config.axes.values())
        self._not_seen_at_rest = {axis for axis in sticks if not self._is_at_rest(axes[axis])}

    def _is_at_rest(self, value: float) -> bool:
        return abs(value) <= max(self._config.dead_zone, _NEAR_REST)

    def _watch_for_rest(self, axes: Sequence[float]) -> None:
        now_s = self._clock_s()
        for axis in list(self._not_seen_at_rest):
            if now_s - self._resting_since_s.get(axis, now_s) >= _RESTING_S:
                self._not_seen_at_rest.remove(axis)
            elif self._is_at_rest(axes[axis]):
                self._resting_since_s.setdefault(axis, now_s)
            else:
                self._resting_since_s.pop(axis, None)

    def _pressed(self, buttons: Sequence[int]) -> list[str]:
        """List the new presses. A button that is down in the first message may only stop."""
        before, self._buttons, actions = self._buttons, buttons, self._config.buttons
        down = [number for number, value in enumerate(buttons) if value and number in actions]
        if before is None:
            return ["disengage" for number in down if actions[number] in _STOPS]
        return [actions[number] for number in down if not before[number]]


def load_joystick(name: str | Path) -> JoystickConfig:
    """Load a built-in joystick mapping by name, or the file at a path."""
    return load_config(JoystickConfig, "joystick", name)
