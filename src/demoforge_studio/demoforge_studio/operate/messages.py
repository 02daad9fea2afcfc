"""What the operator's page and the headset's may send."""

from typing import Annotated, Literal

from pydantic import Field

from demoforge_core.streams.tracked_input import BUTTONS, Side
from demoforge_studio.web.tabs import Message

Part = Literal["left", "right", "head"]
Marker = Literal["left", "right", "head", "origin"]

_Number = Annotated[float, Field(ge=-1000, le=1000)]
_Flat = tuple[_Number, _Number, _Number, _Number, _Number, _Number, _Number]
_Axis = Annotated[float, Field(ge=-1, le=1)]


class Stop(Message):
    """Disengage every arm. Any tab may send it."""

    type: Literal["stop"] = "stop"

    def without_control(self) -> Message:
        return self


class Act(Message):
    """Run the action of a key or a button."""

    type: Literal["act"]
    action: str
    """One of a keymap's, or empty for a key that has none."""

    def without_control(self) -> Message | None:
        """Keep a stop, since a tab may have lost control without knowing it yet."""
        return Stop() if self.action in ("disengage", "toggle_engage") else None


class Hold(Message):
    """The moves whose keys are down. It is repeated while any is."""

    type: Literal["hold"]
    moves: tuple[str, ...]
    view_yaw: _Number
    """Where the view looks, which is then forward."""


class Label(Message):
    """Set a label for the next takes."""

    type: Literal["label"]
    name: Literal["operator", "instruction", "notes"]
    text: str


class Drag(Message):
    """Move a marker."""

    type: Literal["drag"]
    marker: Marker
    pose: _Flat | None
    """Of its handle, in the world. None ends the drag."""


class Slide(Message):
    """Set a slider's control. For a stick or a button, it is repeated while that is held."""

    type: Literal["slide"]
    side: Side
    control: Literal["trigger", "squeeze", "stick_x", "stick_y", "primary", "secondary"]
    value: _Axis


class Carry(Message):
    """Start or stop carrying the origin."""

    type: Literal["carry"]


class View(Message):
    """What is drawn besides the scene."""

    type: Literal["view"] = "view"
    debug: bool = False
    frames: bool = False
    lines_from: str = "hands"
    """`hands`, `tools`, `nothing`, or `object/` and a name."""
    reference_z: _Number = 0.0
    opacity: float = Field(default=0.9, ge=0, le=1)
    size: float = Field(default=1.0, gt=0, le=20)


class HeadsetGamepad(Message):
    """A VR controller's axes and buttons, in the order of the tracked input's."""

    axes: tuple[_Axis, _Axis, _Axis, _Axis]
    buttons: tuple[bool, bool, bool, bool]

    @property
    def stick_click(self) -> bool:
        return self.buttons[BUTTONS.index("stick_click")]


class Frame(Message):
    """A headset's poses and controls. A part that is not tracked has no pose."""

    type: Literal["frame"]
    poses: dict[Part, _Flat]
    controls: dict[Side, HeadsetGamepad]
    recentrings: int
    """How often the headset has moved its origin in this VR session."""


class Tune(Message):
    """Change one key of the running profile."""

    type: Literal["tune"]
    key: str
    value: bool | float | str


class Manage(Message):
    """Something to do with a profile's file."""

    type: Literal["load", "validate", "save", "overwrite", "delete"]
    name: str


MESSAGES = Stop | Act | Hold | Label | Drag | Slide | Carry | View | Frame | Tune | Manage
