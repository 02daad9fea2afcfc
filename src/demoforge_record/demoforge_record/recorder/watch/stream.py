"""A stream of the rig, as the recorder watches it."""

from dataclasses import dataclass
from enum import Enum, auto

from demoforge_core.streams.limits import MAX_SILENCE_S
from demoforge_record.bags.writers import BagTopic


class StreamKind(Enum):
    JOINTS = auto()
    SENSOR = auto()
    """A tool's pose or a wrench."""
    COMMAND = auto()
    CONTROL_STATE = auto()
    SNAPSHOT = auto()
    """Comes only now and then, and says at what rate the controller is meant to tick."""
    LEADER = auto()
    COLOUR = auto()
    DEPTH = auto()


@dataclass(frozen=True)
class WatchedStream:
    topic: BagTopic
    kind: StreamKind
    peer: str
    """Who publishes it, in the operator's words."""
    name: str
    """Its topic, as the operator is told it."""
    arm: str = ""
    joints: tuple[str, ...] = ()
    """The names of its arm's joints."""
    rate_hz: float | None = None
    """A camera's."""
    silence_s: float = MAX_SILENCE_S

    @property
    def is_camera(self) -> bool:
        return self.kind in (StreamKind.COLOUR, StreamKind.DEPTH)
