"""The measures' names, units and meanings."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measure:
    label: str
    unit: str
    decimals: int
    """How many are shown."""
    meaning: str
    needs: str
    """What a take must have for it to be known."""

    @property
    def heading(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label


@dataclass(frozen=True)
class TakeMeasures:
    """The value of each of `MEASURES`. It is None where the take lacks the signal or its unit."""

    duration: float | None = None
    idle_share: float | None = None
    jerk: float | None = None
    peak_force: float | None = None
    regrasps: int | None = None
    peer_distance: float | None = None

    def __getitem__(self, name: str) -> float | None:
        value: float | None = getattr(self, name)
        return value


MEASURES = {
    "duration": Measure("Duration", "s", 2, "The take's length, as trimmed", "a readable file"),
    "idle_share": Measure(
        "Idle share",
        "",
        2,
        "The share of the time, from 0 to 1, in which no arm and no gripper moves",
        "tool poses or joints in known units",
    ),
    "jerk": Measure(
        "Jerk",
        "m/s³",
        2,
        "The root mean square of the tool's jerk, for the roughest arm",
        "a second of tool poses in known units",
    ),
    "peak_force": Measure(
        "Peak force", "N", 1, "The largest force at any wrist", "a force sensor's readings"
    ),
    "regrasps": Measure(
        "Re-grasps",
        "",
        0,
        "How often a gripper closes again after a miss or a drop",
        "a gripper and tool poses in known units",
    ),
    "peer_distance": Measure(
        "Peer distance",
        "m",
        3,
        "How far the tool's path is from those of the most similar kept takes of its task",
        "tool poses in known units, and two other kept takes of its task",
    ),
}
