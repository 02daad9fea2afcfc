"""Versioned JSON that travels on latched topics, so that a bag explains itself."""

import json
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from demoforge_core.config import parse
from demoforge_core.errors import DemoforgeError
from demoforge_core.samples import NS

Verdict = Literal["keep", "reject"]


class Document(BaseModel):
    """Unknown keys are ignored, so a later release may add some without a new version."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1

    @classmethod
    def from_json(cls, text: str | bytes, source: str) -> Self:
        try:
            data = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise DemoforgeError(f"{source}: not valid JSON ({error}).") from None
        return parse(cls, data, source)


class TakeEvent(Document):
    """`start`, then `stop` or `discard`. Later, `restore` undoes a discard; `reject`, a keep."""

    event: Literal["start", "stop", "discard", "restore", "reject"]
    take: str
    stamp_ns: int
    operator: str = ""
    instruction: str = ""
    notes: str = ""
    verdict: Verdict | None = None
    problems: tuple[str, ...] = ()


class Asset(BaseModel):
    sha256: str
    bytes: int


class SceneDocument(Document):
    """The simulated world since the last reset."""

    stamp_ns: int
    xml: str
    assets: dict[str, Asset]
    """By the file names that the XML uses."""
    task: dict[str, Any]
    """The task's description, its robot included."""
    servo: str
    mujoco_version: str
    timestep: float
    resets: int
    layout: str
    layout_seed: int
    layout_attempt: int


class LeaderDocument(Document):
    device: str
    calibration_sha256: str


class ControllerDocument(Document):
    """A controller just before a take starts: enough to run it again from the bag."""

    stamp_ns: int
    controller: str
    config: dict[str, Any]
    chain: dict[str, Any]
    state: dict[str, Any]


class ScriptDocument(Document):
    """Says that a script, not a person, is moving the leader."""

    seed: int


def local_time(stamp_ns: int) -> datetime:
    return datetime.fromtimestamp(stamp_ns / NS).astimezone()


def take_name(index: int, stamp_ns: int) -> str:
    return f"take_{index:02d}_{local_time(stamp_ns):%Y%m%d_%H%M%S}"


def take_index(name: str) -> int:
    """The number in a take's name, or 0 for any other name."""
    prefix, _, rest = name.partition("_")
    number = rest.partition("_")[0]
    return int(number) if prefix == "take" and number.isdecimal() else 0
