"""What a joystick's YAML file says, and what a Joy message then does to the hands."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field, NonNegativeInt

from demoforge_core.config import Config, load_config
from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.tracked import past_dead_zone
from demoforge_leader.keys.keymap import ACTIONS
from demoforge_leader.virtual_hands import DIRECTIONS, MOVES, VirtualHands

_NOT_FOR_BUTTONS = (*MOVES, "operator", "instruction", "notes", "help")
_BUTTON_ACTIONS = {action: action for action in ACTIONS if action not in _NOT_FOR_BUTTONS}
_DIRECTIONS = dict(zip(DIRECTIONS, DIRECTIONS, strict=True))

_Action = Annotated[str, AfterValidator(lambda name: lookup("action", name, _BUTTON_ACTIONS))]
_Direction = Annotated[str, AfterValidator(lambda name: lookup("direction", name, _DIRECTIONS))]


class Axis(Config):
    axis: NonNegativeInt
    scale: float = 1.0


class JoystickConfig(Config):
    device: str
    """What joy_device reads. It may be a pattern."""
    dead_zone: float = Field(default=0.1, ge=0, lt=1)
    axes: dict[_Direction, Axis]
    analogs: dict[Literal["trigger", "squeeze"], NonNegativeInt] = {}
    """Axes that read 1 at rest, and -1 when pulled."""
    buttons: dict[NonNegativeInt, _Action] = {}


class Joystick:
    def __init__(self, config: JoystickConfig, hands: VirtualHands) -> None:
        self._config, self._hands = config, hands
        self._buttons: Sequence[int] | None = None
        self._analogs: dict[str, float] = {}

    def read(self, axes: Sequence[float], buttons: Sequence[int]) -> list[str]:
        """Moves the hands, and returns the actions of the buttons that have just been pressed."""
        config = self._config
        needed = max(
            (*config.analogs.values(), *(a.axis for a in config.axes.values())), default=-1
        )
        if len(axes) <= needed:
            raise DemoforgeError(f"it has {len(axes)} axes, and the mapping uses axis {needed}")
        if not np.isfinite(axes).all():
            raise DemoforgeError("an axis is not finite")
        wanted = (config.axes.get(direction) for direction in DIRECTIONS)
        values = np.array([axes[each.axis] * each.scale if each else 0.0 for each in wanted])
        self._hands.push(past_dead_zone(values, config.dead_zone))
        for analog, axis in config.analogs.items():
            # Only a change counts: some drivers say 0 until a trigger is first touched, and a
            # hand should keep its grip when the other one is chosen.
            if axes[axis] != self._analogs.setdefault(analog, axes[axis]):
                self._analogs[analog] = axes[axis]
                self._hands.hold(analog, min(max((1 - axes[axis]) / 2, 0.0), 1.0))
        before, self._buttons = buttons if self._buttons is None else self._buttons, buttons
        pressed = (n for n, pair in enumerate(zip(before, buttons, strict=False)) if pair == (0, 1))
        return [config.buttons[number] for number in pressed if number in config.buttons]


def load_joystick(name: str | Path) -> JoystickConfig:
    return load_config(JoystickConfig, "joystick", name)
