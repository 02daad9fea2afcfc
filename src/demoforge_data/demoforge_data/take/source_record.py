"""What an imported take keeps of its source, so that an export can hand it on."""

from typing import Literal

from pydantic import BaseModel, JsonValue

PartKind = Literal["joints", "tool_pose", "tool_delta", "other"]
"""`tool_delta` is exactly ours. `other` is for the source's own controller to make sense of."""


class SourceArray(BaseModel, frozen=True):
    """What a channel was in the source."""

    key: str
    """Its path or its feature's name."""
    names: tuple[str, ...] = ()
    """Of its columns, letter for letter. Empty if the source gave none."""
    shape: tuple[int, ...] = ()
    """Of one row."""
    lead_s: float = 0.0
    """How long after its step a row is timed: one period, if it follows the action."""


class VectorPart(BaseModel, frozen=True):
    """One arm's columns in a state or an action."""

    kind: PartKind
    columns: tuple[int, ...] = ()
    gripper: int | None = None
    """The column whose ends the arm's units give."""
    fingers: tuple[int, ...] = ()
    meaning: str = ""
    """For `other`, in words. Actions whose meanings differ are never exported together."""


class SourceVector(BaseModel, frozen=True):
    """A state or an action, which a channel holds exactly as the source did."""

    channel: str
    arms: dict[str, VectorPart] = {}
    """Empty if nothing says what the columns are."""


class SourceRecord(BaseModel, frozen=True):
    format: str = ""
    """Whose conventions the action is in. Only an export to that format keeps them all."""
    action: SourceVector | None = None
    state: SourceVector | None = None
    arrays: dict[str, SourceArray] = {}
    """By channel."""
    details: dict[str, JsonValue] = {}
    """Whatever else the format's writer hands on, such as the environment's name."""
    mapped: bool = False
    """Whether a mapping asked for our units. Exports then have them in the state and action."""
    modelled: tuple[str, ...] = ()
    """The arms whose tool poses were not recorded, but worked out from their joints."""
