"""What a take keeps of a demo beside its arrays, so that an export can write the demo back."""

from typing import Any, Self

import numpy as np
from pydantic import JsonValue

from demoforge_core.config.base import parse
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import Record
from demoforge_formats.base import QuaternionOrder

KEY = "demo"
"""In the details of a take's source record."""


class WholeArray(Record):
    """An array that has no row for each step, such as an initial state."""

    channel: str
    shape: tuple[int, ...]


class DemoDetails(Record):
    quaternions: QuaternionOrder = "xyzw"
    """The file's order, which a quaternion inside a wider array still has."""
    observes_in_base: bool = False
    """Whether the observed poses are in the robot's base frame, and not the world's."""
    environment: dict[str, JsonValue] = {}
    file_attributes: dict[str, JsonValue] = {}
    """The other attributes of /data."""
    attributes: dict[str, JsonValue] = {}
    masks: tuple[str, ...] | None = None
    """Those that list the demo. None if the file has no masks."""
    types: dict[str, str] = {}
    """By path, each array's numpy type, unless it is float32."""
    whole: dict[str, WholeArray] = {}
    """By path."""
    cameras: dict[str, str] = {}
    """The path of each."""
    finger_joints: int = 0
    """How many joints follow the arm's in its articulation, each at the gripper's position."""

    @classmethod
    def of(cls, take: Take) -> Self:
        """Read a take's details. A take from anywhere else has the defaults."""
        record = take.meta.source_record
        if not record or KEY not in record.details:
            return cls()
        return parse(cls, record.details[KEY], "the source's details")


def plain_attributes(attributes: Any, but: tuple[str, ...]) -> dict[str, Any]:
    """Read the HDF5 attributes that are text or finite numbers, as JSON values."""
    found: dict[str, Any] = {}
    for key in (key for key in attributes if key not in but):
        value = attributes[key]
        if isinstance(value, str | bytes):
            text = value.encode(errors="replace") if isinstance(value, str) else value
            found[key] = text.decode(errors="replace")
        elif np.asarray(value).dtype.kind in "biuf" and np.isfinite(value).all():
            found[key] = np.asarray(value).tolist()
    return found
