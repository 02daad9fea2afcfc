"""Versioned JSON that travels on latched topics, so that a bag explains itself."""

import builtins
import hashlib
import json
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from demoforge_core.config.base import Name, parse
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.refusal import Refusal
from demoforge_core.streams.samples import NS

Verdict = Literal["keep", "reject"]


class Document(BaseModel):
    """A versioned JSON message.

    Unknown keys are ignored, so a later release may add some without a new version.
    """

    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1

    @classmethod
    def from_json(cls, text: str | bytes, source: str) -> Self:
        return parse(cls, load_json(text, source), source)


def load_json(text: str | bytes, source: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DemoforgeError(f"{source}: not valid JSON ({error}).") from None


class TakeEvent(Document):
    """A step in a take's life: `start`, then `stop` or `discard`, and what may follow.

    Later, `restore` undoes a discard, and `reject` undoes a keep.

    A `problem` comes as soon as it is found, and adds to the problems of the stop. One that shows
    only in the last messages to arrive comes just after the stop.
    """

    event: Literal["start", "problem", "stop", "discard", "restore", "reject"]
    take: str
    stamp_ns: int
    operator: str = ""
    instruction: str = ""
    notes: str = ""
    verdict: Verdict | None = None
    problems: tuple[str, ...] = ()
    lost: dict[str, int] = {}
    """Messages that did not reach the bag, by topic, and that no earlier event has counted."""
    damaged: bool = False
    """Whether something has gone wrong during the take, so that `validate` will fail it."""


class TakeCheck(Document):
    """What validating a take found, for the operator to see while the session goes on.

    It comes before the videos are made. A second one follows if they add an issue.
    """

    take: str
    stamp_ns: int
    issues: tuple[str, ...] = ()
    """Why it cannot be used, the gravest first. Empty for a sound take."""


class Asset(BaseModel):
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    """Also the name of its file in a dataset."""
    bytes: int

    @classmethod
    def of(cls, content: builtins.bytes) -> Self:
        return cls(sha256=hashlib.sha256(content).hexdigest(), bytes=len(content))


class SceneDocument(Document):
    """The simulated world since the last reset."""

    stamp_ns: int = 0
    xml: str
    assets: dict[str, Asset]
    """By the file names that the XML uses."""
    task: dict[str, Any]
    """The task's description, its robot included."""
    servo: str
    mujoco_version: str
    timestep: float
    resets: int = 0
    layout: str
    layout_seed: int
    layout_attempt: int
    variables: dict[str, str] = {}
    """The value that was drawn for each of the task's variables."""
    instruction: str = ""
    """The task's, with those values filled in."""
    physics: dict[str, float] = {}
    """What was drawn from each of the task's ranges, by a key such as objects.mug.mass."""
    parts: tuple[str, ...] = ()
    """The parts whose poses follow those of the objects in a state."""
    joints: dict[str, int] = {}
    """Where each joint of an object is in a state's `qpos`."""
    contacts: tuple[tuple[str, str, tuple[int, ...]], ...] = ()
    """Each pair that a condition names, with the ticks at which it began and ceased to touch.

    It is in a take that does not hold the success rule's answer for each row.
    """

    @property
    def object_names(self) -> list[str]:
        """The objects and parts, in the order of a state's `object_poses`."""
        return [*sorted(self.task["objects"]), *self.parts]

    def xml_sha256(self) -> str:
        return hashlib.sha256(self.xml.encode()).hexdigest()


class LeaderDocument(Document):
    device: str
    calibration_sha256: str


class ControllerDocument(Document):
    """A controller just before a take starts: enough to run it again from the bag."""

    stamp_ns: int
    controller: str
    controller_version: int = 1
    """Only a controller of this version can go on from `state`."""
    config: dict[str, Any]
    chain: dict[str, Any]
    state: dict[str, Any]


class StatusDocument(Document):
    """What a controller is doing, and why it last disengaged or cannot follow."""

    mode: int
    note: str = ""

    @property
    def refusal(self) -> Refusal | None:
        return Refusal.from_text(self.note)


class ProfileDocument(Document):
    """The running profile, as it has been tuned."""

    profile: dict[str, Any]


class ReadinessDocument(Document):
    """Whether a real arm's bridge or a policy's runner can be used. Sent whenever it changes."""

    name: str = ""
    fault: str = ""
    """`code: explanation` while it cannot be used."""

    @property
    def refusal(self) -> Refusal | None:
        return Refusal.from_text(self.fault)


class CameraTopics(BaseModel):
    """The full names of what a real camera is recorded from."""

    fps: float = Field(gt=0, allow_inf_nan=False)
    """The rate that it is set to."""
    image: str
    info: str = ""
    depth: str = ""
    depth_info: str = ""


class SetupDocument(Document):
    """What the recorder was told of the rig."""

    task: str
    robot: str
    cameras: dict[Name, CameraTopics] = {}
    profile: str = ""
    topics: tuple[str, ...] = ()
    """The full names of the profile's extra ones."""


class ScriptDocument(Document):
    """Says that a script, not a person, is moving the leader."""

    seed: int


def local_time(stamp_ns: int) -> datetime:
    return datetime.fromtimestamp(stamp_ns / NS).astimezone()


def take_name(index: int, stamp_ns: int) -> str:
    return f"take_{index:02d}_{local_time(stamp_ns):%Y%m%d_%H%M%S}"


def take_index(name: str) -> int:
    """Read the number in a take's name. It is 0 for any other name."""
    prefix, _, rest = name.partition("_")
    number = rest.partition("_")[0]
    return int(number) if prefix == "take" and number.isdecimal() else 0
